"""Reading a Gmsh file of 5 million cells, and refining to as many, on one thread and on several."""

import dataclasses
import itertools
import pathlib
import statistics
import tempfile

import numpy as np

from .fem import description
from .harness import Harness, duration, print_table


def write_cube(path: pathlib.Path, cells: int) -> None:
    """Six tetrahedra in each cube, as ASCII of version 4.1."""
    side = cells + 1
    points = np.indices([side] * 3).reshape(3, -1).T
    firsts = 1 + np.flatnonzero((points < cells).all(axis=1))
    paths = np.cumsum([(0, *order) for order in itertools.permutations((1, side, side**2))], axis=1)
    tetrahedra = (firsts[:, None, None] + paths).reshape(-1, 4)
    nodes, count = len(points), len(tetrahedra)
    with path.open("w") as file:
        file.write(f"$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Nodes\n1 {nodes} 1 {nodes}\n3 1 0 {nodes}\n")
        np.savetxt(file, 1 + np.arange(nodes), "%d")
        np.savetxt(file, points / cells, "%.16g")
        file.write(f"$EndNodes\n$Elements\n1 {count} 1 {count}\n3 1 4 {count}\n")
        np.savetxt(file, np.c_[1 + np.arange(count), tetrahedra], "%d")
        file.write("$EndElements\n")


def compare(harness: Harness) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        file = pathlib.Path(folder) / "cube.msh"
        write_cube(file, 94)
        coarse = description("poisson", 47)
        for name, mesh in [("reading", {"file": str(file)}), ("refining", coarse["mesh"] | {"refine": 1})]:
            one, several = (
                statistics.median(runner.run(coarse | {"mesh": mesh})["timings"]["read"] for _ in range(3))
                for runner in (dataclasses.replace(harness, threads=1), harness)
            )
            rows.append([name, duration(one), duration(several), f"{one / several:.1f} x"])
    print_table("A mesh of 5 million cells", ["work", "1 thread", f"{harness.threads} threads", "sooner"], rows)
