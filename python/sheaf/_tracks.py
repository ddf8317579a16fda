"""Which timed positions lay near which places, and for how long."""

import functools
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _input, _ranks, _tables
from ._arrays import host_floats
from ._feedback import framed
from ._frames import make_frame, plain_columns


class Tracks:
    """Timed positions, indexed once for many queries.

    Parameters
    ----------
    table : data frame, Arrow table or data set, dict of columns, or paths
        A data set is read a batch at a time. A path may be a table, GPX, a saved store or a pattern.
    latitude, longitude, time : str, optional
        The columns, if they are not called so. Times are timestamps, texts or Unix times.
    track : str or list of str, optional
        The columns that tell tracks apart; by default ``track`` or ``vehicle``.
    time_zone : str, optional
        Of times that have none. Without it, such timestamps count as they stand, and results have no zone either.
    space : {"auto", "openmp", "cuda"}
    comm : mpi4py communicator, optional
    **keys
        Other keys of the YAML's ``data``, such as ``time_format``, ``time_unit`` and ``missing``.

    Attributes
    ----------
    summary : dict
        The numbers of points and tracks, and the first and last times.

    Examples
    --------
    >>> import pandas as pd, sheaf
    >>> fixes = pd.DataFrame({"vehicle": 7, "latitude": [53.40, 53.41, 53.41, 53.42], "longitude": -2.98,
    ...                       "stamp": pd.date_range("2026-07-01 09:00", periods=4, freq="min", tz="Europe/London")})
    >>> visit = sheaf.Tracks(fixes, time="stamp").query([[53.41, -2.98]], radius=300).visits.iloc[0]
    >>> int(visit.track), str(visit.arrival), int(visit.points)
    (7, '2026-07-01 09:01:00+01:00', 2)
    """

    def __init__(
        self,
        table: Any,
        *,
        latitude: str | None = None,
        longitude: str | None = None,
        time: str | None = None,
        track: str | Sequence[str] | None = None,
        time_zone: Any = None,
        space: str = "auto",
        comm: Any = None,
        **keys: Any,
    ) -> None:
        files = _input.is_path(table) or isinstance(table, list | tuple)
        self._source = None if files else _tables.Source(table, clocks_are_utc=time_zone is None)
        data = _input.given_only(latitude=latitude, longitude=longitude, time=time, track=track, time_zone=time_zone)
        data |= keys | {"file": table if self._source is None else self._source.as_object()}
        document = {"problem": "tracks", "data": data, "execution": {"space": space}}
        self._comm = comm
        self._store = _core.TrackStore(_input.to_document(document), _ranks.handle_of(comm))
        self.summary: dict[str, Any] = json.loads(self._store.results)

        formats = {} if self._source is None else self._source.formats
        stored = formats.get(time or "time", "")
        zone = (stored[4:] if stored.startswith("ts") else "") or (time_zone and str(time_zone))
        self._zone: str | None = zone or (None if stored.startswith("t") else "UTC")
        self._time_keys = _input.given_only(
            time_zone=zone or ("UTC" if self._zone is None else None), time_unit=keys.get("time_unit")
        )
        named = ["track", "vehicle"] if track is None else [track] if isinstance(track, str) else list(track)
        joined = track is not None and len(named) > 1
        self._track_column = None if joined else next((name for name in named if name in formats), None)

    def __len__(self) -> int:
        return self.summary["points"]

    def __repr__(self) -> str:
        return f"<sheaf.Tracks of {len(self)} points in {self.summary['tracks']} tracks>"

    def query(
        self,
        targets: Any,
        radius: float | str | None = None,
        *,
        period: Any = None,
        max_gap: Any = None,
        **columns: Any,
    ) -> "TrackResult":
        """Give each point to the nearest target that holds it, and join those points into visits.

        Parameters
        ----------
        targets : table, path, array of shape (n, 2), or list of dicts
            Each has a latitude and a longitude, and perhaps a ``name`` and a ``radius``.
        radius : float or str, optional
            Metres, for the targets that have none of their own; or the column that holds them.
        period : pair, or dict with "from" and "to", optional
            Both ends count, and either may be None. A date stands for its whole day, in the data's zone.
        max_gap : timedelta or str, optional
            A longer gap between hits ends a visit; 5 minutes by default.
        **columns
            The columns of the targets, if they are not called ``latitude``, ``longitude`` and ``name``.

        Returns
        -------
        TrackResult
        """
        query, source = self._read_query(targets, radius, period, max_gap, columns)
        return TrackResult(self, self._store.answer(query), source, columns.get("name", "name"))

    def count(
        self, targets: Any, radius: float | str | None = None, *, period: Any = None, **columns: Any
    ) -> NDArray[np.int64]:
        """The number of hits on each target, as `query` finds them. The hits themselves are not fetched."""
        return self._store.count(self._read_query(targets, radius, period, None, columns)[0])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a store, which `Tracks` and the program read several times faster than a table."""
        self._store.save(os.fsencode(path))

    def _read_query(
        self, targets: Any, radius: Any, period: Any, max_gap: Any, columns: dict[str, Any]
    ) -> tuple[Any, _tables.Source | None]:
        if hasattr(targets, "to_frame") and getattr(targets, "ndim", 2) == 1:  # one row of a data frame
            targets = targets.to_frame().T
        listed = isinstance(targets, list | tuple)
        if columns and (listed or not (_tables.is_table(targets) or isinstance(targets, Mapping | str | os.PathLike))):
            raise ValueError(
                f"unknown argument {', '.join(columns)}; further ones name the columns of a table of targets"
            )
        if listed and not any(isinstance(item, Mapping) for item in targets):
            targets, listed = host_floats(targets, "the targets"), False
        if hasattr(targets, "ndim") and not _tables.is_table(targets):
            places = np.atleast_2d(host_floats(targets, "the targets"))
            if places.ndim != 2 or places.shape[1] not in (2, 3) or np.isnan(places[:, :2]).any():
                raise ValueError("each target needs a latitude and a longitude, and may have a radius")
            if period is None and max_gap is None and places.shape[1] == 2 and isinstance(radius, int | float):
                return _core.TrackQuery.of_places(places, radius), _POSITIONS
            targets = _input.columns_of(places, ("latitude", "longitude", "radius"))
            if np.ndim(radius) == 1 and "radius" not in targets:
                targets["radius"], radius = radius, None
        if isinstance(radius, str):
            columns, radius = {**columns, "radius": radius}, None
        source = None if listed or _input.is_path(targets) else _tables.Source(targets)
        if not listed:
            targets = {**columns, "file": targets if source is None else source.as_object()}
        elif not any("name" in item for item in targets):
            source = _POSITIONS
        if isinstance(period, list | tuple) and len(period) == 2:
            period = {"from": period[0], "to": period[1]}
        query = _input.given_only(name="query", targets=targets, radius=radius, period=period, max_gap=max_gap)
        document = {"problem": "tracks", "data": {"file": "<Tracks>", **self._time_keys}, "queries": [query]}
        return self._store.read_query(_input.to_document(document)), source


# Stands for a table without names or labels, whose rows go by their positions.
_POSITIONS = _tables.Source({})


class TrackResult:
    """The answer to a query, as data frames. In a notebook it shows a map.

    Times are in the data's zone, and distances in metres. A target goes by its name, or else by its row's label.

    Attributes
    ----------
    visits : data frame
        ``track``, ``target``, ``arrival``, ``departure``, ``points``, and the closest approach.
    hits : data frame
        The points that a target holds, in order of time, under their rows' labels.
    counts : data frame
        Each target, with its ``hits`` and ``visits``.
    """

    def __init__(self, tracks: Tracks, answer: Any, targets: _tables.Source | None, name_column: str) -> None:
        self._tracks, self._answer, self._targets, self._name_column = tracks, answer, targets, name_column
        self._fetched: dict[str, Any] = {}
        if _ranks.handle_of(tracks._comm) is not None:  # only the first rank has the hits
            kinds = ("visits", "hits", "counts") if tracks._comm.rank == 0 else ()
            self._fetched = tracks._comm.bcast({kind: tracks._store.table(answer, kind) for kind in kinds})

    @functools.cached_property
    def visits(self) -> Any:
        return make_frame(self._columns("visits"))

    @functools.cached_property
    def hits(self) -> Any:
        columns = self._columns("hits")
        rows, source = columns.pop("point") - 1, self._tracks._source
        return make_frame(columns, rows if source is None else source.labels(source.positions(rows)))

    @functools.cached_property
    def counts(self) -> Any:
        columns, source = self._columns("counts"), self._targets
        rows = np.arange(len(columns["hits"]))
        return make_frame(columns, None if source is None else source.labels(source.positions(rows)))

    def _columns(self, kind: str) -> dict[str, Any]:
        tracks = self._tracks
        table = self._fetched.pop(kind, None) or tracks._store.table(self._answer, kind)
        if "track" in table and tracks._source is not None and tracks._track_column is not None:
            _, positions, names = table["track"]
            table["track"] = tracks._source.values_of(tracks._track_column, names)[positions]
        if self._targets is not None:
            _, positions, names = table["target"]
            table["target"] = np.asarray(self._targets.values_of(self._name_column, names))[positions]
        return plain_columns(table, tracks._zone)

    def __repr__(self) -> str:
        return "<sheaf.TrackResult: visits, hits, counts>"

    def __getstate__(self) -> dict[str, Any]:
        return {"visits": self.visits, "hits": self.hits, "counts": self.counts, "_answer": None}

    def _repr_html_(self) -> str | None:
        if self._answer is None or _ranks.handle_of(self._tracks._comm) is not None:
            return None  # it was pickled, or the other ranks would have to help draw it
        return framed(self._tracks._store.page(self._answer))
