"""Vecchia's approximation against GPBoost, at ten million rows, and on the satellite data of Heaton and others."""

import os
import pathlib
import tempfile
import time

import numpy as np

from .harness import Harness, duration, installed, median_seconds, print_table, versus

ROWS = 100_000
SATELLITE_MODEL = {
    "approximation": {"type": "vecchia"},
    "mean": "linear",
    "kernel": {"sum": [{"type": "matern32", "ard": True}, {"type": "matern12"}]},
}


def field(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Random places on a field of waves, as in the C++ benchmark."""
    random = np.random.default_rng(1)
    places, values = random.random((rows, 2)), 0.1 * random.normal(size=rows)
    for _ in range(100):
        wave = 20 * random.normal(size=2) / np.sqrt(random.chisquare(3) / 3)
        values += np.cos((places @ wave + 100 * random.random()).astype(np.float32)) / 7
    return places, values


def gpboost(threads: int) -> tuple[float | None, float | None, float | None]:
    """Its set-up, a likelihood alone, and its training."""
    if not installed("gpboost"):
        return None, None, None
    from gpboost import GPModel

    places, values = field(ROWS)
    start = time.perf_counter()
    model = GPModel(
        gp_coords=places,
        cov_function="matern",
        cov_fct_shape=1.5,
        gp_approx="vecchia",
        num_neighbors=30,
        num_parallel_threads=threads,
    )
    parameters = np.array([0.01, 1, 0.05])
    model.neg_log_likelihood(parameters, values)
    setup = time.perf_counter() - start
    likelihood = median_seconds(lambda: model.neg_log_likelihood(parameters, values))
    start = time.perf_counter()
    model.fit(values, X=np.ones((ROWS, 1)))
    return setup, likelihood, time.perf_counter() - start


def ten_million(harness: Harness) -> None:
    places, values = field(10_000_000)
    with tempfile.TemporaryDirectory() as folder:
        from pyarrow import csv, table

        file = pathlib.Path(folder) / "field.csv"
        csv.write_csv(table({"x": places[:, 0], "y": places[:, 1], "z": values}), file)
        summary, peak = harness.peak_bytes(
            {
                "problem": "gp",
                "data": {"file": str(file), "inputs": ["x", "y"], "target": "z"},
                "approximation": {"type": "vecchia"},
                "kernel": {"type": "matern32"},
                "mean": "constant",
            }
        )
    training = summary["results"]["training"]
    print_table(
        "Ten million rows, from CSV to a saved model, leave-one-out and a report",
        ["order, neighbours and training", "evaluations", "whole run", "peak memory", "on the host"],
        [
            [
                duration(training["seconds"]),
                training["evaluations"],
                duration(summary["wall"]),
                f"{peak / 2**30:.2f} GiB",
                f"{summary['execution']['peak_host_bytes'] / 2**30:.2f} GiB",
            ]
        ],
    )


def satellite(harness: Harness) -> None:
    folder = pathlib.Path(os.environ.get("SHEAF_REFERENCE_DATA", "")).resolve() / "gp"
    if not (folder / "heaton_train.csv.gz").exists():
        return
    summary = harness.run(
        {
            "problem": "gp",
            "data": {"file": str(folder / "heaton_train.csv.gz"), "inputs": ["lon", "lat"], "target": "temp"},
            "test": {"file": str(folder / "heaton_test.csv.gz")},
            **SATELLITE_MODEL,
        }
    )
    results = summary["results"]
    scores = ["mae", "rmse", "crps", "interval_score", "coverage"]
    print_table(
        "The satellite data",
        ["whole run", "evaluations", "log likelihood", *scores],
        [
            [
                duration(summary["wall"]),
                results["training"]["evaluations"],
                f"{results['log_marginal_likelihood']:.1f}",
                *(f"{results['test'][score]:.3f}" for score in scores),
            ]
        ],
    )


def compare(harness: Harness) -> None:
    gpu = harness.space == "cuda"
    sizes = [ROWS, 1_000_000] if gpu else [ROWS]
    times = harness.benchmarks(f"^vecchia/{harness.space}/.*/rows:1000000?/")
    peer = dict(zip(("setup", "gradient", "train"), [None] * 3 if gpu else gpboost(harness.threads), strict=True))
    names = {
        "setup": "order, neighbours and a likelihood",
        "gradient": "likelihood and gradient (GPBoost: the likelihood alone)",
        "train": "training, after its set-up for GPBoost",
    }
    print_table(
        "A Matérn 3/2 on two inputs, with 30 neighbours",
        ["work", "rows", "sheaf", "GPBoost"],
        [
            [name, f"{rows:,}", duration(ours), versus(peer[kind], ours)]
            for kind, name in names.items()
            for rows in sizes
            for ours in [times[f"vecchia/{harness.space}/{kind}/rows:{rows}"]]
        ],
    )
    satellite(harness)
    if gpu:
        ten_million(harness)
