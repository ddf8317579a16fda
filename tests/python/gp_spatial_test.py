"""Places, dates, categories, trends, folds and Vecchia's approximation in the regressor."""

import json
import pickle

import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import gaussian_process
from sklearn.base import clone
from sklearn.gaussian_process import kernels as theirs

import sheaf
from problems import ROOT
from sheaf import GaussianProcessRegressor, kernels

STATIONS = ROOT / "inputs" / "gp" / "stations.csv"
TREND = {"linear": ["height", "cover"]}


def weather():
    table = pd.read_csv(STATIONS, parse_dates=["date"])
    return table.drop(columns="temperature"), table["temperature"]


def regressor(**keys):
    kernel = kernels.Matern([1e5, 6], variance=4)
    own = {"latitude": "lat", "longitude": "lon", "inputs": ["date"], "mean": TREND, "space": "openmp"}
    return GaussianProcessRegressor(kernel, noise_variance=0.1, **(own | keys))


def test_a_data_frame_gives_the_programs_results(program, tmp_path):
    data = {"file": str(STATIONS), "latitude": "lat", "longitude": "lon", "target": "temperature"}
    summary, folder = program(
        {
            "problem": "gp",
            "data": data | {"inputs": ["date"], "dates": ["date"], "categories": ["cover"]},
            "mean": TREND,
            "kernel": {"type": "matern32", "variance": 4, "length_scale": [1e5, 6]},
            "noise_variance": 0.1,
            "output": {"variogram": True},
            "approximation": {"type": "vecchia", "neighbors": 10},
            "cross_validation": {"folds": 4, "group": "station", "seed": 3},
            "predict": {"file": str(STATIONS), "rows": {"from": 7, "to": 20}},
        }
    )
    results, (X, y) = summary["results"], weather()
    gp = regressor(approximation="vecchia", neighbors=10).fit(X, y)
    assert gp.parameters_ == pytest.approx({each["name"]: each["value"] for each in results["parameters"]})
    assert gp.standard_errors() == pytest.approx(
        {each["name"]: each["standard_error"] for each in results["parameters"]}
    )
    assert gp.mean_terms_ == results["mean_terms"] == ["constant", "height", "cover=meadow", "cover=town"]
    folds = gp.cross_validate(4, X["station"], 3)
    assert folds.scores | {"folds": 4} == pytest.approx(results["cross_validation"])
    assert_array_equal(folds.fold + 1, pd.read_csv(folder / "cross_validation_predictions.csv")["fold"])
    assert_allclose(gp.variogram()[:4], pd.read_csv(folder / "variogram.csv").T, rtol=1e-6)

    gp.save(tmp_path / "model.json")
    loaded = [GaussianProcessRegressor.load(place / "model.json") for place in (tmp_path, folder)]
    refitted = clone(loaded[1]).set_params(noise_variance=loaded[1].noise_variance_, optimizer=None)
    refitted.fit(loaded[1].X_train_, loaded[1].y_train_)
    written = pd.read_csv(folder / "predictions.csv")[["mean", "std"]].T
    for model in (gp, pickle.loads(pickle.dumps(gp)), *loaded, refitted):
        assert_allclose(model.predict(X[6:20][X.columns[::-1]], return_std=True), written, rtol=1e-6)
    assert "Variogram" in gp._repr_mimebundle_()["text/html"]


def test_dates_and_labels_may_come_in_any_type():
    X, y = weather()
    gp = regressor(optimizer=None).fit(X, y)
    zoned = X["date"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    for other in (
        X.assign(date=zoned, cover=pd.Categorical(X["cover"], ["town", "meadow", "forest"])),
        X.assign(date=X["date"].dt.date),
        X.assign(date=X["date"].dt.strftime("%d/%m/%Y")),
        X.assign(date=X["date"].dt.strftime("%b %d, %Y")),
        X.assign(date=X["date"].dt.to_period("D")),
        pl.read_csv(STATIONS, try_parse_dates=True).drop("temperature"),
    ):
        assert_allclose(clone(gp).fit(other, y).predict(X), gp.predict(X))
        assert_allclose(gp.predict(other), gp.predict(X))
    by_position = {"latitude": 1, "longitude": 2, "inputs": 5, "mean": {"linear": [3, 4]}, "dates": -1, "categories": 4}
    assert_allclose(clone(gp).set_params(**by_position).fit(X.to_numpy(), y).predict(X.to_numpy()), gp.predict(X))


@pytest.mark.parametrize("column", ["height", "date"])
def test_a_spoiled_cell_does_not_turn_a_column_into_labels(column):
    X, y = weather()
    X[column] = X[column].astype(str).mask(X.index == 7, "unknown")
    with pytest.raises(ValueError, match="unknown"):
        regressor(optimizer=None).fit(X, y)


def test_a_loaded_model_is_fitted_again_by_name(tmp_path):
    X, y = weather()
    gp = regressor(optimizer=None).fit(X, y)
    gp.save(tmp_path / "model.json")
    loaded = GaussianProcessRegressor.load(tmp_path / "model.json").set_params(optimizer=None, noise_variance=0.1)
    for frame in (X, X[X.columns[::-1]], pl.read_csv(STATIONS, try_parse_dates=True)):
        assert_allclose(loaded.fit(frame, y).predict(X), gp.predict(X))


def test_an_array_keeps_its_order_of_columns_through_a_saved_model(tmp_path):
    rows = pd.read_csv(ROOT / "inputs" / "gp" / "ocean.csv")[["lon", "lat", "temperature"]].to_numpy()
    X, y = rows[:, :2], rows[:, 2]
    keys = {"latitude": 1, "longitude": 0, "mean": "constant", "approximation": "vecchia", "neighbors": 8}
    gp = GaussianProcessRegressor(kernels.Matern(inputs="place"), **keys).fit(X, y)
    assert 3e5 < gp.kernel_.length_scale < 2e6
    assert_allclose(*gp.predict([[180, -20], [-180, -20]]))
    gp.save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["target"]["values"]["count"] == 2000
    loaded = GaussianProcessRegressor.load(tmp_path / "model.json")
    assert_array_equal(loaded.X_train_, X)
    assert {key: loaded.get_params()[key] for key in keys} == keys
    assert_allclose(loaded.predict(X[:9]), gp.predict(X[:9]))
    assert loaded.score(X[:200], y[:200]) > 0.95


def test_a_tables_columns_that_look_like_positions_are_still_names(tmp_path):
    X, y = weather()
    frame = X[["lat", "lon"]].set_axis(["x1", "x2"], axis=1)
    gp = GaussianProcessRegressor(kernels.RBF(0.5, variance=9), noise_variance=1, optimizer=None).fit(frame, y - 10)
    gp.save(tmp_path / "model.json")
    loaded = GaussianProcessRegressor.load(tmp_path / "model.json")
    for points in (frame[["x2", "x1"]], frame.to_numpy()):
        assert_allclose(loaded.predict(points), gp.predict(frame))


@pytest.mark.parametrize("keys", [{}, {"approximation": "vecchia", "neighbors": 49}])
@pytest.mark.parametrize("nu", [0.3, 1, 3.7])
def test_scikit_learns_matern_takes_any_nu(nu, keys):
    X, y = weather()
    X, y = X[["lat", "lon"]].to_numpy()[::4][:50], y.to_numpy()[::4][:50]
    kernel = 9 * theirs.Matern([0.5, 1], nu=nu) + theirs.WhiteKernel(2)
    ours = GaussianProcessRegressor(kernel, optimizer=None, **keys).fit(X, y)
    peer = gaussian_process.GaussianProcessRegressor(kernel, optimizer=None).fit(X, y)
    assert_allclose(ours.log_marginal_likelihood_value_, peer.log_marginal_likelihood_value_, rtol=1e-8)
    assert_allclose(ours.predict(X + 0.1, return_std=True), peer.predict(X + 0.1, return_std=True), rtol=1e-7)


def test_a_number_as_nu_is_fixed_and_a_parameter_is_trained():
    X, y = weather()
    fixed, free = (
        regressor().set_params(kernel__nu=nu).fit(X[:120], y[:120])
        for nu in (0.7, kernels.Parameter(0.7, bounds=(0.2, 9)))
    )
    assert fixed.kernel_.nu == kernels.Parameter(0.7, fixed=True)
    assert free.kernel_.nu.value == free.parameters_["matern.nu"] > 0.8
    assert free.log_marginal_likelihood_value_ > fixed.log_marginal_likelihood_value_


@pytest.mark.filterwarnings("ignore::sheaf.SheafWarning")
def test_run_carries_a_frames_ids():
    X, y = weather()
    data = {"file": X.assign(y=y), "inputs": ["date"], "dates": ["date"], "target": "y"}
    new = pd.DataFrame({"id": [7, 8], "date": pd.to_datetime([None, "2024-05-03"])})
    table = sheaf.run({"problem": "gp", "data": data, "mean": "constant", "predict": {"file": new, "keep": "id"}})
    assert list(table.predictions["id"]) == ["7", "8"]
    assert list(table.predictions["mean"].isna()) == [True, False]


@pytest.mark.filterwarnings("ignore::sheaf.SheafWarning")
def test_what_cannot_be_meant_is_refused():
    X, y = weather()
    gp = regressor(optimizer=None).fit(X, y)
    for work, message in [
        (lambda: regressor(neighbors=5).fit(X, y), "neighbors needs approximation"),
        (lambda: regressor(longitude=None).fit(X, y), "a place needs"),
        (lambda: regressor(inputs="day").fit(X, y), "inputs names 'day'"),
        (lambda: regressor(dates=[]).fit(X, y), "list it under 'dates'"),
        (lambda: regressor().fit(X.assign(height=X["height"].mask(X.index == 3)), y), "1 rows of X have missing"),
        (lambda: regressor().fit(X.assign(lat=X["lat"] + 50), y), "the latitude is 9"),
        (lambda: regressor().set_params(kernel=theirs.RBF()).fit(X, y), "only for sheaf's kernels"),
        (lambda: gp.predict(X.assign(date=X["date"].mask(X.index == 3))), "missing values"),
        (lambda: gp.predict(X.assign(cover="ice")), "no label 'ice'"),
        (lambda: gp.predict(X.drop(columns="height")), "lacks the model's inputs height"),
        (lambda: gp.cross_validate(groups=[1, 2]), "each of the 240 rows"),
        (gp.standard_errors, "need approximation"),
    ]:
        with pytest.raises(ValueError, match=message):
            work()
