"""The density of directions on the sphere, and whether its peaks are chance."""

import contextlib
import json
from typing import Any, Self

import numpy as np

from . import _core, _input, _ranks
from ._arrays import Floats, host_floats, kind_of, library_of, whole_number
from ._directions import Names, directions, is_plain_array, names_of, table_section, weights_for
from ._estimator import DensityEstimator, require_fitted
from ._feedback import NumericsError, framed
from ._frames import make_frame
from ._kde_results import Bounds, DensityComparison, DensityRegion, DensityTest, edges_of, field_of
from ._run import run


def _own_rows(X: Any) -> Any:
    """Doubles that the caller cannot change. The index has only unit vectors, so a pickle or `compare` reads these."""
    given = kind_of(X).floats(X, "X")
    if type(X) is np.ndarray and given is not X:
        return given  # the conversion made a copy
    if not (isinstance(given, np.ndarray) and given.flags.forc and given.size > 100_000):
        return given + 0.0
    rows = np.empty_like(given)
    _core.SphericalKde.copy_values(given.ravel("K"), rows.ravel("K"))
    return rows


class _Density:
    """The module's index of the directions. It pickles as those, with the chosen width."""

    def __init__(self, data: dict[str, Any], names: Names, keys: dict[str, Any], comm: Any = None) -> None:
        self.keys, self.names, self.axial = keys, names, data["axial"]
        document = {"problem": "spherical_kde", "data": data, **keys}
        self.core = _core.SphericalKde(_input.to_document(document), _ranks.handle_of(comm))
        if self.core.failure:
            raise NumericsError(self.core.failure)
        self.results = json.loads(self.core.results)
        self.modes: dict[bool, Any] = {}
        self.array: Any = None

    @classmethod
    def of_array(cls, X: Any, axial: bool | None, keys: dict[str, Any]) -> "_Density | None":
        """Reads it where it lies, as on a GPU. Faults are left for the reader of tables to mend or explain."""
        with contextlib.suppress(ValueError):
            rows = _own_rows(X)
            made = cls({"file": _core.Object.vectors("the directions", rows), "axial": axial}, names_of(X), keys)
            made.array = rows
            return made
        return None

    def section(self) -> dict[str, Any]:
        *columns, weights = self.core.data()
        return table_section(columns, self.names, weights if len(weights) else None) | {"axial": self.axial}

    def __reduce__(self) -> tuple[Any, ...]:
        *columns, weights = self.core.data()
        width = "kappa" if "kappa" in self.results else "bandwidth"
        # The key takes no kappa of 0, the flat density, from which this cannot be told.
        kernel = {"type": self.results["kernel"], width: max(self.results[width], 1e-300)}
        keys = {**self.keys, "kernel": kernel | {"adaptive": self.results.get("adaptive")}}
        return _restored, (columns, weights if len(weights) else None, self.axial, keys, self.names, self.keys)


def _restored(
    columns: list[Floats],
    weights: Floats | None,
    axial: bool | None,
    keys: dict[str, Any],
    names: Names | None = None,
    given_keys: dict[str, Any] | None = None,
) -> _Density:
    names = names or names_of(np.empty((0, len(columns))))
    made = _Density(table_section(columns, names, weights) | {"axial": axial}, names, keys)
    made.keys = given_keys or keys
    return made


class SphericalKDE(DensityEstimator):
    """Kernel density estimation for directions or positions on the sphere.

    All angles are in degrees, and densities are per steradian.

    Parameters
    ----------
    bandwidth : float, "rule_of_thumb" or "cross_validation", optional
        The bandwidth in degrees, or the method that selects it. It is the radius of the Epanechnikov kernel, or
        ``degrees(1 / sqrt(kappa))`` for the von Mises-Fisher kernel. The default is the rule of thumb, up to a radius
        of 30 degrees.
    kernel : {"epanechnikov", "von_mises_fisher"}, optional
        The kernel. The default is Epanechnikov, unless `kappa` is given.
    kappa : float, "rule_of_thumb" or "cross_validation", optional
        The concentration of the von Mises-Fisher kernel, as an alternative to `bandwidth`.
    adaptive : float, optional
        The exponent of adaptive bandwidths, from 0 to 1. Each point's bandwidth is proportional to the pilot density
        there, raised to minus this power. 0.5 is Abramson's rule, and the default is a fixed bandwidth.
    axial : bool, optional
        Whether a direction and its opposite are the same. The default is True only for geological lines and planes.
    components : three ints, optional
        For a time series of maps, the principal components to use as x, y and z. The default is (1, 2, 3).
    space : {"auto", "openmp", "cuda"}
        Where to compute: "openmp" is the CPU and "cuda" is the GPU. "auto" lets sheaf choose.
    comm : mpi4py communicator, optional
        The MPI ranks that share the replicates of `test` and `compare`.

    Attributes
    ----------
    bandwidth_ : float
        The bandwidth that was used, in degrees.
    kappa_ : float or None
        The concentration that was used, for the von Mises-Fisher kernel.
    explained_variance_ : ndarray or None
        For a time series of maps, the fraction of the variance that each component explains.

    Examples
    --------
    >>> import numpy as np, sheaf
    >>> lat, lon = np.random.default_rng(1).normal([[40], [10]], 5, (2, 200))
    >>> kde = sheaf.SphericalKDE(bandwidth=15).fit(lat=lat, lon=lon)
    >>> kde.score_samples([[40, 10], [-40, 10]]).round(0)
    array([  2., -inf])
    >>> kde.grid().shape, kde.test(replicates=99).pvalue
    ((72, 144), 0.01)
    >>> len(kde.modes()), round(kde.regions([0.5])[0].area, 1)
    (1, 0.1)
    """

    def __init__(
        self,
        bandwidth: float | str | None = None,
        *,
        kernel: str | None = None,
        kappa: float | str | None = None,
        adaptive: float | None = None,
        axial: bool | None = None,
        components: Any = None,
        space: str = "auto",
        comm: Any = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.kappa = kappa
        self.adaptive = adaptive
        self.axial = axial
        self.components = components
        self.space = space
        self.comm = comm

    def fit(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        lat: Any = None,
        lon: Any = None,
        **angles: Any,
    ) -> Self:
        """Fit the density to a sample of directions, and select the bandwidth if it is not given as a number.

        Parameters
        ----------
        X : array of shape (n, 2) or (n, 3), data frame, or xarray time series of maps
            Rows of latitude and longitude, or vectors of any length. A data frame's columns are found by name. Each map
            of a series is reduced to three principal components. Rows with NaN are dropped, with a warning.
        y
            Accepted for compatibility with scikit-learn, and ignored.
        sample_weight : array of shape (n,), optional
            A weight for each direction. With arrays of angles, it may also have their shape.
        lat, lon : arrays, optional
            Latitudes and longitudes, instead of `X`.
        **angles : arrays
            Geological orientations, instead of `X`: ``trend`` and ``plunge`` for lines, or for planes ``dip`` with
            either ``strike`` (right-hand rule) or ``dip_direction``. A data frame `X` may also have columns of these
            names.

        Returns
        -------
        self
            The fitted estimator.
        """
        kernel = _input.given_only(type=self.kernel, bandwidth=self.bandwidth, kappa=self.kappa, adaptive=self.adaptive)
        keys = {"kernel": kernel, "execution": {"space": self.space}}
        others = (lat, lon, sample_weight, self.components, self.comm)
        plain = is_plain_array(X) and not angles and all(other is None for other in others)
        density = _Density.of_array(X, self.axial, keys) if plain else None
        if density is None:
            if library_of(X) == "xarray" and len(X.sizes) > 2:
                if sample_weight is not None:
                    raise ValueError("a series of maps takes no sample_weight")
                names: Names = ("x", "y", "z")
                data = {"file": _input.maps_object(X)}
            else:
                angles |= {"lat": lat, "lon": lon}
                rows, names, shape = directions(X, **angles)
                data = table_section(list(rows.T), names, weights_for(sample_weight, shape, **angles))
            density = _Density(data | {"axial": self.axial, "components": self.components}, names, keys, self.comm)
        self._density = density
        results = self._density.results
        self.bandwidth_: float = np.inf if results["bandwidth"] is None else results["bandwidth"]
        self.kappa_: float | None = results.get("kappa")
        self.explained_variance_ = np.array(results["explained_variance"]) if "explained_variance" in results else None
        return self

    @property
    def directions_(self) -> Floats:
        """The directions that were fitted, one in each row. For a series of maps, they are its principal components."""
        return np.transpose(self._core().data()[:-1])

    @property
    def width_factors_(self) -> Floats:
        """For each row of `directions_`, the factor by which `adaptive` scales its bandwidth."""
        return self._core().width_factors()

    def score_samples(self, X: Any = None, *, lat: Any = None, lon: Any = None, **angles: Any) -> Any:
        """Evaluate the natural logarithm of the density.

        Parameters
        ----------
        X, lat, lon
            The directions, in one of the forms that `fit` takes, except maps. After a fit to lines or planes, two
            unnamed columns are read as the same pair of angles.
        **angles : arrays
            Geological orientations, as in `fit`.

        Returns
        -------
        array
            The log density for each row of `X`, or in the shape of the arrays of angles. It is ``-inf`` where the
            density is zero.
        """
        core = self._core()
        rows, names, shape = directions(X, self._density.names, lat=lat, lon=lon, **angles)
        values = core.log_density(rows, names[0]) if len(rows) > 0 else np.empty(0)
        first = next(given for given in (X, lat, *angles.values()) if given is not None)
        return kind_of(first).own(values.reshape(shape))

    def score(self, X: Any, y: Any = None) -> float:
        """Return the log likelihood of `X`, which is the sum of `score_samples`. `y` is ignored."""
        return float(self.score_samples(X).sum())

    def grid(
        self,
        latitudes: int | None = None,
        longitudes: int | None = None,
        *,
        bounds: Bounds | None = None,
        normalization: str = "analytic",
    ) -> Any:
        """Evaluate the density at the cell centres of a latitude-longitude grid.

        Parameters
        ----------
        latitudes, longitudes : int, optional
            The numbers of rows and columns, 72 and 144 by default. Rows run from north to south. Without `bounds`, the
            first column is centred on longitude 0.
        bounds : dict, optional
            The ``south``, ``north``, ``west`` and ``east`` edges of the grid, in degrees. The default is the whole
            sphere.
        normalization : {"analytic", "grid"}
            "analytic" normalises each kernel by its exact integral. "grid" rescales the estimate so that its sum over
            the cells, weighted by their areas, is 1.

        Returns
        -------
        xarray.DataArray
            The density per steradian, with the dimensions ``latitude`` and ``longitude``.
        """
        estimate = self._estimate(latitudes, longitudes, bounds, normalization, False, False, None, None, None)
        return field_of(estimate, "density")

    def modes(self, *, exact: bool = False) -> Any:
        """Find the local maxima of the density by mean shift from the data points. No grid is involved.

        Parameters
        ----------
        exact : bool
            If True, every point is shifted separately. Otherwise, nearby points of a large sample are binned first.

        Returns
        -------
        data frame
            The modes, highest first, with their ``latitude``, ``longitude``, ``density`` and the number of ``points``
            that converge to them. For lines or planes, it also has their angles.
        """
        columns = {name: values.copy() for name, values in self._modes(exact)[0].items() if name != "mode"}
        return make_frame(columns | {"points": columns["points"].astype(np.int64)})

    def labels(self, *, exact: bool = False) -> Any:
        """Cluster the data by mean shift, and return the row of `modes` to which each of `directions_` converges.

        The label is -1 where the density is flat. `exact` is the same as in `modes`.
        """
        return self._modes(exact)[1].copy()

    def regions(self, masses: Any = (0.5, 0.95)) -> list[DensityRegion]:
        """Find highest-density regions: the smallest regions that contain given probabilities.

        Parameters
        ----------
        masses : float or sequence of floats
            The probabilities, between 0 and 1.

        Returns
        -------
        list of DensityRegion
            One region for each probability.
        """
        text, failure = self._core().regions(np.ascontiguousarray(host_floats(masses, "masses")).ravel())
        if failure:
            raise NumericsError(failure)
        return [DensityRegion(**each["properties"], geometry=each["geometry"]) for each in json.loads(text)["features"]]

    def test(
        self,
        replicates: int | None = None,
        *,
        seed: int | None = None,
        effective_size: float | None = None,
        latitudes: int | None = None,
        longitudes: int | None = None,
        bounds: Bounds | None = None,
        normalization: str = "analytic",
    ) -> DensityTest:
        """Test the null hypothesis that the directions are uniform, by Monte Carlo simulation of the density on a grid.

        Parameters
        ----------
        replicates : int, optional
            The number of uniform samples to simulate. The default is 10,000.
        seed : int, optional
            The random seed. The default is 1.
        effective_size : float, optional
            The effective sample size of autocorrelated data, such as a time series. By default all rows are treated as
            independent.
        latitudes, longitudes
            The same as in `grid`.
        bounds
            The same as in `grid`.
        normalization
            The same as in `grid`.

        Returns
        -------
        DensityTest
            The p-value of the highest peak, and maps of p-values.
        """
        size = None if effective_size is None else int(effective_size + 0.5)
        replicates, seed = whole_number(replicates, "replicates"), whole_number(seed, "seed", 2**63 - 1)
        estimate = self._estimate(latitudes, longitudes, bounds, normalization, True, True, replicates, seed, size)
        return DensityTest(self._core(), estimate)

    def compare(
        self,
        X: Any = None,
        sample_weight: Any = None,
        *,
        replicates: int | None = None,
        seed: int | None = None,
        latitudes: int | None = None,
        longitudes: int | None = None,
        bounds: Bounds | None = None,
        **angles: Any,
    ) -> DensityComparison:
        """Test whether a second sample has the same density as the fitted one, by a permutation test.

        Unless the bandwidth was given as a number, it is selected again from the pooled samples.

        Parameters
        ----------
        X, sample_weight
            The second sample and its weights, as in `fit`.
        **angles : arrays
            Instead of `X`, ``lat`` and ``lon`` or geological orientations, as in `fit`.
        replicates : int, optional
            The number of permutations. The default is 10,000.
        seed : int, optional
            The random seed. The default is 1.
        latitudes, longitudes
            The same as in `grid`.
        bounds
            The same as in `grid`.

        Returns
        -------
        DensityComparison
            The p-value of the largest difference, and maps of the differences and their p-values.
        """
        self._core()
        rows, names, shape = directions(X, self._density.names, **angles)
        document = {
            "problem": "spherical_kde",
            "data": self._density.section(),
            "compare": table_section(list(rows.T), names, weights_for(sample_weight, shape, **angles)),
            "grid": _input.given_only(latitudes=latitudes, longitudes=longitudes, bounds=bounds),
            "significance": _input.given_only(replicates=replicates, seed=seed),
            "refine_modes": "off",
        }
        return DensityComparison(run(document | self._density.keys, comm=self.comm))

    def _modes(self, exact: bool) -> Any:
        core, found = self._core(), self._density.modes
        if exact not in found:
            found[exact] = core.modes(bool(exact))
        return found[exact]

    def _core(self) -> Any:
        require_fitted(self, "_density")
        return self._density.core

    def _estimate(
        self, latitudes: int | None, longitudes: int | None, bounds: Bounds | None, normalization: str, *test: Any
    ) -> Any:
        if normalization not in ("analytic", "grid"):
            raise ValueError(f"the normalization must be analytic or grid, not {normalization!r}")
        latitudes, longitudes = whole_number(latitudes, "latitudes"), whole_number(longitudes, "longitudes")
        estimate = self._core().estimate(latitudes, longitudes, edges_of(bounds), normalization == "grid", *test)
        if estimate.failure:
            raise NumericsError(estimate.failure)
        return estimate

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Once it is fitted, a notebook shows the map."""
        if "_density" in vars(self):
            page = self._core().page(self._estimate(None, None, None, "analytic", True, False, None, None, None))
            return {"text/plain": repr(self), "text/html": framed(page)}
        return getattr(super(), "_repr_mimebundle_", lambda **_: {"text/plain": repr(self)})(**options)
