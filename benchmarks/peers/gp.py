"""Gaussian processes against GPyTorch and scikit-learn, and Cholesky against the vendor's."""

import pathlib
import tempfile

import numpy as np

from .harness import Harness, duration, installed, median_seconds, print_table, reference_data, versus

INPUTS = 8


def sample(rows: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(1)
    return random.normal(size=(rows, INPUTS)), random.normal(size=rows)


def scikit_learn(rows: int) -> float | None:
    if not installed("sklearn"):
        return None
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    kernel = kernels.ConstantKernel() * kernels.RBF(np.ones(INPUTS)) + kernels.WhiteKernel(0.1)
    fitted = GaussianProcessRegressor(kernel, optimizer=None).fit(*sample(rows))
    return median_seconds(lambda: fitted.log_marginal_likelihood(fitted.kernel_.theta, eval_gradient=True))


def gpytorch_exact(rows: int) -> float | None:
    if not installed("gpytorch"):
        return None
    import gpytorch
    import torch

    x, y = (torch.as_tensor(array, device="cuda") for array in sample(rows))
    kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=INPUTS)).to(x)
    noise = gpytorch.likelihoods.GaussianLikelihood().to(x)
    kernel.outputscale, kernel.base_kernel.lengthscale, noise.noise = 1.0, 1.0, 0.1

    def evaluate() -> None:
        prior = gpytorch.distributions.MultivariateNormal(torch.zeros_like(y), kernel(x))
        noise(prior).log_prob(y).backward()
        torch.cuda.synchronize()

    with gpytorch.settings.max_cholesky_size(rows + 1):
        seconds = median_seconds(evaluate)
    torch.cuda.empty_cache()
    return seconds


def columns(file: pathlib.Path, **more: object) -> dict:
    return {"file": str(file), "inputs": list(range(1, INPUTS + 1)), "target": INPUTS + 1, **more}


def whole_run(harness: Harness, rows: int) -> tuple[dict, int]:
    with tempfile.TemporaryDirectory() as folder:
        file = pathlib.Path(folder) / "data.csv"
        np.savetxt(file, np.column_stack(sample(rows)), delimiter=",")
        return harness.peak_bytes(
            {
                "problem": "gp",
                "data": columns(file),
                "train": False,
                "kernel": {"type": "squared_exponential", "ard": True},
            }
        )


def kin40k(harness: Harness) -> None:
    if (data := reference_data()) is None or not (file := data / "gp" / "kin40k.csv").exists():
        return
    summary = harness.run(
        {
            "problem": "gp",
            "data": columns(file, rows={"to": 36000}),
            "kernel": {"type": "squared_exponential", "ard": True},
            "test": {"file": str(file), "rows": {"from": 36001}},
        }
    )
    training, test = summary["results"]["training"], summary["results"]["test"]
    print_table(
        "Training on 36,000 rows of kin40k, from sheaf's own starting values",
        ["training", "whole run", "evaluations", "converged", "test RMSE", "coverage"],
        [
            [
                duration(training["seconds"]),
                duration(summary["wall"]),
                training["evaluations"],
                training["converged"],
                f"{test['rmse']:.4f}",
                f"{test['coverage']:.3f}",
            ]
        ],
    )


def compare(harness: Harness) -> None:
    gpu = harness.space == "cuda"
    times = harness.benchmarks(f"^(gp|cholesky)/{harness.space}/")

    def both(kind: str) -> list[tuple[int, float, float]]:
        prefix = f"{kind}/{harness.space}/kokkos/rows:"
        sizes = sorted(int(name.removeprefix(prefix)) for name in times if name.startswith(prefix))
        return [(n, times[f"{prefix}{n}"], times[f"{kind}/{harness.space}/vendor/rows:{n}"]) for n in sizes]

    vendor = "cuSOLVER" if gpu else "OpenBLAS"
    print_table(
        "Cholesky",
        ["N", "sheaf", "GFLOP/s", vendor],
        [
            [f"{n:,}", duration(ours), f"{n**3 / 3e9 / ours:,.0f}", f"{duration(theirs)} ({theirs / ours:.2f} x)"]
            for n, ours, theirs in both("cholesky")
        ],
    )
    peer = gpytorch_exact if gpu else scikit_learn
    print_table(
        "Likelihood and gradient, 8 lengths",
        ["N", "sheaf", f"with {vendor}'s Cholesky", "GPyTorch" if gpu else "scikit-learn"],
        [[f"{n:,}", duration(ours), duration(theirs), versus(peer(n), ours)] for n, ours, theirs in both("gp")],
    )
    runs = {n: whole_run(harness, n) for n in ([200, 20000, 80000] if gpu else [200, 8000])}
    print_table(
        "A whole run without training",
        ["N", "solve", "whole run", "peak memory", "N² doubles above N = 200"],
        [
            [
                f"{n:,}",
                duration(summary["timings"]["solve"]),
                duration(summary["wall"]),
                f"{peak / 2**30:.2f} GiB",
                f"{(peak - runs[200][1]) / 8 / n**2:.2f}",
            ]
            for n, (summary, peak) in runs.items()
        ],
    )
    if gpu:
        kin40k(harness)
