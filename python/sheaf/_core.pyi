# The compiled module. Only the package calls it, and python/src documents its classes.

from typing import Any

version: str
spaces: tuple[str, ...]

class Object:
    keeps: object
    @staticmethod
    def table(label: str, source: Any, clocks_are_utc: bool, /) -> Object: ...
    @staticmethod
    def matrix(label: str, arrays: tuple[Any, ...], /) -> Object: ...
    @staticmethod
    def vectors(label: str, array: Any, /) -> Object: ...
    @staticmethod
    def mesh(label: str, points: Any, blocks: list[Any], groups: list[tuple[int, int, str]], /) -> Object: ...
    @staticmethod
    def function(label: str, function: Any, uses_time: bool, /) -> Object: ...
    @staticmethod
    def maps(label: str, values: Any, latitudes: Any, longitudes: Any, /) -> Object: ...
    @staticmethod
    def model(label: str, text: str, /) -> Object: ...
    @staticmethod
    def geojson(label: str, text: str, /) -> Object: ...

def run(
    name: bytes, document: dict[str, Any] | None, settings: dict[str, Any], ranks: int | None, draws: bool, writes: bool
) -> dict[str, Any]: ...
def seconds_inside() -> float: ...

BandCholesky: Any
EigenSolver: Any
FemModel: Any
GaussianProcess: Any
LinearOptions: Any
LinearSolver: Any
SphericalKde: Any
TrackQuery: Any
TrackStore: Any
