"""The band factor, mixed precision, the general solvers beside SciPy's or CuPy's, and the choice among methods."""

import functools
import pathlib
import statistics
import subprocess
from typing import Any

import numpy as np
import scipy.linalg

from .harness import Harness, duration, median_seconds, print_table, reference_data, versus
from .systems import Arrays, stencil

PARTS = {
    "channel_tet10": ("root", "tip", [0, 0, -100]),
    "lug_tet10": ("bolts", "pin", [2000, 0, 10000]),
    "fillet_tet10": ("bolts", "pin", [2000, 0, 10000]),
}


def part(data: pathlib.Path, name: str, poisson_ratio: float = 0.3) -> dict:
    held, loaded, force = PARTS[name]
    return {
        "problem": "fem",
        "physics": "elasticity",
        "mesh": {"file": str(data / "meshes" / f"{name}.msh.gz"), "allow_tangled": True},
        "materials": [{"youngs_modulus": 210000, "poisson_ratio": poisson_ratio}],
        "boundary": [{"group": held, "displacement": [0, 0, 0]}, {"group": loaded, "force": force}],
    }


def bands(sheaf: Any, space: str, arrays: Arrays) -> None:
    rows = 1_000_000 if space == "cuda" else 100_000
    random, table = np.random.default_rng(1), []
    for shape in ((51, rows), (2, rows), (rows // 100, 6, 100)):
        band, b = np.asarray(-random.random(shape), order="F"), random.random((*shape[:-2], shape[-1]))
        band[..., 0, :] = 2 * shape[-2]
        given = arrays.dense.asarray(band), arrays.dense.asarray(b)
        ours = median_seconds(functools.partial(sheaf.linalg.solveh_banded, *given, lower=True, space=space), 9)
        again = median_seconds(
            functools.partial(sheaf.linalg.BandCholesky(given[0], True, space=space).solve, given[1])
        )
        peer = functools.partial(scipy.linalg.solveh_banded, band, b[..., None], lower=True, check_finite=False)
        size = " x ".join(f"{count:,}" for count in b.shape)
        table.append([size, shape[-2] - 1, duration(ours), duration(again), versus(median_seconds(peer), ours)])
    print_table("Bands", ["rows", "half-bandwidth", "factor and solve", "solve again", "LAPACK on the host"], table)


def mixed_precision(sheaf: Any, space: str, arrays: Arrays) -> None:
    rows = 1_000_000 if space == "cuda" else 100_000
    A = arrays.band(rows, 50)
    b, table = A @ (arrays.dense.random.rand(rows) - 0.5), []
    for precision in ("double", "mixed"):
        solver = sheaf.linalg.LinearSolver(A, preconditioner="none", precision=precision, tolerance=1e-10, space=space)
        found, seconds = solver.solve(b), median_seconds(functools.partial(solver.solve, b), 5)
        table.append([found.precision, found.iterations, duration(seconds / found.iterations), duration(seconds)])
    print_table(f"CG to 1e-10, {rows:,} rows x 101", ["precision", "iterations", "each", "whole solve"], table)


def general(sheaf: Any, space: str, arrays: Arrays) -> None:
    side = 100 if space == "cuda" else 40

    def cube(before: float, diagonal: float) -> Any:
        return arrays.sparse.csr_matrix(stencil(side, 3, before, diagonal))

    convection, helmholtz, b = cube(-1.5, 2.5), cube(-1, 2 - 30 / side**2), arrays.dense.ones(side**3)
    calls: list[tuple[str, Any, dict]] = [("gmres", convection, {"rtol": 1e-8})]
    if space == "openmp":
        calls += [("minres", helmholtz, {"rtol": 1e-8}), ("spsolve", convection, {})]
    table = []
    for name, A, keys in calls:
        ours = median_seconds(functools.partial(getattr(sheaf.linalg, name), A, b, space=space, **keys))
        # SciPy's minres measures its residual against |A| |x|, so it is asked for the same true one.
        own = (
            {"rtol": 1e-8 * np.linalg.norm(b) / (12 * np.linalg.norm(sheaf.linalg.minres(A, b)[0]))}
            if name == "minres"
            else keys
        )
        peer = functools.partial(getattr(arrays.linalg, name), A, b, **own)
        seconds = median_seconds(lambda peer=peer: (peer(), arrays.wait()), 1)  # type: ignore[misc]
        table.append([f"`{name}`, {side}³", duration(ours), versus(seconds, ours)])
    print_table("With one import swapped", ["call", "sheaf", "SciPy or CuPy"], table)


def choices(harness: Harness, data: pathlib.Path) -> None:
    """Of the set-up and the solve, in a new process."""
    files = [file for file in sorted((data / "matrices").glob("*.mtx")) if "rhs" not in file.name]
    inputs = {
        file.stem: {"problem": "linear", "matrix": {"file": str(file)}, "rhs": {"solution": "ones"}} for file in files
    }
    inputs |= {name: part(data, name) for name in PARTS}

    def seconds(keys: dict, solver: dict, repeats: int) -> tuple[float, str]:
        try:
            runs = [harness.run({**keys, "solver": solver}) for _ in range(repeats)]
        except subprocess.CalledProcessError:
            return np.inf, ""
        results = runs[0]["results"]
        name = results["method"] + ("" if results["preconditioner"] == "none" else ", " + results["preconditioner"])
        return statistics.median(run["timings"]["setup"] + run["timings"]["solve"] for run in runs), name

    table = []
    for name, keys in inputs.items():
        small = keys["problem"] == "linear"
        fixed: list[dict] = [{"method": "direct"}, {"preconditioner": "amg", "max_iterations": 9999 if small else 99}]
        if small:
            fixed += [{"method": "cholesky"}, {"preconditioner": "jacobi"}, {"preconditioner": "ic0"}]
        best, which = min(seconds(keys, solver, 7 if small else 1) for solver in fixed)
        ours, chosen = seconds(keys, {}, 7 if small else 1)
        table.append([name, chosen, duration(ours), which, versus(best, ours)])
    print_table("The method auto", ["input", "chooses", "time", "best fixed", "time"], table)


def compare(harness: Harness) -> None:
    if (sheaf := harness.package()) is not None:
        for table in (bands, mixed_precision, general):
            table(sheaf, harness.space, Arrays(harness.space))
    if (data := reference_data()) is not None and harness.space == "openmp":
        choices(harness, data)
