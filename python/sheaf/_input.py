"""An input as the module takes it: dicts, lists, texts and None, with objects in place of files."""

import datetime
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core, _functions, _meshes, _shapes, _sparse, _tables
from ._arrays import Floats, host_floats, library_of, require_finite, to_host

_DEEPEST = 100
_TABLES = {"data", "test", "predict", "evaluate", "compare", "targets"}
_SOURCES = _TABLES | {"matrix", "mass", "near_null_vectors", "rhs", "initial_guess", "mesh", "deck"}
_VECTOR_FIELDS = {
    "displacement",
    "traction",
    "force",
    "body_force",
    "gravity",
    "initial_displacement",
    "initial_velocity",
}
_COMPONENTS = {"plane_stress": 2, "plane_strain": 2, "elasticity": 3}


def given_only(**keys: Any) -> dict[str, Any]:
    """Those that are not None, so that the rest keep the library's defaults."""
    return {key: value for key, value in keys.items() if value is not None}


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def to_document(keys: Mapping[str, Any]) -> dict[str, Any]:
    components = _COMPONENTS.get(str(keys.get("physics")).lower())
    return _convert(keys, (), 2 if components and keys.get("axisymmetric") else components)


def to_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """By dotted key."""
    converted = {}
    for path, value in settings.items():
        *above, last = path.split(".")
        names = tuple(name for name in above if not name.isdigit())
        ((key, document),) = _convert({last: value}, names, None).items()
        converted[".".join([*above, key])] = document
    return converted


def _convert(value: Any, keys: tuple[str, ...], components: int | None) -> Any:
    if len(keys) > _DEEPEST:
        raise ValueError(f"the input is nested beyond the limit of {_DEEPEST} levels")
    if value is None or isinstance(value, _core.Object):
        return value
    if isinstance(value, Mapping):
        return dict(_item(str(key), item, keys, components) for key, item in value.items())
    if isinstance(value, list | tuple | range):
        return [_convert(item, (*keys, ""), components) for item in value]
    if hasattr(value, "__len__") and (hasattr(value, "__array__") or hasattr(value, "__dlpack__")):
        if not isinstance(value, np.generic):
            array = to_host(value)
            return _convert(list(array) if array.ndim else array[()], keys, components)
    if callable(value):
        return _functions.as_field(value, _dotted(keys), components if keys[-1] in _VECTOR_FIELDS else None)
    return _scalar(value, keys)


def _item(key: str, value: Any, above: tuple[str, ...], components: int | None) -> tuple[str, Any]:
    section = above[-1] if above else ""
    if (key == "targets" or (section, key) == ("targets", "file")) and _shapes.is_shapes(value):
        value = _shapes.as_object(value)
        return key, value if key == "file" else {"file": value}
    if section in _SOURCES and key in ("file", "values") and _is_object(section, key, value):
        return "file", _as_object(section, value)
    if key in _SOURCES and section not in ("output", "probes", "values", "lines") and (key != "mass" or not above):
        if key == "predict" and not _tables.is_table(value) and hasattr(value, "ndim"):
            value = {"points": value}
        elif is_path(value) or _is_object(key, key, value):
            value = {"file": value}
    if key == "group" and callable(value):
        key = "where"
    return key, _convert(value, (*above, key), components)


def _is_object(section: str, key: str, value: Any) -> bool:
    if value is None or is_path(value) or isinstance(value, bool | int | float | _core.Object):
        return False
    if section == "mesh":
        return _meshes.is_mesh(value)
    if isinstance(value, Mapping):
        typed_out = key == "values" and all(isinstance(column, list | tuple) for column in value.values())
        return key != section and not typed_out
    return section not in _TABLES or not isinstance(value, list | tuple)


def _as_object(section: str, value: Any) -> Any:
    label = f"<{type(value).__name__}>"
    if section == "mesh":
        return _meshes.as_object(value)
    if section in ("matrix", "mass"):
        if _sparse.is_operator(value):
            raise ValueError("the matrix must have entries; sheaf.linalg.cg takes a LinearOperator")
        return _core.Object.matrix(label, _sparse.to_rows(value).on_host())
    if section not in _TABLES:
        vectors = host_floats(value.toarray() if hasattr(value, "toarray") else value, section)
        require_finite(vectors, section)
        return _core.Object.vectors(label, vectors)
    if library_of(value) == "xarray":
        return maps_object(value)
    if not _tables.is_table(value) and hasattr(value, "ndim"):
        value = columns_of(value, ("latitude", "longitude", "radius") if section in ("targets", "evaluate") else ())
    return _tables.Source(value).as_object()


def columns_of(rows: Any, names: tuple[str, ...]) -> dict[str, Floats]:
    """Those past the names are called by their numbers, from 1."""
    array = host_floats(rows, "a table")
    if array.ndim != 2:
        raise ValueError(f"a table must have two dimensions, but its shape is {array.shape}")
    return {names[c] if c < len(names) else str(c + 1): array[:, c] for c in range(array.shape[1])}


def maps_object(maps: Any) -> Any:
    """From an xarray series with a latitude, a longitude and one more dimension."""
    if hasattr(maps, "data_vars"):
        if len(maps.data_vars) != 1:
            raise ValueError(f"choose one of the variables {', '.join(map(str, maps.data_vars))}")
        (maps,) = maps.data_vars.values()

    def axis(names: tuple[str, ...], units: str) -> Any:
        for name, own in maps.coords.items():
            if own.ndim == 1 and (str(name).lower() in names or own.attrs.get("units") == units):
                return own
        raise ValueError(f"the maps have no coordinate {names[0]}; they have {', '.join(map(str, maps.coords))}")

    north, east = axis(("latitude", "lat"), "degrees_north"), axis(("longitude", "lon"), "degrees_east")
    places = (*north.dims, *east.dims)
    others = [name for name in maps.dims if name not in places and maps.sizes[name] > 1]
    if len(others) != 1 or north.dims == east.dims:
        raise ValueError(f"the maps need one dimension of times beside a grid, but have {dict(maps.sizes)}")
    values = host_floats(maps.transpose(*others, ..., *places).values, "the maps").reshape(-1, north.size, east.size)
    arrays = (values, host_floats(north.values, "the latitudes"), host_floats(east.values, "the longitudes"))
    return _core.Object.maps("<DataArray>", *map(np.ascontiguousarray, arrays))


def _scalar(value: Any, keys: tuple[str, ...]) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, np.timedelta64):
        value = value.astype("m8[us]").item()
    if isinstance(value, datetime.timedelta):
        days, rest = divmod(value, datetime.timedelta(days=1))
        return f"{value.total_seconds():.6f} seconds" if rest else f"{days} days"
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, float | np.floating):
        return repr(float(value))
    if isinstance(value, int | np.integer | np.datetime64 | datetime.tzinfo):
        return str(value)
    if is_path(value):
        return str(os.fspath(value))
    raise ValueError(f"{_dotted(keys)}: a {type(value).__name__} cannot stand here")


def _dotted(keys: tuple[str, ...]) -> str:
    return ".".join(key for key in keys if key)
