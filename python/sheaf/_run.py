"""Whole runs, as the program makes them."""

import json
import os
import pathlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core, _input, _ranks
from ._arrays import Floats
from ._feedback import NumericsError, framed, in_notebook
from ._frames import make_frame, plain_columns

_WHOLE_NUMBERS: dict[str, tuple[str, ...]] = {
    "density": ("row", "column"),
    "modes": ("row", "column", "mode"),
    "refined_modes": ("mode", "points"),
    "labels": ("row", "mode"),
    "widths": ("row",),
    "difference": ("row", "column"),
    "clusters": ("cluster", "observed"),
}
_WHOLE_NUMBERS |= dict.fromkeys(
    ("displacements", "velocities", "forces", "temperatures", "heat_flows", "stresses", "strains", "fluxes"),
    ("step", "increment", "point"),
)


class Result:
    """The results of `run`, `scan` or `fem.Model.solve`.

    Each array and table is also an attribute, as in ``result.displacement`` or ``result.clusters``.

    Attributes
    ----------
    summary : dict
        The content of summary.json, including the input, the results and the timings.
    tables : dict of data frames
        The tables that the ``sheaf`` command writes as CSV files, by name, such as ``"clusters"`` or
        ``"stops.visits"``.
    arrays : dict of ndarrays
        The ``solution`` or ``eigenvectors`` of a matrix problem, or the ``points`` and fields of a mesh with a row for
        each node.
    report : str or None
        The HTML of the report, if one was made.
    folder : Path or None
        The folder to which files were written, if any were.
    """

    def __init__(self, raw: dict[str, Any]) -> None:
        self.summary: dict[str, Any] = json.loads(raw["summary"])
        self.arrays: dict[str, Floats] = raw["arrays"]
        self.report: str | None = raw["page"] or None
        self.folder = pathlib.Path(os.fsdecode(raw["folder"])) if raw["folder"] else None
        self._columns: dict[str, dict[str, Any]] = raw["tables"]
        self._frames: dict[str, Any] = {}

    @property
    def results(self) -> dict[str, Any]:
        """The main numerical results. This is ``summary["results"]``."""
        return self.summary["results"]

    @property
    def notes(self) -> list[str]:
        """The text of the warnings and remarks that the run produced."""
        return self.summary["notes"]

    @property
    def shapes(self) -> Floats:
        """The vibration or buckling mode shapes of a finite-element model, indexed by mode, node and component."""
        count = len(self.results.get("frequencies", self.results.get("buckling_factors", ())))
        return np.array([self.arrays[f"mode_{number + 1}"] for number in range(count)])

    @property
    def tables(self) -> dict[str, Any]:
        """All the tables of the result as data frames, by name."""
        return {name: self._frame(name) for name in self._columns}

    def _frame(self, name: str) -> Any:
        """Made on first use, since a large one takes longer than a quick run."""
        if name not in self._frames:
            columns = plain_columns(self._columns[name])
            columns |= {key: columns[key].astype(np.int64) for key in _WHOLE_NUMBERS.get(name, ()) if key in columns}
            if name == "clusters":
                columns["members"] = np.fromiter((each["members"] for each in self.results["clusters"]), object)
            self._frames[name] = self._to_frame(name, columns)
        return self._frames[name]

    def _to_frame(self, name: str, columns: dict[str, Any]) -> Any:
        return make_frame(columns)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "_columns" not in vars(self):
            raise AttributeError(name)
        if name in self.arrays:
            return self.arrays[name]
        if name in self._columns:
            return self._frame(name)
        raise AttributeError(f"this result has no {name!r}; it has {', '.join([*self.arrays, *self._columns])}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.arrays, *self._columns]

    def __repr__(self) -> str:
        return f"<sheaf.Result of {self.summary['problem']}: {', '.join(['summary', *self.arrays, *self._columns])}>"

    def _repr_html_(self) -> str | None:
        return None if self.report is None else framed(self.report)


def to_result(raw: dict[str, Any], comm: Any) -> Result:
    """Raises NumericsError for a run that failed."""
    fields = _ranks.whole_fields(comm, raw["arrays"]) if "node" in raw["arrays"] else None
    raw = _ranks.from_first(comm, raw)
    result = Result(raw if fields is None else {**raw, "arrays": fields})
    if "failure" in result.summary:
        raise NumericsError(result.summary["failure"], result)
    return result


def wants_report(report: bool | None) -> bool:
    return in_notebook() if report is None else bool(report)


def run(
    input: str | os.PathLike[str] | Mapping[str, Any],
    settings: Mapping[str, Any] | None = None,
    *,
    output: str | os.PathLike[str] | bool | None = None,
    report: bool | None = None,
    space: str = "auto",
    comm: Any = None,
) -> Result:
    """Solve any of sheaf's problems, as the command ``sheaf run`` does.

    Parameters
    ----------
    input : path or dict
        A YAML input file, a SaTScan parameter file, an Abaqus or CalculiX .inp deck, or a dict with the keys of a YAML
        input. In a dict, a table, matrix, vector, mesh or xarray series of maps may replace a ``file`` or its whole
        section, and a Python function may replace an expression.
    settings : dict, optional
        Values that override those of the input, by dotted key, such as ``{"solver.tolerance": 1e-10}``.
    output : path or bool, optional
        The folder to write result files to, or True for the folder that the input names. By default no files are
        written, unless a dict input or `settings` gives ``output.directory``.
    report : bool, optional
        Whether to make the HTML report. By default it is made in a notebook, and whenever files are written.
    space : {"auto", "openmp", "cuda"}
        Where to compute: "openmp" is the CPU and "cuda" is the GPU. "auto" lets sheaf choose.
    comm : mpi4py communicator, optional
        The MPI ranks that share the work. Each rank must pass the same input and make the same calls.

    Returns
    -------
    Result
        The summary, tables and arrays.

    Raises
    ------
    ValueError
        If the input is invalid. The message says where.
    MemoryError
        If the problem does not fit in memory.
    NumericsError
        If the computation fails, for example because a solver does not converge.

    Examples
    --------
    >>> import numpy as np, sheaf
    >>> result = sheaf.run({"problem": "linear", "matrix": np.diag([2.0, 4.0]), "rhs": [2, 8]})
    >>> result.solution, result.summary["results"]["converged"]
    (array([1., 2.]), True)
    """
    changes = dict(settings or {})
    if space != "auto":
        changes["execution.space"] = space
    if _input.is_path(output):
        changes["output.directory"] = output
    elif not isinstance(output, bool | np.bool_ | None):
        raise ValueError(f"output must be a path, True or False, not {type(output).__name__}")
    if isinstance(input, Mapping):
        name, document = b"input", _input.to_document(input)
    elif _input.is_path(input):
        name, document = os.fsencode(input), None
    else:
        raise ValueError(f"the input must be a path or a dict, not {type(input).__name__}")
    overrides = _input.to_settings(changes)
    sections = [own.get("output") for own in (overrides, document or {})]
    named = "output.directory" in overrides or any(isinstance(own, dict) and own.get("directory") for own in sections)
    writes = named if output is None else bool(output)
    return to_result(_core.run(name, document, overrides, _ranks.handle_of(comm), wants_report(report), writes), comm)
