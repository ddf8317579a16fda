"""Track queries against brute force in CuPy and scikit-learn's ball tree, and CSV against pyarrow."""

import pathlib
import statistics
import tempfile

import numpy as np

from .harness import Harness, duration, installed, median_seconds, print_table, versus

POINTS = 10_000_000
HAVERSINE = """
    double least = 4;
    for (int t = 0; t < 255; ++t) {
      const double north = sin((targets[2 * t] - lat) / 2), east = sin((targets[2 * t + 1] - lon) / 2);
      const double angle = 2 * asin(sqrt(min(1.0, north * north + cos(lat) * cos(targets[2 * t]) * east * east)));
      if (angle < least) { least = angle; nearest = t; }
    }
    if (least > 0.0125) nearest = -1"""


def uniform(count: int) -> np.ndarray:
    random = np.random.default_rng(count)
    return np.column_stack([np.arcsin(random.uniform(-1, 1, count)), random.uniform(-np.pi, np.pi, count)])


def brute_force() -> float | None:
    if not installed("cupy"):
        return None
    import cupy

    kernel = cupy.ElementwiseKernel("float64 lat, float64 lon, raw float64 targets", "int32 nearest", HAVERSINE)
    (lat, lon), targets = cupy.asarray(uniform(POINTS).T.copy()), cupy.asarray(uniform(255))
    return median_seconds(lambda: (kernel(lat, lon, targets), cupy.cuda.Device().synchronize()))


def ball_tree() -> float | None:
    """Its points are independent, so a twentieth of them is timed."""
    if not installed("sklearn"):
        return None
    from sklearn.neighbors import BallTree

    tree, points = BallTree(uniform(255), metric="haversine"), uniform(POINTS // 20)
    return 20 * median_seconds(lambda: tree.query(points), repeats=1)


def reading(harness: Harness) -> None:
    places = np.degrees(uniform(POINTS // 100))
    stamps = np.datetime64("2026-01-01T00:00:00") + np.arange(len(places))
    body = "".join(
        f"bus{i % 500},{stamp}Z,{lat:.7f},{lon:.7f}\n"
        for i, (stamp, (lat, lon)) in enumerate(zip(stamps, places, strict=True))
    )
    with tempfile.TemporaryDirectory() as name:
        file = pathlib.Path(name) / "points.csv"
        file.write_text("vehicle,time,latitude,longitude\n" + body * 100)
        query = {"name": "q", "targets": [{"latitude": 0, "longitude": 0}], "radius": 1000}
        data = {"file": str(file), "latitude": "latitude", "longitude": "longitude", "time": "time", "track": "vehicle"}
        runs = [harness.run({"problem": "tracks", "data": data, "queries": [query]}) for _ in range(3)]
        ours = statistics.median(run["timings"]["read"] for run in runs)
        peer = None
        if installed("pyarrow"):
            import pyarrow.csv

            pyarrow.set_cpu_count(harness.threads)
            options = pyarrow.csv.ConvertOptions(auto_dict_encode=True, auto_dict_max_cardinality=10000)
            peer = median_seconds(lambda: pyarrow.csv.read_csv(file, convert_options=options))
    print_table(
        "Reading 10 million rows of CSV: a vehicle, an ISO time and a place",
        ["sheaf", "pyarrow", "whole run"],
        [[duration(ours), versus(peer, ours), duration(statistics.median(run["wall"] for run in runs))]],
    )


def billion(harness: Harness) -> None:
    places = np.random.default_rng(1).uniform(-3, 3, (255, 2))
    query = {"targets": [{"latitude": north, "longitude": east} for north, east in places.tolist()], "radius": 100}
    summary, peak = harness.peak_bytes(
        {
            "problem": "tracks",
            "data": {"generate": {"points": 10**9, "tracks": 100_000, "spread": 500_000}},
            "queries": [{"name": f"q{k}", **query} for k in range(10)],
        }
    )
    print_table(
        "One billion points, and ten queries of 255 targets",
        ["generate", "build the store", "a query", "hits", "device memory", "host memory"],
        [
            [
                duration(summary["timings"]["read"]),
                duration(summary["timings"]["setup"]),
                duration(summary["timings"]["solve"] / 10),
                summary["results"]["queries"][0]["hits"],
                f"{peak / 2**30:.1f} GiB",
                f"{summary['execution']['peak_host_bytes'] / 2**30:.1f} GiB",
            ]
        ],
    )


def compare(harness: Harness) -> None:
    gpu = harness.space == "cuda"
    times = harness.benchmarks(f"^tracks/({harness.space}/|openmp/plain_pass)")
    peer = brute_force() if gpu else ball_tree()
    rows = []
    for kind in ("routes", "uniform"):
        ours = [
            times[f"tracks/{harness.space}/{kind}/{work}/points:{POINTS}/targets:{targets}"]
            for work, targets in (("search", 255), ("fetch", 255), ("narrow", 255), ("search", 100_000))
        ]
        rows.append([kind, *map(duration, ours), versus(peer, ours[0])])
    print_table(
        "One query of 10 million points, 1% of which hit",
        [
            "points",
            "255 targets",
            "and hits in order on the host",
            "1% of the times",
            "100,000 targets",
            "CuPy" if gpu else "BallTree",
        ],
        rows,
    )
    if gpu:
        billion(harness)
    else:
        print(f"\nOne plain pass over the store: {duration(times[f'tracks/openmp/plain_pass/points:{POINTS}'])}")
        reading(harness)
