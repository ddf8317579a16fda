"""Unsymmetric, indefinite and singular systems, the choice of a method, mixed precision and bands."""

import warnings

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as spla
from numpy.testing import assert_allclose

import sheaf
from problems import laplacian, neumann, scattered
from sheaf import linalg


def convection(side, peclet):
    line = sp.diags_array([-1 - peclet, 2 + peclet, -1], offsets=[-1, 0, 1], shape=(side, side))
    return sp.csr_array(sp.kronsum(line, line))


def saddle(side):
    A = laplacian(side)
    B = sp.random_array((side, side**2), density=0.05, rng=1) + sp.eye_array(side, side**2)
    return sp.block_array([[A, B.T], [B, None]], format="csr")


def shuffled(size):
    """Its diagonal is nearly all zero."""
    return sp.csr_array(scattered(size, 3)[np.random.default_rng(1).permutation(size)])


MATRICES = {
    "definite": scattered(300, 1),
    "negative": -laplacian(17),
    "helmholtz": sp.csr_array(laplacian(17) - 0.33 * sp.eye_array(289)),
    "saddle": saddle(13),
    "convection": convection(19, 3.0),
    "triangular": sp.csr_array(sp.tril(scattered(200, 2))),
    "shuffled": shuffled(150),
    "single": sp.csr_array([[-3.0]]),
}
SYMMETRIC = ["definite", "negative", "helmholtz", "saddle", "single"]


def system(A, columns=()):
    x = np.random.default_rng(7).normal(size=(A.shape[0], *columns))
    return A @ x, x


@pytest.mark.parametrize("method", [None, "direct", "factor"])
@pytest.mark.parametrize("name", MATRICES)
def test_a_factor_solves_any_system_to_rounding(name, method, space):
    b, x = system(MATRICES[name], (37,))
    found = linalg.LinearSolver(MATRICES[name], method=method, space=space).solve(b)
    error = abs(found.x - x).max() / abs(x).max()
    assert error < 1e-11 and error <= 10 * found.error_estimate < 1e-8
    assert found.backward_error < 1e-14 and found.preconditioner == "none"
    assert bool(found.method_reason) == (method != "direct")


@pytest.mark.parametrize("method", [None, "gmres", "direct"])
@pytest.mark.parametrize("name", ["convection", "triangular"])
def test_an_unsymmetric_matrix_is_used_in_place(name, method, space):
    b, x = system(MATRICES[name])
    found = linalg.LinearSolver(MATRICES[name], method=method, reorder="none", tolerance=1e-12, space=space).solve(b)
    assert_allclose(found.x, x, atol=1e-8)
    with pytest.raises(ValueError, match="symmetric"):
        linalg.LinearSolver(MATRICES[name], method="cg", reorder="none", space=space)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dense"])
def test_spsolve_does_not_transpose(form, space):
    A = convection(9, 5.0)
    given = A.toarray() if form == "dense" else A.asformat(form)
    b, x = system(A)
    assert_allclose(linalg.spsolve(given, b, space=space), x, atol=1e-12)
    assert_allclose(linalg.gmres(given, b, rtol=1e-12, space=space)[0], x, atol=1e-9)
    assert_allclose(sheaf.run({"problem": "linear", "matrix": given, "rhs": b}, space=space).solution.ravel(), x)


@pytest.mark.parametrize("precision", ["double", "mixed"])
@pytest.mark.parametrize("preconditioner", ["none", "jacobi", "ilu0", "amg"])
@pytest.mark.parametrize(
    ("method", "name"), [("minres", name) for name in SYMMETRIC] + [("gmres", name) for name in MATRICES]
)
def test_iterations_reach_the_tolerance(method, name, preconditioner, precision, space):
    A = MATRICES[name]
    b, x = system(A, (2,))
    keys = {"method": method, "preconditioner": preconditioner, "precision": precision, "restart": 300}
    found = linalg.LinearSolver(A, tolerance=1e-10, space=space, **keys).solve(b)
    assert (np.linalg.norm(b - A @ found.x, axis=0) <= 1.001e-10 * np.linalg.norm(b, axis=0)).all()
    assert abs(found.x - x).max() / abs(x).max() <= 10 * found.error_estimate < 1e-3


@pytest.mark.parametrize("restart", [5, 20])
def test_gmres_takes_scipys_steps(restart, space):
    A = convection(20, 1.0)
    b, _ = system(A)
    ours, theirs = [], []
    keys = {"rtol": 1e-9, "restart": restart, "callback_type": "pr_norm"}
    linalg.gmres(A, b, callback=ours.append, space=space, **keys)
    spla.gmres(A, b, callback=theirs.append, **keys)
    assert abs(len(ours) - len(theirs)) <= 1
    assert_allclose(ours[:40], theirs[:40], rtol=1e-6)
    assert linalg.gmres(A, b, restart=restart, maxiter=1, rtol=1e-12, space=space)[1] == 1


def test_minres_takes_scipys_steps_with_operators_and_a_shift(space):
    A, M = laplacian(12), sp.diags_array(np.linspace(1, 2, 144))
    b, _ = system(A)
    theirs = []
    spla.minres(A, b, shift=0.7, M=M, rtol=1e-13, callback=lambda x: theirs.append(x.copy()))
    for given in (A, spla.aslinearoperator(A)):
        ours = []
        keep = lambda x, ours=ours: ours.append(x.copy())  # noqa: E731
        x, info = linalg.minres(given, b, shift=0.7, M=M, rtol=1e-11, callback=keep, space=space)
        assert info == 0
        assert_allclose(ours[:15], theirs[:15], atol=1e-9)
        assert_allclose(A @ x - 0.7 * x, b, atol=1e-9)


def test_ilu0_is_exact_without_fill_and_cuts_iterations(space):
    line = sp.diags_array([-3.0, 5.0, -1.0], offsets=[-1, 0, 1], shape=(500, 500))
    assert linalg.LinearSolver(line, preconditioner="ilu0", space=space).solve(np.ones(500)).iterations == 1
    A = convection(60, 0.3)

    def iterations(name):
        return linalg.LinearSolver(A, method="gmres", preconditioner=name, space=space).solve(np.ones(3600)).iterations

    # The aggregates depend on the timing of threads, and restarted GMRES is sensitive to them.
    counts = [iterations("jacobi"), iterations("ilu0"), np.median([iterations("amg") for _ in range(7)])]
    assert counts[1] < counts[0] / 3 and counts[2] < counts[0] / 4


@pytest.mark.parametrize("method", ["minres", "gmres", "direct"])
def test_a_penalty_row_hides_no_error(method, space):
    A = sp.lil_array(laplacian(15))
    A[0, 0] = 1e20
    b = np.r_[1e20, np.zeros(224)]
    found = linalg.LinearSolver(A, method=method, space=space).solve(b)
    assert_allclose(found.x, np.linalg.solve(A.toarray(), b), atol=1e-4)


SINGULAR = {
    "neumann": neumann(20),
    "scaled": sp.csr_array(neumann(40) * 0.37),
    "unsymmetric": sp.csr_array(sp.diags_array(np.linspace(1, 2, 400)) @ neumann(20)),
    "empty row": sp.csr_array(np.diag([1.0, 0.0, 2.0])),
    "pattern": sp.csr_array([[1.0, 0, 0], [2, 0, 0], [1, 1, 1]]),
    "decimals": sp.csr_array(np.arange(1, 10).reshape(3, 3) / 10),
}


@pytest.mark.parametrize("method", [None, "direct"])
@pytest.mark.parametrize("rhs", ["zero", "consistent", "any"])
@pytest.mark.parametrize("name", SINGULAR)
def test_a_singular_system_says_so(name, rhs, method, space):
    A = SINGULAR[name]
    b = {"zero": np.zeros(A.shape[0]), "consistent": system(A)[0], "any": system(A)[1]}[rhs]
    with pytest.raises(np.linalg.LinAlgError, match="row 2 has no" if name == "empty row" else "singular"):
        linalg.LinearSolver(A, method=method, space=space).solve(b)


@pytest.mark.parametrize("preconditioner", ["none", "jacobi", "ilu0", "amg"])
@pytest.mark.parametrize("method", ["minres", "gmres"])
def test_no_iteration_solves_what_has_no_solution(method, preconditioner, space):
    keys = {"method": method, "preconditioner": preconditioner, "max_iterations": 3000, "space": space}
    solver = linalg.LinearSolver(neumann(30), **keys)
    with pytest.raises(np.linalg.LinAlgError):
        solver.solve(np.random.default_rng(1).random(900))


def test_auto_changes_over_when_the_rate_is_slow():
    def what_ran(A):
        b, x = system(A)
        found = linalg.LinearSolver(A, space="openmp").solve(A @ np.ones_like(x) + 1e-3 * b)
        assert_allclose(found.x, 1 + 1e-3 * x, atol=1e-3)
        return found.method, found.preconditioner, "rate" in found.method_reason

    grid = laplacian(400)
    assert what_ran(grid + sp.eye_array(160000)) == ("cg", "jacobi", False)
    assert what_ran(grid) == ("cg", "amg", True)
    plate = laplacian(150) @ laplacian(150)
    assert what_ran(plate)[0] in ("direct", "cholesky")
    assert what_ran(grid - 0.01 * sp.eye_array(160000))[0] == "direct"


def test_new_values_may_lose_symmetry(space):
    solver = linalg.LinearSolver(laplacian(9), space=space)
    for A in (convection(9, 2.0), convection(9, 4.0), -laplacian(9)):
        solver.set_values(A)
        b, x = system(A)
        assert_allclose(solver.solve(b).x, x, atol=1e-11)


@pytest.mark.parametrize("preconditioner", ["none", "jacobi", "ic0", "amg"])
@pytest.mark.parametrize("storage", ["half_band", "full_band", "csr"])
def test_mixed_precision_ends_as_double_does(storage, preconditioner, space):
    scale = sp.diags_array(np.random.default_rng(1).uniform(1, 2, 37**2))
    A = scale @ laplacian(37) @ scale
    b, _ = system(A, (3,))
    keys = {"storage": storage, "preconditioner": preconditioner, "tolerance": 1e-11, "space": space}
    double = linalg.LinearSolver(A, **keys).solve(b)
    mixed = linalg.LinearSolver(A, precision="mixed", **keys).solve(b)
    assert (double.precision, mixed.precision) == ("double", "mixed")
    assert mixed.relative_residual <= 1e-11 and mixed.iterations <= 1.3 * double.iterations + 3
    assert_allclose(mixed.x, double.x, atol=1e-7)


@pytest.mark.parametrize("factor", [1.1, 1e60, 1e-60])
def test_mixed_precision_falls_back(factor, space):
    line = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(300, 300))
    A = (line @ line) * factor
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = linalg.LinearSolver(A, method="cg", precision="mixed", space=space).solve(np.full(300, factor))
    assert found.precision == "double" and any("single precision" in str(each.message) for each in caught)
    assert_allclose(found.x, spla.spsolve(sp.csc_array(A), np.full(300, factor)), rtol=1e-5)


def test_near_null_vectors_make_multigrid_fit_elasticity(space):
    mesh = {"box": {"size": [8, 1, 1], "cells": [40, 5, 5], "element": "hex8"}}
    held = [{"group": "xmin", "displacement": [0, 0, 0]}]
    materials = [{"youngs_modulus": 1, "poisson_ratio": 0.3}]
    model = sheaf.fem.Model(mesh, physics="elasticity", materials=materials, boundary=held, space="openmp")
    free = model.solve().points[:, 0] > 0
    points, unknowns = model.solve().points[free], np.repeat(free, 3)
    K = model.stiffness()[unknowns][:, unknowns]
    modes = [np.tile(axis, len(points)) for axis in np.eye(3)] + [np.cross(axis, points).ravel() for axis in np.eye(3)]

    def iterations(**keys):
        return linalg.LinearSolver(K, preconditioner="amg", space=space, **keys).solve(modes[2]).iterations

    rigid = iterations(block_size=3, near_null_vectors=np.column_stack(modes))
    assert rigid < 30 and 1.5 * rigid < iterations(block_size=3) < iterations()
    with pytest.raises(ValueError, match="block size"):
        iterations(near_null_vectors=np.column_stack(modes))


def random_band(shape, seed):
    band = np.random.default_rng(seed).uniform(-1, 1, shape)
    band[..., 0, :] = 2 * shape[-2]
    return band


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(1, 5), (2, 3001), (6, 3), (51, 2777), (140, 333), (600, 700)])
def test_a_band_factor_agrees_with_lapack(shape, order, lower, space):
    band = np.array(random_band(shape, 1)[:: 1 if lower else -1], order=order)
    factor = linalg.BandCholesky(band, lower, space=space)
    for columns in ((), (5,)):
        b = np.random.default_rng(2).normal(size=(shape[1], *columns))
        wanted = scipy.linalg.cho_solve_banded((scipy.linalg.cholesky_banded(band, lower=lower), lower), b)
        assert_allclose(factor.solve(b), wanted, atol=1e-14)


def test_a_batch_of_bands(space):
    bands, b = random_band((3, 7, 10, 21), 1), np.random.default_rng(2).normal(size=(3, 7, 21))
    x = linalg.solveh_banded(bands, b, lower=True, space=space)
    for at in np.ndindex(3, 7):
        assert_allclose(x[at], scipy.linalg.solveh_banded(bands[at], b[at], lower=True), atol=1e-14)
    bands[1, 2, 0, 4] = -1
    with pytest.raises(np.linalg.LinAlgError, match=r"matrix 10 of the batch.*row 5 "):
        linalg.BandCholesky(bands, True, space=space)
    bands[1, 2, 0, 4] = np.inf
    with pytest.raises(ValueError, match="not finite"):
        linalg.BandCholesky(bands, True, space=space)
