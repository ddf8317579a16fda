"""Small bodies with known answers."""

import numpy as np

import sheaf
from sheaf.fem import Mesh, Model

STEEL = {"youngs_modulus": 210000, "poisson_ratio": 0.3}
CLAMP = {"group": "xmin", "displacement": 0}


def box(size, cells, element, **more):
    return {"box": {"size": size, "cells": cells, "element": element, **more}}


def solve(space, mesh, physics, **keys):
    return sheaf.run({"problem": "fem", "mesh": mesh, "physics": physics, **keys}, space=space)


def bar(space, *boundary, cells=40, **keys):
    """1000 x 20 x 10, clamped at x = 0."""
    materials = [{**STEEL, "poisson_ratio": 0, "density": 7.85e-9}]
    mesh = box([1000, 20, 10], [cells, 1, 1], "hex20")
    keys = {"materials": materials, "boundary": [CLAMP, *boundary], "probes": {"tip": [1000, 10, 5]}, **keys}
    return solve(space, mesh, "elasticity", **keys)


def mapped(mesh, move):
    """A box's cells on moved points, with its sides as groups."""
    model = Model(mesh, "poisson", boundary=[{"exterior": True, "value": 0}])
    points, ((element, cells),) = model.points, model.cells.items()
    groups = {}
    sides = {"quad4": [[0, 1], [1, 2], [2, 3], [3, 0]], "quad8": [[0, 1, 4], [1, 2, 5], [2, 3, 6], [3, 0, 7]]}
    for axis in range(2) if element in sides else ():
        edges = cells[:, sides[element]].reshape(-1, len(sides[element][0]))
        for name, level in [("min", points[:, axis].min()), ("max", points[:, axis].max())]:
            groups["xy"[axis] + name] = edges[np.isclose(points[edges, axis], level).all(axis=1)]
    return Mesh(move(points), {element: cells}, groups)


def sector(degrees, cells=(12, 6), element="quad8"):
    """Of the tube with radii 100 and 200. xmin is its bore, and ymin and ymax are its cuts."""
    mesh = box([100, np.radians(degrees)], list(cells), element, origin=[100, 0])
    return mapped(mesh, lambda p: np.c_[p[:, 0] * np.cos(p[:, 1]), p[:, 0] * np.sin(p[:, 1])])


def joined(*meshes):
    """Plane meshes that share no node. Each group's name gets the number of its mesh."""
    starts = np.cumsum([0] + [len(mesh.points) for mesh in meshes])
    ((element, _),) = meshes[0].cells.items()
    cells = np.vstack([mesh.cells[element] + start for mesh, start in zip(meshes, starts, strict=False)])
    groups = {f"{name}{k}": own + starts[k] for k, mesh in enumerate(meshes) for name, own in mesh.groups.items()}
    return Mesh(np.vstack([mesh.points for mesh in meshes]), {element: cells}, groups)
