"""mpi4py communicators. With one, every rank gives the whole input and gets the whole result."""

import zlib
from typing import Any

import numpy as np

from ._arrays import to_host


def handle_of(comm: Any) -> int | None:
    """None for a process that works alone."""
    if comm is None:
        return None
    if not hasattr(comm, "py2f"):
        raise ValueError(f"comm must be an mpi4py communicator, not {type(comm).__name__}")
    return comm.py2f() if comm.size > 1 else None


def from_first(comm: Any, value: Any) -> Any:
    return value if handle_of(comm) is None else comm.bcast(value)


def require_same(comm: Any, name: str, *arrays: Any) -> None:
    """Ranks that were given different numbers would blend them."""
    if handle_of(comm) is None:
        return
    sums = comm.allgather([zlib.crc32(np.ascontiguousarray(to_host(array)).data) for array in arrays])
    for rank, own in enumerate(sums):
        if own != sums[0]:
            raise ValueError(f"the ranks differ: rank {rank} was given another {name} than rank 0")


def whole_fields(comm: Any, own: dict[str, Any]) -> dict[str, Any]:
    """From each rank's values at its own nodes, which "node" numbers."""
    pieces = comm.allgather(own)
    order = np.argsort(np.concatenate([piece["node"] for piece in pieces]))
    return {name: np.concatenate([piece[name] for piece in pieces])[order] for name in own if name != "node"}
