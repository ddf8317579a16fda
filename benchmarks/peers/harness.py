"""What the comparisons share: running sheaf, timing a peer, printing a table."""

import dataclasses
import importlib.util
import json
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any


def installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def median_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """`work` must wait for the device before it returns."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "absent"
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def versus(peer: float | None, ours: float) -> str:
    return duration(peer) + ("" if peer is None else f" ({peer / ours:.1f} x)")


def print_table(title: str, header: list[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


@dataclasses.dataclass
class Harness:
    programs: pathlib.Path
    space: str
    threads: int

    def benchmarks(self, pattern: str, repeats: int = 3) -> dict[str, float]:
        """Seconds per unit of the benchmarks that match, by name. They take turns, to share any noise."""
        command = [
            str(self.programs / "sheaf_benchmarks"),
            f"--benchmark_filter={pattern}",
            "--benchmark_format=json",
            f"--benchmark_repetitions={repeats}",
            "--benchmark_enable_random_interleaving=true",
            "--benchmark_min_time=0.05",
        ]
        output = subprocess.run(
            command, env={**os.environ, "OMP_NUM_THREADS": str(self.threads)}, capture_output=True, check=True
        ).stdout
        return {
            run["run_name"].removesuffix("/real_time"): run["seconds_per_unit"]
            for run in json.loads(output)["benchmarks"]
            if run.get("aggregate_name") == "median"
        }

    def package(self) -> Any:
        """The Python package of the build, or an installed one, or None."""
        if (self.programs.parent / "python").is_dir():
            sys.path.insert(0, str(self.programs.parent / "python"))
        if not installed("sheaf"):
            print("\nThe Python package is absent")
            return None
        os.environ["OMP_NUM_THREADS"] = str(self.threads)
        return importlib.import_module("sheaf")

    def run(self, description: dict) -> dict:
        """The summary of one `sheaf run`, with the process's wall time."""
        with tempfile.TemporaryDirectory() as folder:
            file = pathlib.Path(folder) / "input.yaml"
            file.write_text(json.dumps(description))
            command = [str(self.programs / "sheaf"), "run", str(file), "--json", "--quiet"]
            command += ["--space", self.space, "--threads", str(self.threads)]
            start = time.perf_counter()
            summary = json.loads(subprocess.check_output(command))
            return {**summary, "wall": time.perf_counter() - start}

    def peak_bytes(self, description: dict) -> tuple[dict, int]:
        """A run's summary, and the most memory that its process held in the space."""
        if self.space != "cuda":
            summary = self.run(description)
            return summary, summary["execution"]["peak_host_bytes"]
        command = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--id=0", "-lms", "20"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as watcher:
            assert watcher.stdout is not None
            before = int(watcher.stdout.readline())
            summary = self.run(description)
            watcher.terminate()
            return summary, (max(map(int, watcher.stdout.read().split())) - before) * 2**20

    def on_ranks(self, *program: object) -> dict:
        """Runs a program on one MPI rank per thread. Rank 0 prints JSON last. Empty without PETSc."""
        launcher = shutil.which("mpiexec", path=f"{pathlib.Path(sys.executable).parent}:{os.environ['PATH']}")
        if launcher is None or not installed("petsc4py"):
            return {}
        environment = {
            **os.environ,
            "OMP_NUM_THREADS": "1",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        }
        command = [launcher, "-n", str(self.threads), *map(str, program)]
        output = subprocess.check_output(command, env=environment, cwd=pathlib.Path(__file__).parent.parent)
        return json.loads(output.splitlines()[-1])
