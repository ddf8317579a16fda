"""Ranks on two hosts, which are network namespaces joined by a virtual cable. It needs root and SHEAF_TEST_HOSTS=1."""

import json
import os
import pathlib
import signal
import subprocess
import time

import pytest

from problems import ROOT

pytestmark = pytest.mark.skipif(not os.environ.get("SHEAF_TEST_HOSTS"), reason="set SHEAF_TEST_HOSTS=1, as root")
NEAR, FAR = (f"sheaf-{side}-{os.getpid()}" for side in ("near", "far"))
ANSWERS = {
    "linear/drum": "eigenvalues",
    "fem/autofrettage": "max_von_mises",
    "gp/soil": "log_marginal_likelihood",
    "spherical_kde/poles": "modes",
    "scan/districts": "clusters",
    "tracks/vans": "queries",
}


def ip(words):
    return subprocess.check_output(["ip", *words.split()], text=True)


@pytest.fixture
def launcher(tmp_path):
    agent = tmp_path / "agent"
    agent.write_text(f'#!/bin/sh\nshift\nexec ip netns exec {FAR} unshare --uts sh -c "hostname far; $*"\n')
    agent.chmod(0o755)
    try:
        for host in (NEAR, FAR):
            ip(f"netns add {host}")
        ip(f"-n {NEAR} link add cable type veth peer name cable netns {FAR}")
        for number, host in enumerate((NEAR, FAR), 1):
            ip(f"-n {host} address add 192.0.2.{number}/24 dev cable")
            ip(f"-n {host} link set cable up")
            ip(f"-n {host} link set lo up")
        options = f"--mca plm_rsh_agent {agent} --mca pml ob1 --mca btl tcp,self --mca mpi_yield_when_idle 1"
        yield (
            f"ip netns exec {NEAR} mpiexec --allow-run-as-root --bind-to none --timeout 100 {options} "
            "--host 192.0.2.1:1,192.0.2.2:2 -n 3"
        ).split()
    finally:
        for host in (NEAR, FAR):
            subprocess.run(["ip", "netns", "delete", host], check=False)


def command(file, folder, *more):
    return [os.environ["SHEAF_PROGRAM"], "run", file, "--output", folder, "--json", "--quiet", "--threads", "1", *more]


def numbers(value):
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return [value] if items is None else [number for item in items for number in numbers(item)]


@pytest.mark.parametrize("name", ANSWERS)
def test_two_hosts_give_one_rank_s_answers(launcher, tmp_path, name):
    words = command(ROOT / f"inputs/{name}.yaml", tmp_path / "out")
    alone, shared = (json.loads(subprocess.check_output(start + words)) for start in ([], launcher))
    assert shared["execution"]["ranks"] == 3
    assert numbers(shared["results"][ANSWERS[name]]) == pytest.approx(numbers(alone["results"][ANSWERS[name]]))
    assert json.loads(ip(f"-n {FAR} -s -j link show cable"))[0]["stats64"]["tx"]["bytes"] > 10000


def test_a_lost_rank_ends_the_run_and_loses_nothing(launcher, tmp_path):
    file, out = ROOT / "inputs/fem/autofrettage.yaml", tmp_path / "out"
    words = command(file, out, "--set", "increments.longest=0.004", "--set", "output.checkpoint_every=0")
    subprocess.check_output(words)
    earlier = (out / "summary.json").read_text()
    with subprocess.Popen(launcher + words) as running:
        while not (out / "fem.checkpoint").exists():
            assert running.poll() is None
            time.sleep(0.01)
        processes = ip(f"netns pids {FAR}").split()
        rank = next(pid for pid in processes if pathlib.Path(f"/proc/{pid}/comm").read_text() == "sheaf\n")
        os.kill(int(rank), signal.SIGKILL)
        assert running.wait(20) != 0
    assert (out / "summary.json").read_text() == earlier
    resumed = json.loads(subprocess.check_output(words))
    assert any("resuming after" in note for note in resumed["notes"])
    assert resumed["results"]["max_von_mises"] == pytest.approx(json.loads(earlier)["results"]["max_von_mises"])
