import numpy as np
import pytest
from numpy.testing import assert_allclose

import sheaf
from bodies import CLAMP, STEEL, bar, box, joined, mapped, sector, solve
from problems import ROOT
from sheaf.fem import Mesh, Model

RING = box([100, 10], [16, 1], "quad8", origin=[100, 0])
FLAT_ENDS = [{"group": "ymin", "symmetry": True}, {"group": "ymax", "symmetry": True}]
BORE = {"group": "xmin", "pressure": 100}
RADII = {"bore": [100, 0], "outside": [200, 0]}
EXACT = {"tolerance": 1e-11}
slender = pytest.mark.filterwarnings("ignore:rounding holds the relative residual")


def stresses(found, component):
    return [probe["stress"][component] for probe in found["probes"].values()]


def test_nafems_le11(space):
    result = sheaf.run(ROOT / "inputs/fem/le11.yaml", space=space)
    # NAFEMS's published target.
    assert result.results["probes"]["A"]["stress"]["yy"] == pytest.approx(-105, rel=0.01)
    assert result.lines["stress_yy"][0] == pytest.approx(result.results["probes"]["A"]["stress"]["yy"])
    assert_allclose(result.temperature, result.points[:, :2].sum(axis=1))


def test_nafems_t1_keeps_the_jump_in_stress(space):
    def polar_to_square(p):
        beyond = np.maximum(p[:, 0] - 1, 0) / 4
        radius = (
            np.minimum(p[:, 0], 1)
            + beyond**2 * (10 / np.maximum(np.cos(p[:, 1]), np.sin(p[:, 1])) - 1.8)
            + 0.8 * beyond
        )
        return radius[:, None] * np.c_[np.cos(p[:, 1]), np.sin(p[:, 1])]

    mesh = mapped(box([5, np.pi / 2], [50, 8], "quad8"), lambda p: polar_to_square(p + (p == 0) * [1e-3, 0, 0]))
    mesh.groups["spot"] = np.linalg.norm(mesh.points[mesh.cells["quad8"]], axis=2).max(axis=1) < 1.001
    material = {"youngs_modulus": 1e5, "poisson_ratio": 0.3}
    probe = solve(
        space,
        mesh,
        "plane_stress",
        materials=[{"group": "spot", **material, "thermal_expansion": 1e-3}, material],
        temperature=1,
        boundary=FLAT_ENDS,
        probes={"D": [1, 0]},
    ).results["probes"]["D"]
    # E times half the thermal strain, as for a hot disc in an infinite plate.
    assert probe["by_material"]["elsewhere"]["stress"]["yy"] == pytest.approx(50, abs=1.5)
    assert probe["by_material"]["spot"]["stress"]["yy"] == pytest.approx(-50, abs=1.5)
    assert abs(probe["stress"]["yy"]) < 2


def test_heat_then_stress_in_one_input_or_from_a_file(space, tmp_path):
    material = {**STEEL, "thermal_expansion": 1.2e-5}
    heat = [{"group": "xmin", "value": 120}, {"group": "xmax", "value": 20}]
    keys = {"axisymmetric": True, "boundary": FLAT_ENDS, "probes": RADII, "reference_temperature": 20}
    both = solve(
        space, RING, "elasticity", materials=[{**material, "conductivity": 3}], heat={"boundary": heat}, **keys
    )
    # The closed form for a long tube with a logarithmic temperature, in which the hoop stresses at the bore and outside
    # are E alpha dT / (2 (1 - nu) ln 2) times 1 - 8 ln(2) / 3 and 1 - 2 ln(2) / 3.
    assert_allclose(stresses(both.results, "zz"), [-220.315, 139.685], rtol=2e-3)
    assert both.results["heat"]["reactions"]["xmin"] == pytest.approx(2 * np.pi * 3 * 10 * 100 / np.log(2), rel=1e-5)
    other = box([100, 10], [23, 2], "tri6", origin=[100, 0])
    solve(space, other, "heat", axisymmetric=True, conductivity=3, boundary=heat, output={"directory": tmp_path})
    read = solve(
        space, RING, "elasticity", materials=[material], temperature={"file": tmp_path / "solution.vtu"}, **keys
    )
    assert_allclose(read.stress, both.stress, atol=0.02)


def test_a_models_stiffness_is_that_at_the_temperature_of_its_heat():
    mesh, keys = box([1, 1], [2, 1], "quad4"), {"boundary": [CLAMP]}
    material = {**STEEL, "youngs_modulus": {"table": [[0, 420000], [1000, 210000]]}, "conductivity": 1}
    heat = {"boundary": [{"group": "xmin", "value": 1000}]}
    heated = Model(mesh, "plane_stress", materials=[material], heat=heat, **keys)
    plain = Model(mesh, "plane_stress", materials=[STEEL], **keys)
    assert abs(heated.stiffness() - plain.stiffness()).max() < 1e-3


@pytest.mark.parametrize(
    ("element", "formulation", "ratio", "widening"),
    [
        # Lame's solution widens the bore by (1 + nu) (5 - 2 nu) p a / (3 E), with hoop stresses 5 p / 3 and 2 p / 3.
        ("quad8", "full", 0.3, 0.0907937),
        ("quad8", "reduced", 0.499, 0.0952222),
        ("quad4", "enhanced", 0.499, 0.0952222),
    ],
)
def test_lame_as_a_ring_and_as_a_sloping_sector(space, element, formulation, ratio, widening):
    keys = {"materials": [{**STEEL, "poisson_ratio": ratio}], "formulation": formulation, "probes": RADII}
    keys["boundary"] = [*FLAT_ENDS, BORE]
    ring = solve(
        space, box([100, 10], [64, 1], element, origin=[100, 0]), "elasticity", axisymmetric=True, **keys
    ).results
    wedge = solve(space, sector(30, (64, 12), element), "plane_strain", **keys).results
    for found, hoop in [(ring, "zz"), (wedge, "yy")]:
        assert found["probes"]["bore"]["displacement"][0] == pytest.approx(widening, rel=1e-3)
        assert_allclose(stresses(found, hoop), [166.667, 66.667], rtol=0.02 if element == "quad4" else 2e-3)
    assert_allclose(wedge["reactions"]["ymax"], [-5000, 5000 * np.sqrt(3)], rtol=1e-5)


def test_supports_in_cylindrical_axes(space):
    turned = {"group": "xmax", "axes": {"cylinder": [0, 0, 1]}, "displacement": {"x": 0.2, "y": 0.1}}
    result = solve(
        space, sector(70), "plane_strain", materials=[STEEL], boundary=[{**turned, "displacement": {"x": 0, "y": 0.1}}]
    )
    assert_allclose(result.displacement, result.points[:, [1, 0]] * [-1, 1] * 0.1 / 200, atol=1e-9)
    with pytest.raises(ValueError, match="rotation about z"):
        solve(space, sector(70), "plane_strain", materials=[STEEL], boundary=[{**turned, "displacement": {"x": 0.2}}])


def test_an_off_axis_ply(space):
    ply = {"youngs_modulus": [140000, 10000], "poisson_ratio": 0.3, "shear_modulus": 5000}
    boundary = [{"at": [0, 0], "displacement": 0}, {"at": [1, 0], "displacement": {"y": 0}}]
    boundary += [{"group": side, "pressure": -100} for side in ("xmin", "xmax")]
    for axes in [{"angle": 30}, {"axes": {"first": [3**0.5, 1]}}]:
        result = solve(space, box([1, 1], [2, 3], "tri3"), "plane_stress", materials=[ply | axes], boundary=boundary)
        # The ply's compliance matrix, turned by 30 degrees, times the stress.
        assert_allclose(result.strain[:, [0, 1, 3]], np.tile([4.696429e-3, -1.875e-3, -5.938460e-3 / 2], (12, 1)), 1e-6)
        assert result.results["strain_energy"] == pytest.approx(100 * 4.696429e-3 / 2, rel=1e-6)
        assert_allclose(result.principal_stress, np.tile([100, 0, 0], (12, 1)), atol=1e-8)
        assert result.results["discretization_error"] < 1e-10


def test_properties_may_vary_with_the_position(space):
    mesh, ends = box([1, 0.1], [16, 1], "quad8"), [{"group": "xmin", "value": 0}, {"group": "xmax", "flux": 1}]
    assert solve(space, mesh, "heat", conductivity="1 + x", boundary=ends).results["max"] == pytest.approx(
        np.log(2), rel=1e-6
    )
    material = {"youngs_modulus": "1 + x", "poisson_ratio": 0, "density": lambda p: 2 * p[:, 0]}
    found = solve(space, mesh, "plane_stress", materials=[material], boundary=[CLAMP], gravity=[1, 0]).results
    assert found["max_displacement"] == pytest.approx(0.5, rel=1e-6)
    with pytest.raises(ValueError, match="must be positive, not -"):
        solve(space, mesh, "heat", conductivity="0.5 - x", boundary=ends)


@pytest.mark.parametrize("element", ["quad4", "hex8"])
def test_enhanced_cells_bend_exactly_and_plain_ones_say_that_they_lock(space, element):
    solid = element == "hex8"
    mesh = box([10, 1, 1][: 2 + solid], [4, 1, 1][: 2 + solid], element)
    keys = {"materials": [{"youngs_modulus": 12, "poisson_ratio": 0}], "probes": {"tip": [10, 0.5, 0.5][: 2 + solid]}}
    keys |= {"boundary": [CLAMP, {"group": "xmax", "moment": [0, 0, 1] if solid else 1}]}
    physics = "elasticity" if solid else "plane_stress"
    found = solve(space, mesh, physics, formulation="enhanced", **keys).results
    assert found["probes"]["tip"]["displacement"][1] == pytest.approx(50)
    assert found["peaks"]["von_mises"]["value"] == pytest.approx(6)
    assert_allclose(found["total_reaction_moment"], [0, 0, -1] if solid else -1, atol=1e-8)
    with pytest.warns(sheaf.SheafWarning, match="formulation: enhanced"):
        solve(space, mesh, physics, **keys)


def pyramids(order):
    """A cube of six about its centre, beside a hexahedron."""
    model = Model(box([2, 1, 1], [2, 1, 1], "hex8"), "poisson", boundary=[{"exterior": True, "value": 0}])
    points, (first, second) = [*model.points, np.array([0.45, 0.5, 0.55])], model.cells["hex8"]
    faces = [[0, 1, 2, 3], [4, 7, 6, 5], [0, 4, 5, 1], [1, 5, 6, 2], [2, 6, 7, 3], [3, 7, 4, 0]]
    between = {}

    def raised(cell, groups):
        for group in groups:
            key = frozenset(cell[k] for k in group)
            if key not in between:
                between[key] = len(points)
                points.append(np.mean([points[node] for node in key], axis=0))
        return [*cell, *(between[frozenset(cell[k] for k in group)] for group in groups)]

    edges = [(0, 1), (0, 3), (0, 4), (1, 2), (1, 4), (2, 3), (2, 4), (3, 4), (0, 1, 2, 3)][: order - 5]
    brick = [(0, 1), (0, 3), (0, 4), (1, 2), (1, 5), (2, 3), (2, 6), (3, 7), (4, 5), (4, 7), (5, 6), (6, 7)]
    brick += [(0, 1, 2, 3), (0, 1, 5, 4), (0, 3, 7, 4), (1, 2, 6, 5), (2, 3, 7, 6), (4, 5, 6, 7), range(8)]
    brick = brick[: {5: 0, 13: 12, 14: 19}[order]]
    cells = {f"pyramid{order}": [raised([*first[face], 12], edges) for face in faces]}
    cells[f"hex{8 + len(brick)}"] = [raised(list(second), brick)]
    return Mesh(np.array(points), {name: np.array(own) for name, own in cells.items()})


@pytest.mark.filterwarnings("ignore::sheaf.SheafWarning")
@pytest.mark.parametrize("element", ["wedge6", "wedge15", "wedge18", "pyramid5", "pyramid13", "pyramid14"])
def test_wedges_and_pyramids_pass_the_patch_test(space, element, tmp_path):
    mesh = box([2, 1, 1], [3, 2, 2], element) if "wedge" in element else pyramids(int(element[7:]))
    second = element not in ("wedge6", "pyramid5")
    exact = "x^2 - 2 * y^2 + z^2 + x * z + y" if second else "x - 2 * y + 3 * z"
    result = solve(
        space, mesh, "poisson", boundary=[{"exterior": True, "value": exact}], output={"directory": tmp_path}
    )
    x, y, z = result.points.T
    assert_allclose(result.u, x**2 - 2 * y**2 + z**2 + x * z + y if second else x - 2 * y + 3 * z, atol=1e-9)
    boundary = [{"exterior": True, "pressure": 7}, {"at": [0, 0, 0], "displacement": 0}]
    boundary += [{"at": [2, 0, 0], "displacement": {"y": 0, "z": 0}}, {"at": [0, 1, 0], "displacement": {"z": 0}}]
    material = {**STEEL, "thermal_expansion": 1e-30}
    result = solve(
        space,
        mesh,
        "elasticity",
        materials=[material],
        boundary=boundary,
        temperature={"file": tmp_path / "solution.vtu"},
    )
    assert_allclose(result.stress, np.tile([-7, -7, -7, 0, 0, 0], (len(x), 1)), atol=1e-7)
    assert result.results["measure"] == pytest.approx(2)
    assert_allclose(result.temperature, x**2 - 2 * y**2 + z**2 + x * z + y if second else x - 2 * y + 3 * z, atol=1e-9)


@slender
def test_gravity_rotation_and_a_remote_force(space):
    weight = 7.85e-9 * 2e5 * 9810
    found = bar(space, {"group": "xmax", "mass": 1e-3}, gravity=[0, 0, -9810]).results
    assert_allclose(found["reactions"]["xmin"], [0, 0, weight + 9.81], atol=1e-5)
    assert found["reaction_moments"]["xmin"][1] == pytest.approx(-500 * weight - 9810, rel=1e-6)
    spun = bar(space, rotation={"speed": 100, "point": [0, 10, 0]}).results
    assert spun["probes"]["tip"]["displacement"][0] == pytest.approx(7.85e-9 * 1e4 * 1e9 / 3 / 210000, rel=1e-6)
    remote = bar(space, {"group": "xmax", "force": [0, 0, 2], "point": [1500, 60, 5]}, gravity=[0, 0, 0]).results
    assert_allclose(remote["total_reaction_moment"], [-120, 3000, 0], atol=1e-3)
    disc = solve(
        space,
        box([100, 1], [20, 1], "quad8"),
        "elasticity",
        axisymmetric=True,
        rotation={"speed": 10},
        materials=[{**STEEL, "density": 1}],
        boundary=[{"group": "ymin", "symmetry": True}],
        probes={"centre": [0, 0]},
    )
    assert disc.results["probes"]["centre"]["stress"]["xx"] == pytest.approx(3.3 / 8 * 1e6, rel=2e-3)


@slender
def test_springs_hold_a_body_and_join_two(space):
    blocks = joined(*(mapped(box([1, 1], [2, 2], "quad4", origin=[x, 0]), lambda p: p[:, :2]) for x in (0, 2)))
    stiff = [{"youngs_modulus": 1e9, "poisson_ratio": 0}]
    boundary = [{"group": "xmin0", "spring": [4, 9]}, {"group": "xmax1", "force": [2, 0], "displacement": {"y": 0}}]
    springs = [{"from": [1, y], "to": [2, y], "stiffness": 5} for y in (0, 1)]
    keys = {"materials": stiff, "boundary": boundary, "formulation": "enhanced"}
    found = solve(space, blocks, "plane_stress", springs=springs, **keys).results
    assert found["max_displacement"] == pytest.approx(2 / 4 + 2 / 10, rel=1e-5)
    assert_allclose(found["reactions"]["xmin0"], [-2, 0], atol=1e-5)
    assert found["reaction_moments"]["xmin0"] == pytest.approx(1, rel=1e-4)
    with pytest.raises(ValueError, match=r"piece of the mesh at \(2, 0\) is free to move"):
        solve(space, blocks, "plane_stress", **keys)


def test_a_tie_passes_heat_and_force_between_meshes(space):
    parts = [box([1, 1], [2, 2], "quad4"), box([1, 1], [3, 4], "quad4", origin=[1, 0])]
    mesh, ties = joined(*(mapped(part, lambda p: p[:, :2]) for part in parts)), [{"group": "xmin1", "to": "xmax0"}]
    ends = [{"group": "xmin0", "value": 300}, {"group": "xmax1", "value": 304}]
    result = solve(space, mesh, "poisson", boundary=ends, ties=ties)
    assert_allclose(result.u, 300 + 2 * result.points[:, 0], rtol=1e-10)
    ends = [
        {"group": "xmin0", "displacement": {"x": 0}},
        {"at": [0, 0], "displacement": 0},
        {"group": "xmax1", "pressure": -5},
    ]
    assert_allclose(solve(space, mesh, "plane_strain", materials=[STEEL], boundary=ends, ties=ties).stress[:, 0], 5)


def test_a_tie_says_that_nodes_which_are_held_pass_nothing(space):
    parts = [box([1, 1], [2, 2], "quad8"), box([1, 1], [3, 4], "quad8", origin=[1, 0])]
    mesh, tie = joined(*(mapped(part, lambda p: p[:, :2]) for part in parts)), {"group": "xmin1", "to": "xmax0"}
    ends = [{"group": "xmin0", "value": 0}, {"group": "xmin1", "value": 1}]
    with pytest.warns(sheaf.SheafWarning, match="9 of the 9 tied nodes of 'xmin1'"):
        solve(space, mesh, "poisson", boundary=ends, ties=[tie])
    with pytest.raises(ValueError, match="free to shift.*swap the two sides"):
        solve(space, mesh, "poisson", boundary=ends[1:], ties=[tie])
    swapped = solve(space, mesh, "poisson", boundary=ends, ties=[{"group": "xmax0", "to": "xmin1"}])
    assert_allclose(swapped.u, np.minimum(swapped.points[:, 0], 1), atol=1e-8)
    ends = [{"group": "xmin0", "displacement": 0}, {"group": "xmin1", "rigid": True}]
    with pytest.warns(sheaf.SheafWarning, match="already fixed or joined"):
        solve(space, mesh, "plane_stress", materials=[STEEL], boundary=ends, ties=[tie])


@slender
def test_a_rigid_group_moves_as_one(space):
    result = bar(
        space, {"group": "xmax", "rigid": True}, {"at": [1000, 0, 0], "force": [3, 0, 1]}, cells=10, gravity=[0, 0, 0]
    )
    end = np.isclose(result.points[:, 0], 1000)
    arms, motion = result.points[end] - result.points[end][0], result.displacement[end] - result.displacement[end][0]
    assert np.abs((arms * motion).sum(axis=1)).max() < 1e-10
    assert_allclose(result.results["total_reaction_moment"], [0, 1000, 0], atol=1e-3)
    assert result.results["probes"]["tip"]["displacement"][2] == pytest.approx(
        1e9 / 3 / 210000 / (20000 / 12), rel=0.03
    )


def test_periodic_sides_and_equations(space):
    source, mesh = "sin(2 * pi * x + 1)", box([1, 1], [16, 2], "quad8")
    result = solve(space, mesh, "poisson", source=source, periodic=["x", "y"], boundary=[{"at": [0, 0], "value": 0}])
    assert_allclose(result.u, (np.sin(2 * np.pi * result.points[:, 0] + 1) - np.sin(1)) / (2 * np.pi) ** 2, atol=3e-6)
    twice = {"terms": [{"at": [1, 1]}, {"at": [0.5, 0], "weight": -2}], "value": 3}
    keys = {"boundary": [{"group": "xmin", "value": 1}], "probes": {"a": [1, 1], "b": [0.5, 0]}}
    found = solve(space, mesh, "poisson", equations=[twice, twice], **keys).results["probes"]
    assert found["a"]["value"] - 2 * found["b"]["value"] == pytest.approx(3)
    with pytest.raises(ValueError, match="equations.1: constraints conflict"):
        solve(space, mesh, "poisson", equations=[twice, {**twice, "value": 4}], **keys)


@pytest.mark.filterwarnings("ignore::sheaf.SheafWarning")
@pytest.mark.parametrize("mesh", [box([1, 1, 0.01], [24] * 3, "hex8"), box([1, 0.001], [120, 120], "quad4")])
def test_multigrid_follows_stretched_cells(space, mesh):
    keys = {"source": 1, "boundary": [{"group": "xmin", "value": 0}], "solver": {"preconditioner": "amg"}}
    found = solve(space, mesh, "poisson", **keys).results
    assert found["iterations"] <= 100 and found["max"] == pytest.approx(0.5, rel=1e-4)


def test_a_rotation_that_the_periodic_copies_do_not_share_is_refused():
    keys = {
        "materials": [{**STEEL, "density": 1}],
        "periodic": ["x"],
        "boundary": [{"group": "ymin", "displacement": 0}],
    }
    with pytest.raises(ValueError, match="differs between the periodic copies"):
        solve("openmp", box([1, 1], [2, 2], "quad4"), "plane_strain", rotation={"speed": 1}, **keys)


@pytest.mark.filterwarnings("ignore::sheaf.SheafWarning")
@pytest.mark.parametrize("seed", range(4))
def test_random_equations_agree_with_lagrange_multipliers(space, seed):
    random, mesh = np.random.default_rng(seed), box([2, 1], [4, 3], "tri3")
    keys = {"materials": [STEEL], "boundary": [{"group": "xmin", "displacement": [0.01, 0]}], "body_force": [100, -50]}
    model = Model(mesh, "plane_strain", **keys)
    K, (fixed, values) = model.stiffness().toarray(), model.fixed()
    rows, equations = list(np.eye(len(K))[fixed]), []
    for value in random.normal(0, 0.01, 12) * (random.random(12) < 0.5):
        unknowns, weights = random.choice(len(K), 4, replace=False), random.normal(size=4)
        terms = [
            {"at": model.points[k // 2, :2], "component": "xy"[k % 2], "weight": w}
            for k, w in zip(unknowns, weights, strict=True)
        ]
        equations.append({"terms": terms, "value": value})
        rows.append(np.bincount(unknowns, weights, len(K)))
    C, given = np.array(rows), np.r_[values, [each["value"] for each in equations]]
    exact = np.linalg.solve(np.block([[K, C.T], [C, np.zeros((len(C), len(C)))]]), np.r_[model.load(), given])
    result = solve(space, mesh, "plane_strain", equations=equations, **keys)
    assert_allclose(result.displacement.ravel(), exact[: len(K)], atol=1e-9)
    assert_allclose(
        result.results["total_reaction"],
        -(C.T[:, : len(fixed)] @ exact[len(K) :][: len(fixed)]).reshape(-1, 2).sum(axis=0),
        1e-6,
    )


@pytest.mark.parametrize("solver", [{}, {"preconditioner": "amg", **EXACT}])
def test_load_cases_are_what_separate_runs_give(space, solver):
    cases = {
        "bent": {"boundary": [{"where": "x > 3.99", "force": [0, -2]}]},
        "hot": {"temperature": 50, "gravity": [1, 0]},
        "plain": {},
    }
    keys = {"materials": [{**STEEL, "density": 2, "thermal_expansion": 1e-5}], "gravity": [0, -1], "solver": solver}
    mesh, common = box([4, 1], [8, 2], "tri6"), [CLAMP, {"group": "ymax", "pressure": 1}]
    together = solve(
        space,
        mesh,
        "plane_stress",
        boundary=common,
        load_cases=[{"name": name, **own} for name, own in cases.items()],
        **keys,
    )
    for name, own in cases.items():
        alone = solve(space, mesh, "plane_stress", **keys | own | {"boundary": common + own.get("boundary", [])})
        assert_allclose(together.arrays[f"{name}.stress"], alone.stress, atol=1e-6)
        assert_allclose(together.results["load_cases"][name]["total_load"], alone.results["total_load"], atol=1e-12)
    worst = max(cases, key=lambda name: together.results["load_cases"][name]["max_von_mises"])
    assert together.results["governing_case"] == worst
    assert_allclose(together.stress, together.arrays[f"{worst}.stress"])


def test_the_error_estimate_follows_the_true_error(space):
    for cells in (16, 32):
        found = solve(
            space,
            box([1, 1], [cells, cells], "quad4"),
            "poisson",
            source="2 * pi^2 * sin(pi * x) * sin(pi * y)",
            boundary=[{"exterior": True, "value": 0}],
        ).results
        assert found["discretization_error"] == pytest.approx(np.pi / np.sqrt(12) / cells, rel=0.05)
        assert found["peaks"]["max"]["at"] == [0.5, 0.5]
