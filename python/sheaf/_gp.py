"""Gaussian-process regression, as a scikit-learn estimator."""

import copy
import json
import os
import pathlib
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core, _input, _ranks, _tables, kernels
from ._arrays import Floats, host_floats, kind_of, library_of, to_host, whole_number
from ._estimator import Regressor, require_fitted, rows_like_training, training_rows
from ._feedback import NumericsError, framed
from ._gp_columns import Column, Columns, Layout, default_names, split
from ._literal_kernels import Translation, best_theta

_LBFGSB = "fmin_l_bfgs_b"
_SKLEARN_ALPHA = 1e-10


class CrossValidation(NamedTuple):
    """Each training row as the other folds predict it, and the scores of the program's ``cross_validation``."""

    mean: Floats
    std: Floats
    fold: NDArray[np.int32]
    """From 0."""
    scores: Any
    """A dict, or a list with one for each target."""


class Variogram(NamedTuple):
    """Half the mean squared difference of residuals, in bins of distance, beside what the model expects of them."""

    distance: Floats
    pairs: Floats
    empirical: Floats
    model: Floats
    unit: str
    """Of the distances: "metres", "inputs" or "length_scales"."""


class _Process:
    """The module's process for one column of the target. It pickles as model.json, and is factored on first use."""

    def __init__(self, space: str, literal: bool, made: Any = None, text: str = "") -> None:
        self._space, self._literal, self._made, self._text = space, literal, made, text

    @property
    def core(self) -> Any:
        if self._made is None:
            model = {"file": _core.Object.model("the saved model", self._text)}
            document = {"problem": "gp", "model": model, "execution": {"space": self._space}}
            self._made = _core.GaussianProcess(document, None, self._literal)
            self._text = ""
        return self._made

    def text(self) -> str:
        return self._text if self._made is None else self._made.text(True)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Process, (self._space, self._literal, None, self.text())


class GaussianProcessRegressor(Regressor):
    """Regression with error bars, by a Gaussian process: exact, or by Vecchia's approximation.

    Parameters
    ----------
    kernel : kernel, optional
        One of `sheaf.kernels` gets a variance and a noise, and is trained as the YAML's is; the default is ``RBF()``.
        One of scikit-learn's is taken as it stands, and gives scikit-learn's answers.
    alpha : float or array of shape (n,), optional
        Known noise variances. With scikit-learn's kernels the default is its 1e-10. With sheaf's they are in the
        target's units squared, and no further noise is fitted unless `noise_variance` is given.
    optimizer : "fmin_l_bfgs_b", function or None
        None keeps the kernel's values. A function is for scikit-learn's kernels.
    n_restarts_optimizer : int
    normalize_y : bool
        Standardise the target. Predictions are scaled back.
    copy_X_train, n_targets
        As in scikit-learn.
    random_state : int or RandomState, optional
        Chooses the restarts.
    noise_variance, mean, input_scaling, target_transform : optional
        As the YAML's keys. The first is only for sheaf's kernels. After the last, predictions are logarithms.
        ``mean={"linear": [columns]}`` is a trend in some columns of X.
    approximation : {"none", "vecchia"}, optional
    neighbors, ordering, prediction_neighbors : optional
        As the keys of the YAML's ``approximation``.
    latitude, longitude : column, optional
        In degrees. They make the one input ``"place"``, which comes first, and whose lengths are in metres. Here and
        below, a column of X is given by its name or by its position from 0.
    inputs : columns, optional
        Those that the kernel may act on besides a place; all by default. The others are for the trend, or unused.
    dates, categories : columns, optional
        By default, a data frame's columns of dates or times, and its categorical ones and those of other text. These
        and the last three are only for sheaf's kernels.
    space : {"auto", "openmp", "cuda"}
    comm : mpi4py communicator, optional

    Attributes
    ----------
    kernel_ : kernel
        With the trained values. With sheaf's kernels and several targets, each is trained apart, and this and the
        next three are lists.
    noise_variance_ : float
    parameters_ : dict
        Every parameter, by the name that the program gives it.
    mean_coefficients_ : ndarray
    mean_terms_ : list of str
        What each of those multiplies.
    log_marginal_likelihood_value_ : float
    X_train_, y_train_ : ndarray
        The first is as it was given, if it has dates, labels or unused columns.

    Notes
    -----
    An exact one's memory grows as the square of the rows, and its time as the cube. With Vecchia's approximation both
    grow as the rows. Unlike scikit-learn's, it must be fitted before it predicts.

    Examples
    --------
    >>> import numpy as np, sheaf
    >>> X = np.linspace(0, 6, 40)[:, None]
    >>> y = np.sin(X[:, 0]) + np.random.default_rng(1).normal(0, 0.05, 40)
    >>> gp = sheaf.GaussianProcessRegressor(kernel=sheaf.kernels.Matern(nu=2.5)).fit(X, y)
    >>> mean, std = gp.predict([[np.pi / 2]], return_std=True)
    >>> mean.round(1), std.round(1)
    (array([1.]), array([0.1]))
    """

    n_features_in_: int
    _stored_names: list[str] | None = None
    """The inputs of a model that was loaded."""
    # An earlier version's pickle lacks these.
    _layout: Layout | None = None
    approximation: str | None = None
    neighbors: int | None = None
    ordering: str | None = None
    prediction_neighbors: int | None = None
    latitude: Column | None = None
    longitude: Column | None = None
    inputs: Columns = None
    dates: Columns = None
    categories: Columns = None

    def __init__(
        self,
        kernel: Any = None,
        *,
        alpha: Any = None,
        optimizer: Any = _LBFGSB,
        n_restarts_optimizer: int = 0,
        normalize_y: bool = False,
        copy_X_train: bool = True,
        n_targets: int | None = None,
        random_state: Any = None,
        noise_variance: kernels.Number = None,
        mean: str | Mapping[str, Columns] | None = None,
        input_scaling: str | None = None,
        target_transform: str | None = None,
        approximation: str | None = None,
        neighbors: int | None = None,
        ordering: str | None = None,
        prediction_neighbors: int | None = None,
        latitude: Column | None = None,
        longitude: Column | None = None,
        inputs: Columns = None,
        dates: Columns = None,
        categories: Columns = None,
        space: str = "auto",
        comm: Any = None,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.optimizer = optimizer
        self.n_restarts_optimizer = n_restarts_optimizer
        self.normalize_y = normalize_y
        self.copy_X_train = copy_X_train
        self.n_targets = n_targets
        self.random_state = random_state
        self.noise_variance = noise_variance
        self.mean = mean
        self.input_scaling = input_scaling
        self.target_transform = target_transform
        self.approximation = approximation
        self.neighbors = neighbors
        self.ordering = ordering
        self.prediction_neighbors = prediction_neighbors
        self.latitude = latitude
        self.longitude = longitude
        self.inputs = inputs
        self.dates = dates
        self.categories = categories
        self.space = space
        self.comm = comm

    def fit(self, X: Any, y: Any) -> Self:
        """Train the kernel, and condition on the data.

        Parameters
        ----------
        X : array or data frame of shape (n, inputs)
        y : array of shape (n,) or (n, targets)

        Returns
        -------
        self
        """
        vars(self).pop("_processes", None)  # frees their matrices first
        # A loaded model's arguments give its columns by their places in the model.
        if self._stored_names and _tables.is_table(X) and set(self._stored_names) <= set(_tables.names_of(X)):
            X = X.select(self._stored_names) if hasattr(type(X), "select") else X[self._stored_names]
        else:
            self._stored_names = None
        self._literal = library_of(self.kernel) == "sklearn"
        X, y, layout, columns = self._training_columns(X, y)
        targets = y.reshape(len(y), -1).T
        if self.n_targets not in (None, len(targets)):
            raise ValueError(f"n_targets is {self.n_targets}, but y has {len(targets)} columns")
        if not (self.optimizer in (None, _LBFGSB) or (self._literal and callable(self.optimizer))):
            raise ValueError(f"the optimizer must be {_LBFGSB!r} or None, or with scikit-learn's kernels a function")
        fit = self._fit_literally if self._literal else self._fit_own
        self._layout = layout
        processes = fit(layout, layout.table(columns), targets)
        self._describe(layout, [_Process(self.space, self._literal, process) for process in processes])
        self.X_train_, self.y_train_ = (
            (X.copy() if hasattr(X, "copy") else X, y.copy()) if self.copy_X_train else (X, y)
        )
        return self

    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        """The mean at new points, and how uncertain a new observation is there.

        Parameters
        ----------
        X : array or data frame of shape (m, inputs)
        return_std, return_cov : bool
            At most one. Both hold the fitted noise, but not `alpha`.

        Returns
        -------
        mean : array of shape (m,) or (m, targets)
            Of the library and on the device of `X`, as are the others.
        std : array, shaped like the mean
        cov : array of shape (m, m) or (m, m, targets)
        """
        if return_std and return_cov:
            raise ValueError("ask for return_std or for return_cov, but not both")
        points, own = self._points(X), kind_of(X).own
        if return_std:
            known = np.zeros(len(points))
            means, stds, _ = zip(*(each.core.predict(points, known) for each in self._processes), strict=True)
            return own(_by_target(means)), own(_by_target(stds))
        mean = own(_by_target([each.core.mean(points) for each in self._processes]))
        return (mean, own(_by_target([_covariance(each, points) for each in self._processes]))) if return_cov else mean

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination; after ``target_transform="log"``, of the logarithms."""
        if library_of(X) in ("cupy", "torch"):
            X, y = host_floats(X, "X"), host_floats(y, "y")
        return super().score(X, np.log(host_floats(y, "y")) if self.target_transform == "log" else y, sample_weight)

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> Any:
        """Joint draws at new points, of the shape (m, n_samples) or (m, targets, n_samples).

        With sheaf's kernels they are of the function, and a seed gives the YAML's. With scikit-learn's they hold the
        noise of a WhiteKernel, as its own do.
        """
        points = self._points(X)
        if self._literal:
            random = random_state if hasattr(random_state, "randint") else np.random.RandomState(random_state)
            moments = [(each.core.mean(points), _covariance(each, points)) for each in self._processes]
            draws = [random.multivariate_normal(mean, covariance, n_samples).T for mean, covariance in moments]
        else:
            seed = _seed(np.random.RandomState() if random_state is None else random_state)
            draws = [
                np.transpose(each.core.sample(points, n_samples, seed + k)) for k, each in enumerate(self._processes)
            ]
        return kind_of(X).own(draws[0] if len(draws) == 1 else np.stack(draws, axis=1))

    def leave_one_out(self) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of each training row, predicted from all the others."""
        require_fitted(self, "_processes")
        means, stds, _ = zip(*(each.core.leave_one_out() for each in self._processes), strict=True)
        return _by_target(means), _by_target(stds)

    def cross_validate(self, folds: int | None = None, groups: Any = None, random_state: Any = None) -> CrossValidation:
        """Predict each fold of the training rows from the others, at the trained parameters.

        Parameters
        ----------
        folds : int, optional
            Five by default. With fewer groups, or rows, each is a fold.
        groups : array of shape (n,), optional
            Rows with the same value stay together.
        random_state : int or RandomState, optional
            Chooses the folds. By default they are those of the YAML's default seed.

        Returns
        -------
        CrossValidation
        """
        require_fitted(self, "_processes")
        given = (
            whole_number(folds, "folds"),
            None if random_state is None else _ranks.from_first(self.comm, _seed(random_state)),
            np.empty(0, np.int64) if groups is None else _first_rows(groups, len(self.y_train_)),
        )
        moments, fold, scores = zip(*(each.core.cross_validate(*given) for each in self._processes), strict=True)
        means, stds, _ = zip(*moments, strict=True)
        return CrossValidation(_by_target(means), _by_target(stds), fold[0], _one_or_each([*map(json.loads, scores)]))

    def standard_errors(self) -> Any:
        """Of `parameters_`, from Fisher's information: a dict by name, or a list with one for each target.

        It is NaN for a parameter that is fixed, or that the data do not settle.
        """
        require_fitted(self, "_processes")
        if self._literal:
            raise ValueError("standard errors need one of sheaf's kernels")
        errors = [each.core.standard_errors().tolist() for each in self._processes]
        if not errors[0]:
            raise ValueError("standard errors need approximation='vecchia'")
        names = [name for name, *_ in self._processes[0].core.parameters()]
        return _one_or_each([dict(zip(names, own, strict=True)) for own in errors])

    def variogram(self, bins: int | None = None) -> Any:
        """A `Variogram` of the pairs among at most 2,000 rows, or a list with one for each target."""
        require_fitted(self, "_processes")
        return _one_or_each([Variogram(*each.core.variogram(whole_number(bins, "bins"))) for each in self._processes])

    def log_marginal_likelihood(self, theta: Any = None, eval_gradient: bool = False, clone_kernel: bool = True) -> Any:
        """The likelihood at the logarithms of the parameters that are not fixed, and perhaps its gradient.

        `theta` is in the order of ``kernel_.theta`` for scikit-learn's kernels, and of `parameters_` for sheaf's.
        Without it, this is the trained value.
        """
        require_fitted(self, "_processes")
        if theta is None:
            if eval_gradient:
                raise ValueError("the gradient needs theta")
            return self.log_marginal_likelihood_value_
        value, gradient = self._likelihood([each.core for each in self._processes], theta, eval_gradient)
        return (value, gradient) if eval_gradient else value

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model.json that the program and `load` read."""
        require_fitted(self, "_processes")
        if len(self._processes) > 1:
            raise ValueError("a saved model has one target; pickle one that has several")
        pathlib.Path(path).write_text(self._processes[0].text(), encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, space: str = "auto") -> Self:
        """A fitted regressor from a model.json. A data frame gives the model's inputs by name, an array in order."""
        document = {"problem": "gp", "model": {"file": path}, "execution": {"space": space}}
        process = _Process(space, False, _core.GaussianProcess(_input.to_document(document), None, False))
        stored = json.loads(process.core.text(False))
        layout = Layout.stored(stored)
        loaded = cls(space=space, normalize_y=stored["target_scaling"] == "standardize")
        loaded.set_params(**{key: stored[key] for key in ("mean", "input_scaling", "target_transform")})
        loaded.set_params(**layout.arguments())
        if (approximation := stored.get("approximation", {"type": "none"}))["type"] != "none":
            loaded.set_params(approximation=approximation.pop("type"))
            loaded.set_params(**{key: value or None for key, value in approximation.items()})
        *inputs, loaded.y_train_ = process.core.columns()
        loaded.X_train_ = layout.rows_of(stored, inputs)
        loaded.n_features_in_, loaded._literal, loaded._layout = len(layout.names), False, layout
        unnamed = layout.names == default_names(len(layout.names)) or any(name.isdigit() for name in layout.names)
        loaded._stored_names = None if unnamed else layout.names
        loaded._powers = _free_parameters(process.core)
        loaded._describe(layout, [process])
        loaded.kernel = copy.deepcopy(loaded.kernel_)
        return loaded

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Once it is fitted, a notebook shows the fit."""
        if len(vars(self).get("_processes", ())) == 1 and self.comm is None:
            return {"text/plain": repr(self), "text/html": framed(self._processes[0].core.page())}
        return getattr(super(), "_repr_mimebundle_", lambda **_: {"text/plain": repr(self)})(**options)

    def _training_columns(self, X: Any, y: Any) -> tuple[Any, Floats, Layout, list[Any]]:
        """Also sets n_features_in_, and for a data frame feature_names_in_."""
        declared = [key for key in ("dates", "categories", "inputs", "latitude") if getattr(self, key) is not None]
        if self._literal and declared:
            raise ValueError(f"{declared[0]} is only for sheaf's kernels")
        names = None
        if declared or (_tables.is_table(X) and len(_tables.names_of(X)) > 0 and not self._literal):
            names, columns = split(X)
            layout = Layout.of(self, names or default_names(len(columns)), columns if _tables.is_table(X) else None)
            if not layout.plain:
                _, y = training_rows(self, np.zeros((len(columns[0]), 1)), y)
                self.n_features_in_ = len(columns)
                if names is not None:
                    self.feature_names_in_ = np.array(names, dtype=object)
                return X, y, layout, columns
        X, y = training_rows(self, X, y)
        own = getattr(self, "feature_names_in_", names or default_names(X.shape[1]))
        return X, y, Layout.of(self, [str(name) for name in own]), list(X.T)

    def _points(self, X: Any) -> Floats:
        require_fitted(self, "_processes")
        layout = self._layout
        if layout is not None and not layout.plain:
            table = layout.columns_like(X, self._stored_names is not None or hasattr(self, "feature_names_in_"))
            return np.array(self._processes[0].core.encode(_tables.Source(table, True, "X").as_object())).T
        if self._stored_names is not None and _tables.is_table(X):
            columns = _tables.named_columns(X)
            if absent := [name for name in self._stored_names if name.lower() not in columns]:
                raise ValueError(f"X lacks the model's inputs {', '.join(absent)}")
            X = np.transpose([host_floats(columns[name.lower()], name) for name in self._stored_names])
        points = rows_like_training(self, X)
        return points if layout is None or layout.in_order else points[:, layout.order]

    def _make(self, layout: Layout, inputs: dict[str, Any], target: Floats, noise: Any, keys: dict[str, Any]) -> Any:
        table, data = dict(inputs), layout.data_keys()
        for key, values in {"target": target, "noise_variance": noise}.items():
            if values is not None:
                data[key] = next(name for k in range(len(table) + 1) if (name := key + "_" * k) not in table)
                table[data[key]] = values
        data |= _input.given_only(input_scaling=self.input_scaling, target_transform=self.target_transform)
        source = _tables.Source(table, True, "the training data")
        data |= {"file": source.as_object(), "target_scaling": "standardize" if self.normalize_y else None}
        tuning = {key: getattr(self, key) for key in ("neighbors", "ordering", "prediction_neighbors")}
        if self.approximation is None and (given := _input.given_only(**tuning)):
            raise ValueError(f"{next(iter(given))} needs approximation='vecchia'")
        document = {
            "problem": "gp",
            "data": data,
            "mean": self.mean if layout.trend is None else {"linear": layout.named(layout.trend)},
            "approximation": None if self.approximation is None else {"type": self.approximation, **tuning},
            "execution": {"space": self.space},
            **keys,
        }
        made = _core.GaussianProcess(_input.to_document(document), _ranks.handle_of(self.comm), self._literal)
        if made.rows() != len(target):
            raise ValueError(f"{len(target) - made.rows()} rows of X have missing values; drop or fill them")
        return made

    def _known_noise(self, rows: int, default: float | None) -> Floats | None:
        if self.alpha is None and default is None:
            return None
        noise = host_floats(default if self.alpha is None else self.alpha, "alpha").reshape(-1)
        if len(noise) not in (1, rows) or not (noise >= 0).all():
            raise ValueError(f"alpha must be one variance, or one for each of the {rows} rows, and not negative")
        return np.broadcast_to(noise, rows)

    def _fit_own(self, layout: Layout, inputs: dict[str, Any], targets: Floats) -> list[Any]:
        if not (self.kernel is None or isinstance(self.kernel, kernels.Kernel)):
            raise ValueError(f"the kernel must be sheaf's or scikit-learn's, not {type(self.kernel).__name__}")
        seed = None if self.random_state is None else _seed(self.random_state)
        keys = {
            "kernel": None if self.kernel is None else self.kernel._section(layout.names),
            "noise_variance": kernels._as_keys(self.noise_variance),
            "train": self.optimizer is not None and {"restarts": self.n_restarts_optimizer, "seed": seed},
        }
        noise = self._known_noise(targets.shape[1], None)
        processes = [self._make(layout, inputs, target, noise, keys) for target in targets]
        self._powers = _free_parameters(processes[0])
        return processes

    def _fit_literally(self, layout: Layout, inputs: dict[str, Any], targets: Floats) -> list[Any]:
        if self.noise_variance is not None:
            raise ValueError("with scikit-learn's kernels, the noise is a WhiteKernel or alpha, not noise_variance")
        kernel = self.kernel_ = copy.deepcopy(self.kernel)
        translation = Translation(kernel, layout.names)
        processes = []
        for target in targets:
            # scikit-learn's alpha is in the units of the normalised target.
            modelled = np.log(target) if self.target_transform == "log" and self.normalize_y else target
            scale = (modelled.var() if np.ptp(modelled) > 0 else 1) if self.normalize_y else 1
            noise = self._known_noise(len(target), _SKLEARN_ALPHA) * scale  # type: ignore[operator]
            processes.append(self._make(layout, inputs, target, noise, {**translation.keys, "train": False}))
        self._powers = translation.powers([name for name, *_ in processes[0].parameters()])
        if self.optimizer is not None and kernel.n_dims > 0:
            kernel.theta = best_theta(
                lambda theta, gradient: self._likelihood(processes, theta, gradient),
                kernel,
                self.optimizer,
                self.n_restarts_optimizer,
                self.random_state if self.comm is None else _ranks.from_first(self.comm, _seed(self.random_state)),
            )
            for process in processes:
                process.set_parameters(self._values_at(process, kernel.theta))
        return processes

    def _values_at(self, process: Any, theta: Any) -> Floats:
        theta = host_floats(theta, "theta")
        if theta.shape != self._powers.shape[1:]:
            raise ValueError(f"theta must have {self._powers.shape[1]} values, but its shape is {theta.shape}")
        return np.where(self._powers.any(axis=1), np.exp(self._powers @ theta), process.values())

    def _likelihood(self, processes: list[Any], theta: Any, gradient: bool) -> tuple[float, Floats]:
        total, slopes = 0.0, np.zeros(self._powers.shape[1])
        for process in processes:
            try:
                value, jitter, own = process.evaluate(self._values_at(process, theta), gradient)
            except NumericsError:
                return -np.inf, 0 * slopes
            if self._literal and jitter > 0:  # scikit-learn's factor fails there
                return -np.inf, 0 * slopes
            total += value
            slopes += own @ self._powers if gradient else 0
        return total, slopes

    def _describe(self, layout: Layout, processes: list[_Process]) -> None:
        """Trains each process if its input asks for that, and sets the fitted attributes."""
        results = [json.loads(each.core.train()) for each in processes]
        parameters = [{name: value for name, value, _ in each.core.parameters()} for each in processes]
        if self._literal:
            parameters = parameters[:1]
        else:
            trees = [json.loads(each.core.text(False))["kernel"] for each in processes]
            self.kernel_ = _one_or_each([kernels._from_stored(tree, layout.order) for tree in trees])
        self.parameters_ = _one_or_each(parameters)
        self.noise_variance_ = _one_or_each([own.get("noise_variance", 0.0) for own in parameters])
        self.mean_coefficients_ = _one_or_each([np.array(own["mean_coefficients"]) for own in results])
        self.mean_terms_ = results[0]["mean_terms"]
        self.log_marginal_likelihood_value_ = sum(own["log_marginal_likelihood"] for own in results)
        self._processes = processes


def _one_or_each(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def _first_rows(groups: Any, rows: int) -> NDArray[np.int64]:
    """Numbers each group by its first row, as the program does."""
    values = to_host(groups)
    if values.shape != (rows,):
        raise ValueError(f"groups needs a value for each of the {rows} rows, but its shape is {values.shape}")
    try:
        if (values != values).any():
            raise TypeError
        _, firsts, inverse = np.unique(values, return_index=True, return_inverse=True)
    except TypeError:
        raise ValueError("groups must be all numbers or all texts, with none missing") from None
    return firsts[inverse].astype(np.int64)


def _by_target(arrays: Any) -> Floats:
    return arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=-1)


def _covariance(process: _Process, points: Floats) -> Floats:
    """Of new observations: the function's, with the fitted noise on the diagonal."""
    matrix = process.core.covariance(points)
    np.fill_diagonal(matrix, process.core.predict(points, np.zeros(len(points)))[1] ** 2)
    return matrix


def _free_parameters(process: Any) -> Floats:
    free = [not fixed for _, _, fixed in process.parameters()]
    return np.eye(len(free))[:, free]


def _seed(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    random = np.random if random_state is None else random_state
    return int(random.integers(2**31) if hasattr(random, "integers") else random.randint(2**31))
