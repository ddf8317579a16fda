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
from ._gp_columns import Column, Columns, Layout, default_names, inputs_by_name, split
from ._literal_kernels import Translation, best_theta

_LBFGSB = "fmin_l_bfgs_b"
_SKLEARN_ALPHA = 1e-10


class CrossValidation(NamedTuple):
    """The result of `GaussianProcessRegressor.cross_validate`.

    Attributes
    ----------
    mean, std : ndarray
        The predictive mean and standard deviation of each training row, from the rows in the other folds.
    """

    mean: Floats
    std: Floats
    fold: NDArray[np.int32]
    """The zero-based fold of each row."""
    scores: Any
    """A dict of scores such as ``rmse``, or a list with one for each target."""


class Variogram(NamedTuple):
    """The empirical and modelled semivariogram of the residuals, with one entry for each bin of distance.

    Attributes
    ----------
    distance : ndarray
        The mean distance of the pairs in each bin.
    pairs : ndarray
        The number of pairs of rows in it.
    empirical : ndarray
        Half the mean squared difference between the residuals of those pairs.
    model : ndarray
        The value that the fitted model expects for the same pairs.
    """

    distance: Floats
    pairs: Floats
    empirical: Floats
    model: Floats
    unit: str
    """The unit of the distances: "metres", "inputs" or "length_scales"."""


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
    """Gaussian-process regression (kriging), exact or with the Vecchia approximation, as a scikit-learn estimator.

    Parameters
    ----------
    kernel : kernel, optional
        The covariance function, ``sheaf.kernels.RBF()`` by default. With a kernel from `sheaf.kernels`, the signal and
        noise variances are added for you, and starting values are taken from the data. A scikit-learn kernel is used
        exactly as given, and reproduces scikit-learn's results.
    alpha : float or array of shape (n,), optional
        Known noise variances of the training rows. With a sheaf kernel they are in the target's units squared, and no
        further noise is fitted unless `noise_variance` is given. With a scikit-learn kernel the default is 1e-10.
    optimizer : "fmin_l_bfgs_b", function or None
        By default the hyperparameters are trained by maximising the marginal likelihood. None keeps their starting
        values. A function, as in scikit-learn, needs a scikit-learn kernel.
    n_restarts_optimizer : int
        The number of further optimiser runs from random starting values. The best run is kept.
    normalize_y : bool
        Whether to standardise the target for the fit. Predictions are returned in the original units.
    copy_X_train : bool
        Whether `X_train_` and `y_train_` are copies of the training data.
    n_targets : int, optional
        If given, `fit` checks that `y` has this many columns.
    random_state : int or RandomState, optional
        The seed of the restarts.
    noise_variance : float or sheaf.kernels.Parameter, optional
        The starting value of the noise variance (nugget). A value of 0 is held fixed. It needs a sheaf kernel.
    mean : "zero", "constant", "linear" or dict, optional
        The prior mean, which is zero by default. Its coefficients are fitted. ``{"linear": [columns]}`` is a linear
        trend in the chosen columns of X.
    input_scaling : {"none", "center", "standardize"}, optional
        How the inputs are scaled, if at all. Hyperparameters are in the scaled units.
    target_transform : {"none", "log"}, optional
        With "log", the model is fitted to the natural logarithm of the target, and predictions stay on that scale.
    approximation : {"none", "vecchia"}, optional
        "vecchia" conditions each row on its nearest earlier neighbours, for data too large for the exact default.
    neighbors : int, optional
        For Vecchia, the number of neighbours of each training row. The default is 30.
    ordering : {"maxmin", "given"}, optional
        For Vecchia, the order of the rows: maximum-minimum distance, which is the default, or as given.
    prediction_neighbors : int, optional
        For Vecchia, the number of training rows that each prediction uses. The default is four times `neighbors`.
    latitude, longitude : str or int, optional
        The columns of a geographic position, in degrees. Together they form the first input, ``"place"``, whose length
        scales are in metres. Here and below, a column is given by its name or its zero-based index.
    inputs : list of columns, optional
        The columns that the kernel may act on besides the position. The default is all of them.
    dates : list of columns, optional
        The inputs that are dates or times, measured in days. The default is a data frame's date and time columns.
    categories : list of columns, optional
        The inputs that are categorical. The default is a data frame's categorical and other text columns.
    space : {"auto", "openmp", "cuda"}
        Where to compute: "openmp" is the CPU and "cuda" is the GPU. "auto" lets sheaf choose.
    comm : mpi4py communicator, optional
        The MPI ranks that share the work. Each rank must pass the same input and make the same calls.

    Attributes
    ----------
    kernel_ : kernel
        The kernel with its trained hyperparameters.
    noise_variance_ : float
        The fitted noise variance.
    parameters_ : dict
        The value of every hyperparameter, by name.
    mean_coefficients_ : ndarray
        The fitted coefficients of the mean, in scaled units.
    mean_terms_ : list of str
        The term that each of those coefficients multiplies.
    log_marginal_likelihood_value_ : float
        The log marginal likelihood of the fitted model, summed over the targets.
    X_train_, y_train_ : ndarray
        The training data. `X_train_` keeps its original type if it has dates, categories or unused columns.

    Notes
    -----
    For n training rows, the exact method needs O(n^2) memory and O(n^3) time. With the Vecchia approximation both grow
    about linearly. Unlike scikit-learn's regressor, this one cannot predict before it is fitted.

    `latitude`, `longitude`, `inputs`, `dates` and `categories` need a sheaf kernel. With such a kernel, several targets
    are trained separately, and `kernel_`, `noise_variance_`, `parameters_` and `mean_coefficients_` are lists with an
    entry for each.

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
        """Train the hyperparameters and condition the process on the data.

        Parameters
        ----------
        X : array or data frame of shape (n, features)
            The training inputs, which must have no missing values.
        y : array of shape (n,) or (n, targets)
            The observed values.

        Returns
        -------
        self
            The fitted regressor.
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
        """Predict at new points, optionally with the uncertainty of a new observation there.

        The uncertainty includes the fitted noise, but not `alpha`. Results are in the same array library and on the
        same device as `X`.

        Parameters
        ----------
        X : array or data frame of shape (m, features)
            The points at which to predict.
        return_std, return_cov : bool
            Whether to also return the standard deviation, or the covariance. At most one may be True.

        Returns
        -------
        mean : array of shape (m,) or (m, targets)
            The predictive mean.
        std : array of shape (m,) or (m, targets)
            The predictive standard deviation, only with `return_std`.
        cov : array of shape (m, m) or (m, m, targets)
            The predictive covariance, only with `return_cov`.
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
        """Return the coefficient of determination, R^2, of the predictions at `X` against `y`.

        With ``target_transform="log"``, pass `y` in its original units. The score is that of its logarithm.
        """
        if library_of(X) in ("cupy", "torch"):
            X = host_floats(X, "X")
        y = host_floats(y, "y")
        return super().score(X, np.log(y) if self.target_transform == "log" else y, sample_weight)

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> Any:
        """Draw joint samples from the posterior (conditional simulation).

        With a sheaf kernel, the samples are of the noise-free function. With a scikit-learn kernel, they include the
        noise of any WhiteKernel, as in scikit-learn.

        Parameters
        ----------
        X : array or data frame of shape (m, features)
            The points at which to sample.
        n_samples : int
            The number of samples.
        random_state : int, RandomState or None
            The random seed. With a sheaf kernel, an integer gives the same samples as that seed in a YAML input.

        Returns
        -------
        array of shape (m, n_samples) or (m, targets, n_samples)
            The samples.
        """
        points, count = self._points(X), whole_number(n_samples, "n_samples")
        if self._literal:
            random = random_state if hasattr(random_state, "randint") else np.random.RandomState(random_state)
            moments = [(each.core.mean(points), _covariance(each, points)) for each in self._processes]
            draws = [random.multivariate_normal(mean, covariance, count).T for mean, covariance in moments]
        else:
            seed = _seed(np.random.RandomState() if random_state is None else random_state)
            draws = [np.transpose(each.core.sample(points, count, seed + k)) for k, each in enumerate(self._processes)]
        return kind_of(X).own(draws[0] if len(draws) == 1 else np.stack(draws, axis=1))

    def leave_one_out(self) -> tuple[Floats, Floats]:
        """Predict each training row from all the others, and return the means and the standard deviations."""
        require_fitted(self, "_processes")
        means, stds, _ = zip(*(each.core.leave_one_out() for each in self._processes), strict=True)
        return _by_target(means), _by_target(stds)

    def cross_validate(self, folds: int | None = None, groups: Any = None, random_state: Any = None) -> CrossValidation:
        """Run k-fold cross-validation on the training data, without retraining the hyperparameters.

        Parameters
        ----------
        folds : int, optional
            The number of folds, 5 by default. If there are fewer groups or rows than that, each is its own fold.
        groups : array of shape (n,), optional
            A label for each training row. Rows with the same label go into the same fold.
        random_state : int or RandomState, optional
            The seed that assigns the folds. The default is 1.

        Returns
        -------
        CrossValidation
            A named tuple. ``mean`` and ``std`` predict each row from the other folds, ``fold`` is its zero-based fold,
            and ``scores`` is a dict with ``rmse``, ``mae``, ``crps``, ``coverage`` and others.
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
        """Estimate the standard errors of the hyperparameters from the Fisher information.

        This needs a sheaf kernel and ``approximation="vecchia"``.

        Returns
        -------
        dict, or a list with one for each target
            The standard errors, with the keys of `parameters_`. A hyperparameter that is fixed, or that the data do not
            determine, has NaN.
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
        """Compare the empirical semivariogram of the residuals with the model's, on at most 2,000 training rows.

        Parameters
        ----------
        bins : int, optional
            The number of distance bins, 20 by default. Empty bins are left out of the result.

        Returns
        -------
        Variogram, or a list with one for each target
            A named tuple. For each bin it has the ``distance``, the number of ``pairs``, and the ``empirical`` and
            ``model`` semivariances. ``unit`` is that of the distances: "metres", "inputs" or "length_scales".
        """
        require_fitted(self, "_processes")
        return _one_or_each([Variogram(*each.core.variogram(whole_number(bins, "bins"))) for each in self._processes])

    def log_marginal_likelihood(self, theta: Any = None, eval_gradient: bool = False, clone_kernel: bool = True) -> Any:
        """Evaluate the log marginal likelihood of the training data.

        Parameters
        ----------
        theta : array, optional
            The natural logarithms of the hyperparameters that are not fixed, in the order of `parameters_`, or of
            ``kernel_.theta`` for a scikit-learn kernel. By default the trained values are used.
        eval_gradient : bool
            Whether to also return the gradient. It needs `theta`.
        clone_kernel : bool
            Accepted for compatibility with scikit-learn, and ignored.

        Returns
        -------
        value : float
            The log marginal likelihood.
        gradient : ndarray
            Its gradient with respect to `theta`, only with `eval_gradient`.
        """
        require_fitted(self, "_processes")
        if theta is None:
            if eval_gradient:
                raise ValueError("the gradient needs theta")
            return self.log_marginal_likelihood_value_
        value, gradient = self._likelihood([each.core for each in self._processes], theta, eval_gradient)
        return (value, gradient) if eval_gradient else value

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to the JSON file `path`, which `load` and the ``sheaf`` command can read.

        The model must have a single target. Use pickle for one that has several.
        """
        require_fitted(self, "_processes")
        if len(self._processes) > 1:
            raise ValueError("a saved model has one target; pickle one that has several")
        pathlib.Path(path).write_text(self._processes[0].text(), encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, space: str = "auto") -> Self:
        """Return the fitted regressor in the file `path`, which `save` or the ``sheaf`` command wrote.

        When it predicts, a data frame's columns are matched to the model's inputs by name, and an array's by position.
        """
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
        loaded._stored_names = None if any(name.isdigit() for name in layout.names) else layout.names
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
        layout, stored = self._layout, self._stored_names
        by_name = stored is not None and _tables.is_table(X)
        if by_name and stored == default_names(self.n_features_in_):  # those of an array, or a table's own
            by_name = set(stored) <= set(_tables.names_of(X))
        if layout is not None and not layout.plain:
            table = layout.columns_like(X, by_name or hasattr(self, "feature_names_in_"))
            return np.array(self._processes[0].core.encode(_tables.Source(table, True, "X").as_object())).T
        if by_name and stored is not None:
            columns = inputs_by_name(_tables.named_columns(X), stored)
            X = np.transpose([host_floats(column, name) for name, column in columns.items()])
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
        if random_state < 0:
            raise ValueError(f"random_state must not be negative, but is {random_state}")
        return int(random_state)
    random = np.random if random_state is None else random_state
    return int(random.integers(2**31) if hasattr(random, "integers") else random.randint(2**31))
