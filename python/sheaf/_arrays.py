"""Arrays of NumPy, CuPy and PyTorch: results come back as the kind that went in."""

import functools
import importlib
import math
import numbers
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

Floats = NDArray[np.float64]

HAS_GPU = "cuda" in _core.spaces
_FLOAT = np.dtype(np.float64)
_LIBRARIES = {"numpy", "scipy", "cupy", "cupyx", "torch", "pandas", "polars", "xarray", "sklearn"}
_DLPACK_CUDA = (2, 13)  # plain and managed memory


def library_of(value: object) -> str:
    """The top module of a type, which is known without importing that."""
    return _library_of_type(type(value))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=256)
def _library_of_type(kind: type) -> str:
    tops = [each.__module__.partition(".")[0] for each in kind.__mro__]
    return next((top for top in tops if top in _LIBRARIES), tops[0])


def choose_space(space: str) -> str:
    if space == "auto":
        return _core.spaces[-1]
    if space not in _core.spaces:
        raise ValueError(f"the space must be auto, or one of this build's: {', '.join(_core.spaces)}; not {space!r}")
    return space


def to_host(value: Any) -> NDArray[Any]:
    """A NumPy array of any type, without a copy where there can be none. Masked entries become NaN or NaT."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        if value.dtype.kind == "M":
            return np.ma.filled(value, np.datetime64("NaT"))
        return np.ma.filled(value.astype(float if value.dtype.kind in "biuf" else object), np.nan)
    library = library_of(value)
    if library == "torch":
        value = value.detach().cpu()
        return (value.double() if value.is_floating_point() else value).resolve_conj().resolve_neg().numpy()
    if library == "cupy":
        return value.get()
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return _foreign_on_gpu(value).get() if _is_on_gpu(value) else np.from_dlpack(value)
    return np.asarray(value)


def host_floats(value: Any, name: str) -> Floats:
    array = to_host(value)
    if array.dtype is _FLOAT and array.flags.aligned:
        return array
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    try:
        return array.astype(np.float64)
    except TypeError as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None


def whole_number(value: Any, name: str, limit: int = 2**31 - 1) -> int | None:
    """Also from such as 1e3, which the module would refuse."""
    number = isinstance(value, numbers.Real)
    if value is not None and not (number and 0 <= value <= limit and value % 1 == 0):
        raise ValueError(f"{name} must be a whole number from 0 to {limit}, not {value!r}")
    return None if value is None else int(value)


def require_finite(array: Any, name: str, error: type[Exception] = ValueError) -> None:
    if 0 not in array.shape and not float(abs(array).max()) < math.inf:
        raise error(f"{name} holds a number that is not finite")


def _is_on_gpu(value: Any) -> bool:
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _DLPACK_CUDA


def _foreign_on_gpu(value: Any) -> Any:
    return importlib.import_module("cupy").from_dlpack(value)


class Kind:
    """NumPy's arrays. A subclass is another library's."""

    on_gpu = False

    def floats(self, value: Any, name: str) -> Any:
        """Doubles that the module can read."""
        return host_floats(value, name)

    def empty(self, size: int, dtype: str = "float64") -> Any:
        return np.empty(size, dtype)

    def zeros(self, shape: tuple[int, ...]) -> Any:
        """Column after column."""
        return np.zeros(shape, order="F")

    def own(self, array: Any) -> Any:
        """As this library has it, from what the other methods give or from NumPy."""
        return array


class _Cupy(Kind):
    on_gpu = HAS_GPU

    def __init__(self) -> None:
        self.cupy = importlib.import_module("cupy")

    def floats(self, value: Any, name: str) -> Any:
        if not self.on_gpu:
            return super().floats(value, name)
        if type(value) is self.cupy.ndarray and value.dtype is _FLOAT:
            return value
        array = (
            _foreign_on_gpu(value) if _is_on_gpu(value) and library_of(value) != "cupy" else self.cupy.asarray(value)
        )
        if array.dtype.kind not in "biuf":
            raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
        return array.astype(np.float64, copy=False)

    def empty(self, size: int, dtype: str = "float64") -> Any:
        return self.cupy.empty(size, dtype) if self.on_gpu else super().empty(size, dtype)

    def zeros(self, shape: tuple[int, ...]) -> Any:
        return self.cupy.zeros(shape, _FLOAT, "F") if self.on_gpu else super().zeros(shape)

    def own(self, array: Any) -> Any:
        return array if type(array) is self.cupy.ndarray else self.cupy.asarray(array)


class _Torch(Kind):
    def __init__(self, device: Any) -> None:
        self.torch = sys.modules["torch"]
        self.device = device
        self.on_gpu = HAS_GPU and device.type == "cuda"

    def floats(self, value: Any, name: str) -> Any:
        if not self.on_gpu:
            return super().floats(value, name)
        tensor = self.torch.as_tensor(value, device=self.device).detach()
        if tensor.is_complex():
            raise ValueError(f"{name} must hold real numbers, not {tensor.dtype}")
        return tensor.double().resolve_neg()

    def empty(self, size: int, dtype: str = "float64") -> Any:
        if not self.on_gpu:
            return super().empty(size, dtype)
        return self.torch.empty(size, dtype=getattr(self.torch, dtype), device=self.device)

    def zeros(self, shape: tuple[int, ...]) -> Any:
        if not self.on_gpu:
            return super().zeros(shape)
        zeros = self.torch.zeros(shape[::-1], dtype=self.torch.float64, device=self.device)
        return zeros.T if len(shape) == 2 else zeros

    def own(self, array: Any) -> Any:
        return self.torch.as_tensor(array, device=self.device)


NUMPY = Kind()


@functools.cache
def cupy_kind() -> Kind:
    return _Cupy()


def kind_of(value: object) -> Kind:
    if type(value) is np.ndarray:
        return NUMPY
    library = library_of(value)
    if library == "torch":
        return _Torch(value.device)  # type: ignore[attr-defined]
    return cupy_kind() if library in ("cupy", "cupyx") or (HAS_GPU and _is_on_gpu(value)) else NUMPY
