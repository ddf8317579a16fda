"""Python's functions in place of an input's expressions."""

import inspect
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._arrays import Floats, host_floats


def _takes_time(function: Callable[..., Any], name: str) -> bool:
    try:
        given = inspect.signature(function).parameters.values()
    except ValueError:
        return False
    later = [each for each in given if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)][1:]
    needed = [each.name for each in later if each.default is each.empty]
    if len(needed) > 1 or needed == ["y"]:
        raise ValueError(f"{name}: a function takes (points) or (points, t), with a row of x, y and z for each point")
    return bool(needed) or (bool(later) and later[0].name in ("t", "time"))


def as_field(function: Callable[..., Any], name: str, components: int | None) -> Any:
    """A function for a whole vector, which has `components`, becomes one for each of them."""
    timed = _takes_time(function, name)

    def part(component: int | None) -> Any:
        def evaluate(points: Floats, time: float) -> Floats:
            count = len(points)
            if count == components:  # then rows could not be told from components
                points = np.vstack([points, points[:1]])
            given = function(points, time) if timed else function(points)
            if component is not None and components is not None:
                given = _component(given, component, components, name)
            values = host_floats(given, name)
            if values.shape not in ((), (len(points),), (len(points), 1)):
                raise ValueError(f"{name}: the function gave the shape {values.shape} for {len(points)} points")
            values = np.ascontiguousarray(np.broadcast_to(values.reshape(-1), len(points)))
            if not np.isfinite(values).all():
                raise ValueError(f"{name}: the function is not finite at {points[np.argmin(np.isfinite(values))]}")
            return values[:count]

        # The garbage collector cannot see what the module holds, so the document keeps the function alive.
        made = _core.Object.function("<function>", weakref.proxy(evaluate), timed)
        made.keeps = evaluate
        return made

    return part(None) if components is None else [part(component) for component in range(components)]


def _component(vectors: Any, component: int, components: int, name: str) -> Any:
    if isinstance(vectors, list | tuple) and len(vectors) == components:
        return vectors[component]
    rows = host_floats(vectors, name)
    if rows.shape[-1:] != (components,):
        raise ValueError(f"{name}: the function must give a row of {components} for each point, not {rows.shape}")
    return rows[..., component]
