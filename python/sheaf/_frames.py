"""The module's tables as data frames: pandas's, or else Polars's, or else a dict of arrays."""

import datetime
import importlib
import importlib.util
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Times(NamedTuple):
    nanoseconds: NDArray[np.int64]
    zone: str | None
    """None for times on a clock, in no zone."""


def plain_columns(table: dict[str, Any], zone: str | None = "UTC") -> dict[str, Any]:
    """Turns the module's labels and texts into arrays, and its times into `Times`."""

    def plain(column: Any) -> Any:
        if isinstance(column, list):
            return np.array(column, dtype=object)
        if not isinstance(column, tuple):
            return column
        return Times(column[1], zone) if column[0] == "times" else np.array(column[2], dtype=object)[column[1]]

    return {name: plain(column) for name, column in table.items()}


def make_frame(columns: dict[str, Any], index: Any = None) -> Any:
    """Only pandas has an index; for the others it becomes the column "row"."""
    library = next((name for name in ("pandas", "polars") if importlib.util.find_spec(name)), None)
    module = None if library is None else importlib.import_module(library)
    columns = {name: _times(module, *each) if isinstance(each, Times) else each for name, each in columns.items()}
    if module is not None and library == "pandas":
        return module.DataFrame(columns, index=index, copy=False)
    if index is not None:
        columns = {"row": index, **columns}
    if module is None:
        return columns
    listed = {name: each.tolist() if each.dtype == object else each for name, each in columns.items()}
    return module.DataFrame(listed, strict=False)  # labels of mixed types become texts


def _times(module: Any, nanoseconds: NDArray[np.int64], zone: str | None) -> Any:
    times = nanoseconds.view("M8[ns]")
    if zone is None or module is None:
        return times
    if module.__name__ == "pandas":
        return module.array(times).tz_localize(datetime.UTC).tz_convert(zone)
    return module.Series(times).dt.replace_time_zone("UTC").dt.convert_time_zone("UTC" if zone[0] in "+-" else zone)
