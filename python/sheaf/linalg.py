"""Symmetric positive definite systems, with the signatures of `scipy.sparse.linalg`.

A matrix is a SciPy or CuPy sparse matrix of any format, a PyTorch tensor, or a dense array. The solution is in double
precision, and of the same library and device as ``b``.
"""

import dataclasses
import importlib
import math
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core, _ranks, _sparse
from ._arrays import Floats, Kind, choose_space, kind_of, to_host, whole_number
from ._feedback import NumericsError, warn

__all__ = ["LinearSolver", "Solution", "cg", "factorized", "multigrid", "solveh_banded", "spsolve"]

_MOST_ITERATIONS = 2**31 - 1


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], object] | None = None,
    space: str = "auto",
    comm: Any = None,
) -> tuple[Any, int]:
    """Solve ``A x = b`` by conjugate gradients.

    Parameters
    ----------
    A : sparse matrix, array or LinearOperator
        Symmetric and positive definite.
    b : array of shape (n,) or (n, 1)
    x0 : array or "Mb", optional
        The first guess; zero by default.
    rtol, atol : float
        The solve ends once ``norm(b - A @ x) <= max(rtol * norm(b), atol)``.
    maxiter : int, optional
        10 n by default.
    M : {"jacobi", "ic0", "amg"}, matrix or LinearOperator, optional
        The preconditioner, which stands for the inverse of `A`. A name is much the fastest.
    callback : function, optional
        Called as ``callback(x)`` after each iteration.
    space : {"auto", "openmp", "cuda"}
    comm : mpi4py communicator, optional

    Returns
    -------
    x : array of shape (n,)
    info : int
        0 on success; the number of iterations if the tolerance was not met; -1 after a breakdown.

    Raises
    ------
    ValueError
        If the matrix is unsymmetric, or a number is not finite.

    Notes
    -----
    Unlike SciPy's, the test is of the residual recomputed from x, and the solve goes on where a few rows hide a
    gross error. A failure other than the iteration limit warns of its cause.

    Examples
    --------
    >>> import numpy as np, sheaf
    >>> A = np.array([[4.0, 1.0], [1.0, 3.0]])
    >>> x, info = sheaf.linalg.cg(A, [6, 7], rtol=1e-12, M="jacobi")
    >>> x.round(9), info
    (array([1., 2.]), 0)
    """
    kind = kind_of(b)
    b = kind.floats(b, "b")
    as_row = b.ndim == 2 and b.shape[0] == 1 and b.shape[1] > 1
    if b.ndim == 2 and 1 in b.shape:
        b = b.reshape(-1)
    if b.ndim != 1:
        raise ValueError(f"b must be one vector, but its shape is {tuple(b.shape)}; LinearSolver takes several")
    if not (rtol >= 0 and atol >= 0):
        raise ValueError(f"rtol and atol must not be negative, but are {rtol} and {atol}")
    size = len(b)
    if getattr(A, "shape", (size, size)) != (size, size):
        raise ValueError(f"A has {_sparse.size_of(A.shape)} rows, but b has {size}")
    if type(x0) is str:
        if x0 != "Mb" or type(M) is str:
            raise ValueError(f"x0 must be an array, or 'Mb' where M is a matrix or an operator, not {x0!r}")
        x0 = b if M is None else M @ kind.own(b)
    if atol > 0 and (largest := float(abs(b).max())) > 0:
        rtol = max(rtol, atol / largest / math.sqrt(float(((b / largest) ** 2).sum())))
    limit = min(10 * size if maxiter is None else int(maxiter), _MOST_ITERATIONS)

    named = M is None or type(M) is str
    rows = None if _sparse.is_operator(A) else _sparse.to_rows(A)
    if space == "auto" and not (named and callback is None and rows is not None) and not kind.on_gpu:
        space = "openmp"  # each call to Python would fetch a vector from the GPU
    if rows is None and (comm is not None or type(M) is str):
        raise ValueError("ranks and a preconditioner by name need the entries of A, not a LinearOperator")
    options = _options(rows, space, comm, "cg", M if named and M is not None else "none", float(rtol), limit)
    preconditioner = None if named else _as_map(M, "M", size, kind)
    watcher = None if callback is None else _as_watcher(callback, size, kind)
    if rows is None:
        solver = _core.LinearSolver(options, size, _as_map(A, "A", size, kind), preconditioner, watcher)
    else:
        solver = _core.LinearSolver(options, rows[0], rows[1], rows[2], preconditioner, watcher)

    x, result = _solve(solver, kind, b, x0, comm)
    status = result.status
    if status != "converged" and status != "iteration_limit":
        warn(status, result.failure)
    info = 0 if status == "converged" else max(result.iterations, 1) if status in _UNFINISHED else -1
    return kind.own(x[None] if as_row else x), info


_UNFINISHED = ("iteration_limit", "stagnated")


@dataclasses.dataclass(frozen=True, slots=True)
class Solution:
    """What `LinearSolver.solve` found. Of several right-hand sides, the figures are the worst one's.

    Attributes
    ----------
    x : array, shaped like b
    iterations : int
    relative_residual : float
        ``norm(b - A @ x) / norm(b)``.
    backward_error : float
        The least share by which the entries of A and b must change for x to be exact.
    error_estimate : float
        The largest error in x over its largest entry; more often too high than too low.
    history : ndarray
        The residual before and after each iteration.
    seconds : float
    """

    x: Any
    _result: Any = dataclasses.field(repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        names = (name for name, member in vars(Solution).items() if isinstance(member, property))
        return Solution, (self.x, types.SimpleNamespace(**{name: getattr(self, name) for name in names}))

    @property
    def iterations(self) -> int:
        return self._result.iterations

    @property
    def relative_residual(self) -> float:
        return self._result.relative_residual

    @property
    def backward_error(self) -> float:
        return self._result.backward_error

    @property
    def error_estimate(self) -> float:
        return self._result.error_estimate

    @property
    def history(self) -> Floats:
        return self._result.history

    @property
    def seconds(self) -> float:
        return self._result.seconds


class LinearSolver:
    """A matrix that is analysed and preconditioned or factored once, for many solves.

    Parameters
    ----------
    A : sparse matrix or array
        Its arrays may be used in place, so change them only for `set_values`.
    method, preconditioner, tolerance, max_iterations, storage, reorder : optional
        As the YAML's keys of these names, with their defaults.
    space : {"auto", "openmp", "cuda"}
    comm : mpi4py communicator, optional

    Raises
    ------
    NumericsError
        If the set-up shows that the matrix is not positive definite.

    Examples
    --------
    >>> import numpy as np, sheaf
    >>> solver = sheaf.linalg.LinearSolver(np.diag([2.0, 4.0]), preconditioner="amg")
    >>> solver.solve([[2, 4], [4, 4]]).x.round(9)
    array([[1., 2.],
           [1., 1.]])
    """

    def __init__(
        self,
        A: Any,
        *,
        method: str | None = None,
        preconditioner: str | None = None,
        tolerance: float | None = None,
        max_iterations: int | None = None,
        storage: str | None = None,
        reorder: str | None = None,
        space: str = "auto",
        comm: Any = None,
    ) -> None:
        if _sparse.is_operator(A):
            raise ValueError("this needs the entries of A; cg takes a LinearOperator")
        rows = A if isinstance(A, _sparse.Rows) else _sparse.to_rows(A)
        max_iterations = whole_number(max_iterations, "max_iterations")
        options = _options(rows, space, comm, method, preconditioner, tolerance, max_iterations, storage, reorder)
        self._solver = _core.LinearSolver(options, rows.offsets, rows.columns, rows.values, None, None)
        self._pattern = rows.offsets, rows.columns
        self._comm = comm
        self.shape = (len(rows.offsets) - 1,) * 2
        self._check_set_up()

    def solve(self, b: Any, x0: Any = None) -> Solution:
        """Solve for a vector, or for each column of a matrix. Raises `NumericsError` if that fails."""
        kind = kind_of(b)
        b = kind.floats(b, "b")
        as_row = b.ndim == 2 and b.shape[0] == 1 and self.shape[0] > 1
        x, result = _solve(self._solver, kind, b.T if as_row else b, x0, self._comm)
        solution = Solution(kind.own(x.T if as_row else x), result)
        if result.failure:
            raise NumericsError(result.failure, solution)
        return solution

    def precondition(self, r: Any) -> Any:
        """Apply the preconditioner or the factor alone."""
        kind = kind_of(r)
        r = kind.floats(r, "r")
        z = kind.zeros(tuple(r.shape))
        self._solver.precondition(r, z)
        return kind.own(z)

    def set_values(self, A: Any) -> None:
        """Take a matrix with the same stored entries and other values, and keep the order and the storage."""
        rows = _sparse.to_rows(A)
        for new, old in zip(rows[:2], self._pattern, strict=True):
            if type(new) is not type(old):
                new, old = to_host(new), to_host(old)
            if new is not old and not (new.shape == old.shape and bool((new == old).all())):
                raise ValueError("the matrix has another pattern; make a new LinearSolver for it")
        _ranks.require_same(self._comm, "matrix", rows.values)
        self._solver.set_values(rows.values)
        self._check_set_up()

    def _check_set_up(self) -> None:
        if self._solver.failure:
            raise NumericsError(self._solver.failure)


def factorized(A: Any, *, space: str = "auto", comm: Any = None) -> Callable[[Any], Any]:
    """Factor a matrix, and return a function that solves with it.

    Parameters
    ----------
    A : sparse matrix or array
        Symmetric and positive definite. It may change afterwards.
    space : {"auto", "openmp", "cuda"}
    comm : mpi4py communicator, optional

    Returns
    -------
    solve : function
        Takes b, of one or several columns, and returns x.

    Notes
    -----
    The factor is a band, after reordering, on the host. It takes 8 bytes for each row and diagonal.

    Examples
    --------
    >>> import numpy as np, sheaf
    >>> solve = sheaf.linalg.factorized(np.array([[4.0, 1.0], [1.0, 3.0]]))
    >>> solve([6, 7]).round(9)
    array([1., 2.])
    """
    solver = _direct(_own_copy(A), space, comm)
    return lambda b: solver.solve(b).x


def spsolve(
    A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True, *, space: str = "auto", comm: Any = None
) -> Any:
    """Solve ``A x = b`` once, as `factorized` does.

    Parameters
    ----------
    A : sparse matrix or array
    b : array or sparse matrix of shape (n,) or (n, k)
    permc_spec, use_umfpack
        SciPy's choices of its own method, which have no effect.
    space : {"auto", "openmp", "cuda"}
    comm : mpi4py communicator, optional

    Returns
    -------
    x : array, or a sparse matrix for a sparse `b` of several columns
        One column comes back with the shape (n,).

    Examples
    --------
    >>> import numpy as np, sheaf
    >>> sheaf.linalg.spsolve(np.diag([2.0, 4.0]), [2, 8]).round(9)
    array([1., 2.])
    """
    sparse = hasattr(b, "toarray")
    x = _direct(A, space, comm).solve(b.toarray() if sparse else b).x
    if x.ndim == 2 and x.shape[1] == 1:
        return x[:, 0]
    return type(b)(x) if sparse and x.ndim == 2 else x


def solveh_banded(
    ab: Any,
    b: Any,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    lower: bool = False,
    check_finite: bool = True,
    *,
    space: str = "auto",
    comm: Any = None,
) -> Any:
    """Solve a symmetric positive definite band system, stored as for `scipy.linalg.solveh_banded`.

    Parameters
    ----------
    ab : array of shape (u + 1, n)
        ``ab[u + i - j, j]`` is entry (i, j) of the upper triangle, or ``ab[i - j, j]`` of the lower.
    b : array of shape (n,) or (n, k)
    overwrite_ab, overwrite_b, check_finite
        They have no effect: nothing is overwritten, and the numbers are always checked.
    lower : bool
    space : {"auto", "openmp", "cuda"}
    comm : mpi4py communicator, optional

    Returns
    -------
    x : array, shaped like b

    Examples
    --------
    >>> import sheaf
    >>> sheaf.linalg.solveh_banded([[0, -1, -1], [2, 2, 2]], [1, 0, 1]).round(9)
    array([1., 1., 1.])
    """
    return _direct(_sparse.from_band(ab, lower), space, comm, reorder="none").solve(b).x


def multigrid(A: Any, *, space: str = "auto") -> Any:
    """One cycle of smoothed-aggregation multigrid, as a preconditioner for any Krylov method.

    Parameters
    ----------
    A : sparse matrix or array
        Symmetric and positive definite, from a scalar problem such as Poisson's. It may change afterwards.
    space : {"auto", "openmp", "cuda"}

    Returns
    -------
    M : LinearOperator
        CuPy's for a matrix of CuPy's, and otherwise SciPy's.

    Examples
    --------
    >>> import numpy as np, scipy.sparse, scipy.sparse.linalg, sheaf
    >>> A = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(5000, 5000))
    >>> x, info = scipy.sparse.linalg.cg(A, np.ones(5000), M=sheaf.linalg.multigrid(A), maxiter=30)
    >>> info
    0
    """
    rows = _own_copy(A)
    cycle = LinearSolver(rows, preconditioner="amg", storage="csr", reorder="none", space=space)
    library = "cupyx.scipy" if hasattr(rows.kind, "cupy") else "scipy"
    apply = cycle.precondition
    operator = importlib.import_module(library + ".sparse.linalg").LinearOperator
    return operator(cycle.shape, matvec=apply, rmatvec=apply, matmat=apply, dtype=np.float64)


def _options(
    rows: _sparse.Rows | None,
    space: str,
    comm: Any,
    method: str | None,
    preconditioner: str | None,
    tolerance: float | None,
    max_iterations: int | None,
    storage: str | None = None,
    reorder: str | None = None,
) -> Any:
    ranks = None
    if rows is not None and comm is not None:
        ranks = _ranks.handle_of(comm)
        _ranks.require_same(comm, "matrix", *rows[:3])
    # The search for an order is the host's, and a band factor is there anyway.
    if reorder is None and rows is not None and rows.kind.on_gpu and method != "cholesky":
        reorder = "none"
    return _core.LinearOptions(
        choose_space(space), method, preconditioner, storage, reorder, tolerance, max_iterations, ranks
    )


def _solve(solver: Any, kind: Kind, b: Any, x0: Any, comm: Any) -> tuple[Any, Any]:
    if b.ndim != 1 and b.ndim != 2:
        raise ValueError(f"b must be a vector or a matrix, but its shape is {tuple(b.shape)}")
    x = kind.zeros(b.shape)
    if x0 is not None:
        guess = kind.floats(x0, "x0")
        if [n for n in guess.shape if n != 1] != [n for n in b.shape if n != 1]:
            raise ValueError(f"x0 has the shape {tuple(guess.shape)}, but b has {tuple(b.shape)}")
        x[...] = guess.reshape(b.shape)
    if comm is not None:
        _ranks.require_same(comm, "b or x0", b, x)
    result = solver.solve(b, x)
    if result.failure:
        for name, given in (("b", b), ("x0", None if x0 is None else guess)):
            if given is not None and not float(abs(given).max()) < math.inf:
                raise ValueError(f"{name} holds a number that is not finite")
    return x, result


def _direct(A: Any, space: str, comm: Any, reorder: str | None = None) -> LinearSolver:
    return LinearSolver(A, method="cholesky", reorder=reorder, space=space, comm=comm)


def _own_copy(A: Any) -> _sparse.Rows:
    if _sparse.is_operator(A):
        raise ValueError("this needs the entries of A; cg takes a LinearOperator")
    offsets, columns, values, kind = _sparse.to_rows(A)
    return _sparse.Rows(offsets + 0, columns + 0, values + 0, kind)


def _as_map(operator: Any, name: str, size: int, kind: Kind) -> tuple[Callable[[], None], Any, Any]:
    """For the module: a function, and the arrays that it reads and writes."""
    if not hasattr(operator, "shape"):
        raise ValueError(f"{name} must be a matrix or a LinearOperator, not {type(operator).__name__}")
    if _sparse.size_of(operator.shape, name) != size:
        raise ValueError(f"{name} has {operator.shape[0]} rows, but b has {size}")
    product = operator.matvec if _sparse.is_operator(operator) else operator.__matmul__
    x, y = kind.empty(size), kind.empty(size)

    def apply() -> None:
        y[:] = kind.floats(product(kind.own(x)), f"a product with {name}").reshape(size)

    return apply, x, y


def _as_watcher(callback: Callable[[Any], object], size: int, kind: Kind) -> tuple[Callable[[], object], Any, Any]:
    x = kind.empty(size)
    return lambda: callback(kind.own(x)), x, x
