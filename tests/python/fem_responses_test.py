"""Dashpots, supports that move, periodic loads, and waves."""

from contextlib import nullcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sheaf
from bodies import CLAMP, box, solve
from problems import ROOT
from sheaf.fem import Model

pytestmark = pytest.mark.filterwarnings("ignore:.*cells of the first order")
LIGHT = [{"youngs_modulus": 1000, "poisson_ratio": 0.25, "density": 2}]
BLOCK = box([4, 1], [3, 1], "quad4")
ALL = 12  # modes
DASHPOTS = [
    {"from": [4, 1], "direction": [0, 2], "coefficient": 3},
    {"from": [0, 0], "to": [4, 1], "coefficient": 20},
]


def block(space, *boundary, **keys):
    keys = {"materials": LIGHT, "boundary": list(boundary), "probes": {"p": [4, 1]}, **keys}
    return solve(space, BLOCK, "plane_stress", **keys)


def tip_response(frequency, ground=3, mass_damping=0.0, shaken=False):
    """To a unit force across the tip, or a unit motion of the root."""
    model = Model(BLOCK, "plane_stress", materials=LIGHT, boundary=[CLAMP])
    stiffness, mass = model.stiffness().toarray(), model.mass().toarray()
    root, tip = (2 * int(np.argmin(np.abs(model.points - at).sum(axis=1))) for at in ([0, 0, 0], [4, 1, 0]))
    across, along = np.zeros((2, len(mass)))
    across[tip + 1] = 1
    along[[root, root + 1, tip, tip + 1]] = np.array([-4, -1, 4, 1]) / np.sqrt(17)
    damping = ground * np.outer(across, across) + 20 * np.outer(along, along) + mass_damping * mass
    w = 2 * np.pi * frequency
    dynamic = stiffness - w * w * mass + 1j * w * damping
    fixed = model.fixed()[0]
    free = np.setdiff1d(np.arange(len(mass)), fixed)
    force = -dynamic[:, fixed] @ (fixed % 2) if shaken else across
    return np.linalg.solve(dynamic[np.ix_(free, free)], force[free]) @ across[free]


def phasors(result):
    return result.probes["uy(p)"] * np.exp(1j * np.radians(result.probes["phase of uy(p)"]))


@pytest.mark.parametrize("shaken", [False, True])
def test_dashpots_couple_the_modes_of_a_harmonic_response(space, shaken):
    boundary = [{**CLAMP, "displacement": [0, 1]}] if shaken else [CLAMP, {"at": [4, 1], "force": [0, 1]}]
    dashpots = [{**DASHPOTS[0], "coefficient": [[0.2, 1], [0.6, 5]]}, DASHPOTS[1]]
    damping = {"mass": 0.4, "absolute": True}
    analysis = {"type": "harmonic", "count": ALL, "frequencies": [0.1, 0.3, 1.5], "damping": damping}
    wanted = [tip_response(f, c, 0.4, shaken) for f, c in [(0.1, 1), (0.3, 2), (1.5, 5)]]
    assert_allclose(phasors(block(space, *boundary, dashpots=dashpots, analysis=analysis)), wanted, rtol=1e-5)


@pytest.mark.parametrize("shaken", [False, True])
@pytest.mark.parametrize("way", ["modes", "hht", "nonlinear"])
def test_steps_in_time_settle_to_the_harmonic_response(space, way, shaken):
    wave = [0, "1e-4 * sin(0.5 * pi * t) * (t < 1 ? sin(0.5 * pi * t) : 1)"]
    boundary = [{**CLAMP, "displacement": wave}] if shaken else [CLAMP, {"at": [4, 1], "force": wave}]
    analysis = {"type": "dynamic", "damping": {"mass": 2, "absolute": True}}
    analysis |= {"method": "modes", "count": ALL} if way == "modes" else {}
    keys = {"analysis": analysis, "time": {"end": 12, "step": 0.04}, "large_deflection": way == "nonlinear"}
    with pytest.warns(sheaf.SheafWarning, match="dashpots") if way == "nonlinear" else nullcontext():
        found = block(space, *boundary, dashpots=DASHPOTS, **keys).probes[-100:]
    wanted = 1e-4 * (tip_response(0.25, 3, 2, shaken) * np.exp(0.5j * np.pi * found["time"].to_numpy())).imag
    assert_allclose(found["uy(p)"], wanted, atol=3e-3 * np.abs(wanted).max())


def test_modes_damp_only_the_motion_relative_to_the_supports(space):
    analysis = {"type": "dynamic", "method": "modes", "count": 3, "damping": {"mass": 4}}
    result = block(space, {**CLAMP, "displacement": [0, "t"]}, analysis=analysis, time={"end": 20, "step": 0.5})
    assert result.results["probes"]["p"]["displacement"][1] == pytest.approx(20, abs=1e-3)
    assert result.results["kinetic_energy"] == pytest.approx(8 / 2, rel=1e-3)


@pytest.mark.parametrize("shaken", [False, True])
def test_a_periodic_load_is_the_sum_of_its_harmonics(space, shaken):
    shape = [0, "0.5 + cos(2 * pi * t) + 2 * sin(6 * pi * t)"]
    boundary = [{**CLAMP, "displacement": shape}] if shaken else [CLAMP, {"at": [4, 1], "force": shape}]
    analysis = {"type": "harmonic", "count": ALL, "frequencies": [0.2], "harmonics": 5}
    turns = np.exp(2j * np.pi * np.arange(20) / 20)
    wanted = sum(c * tip_response(0.2 * k, shaken=shaken) * turns**k for k, c in [(0, 0.5), (1, 1), (3, -2j)]).real
    peak = np.argmax(np.abs(wanted))
    found = phasors(block(space, *boundary, dashpots=DASHPOTS, analysis=analysis))
    assert found[0] == pytest.approx(wanted[peak] / turns[peak], rel=1e-5)


def test_the_modes_must_reach_the_highest_harmonic(space):
    load = {"at": [4, 1], "force": [0, "sin(40 * pi * t)"]}
    analysis = {"type": "harmonic", "count": 1, "frequencies": [0.05], "harmonics": 20}
    with pytest.warns(sheaf.SheafWarning, match="1.5 times the highest harmonic"):
        block(space, CLAMP, load, analysis=analysis)


def test_modes_take_convection_but_no_body_force(space):
    modes = {"type": "modes", "count": 1}
    with pytest.warns(sheaf.SheafWarning, match="loads do not change the modes"):
        block(space, CLAMP, body_force=[0, 1], analysis=modes)
    end = {"group": "xmax", "convection": {"coefficient": 1, "ambient": 0}}
    found = solve(space, box([1, 0.1], [10, 1], "quad9"), "poisson", boundary=[end], analysis=modes).results
    assert 2 * np.pi * found["frequencies"][0] == pytest.approx(0.8603336)  # the first root of w tan(w) = 1


def test_the_modes_of_a_room(space):
    with pytest.warns(sheaf.SheafWarning, match="frequency 0"):
        result = sheaf.run(ROOT / "inputs/fem/room.yaml", space=space, report=True)
    orders = np.indices((4, 3, 2)).reshape(3, -1).T
    wanted = np.sort(343 / 2 * np.linalg.norm(orders / [5, 4, 2.5], axis=1))[:8]
    assert_allclose(result.results["frequencies"], wanted, rtol=1e-3)


def test_waves_on_a_string(space):
    keys = {"materials": [{"conductivity": 8, "density": 2}], "probes": {"p": [1, 0]}}
    mesh = box([1, 0.1], [10, 1], "quad9")
    analysis = {"type": "harmonic", "count": 20, "frequencies": [0.3, 0.8]}
    steady = solve(space, mesh, "poisson", boundary=[{"group": "xmin", "value": 3}], analysis=analysis, **keys)
    assert_allclose(steady.response["max"], 3 / np.abs(np.cos(np.pi * np.array([0.3, 0.8]))), rtol=2e-3)
    keys |= {"boundary": [{"group": "xmin", "value": 0}], "time": {"end": 1.3, "step": 0.01, "initial": "sin(pi*x/2)"}}
    for method in ("modes", "hht"):
        swing = solve(space, mesh, "poisson", analysis={"type": "dynamic", "method": method}, **keys).probes
        assert_allclose(swing["u(p)"], np.cos(np.pi * swing["time"]), atol=1e-3)


def test_waves_refuse_a_stiffness_that_changes_in_time():
    end = {"group": "xmax", "convection": {"coefficient": "1 + t", "ambient": 0}}
    with pytest.raises(ValueError, match="boundary.0: waves have one stiffness"):
        solve("openmp", BLOCK, "poisson", boundary=[end], analysis={"type": "dynamic"}, time={"end": 1, "step": 1})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"dashpots": DASHPOTS, "analysis": {"type": "modes"}}, "a dashpot has no effect"),
        (
            {
                "dashpots": [{**DASHPOTS[0], "coefficient": [[1, 1], [0, 1]]}],
                "analysis": {"type": "harmonic", "frequencies": [1]},
            },
            "the frequencies must rise",
        ),
        ({"analysis": {"type": "modes", "harmonics": 3}}, "this has no effect"),
    ],
)
def test_what_has_no_meaning_is_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        block("openmp", CLAMP, **keys)
