"""Whole runs of thin bodies on one thread, beside CalculiX on the same mesh and nodal loads."""

import dataclasses
import importlib
import os
import pathlib
import shutil
import statistics
import subprocess
import tempfile
import time
from typing import Any

import numpy as np

from .harness import Harness, duration, installed, print_table, versus
from .methods import part, reference_data

PLATE = {
    "problem": "fem",
    "physics": "elasticity",
    "mesh": {"box": {"size": [1000, 1000, 2], "cells": [40, 40, 2], "element": "hex20"}},
    "materials": [{"youngs_modulus": 210000, "poisson_ratio": 0.3, "body_force": [0, 0, -7.70085e-5]}],
    "boundary": [{"group": "xmin", "displacement": [0, 0, 0]}],
}


def deck(sheaf: Any, keys: dict, folder: pathlib.Path) -> str:
    """VTK numbers the nodes of these cells as CalculiX does."""
    sheaf.run(keys, output=folder)
    mesh = importlib.import_module("meshio").read(folder / "solution.vtu")
    model = sheaf.fem.Model(**{key: value for key, value in keys.items() if key != "problem"})
    cells = mesh.cells[0].data + 1
    lines = ["*NODE, NSET=NALL"] + [f"{k + 1},{x:.13g},{y:.13g},{z:.13g}" for k, (x, y, z) in enumerate(mesh.points)]
    lines.append(f"*ELEMENT, TYPE=C3D{cells.shape[1]}, ELSET=EALL")
    for k, nodes in enumerate(cells):
        lines.append(",\n".join(",".join(map(str, half)) for half in ([k + 1, *nodes[:5]], nodes[5:])))
    lines += ["*MATERIAL, NAME=STEEL", "*ELASTIC", "210000, 0.3", "*SOLID SECTION, ELSET=EALL, MATERIAL=STEEL"]
    lines += ["*STEP", "*STATIC", "*BOUNDARY", *(f"{k // 3 + 1},{k % 3 + 1}" for k in model.fixed()[0]), "*CLOAD"]
    load = np.ravel(model.load())
    lines += [f"{k // 3 + 1},{k % 3 + 1},{load[k]:.12g}" for k in np.flatnonzero(load)]
    return "\n".join([*lines, "*NODE FILE", "U", "*EL FILE", "S", "*END STEP", ""])


def run_calculix(folder: pathlib.Path) -> tuple[float, int]:
    """Its seconds and peak bytes. A child of this process would inherit its peak, so `time` stands between."""
    start = time.perf_counter()
    command, environment = ["time", "-f", "%M", "ccx", "job"], {**os.environ, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start, 1024 * int(done.stderr.split()[-1])


def compare(harness: Harness) -> None:
    data, sheaf = reference_data(), harness.package()
    if harness.space != "openmp":
        return
    if data is None or sheaf is None or not (shutil.which("ccx") and shutil.which("time") and installed("meshio")):
        print("\nThis needs CalculiX, GNU time, meshio and SHEAF_REFERENCE_DATA")
        return
    table = []
    for name, keys in {"channel_tet10": part(data, "channel_tet10"), "plate": PLATE}.items():
        with tempfile.TemporaryDirectory() as text:
            folder = pathlib.Path(text)
            (folder / "job.inp").write_text(deck(sheaf, keys, folder))
            pairs = [(dataclasses.replace(harness, threads=1).run(keys), run_calculix(folder)) for _ in range(3)]
        ours, peer = (statistics.median(times) for times in zip(*((a["wall"], b[0]) for a, b in pairs), strict=True))
        peaks = pairs[0][0]["execution"]["peak_host_bytes"], pairs[0][1][1]
        table.append([name, duration(ours), versus(peer, ours), *(f"{peak / 2**20:.0f} MiB" for peak in peaks)])
    print_table("Thin bodies, on one thread", ["body", "sheaf", "CalculiX", "sheaf's memory", "CalculiX's"], table)
