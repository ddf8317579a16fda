import gzip
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sheaf
from problems import ROOT

STRIP = (ROOT / "inputs/fem/strip.inp").read_text()
MODEL = STRIP[: STRIP.index("*STEP")]
STRETCH = 100 * 100 / 210000
SPRINGS = "*NODE, NSET=FAR\n7, 200, 0\n8, 200, 10\n*ELEMENT, TYPE=SPRINGA, ELSET=S\n3, 3, 7\n4, 6, 8\n"
STIFFNESS = "*SPRING, ELSET=S\n\n21000\n"  # The two together are as stiff as the strip.
CUBE = """*Part, name=Cube
*Node
1, 0, 0, 0
2, 1, 0, 0
3, 1, 1, 0
4, 0, 1, 0
5, 0, 0, 1
6, 1, 0, 1
7, 1, 1, 1
8, 0, 1, 1
*Element, type=C3D8I
1, 1, 2, 3, 4,
   5, 6, 7, 8
*Elset, elset=All
1,
*Nset, nset=Base, generate
1, 4, 1
*Surface, name=Top
All, S2
*Surface, name=Bottom
All, S1
*Solid Section, elset=All,
   material="Soft one"
,
*End Part
*Assembly, name=Assembly
*Instance, name=Low, part=Cube
*End Instance
*Instance, name=High, part=Cube
1, 0, 1
1, 0, 0, 1, 0, 1, 90
*End Instance
*Node
1, 0.5, 0.5, 3
*Nset, nset=Handle
1
*Nset, nset=Corner, instance=High
7
*Tie, name=Glue
High.Bottom, Low.Top
*Coupling, constraint name=Grip, ref node=Handle, surface=High.Top
*KIND
*End Assembly
*Material, name="Soft one"
*Elastic
120, 0
*Boundary
Low.Base, ENCASTRE
*Step, name=Load, nlgeom=NO
*Static
LOAD
*Node Print, nset=Handle
U, RF
*Output, field, variable=PRESELECT
*End Step
"""

pytestmark = pytest.mark.filterwarnings("ignore::sheaf.SheafWarning")


@pytest.fixture
def run(tmp_path):
    def run_text(text, space="openmp"):
        (tmp_path / "job.inp").write_bytes(text.encode())
        return sheaf.run(tmp_path / "job.inp", space=space)

    return run_text


def step(procedure, *lines):
    return "\n".join(["*STEP", procedure, *lines, "*NODE PRINT, NSET=ALL", "U, NT", "*END STEP", ""])


def at_node(table, node, column):
    return table[table["node"] == str(node)][column].to_numpy()


def test_the_example_prints_its_steps(run, space):
    result = run(STRIP, space)
    pulled, modes = result.results["deck_steps"]
    assert_allclose(pulled["reactions"]["ROOT"], [-2000, 0], atol=1e-8)
    assert result.results["frequencies"] == modes["frequencies"] and len(modes["frequencies"]) == 3
    assert at_node(result.displacements, 3, "x")[0] == pytest.approx(STRETCH)
    assert at_node(result.forces, 4, "x")[0] == pytest.approx(-1000)
    assert_allclose(result.stresses.query("step == 1")["xx"], [100] * 8)


@pytest.mark.parametrize(
    "change",
    [
        str.lower,
        lambda text: "\ufeffA title\n" + text.replace("\n", " \r\n\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(", ", "\t,  ").replace("210000", "2.1D+05").replace("SOLID SECTION", "SolidSection"),
        lambda text: text.replace("TYPE=CPS4I, ", "\nTYPE=CPS4I,\n").replace(
            "1, 1, 2, 5, 4", "1, 1, 2,\n** note\n5, 4,"
        ),
        lambda text: text.replace("NSET=ROOT\n1, 4", "NSET=ROOT, GENERATE\n1, 4, 3"),
        lambda text: text.replace("2, 2, 3, 6, 5", "2, 3, 2, 5, 6").replace("2, S2", "2, S4"),
        lambda text: text.replace("*DSLOAD\nEND, P, -100", "*DLOAD\n2, P2, -40\n*CLOAD\n3, 1, 600\n6, 1, 600"),
    ],
)
def test_other_spellings_give_the_same(run, change):
    assert at_node(run(change(STRIP)).displacements, 3, "x")[0] == pytest.approx(STRETCH)


def test_includes_and_their_limit(run, tmp_path):
    start, end = STRIP.index("1, 0, 0"), STRIP.index("*NSET")
    (tmp_path / "Mesh part.inp.gz").write_bytes(gzip.compress(STRIP[start:end].encode()))
    result = run(STRIP[:start] + '*INCLUDE, INPUT="Mesh part.inp.gz"\n' + STRIP[end:])
    assert set(result.summary["input"]["checksums"]) == {"job.inp", "Mesh part.inp.gz"}
    with pytest.raises(ValueError, match="job.inp:1: files are included more deeply than the limit of 16"):
        run("*INCLUDE, INPUT=job.inp\n")


def test_all_that_is_lacking_is_listed_at_once(run):
    text = STRIP.replace("*DENSITY", "*CREEP\n250, 0\n*DENSITY").replace("NAME=PULL", "SHOCK").replace("CPS4I", "S4R")
    with pytest.raises(ValueError, match="sheaf lacks 5 things") as caught:
        run(text.replace("END, P,", "END, TRVEC,").replace("*ELASTIC", "*PLASTIC\n1, 0, 0\n1, 0, 9\n*ELASTIC"))
    assert re.findall(r"\n  .*job.inp:(\d+): (.*)", str(caught.value)) == [
        ("9", "the element 'S4R'"),
        ("17", "'*PLASTIC' that depends on the temperature"),
        ("22", "the keyword '*CREEP'"),
        ("31", "'*STEP' with 'SHOCK'"),
        ("34", "'*DSLOAD' with the label 'TRVEC'"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2, 2, 3, 6, 5", "2, 2, 3, 7, 5", ":11: there is no node '7'"),
        ("2, 2, 3, 6, 5", "2, 2, 3, 6", ":11: a CPS4I element has 4 nodes, but this one ends after 3"),
        ("5, 50, 10", "5, 50 10", ":7: '50 10' is not a number.*commas"),
        ("ROOT, 1", "ROT, 1", ":24: there is no node set 'ROT'"),
        ("210000, 0.3", "210000, 0.7", ":16: the Poisson ratio must lie"),
        ("1, 2\n*STEP", "*STEP", ":26: the body is free to move: translation along y"),
        ("3\n*END STEP", "3", ":36: this step has no \\*END STEP"),
        ("2, S2", "2, S5", ":15: element 2 is a CPS4I, which has no face 5"),
    ],
)
def test_faults_name_their_line(run, old, new, message):
    with pytest.raises(ValueError, match="job.inp" + message):
        run(STRIP.replace(old, new))


def test_loads_last_until_they_are_replaced(run):
    text = MODEL + "*AMPLITUDE, NAME=RISE\n0, 0, 2, 1\n"
    text += step("*STATIC", "*DSLOAD, AMPLITUDE=RISE", "END, P, -100")
    text += step("*STATIC", "*CLOAD", "3, 1, 1000", "6, 1, 1000")
    text += step("*STATIC", "*DSLOAD", "END, P, -200")
    text += step("*STATIC", "*DSLOAD, OP=NEW", "*CLOAD, OP=NEW", "*BOUNDARY, FIXED", "3, 1", "6, 1")
    assert_allclose(at_node(run(text).displacements, 3, "x"), np.array([0.5, 1.5, 3, 3]) * STRETCH)


@pytest.mark.parametrize(
    ("between", "left"),
    [
        ("*STEP\n*FREQUENCY\n1", 3),
        ("*STEP, PERTURBATION\n*STATIC", 2),
        ("*STEP\n*BUCKLE\n1\n*DSLOAD\nEND, P, 50", -0.5),
    ],
)
def test_the_loads_that_calculix_keeps_through_a_perturbation(run, between, left):
    first = step("*STATIC", "*CLOAD", "3, 1, 1000", "6, 1, 1000", "*DSLOAD", "END, P, -200")
    result = run(MODEL + first + between + "\n*END STEP\n" + step("*STATIC"))
    assert at_node(result.displacements, 3, "x")[-1] == pytest.approx(left * STRETCH)


@pytest.mark.parametrize("removal", ["REMOVE ALL", "REMOVE\n3, 1"])
def test_a_later_step_removes_an_equation(run, removal):
    text = MODEL + "*EQUATION\n2\n3, 1, 1, 2, 1, -1\n" + step("*STATIC", "*DSLOAD", "END, P, -100")
    table = run(text + step("*STATIC", "*EQUATION, " + removal)).displacements
    assert_allclose(at_node(table, 3, "x"), [at_node(table, 2, "x")[0], STRETCH])


def test_gravity_without_a_set_acts_on_all(run):
    result = run(MODEL + step("*STATIC", "*DLOAD", ", GRAV, 1e4, 1, 0, 0"))
    assert result.results["total_load"][0] == pytest.approx(1e4 * 7.85e-9 * 2000)


def test_increments_keep_below_their_maximum_with_a_note(run):
    with pytest.warns(sheaf.SheafWarning, match="keeps them at 1e-06"):
        result = run(MODEL + step("*DYNAMIC", "1e-5, 2e-5, 1e-9, 1e-6", "*CLOAD", "3, 1, 1"))
    assert result.results["steps"] == 20


def test_a_heat_step_strains_the_next(run, space):
    text = (
        MODEL.replace("*DENSITY", "*CONDUCTIVITY\n50\n*EXPANSION\n1e-5\n*DENSITY")
        + "*INITIAL CONDITIONS, TYPE=TEMPERATURE\nALL, 20\n"
    )
    result = run(text + step("*HEAT TRANSFER, STEADY STATE", "*FILM", "2, F2, 120, 3") + step("*STATIC"), space)
    assert_allclose(result.temperatures["value"], 120)
    assert at_node(result.displacements, 3, "x") == pytest.approx([0.1])


def test_a_dynamic_step_goes_on_from_the_last(run, space):
    load = ["*CLOAD", "3, 1, 1000", "6, 1, 1000"]
    modes = MODEL + "*STEP\n*FREQUENCY\n9\n*END STEP\n"
    whole = run(modes + step("*MODAL DYNAMIC", "1e-6, 4e-5", *load), space)
    halves = run(modes + step("*MODAL DYNAMIC", "1e-6, 2e-5", *load) + step("*MODAL DYNAMIC", "1e-6, 2e-5"), space)
    direct = run(MODEL + step("*DYNAMIC, DIRECT, ALPHA=0", "5e-8, 4e-5", *load), space)
    assert_allclose(at_node(halves.displacements, 3, "x"), at_node(whole.displacements, 3, "x"), rtol=1e-6)
    assert_allclose(direct.displacement, whole.displacement, atol=1e-3 * STRETCH)


@pytest.mark.parametrize("kind", ["Kinematic", "Distributing"])
def test_instances_ties_and_couplings(run, space, kind):
    def handle(*load):
        result = run(CUBE.replace("KIND", kind).replace("LOAD", "\n".join(load)), space)
        return [table.iloc[0][["x", "y", "z"]].to_numpy(float) for table in (result.displacements, result.forces)]

    assert_allclose(handle("*Cload", "Handle, 3, 6")[0], [0, 0, 0.1], atol=1e-9)
    assert_allclose(handle("*Boundary", "Handle, 3, 3, 0.1")[1], [0, 0, 6], atol=1e-7)
    assert_allclose(handle("*Cload", "Handle, 5, 1")[0], [0.2 + 0.2, 0, 0], atol=1e-8)


def test_a_spring_to_a_node_outside_the_body(run):
    spring = SPRINGS + STIFFNESS
    result = run(MODEL + spring + step("*STATIC", "*BOUNDARY", "7, 1, 1, 0.2", "8, 1, 1, 0.2"))
    assert at_node(result.displacements, 3, "x") == pytest.approx([0.1])
    with pytest.raises(ValueError, match="degree of freedom 1 of node 7 belongs to no solid element"):
        run(MODEL + spring + step("*STATIC"))


@pytest.mark.parametrize(
    ("axes", "moved"), [("0, 1, 0, -1, 0, 0", (0, -0.2)), ("3, 4, 0, -4, 3, 0", (0.12, -0.16))]
)
def test_a_node_outside_the_body_is_held_along_its_own_axes(run, axes, moved):
    text = MODEL + SPRINGS + STIFFNESS + f"*TRANSFORM, NSET=FAR\n{axes}\n"
    held = [f"FAR, {k}, {k}, {value}" for k, value in enumerate(moved, 1)]
    table = run(text + step("*STATIC", "*BOUNDARY", *held, "*NODE PRINT, NSET=FAR", "U")).displacements
    assert at_node(table, 3, "x") == pytest.approx([0.1])
    assert [at_node(table, 7, axis)[0] for axis in "xy"] == pytest.approx(moved)


def test_a_later_stiffness_replaces_an_earlier(run):
    text = MODEL + SPRINGS + STIFFNESS.replace("21000", "5000") + STIFFNESS
    result = run(text + step("*STATIC", "*BOUNDARY", "FAR, 1, 1, 0.2"))
    assert at_node(result.displacements, 3, "x") == pytest.approx([0.1])


def two_couplings(kind):
    return "*NODE\n7, 100, 5\n" + "".join(
        f"*SURFACE, NAME=S{node}, TYPE=NODE\n{node}\n*COUPLING, REF NODE=7, SURFACE=S{node}\n*{kind}\n"
        for node in (3, 6)
    )


@pytest.mark.parametrize("procedure", ["*STEP", "*STEP, NLGEOM"])
def test_kinematic_couplings_of_one_node_are_one_body(run, procedure):
    text = MODEL.replace("210000, 0.3", "210000, 0") + two_couplings("KINEMATIC")
    table = run(text + step("*STATIC", "*CLOAD", "7, 1, 2").replace("*STEP", procedure)).displacements
    assert [at_node(table, node, "x")[-1] for node in (3, 6)] == pytest.approx([STRETCH / 1000] * 2, rel=1e-5)


def test_a_support_moves_on_from_where_its_amplitude_left_it(run):
    text = MODEL + two_couplings("KINEMATIC") + "*AMPLITUDE, NAME=A, TIME=TOTAL TIME\n0, 0, 10, 1\n"
    text += step("*STATIC", "*BOUNDARY, AMPLITUDE=A", "7, 1, 1, 1").replace("*STEP", "*STEP, NLGEOM")
    table = run(text + step("*STATIC, DIRECT", "0.5, 1", "*BOUNDARY", "7, 1, 1, 0.2")).displacements
    assert_allclose(at_node(table, 3, "x"), [0.1, 0.15, 0.2], rtol=1e-3)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (SPRINGS + step("*STATIC"), "element 3 is in no *SPRING"),
        ("*ELEMENT, TYPE=MASS\n3, 3\n" + step("*STATIC"), "element 3 is in no *MASS"),
        ("*ELEMENT, TYPE=CPS4I\n3, 1, 2, 5\n4, 2, 3, 6, 5\n" + step("*STATIC"), "has 4 nodes, but this one has more"),
        (two_couplings("DISTRIBUTING") + step("*STATIC"), "a reference node that is shared"),
        (
            "*NODE, NSET=R\n7, 120, 5\n*NSET, NSET=R\n3, 6\n*RIGID BODY, NSET=R\n"
            + step("*STATIC", "*BOUNDARY", "7, 1"),
            "is held or joined to more, such as 7",
        ),
        (2 * step("*STATIC", "*AMPLITUDE, NAME=A", "0, 1"), "an earlier '*AMPLITUDE' has the name 'A'"),
        ("*MATERIAL, NAME=STEEL\n*ELASTIC\n1\n" + step("*STATIC"), "an earlier '*MATERIAL' has the name 'STEEL'"),
        (step("*STATIC") + step("*STATIC", "*ELASTIC", "1"), "must follow a *MATERIAL"),
        (SPRINGS + step("*STATIC") + step("*STATIC", STIFFNESS), "'*SPRING' after the first step"),
        ("*CYCLIC HARDENING\n1, 0\n" + step("*STATIC"), "needs *PLASTIC"),
        (step("*STATIC", "*DLOAD", "STRIP, BZ, 1"), "out of the plane"),
        (step("*STATIC", "1, -1"), "cannot be negative"),
        (step("*DYNAMIC", "1, 1", "*MODAL DAMPING", "1, 3, 0.5"), "has no modes to damp"),
    ],
)
def test_what_would_have_no_effect_or_the_wrong_one_is_refused(run, more, message):
    with pytest.raises(ValueError, match=r"job.inp:\d+: .*" + re.escape(message)):
        run(MODEL + more)


def test_a_deck_as_a_mesh(tmp_path):
    (tmp_path / "part.INP").write_text(STRIP.replace("*STATIC", "*VISCO"))
    boundary = [{"group": "root", "value": 0}, {"group": "End", "flux": 2}]
    keys = {
        "problem": "fem",
        "physics": "heat",
        "materials": [{"group": "strip", "conductivity": 4}],
        "boundary": boundary,
    }
    assert sheaf.run({**keys, "mesh": tmp_path / "part.INP"}).results["max"] == pytest.approx(50)
    with pytest.raises(ValueError, match="physics: a deck has its own model"):
        sheaf.run({**keys, "deck": tmp_path / "part.INP"})


def test_energies_and_volumes_of_each_element(run, space):
    text = MODEL + "*STEP\n*STATIC\n*DSLOAD\nEND, P, -100\n*EL PRINT, ELSET=STRIP, TOTALS=YES\nENER, ELSE, EVOL\n"
    result = run(text + "*END STEP\n*STEP\n", space)
    density = 100**2 / 210000 / 2
    assert_allclose(result.energy_densities["value"], [density] * 8)
    assert list(result.volumes["element"]) == ["1", "2", "total"]
    assert_allclose(result.volumes["value"], [1000, 1000, 2000])
    assert_allclose(result.energies["value"], density * result.volumes["value"])


def test_a_section_changes_from_a_step_on(run):
    text = MODEL + "*MATERIAL, NAME=SOFT\n*ELASTIC\n70000, 0.1\n" + step("*STATIC", "*DSLOAD", "END, P, -100")
    text += step("*STATIC", "*CHANGE SOLID SECTION, ELSET=2, MATERIAL=SOFT") + step("*STATIC")
    assert_allclose(at_node(run(text).displacements, 3, "x"), np.array([1, 2, 2]) * STRETCH)


def test_a_mass_is_that_at_the_initial_temperature(run):
    text = MODEL.replace("7.85e-9", "8e-9, 0\n6e-9, 100") + "*INITIAL CONDITIONS, TYPE=TEMPERATURE\nALL, 25\n"
    modes = "*STEP\n*FREQUENCY\n1\n*END STEP\n"
    assert run(text + modes).results["mass"] == pytest.approx(7.5e-9 * 2000)
    with pytest.raises(ValueError, match="not uniform"):
        run(text + "3, 50\n" + modes)


@pytest.mark.parametrize(
    "state",
    [
        "STRESS\nSTRIP, -100\n",
        "STRESS\n" + "".join(f"{k // 4 + 1}, {k % 4 + 1}, -100, 0, 0, 0, 0, 0\n" for k in range(8)),
        "PLASTIC STRAIN\n" + "".join(f"2, {k + 1}, {2 * STRETCH / 100}, 0, 0, 0, 0, 0\n" for k in range(4)),
    ],
)
def test_an_initial_state_is_released(run, space, state):
    result = run(MODEL + "*INITIAL CONDITIONS, TYPE=" + state + step("*STATIC"), space)
    assert at_node(result.displacements, 3, "x") == pytest.approx([STRETCH])


def test_an_initial_stress_stiffens_the_modes_only_after_a_static_step(run):
    held = MODEL + "3, 1\n6, 1\n4, 2\n*INITIAL CONDITIONS, TYPE=STRESS\nSTRIP, 500\n"
    modes = "*STEP, PERTURBATION\n*FREQUENCY\n1\n*END STEP\n"
    with pytest.warns(sheaf.SheafWarning, match="leaves out the initial stresses"):
        (slack,) = run(held + modes).results["frequencies"]
    (taut,) = run(held + step("*STATIC") + modes).results["frequencies"]
    # By Rayleigh's quotient, for a beam that is clamped at one end and guided at the other.
    assert taut**2 - slack**2 == pytest.approx(3.08 * 500 / 7.85e-9 / (200 * np.pi) ** 2, rel=0.05)


def test_a_dashpot_lets_the_strip_creep_to_its_stretch(run, space):
    dashpots = "*ELEMENT, TYPE=DASHPOT1, ELSET=D\n3, 3\n4, 6\n*DASHPOT, ELSET=D\n1\n21000\n"
    result = run(MODEL + dashpots + step("*DYNAMIC, DIRECT", "0.002, 1", "*DSLOAD", "END, P, -100"), space)
    assert at_node(result.displacements, 3, "x")[-1] == pytest.approx((1 - np.exp(-1)) * STRETCH, rel=3e-3)


def test_slow_periodic_loads_and_a_steady_state_are_static(run, space):
    text = MODEL + "*AMPLITUDE, NAME=A\n2, 0, 3, 1, 6, 0\n*STEP\n*FREQUENCY\n9\n*END STEP\n"
    procedure = ["*STEADY STATE DYNAMICS, HARMONIC=NO", "0.01, 0.02, 2, 1, 8, 2, 6"]
    table = run(text + step(*procedure, "*DSLOAD, AMPLITUDE=A", "END, P, -100"), space).displacements
    assert_allclose(at_node(table, 3, "time")[8:], np.arange(8) / 8 / 0.02)
    assert_allclose(at_node(table, 3, "x") / STRETCH, np.tile([0, 3, 6, 5, 4, 3, 2, 1], 2) / 6, atol=1e-6)
    settling = ["*MODAL DYNAMIC, STEADY STATE", "1e-4, 1e-4", "*MODAL DAMPING, RAYLEIGH", ", , 3000, 0"]
    result = run(text + step(*settling, "*DSLOAD", "END, P, -100"), space)
    assert result.results["time"] == pytest.approx(np.log(1e4) / 1500, abs=1e-4)
    assert at_node(result.displacements, 3, "x")[-1] == pytest.approx(STRETCH, rel=2e-4)


def test_heat_transfer_finds_the_modes_of_waves(run, space):
    text = MODEL.replace("*DENSITY", "*CONDUCTIVITY\n7.85e-9\n*SPECIFIC HEAT\n1\n*DENSITY") + "ROOT, 11\n"
    text += "*STEP\n*HEAT TRANSFER, FREQUENCY\n4\n*END STEP\n"
    result = run(text + step("*STEADY STATE DYNAMICS", "1e-3, 1e-3", "*BOUNDARY", "ROOT, 11, 11, 2"), space)
    assert result.results["frequencies"][0] == pytest.approx(1 / 400, rel=0.03)
    assert at_node(result.temperatures, 3, "value") == pytest.approx([2 / np.cos(0.2 * np.pi), 0], rel=2e-3)
