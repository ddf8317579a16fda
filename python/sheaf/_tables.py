"""Tables in memory, as the module reads them: an Arrow stream, or NumPy's columns in Arrow's layouts."""

import datetime
import importlib
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import library_of, to_host

# (Arrow's format, the length, the buffers, the dictionary's Column or None), after a name.
Column = tuple[str, str, int, list[Any], Any]

_FORMATS = {"f8": "g", "f4": "f", "i8": "l", "i4": "i", "i2": "s", "i1": "c"}
_FORMATS |= {"u8": "L", "u4": "I", "u2": "S", "u1": "C"}
_UNITS = {"s": "tss:", "ms": "tsm:", "us": "tsu:", "ns": "tsn:"}


def is_table(value: object) -> bool:
    """But for a mapping of columns, which could be a section of an input."""
    if isinstance(value, np.ndarray):
        return value.dtype.names is not None
    return any(hasattr(type(value), way) for way in ("__arrow_c_stream__", "scanner", "to_reader", "collect_schema"))


def names_of(table: Any) -> list[str]:
    """Empty if only reading it would tell."""
    if isinstance(table, Mapping):
        return [str(name) for name in table]
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or ())
    if hasattr(table, "collect_schema"):
        return table.collect_schema().names()
    schema = None if library_of(table) == "pandas" else getattr(table, "schema", None)
    return [str(name) for name in getattr(schema, "names", None) or getattr(table, "columns", ())]


def named_columns(table: Any) -> dict[str, Any]:
    """A table that is not in memory yet is read whole."""
    if library_of(table) == "pandas":
        return dict(_pandas_columns(table))
    if hasattr(table, "collect_schema"):
        table = table.lazy().collect()
    elif not (isinstance(table, Mapping | np.ndarray) or library_of(table) == "xarray"):
        table = table.to_table() if hasattr(type(table), "to_table") and hasattr(table, "to_batches") else table
        table = importlib.import_module("pyarrow").table(table)
    return {str(name): table[name] for name in getattr(table, "variables", None) or names_of(table)}


def folded(name: str) -> str:
    return name.strip().lower()


def find(columns: Mapping[str, Any], name: str) -> Any:
    """As in a file: by its exact name, or else without regard to padding and case. None if it is absent."""
    alike = [name] if name in columns else [own for own in columns if folded(own) == folded(name)]
    if len(alike) > 1:
        raise ValueError(f"the columns {alike[0]!r} and {alike[1]!r} could both be {name!r}")
    return columns[alike[0]] if alike else None


class Source:
    """A table, and what reading it showed."""

    def __init__(self, table: Any, clocks_are_utc: bool = False, label: str = "") -> None:
        if not (is_table(table) or isinstance(table, Mapping)):
            raise ValueError(f"expected a data frame, an Arrow table or a dict of columns, not {type(table).__name__}")
        self._table = table
        self._label = label or f"<{type(table).__name__}>"
        self._clocks_are_utc = clocks_are_utc
        self._index = table.index if library_of(table) == "pandas" else None
        self.formats: dict[str, str] = {}
        """Arrow's, by the names that were asked for."""
        self.rows = 0
        """That were kept."""
        self._skipped: NDArray[np.int64] = np.empty(0, np.int64)

    def as_object(self) -> Any:
        return _core.Object.table(self._label, self, self._clocks_are_utc)

    def open(self, wanted: dict[str, bool]) -> Any:
        """`wanted` says of each column whether it is optional. Others are not converted, or not read."""
        table = self._table
        keys = {folded(name) for name in wanted}
        if library_of(table) == "pandas":
            return _columns(_pandas_columns(table), keys)
        if isinstance(table, Mapping):
            return _columns([(str(name), values) for name, values in table.items()], keys)
        if isinstance(table, np.ndarray):
            return _columns([(name, table[name]) for name in names_of(table)], keys)
        names = names_of(table)
        used = [name for name in names if folded(name) in keys]
        found = {folded(name) for name in used}
        if not all(optional or folded(name) in found for name, optional in wanted.items()):
            used = names  # for a column by its number, or for the message
        if hasattr(table, "scanner"):
            table = table.scanner(columns=used).to_reader()
        elif hasattr(table, "projected_schema"):
            table = table.to_reader()
        elif library_of(table) == "polars":
            table = table.lazy().select(used).collect()
        return table.__arrow_c_stream__()

    def record(self, formats: dict[str, str], rows: int, skipped: NDArray[np.int64]) -> None:
        self.formats, self.rows, self._skipped = formats, rows, skipped
        self._table = None  # it may be large

    @property
    def length(self) -> int:
        return self.rows + len(self._skipped)

    def positions(self, kept: NDArray[np.int64]) -> NDArray[np.int64]:
        """In the table, of rows that are counted among the kept ones; both from 0."""
        kept_before = self._skipped - 1 - np.arange(len(self._skipped))
        return kept + np.searchsorted(kept_before, kept, side="right")

    def labels(self, positions: NDArray[np.int64]) -> Any:
        """A data frame's own, and otherwise the positions."""
        return positions if self._index is None else self._index.take(positions)

    def values_of(self, column: str | None, names: list[str]) -> Any:
        """What the table had for names that came back as texts. Without the column, they are its rows from 1."""
        if column not in self.formats:
            return self.labels(np.array(names, dtype=np.int64) - 1)
        if self.formats[column] in "csilCSIL" and "" not in names:
            return np.array(names, dtype=np.uint64 if self.formats[column] == "L" else np.int64)
        if self.formats[column] in "fg":
            return np.array([name or "nan" for name in names], dtype=np.float64)
        return np.array(names, dtype=object)


def _pandas_columns(frame: Any) -> list[tuple[str, Any]]:
    """The named levels of its index count as columns."""
    columns = [(str(name), values) for name, values in frame.items()]
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return columns + [(str(name), frame.index.get_level_values(name)) for name in levels]


def _columns(given: list[tuple[str, Any]], keys: set[str]) -> list[Column]:
    used = {
        place: _column(name, values)
        for place, (name, values) in enumerate(given)
        if folded(name) in keys or str(place + 1) in keys
    }
    lengths = {column[0]: column[2] for column in used.values()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the columns differ in length: {lengths}")
    length = next(iter(lengths.values()), 0)
    return [used.get(place, (name, "n", length, [], None)) for place, (name, _) in enumerate(given)]


def _column(name: str, values: Any) -> Column:
    if library_of(values) == "pandas" and not (isinstance(values.dtype, np.dtype) and values.dtype.kind != "O"):
        if (arrow := getattr(values.dtype, "pyarrow_dtype", None)) is not None and getattr(arrow, "tz", None):
            values = values.astype(sys.modules["pandas"].DatetimeTZDtype(arrow.unit, arrow.tz))
        if zone := getattr(values.dtype, "tz", None):
            times = values.array
            return name, _UNITS[times.unit] + _zone_name(zone, name), len(times), [np.array(times.asi8)], None
        codes, distinct = values.factorize()
        if distinct.dtype == "category":
            distinct = distinct.astype(distinct.dtype.categories.dtype)
        distinct = distinct.infer_objects()
        inner = _column(name, distinct if getattr(distinct.dtype, "tz", None) else np.asarray(distinct))
        return name, "l", len(codes), [codes.astype(np.int64, copy=False)], inner
    array = to_host(values)
    if array.ndim != 1:
        raise ValueError(f"the column {name!r} must have one dimension, but its shape is {array.shape}")
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "iu" and array.dtype.kind == "f":
        # Doubles would round long identifiers.
        distinct, codes = np.unique(values.data, return_inverse=True)
        return name, "l", len(codes), [np.where(values.mask, -1, codes)], _column(name, distinct)
    kind = array.dtype.kind
    if kind == "M":
        unit = np.datetime_data(array.dtype)[0]
        unit = unit if unit in _UNITS else "s"
        times = np.ascontiguousarray(array, f"M8[{unit}]").view(np.int64)
        return name, _UNITS[unit] + _zone_of(values), len(times), [times], None
    if kind in "biuf":
        layout = array.dtype.str[1:] if array.dtype.str[1:] in _FORMATS else "f8"
        return name, _FORMATS[layout], len(array), [np.ascontiguousarray(array, layout)], None
    if kind not in "OSUT":
        raise ValueError(f"the column {name!r} holds {array.dtype}, which is no real number, text or time")
    texts = [_text(value) for value in array.tolist()]
    ends = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    return name, "U", len(texts), [ends, np.frombuffer(b"".join(texts) + b"\0", np.uint8)], None


def _text(value: object) -> bytes:
    if isinstance(value, str):
        return value.encode(errors="replace")
    if isinstance(value, bytes):
        return value
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None) or value != value:
        return b""
    return (value.isoformat() if isinstance(value, datetime.date) else str(value)).encode()


def _zone_of(times: Any) -> str:
    """Of a column of Polars or Arrow, whose times NumPy gives in UTC. Empty if it has none."""
    kind = getattr(times, "type" if library_of(times) == "pyarrow" else "dtype", None)
    return getattr(kind, "time_zone", None) or getattr(kind, "tz", None) or ""


def _zone_name(zone: Any, column: str) -> str:
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return name
    if zone.utcoffset(None) is None:
        raise ValueError(f"the time zone of the column {column!r} has no name; use tz_convert('Europe/London')")
    return datetime.datetime(2000, 1, 1, tzinfo=zone).isoformat()[19:].replace("+00:00", "UTC")
