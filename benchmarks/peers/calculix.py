"""Whole runs on one thread, beside CalculiX on the same mesh and nodal loads; on a GPU, the modes of a large body."""

import dataclasses
import importlib
import os
import pathlib
import re
import statistics
import subprocess
import tempfile
import time
import warnings
from typing import Any

import numpy as np

from .fem import BLOCKS
from .harness import Harness, agreement, duration, installed, on_path, present, print_table, reference_data, versus
from .methods import part

STEEL = {"youngs_modulus": 210000, "poisson_ratio": 0.3}
DENSITY = 7.85e-9
PLATE = {
    "problem": "fem",
    "physics": "elasticity",
    "mesh": {"box": {"size": [1000, 1000, 2], "cells": [40, 40, 2], "element": "hex20"}},
    "materials": [{**STEEL, "body_force": [0, 0, -7.70085e-5]}],
    "boundary": [{"group": "xmin", "displacement": [0, 0, 0]}],
}


def with_modes(keys: dict, count: int) -> dict:
    analysis = {"type": "modes", "count": count}
    return keys | {"materials": [{**STEEL, "density": DENSITY}], "boundary": keys["boundary"][:1], "analysis": analysis}


def with_cases(keys: dict, count: int) -> dict:
    held, loaded = keys["boundary"]
    forces = [[2000 * np.cos(k), 500 * k, 10000 * np.sin(k + 1)] for k in range(count)]
    cases = [{"name": f"case {k}", "boundary": [loaded | {"force": force}]} for k, force in enumerate(forces)]
    return keys | {"boundary": [held], "load_cases": cases}


def with_yield(keys: dict, stress: float) -> dict:
    """In one increment, as CalculiX takes by default."""
    material = {**STEEL, "yield_stress": stress, "plastic_modulus": 2000}
    return keys | {"materials": [material], "increments": {"first": 1}}


def deck(sheaf: Any, keys: dict, folder: pathlib.Path) -> str:
    """VTK numbers the nodes of these cells as CalculiX does."""
    given = {key: value for key, value in keys.items() if key not in ("problem", "analysis", "load_cases")}
    yields = keys["materials"][0].get("yield_stress")
    if yields:
        given["materials"] = [STEEL]
        del given["increments"]
    sheaf.run({"problem": "fem", **given}, output=folder)
    mesh = importlib.import_module("meshio").read(folder / "solution.vtu")
    cells = mesh.cells[0].data + 1
    lines = ["*NODE, NSET=NALL"] + [f"{k + 1},{x:.13g},{y:.13g},{z:.13g}" for k, (x, y, z) in enumerate(mesh.points)]
    lines.append(f"*ELEMENT, TYPE=C3D{cells.shape[1]}, ELSET=EALL")
    for k, nodes in enumerate(cells):
        lines.append(",\n".join(",".join(map(str, half)) for half in ([k + 1, *nodes[:5]], nodes[5:])))
    lines += ["*MATERIAL, NAME=STEEL", "*ELASTIC", "210000, 0.3", "*DENSITY", str(DENSITY)]
    lines += ["*PLASTIC", f"{yields}, 0", f"{yields + 2000}, 1"] if yields else []
    lines += ["*SOLID SECTION, ELSET=EALL, MATERIAL=STEEL", "*BOUNDARY"]
    lines += [f"{k // 3 + 1},{k % 3 + 1}" for k in sheaf.fem.Model(**given).fixed()[0]]
    if "analysis" in keys:
        return "\n".join(
            [*lines, "*STEP", "*FREQUENCY", str(keys["analysis"]["count"]), "*NODE FILE", "U", "*END STEP", ""]
        )
    for case in keys.get("load_cases", [{"boundary": []}]):
        load = sheaf.fem.Model(**given | {"boundary": given["boundary"] + case["boundary"]}).load()
        lines += [
            "*STEP",
            "*STATIC",
            "*CLOAD, OP=NEW",
            *(f"{k // 3 + 1},{k % 3 + 1},{load[k]:.12g}" for k in np.flatnonzero(load)),
        ]
        lines += ["*NODE FILE", "U", "*EL FILE", "S", "*END STEP"]
    return "\n".join([*lines, ""])


def run_calculix(folder: pathlib.Path) -> tuple[float, int]:
    """Its seconds and peak bytes. A child of this process would inherit its peak, so `time` stands between."""
    start = time.perf_counter()
    command, environment = ["time", "-f", "%M", "ccx", "job"], {**os.environ, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start, 1024 * int(done.stderr.split()[-1])


def difference(folder: pathlib.Path, results: dict) -> str:
    """In the frequencies, or else in the largest displacement of any step."""
    text = (folder / "job.frd").read_text()
    if "frequencies" in results:
        found = [float(line[12:24]) for line in re.findall(r"^  100CL.*", text, re.MULTILINE)]
        return agreement(np.array(found), np.array(results["frequencies"]), 1e-3)
    blocks = re.findall(r"^ -4  DISP.*?^ -3", text, re.MULTILINE | re.DOTALL)
    nodes = re.findall(r"^ -1.{10}(.{12})(.{12})(.{12})", "\n".join(blocks), re.MULTILINE)
    largest = np.linalg.norm(np.array(nodes, float), axis=1).max()
    return agreement(largest, np.array(results["max_displacement"]), 1e-3)


def large_modes(harness: Harness) -> None:
    table = []
    for element, cells in BLOCKS.items():
        keys = with_modes(
            PLATE | {"mesh": {"box": {"size": [4000, 2000, 1000], "cells": cells, "element": element}}}, 20
        )
        run = harness.run(keys)
        times = [duration(run["timings"][phase]) for phase in ("setup", "solve", "write")]
        table.append(
            [element, f"{run['results']['rows']:,}", run["results"]["eigen_iterations"], *times, duration(run["wall"])]
        )
    print_table(
        "20 modes of a block", ["cells", "unknowns", "iterations", "set-up", "search", "files", "whole run"], table
    )


def compare(harness: Harness) -> None:
    if harness.space != "openmp":
        return large_modes(harness)
    data, sheaf = reference_data(), harness.package()
    needs = [on_path("ccx"), on_path("time"), installed("meshio"), data, sheaf]
    if not present("CalculiX", all(needs), "it needs ccx, GNU time, meshio and SHEAF_REFERENCE_DATA") or data is None:
        return
    warnings.simplefilter("ignore", sheaf.SheafWarning)
    lug, table = part(data, "lug_tet10"), []
    runs = {"channel_tet10": part(data, "channel_tet10"), "plate": PLATE, "lug_tet10": lug}
    runs |= {"the lug's 10 modes": with_modes(lug, 10), "the lug's 10 load cases": with_cases(lug, 10)}
    runs["the lug, yielding"] = with_yield(lug, 0.7 * harness.run(lug)["results"]["max_von_mises"])
    for name, keys in runs.items():
        with tempfile.TemporaryDirectory() as text:
            folder = pathlib.Path(text)
            (folder / "job.inp").write_text(deck(sheaf, keys, folder))
            repeats = 1 if "load_cases" in keys or "increments" in keys else 3
            pairs = [(dataclasses.replace(harness, threads=1).run(keys), run_calculix(folder)) for _ in range(repeats)]
            differs = difference(folder, pairs[0][0]["results"])
        ours, peer = (statistics.median(times) for times in zip(*((a["wall"], b[0]) for a, b in pairs), strict=True))
        peaks = pairs[0][0]["execution"]["peak_host_bytes"], pairs[0][1][1]
        memory = (f"{peak / 2**20:.0f} MiB" for peak in peaks)
        table.append([name, duration(ours), versus(peer, ours), *memory, differs])
    header = ["body", "sheaf", "CalculiX", "sheaf's memory", "CalculiX's", "difference"]
    print_table("Whole runs, on one thread", header, table)
