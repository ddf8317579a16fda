import array
import pickle

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as scipy_linalg
from numpy.testing import assert_allclose, assert_array_equal

import sheaf
from problems import laplacian, scattered
from sheaf import linalg


@pytest.mark.parametrize("size", [1, 2, 33, 700])
@pytest.mark.parametrize("keys", [{}, {"rtol": 1e-10}, {"rtol": 0, "atol": 1e-7}, {"maxiter": 1, "rtol": 1e-13}])
def test_cg_takes_scipys_steps(space, size, keys):
    A, (b, x0) = scattered(size, size), np.random.default_rng(size).normal(size=(2, size))
    ours, theirs = [], []
    x, info = linalg.cg(A, b, x0, callback=lambda x: ours.append(x.copy()), space=space, **keys)
    expected, status = scipy_linalg.cg(A, b, x0, callback=lambda x: theirs.append(x.copy()), **keys)
    assert info == status or size == 1  # SciPy does not look again after its last iteration
    assert_allclose(ours, theirs, atol=1e-9)
    assert_allclose(x, expected, atol=1e-9)
    assert_allclose(linalg.cg(A, b, x0, space=space, **keys)[0], expected, atol=1e-9)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dia", "lil", "dok", "bsr", "dense", "operator"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
def test_any_form_of_matrix(space, form, dtype):
    A = laplacian(7).astype(dtype)
    given = {"dense": A.toarray, "operator": lambda: scipy_linalg.aslinearoperator(A)}.get(
        form, lambda: A.asformat(form)
    )
    x, info = linalg.cg(given(), A @ np.arange(49), rtol=1e-12, space=space)
    assert info == 0
    assert_allclose(x, np.arange(49), atol=1e-8)


def test_wide_unsorted_and_repeated_indices_leave_the_matrix_alone():
    A = sp.csr_array(([1.0, 2, 2, 3, 1], np.array([1, 0, 0, 1, 0], np.int64), np.array([0, 3, 5], np.int64)))
    assert_allclose(linalg.cg(A, [6, 7], rtol=1e-12)[0], [1, 2])
    assert_array_equal(A.indices, [1, 0, 0, 1, 0])


class OnlyDlpack:
    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


def test_any_form_of_vector():
    A, b = laplacian(3), np.arange(9.0)
    frozen = b.copy()
    frozen.flags.writeable = False
    forms = [b[::-1].copy()[::-1], np.repeat(b, 3)[::3], b.astype(">f4"), list(range(9)), b[:, None], frozen]
    for given in [*forms, array.array("d", b), OnlyDlpack(b)]:
        assert_allclose(linalg.cg(A, given, rtol=1e-13)[0], scipy_linalg.spsolve(A, b))
    assert linalg.cg(A, b[None])[0].shape == linalg.LinearSolver(A).solve(b[None]).x.shape == (1, 9)


def test_single_precision_need_be_symmetric_only_to_its_rounding():
    B, w = np.random.default_rng(0).random((2, 30, 30), np.float32)
    A = (B.T * w[0]) @ B + np.eye(30, dtype=np.float32)
    assert (A != A.T).any()
    for form in (np.asarray, sp.csr_array):
        assert_allclose(linalg.spsolve(form(A), A.sum(axis=1)), 1, atol=1e-3)
        with pytest.raises(ValueError, match="unsymmetric"):
            linalg.cg(form(A + np.float32(1e-3) * np.eye(30, k=1, dtype=np.float32)), np.ones(30))


@pytest.mark.filterwarnings("ignore:the error may be")
def test_warm_starts():
    A, x0 = laplacian(10) + sp.eye_array(100), 1e-4 * np.random.default_rng(0).normal(size=100)
    M = sp.eye_array(100) / 5
    for keys in ({"b": np.full(100, 1e-12), "x0": x0, "atol": 1e-5}, {"b": x0, "x0": "Mb", "M": M}):
        (x, info), (expected, _) = linalg.cg(A, **keys), scipy_linalg.cg(A, **keys)
        assert info == 0
        assert_allclose(x, expected, atol=1e-15)


def test_preconditioners(space):
    A, b = laplacian(60), np.ones(3600)
    steps = {}
    jacobi = sp.diags_array(1 / A.diagonal())
    for name, M in {"jacobi": "jacobi", "own": jacobi, "amg": "amg", "cycle": linalg.multigrid(A, space=space)}.items():
        seen = []
        x, info = linalg.cg(A, b, rtol=1e-9, M=M, callback=seen.append, space=space)
        assert info == 0 and np.linalg.norm(b - A @ x) <= 1e-9 * 60
        steps[name] = len(seen)
    assert steps["own"] == steps["jacobi"] and steps["cycle"] == steps["amg"] < 20
    assert scipy_linalg.cg(A, b, rtol=1e-9, M=linalg.multigrid(A, space=space), maxiter=20)[1] == 0


@pytest.mark.parametrize("seed", range(4))
def test_direct_solves_agree_with_scipys(space, seed):
    random = np.random.default_rng(seed)
    size, half = random.integers(2, 200), random.integers(0, 6)
    A, b = scattered(size, seed), random.normal(size=(size, 3))
    for rhs in (b, b[:, :1], b[:, 0]):
        assert_allclose(linalg.spsolve(A, rhs, space=space), scipy_linalg.spsolve(A, rhs), atol=1e-11)
    assert_allclose(linalg.spsolve(A, sp.csc_array(b), space=space).toarray(), scipy_linalg.spsolve(A, b), atol=1e-11)
    solve, expected = linalg.factorized(A, space=space), scipy_linalg.factorized(A.tocsc())(b)
    A.data[:] = 0
    assert_allclose(solve(b), expected, atol=1e-11)
    for lower in (False, True):
        band = random.uniform(-1, 1, (half + 1, size))
        band[0 if lower else -1] += 12
        ours = linalg.solveh_banded(band, b, lower=lower, space=space)
        assert_allclose(ours, scipy.linalg.solveh_banded(band, b, lower=lower), atol=1e-13)


def test_a_solver_uses_the_callers_arrays_and_takes_new_values(space):
    A, b = scattered(300, 1), np.ones(300)
    solver = linalg.LinearSolver(A, method="cg", storage="csr", reorder="none", space=space)
    first = solver.solve(b)
    assert first.iterations == len(first.history) - 1 and first.relative_residual <= 1e-8
    if space == "openmp":
        A.data *= 2
        assert_allclose(solver.solve(b).x, first.x / 2, rtol=1e-6)
    solver.set_values(4 * scattered(300, 1))
    assert_allclose(solver.solve(b).x, first.x / 4, rtol=1e-6)
    with pytest.raises(ValueError, match="another pattern"):
        solver.set_values(scattered(300, 2))


@pytest.mark.parametrize("reorder", ["none", "auto"])
@pytest.mark.parametrize(
    ("A", "cause"),
    [
        ([[2, 1], [0, 2]], "unsymmetric"),
        ([[2, np.nan], [np.nan, 2]], "finite"),
        ([[1, 2, 3], [4, 5, 6]], "square"),
        (np.eye(2) * 1j, "real"),
        (sp.csr_array(([1.0, 1.0], [0, 7], [0, 1, 2]), shape=(2, 2)), "inside the matrix"),
    ],
)
def test_bad_matrices(space, reorder, A, cause):
    with pytest.raises(ValueError, match=cause):
        linalg.LinearSolver(A, method="cg", reorder=reorder, space=space)


def test_bad_arguments_and_failures():
    A = laplacian(3)
    for keys, cause in [
        ({"b": np.ones(8)}, "9 rows"),
        ({"b": np.full(9, np.nan)}, "not finite"),
        ({"x0": np.ones(8)}, "x0"),
        ({"rtol": -1}, "negative"),
        ({"M": "ilu"}, "one of none, jacobi"),
        ({"M": np.eye(8)}, "8 rows"),
        ({"space": "tpu"}, "space"),
    ]:
        with pytest.raises(ValueError, match=cause):
            linalg.cg(A, **{"b": np.ones(9), **keys})
    with pytest.warns(sheaf.SheafWarning, match="not positive definite"):
        assert linalg.cg(-A, np.ones(9))[1] == -1
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        linalg.LinearSolver([[1, 2], [2, 1]], method="cholesky")
    with pytest.raises(sheaf.NumericsError, match="iteration limit") as caught:
        linalg.LinearSolver(A, max_iterations=1).solve(np.arange(9))
    assert pickle.loads(pickle.dumps(caught.value)).result.iterations == 1
    with pytest.raises(ZeroDivisionError):
        linalg.cg(A, np.ones(9), callback=lambda x: 1 / 0)
    assert_array_equal(linalg.cg(A, np.zeros(9), np.ones(9))[0], 0)
