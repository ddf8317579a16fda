"""Conjugate gradients on random bands against SciPy, PETSc and CuPy."""

import json
import sys
from functools import partial

import numpy as np
import scipy.sparse as sparse
import scipy.sparse.linalg

from .harness import Harness, duration, installed, median_seconds, print_table, versus

ITERATIONS = 192  # as in solvers/band_sizes.hpp
SIZES = [(128, 50), (512, 50), (1024, 50), (2048, 50), (3712, 50), (128, 6), (1024, 51), (3712, 185), (100_000, 50)]


def random_band(rows: int, half: int) -> tuple[sparse.csr_matrix, np.ndarray]:
    """The same kind of matrix as sheaf's generator makes, and a right-hand side."""
    random = np.random.default_rng(1)
    weights = [random.random(rows - k) for k in range(1, half + 1)]
    diagonal = 1e-3 * (0.5 + random.random(rows))
    for k, weight in enumerate(weights, 1):
        diagonal[k:] += weight
        diagonal[:-k] += weight
    off = [-weight for weight in weights]
    return sparse.diags([*off[::-1], diagonal, *off], range(-half, half + 1), format="csr"), random.random(rows) - 0.5


def steps(rows: int) -> int:
    """Small systems would reach a zero residual before the full count."""
    return min(ITERATIONS, rows // 4)


def scipy_cg(a: sparse.csr_matrix, b: np.ndarray) -> float:
    count = min(steps(len(b)), 48)
    return median_seconds(lambda: scipy.sparse.linalg.cg(a, b, rtol=0, maxiter=count)) / count


def cupy_cg(a: sparse.csr_matrix, b: np.ndarray) -> dict[str, float]:
    import cupy
    import cupyx.scipy.sparse as gpu
    from cupyx.scipy.sparse.linalg import LinearOperator, cg

    matrix, rhs, weights = gpu.csr_matrix(a), cupy.asarray(b), cupy.asarray(1 / a.diagonal())
    jacobi = LinearOperator(a.shape, lambda r: weights * r, dtype=float)

    def solve(m: LinearOperator | None) -> None:
        cg(matrix, rhs, rtol=0, maxiter=steps(len(b)), M=m)
        cupy.cuda.Device().synchronize()

    return {name: median_seconds(partial(solve, m)) / steps(len(b)) for name, m in [("none", None), ("jacobi", jacobi)]}


def petsc_cg(rows: int, half: int) -> None:
    """Runs on every rank."""
    from petsc4py import PETSc

    assert PETSc.ScalarType is np.float64, "a complex PETSc would do four times the arithmetic"
    a, b = random_band(rows, half)
    rhs = PETSc.Vec().createMPI(rows)
    first, last = rhs.getOwnershipRange()
    rhs.array[:] = b[first:last]
    own = a[first:last]
    matrix = PETSc.Mat().createAIJ(((last - first, rows),) * 2, csr=(own.indptr, own.indices, own.data))
    times = {}
    for name in ("none", "jacobi"):
        solver = PETSc.KSP().create()
        solver.setOperators(matrix)
        solver.setType("cg")
        solver.getPC().setType(name)
        solver.setNormType(PETSc.KSP.NormType.NATURAL)  # its cheapest
        solver.setTolerances(rtol=0, atol=0, divtol=1e300, max_it=steps(rows))
        x = rhs.duplicate()
        times[name] = median_seconds(partial(solver.solve, rhs, x)) / solver.getIterationNumber()
    if first == 0:
        print(json.dumps(times))


def compare_bandwidth(harness: Harness, rows: int, half: int) -> None:
    names = [f"bandwidth/{harness.space}", f"cg/{harness.space}/half_band/rows:{rows}/half:{half}"]
    times = harness.benchmarks("|".join(name + "/" for name in names), repeats=15)
    per_byte, ours = (times[name] for name in names)
    floor = 8 * rows * (half + 1 + 10) * per_byte  # the half band, and ten passes over a vector
    print_table(
        f"The half band of {rows:,} rows against memory",
        ["reading", "floor", "iteration", "of bandwidth"],
        [[f"{1e-9 / per_byte:,.1f} GB/s", duration(floor), duration(ours), f"{floor / ours:.0%}"]],
    )


def compare(harness: Harness) -> None:
    space = harness.space
    gpu = space == "cuda"
    sizes = SIZES + [(1_000_000, 50)] * gpu
    plain, jacobi = [], []
    for rows, half in sizes:
        size = f"rows:{rows}/half:{half}"
        times = harness.benchmarks(f"cg/({space}|serial)/(half_band|full_band|csr_jacobi)/{size}/")
        ours = times[f"cg/{space}/half_band/{size}"]
        csr = times[f"cg/{space}/csr_jacobi/{size}"]
        if gpu:
            peer = cupy_cg(*random_band(rows, half)) if installed("cupy") else {}
        else:
            peer = harness.on_ranks(sys.executable, "-m", "peers.linear", rows, half)
        plain.append(
            [
                f"{rows:,}",
                2 * half + 1,
                duration(ours),
                duration(times[f"cg/{space}/full_band/{size}"]),
                versus(peer.get("none"), ours),
                *([] if gpu else [versus(scipy_cg(*random_band(rows, half)), ours)]),
                versus(times[f"cg/serial/half_band/{size}"], ours),
            ]
        )
        jacobi.append([f"{rows:,}", 2 * half + 1, duration(csr), versus(peer.get("jacobi"), csr)])
    name = "CuPy" if gpu else f"PETSc, {harness.threads} ranks"
    print_table(
        "One iteration without a preconditioner",
        ["rows", "width", "half band", "full band", name, *["SciPy"] * (not gpu), "naive serial"],
        plain,
    )
    print_table("One iteration with CSR and Jacobi", ["rows", "width", "sheaf", name], jacobi)
    compare_bandwidth(harness, *sizes[-1])


if __name__ == "__main__":
    petsc_cg(*map(int, sys.argv[1:]))
