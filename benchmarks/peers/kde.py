"""Density on the sphere against scikit-learn's ball tree and brute force in CuPy."""

import pathlib
import tempfile

import numpy as np

from .harness import Harness, duration, installed, median_seconds, print_table, versus

POINTS = 10_000
KERNELS = {"epanechnikov_30": {"bandwidth": 30}, "epanechnikov_3": {"bandwidth": 3}, "fisher_25": {"kappa": 25}}


def directions(count: int, clustered: bool = False) -> np.ndarray:
    vectors = np.random.default_rng(1).normal(size=(count, 3))
    vectors[::2] += 3 * clustered
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def cells() -> np.ndarray:
    theta, phi = np.meshgrid((np.arange(72) + 0.5) * np.pi / 72, np.arange(144) * np.pi / 72, indexing="ij")
    return np.stack([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)], axis=-1).reshape(-1, 3)


def radians(vectors: np.ndarray) -> np.ndarray:
    return np.column_stack([np.arcsin(vectors[:, 2]), np.arctan2(vectors[:, 1], vectors[:, 0])])


def ball_tree(kernel: dict) -> float | None:
    """It has no von Mises-Fisher kernel; its Gaussian in the angle does the same work."""
    if not installed("sklearn"):
        return None
    from sklearn.neighbors import KernelDensity

    shape, width = (
        ("gaussian", kernel["kappa"] ** -0.5)
        if "kappa" in kernel
        else ("epanechnikov", np.radians(kernel["bandwidth"]))
    )
    estimator = KernelDensity(bandwidth=width, kernel=shape, metric="haversine", algorithm="ball_tree")
    samples, targets = radians(directions(POINTS)), radians(cells())
    return median_seconds(lambda: estimator.fit(samples).score_samples(targets), repeats=1)


def brute_force(kernel: dict) -> float | None:
    if not installed("cupy"):
        return None
    import cupy

    value = (
        f"exp({kernel['kappa']} * (dot - 1))"
        if "kappa" in kernel
        else f"max(0.0, 1 - pow(acos(min(1.0, max(-1.0, dot))) / {np.radians(kernel['bandwidth'])}, 2))"
    )
    total = cupy.ReductionKernel("T dot", "T sum", value, "a + b", "sum = a", "0", "density")
    samples, targets = cupy.asarray(directions(POINTS)), cupy.asarray(cells())
    return median_seconds(lambda: total(targets @ samples.T, axis=1).get(), repeats=9)


def compare(harness: Harness) -> None:
    gpu = harness.space == "cuda"
    many, replicates = (10_000_000, 10_000) if gpu else (100_000, 100)
    times = harness.benchmarks(f"^kde/{harness.space}/")
    rows = []
    with tempfile.TemporaryDirectory() as name:
        files = {key: pathlib.Path(name) / f"{key}.csv" for key in ("few", "many", "clustered")}
        np.savetxt(files["few"], directions(POINTS), "%.9f", ",")
        np.savetxt(files["clustered"], directions(POINTS, True), "%.9f", ",")
        np.savetxt(files["many"], directions(many // 100), "%.9f", ",")
        files["many"].write_bytes(files["many"].read_bytes() * 100)

        def process(file: str, **keys: object) -> str:
            data = {"file": str(files[file]), "xyz": [1, 2, 3]}
            document = {"problem": "spherical_kde", "data": data, "refine_modes": "off", **keys}
            return duration(harness.run(document)["wall"])

        for label, kernel in KERNELS.items():
            ours = {key.split("/", 3)[3]: value for key, value in times.items() if f"/{label}/" in key}
            peer = (brute_force if gpu else ball_tree)(kernel)
            for file, count in (("few", POINTS), ("many", many)):
                whole = ours[f"whole/points:{count}"]
                rows.append(
                    [
                        label,
                        f"one density, {count:,} points",
                        duration(whole),
                        duration(ours[f"indexed/points:{count}"]),
                        process(file, kernel=kernel),
                        versus(peer, whole) if count == POINTS else "",
                    ]
                )
            resident = ours[f"resident/points:{POINTS}"]
            rows.append([label, "10,000 points, resident", duration(resident), "", "", versus(peer, resident)])
            test = ours[f"test/replicates:{replicates}"]
            rows.append(
                [
                    label,
                    f"the test, {replicates:,} replicates",
                    duration(test),
                    "",
                    process("few", kernel=kernel, significance={"replicates": replicates}),
                    versus(peer and peer * replicates, test),
                ]
            )
        for label, key in (("epanechnikov", "bandwidth"), ("fisher", "kappa")):
            rows.append(
                [
                    label,
                    "cross-validation",
                    duration(times[f"kde/{harness.space}/cross_validation/{label}"]),
                    "",
                    process("clustered", kernel={key: "cross_validation"}),
                    "",
                ]
            )
    print_table(
        "Density on the sphere; the peer's test is its one density times the replicates",
        ["kernel", "work", "sheaf", "once indexed", "whole process", "CuPy" if gpu else "scikit-learn"],
        rows,
    )
