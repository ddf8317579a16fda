import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import gaussian_process
from sklearn.gaussian_process import kernels as theirs
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import sheaf
from problems import ROOT
from sheaf import GaussianProcessRegressor, kernels


def sample(inputs, seed=0, rows=60):
    random = np.random.default_rng(seed)
    X = random.uniform(0, 5, (rows, inputs))
    return X, 3 + np.sin(2 * X).sum(axis=1) + random.normal(0, 0.2, rows), random.uniform(0, 5, (9, inputs))


C, WHITE = theirs.ConstantKernel, theirs.WhiteKernel(0.1)
LITERAL = [
    (2, theirs.RBF(0.8), {"alpha": 0.05}),
    (2, C(2) * theirs.RBF([1, 2]) + WHITE, {"normalize_y": True}),
    (3, theirs.Matern([1, 2, 3], nu=0.5) * C(2) + WHITE, {"alpha": np.linspace(0.001, 0.01, 60)}),
    (1, WHITE + C(1, "fixed") * theirs.Matern(nu=2.5) + C(3), {"n_restarts_optimizer": 2, "random_state": 4}),
    (2, theirs.RationalQuadratic(alpha_bounds=(0.1, 10)) + theirs.DotProduct(2) + WHITE, {"optimizer": None}),
    (1, C(2) * C(3) * theirs.ExpSineSquared(2, 3.1) * (theirs.RBF(9) + C(1)) + WHITE, {"optimizer": None}),
    (2, theirs.Matern(nu=1.5), {}),
    (2, C(0.1) * theirs.DotProduct() ** 2 + WHITE, {"optimizer": None}),
]


@pytest.mark.filterwarnings("ignore:.*bound")
@pytest.mark.parametrize(("inputs", "kernel", "keys"), LITERAL)
@pytest.mark.parametrize("targets", [1, 2])
def test_scikit_learns_kernels_give_its_answers(space, inputs, kernel, keys, targets):
    X, y, new = sample(inputs)
    y = y if targets == 1 else np.column_stack([y, 2 * y - X[:, 0] / 9])
    ours = GaussianProcessRegressor(kernel, space=space, **keys).fit(X, y)
    peer = gaussian_process.GaussianProcessRegressor(kernel, **keys).fit(X, y)
    assert_allclose(ours.kernel_.theta, peer.kernel_.theta, atol=1e-5)
    assert_allclose(ours.log_marginal_likelihood_value_, peer.log_marginal_likelihood_value_, rtol=1e-8)
    for wanted in ({"return_std": True}, {"return_cov": True}):
        for own, other in zip(ours.predict(new, **wanted), peer.predict(new, **wanted), strict=True):
            assert_allclose(own, other, rtol=1e-5, atol=1e-7, strict=True)
    at = kernel.theta + 0.1
    for own, other in zip(ours.log_marginal_likelihood(at, True), peer.log_marginal_likelihood(at, True), strict=True):
        assert_allclose(own, other, rtol=1e-8, atol=1e-8)
    assert_allclose(ours.predict(new), peer.predict(new), rtol=1e-5)
    assert ours.sample_y(new, 3).shape == peer.sample_y(new, 3).shape


@pytest.mark.parametrize(
    "kernel", [theirs.Matern(nu=2000), theirs.RBF() ** 0.5, theirs.RBF() * WHITE, theirs.ExpSineSquared()]
)
def test_kernels_that_would_differ_are_refused(kernel):
    with pytest.raises(ValueError, match="nu|cannot take|only along one input"):
        GaussianProcessRegressor(kernel).fit(*sample(2)[:2])


@pytest.mark.filterwarnings("ignore::sheaf.SheafWarning")
@pytest.mark.parametrize("kernel", [None, kernels.Matern(nu=2.5) + kernels.Linear(), theirs.RBF() + WHITE], ids=str)
def test_check_estimator(kernel):
    checks = check_estimator(GaussianProcessRegressor(kernel, space="openmp"), on_skip=None)
    assert sum(check["status"] == "passed" for check in checks) > 45


def test_sheafs_kernels_give_the_programs_fit_and_its_model(program, tmp_path):
    X, y, new = sample(2)
    keys = {"problem": "gp", "mean": "linear", "predict": {"points": new.tolist(), "samples": 2, "seed": 5}}
    keys["data"] = {
        "values": {"a": list(X[:, 0]), "b": list(X[:, 1]), "y": list(y)},
        "inputs": ["a", "b"],
        "target": "y",
    }
    keys["kernel"] = {
        "sum": [
            {"type": "matern52", "ard": True},
            {"type": "periodic", "inputs": "b", "period": {"value": 3.1, "fixed": True}},
        ]
    }
    summary, folder = program(keys)
    kernel = kernels.Matern(nu=2.5, ard=True) + kernels.Periodic(period=kernels.Parameter(3.1, fixed=True), inputs=[1])
    gp = GaussianProcessRegressor(kernel, mean="linear", space="openmp").fit(pd.DataFrame(X, columns=["a", "b"]), y)
    assert gp.parameters_ == pytest.approx({each["name"]: each["value"] for each in summary["results"]["parameters"]})
    written, frame = pd.read_csv(folder / "predictions.csv"), pd.DataFrame(new, columns=["a", "b"])
    assert_allclose(gp.sample_y(frame, 2, 5), pd.read_csv(folder / "posterior_samples.csv").iloc[:, 2:])
    assert_allclose(gp.leave_one_out()[0], pd.read_csv(folder / "leave_one_out_predictions.csv")["mean"])

    gp.save(tmp_path / "model.json")
    again = GaussianProcessRegressor(gp.kernel_, noise_variance=gp.noise_variance_, mean="linear", optimizer=None).fit(
        X, y
    )
    loaded = [GaussianProcessRegressor.load(place / "model.json") for place in (tmp_path, folder)]
    for model, points in [
        (gp, frame),
        (pickle.loads(pickle.dumps(gp)), frame),
        *((each, new) for each in [again, *loaded]),
    ]:
        assert_allclose(model.predict(points, return_std=True), written[["mean", "std"]].T)
        assert_allclose(model.predict(points), written["mean"])
    assert b'"format":"sheaf-gp-model"' in pickle.dumps(gp)
    assert "&lt;svg" in gp._repr_mimebundle_()["text/html"]


@pytest.mark.filterwarnings("ignore:.*(bound|converge|level)")
def test_repeated_rows_train_as_in_scikit_learn():
    X, y, _ = sample(2, rows=40)
    X, y = np.vstack([X, X]), np.concatenate([y, y]) + 7
    # The first step goes to where the pivots are near rounding, so only the way that both go compares.
    for kind in (GaussianProcessRegressor, gaussian_process.GaussianProcessRegressor):
        gp = kind(1.0 * theirs.RBF()).fit(X, y)
        assert gp.log_marginal_likelihood_value_ > 0 > gp.log_marginal_likelihood([0.0, 0.0])


def test_a_loaded_model_takes_columns_by_name(tmp_path):
    X, y, new = sample(2)
    frame = pd.DataFrame(new, columns=["a", "b"])
    gp = GaussianProcessRegressor(target_transform="log").fit(pd.DataFrame(X, columns=["a", "b"]), y)
    gp.save(tmp_path / "model.json")
    loaded = GaussianProcessRegressor.load(tmp_path / "model.json")
    assert_allclose(loaded.predict(frame[["b", "a"]]), gp.predict(frame))
    assert loaded.score(X, y) > 0.8
    with pytest.raises(ValueError, match="lacks the model's inputs b"):
        loaded.predict(frame[["a"]])


@pytest.mark.parametrize("names", [["t", "T"], ["a ", "b"], ["x1", "x0"]])
def test_a_loaded_model_tells_similar_names_apart(names, tmp_path):
    X, y, new = sample(2)
    frame = pd.DataFrame(new, columns=names)
    gp = GaussianProcessRegressor(kernels.RBF(ard=True)).fit(pd.DataFrame(X, columns=names), y)
    gp.save(tmp_path / "model.json")
    loaded = GaussianProcessRegressor.load(tmp_path / "model.json")
    for given in (frame, frame[names[::-1]]):
        assert_allclose(loaded.predict(given), gp.predict(frame))


def test_a_model_of_an_array_takes_any_frame_by_position(tmp_path):
    X, y, new = sample(2)
    gp = GaussianProcessRegressor().fit(X, y)
    gp.save(tmp_path / "model.json")
    assert_allclose(GaussianProcessRegressor.load(tmp_path / "model.json").predict(pd.DataFrame(new)), gp.predict(new))


def test_the_covariance_is_that_of_the_samples(space):
    X, y, new = sample(1, rows=12)
    gp = GaussianProcessRegressor(
        kernels.Matern(1.0, variance=1), noise_variance=0.1, optimizer=None, mean="linear", space=space
    )
    covariance = gp.fit(X, y).predict(3 * new, return_cov=True)[1] - 0.1 * np.eye(9)
    assert_allclose(np.cov(gp.sample_y(3 * new, 40000)), covariance, atol=0.03 * covariance.max())


def test_the_first_releases_model_loads():
    gp = GaussianProcessRegressor.load(ROOT / "tests" / "stored" / "gp_model_1.json")
    assert gp.score(gp.X_train_, gp.y_train_) > 0.5


@pytest.mark.filterwarnings("ignore::sheaf.SheafWarning")
def test_pipelines_and_searches_on_workers():
    X, y, _ = sample(2, rows=120)
    pipeline = make_pipeline(StandardScaler(), GaussianProcessRegressor(kernels.Matern(), normalize_y=True))
    search = GridSearchCV(pipeline, {"gaussianprocessregressor__kernel__nu": [0.5, 2.5]}, cv=3, n_jobs=2).fit(X, y)
    assert search.best_estimator_[-1].kernel_.nu == 2.5
    assert_allclose(cross_val_score(search.best_estimator_, X, y, cv=3).mean(), search.best_score_, rtol=1e-5)
    assert search.best_score_ > 0.8


def test_masked_entries_are_missing_values():
    X, y, _ = sample(1)
    gp = GaussianProcessRegressor().fit(np.ma.masked_greater(X, 9), y)
    for work in (
        lambda: gp.predict(np.ma.masked_greater(X, 4)),
        lambda: gp.score(X, np.ma.masked_greater(y, 3)),
        lambda: GaussianProcessRegressor().fit(np.ma.masked_greater(X, 4), y),
        lambda: GaussianProcessRegressor().fit(X, np.ma.masked_greater(y, 3)),
    ):
        with pytest.raises(ValueError, match="NaN"):
            work()


def test_notes_and_errors():
    X, y, _ = sample(1)
    with pytest.warns(sheaf.SheafWarning, match="rough values") as caught:
        GaussianProcessRegressor(optimizer=None).fit(X, y)
    assert caught[0].message.code == "untrained"
    with pytest.raises(MemoryError):
        GaussianProcessRegressor().fit(np.arange(1e6)[:, None], np.arange(1e6))
    with pytest.raises(ValueError, match="alpha"):
        GaussianProcessRegressor(alpha=[1, 2]).fit(X, y)
