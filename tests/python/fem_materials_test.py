"""Kinematic hardening, rubbers, initial states and rigid groups that turn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sheaf
from bodies import CLAMP, STEEL, box, solve
from problems import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:.*cells of the first order")
PLANES = [{"group": f"{axis}min", "symmetry": True} for axis in "xyz"]
METAL = {"youngs_modulus": 200000, "poisson_ratio": 0.3, "yield_stress": 250}
CYCLE = [{"name": "out"}, {"name": "back", "factor": -1}]


def cube(space, material, *boundary, element="hex8", **keys):
    keys = {"materials": [material], "boundary": [*PLANES, *boundary], "probes": {"p": [1, 1, 1]}, **keys}
    return solve(space, box([1, 1, 1], [2, 1, 1], element), "elasticity", **keys).results


def pulled(by):
    return {"group": "xmax", "displacement": {"x": by}}


def cycled(space, material, **keys):
    steps = cube(space, material, pulled(0.01), load_steps=CYCLE, **keys)["load_steps"]
    return [steps[name]["probes"]["p"]["stress"]["xx"] for name in ("out", "back")]


@pytest.mark.parametrize(("isotropic", "kinematic"), [(0, 4000), (1000, 3000)])
def test_kinematic_hardening_yields_sooner_in_reverse(space, isotropic, kinematic):
    found = cycled(space, {**METAL, "plastic_modulus": isotropic, "kinematic_modulus": kinematic})
    first = (2000 - 250) / 204000
    second = (2000 + 200000 * first - 250 + (kinematic - isotropic) * first) / 204000
    assert_allclose(found, [2000 - 200000 * first, -2000 - 200000 * (first - second)], rtol=1e-7)


def test_a_kinematic_table_ends_by_the_accumulated_strain(space):
    rows = [[0, 0], [0.002, 40], [0.005, 50]]
    assert_allclose(cycled(space, {**METAL, "kinematic_hardening": rows}), [300, -200], rtol=1e-7)


def test_the_example_of_a_cycle_closes_its_loop(space):
    steps = sheaf.run(ROOT / "inputs/fem/cycled.yaml", space=space).results["load_steps"]
    forces = [steps[name]["reactions"]["xmax"][1] for name in ("up", "down", "again")]
    assert_allclose(forces, [forces[0], -forces[0], forces[0]], rtol=2e-3)


@pytest.mark.parametrize("law", ["hooke", "neo_hookean"])
def test_both_finite_splits_follow_the_true_stress_though_heated(space, law):
    material = {**METAL, "plastic_modulus": 500, "law": law, "thermal_expansion": 1e-4}
    keys = {"large_deflection": True, "temperature": 200, "increments": {"first": 0.01, "longest": 0.01}}
    probe = cube(space, material, pulled(0.3), **keys)["probes"]["p"]
    assert probe["stress"]["xx"] == pytest.approx(250 + 500 * probe["plastic_strain"], rel=1e-6)
    assert probe["plastic_strain"] == pytest.approx(np.log(1.3 / 1.02) - probe["stress"]["xx"] / 2e5, rel=5e-3)


@pytest.mark.parametrize("law", ["ogden", "foam"])
def test_rubbers_by_their_stretches(space, law):
    terms = np.array([[0.7, 1.3], [0.1, 5], [0.2, -2]])
    material = {"youngs_modulus": 2.6, "poisson_ratio": 0.3, "law": law, "terms": (terms * [3, 1]).tolist()}
    found = cube(space, material, pulled(0.8), {"group": "ymax", "displacement": {"y": -0.3}}, large_deflection=True)

    def energy(stretch):
        volume = stretch.prod()
        if law == "foam":
            return sum(2 * m / a**2 * ((stretch**a).sum() - 3 + (volume ** (-0.75 * a) - 1) / 0.75) for m, a in terms)
        even = stretch / volume ** (1 / 3)
        return sum(2 * m / a**2 * ((even**a).sum() - 3) for m, a in terms) + 2.6 / 1.2 / 2 * (volume - 1) ** 2

    stretch = 1 + np.array(found["probes"]["p"]["displacement"])
    forces = [energy(stretch + 1e-20j * step).imag / 1e-20 for step in np.eye(3)]
    assert_allclose(forces, [found["reactions"]["xmax"][0], found["reactions"]["ymax"][1], 0], atol=1e-6)
    assert found["strain_energy"] == pytest.approx(energy(stretch))


@pytest.mark.parametrize("more", [{}, {"yield_stress": 1e4}])
@pytest.mark.parametrize(("element", "formulation"), [("hex8", "incompatible"), ("tet4", "full"), ("hex20", "full")])
def test_an_initial_stress_stays_only_where_it_is_held(space, element, formulation, more):
    material = {**STEEL, **more, "formulation": formulation, "initial_stress": [100, 0, 0, 0, 0, 0]}
    held = cube(space, material, pulled(0), element=element)
    assert held["reactions"]["xmax"][0] == pytest.approx(100) and held["max_displacement"] < 1e-10
    free = cube(space, material, element=element)["probes"]["p"]
    assert_allclose(free["displacement"], np.array([-1, 0.3, 0.3]) * 100 / 210000, rtol=1e-6)
    assert free["von_mises"] < 1e-4


def test_an_initial_strain_that_varies_bends_a_sheet_freely(space):
    material = {**STEEL, "initial_strain": ["1e-3 * y", 0, 0, 0, 0, 0]}
    boundary = [PLANES[0], {"at": [0, 0], "displacement": 0}]
    keys = {"materials": [material], "boundary": boundary, "probes": {"p": [4, 0]}}
    found = solve(space, box([4, 1], [3, 2], "quad8"), "plane_stress", **keys).results
    assert found["probes"]["p"]["displacement"][1] == pytest.approx(-1e-3 * 16 / 2)
    assert found["max_von_mises"] < 1e-4


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_rigid_part_turns_far_as_a_stiff_one_does(space, dimension):
    mesh = box([20, 1, 1][:dimension], [10, 1, 1][:dimension], ["quad9", "hex27"][dimension - 2])

    def tip(modulus, *more):
        material = {"youngs_modulus": modulus, "poisson_ratio": 0}
        boundary = [CLAMP, {"group": "xmax", "force": [0, 0.5, 0.2][:dimension]}, *more]
        keys = {"materials": [material], "boundary": boundary, "probes": {"p": [20, 1, 1][:dimension]}}
        physics = ["plane_stress", "elasticity"][dimension - 2]
        return solve(space, mesh, physics, large_deflection=True, **keys).results["probes"]["p"]["displacement"]

    found = tip(1000, {"where": "x > 11.9", "rigid": True})
    assert found[1] > 10
    assert_allclose(found, tip("x > 12 ? 1e7 : 1000"), rtol=1e-3)


def test_a_rigid_face_that_is_guided_tilts_only_a_little(space):
    def rise(end, **keys):
        boundary = [CLAMP, {"group": "xmax", "rigid": True, **end}]
        keys |= {"materials": [STEEL], "boundary": boundary, "probes": {"p": [10, 1]}}
        return solve(space, box([10, 1], [5, 1], "quad8"), "plane_stress", **keys).results["probes"]["p"][
            "displacement"
        ]

    guided = {"displacement": {"y": 0.001}}
    assert_allclose(rise(guided, large_deflection=True), rise(guided), rtol=1e-3)
    assert_allclose(rise({"force": [0, 0]}, large_deflection=True), 0)
    steps = [{"name": "on"}, {"name": "off", "factor": 0}]
    assert_allclose(rise({"force": [0, 200]}, large_deflection=True, load_steps=steps), 0, atol=1e-7)
    with pytest.raises(ValueError, match="hold it at one node"):
        rise({"displacement": {"y": 1}}, large_deflection=True)


@pytest.mark.parametrize(
    ("more", "keys", "message"),
    [
        ({"kinematic_modulus": 1}, {}, "this needs a yield_stress"),
        ({"yield_stress": 1, "kinematic_hardening": [[0, 1]]}, {}, "with a stress of 0"),
        ({"law": "ogden"}, {"large_deflection": True}, "need terms"),
        ({"law": "foam", "terms": [[1, 0]]}, {"large_deflection": True}, "no exponent be 0"),
        ({"initial_stress": [1] * 6}, {"analysis": {"type": "buckling"}}, "an initial stress or strain is for"),
    ],
)
def test_what_has_no_meaning_is_refused(more, keys, message):
    with pytest.raises(ValueError, match=message):
        cube("openmp", {**STEEL, **more}, pulled(0.1), **keys)
