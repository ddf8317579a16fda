"""The scan statistic against a plain threaded scan, and against a `satscan` program if there is one."""

import datetime
import pathlib
import re
import subprocess
import tempfile

import numpy as np

from .harness import Harness, agreement, children_seconds, duration, median_seconds, on_path, print_table, versus

HEADLINE = "bernoulli/people:10000/centres:2500"
# SaTScan finds a setting only in its own section.
SECTIONS: dict[str, dict[str, object]] = {
    "Input": {
        "CaseFile": "a.cas",
        "ControlFile": "",
        "PopulationFile": "",
        "CoordinatesFile": "a.geo",
        "UseGridFile": "n",
        "GridFile": "",
        "CoordinatesType": 0,
        "PrecisionCaseTimes": 0,
        "StartDate": "2001/1/1",
        "EndDate": "2001/12/31",
    },
    "Analysis": {"AnalysisType": 1, "ModelType": 0, "TimeAggregationUnits": 3, "TimeAggregationLength": 1},
    "Output": {"ResultsFile": "a.txt"},
    "Spatial Window": {"SpatialWindowShapeType": 0},
    "Temporal Window": {"MaxTemporalSizeInterpretation": 1, "MaxTemporalSize": 1},
    "Inference": {"PValueReportType": 1, "MonteCarloReps": 999},
    "Elliptic Scan": {"EllipseShapes": "1.5,2,3,4,5", "EllipseAngles": "4,6,9,12,15"},
    "Run Options": {"NumberParallelProcesses": 1},
    "System": {"Version": "10.3.2"},
}
# The locations, the days, the cases expected at each, and the settings.
STUDIES: dict[str, tuple[int, int, float, dict[str, object]]] = {
    "Poisson, 3,000 locations": (3000, 1, 10, {}),
    "Bernoulli, 2,000 locations": (2000, 1, 2, {"ModelType": 1}),
    "prospective permutation, 500 locations, 365 days, windows up to 30": (
        500,
        365,
        20,
        {"ModelType": 2, "AnalysisType": 4, "MaxTemporalSize": 30},
    ),
    "retrospective Poisson, 200 locations, 40 days": (200, 40, 10, {"AnalysisType": 3, "MaxTemporalSize": 20}),
    "Poisson, ellipses, 3,000 locations": (3000, 1, 10, {"SpatialWindowShapeType": 1}),
}


def write_parameters(folder: pathlib.Path, settings: dict[str, object]) -> None:
    (folder / "a.prm").write_text(
        "".join(
            f"[{section}]\n" + "".join(f"{name}={settings.get(name, value)}\n" for name, value in own.items())
            for section, own in SECTIONS.items()
        )
    )


def write_study(folder: pathlib.Path, name: str, replicates: int = 999) -> None:
    locations, days, mean, settings = STUDIES[name]
    random = np.random.default_rng(3)
    ids = np.arange(locations)
    size = random.uniform(0.5, 1.5, locations)
    places = np.repeat(ids, random.poisson(mean * size))
    dates = [f"{datetime.date(2001, 1, 1) + datetime.timedelta(day):%Y/%m/%d}" for day in range(days)]
    np.savetxt(folder / "a.geo", np.column_stack([ids, random.random((locations, 2))]), "%d %.9f %.9f")
    np.savetxt(folder / "a.pop", np.column_stack([ids, 1000 * size]), "%d 2001 %d")
    np.savetxt(folder / "a.ctl", np.column_stack([ids, 1 + random.poisson(4 * mean * size)]), "%d %d 2001/1/1")
    (folder / "a.cas").write_text("".join(f"{place} 1 {dates[random.integers(days)]}\n" for place in places))
    files = {0: {"PopulationFile": "a.pop"}, 1: {"ControlFile": "a.ctl"}, 2: {}}[int(str(settings.get("ModelType", 0)))]
    period = {"PrecisionCaseTimes": 3, "EndDate": dates[-1]}
    write_parameters(folder, {**settings, **files, **period, "MonteCarloReps": replicates})


def cpu_seconds(folder: pathlib.Path, *command: str | pathlib.Path) -> float:
    """SaTScan sleeps between its messages, so the clock would be unfair to it."""
    before = children_seconds()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return children_seconds() - before


def top_statistic(folder: pathlib.Path) -> np.ndarray:
    """That of the most likely cluster, from the results file, which both programs write."""
    text = (folder / "a.txt").read_text()
    (folder / "a.txt").unlink()
    return np.array(float(re.findall(r"(?:Log likelihood ratio|Test statistic)\.*: (\S+)", text)[0]))


def on_one_thread(harness: Harness, folder: pathlib.Path, name: str) -> list[str]:
    write_study(folder, name)
    command = [str(harness.programs / "sheaf"), "a.prm", "--space", "openmp", "--threads", "1"]
    ours = float(np.median([cpu_seconds(folder, *command) for _ in range(3)]))
    statistic = top_statistic(folder)

    def theirs(replicates: int) -> float:
        write_study(folder, name, replicates)
        seconds = cpu_seconds(folder, "satscan", folder / "a.prm")
        agreement(top_statistic(folder), statistic, 1e-6)
        return seconds

    if not on_path("satscan"):
        return [name, duration(ours), duration(None)]
    if "ellipses" not in name:
        return [name, duration(ours), versus(theirs(999), ours)]
    set_up = theirs(0)  # all of them would take a quarter of an hour
    return [name, duration(ours), versus(set_up + (theirs(19) - set_up) * 999 / 19, ours)]


def programs(harness: Harness, folder: pathlib.Path) -> list[str]:
    """Both programs run the same parameter file."""
    people = np.arange(10000)
    np.savetxt(folder / "a.geo", np.column_stack([people, np.random.default_rng(1).random((10000, 2))]), "%d %.9f %.9f")
    np.savetxt(folder / "a.cas", people[:987], "%d 1")
    np.savetxt(folder / "a.ctl", people[987:], "%d 1")
    np.savetxt(folder / "a.grd", (np.indices((50, 50)).reshape(2, -1).T + 0.5) / 50, "%.9f")
    files = {"ControlFile": "a.ctl", "UseGridFile": "y", "GridFile": "a.grd"}
    write_parameters(folder, {**files, "ModelType": 1, "NumberParallelProcesses": harness.threads})

    def seconds(*command: str | pathlib.Path) -> float:
        return median_seconds(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True), repeats=1)

    ours = seconds(
        harness.programs / "sheaf", "run", "a.prm", "--space", harness.space, "--threads", str(harness.threads)
    )
    statistic, peer = top_statistic(folder), None
    if on_path("satscan"):
        peer = seconds("satscan", "a.prm")
        agreement(top_statistic(folder), statistic, 1e-6)
    return [duration(ours), versus(peer, ours)]


def large_poisson(harness: Harness, folder: pathlib.Path, locations: int) -> list[str]:
    random = np.random.default_rng(2)
    size = random.uniform(0.5, 1.5, locations)
    np.savetxt(
        folder / "a.csv",
        np.column_stack([random.random((locations, 2)), random.poisson(size), 1000 * size]),
        "%.9f,%.9f,%d,%d",
        header="x,y,cases,population",
        comments="",
    )
    summary, peak = harness.peak_bytes(
        {
            "problem": "scan",
            "model": "poisson",
            "significance": {"early_stop": False},
            "data": {"file": str(folder / "a.csv"), "coordinate_system": "cartesian"},
        }
    )
    return [f"{locations:,}", duration(summary["wall"]), f"{peak / 2**30:.1f} GiB"]


def compare(harness: Harness) -> None:
    prefix = f"scan/{harness.space}/"
    times = harness.benchmarks(f"^({prefix}|scan/plain/)")
    plain = times[f"scan/plain/{HEADLINE}"]
    print_table(
        "Whole scans of 999 replicates, set-up included",
        ["work", "sheaf", "plain threaded scan"],
        [
            [name.removeprefix(prefix), duration(seconds), versus(plain, seconds) if name.endswith(HEADLINE) else ""]
            for name, seconds in sorted(times.items())
            if name.startswith(prefix)
        ],
    )
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        print_table(f"The whole process, {HEADLINE}", ["sheaf", "satscan"], [programs(harness, folder)])
        print_table(
            "The whole process, Poisson",
            ["locations", "sheaf", "peak memory"],
            [large_poisson(harness, folder, 100_000 if harness.space == "cuda" else 10_000)],
        )
        if harness.space == "openmp":
            print_table(
                "CPU time of the whole process, on one thread",
                ["work", "sheaf", "satscan"],
                [on_one_thread(harness, folder, study) for study in STUDIES],
            )
