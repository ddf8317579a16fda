"""The lowest modes of a Laplacian beside SciPy and SLEPc, and on a GPU those of an elastic body."""

import importlib
import json
import sys
import time
from typing import Any

import numpy as np
import scipy.sparse.linalg

from .fem import BLOCKS
from .harness import Harness, duration, installed, median_seconds, print_table, versus
from .systems import rigid_modes, stencil

SIDE, COUNT = 60, 10


def right_count(values: Any) -> int:
    waves = 2 - 2 * np.cos(np.pi * np.arange(1, 5) / (SIDE + 1))
    exact = np.sort(np.add.outer(np.add.outer(waves, waves), waves).ravel())[:COUNT]
    return int(np.isclose(np.sort(values)[:COUNT], exact, rtol=1e-7).sum())


def slepc() -> None:
    """On each rank. Krylov-Schur is its default, and LOBPCG with GAMG is the method that sheaf takes."""
    petsc, library = importlib.import_module("petsc4py.PETSc"), importlib.import_module("slepc4py.SLEPc")
    layout = petsc.Vec().createMPI(SIDE**3)
    rows, sizes = stencil(SIDE, 3)[slice(*layout.getOwnershipRange())], (layout.getSizes(),) * 2
    A = petsc.Mat().createAIJ(sizes, csr=(rows.indptr, rows.indices, rows.data))
    found = {}
    for method in ("krylovschur", "lobpcg"):
        solver = library.EPS().create()
        solver.setOperators(A)
        solver.setProblemType(library.EPS.ProblemType.HEP)
        solver.setType(method)
        solver.setWhichEigenpairs(library.EPS.Which.SMALLEST_REAL)
        solver.setDimensions(COUNT)
        if method == "lobpcg":
            solver.getST().getKSP().setType("preonly")
            solver.getST().getKSP().getPC().setType("gamg")
        start = time.perf_counter()
        solver.solve()
        found[method] = time.perf_counter() - start, right_count([solver.getEigenvalue(k).real for k in range(COUNT)])
    if petsc.COMM_WORLD.rank == 0:
        print(json.dumps(found))


def lowest_of_laplacian(sheaf: Any, harness: Harness) -> None:
    A = stencil(SIDE, 3)
    ours = median_seconds(lambda: sheaf.linalg.eigsh(A, COUNT, sigma=0, space=harness.space))
    table = [["sheaf", duration(ours), right_count(sheaf.linalg.eigsh(A, COUNT, sigma=0, space=harness.space)[0])]]
    if installed("slepc4py"):
        for method, (seconds, right) in harness.on_ranks(sys.executable, "-m", "peers.eigenvalues").items():
            table.append([f"SLEPc, {method}, {harness.threads} ranks", versus(seconds, ours), right])
    start = time.perf_counter()
    values = scipy.sparse.linalg.eigsh(A, COUNT, sigma=0)[0]
    table.append(["SciPy, with a shift", versus(time.perf_counter() - start, ours), right_count(values)])
    print_table(f"The {COUNT} smallest eigenvalues of the Laplacian on {SIDE}³", ["", "time", "right"], table)


def modes_of_body(sheaf: Any, element: str) -> list[object]:
    """A steel block of 4 x 2 x 1, held at one end. The time starts from the matrices on the device."""
    cupy = importlib.import_module("cupy")
    mesh = {"box": {"size": [4, 2, 1], "cells": BLOCKS[element], "element": element}}
    materials = [{"youngs_modulus": 2.1e11, "poisson_ratio": 0.3, "density": 7850}]
    model = sheaf.fem.Model(mesh, physics="elasticity", materials=materials, space="cuda")
    points = model.points
    free = cupy.asarray(np.flatnonzero(np.repeat(points[:, 0] > 0, 3)))
    K, M = (matrix[free][:, free] for matrix in (model.stiffness(device=True), model.mass(device=True)))
    modes = {"block_size": 3, "near_null_vectors": cupy.asarray(rigid_modes(points[points[:, 0] > 0]))}

    def solve() -> Any:
        return sheaf.linalg.EigenSolver(K, M, space="cuda", **modes).solve(20)

    seconds, pairs = median_seconds(solve, 1), solve()
    worst = max(pairs.residuals / pairs.eigenvalues.get())
    return [element, f"{len(free):,}", pairs.iterations, f"{worst:.1g}", duration(seconds)]


def compare(harness: Harness) -> None:
    if (sheaf := harness.package()) is None:
        return
    if harness.space == "openmp":
        return lowest_of_laplacian(sheaf, harness)
    rows = [modes_of_body(sheaf, element) for element in ("tet4", "hex8")]
    print_table("The 20 lowest modes of a body", ["cells", "unknowns", "iterations", "residual", "time"], rows)


if __name__ == "__main__":
    slepc()
