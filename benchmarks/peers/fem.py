"""Assembly against MFEM and scikit-fem; multigrid against PETSc's GAMG and hypre's BoomerAMG.

All work on a unit cube of tetrahedra. Poisson is held on all sides, elasticity at x = 0.
"""

import json
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
import scipy.sparse as sparse

from .harness import Harness, duration, installed, median_seconds, on_path, present, print_table, versus

ONE_POINT = np.full((3, 1), 0.25), np.array([1 / 6])  # exact here; scikit-fem takes four by default
LAMBDA, MU = 0.3 / (1.3 * 0.4), 1 / 2.6  # E = 1, nu = 0.3
BLOCKS = {"tet4": [139, 69, 34], "hex8": [139, 69, 34], "tet10": [70, 34, 17]}  # cells for a million unknowns


def description(physics: str, cells: int) -> dict:
    common = {
        "problem": "fem",
        "physics": physics,
        "output": {"solution": False},
        "mesh": {"box": {"size": [1, 1, 1], "cells": [cells] * 3, "element": "tet4"}},
    }
    if physics == "poisson":
        return {**common, "source": 1, "boundary": [{"exterior": True, "value": 0}]}
    return {
        **common,
        "body_force": [0, 0, 1],
        "materials": [{"youngs_modulus": 1, "poisson_ratio": 0.3}],
        "boundary": [{"group": "xmin", "displacement": 0}],
    }


def ours(harness: Harness, physics: str, cells: int) -> dict:
    """Each run is a process of its own, so these times include first use of memory and kernels."""
    runs = [harness.run(description(physics, cells)) for _ in range(3)]
    times = [{**run["timings"]["within_setup"], "solve": run["timings"]["solve"], "wall": run["wall"]} for run in runs]
    return {
        **runs[0]["results"],
        "peak": runs[0]["execution"]["peak_host_bytes"],
        **{key: statistics.median(t[key] for t in times) for key in times[0]},
    }


def skfem_problem(physics: str, cells: int) -> tuple:
    import skfem
    from skfem.models import elasticity, poisson

    mesh = skfem.MeshTet.init_tensor(*[np.linspace(0, 1, cells + 1)] * 3)
    if physics == "poisson":
        return mesh, skfem.ElementTetP1(), poisson.laplace
    return mesh, skfem.ElementVector(skfem.ElementTetP1()), elasticity.linear_elasticity(LAMBDA, MU)


def skfem_assembly(physics: str, cells: int, one_point: bool) -> float | None:
    if not installed("skfem"):
        return None
    import skfem

    mesh, element, form = skfem_problem(physics, cells)
    rule = ONE_POINT if one_point else None

    def assemble() -> None:
        form.assemble(skfem.Basis(mesh, element, quadrature=rule))

    if physics == "poisson":
        return median_seconds(assemble)
    start = time.perf_counter()  # it takes a minute, so once will do
    assemble()
    return time.perf_counter() - start


def mfem_assembly(harness: Harness, cells: int) -> dict:
    prefix = pathlib.Path(sys.prefix)
    if not present("MFEM", (prefix / "include" / "mfem.hpp").exists(), f"it is not in {prefix}") or not on_path("g++"):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/mfem_assembly"
        subprocess.run(
            [
                "g++",
                "-O2",
                "-std=c++17",
                pathlib.Path(__file__).with_name("mfem_assembly.cpp"),
                "-o",
                program,
                f"-I{prefix}/include",
                f"-L{prefix}/lib",
                f"-Wl,-rpath,{prefix}/lib,--allow-shlib-undefined",
                "-lmfem",
                "-lHYPRE",
                "-lmpi",
                "-lstdc++",
            ],
            check=True,
        )
        return harness.on_ranks(program, cells)


def save_system(physics: str, cells: int, folder: str) -> None:
    """The free part of the system, with the entries that cancel left out as in sheaf."""
    import skfem

    mesh, element, form = skfem_problem(physics, cells)
    basis = skfem.Basis(mesh, element, quadrature=ONE_POINT)
    held = mesh.p[0] == 0 if physics == "elasticity" else (np.abs(mesh.p - 0.5) == 0.5).any(axis=0)
    free = np.repeat(~held, 3 if physics == "elasticity" else 1)
    a = form.assemble(basis).tocsr()[free][:, free]
    a.data[np.abs(a.data) < 1e-14 * a.data.max()] = 0
    a.eliminate_zeros()
    load = skfem.LinearForm(lambda v, _: v[2] if physics == "elasticity" else v).assemble(basis)[free]
    sparse.save_npz(f"{folder}/a.npz", a, compressed=False)
    np.savez(f"{folder}/rest.npz", b=load, points=mesh.p.T[~held])


# PETSc's default threshold for hypre suits 2-D only, so the usual advice for 3-D is timed too.
PRECONDITIONERS: dict[str, list[dict]] = {
    "GAMG": [{"pc_type": "gamg"}],
    "BoomerAMG": [
        {
            "pc_type": "hypre",
            "pc_hypre_boomeramg_coarsen_type": "HMIS",
            "pc_hypre_boomeramg_interp_type": "ext+i",
            "pc_hypre_boomeramg_P_max": 4,
            "pc_hypre_boomeramg_strong_threshold": 0.5,
            "pc_hypre_boomeramg_agg_nl": levels,
        }
        for levels in (0, 1)
    ],
}


def petsc_solves(folder: str) -> None:
    """Runs on every rank."""
    from petsc4py import PETSc

    a, rest = sparse.load_npz(f"{folder}/a.npz"), np.load(f"{folder}/rest.npz")
    block = a.shape[0] // len(rest["points"])
    rhs = PETSc.Vec().createMPI(a.shape[0], bsize=block)
    first, last = rhs.getOwnershipRange()
    rhs.array[:] = rest["b"][first:last]
    own = a[first:last]
    own.sort_indices()
    best: dict[str, tuple] = {}
    for name, settings in [(name, settings) for name, choices in PRECONDITIONERS.items() for settings in choices]:
        matrix = PETSc.Mat().createAIJ(
            ((last - first, a.shape[0]),) * 2, bsize=block, csr=(own.indptr, own.indices, own.data)
        )
        matrix.setOption(PETSc.Mat.Option.SPD, True)
        if block == 3 and name == "GAMG":
            points = rhs.duplicate()
            points.array[:] = rest["points"].ravel()[first:last]
            matrix.setNearNullSpace(PETSc.NullSpace().createRigidBody(points))
        for key, value in settings.items():
            PETSc.Options()[key] = value
        times = []
        for _ in range(3):
            solver = PETSc.KSP().create()
            solver.setOperators(matrix)
            solver.setType("cg")
            solver.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
            solver.setTolerances(rtol=1e-8)
            solver.setFromOptions()
            start = time.perf_counter()
            solver.solve(rhs, rhs.duplicate())
            times.append((time.perf_counter() - start, solver.getIterationNumber()))
            assert solver.getConvergedReason() > 0
            solver.destroy()
        best[name] = min(sorted(times)[1], best.get(name, (np.inf,)))
    if first == 0:
        print(json.dumps(best))


def compare_assembly(harness: Harness) -> None:
    gpu = harness.space == "cuda"
    cells = 119 if gpu else 55
    mfem = {} if gpu else mfem_assembly(harness, cells)
    rows = []
    for physics in ("poisson", "elasticity"):
        run = ours(harness, physics, cells)
        both = run["pattern"] + run["stiffness"]
        peers = (
            []
            if gpu
            else [
                versus(mfem.get(physics), both),
                *[versus(skfem_assembly(physics, cells, one), both) for one in (False, True)],
            ]
        )
        rows.append([physics, f"{run['cells']:,}", duration(run["pattern"]), duration(run["stiffness"]), *peers])
    print_table(
        "Assembly; the peers' times are for the pattern and the values together",
        [
            "physics",
            "cells",
            "pattern",
            "values",
            *[f"MFEM, {harness.threads} ranks", "scikit-fem", "with one Gauss point"] * (not gpu),
        ],
        rows,
    )


def compare_multigrid(harness: Harness) -> None:
    gpu = harness.space == "cuda"
    rows = []
    for physics, cells, with_peers in (
        [("poisson", 99, False), ("poisson", 215, False), ("elasticity", 99, False)]
        if gpu
        else [("poisson", 49, False), ("poisson", 99, True), ("elasticity", 46, True)]
    ):
        run = ours(harness, physics, cells)
        total = run["preconditioner"] + run["solve"]
        peers = {}
        if with_peers and installed("skfem"):
            with tempfile.TemporaryDirectory() as folder:
                save_system(physics, cells, folder)
                peers = harness.on_ranks(sys.executable, "-m", "peers.fem", folder)
        cost = [
            f"{versus(peers[name][0], total)}, {peers[name][1]} iterations" if name in peers else ""
            for name in PRECONDITIONERS
        ]
        memory = f"{run['peak'] / (12 * run['pattern_entries'] + 4 * run['rows']):.1f}"
        rows.append(
            [
                physics,
                f"{run['rows']:,}",
                run["iterations"],
                duration(run["preconditioner"]),
                duration(run["solve"]),
                duration(run["wall"]),
                *([] if gpu else [memory, *cost]),
            ]
        )
    print_table(
        "Multigrid to 1e-8; the peers' times are for the set-up and the solve together",
        [
            "physics",
            "unknowns",
            "iterations",
            "set-up",
            "solve",
            "whole run",
            *([] if gpu else ["peak memory / CSR", *PRECONDITIONERS]),
        ],
        rows,
    )


def time_newton(harness: Harness) -> None:
    rows = []
    scale = 1 if harness.space == "cuda" else 4
    for element, cells in BLOCKS.items():
        box = {"size": [4, 2, 1], "cells": [count // scale for count in cells], "element": element}
        run = harness.run(
            description("elasticity", 1) | {"mesh": {"box": box}, "body_force": [0, 0, 0.001], "large_deflection": True}
        )
        found, times = run["results"], run["timings"]
        rest = sum(times["within_setup"][part] for part in ("pattern", "results"))
        each = (times["setup"] + times["solve"] - rest) / found["newton_iterations"]
        counts = [found["newton_iterations"], found["total_iterations"]]
        rows.append([element, f"{found['rows']:,}", *counts, duration(each), duration(run["wall"])])
    header = ["cells", "unknowns", "Newton steps", "inner iterations", "a step", "whole run"]
    print_table("A block in large deflection", header, rows)


def compare(harness: Harness) -> None:
    compare_assembly(harness)
    compare_multigrid(harness)
    time_newton(harness)


if __name__ == "__main__":
    petsc_solves(sys.argv[1])
