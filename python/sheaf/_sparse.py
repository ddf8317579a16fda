"""Any matrix as compressed rows, with 32-bit indices in rising columns."""

from typing import Any, NamedTuple

import numpy as np

from ._arrays import NUMPY, Kind, kind_of, library_of, to_host

_INT = np.dtype(np.int32)
_FLOAT = np.dtype(np.float64)
_SINGLE_ROUNDING = 2.0**-20
MOST_ENTRIES = 2**31 - 1


class Rows(NamedTuple):
    offsets: Any
    columns: Any
    values: Any
    kind: Kind

    def on_host(self) -> tuple[Any, ...]:
        return tuple(np.ascontiguousarray(to_host(array)) for array in self[:3])


def is_operator(a: object) -> bool:
    return hasattr(a, "matvec") and not hasattr(a, "tocsr")


def size_of(shape: Any, name: str = "the matrix") -> int:
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] < 1:
        raise ValueError(f"{name} must be square and not empty, but its shape is {tuple(shape)}")
    return int(shape[0])


def to_rows(a: Any, symmetric: bool = False) -> Rows:
    """Shares the arrays of a CSR matrix that has the right types. `a` itself never changes.

    For a method that refuses all but a `symmetric` matrix, compressed columns serve as rows.
    """
    if hasattr(a, "tocsr"):
        return _from_sparse(a, symmetric)
    kind = kind_of(a)
    if library_of(a) == "torch":
        size_of(a.shape)
        rows = a.detach().to_sparse_csr()
        _require_fit(len(rows.values()))
        offsets, columns = rows.crow_indices().int(), rows.col_indices().int()
        if not kind.on_gpu:
            offsets, columns = to_host(offsets), to_host(columns)
        return Rows(offsets, columns, kind.floats(rows.values(), "the matrix"), kind)
    dense = kind.floats(a, "the matrix")
    size_of(dense.shape)
    if getattr(a, "dtype", None) == np.float32:
        root = abs(dense.diagonal()) ** 0.5
        if (abs(dense - dense.T) <= _SINGLE_ROUNDING * root * root[:, None]).all():
            dense = (dense + dense.T) / 2
    occupied = dense != 0  # NumPy's functions serve CuPy's arrays too
    offsets = kind.empty(len(dense) + 1, "int32")
    offsets[0] = 0
    offsets[1:] = occupied.sum(axis=1).cumsum()
    return Rows(offsets, occupied.nonzero()[1].astype(np.int32), dense[occupied], kind)


def _from_sparse(a: Any, symmetric: bool) -> Rows:
    size_of(a.shape)
    if a.dtype != _FLOAT:
        if a.dtype.kind not in "biuf":
            raise ValueError(f"the matrix must hold real numbers, not {a.dtype}")
        a = _widened(a)
    if a.format != "csr" and not (symmetric and a.format == "csc"):
        a = a.tocsr()
    if not a.has_canonical_format:
        a = a.copy()
        a.sum_duplicates()
    offsets, columns, values = a.indptr, a.indices, a.data
    if offsets.dtype != _INT or columns.dtype != _INT:
        _require_fit(max(len(values), a.shape[0]))
        offsets, columns = offsets.astype(np.int32), columns.astype(np.int32)
    if type(values) is np.ndarray:
        return Rows(offsets, columns, values, NUMPY)
    kind = kind_of(values)
    return (
        Rows(offsets, columns, values, kind) if kind.on_gpu else Rows(offsets.get(), columns.get(), values.get(), kind)
    )


def _widened(a: Any) -> Any:
    """In double precision. What was symmetric to the rounding of single precision becomes exactly so."""
    wide = a.astype(np.float64)
    if a.dtype != np.float32:
        return wide
    wide = wide.tocsr()
    gaps, root = (wide - wide.T).tocoo(), abs(wide.diagonal()) ** 0.5
    rounded = (abs(gaps.data) <= _SINGLE_ROUNDING * root[gaps.row] * root[gaps.col]).all()
    return (wide + wide.T) * 0.5 if gaps.data.any() and rounded else wide


def _require_fit(count: int) -> None:
    if count > MOST_ENTRIES:
        raise ValueError(f"a matrix holds at most {MOST_ENTRIES} rows and entries, not {count}")
