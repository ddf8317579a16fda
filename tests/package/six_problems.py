"""Compares what six_problems.cpp prints with the program's results. Usage: six_problems.py EXAMPLE SHEAF"""

import functools
import json
import math
import pathlib
import subprocess
import sys

GP_RESULTS = ["log_marginal_likelihood", "test.rmse"]
# Each problem's input, and the results that the example prints.
RUNS = [
    ("linear", "matrix: {file: a.mtx}\nrhs: {file: b.mtx}\nsolver: {method: cg}", ["iterations", "relative_residual"]),
    (
        "fem",
        "mesh: {box: {size: [1, 1], cells: [12, 12]}}\nphysics: poisson\nsource: 1\n"
        "boundary: [{exterior: true, value: 0}]\nprobes: {edge: [1.001, 0.5]}",
        ["integral", "total_reaction", "pattern_entries"],
    ),
    ("gp", "data: {file: gp.csv, inputs: [a, b], target: c}\ntrain: false\ntest: {file: gp.csv}", GP_RESULTS),
    (
        "spherical_kde",
        "data: {file: kde.csv, latitude: a, longitude: b}\ngrid: {latitudes: 10, longitudes: 20}",
        ["bandwidth", "grid_integral"],
    ),
    (
        "scan",
        "model: poisson\ndata: {file: scan.csv, x: a, y: b, cases: c, population: d}",
        ["clusters.0.llr", "clusters.0.p_value"],
    ),
    (
        "tracks",
        "data: {file: tracks.csv, latitude: a, longitude: b, track: c}\n"
        "queries: [{targets: [{latitude: 5, longitude: 5}], radius: 100000}]",
        ["queries.0.hits"],
    ),
]


def summary_of(sheaf: str, folder: pathlib.Path, problem: str, keys: str) -> dict:
    (folder / "input.yaml").write_text(f"problem: {problem}\n{keys}\n")
    return json.loads(subprocess.check_output([sheaf, "run", "input.yaml", "--json", "--quiet"], cwd=folder))


def compare(example: str, sheaf: str, folder: pathlib.Path) -> None:
    lines = [line.split(" ", 2) for line in subprocess.check_output([example], cwd=folder, text=True).splitlines()]

    def printed(problem: str, kind: str) -> list[str]:
        return [line[2] for line in lines if line[:2] == [problem, kind]]

    for problem, keys, results in RUNS:
        summary = summary_of(sheaf, folder, problem, keys)
        for name, number in zip(results, printed(problem, "number"), strict=True):
            steps = [int(step) if step.isdigit() else step for step in name.split(".")]
            expected = functools.reduce(lambda value, step: value[step], steps, summary["results"])
            assert math.isclose(float(number), expected, rel_tol=1e-6), (problem, name, number, expected)
        of_the_solver = [note for note in summary["notes"] if "there is no column" not in note]
        assert printed(problem, "note") == of_the_solver, (problem, printed(problem, "note"), of_the_solver)
        assert of_the_solver or problem == "linear", problem
    saved = summary_of(sheaf, folder, "gp", "model: {file: model.json}")["results"]["log_marginal_likelihood"]
    assert math.isclose(saved, float(printed("gp", "number")[0]), rel_tol=1e-9)


if __name__ == "__main__":
    compare(sys.argv[1], sys.argv[2], pathlib.Path.cwd())
    print("all six agree")
