"""scikit-learn's kernel objects, term for term: no variance or noise is added, and SciPy's optimiser trains them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Floats
from ._feedback import warn
from .kernels import _fixed_matern


class Link(NamedTuple):
    """One of sheaf's parameters is one of the kernel's, to a power."""

    parameter: str
    hyperparameter: str
    element: int = 0
    power: int = 1


def _fixed(value: Any) -> dict[str, Any]:
    return {"value": value, "fixed": True}


class Translation:
    """A kernel as the YAML's keys, with every parameter fixed, since sheaf's training does not move them."""

    def __init__(self, kernel: Any, columns: Sequence[str]) -> None:
        self._columns = columns
        self._links: list[Link] = []
        self._count = 0
        terms = _flattened(kernel, "", "Sum")
        noises = [(path, term) for path, term in terms if _is(term, "WhiteKernel")]
        others = [self._section(term, path) for path, term in terms if not _is(term, "WhiteKernel")]
        if len(noises) > 1 or not others:
            raise ValueError("the kernel needs a term beside WhiteKernel, and at most one of those")
        self.keys = {"kernel": others[0] if len(others) == 1 else {"sum": others}, "noise_variance": 0}
        for path, noise in noises:
            self.keys["noise_variance"] = _fixed(noise.noise_level)
            self._links.append(Link("noise_variance", path + "noise_level"))
        free = [(each.name, k) for each in kernel.hyperparameters if not each.fixed for k in range(each.n_elements)]
        self._places = {key: place for place, key in enumerate(free)}

    def powers(self, parameters: Sequence[str]) -> Floats:
        """The matrix that takes the kernel's theta to the logarithms of these parameters, where they are free."""
        matrix = np.zeros((len(parameters), len(self._places)))
        for link in self._links:
            if (place := self._places.get((link.hyperparameter, link.element))) is not None:
                matrix[parameters.index(link.parameter), place] = link.power
        return matrix

    def _section(self, kernel: Any, path: str) -> dict[str, Any]:
        if _is(kernel, "Sum"):
            return {"sum": [self._section(term, own) for own, term in _flattened(kernel, path, "Sum")]}
        if _is(kernel, "Exponentiation") and kernel.exponent in range(1, _HIGHEST_POWER + 1):
            return {"product": [self._section(kernel.kernel, path + "kernel__") for _ in range(int(kernel.exponent))]}
        if not _is(kernel, "Product"):
            return self._term(kernel, path)
        factors = _flattened(kernel, path, "Product")
        scale = next((factor for factor in factors if _is(factor[1], "ConstantKernel")), None)
        sections = []
        for own, factor in factors:
            # As its variance, a constant costs a term nothing.
            if scale is not None and type(factor).__name__ in _STATIONARY:
                sections.append(self._term(factor, own, scale))
                factors = [each for each in factors if each[0] not in (own, scale[0])]
                break
        sections += [self._section(factor, own) for own, factor in factors]
        return sections[0] if len(sections) == 1 else {"product": sections}

    def _new(self, kind: str) -> dict[str, Any]:
        self._count += 1
        return {"type": kind, "name": f"k{self._count}", "variance": _fixed(1)}

    def _link(self, term: dict[str, Any], key: str, kernel: Any, path: str, name: str, power: int = 1) -> None:
        values = np.ravel(getattr(kernel, name)).astype(float) ** power
        if len(values) not in (1, len(self._columns)):
            raise ValueError(f"{kernel} has {len(values)} length scales, but X has {len(self._columns)} columns")
        term[key] = _fixed(values if len(values) > 1 else values[0])
        for element in range(len(values)):
            suffix = f".{self._columns[element]}" if len(values) > 1 else ""
            self._links.append(Link(f"{term['name']}.{key}{suffix}", path + name, element, power))

    def _term(self, kernel: Any, path: str, scale: tuple[str, Any] | None = None) -> dict[str, Any]:
        if _is(kernel, "ConstantKernel"):
            self._link(term := self._new("constant"), "variance", kernel, path, "constant_value")
            return term
        if _is(kernel, "DotProduct"):
            if kernel.sigma_0 == 0:
                return self._new("linear")
            self._link(offset := self._new("constant"), "variance", kernel, path, "sigma_0", power=2)
            return {"sum": [offset, self._new("linear")]}
        name = type(kernel).__name__
        if name not in _STATIONARY or not _is(kernel, name):
            raise ValueError(
                f"sheaf cannot take {kernel} here. It has sums, products and whole powers of ConstantKernel, "
                f"DotProduct, {', '.join(_STATIONARY)}, and one WhiteKernel that is added last"
            )
        if name == "ExpSineSquared" and len(self._columns) > 1:
            raise ValueError("ExpSineSquared is a covariance only along one input; use sheaf.kernels.Periodic")
        term = self._new(_STATIONARY[name]) | (_fixed_matern(kernel.nu) if name == "Matern" else {})
        if scale is not None:
            self._link(term, "variance", scale[1], scale[0], "constant_value")
        self._link(term, "length_scale", kernel, path, "length_scale")
        if name == "ExpSineSquared":
            self._link(term, "period", kernel, path, "periodicity")
        if name == "RationalQuadratic":
            self._link(term, "alpha", kernel, path, "alpha")
        return term


_HIGHEST_POWER = 16
_STATIONARY = {
    "RBF": "squared_exponential",
    "Matern": "matern",
    "RationalQuadratic": "rational_quadratic",
    "ExpSineSquared": "periodic",
}


def _is(kernel: Any, name: str) -> bool:
    """A subclass may compute anything."""
    return type(kernel).__name__ == name and type(kernel).__module__.startswith("sklearn.")


def _flattened(kernel: Any, path: str, operation: str) -> list[tuple[str, Any]]:
    """Each operand, with the start of its hyperparameters' names."""
    if not _is(kernel, operation):
        return [(path, kernel)]
    return _flattened(kernel.k1, path + "k1__", operation) + _flattened(kernel.k2, path + "k2__", operation)


def best_theta(
    likelihood: Callable[[Floats, bool], tuple[float, Floats]], kernel: Any, optimizer: Any, restarts: int, seed: Any
) -> Floats:
    """From the kernel's own values, and from further starts that are uniform between its bounds."""
    from scipy.optimize import minimize
    from sklearn.utils import check_random_state
    from threadpoolctl import ThreadpoolController

    def cost(theta: Floats, eval_gradient: bool = True) -> Any:
        value, gradient = likelihood(theta, eval_gradient)
        return (-value, -gradient) if eval_gradient else -value

    def descend(start: Floats) -> tuple[Floats, float]:
        if callable(optimizer):
            return optimizer(cost, start, bounds=bounds)
        # The optimiser would wake the threads of SciPy's own BLAS, which then spin against sheaf's.
        with ThreadpoolController().select(threading_layer="pthreads").limit(limits=1):
            found = minimize(cost, start, jac=True, bounds=bounds, method="L-BFGS-B")
        if not found.success:
            warn("not_converged", f"training ended before the likelihood was level: {found.message}")
        return found.x, found.fun

    bounds, random = kernel.bounds, check_random_state(seed)
    if restarts > 0 and not np.isfinite(bounds).all():
        raise ValueError("n_restarts_optimizer needs finite bounds")
    ends = [descend(kernel.theta)] + [descend(random.uniform(*bounds.T)) for _ in range(restarts)]
    theta = min(ends, key=lambda end: end[1])[0]
    names = [each.name for each in kernel.hyperparameters if not each.fixed for _ in range(each.n_elements)]
    for place in np.flatnonzero(np.isclose(bounds, theta[:, None]).any(axis=1)):
        warn("on_bound", f"{names[place]} ended on its bound, {np.exp(theta[place]):.3g}; a wider one may fit better")
    return theta
