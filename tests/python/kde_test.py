import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.integrate
import scipy.stats
import xarray as xr
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity

import sheaf
from problems import angles
from sheaf import SphericalKDE


def directions(count, seed=0):
    return np.random.default_rng(seed).normal([30, 170], [8, 15], (count, 2))


def vectors(degrees):
    lat, lon = np.radians(degrees).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_the_log_density_is_scikit_learns_but_for_the_spheres_area(space):
    X, at, weights, width = directions(333), directions(70, 1), np.arange(333.0), np.radians(6)
    ours = SphericalKDE(6, space=space).fit(X, sample_weight=weights).score_samples(at)
    peer = KernelDensity(bandwidth=width, kernel="epanechnikov", metric="haversine")
    theirs = peer.fit(np.radians(X), sample_weight=weights).score_samples(np.radians(at))
    # It divides by the kernel's integral over a plane.
    on_sphere = scipy.integrate.quad(lambda a: (1 - (a / width) ** 2) * np.sin(a), 0, width)[0]
    assert_allclose(np.exp(ours), np.exp(theirs) * width**2 / 4 / on_sphere, atol=1e-9)
    assert np.array_equal(np.isinf(ours), angles(at, X[1:]).min(axis=1) >= width)


@pytest.mark.parametrize("axial", [False, True])
@pytest.mark.parametrize("kappa", [2, 40, 5000])
def test_von_mises_fishers_tails_are_scipys(space, kappa, axial):
    X, at = vectors(directions(50)), scipy.stats.uniform_direction(3).rvs(200, random_state=1)
    centres = np.vstack([X, -X]) if axial else X
    expected = logsumexp([scipy.stats.vonmises_fisher(mu, kappa).logpdf(at) for mu in centres], 0, 1 / len(centres))
    assert_allclose(
        SphericalKDE(kappa=kappa, axial=axial, space=space).fit(X).score_samples(at), expected, 1e-10, 1e-10
    )


def test_the_grid_and_the_test_are_the_programs(space, program):
    X = np.vstack([directions(6), scipy.stats.uniform([-60, 0], [120, 360]).rvs((30, 2), random_state=2)])
    keys = {"problem": "spherical_kde", "data": {"values": {"latitude": list(X[:, 0]), "longitude": list(X[:, 1])}}}
    summary, folder = program({**keys, "significance": {"replicates": 200, "effective_size": 36}}, space)
    kde = SphericalKDE(space=space).fit(lat=X[:, 0], lon=X[:, 1])
    test, written = kde.test(200, effective_size=36), pd.read_csv(folder / "density.csv")
    assert kde.bandwidth_ == summary["results"]["bandwidth"]
    assert test.pvalue == summary["results"]["peak"]["p_global"]
    table = test.grid.to_dataframe().reset_index()
    assert_allclose(table, written[list(table)], atol=1e-14)
    assert_allclose(test.modes, pd.read_csv(folder / "modes.csv")[list(test.modes)], atol=1e-14)
    xr.testing.assert_allclose(pickle.loads(pickle.dumps(kde)).grid(), pickle.loads(pickle.dumps(test)).grid.density)
    assert "&lt;svg" in test._repr_html_()


@pytest.mark.filterwarnings("ignore:the grid is too coarse")
def test_shapes_and_columns():
    X = directions(100)
    kde = SphericalKDE(20).fit(pd.DataFrame({"Lon": X[:, 1], "depth": 1, "Lat": X[:, 0]}))
    assert_allclose(kde.directions_, X)
    frame = pd.DataFrame({"lng": X[:, 1], "lat": X[:, 0], "depth": 1, "size": 2})
    for table in (
        frame,
        frame.set_index(["lng", "lat"]),
        frame.to_xarray(),
        pa.table(frame).to_reader(),
        pd.DataFrame(X),
    ):
        assert_allclose(SphericalKDE(20).fit(table).directions_, X)
    with pytest.raises(ValueError, match="it has depth, size"):
        kde.score_samples(frame[["depth", "size"]])
    square = kde.grid(8, 8)
    assert_allclose(np.exp(kde.score_samples(lat=square.latitude, lon=square.longitude)), square, atol=1e-12)
    grid = kde.grid(9, 8)
    assert_allclose(
        np.exp(kde.score_samples(lat=grid.latitude.values[:, None], lon=grid.longitude.values)), grid, atol=1e-12
    )
    assert kde.score_samples(lat=30, lon=170).shape == () and kde.score_samples([30, 170]).shape == (1,)
    with pytest.raises(ValueError, match="row 2: .*latitude"):
        kde.score_samples([[0, 0], [95, 0]])
    with pytest.warns(sheaf.SheafWarning, match="dropped 1 of 3 rows"), pytest.raises(ValueError, match="row 3"):
        SphericalKDE(20).fit([[np.nan, 0], [0, 0], [95, 0]])


def test_a_search_finds_the_width_of_cross_validation():
    X = directions(300)
    best = SphericalKDE(kappa="cross_validation").fit(X).kappa_
    assert GridSearchCV(SphericalKDE(), {"kappa": [best / 8, best, best * 8]}).fit(X).best_params_ == {"kappa": best}


def test_maps_give_numpys_principal_components():
    lat, lon = np.linspace(80, 20, 7), np.arange(0, 360, 40.0)
    values = np.random.default_rng(3).normal(size=(50, 7, 9))
    maps = xr.DataArray(values, {"time": np.arange(50), "lat": lat, "lon": lon}).expand_dims(level=[500])
    weighted = ((values - values.mean(axis=0)) * np.sqrt(np.cos(np.radians(lat)))[:, None]).reshape(50, -1)
    series, sizes, _ = np.linalg.svd(weighted, full_matrices=False)
    kde = SphericalKDE(components=[1, 2, 4]).fit(maps.transpose("lon", ..., "time"))
    assert_allclose(abs(kde.directions_), 7 * abs(series[:, [0, 1, 3]]), atol=1e-8)
    assert_allclose(kde.explained_variance_, (sizes**2 / (sizes**2).sum())[[0, 1, 3]])
    assert_allclose(sheaf.run({"problem": "spherical_kde", "data": maps}).components["x"], kde.directions_[:, 0])
