"""Eigenvalues of symmetric matrices."""

import dataclasses
from typing import Any

import numpy as np

from . import _core, _ranks, _sparse
from ._arrays import Floats, to_host, whole_number
from ._feedback import NumericsError
from ._linear import make_options, set_modes


@dataclasses.dataclass(frozen=True, slots=True)
class Eigenpairs:
    """The eigenvalues and eigenvectors that `EigenSolver.solve` returns.

    Attributes
    ----------
    eigenvalues : array of shape (k,)
        The eigenvalues in ascending order, repeated according to their multiplicity.
    eigenvectors : array of shape (n, k)
        One eigenvector in each column. They are orthonormal in the inner product of M.
    residuals : ndarray of shape (k,)
        ``norm(A @ x - value * M @ x) / norm(M @ x)`` for each pair.
    confirmed : bool
        True if counting the matrix's eigenvalues confirmed that none was missed.
    method : str
        The method that was used.
    method_reason : str
        Why that method was chosen.
    iterations : int
        The number of iterations taken.
    """

    eigenvalues: Any
    eigenvectors: Any
    residuals: Floats
    confirmed: bool
    method: str
    method_reason: str
    iterations: int


class EigenSolver:
    """A solver for a few eigenpairs of the symmetric problem ``A x = lambda M x``.

    Parameters
    ----------
    A : sparse matrix or array
        A symmetric matrix. It may be used without a copy, so do not modify it while the solver is in use.
    M : sparse matrix or array, optional
        A symmetric positive definite mass matrix. The default is the identity.
    method : {"auto", "lobpcg", "lanczos", "dense"}, optional
        The eigensolver. By default sheaf chooses one.
    tolerance : float, optional
        The residual at which a pair has converged, relative to its eigenvalue. The default is 1e-8.
    max_iterations : int, optional
        The maximum number of iterations.
    block_size : int
        For the multigrid preconditioner, the number of unknowns at each node, as in `LinearSolver`.
    near_null_vectors : array, optional
        For the multigrid preconditioner, the near null space, as in `LinearSolver`.
    space : {"auto", "openmp", "cuda"}
        Where to compute: "openmp" is the CPU and "cuda" is the GPU. "auto" lets sheaf choose.
    comm : mpi4py communicator, optional
        The MPI ranks that share the work. Each rank must pass the same input and make the same calls.

    Examples
    --------
    >>> import sheaf
    >>> sheaf.linalg.EigenSolver([[2, -1], [-1, 2]]).solve(1, near=2.5).eigenvalues.round(9)
    array([3.])
    """

    def __init__(
        self,
        A: Any,
        M: Any = None,
        *,
        method: str | None = None,
        tolerance: float | None = None,
        max_iterations: int | None = None,
        block_size: int = 1,
        near_null_vectors: Any = None,
        space: str = "auto",
        comm: Any = None,
    ) -> None:
        if _sparse.is_operator(A) or _sparse.is_operator(M):
            raise ValueError("eigenvalues need the entries of A and M, not a LinearOperator")
        rows = _sparse.to_rows(A, symmetric=True)
        mass = None if M is None else _sparse.to_rows(M, symmetric=True)[:3]
        limit = whole_number(max_iterations, "max_iterations")
        options = make_options(rows, space, comm, method, None, tolerance, limit)
        _ranks.require_same(comm, "mass", *mass or ())
        set_modes(options, block_size, near_null_vectors)
        self._solver = _core.EigenSolver(options, rows[:3], mass)
        self._kind = rows.kind
        self.shape = (len(rows.offsets) - 1,) * 2

    def solve(self, count: int = 6, which: str = "smallest", *, near: float | None = None) -> Eigenpairs:
        """Compute eigenvalues and their eigenvectors.

        Parameters
        ----------
        count : int
            The number of eigenvalues.
        which : {"smallest", "largest"}
            The end of the spectrum, in algebraic order and not by magnitude.
        near : float, optional
            If given, find the eigenvalues nearest to this shift instead.

        Returns
        -------
        Eigenpairs
            The eigenvalues, the eigenvectors and their residuals.

        Raises
        ------
        NumericsError
            If the solver does not converge.
        """
        if which not in ("smallest", "largest"):
            raise ValueError(f"which must be 'smallest' or 'largest', not {which!r}")
        if not whole_number(count, "the count", self.shape[0]):
            raise ValueError("the count must be at least 1")
        vectors = self._kind.zeros((self.shape[0], int(count)))
        found = self._solver.solve(which == "largest", None if near is None else float(near), vectors)
        arrays = self._kind.own(found.eigenvalues), self._kind.own(vectors), found.residuals
        pairs = Eigenpairs(*arrays, found.confirmed, found.method, found.method_reason, found.iterations)
        if found.failure:
            raise NumericsError(found.failure, pairs)
        return pairs


def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: Any = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: Any = None,
    *,
    space: str = "auto",
    comm: Any = None,
) -> Any:
    """Find `k` eigenvalues and eigenvectors of a symmetric matrix, like `scipy.sparse.linalg.eigsh`.

    Parameters
    ----------
    A : sparse matrix or array
        A symmetric matrix. A LinearOperator is not accepted.
    M, comm
        The same as in `EigenSolver`.
    space
        The same as in `EigenSolver`.
    k : int
        The number of eigenvalues.
    sigma : float, optional
        A shift. With it, `which` must be "LM" for the eigenvalues nearest to `sigma`, "LA" for the nearest above it, or
        "SA" for the nearest below it.
    which : {"LM", "SM", "LA", "SA", "BE"}
        The eigenvalues to find: the largest or smallest in magnitude ("LM", "SM"), the largest or smallest
        algebraically ("LA", "SA"), or half from each end of the spectrum ("BE").
    maxiter : int, optional
        The maximum number of iterations. Each one works on a block of vectors.
    tol : float
        The residual at which a pair has converged, relative to its eigenvalue. 0 selects the default of 1e-8.
    return_eigenvectors : bool
        If False, only the eigenvalues are returned.
    v0, ncv, Minv, OPinv, rng
        Accepted for compatibility with SciPy, and ignored.
    mode : {"normal"}
        SciPy's other modes are not supported.

    Returns
    -------
    w : array of shape (k,)
        The eigenvalues in ascending order.
    v : array of shape (n, k)
        One eigenvector in each column.

    Examples
    --------
    >>> import numpy as np, sheaf
    >>> sheaf.linalg.eigsh(np.diag([1.0, -5.0, 2.0, 3.0]), 2)[0]
    array([-5.,  3.])
    """
    if mode != "normal":
        raise ValueError(f"the mode must be 'normal', not {mode!r}")
    allowed = ("LM", "SM", "LA", "SA", "BE") if sigma is None else ("LM", "LA", "SA")
    if which not in allowed:
        raise ValueError(f"which must be one of {', '.join(allowed)} here, not {which!r}")
    solver = EigenSolver(A, M, tolerance=tol or None, max_iterations=maxiter, space=space, comm=comm)
    k = whole_number(k, "k", solver.shape[0]) or 0
    if sigma is not None and which != "LM":
        pieces = _beside(solver, k, sigma, 1 if which == "LA" else -1)
    elif sigma is not None or which == "SM":
        pieces = [(solver.solve(k, near=sigma or 0.0), slice(None))]
    elif which in ("LA", "SA"):
        pieces = [(solver.solve(k, "largest" if which == "LA" else "smallest"), slice(None))]
    else:
        pieces = _from_both_ends(solver, k, which == "BE")
    values = solver._kind.own(np.concatenate([to_host(pairs.eigenvalues)[part] for pairs, part in pieces]))
    if not return_eigenvectors:
        return values
    if len(pieces) == 1:
        return values, pieces[0][0].eigenvectors[:, pieces[0][1]]
    return values, solver._kind.own(np.hstack([to_host(pairs.eigenvectors)[:, part] for pairs, part in pieces]))


def _beside(solver: EigenSolver, count: int, sigma: float, side: int) -> list[tuple[Eigenpairs, slice]]:
    """The nearest on one side, from ever more of those on both."""
    size, asked = solver.shape[0], count
    while True:
        asked = min(2 * asked, size)
        pairs = solver.solve(asked, near=sigma)
        found = int((side * (to_host(pairs.eigenvalues) - sigma) > 0).sum())
        if found >= count:
            first = asked - found if side > 0 else found - count
            return [(pairs, slice(first, first + count))]
        # The end of the spectrum may come first.
        end = "largest" if side > 0 else "smallest"
        if asked == size or side * (float(solver.solve(found + 1, end).eigenvalues[min(0, side)]) - sigma) <= 0:
            raise ValueError(f"fewer than {count} eigenvalues lie on that side of {sigma}")


def _from_both_ends(solver: EigenSolver, count: int, evenly: bool) -> list[tuple[Eigenpairs, slice]]:
    high = solver.solve(count, "largest")
    tops = to_host(high.eigenvalues)
    if not evenly and -float(solver.solve(1, "smallest").eigenvalues[0]) <= tops[0]:
        return [(high, slice(None))]
    # Two searches could return one vector of a repeated value twice, so ends that meet come from a single one.
    low = solver.solve(count, "smallest")
    bottoms = to_host(low.eigenvalues)
    taken = count // 2 if evenly else int((bottoms + tops < 0).sum())
    if 0 < taken < count:
        uncertain = 100 * (low.residuals[taken - 1] + high.residuals[taken])  # the value may be zero
        if np.isclose(bottoms[taken - 1], tops[taken], rtol=1e-6, atol=uncertain):
            low = high = solver.solve(solver.shape[0])
    return [(low, slice(taken)), (high, slice(len(high.eigenvalues) - (count - taken), None))]
