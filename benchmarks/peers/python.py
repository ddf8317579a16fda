"""The Python package: its import, what it adds to a call, and its times beside C++ and the libraries it stands for."""

import contextlib
import functools
import importlib
import os
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .harness import Harness, duration, installed, median_seconds, print_table, versus
from .linear import ITERATIONS
from .systems import Arrays, stencil


def import_seconds(module: str) -> float:
    code = f"import time; start = time.perf_counter(); import {module}; print(time.perf_counter() - start)"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    runs = [float(subprocess.check_output([sys.executable, "-c", code], env=environment)) for _ in range(7)]
    return statistics.median(runs)


def split(sheaf: Any, call: Callable[[], object], repeats: int) -> tuple[float, float]:
    """Medians of a call's time, and of its time outside the library."""
    call()
    whole, outside = [], []
    for _ in range(repeats):
        inside, start = sheaf._core.seconds_inside(), time.perf_counter()
        call()
        whole.append(time.perf_counter() - start)
        outside.append(whole[-1] - (sheaf._core.seconds_inside() - inside))
    return statistics.median(whole), statistics.median(outside)


def small_calls(sheaf: Any, space: str, arrays: Arrays) -> None:
    A, b = arrays.band(8, 1), arrays.dense.ones(8)
    X = np.random.default_rng(1).random((20, 2))
    solver = sheaf.linalg.LinearSolver(A, method="cg", space=space)
    gp = sheaf.GaussianProcessRegressor(space=space).fit(X, X[:, 0] + X[::-1, 1] / 9)
    kde = sheaf.SphericalKDE(30, space=space).fit(X)
    tracks = sheaf.Tracks({"latitude": X[:, 0], "longitude": X[:, 1]}, space=space)
    calls = {
        "linalg.cg": lambda: sheaf.linalg.cg(A, b, space=space),
        "LinearSolver.solve": lambda: solver.solve(b),
        "GaussianProcessRegressor.predict": lambda: gp.predict(X),
        "SphericalKDE.score_samples": lambda: kde.score_samples(X),
        "Tracks.query": lambda: tracks.query(X, 5.0),
    }
    rows = [[f"`{name}`", *map(duration, split(sheaf, call, 1000))] for name, call in calls.items()]
    print_table("The smallest calls", ["call", "whole", "outside the library"], rows)


def large_calls(sheaf: Any, harness: Harness, arrays: Arrays) -> None:
    space, random, gpu = harness.space, np.random.default_rng(1), harness.space == "cuda"
    table = []

    def add(name: str, benchmark: str, call: Callable[[], object], units: int = 1, repeats: int = 7) -> None:
        whole, outside = split(sheaf, call, repeats)
        (native,) = harness.benchmarks(f"^{benchmark}/real_time$").values()
        table.append([name, duration(native), duration(whole / units), f"{outside / whole:.1%}"])

    rows = 1_000_000 if gpu else 100_000
    b = arrays.dense.random.rand(rows) - 0.5
    limits = {"tolerance": 0, "max_iterations": ITERATIONS}
    solver = sheaf.linalg.LinearSolver(arrays.band(rows, 50), preconditioner="none", space=space, **limits)

    def iterate() -> None:
        with contextlib.suppress(sheaf.NumericsError):
            solver.solve(b)

    add(f"CG iteration, {rows:,} rows", f"cg/{space}/half_band/rows:{rows}/half:50", iterate, ITERATIONS)

    rows = 10_000 if gpu else 3_000
    gp = sheaf.GaussianProcessRegressor(sheaf.kernels.RBF(ard=True), optimizer=None, space=space)
    gp.fit(random.normal(size=(rows, 8)), random.normal(size=rows))
    gradient = functools.partial(gp.log_marginal_likelihood, np.log([1] * 9 + [0.1]), True)
    add(f"likelihood and gradient, {rows:,} rows", f"gp/{space}/kokkos/rows:{rows}", gradient)

    X, kde, replicates = random.normal(size=(10_000, 3)), sheaf.SphericalKDE(30, space=space), 10_000 if gpu else 100
    name = f"kde/{space}/epanechnikov_30"
    add("density of 10,000 directions", f"{name}/whole/points:10000", lambda: kde.fit(X).grid(), repeats=51)
    add(f"its test, {replicates:,} replicates", f"{name}/test/replicates:{replicates}", lambda: kde.test(replicates))

    ill = np.arange(10_000) < 987
    people = {"x": random.random(10_000), "y": random.random(10_000), "cases": ill, "controls": ~ill}
    keys = {"model": "bernoulli", "centers": {"grid": [50, 50]}, "early_stop": False, "space": space}
    name = f"scan/{space}/bernoulli/people:10000/centres:2500"
    add("scan of 10,000 people", name, lambda: sheaf.scan(people, **keys).clusters)

    def places(count: int) -> np.ndarray:
        return np.column_stack([np.degrees(np.arcsin(random.uniform(-1, 1, count))), random.uniform(-180, 180, count)])

    tracks = sheaf.Tracks(dict(zip(("latitude", "longitude"), places(10**7).T, strict=True)), space=space)
    count = functools.partial(tracks.count, places(255), 80_000)  # 1% of the sphere
    add("search of 10 million points", f"tracks/{space}/uniform/search/points:10000000/targets:255", count, repeats=51)
    print_table("Large calls", ["work", "C++", "Python", "outside the library"], table)


def swapped_imports(sheaf: Any, space: str, arrays: Arrays) -> None:
    """Whole calls with the same arguments, checks and set-up included."""
    side = 1000 if space == "cuda" else 300
    A, b = arrays.sparse.csr_matrix(stencil(side, 2)), arrays.dense.ones(side**2)
    peer = median_seconds(lambda: (arrays.linalg.cg(A, b, rtol=1e-8), arrays.wait()))
    table = []
    for M in (None, "amg"):
        ours = median_seconds(functools.partial(sheaf.linalg.cg, A, b, rtol=1e-8, M=M, space=space))
        table.append([f"`cg`, Poisson, {side**2:,} rows, `M={M!r}`", duration(ours), versus(peer, ours)])
    if installed("sklearn"):
        theirs = importlib.import_module("sklearn.gaussian_process")
        kernel = theirs.kernels.ConstantKernel() * theirs.kernels.RBF([1.0] * 3) + theirs.kernels.WhiteKernel()
        X, noise = np.split(np.random.default_rng(1).normal(size=(1000, 4)), [3], axis=1)
        y = np.sin(X).sum(axis=1) + noise[:, 0] / 9
        ours = median_seconds(lambda: sheaf.GaussianProcessRegressor(kernel, space=space).fit(X, y))
        peer = median_seconds(lambda: theirs.GaussianProcessRegressor(kernel).fit(X, y), repeats=1)
        table.append(["`fit` with scikit-learn's kernel, 1,000 rows", duration(ours), versus(peer, ours)])
    print_table("With one import swapped", ["call", "sheaf", "SciPy or CuPy, or scikit-learn"], table)


def compare(harness: Harness) -> None:
    if (sheaf := harness.package()) is None:
        return
    times = [duration(import_seconds(module)) for module in ("sheaf", "numpy")]
    print_table("Importing", ["sheaf, with NumPy", "NumPy alone"], [times])
    arrays = Arrays(harness.space)
    with warnings.catch_warnings(action="ignore", category=sheaf.SheafWarning):
        small_calls(sheaf, harness.space, arrays)
        large_calls(sheaf, harness, arrays)
        swapped_imports(sheaf, harness.space, arrays)
