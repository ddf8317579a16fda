import gc
import weakref

import numpy as np
import pytest
import scipy.sparse.linalg as scipy_linalg
from numpy.testing import assert_allclose

import sheaf
from problems import ROOT
from sheaf.fem import Mesh, Model

STEEL = [{"youngs_modulus": 200, "poisson_ratio": 0.3}]
EXACT = {"tolerance": 1e-12}


def box(element, cells=2):
    dimension = 2 if element.startswith(("tri", "quad")) else 3
    return {"box": {"size": [1] * dimension, "cells": [cells] * dimension, "element": element}}


def test_scipy_gets_the_solution_from_the_matrices(space):
    boundary = [{"group": "xmin", "displacement": [0, "0.01 * y", 0]}, {"group": "xmax", "traction": [0, 0, 1]}]
    materials = [{**STEEL[0], "density": 3}]
    model = Model(box("tet10"), "elasticity", materials=materials, boundary=boundary, solver=EXACT, space=space)
    K, f, (fixed, values) = model.stiffness(), model.load(), model.fixed()
    u, free = np.zeros(len(f)), np.setdiff1d(np.arange(len(f)), fixed)
    u[fixed] = values
    u[free] = scipy_linalg.spsolve(K[free][:, free], (f - K @ u)[free])
    result = model.solve()
    assert_allclose(result.displacement, u.reshape(-1, 3), atol=1e-10)
    assert_allclose(model.mass().sum(), 9)
    assert_allclose(result.results["total_load"], [0, 0, 1], atol=1e-12)
    assert result.von_mises.max() == result.results["max_von_mises"]


@pytest.mark.parametrize(
    "element", ["tri3", "tri6", "quad4", "quad8", "quad9", "tet4", "tet10", "hex8", "hex20", "hex27"]
)
def test_a_mesh_from_arrays_or_from_meshio_is_the_same_body(element, tmp_path):
    meshio = pytest.importorskip("meshio")
    keys = {"physics": "poisson", "source": "x", "boundary": [{"exterior": True, "value": 0}]}
    model = Model(box(element), **keys)
    sheaf.run({"problem": "fem", "mesh": box(element), **keys}, output=tmp_path)
    for mesh in (
        (model.points, model.cells[element]),
        Mesh(model.points, model.cells),
        meshio.read(tmp_path / "solution.vtu"),
    ):
        assert abs(Model(mesh, **keys).stiffness() - model.stiffness()).max() < 1e-12


@pytest.mark.parametrize("version", ["gmsh22", None])
def test_meshio_keeps_gmshs_groups(version, tmp_path):
    meshio = pytest.importorskip("meshio")
    file = ROOT / "inputs" / "fem" / "le1.yaml"
    mesh = meshio.read(file.with_suffix(".msh"))
    if version:
        mesh.write(tmp_path / "old.msh", version)
        mesh = meshio.read(tmp_path / "old.msh")
        mesh.cells += mesh.cells  # as for cells in two groups
        mesh.cell_data["gmsh:physical"] += [tags + 50 for tags in mesh.cell_data["gmsh:physical"]]
    ours, theirs = sheaf.run(file, {"mesh.file": mesh}), sheaf.run(file)
    assert_allclose(ours.displacement, theirs.displacement, atol=1e-7)
    assert ours.results["reactions"].keys() == theirs.results["reactions"].keys()


def test_functions_give_what_expressions_do(space):
    def solve(**keys):
        return Model(box("quad9", 3), solver=EXACT, space=space, **keys).solve()

    written = [{"group": "xmin", "displacement": ["0.1 * y", 0]}, {"group": "xmax", "traction": ["y", "2 * y"]}]
    called = [
        {"where": lambda p: p[:, 0] == 0, "displacement": lambda p: (0.1 * p[:, 1], 0)},
        {"where": "x > 0.999", "traction": lambda p: p[:, [1, 1]] * [1, 2]},
    ]
    first, second = (solve(physics="plane_stress", materials=STEEL, boundary=each) for each in (written, called))
    assert_allclose(first.stress, second.stress, atol=1e-8)
    assert_allclose(second.results["loads"]["boundary.1"], [0.5, 1])

    heat = {"physics": "heat", "materials": [{"conductivity": 1, "density": 2, "specific_heat": 3}]}
    heat |= {"time": {"end": 1, "step": 0.25}, "probes": {"middle": np.array([0.5, 0.5])}}
    first, second = (
        solve(**heat, boundary=[{"exterior": True, "value": v}]) for v in ("x * t", lambda p, t: p[:, 0] * t)
    )
    assert_allclose(first.temperature, second.temperature, atol=1e-12)
    assert list(second.probes["time"]) == [0, 0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize("traction", [lambda p: [[1, 0] for _ in p], lambda p: [1 + 0 * p[:, 0], 0 * p[:, 0]]])
def test_rows_are_told_from_components_on_two_points(traction):
    boundary = [{"group": "xmin", "displacement": 0}, {"group": "xmax", "traction": traction}]
    materials = [{"youngs_modulus": 1, "poisson_ratio": 0}]
    result = Model(box("quad4", 1), "plane_stress", materials=materials, boundary=boundary).solve()
    assert_allclose(result.displacement[-1], [1, 0], atol=1e-8)


def test_a_free_body_has_matrices_but_no_solution(space):
    model = Model(box("hex8"), "elasticity", materials=STEEL, space=space)
    assert (np.linalg.eigvalsh(model.stiffness().toarray()) < 1e-9).sum() == 6
    with pytest.raises(ValueError, match="free to"):
        model.solve()


def test_a_model_that_holds_its_owners_method_is_freed():
    class Owner:
        def source(self, points):
            return 1

    owner = Owner()
    owner.model = Model(box("tri3"), "poisson", source=owner.source)
    gc.collect()
    assert owner.model.load().sum() == pytest.approx(1)
    owner = weakref.ref(owner)
    gc.collect()
    assert owner() is None


def test_regions_and_boundaries_from_arrays():
    points = [[0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 1], [9, 9]]
    mesh = Mesh(points, [[0, 1, 4, 3], [1, 2, 5, 4]], {"soft": [False, True], "hot": [[2, 5]], "cold": [[0], [3]]})
    materials = [{"conductivity": 3}, {"group": "soft", "conductivity": 1}]
    with pytest.warns(sheaf.SheafWarning, match="1 nodes are in no cell"):
        model = Model(
            mesh, "heat", materials=materials, boundary=[{"group": "cold", "value": 0}, {"group": "hot", "flux": 3}]
        )
    assert_allclose(model.solve().temperature, [0, 1, 4, 0, 1, 4], atol=1e-7)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"source": lambda p: p}, "source: the function gave the shape"),
        ({"source": lambda p: p[:, 0] * np.nan}, "not finite"),
        ({"source": lambda x, y: x}, "a function takes"),
        ({"source": lambda p, t: t}, "without a 'time' section"),
        ({"boundary": [{"where": "x > 5", "value": 0}]}, "boundary.0.where: this holds at no node"),
        ({"mesh": ([[0, 0], [1, 0], [0, 1]], [[1, 2, 3]])}, "rows of the points"),
        ({"mesh": ([[0, 0], [1, 0], [0, 1]], [[0, 1, 2, 1, 0]])}, "5 nodes"),
    ],
)
def test_bad_models(keys, cause):
    with pytest.raises(ValueError, match=cause):
        Model(
            **{"mesh": box("tri3"), "physics": "poisson", "boundary": [{"exterior": True, "value": 0}], **keys}
        ).solve()
