"""Vecchia's approximation beside GPBoost's, in the same order."""

import numpy as np
import pytest

import sheaf

gpboost = pytest.importorskip("gpboost")


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5, 0.8])
def test_the_likelihood_and_predictions_are_gpboosts(nu):
    random = np.random.default_rng(3)
    X, points = random.random((1500, 2)), random.random((40, 2))
    y = np.sin(9 * X[:, 0]) * np.cos(5 * X[:, 1]) + random.normal(0, 0.2, len(X))
    noise, variance, length = 0.05, 0.7, 0.15
    result = sheaf.run(
        {
            "problem": "gp",
            "data": {"file": {"a": X[:, 0], "b": X[:, 1], "y": y}, "inputs": ["a", "b"], "target": "y"},
            "approximation": {"type": "vecchia", "neighbors": 12, "ordering": "given", "prediction_neighbors": 12},
            "kernel": {"type": "matern", "nu": nu, "variance": variance, "length_scale": length},
            "noise_variance": noise,
            "train": False,
            "predict": {"points": points.tolist()},
        }
    )
    peer = gpboost.GPModel(
        gp_coords=X,
        cov_function="matern",
        cov_fct_shape=nu,
        gp_approx="vecchia",
        num_neighbors=12,
        vecchia_ordering="none",
    )
    parameters = np.array([noise, variance, length])
    assert result.results["log_marginal_likelihood"] == pytest.approx(-peer.neg_log_likelihood(parameters, y), abs=1e-6)
    peer.set_prediction_data(vecchia_pred_type="order_obs_first_cond_obs_only", num_neighbors_pred=12)
    theirs = peer.predict(y=y, gp_coords_pred=points, cov_pars=parameters, predict_var=True)
    ours = result.tables["predictions"]
    np.testing.assert_allclose(ours["mean"], theirs["mu"], atol=1e-8)
    np.testing.assert_allclose(np.asarray(ours["std"]) ** 2, theirs["var"], atol=1e-8)
