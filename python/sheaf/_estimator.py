"""scikit-learn's base classes and checks where it is installed, and small stand-ins where it is not."""

import functools
import importlib.util
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Floats, host_floats, kind_of, library_of, to_host
from ._parameters import Parameters

HAS_SKLEARN = importlib.util.find_spec("sklearn") is not None

if HAS_SKLEARN and not TYPE_CHECKING:
    from sklearn.base import BaseEstimator as Estimator
    from sklearn.base import DensityMixin, MultiOutputMixin, RegressorMixin
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import validate_data

    class Regressor(MultiOutputMixin, RegressorMixin, Estimator):
        pass

    class DensityEstimator(DensityMixin, Estimator):
        pass

else:

    class NotFittedError(ValueError, AttributeError):
        pass

    class DensityEstimator(Parameters):
        pass

    class Regressor(Parameters):
        def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
            """The coefficient of determination."""
            y = host_floats(y, "y")
            errors = y - to_host(self.predict(X)).reshape(y.shape)  # type: ignore[attr-defined]
            mean = functools.partial(np.average, axis=0, weights=sample_weight)
            return float(np.mean(1 - mean(errors**2) / mean((y - mean(y)) ** 2)))

    def validate_data(estimator: Any, X: Any, y: Any = "no_validation", reset: bool = True, **_: Any) -> Any:
        rows = host_floats(X, "X")
        if rows.ndim != 2 or rows.size == 0 or not np.isfinite(rows).all():
            raise ValueError(f"X needs a row of finite numbers for each point; its shape is {rows.shape}")
        if not reset:
            return rows
        target = host_floats(y, "y")
        if target.ndim not in (1, 2) or len(target) != len(rows) or not np.isfinite(target).all():
            raise ValueError(f"y needs a finite number for each of the {len(rows)} rows; its shape is {target.shape}")
        estimator.n_features_in_ = rows.shape[1]
        return rows, target


def require_fitted(estimator: object, attribute: str) -> None:
    if attribute not in vars(estimator):
        raise NotFittedError(f"this {type(estimator).__name__} is not fitted yet; call fit first")


def _readable(array: Any) -> Any:
    """scikit-learn's check cannot read a device's array, and would drop a mask."""
    foreign = library_of(array) in ("torch", "cupy") or kind_of(array).on_gpu or isinstance(array, np.ma.MaskedArray)
    return to_host(array) if foreign or (hasattr(array, "__dlpack__") and not hasattr(array, "__array__")) else array


def training_rows(estimator: Any, X: Any, y: Any) -> tuple[Floats, Floats]:
    """Also sets n_features_in_, and for a data frame feature_names_in_."""
    X, y = validate_data(estimator, _readable(X), _readable(y), multi_output=True, y_numeric=True, dtype=np.float64)
    return X, host_floats(y, "y")


def rows_like_training(estimator: Any, X: Any) -> Floats:
    plain = type(X) is np.ndarray and X.dtype == np.float64 and X.shape[1:] == (estimator.n_features_in_,)
    # scikit-learn's check takes longer than a small prediction.
    if plain and "feature_names_in_" not in vars(estimator) and len(X) > 0 and np.isfinite(X).all():
        return host_floats(X, "X")
    return host_floats(validate_data(estimator, _readable(X), dtype=np.float64, reset=False), "X")
