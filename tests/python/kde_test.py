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


def test_an_exact_name_wins_over_one_in_another_case():
    assert_allclose(SphericalKDE(20).fit({"lat": [1], "LAT": [50], "lon": [2]}).directions_, [[1, 2]])
    with pytest.raises(ValueError, match="'Lat' and 'LAT' could both be 'lat'"):
        SphericalKDE(20).fit({"Lat": [1], "LAT": [50], "lon": [2]})


def test_weights_on_a_grid_go_with_their_cells():
    field = xr.DataArray(np.arange(6.0).reshape(2, 3), {"lon": [0, 50], "lat": [0, 30, 60]})
    rows = field.to_dataframe("weight").reset_index()
    expected = SphericalKDE(20).fit(rows, sample_weight=rows.weight).score_samples(rows)
    for weights in (field, field.T, field.values.T, field.values.T.ravel()):
        kde = SphericalKDE(20).fit(lat=field.lat, lon=field.lon, sample_weight=weights)
        assert_allclose(kde.score_samples(rows), expected)
    with pytest.raises(ValueError, match=r"shape \(2, 3\), but the directions have \(3, 2\)"):
        kde.fit(lat=field.lat, lon=field.lon, sample_weight=field.values)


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


def test_modes_labels_and_regions_are_the_programs(space, program):
    X = np.vstack([directions(40), directions(25, 1) - [70, 200]])
    table = {"latitude": list(X[:, 0]), "longitude": list(X[:, 1])}
    keys = {"problem": "spherical_kde", "data": {"values": table}, "kernel": {"kappa": 30, "adaptive": 0.5}}
    box = {"south": 0, "north": 60, "west": 150, "east": -150}
    summary, folder = program({**keys, "regions": [0.9], "grid": {"bounds": box}}, space)
    kde = pickle.loads(pickle.dumps(SphericalKDE(kappa=30, adaptive=0.5, space=space).fit(X)))
    pd.testing.assert_frame_equal(kde.modes(), pd.DataFrame(summary["results"]["refined_modes"]))
    assert list(kde.labels()) == list(pd.read_csv(folder / "labels.csv")["mode"]) == [0] * 40 + [1] * 25
    assert_allclose(kde.width_factors_, pd.read_csv(folder / "widths.csv").factor)
    assert_allclose(kde.grid(bounds=box).values.ravel(), pd.read_csv(folder / "density.csv").density, atol=1e-12)
    (region,) = kde.regions(0.9)
    assert region.area == pytest.approx(summary["results"]["regions"][0]["area"])
    assert len(region.__geo_interface__["coordinates"]) == 3  # one is cut in two
    edge = np.array(region.geometry["coordinates"][0][0])
    edge = edge[abs(edge[:, 0]) < 180]
    assert_allclose(np.exp(kde.score_samples(lat=edge[:, 1], lon=edge[:, 0])), region.level, rtol=0.01)


def test_regions_are_valid_polygons():
    geometry = pytest.importorskip("shapely.geometry")
    X = scipy.stats.uniform_direction(3).rvs(300, random_state=4)
    small, large = (geometry.shape(region) for region in SphericalKDE(12).fit(X).regions([0.4, 0.97]))
    assert small.is_valid and large.is_valid and large.covers(small)
    assert any(part.interiors for part in large.geoms)


def test_a_comparison_is_the_programs(space, program):
    a, b = directions(60), directions(45, 1) + [9, 0]
    data, compare = ({"values": {"latitude": list(X[:, 0]), "longitude": list(X[:, 1])}} for X in (a, b))
    keys = {"problem": "spherical_kde", "data": data, "compare": compare, "significance": {"replicates": 99}}
    summary, folder = program(keys, space)
    found = SphericalKDE(space=space).fit(a).compare(lat=b[:, 0], lon=b[:, 1], replicates=99)
    assert found.pvalue == summary["results"]["comparison"]["p_global"] == 0.01
    assert found.statistic > found.null_distribution.max()
    table = found.grid.to_dataframe().reset_index()
    assert_allclose(table, pd.read_csv(folder / "difference.csv")[list(table)], atol=1e-12)
    assert list(found.grid.longitude) == list(SphericalKDE().fit(a).grid().longitude)
    assert_allclose(found.grid["second"], SphericalKDE(found.bandwidth).fit(b).grid(), atol=1e-10)


def test_planes_are_axes_and_keep_their_angles():
    planes = pd.DataFrame({"Strike": [30, 210, 300], "Dip": [86, 88, 20]})
    kde = pickle.loads(pickle.dumps(SphericalKDE(kappa=30).fit(planes)))
    assert_allclose(kde.directions_, planes)
    assert_allclose(kde.modes()[["strike", "dip", "points"]], [[30, 89, 2], [300, 20, 1]], atol=1e-6)
    assert_allclose(kde.score_samples(strike=30, dip=86), kde.score_samples(trend=120, plunge=-4))
    assert "Stereonet" in kde._repr_mimebundle_()["text/html"]
    assert kde.compare(dip_direction=[120, 300, 30], dip=planes.Dip, replicates=9).pvalue == 1
    with pytest.raises(ValueError, match="not strike, plunge"):
        kde.fit(strike=[1], plunge=[2])


def test_columns_without_names_are_the_fitted_angles():
    strike, dip = [30, 40, 300], [86, 70, 20]
    kde = SphericalKDE(kappa=30).fit(strike=strike, dip=dip)
    expected = kde.score_samples(strike=strike, dip=dip)
    assert_allclose(kde.score_samples(kde.directions_), expected)
    assert kde.compare(kde.directions_, replicates=9).statistic < 1e-12
    with_sites = pd.DataFrame({"lat": 45, "lon": 7, "strike": strike, "dip": dip})
    assert_allclose(kde.score_samples(with_sites), expected)


@pytest.mark.parametrize("site", [{"lat": 45, "lon": 7}, {"x": 5e5, "y": 4e6, "z": 100}])
def test_a_table_of_sites_and_planes_says_which_it_used(site):
    with pytest.warns(sheaf.SheafWarning, match=f"columns {', '.join(site)}, not from strike, dip"):
        SphericalKDE(kappa=30).fit(pd.DataFrame(site | {"strike": [30, 40], "dip": [86, 70]}))


def test_a_fitted_array_is_a_copy():
    X = directions(30)
    kde = SphericalKDE(20).fit(X)
    X += 1
    assert_allclose(kde.directions_, X - 1)


@pytest.mark.parametrize("width", [2, 3])
def test_a_large_array_is_copied_and_read_in_any_layout(space, width):
    rows = np.random.default_rng(5).uniform(-60, 60, (50_001, width)).astype(np.float32).astype(float)
    wanted = SphericalKDE(20, space="openmp").fit(rows.tolist()).grid(9, 18)
    for given in (rows.copy(), np.asfortranarray(rows), np.repeat(rows, 2, axis=0)[::2], rows.astype(np.float32)):
        fitted = SphericalKDE(20, space=space).fit(given)
        given[:] = 1
        np.testing.assert_array_equal(fitted.directions_, rows)
        assert_allclose(fitted.grid(9, 18), wanted, rtol=1e-10, atol=1e-14)
