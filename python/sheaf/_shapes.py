"""Points, lines and polygons in memory, as GeoJSON for the module: dicts, Shapely's geometries and GeoPandas."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import library_of

_HOLDERS = ("object", "geometry")  # the types of arrays that can hold geometries


def is_shapes(value: Any) -> bool:
    if _is_sequence(value):
        return any(_is_shape(item) for item in value)
    return _is_shape(value)


def as_object(value: Any) -> Any:
    return _object_of(_features(value), value)


class Shapes:
    """Features, and what their caller knows them by: a name, or else an id, a row's label or a position."""

    def __init__(self, value: Any, name: str | None) -> None:
        self._value = value
        self._features = _features(value)
        self._index = getattr(value, "index", None) if library_of(value) == "pandas" else None
        names = [_property(feature, name or "name") for feature in self._features]
        if name is not None and all(each is None for each in names):
            raise ValueError(f"no feature has the property {name!r}")
        self._names: list[Any] = []
        for row, (feature, own) in enumerate(zip(self._features, names, strict=True)):
            label = feature.get("id", row) if self._index is None else self._index[row]
            self._names.append(label if own is None else own)
        self._rows = np.array([row for row, each in enumerate(self._features) if _has_places(each.get("geometry"))])

    def as_object(self) -> Any:
        named = [
            {**feature, "properties": {**(feature.get("properties") or {}), "name": str(name)}}
            for feature, name in zip(self._features, self._names, strict=True)
        ]
        made = _object_of(named, self._value)
        self._value, self._features = None, []  # they may be large
        return made

    def positions(self, kept: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._rows[kept]

    def labels(self, positions: NDArray[np.int64]) -> Any:
        return positions if self._index is None else self._index.take(positions)

    def values_of(self, _column: str, _texts: list[str]) -> Any:
        names = [self._names[row] for row in self._rows]
        whole = all(isinstance(name, int | np.integer) for name in names)
        return np.fromiter(names, np.int64 if whole else object, len(names))


def _is_sequence(value: Any) -> bool:
    """A list or array, or a plain series of geometries; not a frame's row, which has one among other things."""
    if isinstance(value, list | tuple):
        return True
    if getattr(value, "ndim", 0) != 1 or _is_shape(value) or str(getattr(value, "dtype", "")) not in _HOLDERS:
        return False
    return isinstance(value, np.ndarray) or all(item is None or _is_shape(item) for item in value)


def _require_degrees(crs: Any) -> None:
    if crs is None:
        return
    if not crs.is_geographic or not np.isclose(crs.axis_info[0].unit_conversion_factor, np.pi / 180):
        raise ValueError(f"the targets are in {crs.name}, not in degrees; use to_crs(4326)")
    if crs.prime_meridian.longitude != 0:
        raise ValueError(f"the targets are in {crs.name}, whose longitudes are not from Greenwich; use to_crs(4326)")


def _is_shape(value: Any) -> bool:
    if isinstance(value, Mapping):
        parts = ("features", "geometry", "geometries", "coordinates")
        return isinstance(value.get("type"), str) and any(part in value for part in parts)
    return hasattr(type(value), "__geo_interface__")


def _features(value: Any) -> list[dict[str, Any]]:
    if library_of(value) == "pandas":
        _require_degrees(getattr(value, "crs", None))
    if _is_sequence(value):
        return [feature for item in value for feature in _features(item)]
    if value is not None and not _is_shape(value):
        raise ValueError(f"a {type(value).__name__} cannot stand among the shapes of targets")
    given = getattr(value, "__geo_interface__", value)
    if given is not None and "features" in given:
        # The reader checks each feature's reference system.
        shared = {"crs": given["crs"]} if given.get("crs") else {}
        return [shared | feature for feature in _features(given["features"])]
    return [dict(given) if given is not None and "geometry" in given else {"type": "Feature", "geometry": given}]


def _property(feature: dict[str, Any], name: str) -> Any:
    properties = feature.get("properties") or {}
    alike = (value for key, value in properties.items() if str(key).lower() == name.lower())
    value = properties.get(name, next(alike, None))
    return None if value != value else value


def _has_places(geometry: Any) -> bool:
    geometry = getattr(geometry, "__geo_interface__", geometry) or {}
    return len(geometry.get("coordinates", ())) > 0 or any(map(_has_places, geometry.get("geometries", ())))


def _object_of(features: list[dict[str, Any]], value: Any) -> Any:
    def plain(other: Any) -> Any:
        if hasattr(other, "__geo_interface__"):
            return other.__geo_interface__
        return other.tolist() if isinstance(other, np.ndarray | np.generic) else str(other)

    def line(feature: dict[str, Any]) -> str:
        properties = (feature.get("properties") or {}).items()
        known = {str(key): each for key, each in properties if not (isinstance(each, float) and not np.isfinite(each))}
        return json.dumps({**feature, "properties": known}, default=plain)

    # A feature to a line, so that the line in a message is the feature's number.
    text = '{"type": "FeatureCollection", "features": [' + ",\n".join(map(line, features)) + "]}"
    return _core.Object.geojson(f"<{type(value).__name__}>", text)
