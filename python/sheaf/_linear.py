"""A solver that is set up once, and SciPy's direct solves on it."""

import dataclasses
import importlib
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core, _ranks, _sparse
from ._arrays import Floats, Kind, choose_space, kind_of, require_finite, to_host, whole_number
from ._feedback import NumericsError


@dataclasses.dataclass(frozen=True, slots=True)
class Solution:
    """The solution that `LinearSolver.solve` returns, with measures of its accuracy.

    With several right-hand sides, the iteration count, residuals and errors are those of the worst one.

    Attributes
    ----------
    x : array
        The solution, with the shape of `b`.
    iterations : int
        The number of iterations taken.
    relative_residual : float
        ``norm(b - A @ x) / norm(b)``.
    backward_error : float
        The componentwise backward error: the smallest relative change to the entries of A and b that makes x exact.
    error_estimate : float
        An estimate of the largest error in x, relative to the largest entry of x. It tends to be pessimistic.
    history : ndarray
        The relative residual at the start and after each iteration.
    method, preconditioner, precision : str
        The settings that were used.
    method_reason : str
        Why that method was chosen, if sheaf chose it.
    seconds : float
        The time of the solve, without the set-up.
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
    def method(self) -> str:
        return self._result.method

    @property
    def preconditioner(self) -> str:
        return self._result.preconditioner

    @property
    def precision(self) -> str:
        return self._result.precision

    @property
    def method_reason(self) -> str:
        return self._result.method_reason

    @property
    def seconds(self) -> float:
        return self._result.seconds


class LinearSolver:
    """A solver for ``A x = b`` that builds its preconditioner or factorisation once, and reuses it for many solves.

    Parameters
    ----------
    A : sparse matrix or array
        A square matrix. It may be used without a copy, so call `set_values` if you modify it.
    method : {"auto", "cg", "minres", "gmres", "cholesky", "direct", "factor"}, optional
        A Krylov method or a factorisation. "cholesky" is banded, "direct" is sparse, and "factor" takes the cheaper of
        the two. By default sheaf chooses, or uses "cg" if a preconditioner or an iteration limit is given.
    preconditioner : {"jacobi", "none", "ic0", "ilu0", "amg"}, optional
        "ic0" is incomplete Cholesky, "ilu0" is incomplete LU, and "amg" is algebraic multigrid. The default for a
        Krylov method that you name is "jacobi".
    tolerance : float, optional
        The relative residual to reach, ``norm(b - A @ x) / norm(b)``. The default is 1e-8.
    max_iterations : int, optional
        The maximum number of iterations. The default is 100,000.
    storage : {"auto", "half_band", "full_band", "csr"}, optional
        The storage format. By default it is the one whose matrix-vector product reads the fewest bytes.
    reorder : {"auto", "none", "rcm"}, optional
        The ordering of the rows. "auto" uses reverse Cuthill-McKee ("rcm") only if that is an improvement.
    precision : {"double", "mixed"}, optional
        "mixed" iterates on a single-precision copy of the matrix. The default is "double".
    restart : int, optional
        The number of GMRES iterations between restarts. The default is 50.
    block_size : int
        For multigrid, the number of unknowns at each node, from 1 to 3. They must be in consecutive rows.
    near_null_vectors : array of shape (n,) or (n, k), optional
        For multigrid, the near null space, such as the rigid-body modes in elasticity.
    space : {"auto", "openmp", "cuda"}
        Where to compute: "openmp" is the CPU and "cuda" is the GPU. "auto" lets sheaf choose.
    comm : mpi4py communicator, optional
        The MPI ranks that share the work. Each rank must pass the same input and make the same calls.

    Raises
    ------
    NumericsError
        If the set-up finds that the matrix is singular, or that it is not positive definite and the method needs that.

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
        precision: str | None = None,
        restart: int | None = None,
        block_size: int = 1,
        near_null_vectors: Any = None,
        space: str = "auto",
        comm: Any = None,
    ) -> None:
        rows = A if isinstance(A, _sparse.Rows) else _entries(A)
        max_iterations = whole_number(max_iterations, "max_iterations")
        options = make_options(rows, space, comm, method, preconditioner, tolerance, max_iterations, storage, reorder)
        options.precision, options.restart = precision, whole_number(restart, "restart")
        set_modes(options, block_size, near_null_vectors)
        self._solver = _core.LinearSolver(options, rows.offsets, rows.columns, rows.values, None, None, None)
        self._pattern = rows.offsets, rows.columns
        self._comm = comm
        self.shape = (len(rows.offsets) - 1,) * 2
        self._check_set_up()

    def solve(self, b: Any, x0: Any = None) -> Solution:
        """Solve ``A x = b``.

        Parameters
        ----------
        b : array of shape (n,) or (n, k)
            One or k right-hand sides.
        x0 : array, optional
            The initial guess, with the shape of `b`. The default is zero.

        Returns
        -------
        Solution
            The solution `x`, with its residual and an estimate of its error.

        Raises
        ------
        NumericsError
            If the solver does not converge, or the matrix is singular.
        """
        kind = kind_of(b)
        b = kind.floats(b, "b")
        as_row = b.ndim == 2 and b.shape[0] == 1 and self.shape[0] > 1
        x, result = solve_with(self._solver, kind, b.T if as_row else b, x0, self._comm)
        solution = Solution(kind.own(x.T if as_row else x), result)
        if result.failure:
            raise NumericsError(result.failure, solution)
        return solution

    def precondition(self, r: Any) -> Any:
        """Apply the preconditioner or the factorisation to `r` once, and return an array of the same shape."""
        kind = kind_of(r)
        r = kind.floats(r, "r")
        z = kind.zeros(tuple(r.shape))
        self._solver.precondition(r, z)
        return kind.own(z)

    def set_values(self, A: Any) -> None:
        """Replace the matrix by `A`, which must have the same sparsity pattern.

        The ordering and the storage format are reused. The preconditioner or factorisation is recomputed.
        """
        rows = _entries(A)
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
    """Factorise a matrix and return a function that solves with it, like `scipy.sparse.linalg.factorized`.

    Parameters
    ----------
    A : sparse matrix or array
        A square matrix. It is copied.
    space : {"auto", "openmp", "cuda"}
        Where to compute: "openmp" is the CPU and "cuda" is the GPU. "auto" lets sheaf choose.
    comm : mpi4py communicator, optional
        The MPI ranks that share the work. Each rank must pass the same input and make the same calls.

    Returns
    -------
    solve : function
        ``solve(b)`` returns the solution for `b` of shape (n,) or (n, k).

    Notes
    -----
    This uses a banded Cholesky factorisation where that is cheapest, and otherwise a sparse factorisation on the CPU.
    Unlike SciPy, it raises `NumericsError` for a matrix that is singular to working precision.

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
    """Solve ``A x = b`` by a direct method, like `scipy.sparse.linalg.spsolve`.

    To solve several times with the same matrix, use `factorized`.

    Parameters
    ----------
    A : sparse matrix or array
        A square matrix.
    b : array or sparse matrix of shape (n,) or (n, k)
        One or k right-hand sides.
    permc_spec
        Accepted for compatibility with SciPy, and ignored.
    use_umfpack
        Accepted for compatibility with SciPy, and ignored.
    space : {"auto", "openmp", "cuda"}
        Where to compute: "openmp" is the CPU and "cuda" is the GPU. "auto" lets sheaf choose.
    comm : mpi4py communicator, optional
        The MPI ranks that share the work. Each rank must pass the same input and make the same calls.

    Returns
    -------
    x : array or sparse matrix
        The solution. It has the shape (n,) if `b` has one column, and is sparse if `b` is sparse and has several.

    Raises
    ------
    NumericsError
        If the matrix is singular to working precision.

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


def multigrid(A: Any, *, block_size: int = 1, near_null_vectors: Any = None, space: str = "auto") -> Any:
    """Build a smoothed-aggregation algebraic multigrid preconditioner for SciPy's or CuPy's Krylov solvers.

    Parameters
    ----------
    A : sparse matrix or array
        A symmetric positive definite matrix. It is copied.
    block_size : int
        The number of unknowns at each node, from 1 to 3. They must be in consecutive rows.
    near_null_vectors : array of shape (n,) or (n, k), optional
        The near null space, such as the rigid-body modes. The default suits a scalar problem, like Poisson's equation.
    space : {"auto", "openmp", "cuda"}
        Where to compute: "openmp" is the CPU and "cuda" is the GPU. "auto" lets sheaf choose.

    Returns
    -------
    M : LinearOperator
        An operator that applies one multigrid cycle. It is CuPy's if `A` is a CuPy matrix, and otherwise SciPy's.

    Examples
    --------
    >>> import numpy as np, scipy.sparse, scipy.sparse.linalg, sheaf
    >>> A = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(5000, 5000))
    >>> x, info = scipy.sparse.linalg.cg(A, np.ones(5000), M=sheaf.linalg.multigrid(A), maxiter=30)
    >>> info
    0
    """
    rows = _own_copy(A)
    modes = {"block_size": block_size, "near_null_vectors": near_null_vectors}
    cycle = LinearSolver(rows, preconditioner="amg", storage="csr", reorder="none", space=space, **modes)
    library = "cupyx.scipy" if hasattr(rows.kind, "cupy") else "scipy"
    apply = cycle.precondition
    operator = importlib.import_module(library + ".sparse.linalg").LinearOperator
    return operator(cycle.shape, matvec=apply, rmatvec=apply, matmat=apply, dtype=np.float64)


def make_options(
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
    # The search for an order is the host's, so only a band factor is worth the journey.
    if reorder is None and rows is not None and rows.kind.on_gpu and method not in ("cholesky", "factor"):
        reorder = "none"
    return _core.LinearOptions(
        choose_space(space), method, preconditioner, storage, reorder, tolerance, max_iterations, ranks
    )


def set_modes(options: Any, block_size: int, near_null_vectors: Any) -> None:
    options.block_size = whole_number(block_size, "block_size")
    if near_null_vectors is not None:
        vectors = kind_of(near_null_vectors).floats(near_null_vectors, "near_null_vectors")
        require_finite(vectors, "near_null_vectors")
        options.set_near_null_vectors(vectors + 0)


def solve_with(solver: Any, kind: Kind, b: Any, x0: Any, comm: Any) -> tuple[Any, Any]:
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
        require_finite(b, "b")
        if x0 is not None:
            require_finite(guess, "x0")
    return x, result


def _direct(A: Any, space: str, comm: Any) -> LinearSolver:
    return LinearSolver(A, method="factor", space=space, comm=comm)


def _entries(A: Any) -> _sparse.Rows:
    if _sparse.is_operator(A):
        raise ValueError("this needs the entries of A; cg takes a LinearOperator")
    return _sparse.to_rows(A)


def _own_copy(A: Any) -> _sparse.Rows:
    offsets, columns, values, kind = _entries(A)
    return _sparse.Rows(offsets + 0, columns + 0, values + 0, kind)
