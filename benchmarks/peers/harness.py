"""What the comparisons share: running sheaf, timing a peer, printing a table."""

import ctypes
import dataclasses
import hashlib
import importlib.util
import itertools
import json
import os
import pathlib
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

# The peers that could not be run, each with the reason.
ABSENT: dict[str, str] = {}


def present(peer: str, found: object, otherwise: str) -> bool:
    if not found:
        ABSENT[peer] = otherwise
    return bool(found)


def installed(module: str) -> bool:
    return present(module, importlib.util.find_spec(module), "the Python package is not installed")


def on_path(program: str) -> bool:
    return present(program, shutil.which(program), "the program is not on the PATH")


def reference_data() -> pathlib.Path | None:
    folder = os.environ.get("SHEAF_REFERENCE_DATA")
    return pathlib.Path(folder).resolve() if folder else None


def children_seconds() -> float:
    """The CPU time of the processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def median_seconds(work: Callable[[], object], repeats: int = 3, warm: bool = False) -> float:
    """`work` must wait for the device before it returns."""
    if not warm:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def fastest(ways: Mapping[str, Callable[[], object]], repeats: int = 3, warm: bool = False) -> tuple[float, str]:
    """Tunes a peer: tries each way once after a warm-up, and times the best of them again."""
    if len(ways) == 1:
        return next((median_seconds(work, repeats, warm), name) for name, work in ways.items())
    tried = {name: median_seconds(work, 1, warm) for name, work in ways.items()}
    print("tried", "; ".join(f"{name}: {duration(seconds)}" for name, seconds in tried.items()), file=sys.stderr)
    best = min(tried, key=tried.__getitem__)
    return median_seconds(ways[best], repeats, warm=True), best


def agreement(peer: Any, ours: Any, limit: float) -> str:
    """The largest difference over our largest entry. Times for different answers compare nothing, so that raises."""
    difference = float(abs(peer - ours).max() / abs(ours).max())
    if not difference <= limit:
        raise ArithmeticError(f"the peer's answer differs from sheaf's by {difference:.1e}, more than {limit:g}")
    return f"{difference:.0e}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "absent"
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def versus(peer: float | None, ours: float) -> str:
    return duration(peer) + ("" if peer is None else f" ({peer / ours:.1f} x)")


def print_table(title: str, header: list[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in itertools.chain([header, ["---"] * len(header)], rows):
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

    def driver(self, name: str, peer: str, library: str) -> ctypes.CDLL | None:
        """Compiles NAME.cpp against the peer that is installed under PEER_ROOT, and keeps the result in the build."""
        variable = f"{peer.upper()}_ROOT"
        root = os.environ.get(variable)
        if not present(peer, root, f"{variable} does not name its installation"):
            return None
        source = pathlib.Path(__file__).with_name(f"{name}.cpp")
        flags = [f"-I{root}/include", f"-L{root}/lib", f"-Wl,-rpath,{root}/lib", f"-l{library}"]
        digest = hashlib.sha256(repr([source.read_text(), flags]).encode()).hexdigest()
        built = self.programs.parent / f"{name}-{digest[:12]}.so"
        if not built.exists():
            subprocess.run(["g++", "-O2", "-std=c++17", "-shared", "-fPIC", source, "-o", built, *flags], check=True)
        return ctypes.CDLL(str(built.resolve()))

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
        if not installed("petsc4py") or not present("mpiexec", launcher, "the program is not on the PATH"):
            return {}
        environment = {
            **os.environ,
            "OMP_NUM_THREADS": "1",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        }
        command = [str(launcher), "-n", str(self.threads), *map(str, program)]
        output = subprocess.check_output(command, env=environment, cwd=pathlib.Path(__file__).parent.parent)
        return json.loads(output.splitlines()[-1])
