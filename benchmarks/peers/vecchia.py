"""Vecchia's approximation against GPBoost, at ten million rows, and on the satellite data of Heaton and others."""

import functools
import pathlib
import tempfile
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from .harness import Harness, agreement, duration, installed, median_seconds, print_table, reference_data, versus

ROWS = 100_000
SATELLITE_MODEL = {
    "approximation": {"type": "vecchia"},
    "mean": "linear",
    "kernel": {"sum": [{"type": "matern32", "ard": True}, {"type": "matern12", "ard": True}]},
}


def field(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Random places on a field of waves, as in the C++ benchmark."""
    random = np.random.default_rng(1)
    places, values = random.random((rows, 2)), 0.1 * random.normal(size=rows)
    for _ in range(100):
        wave = 20 * random.normal(size=2) / np.sqrt(random.chisquare(3) / 3)
        values += np.cos((places @ wave + 100 * random.random()).astype(np.float32)) / 7
    return places, values


def beside_gpboost(sheaf: Any, threads: int, rows: int = ROWS) -> Iterator[list]:
    """Both from Python, on the same data. GPBoost offers no gradient, so that is timed only within the training."""
    from gpboost import GPModel

    places, values = field(rows)
    variance, length, noise = 1, 0.05, 0.01
    warnings.simplefilter("ignore", sheaf.SheafWarning)

    def theirs(count: int, **keys: str) -> Any:
        model = {"cov_function": "matern", "cov_fct_shape": 1.5, "gp_approx": "vecchia", "num_neighbors": 30}
        return GPModel(gp_coords=places[:count], num_parallel_threads=threads, **model, **keys)

    def ours(count: int, **keys: Any) -> Any:
        model = {"approximation": "vecchia", "neighbors": 30, "space": "openmp"}
        regressor = sheaf.GaussianProcessRegressor(sheaf.kernels.Matern(nu=1.5), **model, **keys)
        return regressor.fit(places[:count], values[:count])

    def their_likelihood(model: Any, count: int = rows) -> float:
        return -model.neg_log_likelihood(np.array([noise, variance, length]), values[:count])

    def our_likelihood(model: Any) -> float:
        return model.log_marginal_likelihood(np.log([variance, length, noise]))

    def row(name: str, own: float, peer: float, *likelihoods: float) -> list:
        return [name, duration(own), versus(peer, own), *(f"{each:.1f}" for each in likelihoods)]

    # Each has its own order of the rows, and so its own approximation. In the same order they must agree.
    exact = our_likelihood(ours(2000, ordering="given", optimizer=None))
    agreement(their_likelihood(theirs(2000, vecchia_ordering="none"), 2000), np.array(exact), 1e-7)

    start = time.perf_counter()
    peer = theirs(rows)
    likelihoods = [their_likelihood(peer)]
    set_up = time.perf_counter() - start
    fixed = functools.partial(ours, rows, optimizer=None)
    own = fixed()
    likelihoods.insert(0, our_likelihood(own))
    yield row("order, neighbours and a likelihood", median_seconds(fixed), set_up, *likelihoods)
    thetas = iter(np.log([variance, length, noise]) + 1e-9 * np.arange(1, 5)[:, None])  # so that none is remembered
    again = median_seconds(lambda: own.log_marginal_likelihood(next(thetas)))
    yield row("a likelihood", again, median_seconds(lambda: their_likelihood(peer), warm=True), *likelihoods)

    start = time.perf_counter()
    trained = ours(rows)
    middle = time.perf_counter()
    peer = theirs(rows).fit(values)
    seconds = middle - start, time.perf_counter() - middle
    likelihoods = [trained.log_marginal_likelihood_value_, -peer.get_current_neg_log_likelihood()]
    yield row("set-up and training", *seconds, *likelihoods)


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
    if (data := reference_data()) is None or not (data / "gp" / "heaton_train.csv.gz").exists():
        return
    folder = data / "gp"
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
    names = {"setup": "order, neighbours and a likelihood", "gradient": "likelihood and gradient", "train": "training"}
    print_table(
        "A Matérn 3/2 on two inputs, with 30 neighbours",
        ["work", "rows", "sheaf"],
        [
            [name, f"{rows:,}", duration(times[f"vecchia/{harness.space}/{kind}/rows:{rows}"])]
            for kind, name in names.items()
            for rows in sizes
        ],
    )
    if not gpu and installed("gpboost") and (sheaf := harness.package()) is not None:
        header = ["work", "sheaf", "GPBoost", "sheaf's log likelihood", "GPBoost's"]
        print_table(f"The same beside GPBoost, {ROWS:,} rows", header, beside_gpboost(sheaf, harness.threads))
    satellite(harness)
    if gpu:
        ten_million(harness)
