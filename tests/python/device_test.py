"""CuPy's and PyTorch's arrays. These need a build for CUDA, but for PyTorch's on the host."""

import json

import numpy as np
import pytest
import scipy.sparse.linalg as scipy_linalg
from numpy.testing import assert_allclose

import sheaf
from problems import laplacian, scattered
from sheaf import linalg


@pytest.fixture
def cupy():
    if "cuda" not in sheaf.spaces:
        pytest.skip("needs a build for CUDA")
    return pytest.importorskip("cupy")


@pytest.fixture
def sparse(cupy):
    return pytest.importorskip("cupyx.scipy.sparse")


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dense", "operator"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_cupy_in_gives_cupy_out(cupy, sparse, space, form, dtype):
    A = laplacian(20)
    on_device = sparse.csr_matrix(A).astype(dtype)
    operator = pytest.importorskip("cupyx.scipy.sparse.linalg").aslinearoperator
    given = {"dense": on_device.toarray, "operator": lambda: operator(on_device)}.get(
        form, lambda: on_device.asformat(form)
    )
    seen = []
    x, info = linalg.cg(given(), cupy.arange(800, dtype=dtype)[::2], rtol=1e-11, callback=seen.append, space=space)
    assert info == 0 and isinstance(x, cupy.ndarray) and isinstance(seen[0], cupy.ndarray)
    assert_allclose(x.get(), scipy_linalg.spsolve(A, np.arange(0.0, 800, 2)), rtol=1e-8)


def test_cupys_own_cg_takes_the_multigrid(cupy, sparse):
    A, b = sparse.csr_matrix(laplacian(200)), cupy.ones(40000)
    x, info = pytest.importorskip("cupyx.scipy.sparse.linalg").cg(A, b, M=linalg.multigrid(A), maxiter=20)
    assert info == 0
    assert_allclose(linalg.factorized(A)(cupy.ones((40000, 2)))[:, 1].get(), x.get(), rtol=1e-4)


def test_work_on_another_stream_is_waited_for(cupy, sparse):
    A, slow = sparse.csr_matrix(scattered(5000, 1)), cupy.full((6000, 6000), 1 / 6000)
    solver = linalg.LinearSolver(A)
    expected = solver.solve(cupy.ones(5000)).x
    with cupy.cuda.Stream(non_blocking=True):
        b = cupy.zeros(5000)
        b += (slow @ slow @ slow).sum(axis=1)[:5000]
        assert_allclose((solver.solve(b).x - expected).get(), 0, atol=1e-9)


@pytest.mark.parametrize("matrix", [lambda: laplacian(700), lambda: scattered(490000, 1)], ids=["band", "csr"])
@pytest.mark.parametrize("M", [None, "jacobi"])
def test_cg_moves_no_array_through_the_host(cupy, sparse, matrix, M, tmp_path):
    profiler = pytest.importorskip("torch.profiler")
    A, b = sparse.csr_matrix(matrix()), cupy.ones(490000)
    with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as profile:
        linalg.cg(A, b, M=M, maxiter=50)
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    crossing = [each["args"]["bytes"] for each in events if "HtoD" in each["name"] or "DtoH" in each["name"]]
    assert 0 < max(crossing) < b.nbytes / 100  # CG's scalars, and each team's share of a sum


def test_fem_matrices_and_estimators_on_the_device(cupy):
    mesh = {"box": {"size": [1, 1], "cells": [5, 5]}}
    model = sheaf.fem.Model(mesh, "poisson", source=1, boundary=[{"exterior": True, "value": 0}])
    assert abs(model.stiffness(device=True).get() - model.stiffness()).max() < 1e-14
    assert_allclose(model.load(device=True).get(), model.load())
    X = cupy.asarray(np.random.default_rng(0).normal(size=(80, 2)))
    y = cupy.sin(X[:, 0]) + X[::-1, 1] / 9
    on_host = sheaf.GaussianProcessRegressor().fit(X.get(), y.get()).predict(X.get())
    assert_allclose(sheaf.GaussianProcessRegressor().fit(X, y).predict(X).get(), on_host, atol=1e-6)
    assert isinstance(sheaf.SphericalKDE(5).fit(X).score_samples(X), cupy.ndarray)


@pytest.mark.parametrize("kernel", [{"bandwidth": 30}, {"kappa": 25}])
def test_a_density_reads_its_directions_on_the_device(cupy, kernel):
    X = np.random.default_rng(0).normal(size=(3001, 3))
    wanted = sheaf.SphericalKDE(**kernel, space="openmp").fit(X).grid()
    for given in (cupy.asarray(X), cupy.asfortranarray(cupy.asarray(X))):
        kde = sheaf.SphericalKDE(**kernel).fit(given)
        assert_allclose(kde.grid(), wanted, atol=1e-12)
        assert_allclose(kde.directions_, X)
    given[7] = np.nan
    with pytest.warns(sheaf.SheafWarning, match="dropped 1 of 3001"):
        kde.fit(given)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_pytorch_in_gives_pytorch_out(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    A = torch.tensor(laplacian(9).toarray(), dtype=torch.float32, device=device)
    b = torch.ones(81, 3, device=device, requires_grad=True)
    expected = torch.linalg.solve(A.double(), b.detach().double())
    for given in (A, A.to_sparse_csr(), A.to_sparse_coo(), laplacian(9)):
        torch.testing.assert_close(linalg.cg(given, b[:, 0], rtol=1e-12)[0], expected[:, 0])
        torch.testing.assert_close(linalg.spsolve(given, b), expected)
    X = torch.tensor(np.random.default_rng(0).normal(size=(80, 2)), device=device)
    assert sheaf.GaussianProcessRegressor().fit(X, X[:, 0].sin() + X.flip(0)[:, 1] / 9).predict(X).device == X.device
