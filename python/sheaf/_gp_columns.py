"""What each column of X is to a Gaussian process: part of a place, a date, a label, a trend or a plain number."""

import dataclasses
import datetime
import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _tables
from ._arrays import Floats, library_of, to_host
from ._frames import Times, make_frame

Column = int | str
Columns = Column | Sequence[Column] | None

_LIKE_A_DATE = re.compile(
    r"\d{1,4}([-/. ])(\d{1,2}|[A-Z]{3,9})\1\d{1,4}([T ].*)?|\d{4}[-/]\d\d"
    r"|(JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*\.? (\d{1,2},? )?\d{4}( .*)?",
    re.IGNORECASE,
)
_LIKE_A_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


def default_names(count: int) -> list[str]:
    return [f"x{d}" for d in range(count)]


def split(X: Any) -> tuple[list[str] | None, list[Any]]:
    """The names, if it has any that are texts, and the columns as they are."""
    if library_of(X) == "pandas" and X.ndim == 2:
        names = list(X.columns)
        return names if all(isinstance(name, str) for name in names) else None, [each for _, each in X.items()]
    if _tables.is_table(X) and library_of(X) != "pandas":
        if hasattr(X, "collect_schema"):
            X = X.lazy().collect()
        elif not hasattr(X, "__getitem__"):
            X = _tables.named_columns(X)
        names = _tables.names_of(X)
        return names, [X[name] for name in names]
    rows = np.array(X, dtype=object) if isinstance(X, list | tuple) else to_host(X)
    if rows.ndim != 2:
        raise ValueError(f"X needs a row for each point, but its shape is {rows.shape}")
    return None, list(rows.T)


def inputs_by_name(columns: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    found = {name: _tables.find(columns, name) for name in names}
    if absent := [name for name, column in found.items() if column is None]:
        raise ValueError(f"X lacks the model's inputs {', '.join(absent)}")
    return found


def _kind_of(column: Any) -> str:
    """A key of the YAML's `data`, or nothing for numbers."""
    dtype = getattr(column, "dtype", None)
    if getattr(dtype, "kind", None) == "M" or str(dtype).startswith("period["):
        return "dates"
    if getattr(dtype, "kind", None) == "m":
        raise ValueError(f"the column {getattr(column, 'name', '')} holds durations; give them as numbers of days")
    if str(dtype) == "category":
        return "categories"
    values = to_host(column[:1000] if library_of(column) != "pandas" else column.iloc[:1000])
    if values.dtype.kind not in "OSUT":
        return "dates" if values.dtype.kind == "M" else ""
    present = [value for value in values.tolist() if isinstance(value, str | datetime.date) and value != ""]
    # A few spoiled cells must not turn numbers or dates into labels; the reader then names them.
    dates = sum(not isinstance(value, str) or bool(_LIKE_A_DATE.fullmatch(value.strip())) for value in present)
    if 2 * dates > len(present):
        return "dates"
    figures = sum(isinstance(value, str) and bool(_LIKE_A_NUMBER.fullmatch(value.strip())) for value in present)
    return "categories" if 2 * figures < len(present) else ""


@dataclasses.dataclass
class Layout:
    """The lists hold positions in X."""

    names: list[str]
    place: list[int]
    inputs: list[int]
    trend: list[int] | None = None
    dates: list[int] = dataclasses.field(default_factory=list)
    categories: list[int] = dataclasses.field(default_factory=list)

    @classmethod
    def of(cls, estimator: Any, names: list[str], frame: list[Any] | None = None) -> "Layout":
        """From an estimator's arguments, and for the kinds that those leave open, from a data frame's columns."""

        def find(key: str, given: Any, place: Sequence[int] = ()) -> list[int]:
            found = []
            for one in [] if given is None else [given] if isinstance(given, str | numbers.Integral) else given:
                if isinstance(one, numbers.Integral) and -len(names) <= int(one) < len(names):
                    found.append(int(one) % len(names))
                elif isinstance(one, str) and one in names:
                    found.append(names.index(one))
                elif one == "place" and place:
                    found += place
                else:
                    raise ValueError(f"{key} names {one!r}, but the columns of X are {', '.join(names)}")
            return found

        place = find("latitude", estimator.latitude) + find("longitude", estimator.longitude)
        given = [estimator.latitude is not None, estimator.longitude is not None]
        if any(given) and not (all(given) and len(set(place)) == len(place) == 2):
            raise ValueError("a place needs one column as its latitude, and another as its longitude")
        inputs = range(len(names)) if estimator.inputs is None else find("inputs", estimator.inputs, place)
        layout = cls(names, place, [d for d in inputs if d not in place])
        if isinstance(estimator.mean, Mapping):
            if set(estimator.mean) != {"linear"}:
                raise ValueError(f"a mean with columns is {{'linear': [...]}}, not {estimator.mean}")
            layout.trend = find("mean", estimator.mean["linear"], place)
        layout.dates, layout.categories = find("dates", estimator.dates), find("categories", estimator.categories)
        for d in sorted({*layout.order} - {*place, *layout.dates, *layout.categories}):
            if frame and (kind := _kind_of(frame[d])) and getattr(estimator, kind) is None:
                getattr(layout, kind).append(d)
        return layout

    @classmethod
    def stored(cls, model: Mapping[str, Any]) -> "Layout":
        """Of a saved model. One that was fitted to all of an array takes its columns where that had them."""
        columns = [column["column"] for column in model["inputs"]]
        names, order = columns, [*range(len(columns))]
        if sorted(columns) == sorted(default_names(len(columns))) and model["target"]["column"] == "target":
            names, order = default_names(len(columns)), [int(name[1:]) for name in columns]
        kinds = [column.get("kind", "number") for column in model["inputs"]]

        def all_of(*wanted: str) -> list[int]:
            return [d for one in wanted for d, kind in zip(order, kinds, strict=True) if kind == one]

        place = all_of("latitude", "longitude")
        if order[: len(place)] != place:
            raise ValueError("the model's latitude and longitude must be its first two inputs")
        trend = [order[d] for d in model.get("trend", ())]
        own, acts_on = len(order), model["kernel"]["inputs"]
        while own > max(len(place), 1) and acts_on and own - 1 not in acts_on and order[own - 1] in trend:
            own -= 1
        inputs = order[len(place) : own]
        inputs += [] if [d for d in trend if d in order[own:]] == order[own:] else order[own:]
        labelled = [d for d, column in zip(order, model["inputs"], strict=True) if "labels" in column]
        return cls(names, place, inputs, trend or None, all_of("date"), labelled)

    @property
    def order(self) -> list[int]:
        """The process's inputs."""
        own = self.place + self.inputs
        return own + [d for d in self.trend or () if d not in own]

    @property
    def plain(self) -> bool:
        """Whether all columns are used, and are numbers."""
        return not (self.dates or self.categories) and len(self.order) == len(self.names)

    @property
    def in_order(self) -> bool:
        return self.order == [*range(len(self.names))]

    def named(self, positions: Sequence[int]) -> list[str]:
        return [self.names[d] for d in positions]

    def data_keys(self) -> dict[str, Any]:
        keys: dict[str, Any] = {
            key: self.named(getattr(self, key)) or None for key in ("inputs", "dates", "categories")
        }
        return keys | dict(zip(("latitude", "longitude"), self.named(self.place), strict=False))

    def arguments(self) -> dict[str, Any]:
        """Those of an estimator that would have this layout."""
        keys: dict[str, Any] = dict(zip(("latitude", "longitude"), self.place, strict=False))
        keys |= {"dates": self.dates or None, "categories": self.categories or None}
        if self.inputs != [d for d in range(len(self.names)) if d not in self.place]:
            keys["inputs"] = self.inputs
        return keys if self.trend is None else keys | {"mean": {"linear": self.trend}}

    def table(self, columns: Sequence[Any]) -> dict[str, Any]:
        """Those that are used, by name."""
        return {self.names[d]: columns[d] for d in self.order}

    def columns_like(self, X: Any, by_name: bool) -> dict[str, Any]:
        """The same of new points."""
        names, columns = split(X)
        if by_name and names is not None:
            return inputs_by_name(dict(zip(names, columns, strict=True)), self.named(self.order))
        if len(columns) != len(self.names):
            raise ValueError(f"X has {len(columns)} columns, but the model expects {len(self.names)}")
        return self.table(columns)

    def rows_of(self, model: Mapping[str, Any], inputs: list[Floats]) -> Any:
        """A saved model's inputs as X: an array, or with dates or labels a data frame."""
        columns: dict[int, Any] = dict.fromkeys(range(len(self.names)))
        for d, stored, values in zip(self.order, model["inputs"], inputs, strict=True):
            columns[d] = values
            if d in self.categories:
                columns[d] = np.array(stored["labels"], dtype=object)[values.astype(np.int64)]
            elif d in self.dates:
                columns[d] = Times(np.rint(values * 86_400e6).astype(np.int64) * 1000, None)
        if self.dates or self.categories:
            return make_frame({self.names[d]: each for d, each in columns.items()})
        return np.column_stack([*columns.values()])
