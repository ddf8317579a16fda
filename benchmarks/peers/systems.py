"""Linear systems in a space's memory, so that sheaf and a peer start from the same arrays."""

import ctypes
import dataclasses
import functools
import importlib
from typing import Any

import numpy as np
import scipy.sparse

from .fem import description

TOLERANCE = 1e-8  # sheaf's default


class Arrays:
    """NumPy and SciPy, or CuPy for the GPU."""

    def __init__(self, space: str) -> None:
        gpu = space == "cuda"
        self.dense = importlib.import_module("cupy" if gpu else "numpy")
        self.sparse = importlib.import_module("cupyx.scipy.sparse" if gpu else "scipy.sparse")
        self.linalg = importlib.import_module(self.sparse.__name__ + ".linalg")
        self.wait = self.dense.cuda.runtime.deviceSynchronize if gpu else lambda: None

    def address(self, array: Any) -> ctypes.c_void_p:
        return ctypes.c_void_p(array.ctypes.data if self.dense is np else array.data.ptr)

    def band(self, rows: int, half: int) -> Any:
        """As the C++ benchmark's: every entry nonzero, and the diagonal just above the rest of its row."""
        diagonals = [-self.dense.random.rand(rows - d) for d in range(1, half + 1)]
        upper = self.sparse.diags(diagonals, list(range(1, half + 1)), format="csr")
        both = upper + upper.T
        return (both + self.sparse.diags(-1.001 * (both @ self.dense.ones(rows)))).tocsr()


@dataclasses.dataclass
class System:
    """Symmetric and positive definite, in CSR with 32-bit indices."""

    name: str
    A: Any
    b: Any
    components: int = 1
    rigid_modes: Any = None

    def solver(self, sheaf: Any, space: str, **keys: Any) -> Any:
        modes = {"block_size": self.components, "near_null_vectors": self.rigid_modes}
        return sheaf.linalg.LinearSolver(self.A, space=space, **modes, **keys)


def band(arrays: Arrays, rows: int, half: int) -> System:
    """Plain CG takes about 200 iterations."""
    return System(f"band, {2 * half + 1} wide", arrays.band(rows, half), arrays.dense.random.rand(rows) - 0.5)


def stencil(side: int, dimensions: int, before: float = -1.0, diagonal: float = 2.0) -> Any:
    """On the host. With the default entries along each axis, it is the Laplacian."""
    line = scipy.sparse.diags_array([before, diagonal, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return functools.reduce(scipy.sparse.kronsum, [line] * dimensions).tocsr()


def cube(sheaf: Any, arrays: Arrays, physics: str, cells: int) -> System:
    return body(sheaf, arrays, physics, description(physics, cells))


def body(sheaf: Any, arrays: Arrays, name: str, keys: dict) -> System:
    """The free part of an input's system, without the entries that cancel. Supports hold all components, at 0."""
    xp, gpu = arrays.dense, arrays.dense is not np
    given = {key: value for key, value in keys.items() if key not in ("problem", "output")}
    model = sheaf.fem.Model(**given, space="cuda" if gpu else "openmp")
    K, points = model.stiffness(device=gpu).tocoo(), model.points
    free = np.ones(K.shape[0], bool)
    free[model.fixed()[0]] = False
    components, size = len(free) // len(points), int(free.sum())
    position = xp.asarray(np.where(free, np.cumsum(free) - 1, -1).astype(np.int32))
    rows, columns = position[K.row], position[K.col]
    kept = xp.flatnonzero((xp.minimum(rows, columns) >= 0) & (abs(K.data) > 1e-14 * K.data.max()))
    offsets = xp.searchsorted(rows[kept], xp.arange(size + 1, dtype=np.int32)).astype(np.int32)
    A = arrays.sparse.csr_matrix((K.data[kept], columns[kept], offsets), shape=(size, size))
    b = xp.asarray(model.load()[free])
    return System(name, A, b, components, xp.asarray(rigid_modes(points[free[::3]])) if components == 3 else None)


def rigid_modes(points: np.ndarray) -> np.ndarray:
    shifts = np.tile(np.eye(3), (len(points), 1))
    return np.column_stack([shifts, *(np.cross(axis, points).ravel() for axis in np.eye(3))])


def keep_freed_memory() -> None:
    """Makes CUDA's asynchronous allocator a pool that never shrinks, as the peers' manuals advise."""
    runtime = importlib.import_module("cupy").cuda.runtime
    runtime.memPoolSetAttribute(runtime.deviceGetDefaultMemPool(0), runtime.cudaMemPoolAttrReleaseThreshold, 2**62)
