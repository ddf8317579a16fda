"""The spatial scan statistic on a table."""

import datetime
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _input, _tables
from ._arrays import library_of
from ._frames import make_frame
from ._run import Result, run

_SECTIONS = {
    "data": "x y z latitude longitude coordinate_system cases population controls id date date_order covariates "
    "centers missing rows separator decimal header value censored data_set network neighbors known_risks region "
    "skip_outside_period skip_unknown_locations layouts coordinates dated further_sets",
    "window": "max_population_fraction max_radius min_duration max_duration min_cases min_risk_high max_risk_low "
    "shape ellipses non_compactness_penalty isotonic include_temporal include_spatial",
    "significance": "replicates seed early_stop gumbel stop_after gumbel_only days_between_analyses",
}


def scan(
    table: Any,
    *,
    model: str,
    output: Any = None,
    report: bool | None = None,
    space: str = "auto",
    comm: Any = None,
    **keys: Any,
) -> Result:
    """Find clusters of cases in space, time or both with Kulldorff's scan statistic, as SaTScan does.

    Parameters
    ----------
    table : data frame, Arrow table or data set, dict of columns, or path
        The data, with a row for each location, or for each location and date.
    model : str
        The probability model: "poisson", "bernoulli", "permutation" (space-time), "ordinal", "multinomial",
        "exponential", "normal" or "continuous_poisson".
    output, report, comm
        The same as in `run`.
    space
        The same as in `run`.
    **keys
        Any keys of a YAML input for ``problem: scan``, such as ``analysis``, ``period``, ``adjust`` and ``clusters``.
        Those of the sections ``data``, ``window`` and ``significance`` may be passed directly. The commonest are:

        - ``x``, ``y``, ``latitude``, ``longitude``, ``cases``, ``population``, ``controls``, ``value``, ``censored``,
          ``id`` and ``date``: the names of those columns, if the table calls them something else.
        - ``covariates``: the columns to adjust for.
        - ``analysis``: "spatial" by default, or "retrospective" or "prospective" for a space-time scan.
        - ``period``: the study period and time aggregation, such as ``("2024-01-01", "2024-12-31", "1 day")``.
        - ``max_population_fraction``: the maximum cluster size, 0.5 of the population at risk by default.
        - ``max_radius``: the maximum radius, in metres for latitude and longitude, and otherwise in the unit of x.
        - ``replicates``: the number of Monte Carlo replications, 999 by default.

    Returns
    -------
    Result
        It has three data frames. ``clusters`` lists the clusters with their members, relative risks and p-values.
        ``locations`` gives each location's observed and expected cases, and keeps the table's rows if each is one
        location. ``null_maxima`` gives each replicate's highest log likelihood ratio. Locations are identified by their
        ``id``, or without that column by the table's row labels.

    Examples
    --------
    >>> import sheaf
    >>> towns = {"id": list("ABCD"), "x": [0, 1, 7, 8], "y": [0, 1, 4, 0],
    ...          "cases": [19, 16, 4, 3], "population": [900, 800, 1200, 1100]}
    >>> best = sheaf.scan(towns, model="poisson").clusters.iloc[0]
    >>> best.members, int(best.observed), bool(best.p_value < 0.01)
    (['A', 'B'], 35, True)
    """
    document: dict[str, Any] = {"problem": "scan", "model": model}
    for section, names in _SECTIONS.items():
        document[section] = dict(keys.pop(section, None) or {})
        document[section] |= {name: keys.pop(name) for name in names.split() if name in keys}
    document |= keys
    data = document["data"]
    if isinstance(data.get("covariates"), str) and data["covariates"] != "all":
        data["covariates"] = [data["covariates"]]
    if isinstance(document.get("period"), list | tuple) and len(document["period"]) in (2, 3):
        document["period"] = dict(zip(("from", "to", "step"), document["period"], strict=False))
    if isinstance(document.get("period"), Mapping):
        document["period"] = {key: _as_day(value) for key, value in document["period"].items()}
    source = None if _input.is_path(table) else _tables.Source(table)
    if source is not None and not any(data.get(key) for key in ("coordinate_system", "x", "latitude", "longitude")):
        levels = table.index.names if library_of(table) == "pandas" else ()
        columns = {_tables.folded(str(name)) for name in (*_tables.names_of(table), *levels)}
        if len(columns & {"x", "latitude"}) == 1:
            data["coordinate_system"] = "cartesian" if "x" in columns else "geographic"
    data["file"] = table if source is None else source.as_object()

    result = run(document, output=output, report=report, space=space, comm=comm)
    return _ScanResult(result, source, str(data.get("id") or "id"), named_centers=data.get("centers") is None)


def _as_day(value: Any) -> Any:
    if isinstance(value, np.datetime64) and np.datetime_data(value.dtype)[0] not in "YM":
        return value.astype("M8[D]")
    return value.date() if isinstance(value, datetime.datetime) else value


class _ScanResult(Result):
    """Its frames have dates as dates, and the names that the locations have in the table."""

    def __init__(self, result: Result, source: _tables.Source | None, id_column: str, named_centers: bool) -> None:
        vars(self).update(vars(result))
        self._source, self._id_column, self._named_centers = source, id_column, named_centers

    def _to_frame(self, name: str, columns: dict[str, Any]) -> Any:
        for key in {"start", "end"} & columns.keys():
            if columns[key].dtype != object:
                columns[key] = columns[key].astype(np.int64)
            elif self.summary["input"]["analysis"] != "seasonal":  # a season has no year
                columns[key] = columns[key].astype("M8[s]")
        temporal = self.summary["input"]["analysis"] in ("temporal", "prospective_temporal", "seasonal")
        if self._source is None or name == "null_maxima" or temporal:
            return make_frame(columns)
        named = functools.partial(self._source.values_of, self._id_column)
        if name == "locations":
            return _locations(columns, self._source, named)
        columns["members"] = np.fromiter((named(members).tolist() for members in columns["members"]), object)
        if self._named_centers:
            placed = np.array([len(members) > 0 for members in columns["members"]], bool)
            centers = np.asarray(named(list(columns["center"][placed])))
            if placed.all():
                columns["center"] = centers
            else:  # a purely temporal cluster keeps the word "all"
                columns["center"][placed] = centers
        return make_frame(columns)


def _locations(columns: dict[str, Any], source: _tables.Source, named: Callable[[list[str]], Any]) -> Any:
    """With the table's own rows, if each is one location. Those that were dropped are then empty."""
    columns["id"] = np.asarray(named(list(columns["id"])))
    merged = columns["merged_into"] != ""
    columns["merged_into"][merged] = np.asarray(named(list(columns["merged_into"][merged])))
    columns["merged_into"][~merged] = None
    if len(merged) != source.rows:
        return make_frame(columns)
    if source.rows < source.length:
        kept = source.positions(np.arange(source.rows))
        for name, given in columns.items():
            columns[name] = np.full(source.length, np.nan if given.dtype.kind == "f" else None)
            columns[name][kept] = given
    return make_frame(columns, source.labels(np.arange(source.length)))
