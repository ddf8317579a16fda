import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import sheaf
from bodies import STEEL, box, solve
from problems import ROOT

SLAB = box([1, 0.1], [20, 1], "quad9")
ENDS = [{"group": "xmin", "value": 0}, {"group": "xmax", "value": 1}]
MIDDLE = {"middle": [0.5, 0]}
LUMP = box([1, 1], [1, 1], "quad4")


def middle(result):
    return result.results["probes"]["middle"]["value"]


def test_nafems_t2(space):
    found = sheaf.run(ROOT / "inputs/fem/radiation.yaml", space=space).results
    # The root of 556 (1000 - T) = 0.98 * 5.67e-8 (T^4 - 300^4), by SciPy's brentq.
    assert found["probes"]["face"]["value"] == pytest.approx(927.0076, abs=1e-4)
    assert found["total_reaction"] == pytest.approx(-found["total_load"])


def test_radiation_in_celsius(space):
    boundary = [
        {"group": "xmin", "value": 726.85},
        {"group": "xmax", "radiation": {"emissivity": 0.98, "ambient": 26.85}},
    ]
    keys = {"conductivity": 556, "stefan_boltzmann": 5.67e-8, "boundary": boundary, "absolute_zero": -273.15}
    assert solve(space, SLAB, "heat", **keys).results["min"] == pytest.approx(927.0076 - 273.15, abs=1e-4)
    boundary[0]["value"] = -300
    with pytest.raises(ValueError, match="absolute zero"):
        solve(space, SLAB, "heat", **keys)


@pytest.mark.parametrize(
    "conductivity",
    [
        "1 + T",
        {"table": [[-1, 0], [3, 4]]},
        "exp(log(1 + T)) * (x >= 0 && y != 7 || 0) + 0 * sign(T)",
        "T < -5 ? 9 : -(-1 - min(T, 8, 9)) + max(-2, 0) + rint(0.2)",
        "sqrt(avg(1, 1 + 4 * T + 2 * T**2)) * log2(2) * log10(10) * (+1)",
    ],
)
def test_a_conductivity_of_the_temperature(space, conductivity):
    result = solve(space, SLAB, "heat", conductivity=conductivity, boundary=ENDS, probes=MIDDLE)
    # T = sqrt(1 + 3 x) - 1.
    assert middle(result) == pytest.approx(0.5811388, abs=2e-7)
    assert result.results["reactions"]["xmax"] == pytest.approx(1.5 * 0.1)
    assert result.results["probes"]["middle"]["flux"][0] == pytest.approx(-1.5, rel=1e-3)
    assert result.results["newton_iterations"] <= 5


def test_bratu_has_a_solution_only_below_its_fold(space):
    keys = {"boundary": [{**end, "value": 0} for end in ENDS], "probes": MIDDLE}
    # The closed form 2 ln cosh(a / 4), where a is the lesser root of a = sqrt(2) cosh(a / 4).
    assert middle(solve(space, SLAB, "poisson", source="exp(T)", **keys)) == pytest.approx(0.14053921, abs=1e-7)
    with pytest.raises(sheaf.NumericsError):
        solve(space, SLAB, "poisson", source="4 * exp(T)", **keys)


@pytest.mark.parametrize("tolerance", [1e-4, 1e-7])
def test_a_lump_cools_as_its_equation_says(space, tolerance):
    result = solve(
        space,
        LUMP,
        "heat",
        materials=[{"conductivity": 1, "density": 2, "specific_heat": "300 + T"}],
        source={"table": [[0, 0], [2000, 4000]]},
        boundary=[
            {
                "exterior": True,
                "flux": "-T / 4 + t",
                "radiation": {"emissivity": "0.5 + T / 1e4", "ambient": 300},
                "convection": {"coefficient": "abs(T - 300)^0.25", "ambient": 300},
            }
        ],
        time={"end": 50, "initial": 1200, "tolerance": tolerance},
        probes=MIDDLE,
    )

    def rate(t, u):
        radiated = (0.5 + u / 1e4) * 5.670374419e-8 * (u**4 - 300**4)
        return (2 * u + 4 * (t - u / 4 - radiated - (u - 300) ** 1.25)) / (2 * (300 + u))

    exact = solve_ivp(rate, (0, 50), [1200], rtol=1e-12, t_eval=np.linspace(0, 50, 101)).y[0]
    assert_allclose(result.probes["T(middle)"], exact, atol=900 * 3 * tolerance ** (2 / 3))


@pytest.mark.parametrize(
    "melting",
    [  # Each peak holds 100, over a specific heat of 1.
        {"table": [[9, 1], [10, 101], [11, 1]]},
        "1 + 400 / sqrt(pi) * exp(-((T - 10) / 0.25)^2)",
        "1 + 200 * exp(2 * T - 36) / (1 + exp(2 * T - 36))^2",
        "abs(T - 12) < 0.5 ? 101 : 1",
    ],
)
def test_latent_heat_is_kept_whatever_the_step(space, melting):
    materials = [{"conductivity": 1, "density": 1, "specific_heat": melting}]
    result = solve(space, LUMP, "heat", materials=materials, source=1, time={"end": 130, "step": 65}, probes=MIDDLE)
    assert middle(result) == pytest.approx(30)


@pytest.mark.parametrize("side", "<>")
def test_latent_heat_in_half_of_a_body(space, side):
    melting = f"1 + (x {side} 0.5) * 400 / sqrt(pi) * exp(-((T - 10) / 0.25)^2)"
    given = {"materials": [{"conductivity": 1e6, "density": 1, "specific_heat": melting}], "source": 1}
    with pytest.warns(sheaf.SheafWarning, match="may pass over a narrow peak"):
        result = solve(space, SLAB, "heat", **given, time={"end": 130, "step": 65}, probes=MIDDLE)
    assert middle(result) == pytest.approx(130 - 100 / 2)


def test_radiation_then_a_modulus_of_the_temperature(space):
    material = {**STEEL, "youngs_modulus": {"table": [[0, 2e5], [1000, 1e5]]}, "conductivity": 1}
    found = solve(
        space,
        SLAB,
        "plane_stress",
        materials=[material],
        heat={"boundary": [{"exterior": True, "radiation": {"emissivity": 1, "ambient": 500}}]},
        boundary=[
            {"group": "xmin", "symmetry": True},
            {"group": "ymin", "symmetry": True},
            {"group": "xmax", "pressure": -150},
        ],
        probes=MIDDLE,
    ).results
    assert found["probes"]["middle"]["displacement"][0] == pytest.approx(0.5e-3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"conductivity": {"table": [[1, 1], [0, 2]]}}, "rise|rising"),
        ({"conductivity": "1 + T + t"}, "t has no meaning"),
        ({"conductivity": "min(" * 30 + "T" + ", 1)" * 30}, "too deeply"),
        ({"boundary": [{"group": "xmin", "value": "T"}]}, "may depend on the temperature"),
        ({"newton": {"tolerance": 1e-3}}, "no effect on a linear problem"),
        ({"source": "T", "increments": {"first": 1}}, "which this is not"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(ValueError, match=message):
        solve("openmp", SLAB, "poisson", **{"boundary": ENDS, **keys})


def test_a_pulse_needs_a_step(space):
    keys = {
        "materials": [{"conductivity": 1, "density": 1, "specific_heat": 1}],
        "source": "t > 1.2 && t < 1.7 ? 2 : 0",
    }
    with pytest.warns(sheaf.SheafWarning, match="pulse"):
        solve(space, LUMP, "heat", time={"end": 100}, **keys)
    found = solve(space, LUMP, "heat", time={"end": 4, "step": 0.25, "tolerance": 1e-5}, **keys).results
    assert found["max"] == pytest.approx(1, abs=1e-3)
