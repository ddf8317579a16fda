import numpy as np
import pytest
from numpy.testing import assert_allclose

import sheaf

NODES = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
CUBE = "*NODE, NSET=ALL\n" + "".join(f"{k}, {x}, {y}, {z}\n" for k, (x, y, z) in enumerate(NODES, 1))
CUBE += """*ELEMENT, TYPE=C3D8I, ELSET=CUBE
1, 1, 2, 3, 4, 5, 6, 7, 8
*NSET, NSET=BASE
1, 2, 3, 4
*NSET, NSET=TOP
5, 6, 7, 8
*BOUNDARY
BASE, 3
1, 1, 2
2, 2
*SOLID SECTION, ELSET=CUBE, MATERIAL=M
*MATERIAL, NAME=M
"""
PRINTS = "*EL PRINT, ELSET=CUBE\nS, PEEQ\n*NODE PRINT, NSET=TOP\nU\n"


@pytest.fixture
def run(tmp_path, space):
    def run_steps(material, *steps):
        (tmp_path / "job.inp").write_text(CUBE + material + "".join(f"*STEP{step}*END STEP\n" for step in steps))
        return sheaf.run(tmp_path / "job.inp", space=space)

    return run_steps


def column(table, name, every):
    return np.array(table[name])[::every]


def test_steps_carry_the_plastic_strain_and_ramp_from_the_last(run):
    result = run(
        "*ELASTIC\n200000, 0.3\n*PLASTIC\n250, 0\n450, 0.1\n",
        "\n*STATIC, DIRECT\n0.5, 1\n*DLOAD\nCUBE, P2, -300\n" + PRINTS,
        "\n*STATIC, DIRECT\n1, 2\n*DLOAD\nCUBE, P2, -100\n",
        "\n*STATIC, DIRECT\n0.5, 1\n*DLOAD, OP=NEW\n",
    )
    assert_allclose(column(result.stresses, "time", 8), [0.5, 1, 2, 3, 3.5, 4])
    assert_allclose(column(result.stresses, "zz", 8), [150, 300, 200, 100, 50, 0], atol=1e-4)
    assert_allclose(column(result.plastic_strains, "value", 8), [0] + [0.025] * 5, atol=1e-8)
    assert result.results["max_displacement"] == pytest.approx(0.025 * np.sqrt(1.5))


def test_nlgeom_lasts_and_an_amplitude_is_followed(run):
    result = run(
        "*ELASTIC\n1000, 0\n*AMPLITUDE, NAME=A\n0, 0.1, 1, 0.5, 2, 0.2\n",
        ", NLGEOM\n*STATIC\n*BOUNDARY\nTOP, 3, 3, 0.1\n" + PRINTS,
        "\n*STATIC, DIRECT\n1, 2\n*BOUNDARY, AMPLITUDE=A\nTOP, 3, 3, 1\n",
    )
    stretch = np.array([1.1, 1.5, 1.2])
    assert_allclose(column(result.stresses, "zz", 8), 500 * stretch * (stretch**2 - 1))


def test_a_rubber_has_the_moduli_of_its_constants(run):
    result = run("*HYPERELASTIC, NEO HOOKE\n1, 0.1\n", "\n*STATIC\n*BOUNDARY\nTOP, 3, 3, 1e-6\n" + PRINTS)
    assert result.stresses["zz"][0] == pytest.approx(1e-6 * 9 * 20 * 2 / 62, rel=1e-4)


def test_radiation_then_tables_in_the_temperature(run):
    material = "*ELASTIC\n2000, 0, 0\n1000, 0, 1000\n*EXPANSION, ZERO=100\n1e-5, 100\n3e-5, 900\n"
    material += "*CONDUCTIVITY\n1, 0\n2, 900\n"
    material += "*PHYSICAL CONSTANTS, ABSOLUTE ZERO=-273.15, STEFAN BOLTZMANN=5.67e-8\n"
    material += "*INITIAL CONDITIONS, TYPE=TEMPERATURE\nALL, 300\n"
    result = run(
        material,
        "\n*HEAT TRANSFER, STEADY STATE\n*RADIATE\nCUBE, R2, 500, 0.8\n",
        "\n*STATIC\n*BOUNDARY\nTOP, 3\n" + PRINTS,
    )
    assert result.stresses["zz"][0] == pytest.approx(-1500 * (2e-5 * 400 - 1.5e-5 * 200))


def test_increments_stop_at_the_peak_of_an_amplitude(run):
    result = run(
        "*ELASTIC\n200000, 0.3\n*PLASTIC\n250, 0\n450, 0.1\n*AMPLITUDE, NAME=A\n0, 0, 0.37, 1, 1, 0\n",
        "\n*STATIC\n*DLOAD, AMPLITUDE=A\nCUBE, P2, -300\n" + PRINTS,
    )
    assert result.results["peaks"]["plastic_strain"]["value"] == pytest.approx(0.025)


def test_a_spin_pulls_harder_as_the_body_stretches(run):
    step = ", NLGEOM\n*STATIC\n*BOUNDARY\nALL, 1, 2\n*DLOAD\nCUBE, CENTRIF, 1, 0, 0, 0, 1, 0, 0\n"
    found = run("*ELASTIC\n3, 0\n*DENSITY\n1\n", step).results
    assert found["total_load"][2] == pytest.approx((1 + found["max_displacement"]) / 2)
