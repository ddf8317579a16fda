"""Eigenvalues, against LAPACK's of the whole matrix and SciPy's `eigsh`."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as spla
from numpy.testing import assert_allclose

import sheaf
from problems import laplacian, line, neumann, scattered
from sheaf import linalg


def free_body():
    mesh = {"box": {"size": [2, 1, 1], "cells": [8, 4, 4], "element": "hex8"}}
    materials = [{"youngs_modulus": 2.1e5, "poisson_ratio": 0.3, "density": 7.85e-9}]
    model = sheaf.fem.Model(mesh, physics="elasticity", materials=materials, space="openmp")
    return model.stiffness(), model.mass()


PENCILS = {
    "cube": lambda: (sp.kronsum(laplacian(8), line(8)), None),
    "free": lambda: (neumann(23), None),
    "copies": lambda: (sp.block_diag([neumann(7)] * 9), None),
    "identity": lambda: (sp.eye_array(200), None),
    "indefinite": lambda: (laplacian(21) - 3.1 * sp.eye_array(441), None),
    "mass": lambda: (scattered(500, 1), scattered(500, 2)),
    "body": free_body,
}


def check(A, M, pairs, wanted):
    M = sp.eye_array(A.shape[0]) if M is None else M
    values, vectors = pairs.eigenvalues, pairs.eigenvectors
    scale = abs(A).sum(axis=1).max() / M.diagonal().min()
    assert_allclose(values, wanted, rtol=1e-10, atol=1e-13 * scale)
    assert_allclose(vectors.T @ M @ vectors, np.eye(len(values)), atol=1e-10)
    residuals = np.linalg.norm(A @ vectors - M @ vectors * values, axis=0) / np.linalg.norm(M @ vectors, axis=0)
    assert (residuals <= 1e-8 * abs(values) + 2e-12 * scale).all()
    assert_allclose(pairs.residuals, residuals, rtol=0.01, atol=1e-14 * scale)


@pytest.mark.parametrize("method", [None, "lobpcg", "lanczos", "dense"])
@pytest.mark.parametrize("name", PENCILS)
def test_both_ends_miss_nothing(name, method, space):
    A, M = PENCILS[name]()
    every = scipy.linalg.eigvalsh(A.toarray(), None if M is None else M.toarray())
    solver = linalg.EigenSolver(A, M, method=method, space=space)
    for count in (1, 13):
        pairs = solver.solve(count)
        check(A, M, pairs, every[:count])
        assert pairs.confirmed == (pairs.method != "lobpcg")
        check(A, M, solver.solve(count, "largest"), every[-count:])


@pytest.mark.parametrize("name", PENCILS)
def test_those_near_a_shift(name, space):
    A, M = PENCILS[name]()
    every = scipy.linalg.eigvalsh(A.toarray(), None if M is None else M.toarray())
    solver = linalg.EigenSolver(A, M, space=space)
    for shift in (every[100], 0.3 * every[60] + 0.7 * every[90], 0.0, 3 * every[-1], -every[-1]):
        pairs = solver.solve(9, near=shift)
        distances = np.sort(abs(every - shift))[:9]
        assert_allclose(np.sort(abs(pairs.eigenvalues - shift)), distances, atol=1e-11 * every[-1])
        check(A, M, pairs, every[abs(every - pairs.eigenvalues[:, None]).argmin(axis=1)])


def test_a_tight_cluster_and_a_penalty(space):
    exact = 2 - 2 * np.cos(np.pi * np.arange(1, 20001) / 20001)
    solver = linalg.EigenSolver(line(20000), space=space)
    assert_allclose(4 - solver.solve(5, "largest").eigenvalues, 4 - exact[-5:], rtol=1e-5)
    assert_allclose(solver.solve(5).eigenvalues, exact[:5], rtol=1e-7)
    held = sp.lil_array(line(901))
    held[0, 0] = 1e20
    for method in ("lobpcg", "lanczos"):
        values = linalg.EigenSolver(held, method=method, space=space).solve(4).eigenvalues
        assert_allclose(values, 2 - 2 * np.cos(np.pi * np.arange(1, 5) / 901), rtol=1e-9)


@pytest.mark.parametrize(
    ("which", "sigma"), [(w, None) for w in ("LM", "SM", "LA", "SA", "BE")] + [(w, 0.4) for w in ("LM", "LA", "SA")]
)
def test_eigsh_agrees_with_scipy(which, sigma, space):
    A = scattered(150, 4) - 6.4 * sp.eye_array(150)
    values, vectors = linalg.eigsh(A, 5, sigma=sigma, which=which, space=space)
    assert_allclose(values, np.sort(spla.eigsh(A, 5, sigma=sigma, which=which, ncv=100)[0]), atol=1e-10)
    assert_allclose(A @ vectors, vectors * values, atol=1e-6)


def test_the_largest_in_magnitude_may_repeat_across_both_ends():
    values, vectors = linalg.eigsh(np.diag([-1.0, -1.0, -1.0, 0.5]), 2)
    assert_allclose(values, [-1, -1])
    assert_allclose(vectors.T @ vectors, np.eye(2), atol=1e-14)


@pytest.mark.parametrize("which", ["LM", "BE"])
def test_both_ends_may_meet_in_a_null_space(which):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(302, 2)))[0]
    A = basis * [-1, 2] @ basis.T
    values, vectors = linalg.eigsh((A + A.T) / 2, 6.0, which=which)
    assert_allclose(values, [-1, 0, 0, 0, 0, 2], atol=1e-13)
    assert_allclose(vectors.T @ vectors, np.eye(6), atol=1e-13)


def test_an_input_gives_the_same(space):
    A, M = scattered(200, 1), scattered(200, 2)
    keys = {"problem": "linear", "matrix": A, "mass": M, "eigenvalues": {"count": 3, "which": {"near": 1.5}}}
    result, pairs = sheaf.run(keys, space=space), linalg.EigenSolver(A, M, space=space).solve(3, near=1.5)
    assert_allclose(result.results["eigenvalues"], pairs.eigenvalues, rtol=1e-12)
    assert_allclose(result.eigenvectors, pairs.eigenvectors, atol=1e-9)


def test_refusals_and_failures(space):
    A = laplacian(12)
    for cause, arguments in {
        "unsymmetric": (sp.tril(A), None),
        "mass has 4 rows": (A, np.eye(4)),
        "row 1 is not positive": (A, sp.diags_array(np.arange(144.0))),
    }.items():
        with pytest.raises(ValueError, match=cause):
            linalg.EigenSolver(*arguments, space=space)
    with pytest.raises(ValueError, match="count"):
        linalg.EigenSolver(A, space=space).solve(145)
    with pytest.raises(np.linalg.LinAlgError, match="iteration limit of 2"):
        linalg.EigenSolver(A, method="lobpcg", max_iterations=2, space=space).solve(3, "largest")
    with pytest.raises(np.linalg.LinAlgError, match="mass matrix is not positive definite"):
        linalg.EigenSolver(A, A - 3 * sp.eye_array(144), space=space).solve(3)


def test_a_zero_beside_a_row_of_tiny_entries(space):
    A = sp.csr_array([[1, -1, 0], [-1, 1, 0], [0, 0, 1e-200]])
    given = {"problem": "linear", "matrix": {"file": A}, "eigenvalues": {"count": 2}}
    result = sheaf.run(given, space=space, report=True)
    assert_allclose(result.results["eigenvalues"], 0, atol=1e-15)
    assert "0 (to within its residual)" in result.report
