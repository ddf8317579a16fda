"""Seeded inputs that several tests share."""

import pathlib

import numpy as np
import pandas as pd
import scipy.sparse as sp

ROOT = pathlib.Path(__file__).resolve().parents[2]


def line(size):
    return sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(size, size))


def laplacian(side):
    return sp.csr_array(sp.kronsum(line(side), line(side)))


def neumann(side):
    A = laplacian(side)
    return sp.csr_array(A - sp.diags_array(A.sum(axis=1)))


def scattered(size, seed):
    """Positive definite, with no band."""
    part = sp.random_array((size, size), density=min(1, 4 / size), rng=seed)
    part = part + part.T
    return sp.csr_array(sp.diags_array(part.sum(axis=1) + 0.5) - part)


def towns(seed, count=40):
    random = np.random.default_rng(seed)
    x, y, people = *random.uniform(0, 10, (2, count)), random.integers(500, 2000, count)
    cases = random.poisson(people * np.where(np.hypot(x - 3, y - 3) < 2.5, 0.02, 0.006))
    return pd.DataFrame(
        {"id": [f"town {k}" for k in range(count)], "x": x, "y": y, "cases": cases, "population": people}
    )


def fixes(seed, count=3000):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "vehicle": random.integers(100, 106, count),
            "latitude": random.normal(53.4, 0.01, count),
            "longitude": random.normal(-3, 0.01, count),
            "time": pd.Timestamp("2026-03-29", tz="Europe/London")
            + pd.to_timedelta(random.permutation(count) * 7, "s"),
        }
    )


def angles(a, b):
    """In radians, between each row of a and each of b, in degrees."""
    (lat1, lon1), (lat2, lon2) = np.radians(a).T[:, :, None], np.radians(b).T[:, None, :]
    half = np.sin((lat1 - lat2) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon1 - lon2) / 2) ** 2
    return 2 * np.arcsin(np.sqrt(np.minimum(half, 1)))
