"""The ways in which a caller gives directions."""

import itertools
import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _tables
from ._arrays import Floats, host_floats, library_of
from ._feedback import warn

Names = tuple[str, ...]
"""Of the columns, as the keys of an input have them."""

_PLACES: Names = ("latitude", "longitude")
_VECTORS: Names = ("x", "y", "z")
_ORIENTATIONS: list[Names] = [("trend", "plunge"), ("strike", "dip"), ("dip_direction", "dip")]
_SPELLINGS: dict[Names, Names] = dict.fromkeys(
    itertools.product(("latitude", "lat"), ("longitude", "lon", "lng", "long")), _PLACES
)
_SPELLINGS |= {names: names for names in (_VECTORS, *_ORIENTATIONS)}


def is_plain_array(X: Any) -> bool:
    """Whether it is rows of directions that the module can read as they lie."""
    return (type(X) is np.ndarray or library_of(X) in ("cupy", "torch")) and X.ndim == 2 and X.shape[1] in (2, 3)


def names_of(rows: Any) -> Names:
    return _PLACES if rows.shape[1] == 2 else _VECTORS


def _chosen(columns: Mapping[str, Any], fitted: Names) -> Names | None:
    """The columns that give the directions. A table of measurements often has those of their sites too."""
    offered = {_tables.folded(name) for name in columns}
    present = [names for names in _SPELLINGS if offered.issuperset(names)]
    if fitted in _ORIENTATIONS and fitted in present:
        return fitted
    if not present:
        return None
    if not fitted and (other := next((names for names in present[1:] if names in _ORIENTATIONS), None)):
        warn(
            "ambiguous_columns",
            f"the directions are taken from the columns {', '.join(present[0])}, not from {', '.join(other)}; "
            "give X only the columns that you mean",
        )
    return present[0]


def _pair_in(angles: Mapping[str, Any]) -> Names | None:
    given = {name for name, values in angles.items() if values is not None}
    return next((names for names in (("lat", "lon"), *_ORIENTATIONS) if set(names) == given), None)


def directions(X: Any, fitted: Names = (), /, **angles: Any) -> tuple[Floats, Names, tuple[int, ...]]:
    """A row for each, what the columns are, and the shape in which they came.

    Two columns without names are the `fitted` angles, if those were of lines or planes.
    """
    angles = {name: values for name, values in angles.items() if values is not None}
    pair = _pair_in(angles)
    if X is None and pair is not None:
        first, second = (angles[name] for name in pair)
        if library_of(first) == library_of(second) == "xarray":
            first, second = sys.modules["xarray"].broadcast(first, second)
        both = np.broadcast_arrays(host_floats(first, pair[0]), host_floats(second, pair[1]))
        return np.stack([each.reshape(-1) for each in both]).T, _SPELLINGS[pair], both[0].shape
    if X is None or angles:
        given = ", ".join([*([] if X is None else ["X"]), *angles]) or "nothing"
        raise ValueError(
            f"give X, or both lat and lon, or trend and plunge, or dip with strike or dip_direction; not {given}"
        )
    found = None
    if _tables.is_table(X) or isinstance(X, Mapping):
        columns = _tables.named_columns(X)
        found = _chosen(columns, fitted)
        if found is None and not all(name.isdigit() for name in columns):
            raise ValueError(
                "X needs columns called latitude and longitude, or x, y and z, or the angles of lines or planes; "
                f"it has {', '.join(columns)}"
            )
        X = np.stack([host_floats(_tables.find(columns, name), name) for name in found or columns]).T
    rows = np.atleast_2d(host_floats(X, "X"))
    if rows.ndim != 2 or rows.shape[1] not in (2, 3):
        raise ValueError(f"X needs rows of latitude and longitude, or of x, y and z; its shape is {rows.shape}")
    if found is None and fitted in _ORIENTATIONS and rows.shape[1] == 2:
        found = fitted
    return rows, names_of(rows) if found is None else _SPELLINGS[found], (len(rows),)


def weights_for(weights: Any, shape: tuple[int, ...], **angles: Any) -> Floats | None:
    """One for each row that `directions` gave for this `shape`. xarray's are aligned by their dimensions' names."""
    if weights is None:
        return None
    given = [angles[name] for name in _pair_in(angles) or ()]
    if given and all(library_of(each) == "xarray" for each in (*given, weights)):
        weights = sys.modules["xarray"].broadcast(*given, weights)[-1]
    values = host_floats(weights, "sample_weight")
    if values.squeeze().shape not in (tuple(n for n in shape if n != 1), (math.prod(shape),)):
        raise ValueError(f"sample_weight has the shape {values.shape}, but the directions have {shape}")
    return values.ravel()


def table_section(columns: list[Floats], names: Names, weights: Floats | None) -> dict[str, Any]:
    """The keys of an input's `data`."""
    table = dict(zip(names, columns, strict=True))
    keys: dict[str, Any] = {"xyz": names} if names == _VECTORS else {name: name for name in names}
    if weights is not None:
        table["weight"], keys["weight"] = weights, "weight"
    return keys | {"file": _tables.Source(table, label="the directions").as_object()}
