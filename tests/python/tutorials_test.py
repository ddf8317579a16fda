"""The tutorials run as printed, and the numbers that their text quotes are those that they give."""

import json
import math
import os
import pathlib
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from problems import ROOT

TUTORIALS = ROOT / "docs" / "tutorials"


def follow(page, checkout):
    """Does what a reader does, in a stand-in for the checkout. Gives the folder in which the reader ends up.

    A block that starts with a file's name in a comment is saved. Other Python is run, and must print the next block.
    """
    (checkout / "inputs").symlink_to(ROOT / "inputs")
    path = os.pathsep.join([os.path.dirname(os.environ["SHEAF_PROGRAM"]), os.environ["PATH"]])
    folder = checkout

    def output_of(*command):
        done = subprocess.run(command, cwd=folder, env={**os.environ, "PATH": path}, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), command[-1]
        return done.stdout

    blocks = iter(re.findall(r"^```(\w*)\n(.*?)^```", page, re.M | re.S))
    for language, code in blocks:
        if name := re.match(r"# (\w+\.\w+)\n", code):
            (folder / name[1]).write_text(code)
        elif language == "sh":
            folder = pathlib.Path(output_of("bash", "-ec", code + "pwd").splitlines()[-1])
        else:
            assert language == "python", code
            assert next(blocks) == ("text", output_of(sys.executable, "-c", code))
    return folder


def results(folder):
    return json.loads((folder / "summary.json").read_text())["results"]


def table_row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def linear(folder):
    found = results(folder / "out")
    assert found["error_estimate"] < 1e-8 and found["iterations"] < 20
    yield f"{found['rows']:,} unknowns in fewer than 20 iterations"
    lines = (folder / "out/solution.mtx").read_text().splitlines()
    near, far = float(lines[19813 - 1]), float(lines[19823 - 1])
    assert np.argmax(np.array(lines[2:], float)) + 1 == 19801
    yield f"{near:.3f} m at 100 m from the well, and by {far:.3f} m at 200 m"
    yield f"which is {1000 * math.log(2) / (2 * math.pi * 500):.3f} m, and the model also gives {near - far:.3f} m"
    yield f"CG takes about {round(results(folder / 'jacobi')['iterations'], -2)} iterations"


def fem(folder):
    coarse, fine = results(folder / "out"), results(folder / "fine")
    stress = coarse["probes"]["D"]["stress"]["yy"]
    yield f"It has {coarse['cells']} eight-node"
    yield f"of {stress:.2f} MPa, which agrees with the reference and is {stress / 10:.1f} times"
    yield f"displacement is {coarse['max_displacement']:.3f} mm"
    yield f"The reaction on `CD` is −{-coarse['reactions']['CD'][1] / 1e6:.2f} MN"
    yield f"With {fine['cells']:,} elements the stress at D is {fine['probes']['D']['stress']['yy']:.2f} MPa"


def gp(folder):
    found = results(folder / "out")
    _, east, north, noise = (each["value"] for each in found["parameters"])
    yield f"holds {found['rows']} simulated samples"
    yield f"about {round(east, -1):.0f} m from west to east and {round(north, -1):.0f} m from south to north"
    yield f"standard deviation of {math.sqrt(noise):.2f} on the log scale"
    yield f"about {math.sqrt(noise):.0%}"
    scores = found["leave_one_out"]
    yield f"error is {scores['rmse']:.2f} on the log scale, and {scores['coverage']:.0%} of the samples"
    mean, std = pd.read_csv(folder / "spot/predictions.csv").loc[0, ["mean", "std"]]
    yield f"the `mean` is {mean:.2f} and the `std` is {std:.2f}"
    low, median, high = np.exp([mean - 1.96 * std, mean, mean + 1.96 * std])
    yield f"median of {median:.0f} mg/kg, and a 95% interval from {low:.0f} to {high:.0f} mg/kg"


def spherical_kde(folder):
    found, chosen, both = (results(folder / name) for name in ("out", "chosen", "both"))
    yield f"holds {found['points']} simulated joints"
    yield f"bandwidth of about {found['bandwidth']:.0f}°"
    yield f"The density has {found['refined_mode_count']} modes"
    modes = pd.read_csv(folder / "out/refined_modes.csv")
    for mode in modes.itertuples():
        yield table_row(mode.mode, f"{mode.strike:.0f}°", f"{mode.dip:.0f}°", mode.points)
    yield f"peak, {modes.density.max():.3f}, is {4 * math.pi * modes.density.max():.1f} times"
    yield f"a kappa of {chosen['kappa']:.0f}, which smooths less, and finds {chosen['refined_mode_count']} modes"
    assert chosen["refined_modes"][3]["points"] == 1
    comparison = both["comparison"]
    assert comparison["difference"] < 0
    yield f"holds {both['compared_points']} simulated joints"
    yield f"`comparison.p_global` is {comparison['p_global']}"
    yield f"a strike of {comparison['strike']:.0f}° and a dip of {comparison['dip']:.0f}°"


def scan(folder):
    found = results(folder / "out")
    yield f"each of {found['locations']} districts"
    yield f"The {found['cases']:,} cases"
    clusters = list(pd.read_csv(folder / "out/clusters.csv").itertuples())
    for each in clusters:
        scores = f"{each.expected:.1f}", f"{each.relative_risk:.2f}", f"{each.llr:.2f}", f"{each.p_value:.2g}"
        yield table_row(each.cluster, each.center, len(each.members.split()), each.observed, *scores)
    best, _, last = clusters
    assert best.p_method == "gumbel" and pd.read_csv(folder / "out/null_maxima.csv").llr.max() < best.llr
    yield f"radius of {best.radius / 1000:.0f} km, centred on {best.latitude:.2f}° N, {best.longitude:.2f}° E"
    yield f"is {best.relative_risk:.2f} times the risk outside"
    yield f"but {last.p_value:.0%} of the random maps"


def tracks(folder):
    found = results(folder / "out")
    yield f"holds {found['points']} simulated fixes"
    yield f"appears as `{found['first_time']}`"
    yield "found {hits} hits and {visits} visits".format(**found["queries"][0])
    visits = pd.read_csv(folder / "out/zones.visits.csv")
    for each in visits[:3].itertuples():
        yield table_row(each.track, each.target, each.arrival[11:19], each.departure[11:19], each.points)
    town = visits[visits.target == "town"]
    arrival, departure = (pd.to_datetime(town[name], format="ISO8601") for name in ("arrival", "departure"))
    for van, time in (departure - arrival).groupby(town.track).sum().items():
        yield f"{van} spent {time.total_seconds() / 60:.1f} minutes"
    plain = pd.read_csv(folder / "fixes_only/zones.visits.csv")
    assert set(plain.target) == {"town"}
    yield f"show only {len(plain)} visits"


QUOTES = {each.__name__: each for each in (linear, fem, gp, spherical_kde, scan, tracks)}


# scripts/pictures reads the reports that this leaves, in a folder named after the page.
@pytest.mark.parametrize("name", sorted({*QUOTES, *(page.stem for page in TUTORIALS.glob("*.md"))} - {"README"}))
def test_a_tutorial_gives_what_it_says(name, tmp_path_factory):
    page = (TUTORIALS / f"{name}.md").read_text()
    folder = follow(page, tmp_path_factory.mktemp(name, numbered=False))
    text = " ".join(page.split())
    assert [quote for quote in QUOTES[name](folder) if quote not in text] == []
