"""Linear systems and eigenvalues, with the signatures of `scipy.sparse.linalg`.

A matrix is a SciPy or CuPy sparse matrix of any format, a PyTorch tensor, or a dense array. The solution is in double
precision, and of the same library and device as ``b``.
"""

from ._band import BandCholesky, solveh_banded
from ._eigen import Eigenpairs, EigenSolver, eigsh
from ._krylov import cg, gmres, minres
from ._linear import LinearSolver, Solution, factorized, multigrid, spsolve

__all__ = [
    "BandCholesky",
    "EigenSolver",
    "Eigenpairs",
    "LinearSolver",
    "Solution",
    "cg",
    "eigsh",
    "factorized",
    "gmres",
    "minres",
    "multigrid",
    "solveh_banded",
    "spsolve",
]
