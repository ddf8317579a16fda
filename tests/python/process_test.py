"""Starting, ending, threads, signals, forks and ranks."""

import concurrent.futures
import doctest
import importlib
import pkgutil
import re
import shutil
import tomllib

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sheaf
from problems import ROOT, laplacian, scattered

SOLVE = """
        import numpy as np, sheaf
        def solve(size=300):
            return round(float(sheaf.linalg.cg(2 * np.eye(size), np.ones(size))[0].sum()))
        def long_work():
            sheaf.run({"problem": "linear", "matrix": {"generate": {"stencil": {"grid": [3000000]}}},
                       "rhs": {"solution": "ones"}, "solver": {"max_iterations": 10**8}})
"""


def test_importing_starts_nothing_and_needs_only_numpy(script):
    script("""
        import os, sys
        for name in ("scipy", "sklearn", "pandas", "polars", "pyarrow", "xarray"):
            sys.modules[name] = None
        import numpy as np
        before = os.listdir("/proc/self/task"), os.sched_getaffinity(0), dict(os.environ)
        import sheaf
        assert (os.listdir("/proc/self/task"), os.sched_getaffinity(0), dict(os.environ)) == before
        assert "mpi4py" not in sys.modules
        X = np.linspace(0, 5, 40)[:, None]
        y = np.sin(X[:, 0]) + np.random.default_rng(0).normal(0, 0.1, 40)
        assert sheaf.GaussianProcessRegressor().set_params(normalize_y=True).fit(X, y).score(X, y) > 0.9
        assert sheaf.SphericalKDE(30).fit(lat=X[:, 0], lon=y).test(99, effective_size=20).pvalue == 0.01
        tracks = sheaf.Tracks({"latitude": [1], "longitude": [2], "time": ["2026-01-01T00:00Z"], "track": ["a"]})
        assert list(tracks.query([[1, 2]], 5).visits["track"]) == ["a"]
        assert os.sched_getaffinity(0) == before[1]
    """)


def test_without_pandas_results_are_polars_frames(script):
    script("""
        import sys
        sys.modules["pandas"] = None
        import polars as pl, sheaf
        towns = pl.DataFrame({"x": [0, 1, None, 7], "y": [0, 1, 3, 4], "cases": [19, 2, 1, 4], "population": [90] * 4})
        locations = sheaf.scan(towns, model="poisson").locations
        assert locations.select("row", "id").rows() == [(0, 0), (1, 1), (2, None), (3, 3)]
        place = {"type": "Point", "coordinates": [2, 1]}
        targets = [place, {"type": "Feature", "geometry": place, "properties": {"name": "a"}}]
        counts = sheaf.Tracks({"latitude": [1], "longitude": [2]}).query(targets, 5, match="all").counts
        assert counts.select("target", "hits").rows() == [("0", 1), ("a", 1)]
    """)


@pytest.mark.parametrize("sheaf_first", [True, False])
def test_any_order_of_imports(script, sheaf_first):
    others = "sklearn.cluster, scipy.linalg" + (", torch" if importlib.util.find_spec("torch") else "")
    script(f"""
        import {f"sheaf, {others}" if sheaf_first else f"{others}, sheaf"}
        import numpy as np, sys
        X = np.random.default_rng(0).normal(size=(900, 2))
        for _ in range(2):
            sklearn.cluster.KMeans(3).fit(X)
            if "torch" in sys.modules:
                assert torch.ones(500, 500).matmul(torch.ones(500, 500)).max() == 500
            A = X @ X.T + np.eye(900)
            assert np.allclose(sheaf.linalg.spsolve(A, X, space="openmp"), scipy.linalg.solve(A, X))
    """)


def test_python_ends_quietly_with_solvers_alive_and_at_work(script):
    done = script(f"""{SOLVE}
        import threading, time
        box = {{"box": {{"size": [1, 1], "cells": [4, 4]}}}}
        model = sheaf.fem.Model(box, "poisson", source=lambda p: 1, boundary=[{{"exterior": True, "value": 0}}])
        model.itself = model
        solver, kde = sheaf.linalg.factorized(np.eye(3)), sheaf.SphericalKDE(9).fit([[0, 0]])
        for _ in range(2):
            threading.Thread(target=long_work, daemon=True).start()
        time.sleep(0.5)
    """)
    assert done.stderr == ""


def test_the_gil_is_free_and_ctrl_c_stops_a_solve(script):
    done = script(f"""{SOLVE}
        import io, os, signal, sys, threading
        class Terminal(io.StringIO):
            def isatty(self): return True
        solve()
        sys.stderr = Terminal()
        threading.Timer(2.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            long_work()
        except KeyboardInterrupt:
            print(solve(), repr(sys.stderr.getvalue()))
    """)
    assert re.match(r"150 '\\rsolve \[.*%.* \\r'", done.stdout)


def test_threads_share_solvers_and_make_their_own(space):
    A = laplacian(40)
    shared = sheaf.linalg.factorized(A, space=space)

    def work(seed):
        x = np.random.default_rng(seed).normal(size=1600)
        own = scattered(1600, seed)
        assert_allclose(shared(A @ x), x, atol=1e-9)
        assert_allclose(sheaf.linalg.cg(own, own @ x, rtol=1e-12, M="amg", space=space)[0], x, atol=1e-8)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert len(list(pool.map(work, range(24)))) == 24


def test_a_forked_child_works_or_raises(script):
    done = script(f"""{SOLVE}
        import multiprocessing, threading, time
        def attempt():
            try:
                return solve()
            except RuntimeError as error:
                return "spawn" in str(error)
        def forked():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                return pool.apply_async(attempt).get(60)
        print(forked(), solve(), forked(), solve())
        threading.Thread(target=long_work, daemon=True).start()
        time.sleep(0.3)
        print(forked())
    """)
    assert done.stdout.split() == ["150", "150", "True" if "cuda" in sheaf.spaces else "150", "150", "True"]


def test_a_child_that_imports_after_others_used_openmp(script):
    script("""
        import ctypes, os
        nothing = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
        ctypes.CDLL("libgomp.so.1").GOMP_parallel(nothing, None, 2, 0)
        if os.fork() == 0:
            import signal, numpy as np, sheaf
            signal.alarm(60)
            os._exit(int(sheaf.linalg.cg(np.eye(2000), np.ones(2000), space="openmp")[1]))
        assert os.wait()[1] == 0
    """)


def test_every_rank_gets_the_answers_of_one(script):
    if importlib.util.find_spec("mpi4py") is None or shutil.which("mpiexec") is None:
        pytest.skip("needs mpi4py and mpiexec")
    script(
        f"""
        import sys; sys.path.append({str(ROOT / "tests" / "python")!r})
        import numpy as np, pytest, sheaf
        from mpi4py import MPI
        from problems import fixes, scattered, towns
        X = np.random.default_rng(0).normal(size=(300, 2))
        y, fixed = np.sin(X[:, 0]) + X[::-1, 1] / 9, [{{"group": "xmin", "displacement": 0}}]
        def answers(comm):
            yield sheaf.linalg.cg(scattered(300, 1), y, rtol=1e-12, M="amg", comm=comm)[0]
            yield sheaf.run({{"problem": "linear", "matrix": scattered(300, 1), "rhs": X}}, comm=comm).solution
            plate = {{"box": {{"size": [2, 1], "cells": [9, 5]}}}}
            yield sheaf.fem.Model(plate, "plane_stress", boundary=fixed, body_force=[0, 1], comm=comm,
                                  materials=[{{"youngs_modulus": 9, "poisson_ratio": 0}}]).solve().stress
            gp = sheaf.GaussianProcessRegressor(sheaf.kernels.RBF(1, variance=1), noise_variance=0.1, mean="linear",
                                                optimizer=None, comm=comm).fit(X, y)
            yield from gp.predict(X[:150] + 1, return_cov=True)
            yield sheaf.SphericalKDE(30, comm=comm).fit(20 * X).test(50).null_distribution
            yield sheaf.scan(towns(1), model="poisson", comm=comm).clusters[["llr", "p_value"]]
            yield sheaf.Tracks(fixes(1), comm=comm).query([[53.4, -3]], 700).hits.reset_index()[["index", "track"]]
            tracks = sheaf.Tracks(fixes(1), comm=comm)
            zone = {{"type": "Polygon", "coordinates": [[[-3, 53], [-2, 53], [-3, 54]]]}}
            yield tracks.query(zone, interpolate=True, visit_ends="on_exit").trips[["track", "distance"]]
            yield tracks.encounters(500, "1 minute")[["track", "other_track", "contacts"]]
        for shared, alone in zip(answers(MPI.COMM_WORLD), answers(None), strict=True):
            np.testing.assert_allclose(shared, alone, rtol=1e-6, atol=1e-6)
        with pytest.raises(ValueError, match="ranks differ"):
            sheaf.linalg.cg(np.eye(300), y + MPI.COMM_WORLD.rank, comm=MPI.COMM_WORLD)
        with pytest.raises(ValueError, match="ranks differ"):
            sheaf.scan(towns(MPI.COMM_WORLD.rank), model="poisson", comm=MPI.COMM_WORLD)
        """,
        launcher=["mpiexec", "--oversubscribe", "--timeout", "150", "-n", "3"],
    )


def test_the_docstrings_examples_run():
    modules = [importlib.import_module(f"sheaf.{each.name}") for each in pkgutil.iter_modules(sheaf.__path__)]
    outcomes = [doctest.testmod(module, optionflags=doctest.NORMALIZE_WHITESPACE) for module in modules]
    assert sum(each.failed for each in outcomes) == 0 and sum(each.attempted for each in outcomes) > 40


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_docs_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    names = {}
    for block in blocks:
        exec(block, names)
    assert blocks


def test_the_distribution_has_the_librarys_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["version"] == sheaf.__version__
