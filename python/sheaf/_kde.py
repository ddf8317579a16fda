"""The density of directions on the sphere, and whether its peaks are chance."""

import functools
import itertools
import json
import sys
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from . import _core, _input, _ranks, _tables
from ._arrays import Floats, host_floats, kind_of, library_of, whole_number
from ._estimator import DensityEstimator, require_fitted
from ._feedback import NumericsError, framed
from ._frames import make_frame

_NAMES = {2: ("latitude", "longitude"), 3: ("x", "y", "z")}
_SPELLINGS = [*itertools.product(("latitude", "lat"), ("longitude", "lon", "lng", "long")), ("x", "y", "z")]


class _Density:
    """The module's index of the directions. It pickles as those, with the chosen width."""

    def __init__(self, data: dict[str, Any], keys: dict[str, Any], comm: Any = None) -> None:
        self._keys, self._axial = keys, data["axial"]
        document = {"problem": "spherical_kde", "data": data, **keys}
        self.core = _core.SphericalKde(_input.to_document(document), _ranks.handle_of(comm))
        if self.core.failure:
            raise NumericsError(self.core.failure)
        self.results = json.loads(self.core.results)

    def __reduce__(self) -> tuple[Any, ...]:
        *columns, weights = self.core.data()
        width = "kappa" if "kappa" in self.results else "bandwidth"
        # The key takes no kappa of 0, the flat density, from which this cannot be told.
        kernel = {"type": self.results["kernel"], width: max(self.results[width], 1e-300)}
        return _restored, (columns, weights if len(weights) else None, self._axial, {**self._keys, "kernel": kernel})


def _restored(columns: list[Floats], weights: Floats | None, axial: bool, keys: dict[str, Any]) -> _Density:
    return _Density(_data(columns, weights) | {"axial": axial}, keys)


def _data(columns: list[Floats], weights: Any) -> dict[str, Any]:
    table = dict(zip(_NAMES[len(columns)], columns, strict=True))
    keys: dict[str, Any] = {"xyz": _NAMES[3] if len(columns) == 3 else None}
    if weights is not None:
        table["weight"], keys["weight"] = host_floats(weights, "sample_weight"), "weight"
    return keys | {"file": _tables.Source(table, label="the directions").as_object()}


def _directions(X: Any, lat: Any, lon: Any) -> tuple[Floats, tuple[int, ...]]:
    """A row for each, and the shape in which they came."""
    if (X is None) == (lat is None) or (lat is None) != (lon is None):
        raise ValueError("give X, or both lat and lon")
    if X is None:
        if library_of(lat) == library_of(lon) == "xarray":
            lat, lon = sys.modules["xarray"].broadcast(lat, lon)
        pair = np.broadcast_arrays(host_floats(lat, "lat"), host_floats(lon, "lon"))
        return np.stack([angles.reshape(-1) for angles in pair]).T, pair[0].shape
    if _tables.is_table(X) or isinstance(X, Mapping):
        given = _tables.named_columns(X)
        names = next((names for names in _SPELLINGS if all(name in given for name in names)), None)
        if names is None and not all(name.isdigit() for name in given):
            raise ValueError(f"X needs columns called latitude and longitude, or x, y and z; it has {', '.join(given)}")
        X = np.stack([host_floats(given[name], name) for name in names or given]).T
    rows = np.atleast_2d(host_floats(X, "X"))
    if rows.ndim != 2 or rows.shape[1] not in _NAMES:
        raise ValueError(f"X needs rows of latitude and longitude, or of x, y and z; its shape is {rows.shape}")
    return rows, (len(rows),)


class SphericalKDE(DensityEstimator):
    """The kernel density of directions, per steradian. All angles are degrees.

    Parameters
    ----------
    bandwidth : float, "rule_of_thumb" or "cross_validation", optional
        Epanechnikov's radius, or 1 / sqrt(kappa). By default, the rule of thumb up to a radius of 30.
    kernel : {"epanechnikov", "von_mises_fisher"}, optional
        The first, unless `kappa` is given.
    kappa : float, "rule_of_thumb" or "cross_validation", optional
        Von Mises-Fisher's concentration, in place of the bandwidth.
    axial : bool
        Each direction stands equally for its opposite.
    components : three ints, optional
        For a series of maps: the principal components, from 1, that are x, y and z.
    space : {"auto", "openmp", "cuda"}
    comm : mpi4py communicator, optional
        Its ranks share the replicates of `test`.

    Attributes
    ----------
    bandwidth_ : float
    kappa_ : float or None
    directions_ : ndarray
        The rows that were fitted. For maps, their components.
    explained_variance_ : ndarray or None
        For maps: each component's share.

    Examples
    --------
    >>> import numpy as np, sheaf
    >>> lat, lon = np.random.default_rng(1).normal([[40], [10]], 5, (2, 200))
    >>> kde = sheaf.SphericalKDE(bandwidth=15).fit(lat=lat, lon=lon)
    >>> kde.score_samples([[40, 10], [-40, 10]]).round(0)
    array([  2., -inf])
    >>> kde.grid().shape, kde.test(replicates=99).pvalue
    ((72, 144), 0.01)
    """

    def __init__(
        self,
        bandwidth: float | str | None = None,
        *,
        kernel: str | None = None,
        kappa: float | str | None = None,
        axial: bool = False,
        components: Any = None,
        space: str = "auto",
        comm: Any = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.kappa = kappa
        self.axial = axial
        self.components = components
        self.space = space
        self.comm = comm

    def fit(self, X: Any = None, y: Any = None, sample_weight: Any = None, *, lat: Any = None, lon: Any = None) -> Self:
        """Index the directions, and choose the width.

        Parameters
        ----------
        X : array of shape (n, 2) or (n, 3), data frame, or xarray series of maps
            Latitudes and longitudes, or vectors of any length. Maps give three principal components for each time.
            Rows with NaN are left out, with a warning.
        y
            Not used.
        sample_weight : array of shape (n,), optional
        lat, lon : arrays, optional
            In place of `X`.

        Returns
        -------
        self
        """
        if library_of(X) == "xarray" and len(X.sizes) > 2:
            if sample_weight is not None:
                raise ValueError("a series of maps takes no sample_weight")
            data = {"file": _input.maps_object(X)}
        else:
            rows, _ = _directions(X, lat, lon)
            data = _data(
                list(rows.T), None if sample_weight is None else host_floats(sample_weight, "sample_weight").ravel()
            )
        data |= {"axial": self.axial, "components": self.components}
        kernel = _input.given_only(type=self.kernel, bandwidth=self.bandwidth, kappa=self.kappa)
        self._density = _Density(data, {"kernel": kernel, "execution": {"space": self.space}}, self.comm)
        results = self._density.results
        self.bandwidth_: float = np.inf if results["bandwidth"] is None else results["bandwidth"]
        self.kappa_: float | None = results.get("kappa")
        self.explained_variance_ = np.array(results["explained_variance"]) if "explained_variance" in results else None
        return self

    @property
    def directions_(self) -> Floats:
        return np.transpose(self._core().data()[:-1])

    def score_samples(self, X: Any = None, *, lat: Any = None, lon: Any = None) -> Any:
        """The logarithm of the density at each row of `X`, or in the shape of `lat` and `lon`."""
        core = self._core()
        rows, shape = _directions(X, lat, lon)
        values = core.log_density(rows) if len(rows) > 0 else np.empty(0)
        return kind_of(lat if X is None else X).own(values.reshape(shape))

    def score(self, X: Any, y: Any = None) -> float:
        """The sum of `score_samples`."""
        return float(self.score_samples(X).sum())

    def grid(
        self, latitudes: int | None = None, longitudes: int | None = None, *, normalization: str = "analytic"
    ) -> Any:
        """The density at the centres of a grid's cells.

        Parameters
        ----------
        latitudes, longitudes : int, optional
            72 rows from the north, and 144 columns from longitude 0, by default.
        normalization : {"analytic", "grid"}
            By the kernel's integral, or so that the grid's cells sum to 1.

        Returns
        -------
        xarray.DataArray
        """
        return _field(self._estimate(latitudes, longitudes, normalization, False, None, None, None), "density")

    def test(
        self,
        replicates: int | None = None,
        *,
        seed: int | None = None,
        effective_size: float | None = None,
        latitudes: int | None = None,
        longitudes: int | None = None,
        normalization: str = "analytic",
    ) -> "DensityTest":
        """Compare the density on a grid with those of uniform directions.

        Parameters
        ----------
        replicates : int, optional
            10,000 by default.
        seed : int, optional
        effective_size : float, optional
            How many independent rows the data are worth, as in a time series; all of them by default.
        latitudes, longitudes, normalization
            As for `grid`.

        Returns
        -------
        DensityTest
        """
        size = None if effective_size is None else int(effective_size + 0.5)
        replicates, seed = whole_number(replicates, "replicates"), whole_number(seed, "seed", 2**63 - 1)
        estimate = self._estimate(latitudes, longitudes, normalization, True, replicates, seed, size)
        return DensityTest(self._core(), estimate)

    def _core(self) -> Any:
        require_fitted(self, "_density")
        return self._density.core

    def _estimate(self, latitudes: int | None, longitudes: int | None, normalization: str, *test: Any) -> Any:
        if normalization not in ("analytic", "grid"):
            raise ValueError(f"the normalization must be analytic or grid, not {normalization!r}")
        latitudes, longitudes = whole_number(latitudes, "latitudes"), whole_number(longitudes, "longitudes")
        estimate = self._core().estimate(latitudes, longitudes, normalization == "grid", *test)
        if estimate.failure:
            raise NumericsError(estimate.failure)
        return estimate

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Once it is fitted, a notebook shows the map."""
        if "_density" in vars(self):
            page = self._core().page(self._estimate(None, None, "analytic", False, None, None, None))
            return {"text/plain": repr(self), "text/html": framed(page)}
        return getattr(super(), "_repr_mimebundle_", lambda **_: {"text/plain": repr(self)})(**options)


def _field(estimate: Any, name: str) -> Any:
    import xarray

    north, east = estimate.axes()
    blank = _blank_grid(xarray, north.tobytes(), east.tobytes())
    field = blank.copy(deep=False, data=getattr(estimate, name)().reshape(blank.shape))
    field.name = name
    field.attrs = {"units": "1" if name.startswith("p_") else "sr-1"}
    return field


@functools.lru_cache(maxsize=4)
def _blank_grid(xarray: Any, north: bytes, east: bytes) -> Any:
    """Making its indexes takes as long as a small estimate."""
    latitudes, longitudes = np.frombuffer(north), np.frombuffer(east)
    axes = [("latitude", latitudes, {"units": "degrees_north"}), ("longitude", longitudes, {"units": "degrees_east"})]
    return xarray.DataArray(np.broadcast_to(0.0, (len(latitudes), len(longitudes))), axes)


class DensityTest:
    """The outcome of `SphericalKDE.test`. In a notebook it shows the map.

    Attributes
    ----------
    statistic : float
        The highest density on the grid.
    pvalue : float
        How often uniform directions reach it anywhere: (1 + k) / (1 + replicates).
    null_distribution : ndarray
        The highest density of each replicate.
    effective_size : int
        The directions in a replicate.
    grid : xarray.Dataset
        ``density``, ``p_cell``, ``p_global``, ``null_mean`` and ``null_std``.
    modes : data frame
        The peaks, highest first, with those values.
    """

    _FIELDS = ("density", "p_cell", "p_global", "null_mean", "null_std")

    def __init__(self, core: Any, estimate: Any) -> None:
        self._core, self._estimate = core, estimate
        density = estimate.density()
        peak = density.argmax()
        self.statistic = float(density[peak])
        self.pvalue = float(estimate.p_global()[peak])
        self.null_distribution: Floats = estimate.null_maxima()
        self.effective_size: int = estimate.effective_size

    @functools.cached_property
    def grid(self) -> Any:
        import xarray

        return xarray.Dataset({name: _field(self._estimate, name) for name in self._FIELDS})

    @functools.cached_property
    def modes(self) -> Any:
        (north, east), cells = self._estimate.axes(), self._estimate.modes()
        places = {"latitude": north[cells // len(east)], "longitude": east[cells % len(east)]}
        return make_frame(places | {name: getattr(self._estimate, name)()[cells] for name in self._FIELDS})

    def __repr__(self) -> str:
        return f"DensityTest(statistic={self.statistic}, pvalue={self.pvalue})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"grid": self.grid, "modes": self.modes, "_core": None, "_estimate": None}

    def _repr_html_(self) -> str | None:
        return None if self._core is None else framed(self._core.page(self._estimate))
