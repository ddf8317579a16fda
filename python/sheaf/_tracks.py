"""Where GPS tracks went: their visits, trips, stops and encounters."""

import dataclasses
import functools
import json
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _input, _ranks, _shapes, _tables
from ._arrays import host_floats
from ._feedback import SheafWarning, framed
from ._frames import make_frame, plain_columns


@dataclasses.dataclass(frozen=True, repr=False)
class TrackTargets:
    """Targets that `Tracks.prepare` has read, checked and indexed, for any number of queries."""

    _object: Any
    _source: Any
    _name_column: str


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
    max_speed : float, optional
        Metres a second. A point that its track could not reach is dropped, with a warning, and listed in `jumps`.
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
        max_speed: float | None = None,
        space: str = "auto",
        comm: Any = None,
        **keys: Any,
    ) -> None:
        files = _input.is_path(table) or isinstance(table, list | tuple)
        self._source = None if files else _tables.Source(table, clocks_are_utc=time_zone is None)
        data = _input.given_only(latitude=latitude, longitude=longitude, time=time, track=track, time_zone=time_zone)
        data |= _input.given_only(max_speed=max_speed)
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
        interpolate: bool | None = None,
        match: str | None = None,
        visit_ends: str | None = None,
        **columns: Any,
    ) -> "TrackResult":
        """Find the points that the targets hold, and the tracks' visits to them.

        Parameters
        ----------
        targets : table, path, array of shape (n, 2), list of dicts, shapes or TrackTargets
            Each has a latitude and a longitude, and perhaps a ``name`` and a ``radius``. Points, lines and polygons
            come as GeoJSON in a file or a dict, as a GeoDataFrame, or as Shapely geometries.
        radius : float or str, optional
            Metres, for the points and lines that have none of their own; or the column that holds them.
        period : pair, or dict with "from" and "to", optional
            Both ends count, and either may be None. A date stands for its whole day, in the data's zone.
        max_gap : timedelta or str, optional
            A longer gap ends a visit, and is not interpolated; 5 minutes by default.
        interpolate : bool, optional
            Join a track's points by great circles, so that visits have their true times and none is missed.
        match : {"nearest", "all"}, optional
            Which of the targets that hold a point count it; the nearest by default.
        visit_ends : {"on_gap", "on_exit"}, optional
            With "on_exit", being seen outside ends a visit too.
        **columns
            The columns of the targets, if they are not called ``latitude``, ``longitude`` and ``name``.

        Returns
        -------
        TrackResult
        """
        keys = _input.given_only(
            period=period, max_gap=max_gap, interpolate=interpolate, match=match, visit_ends=visit_ends
        )
        query, source = self._read_targets(targets, radius, keys, columns)
        name_column = targets._name_column if isinstance(targets, TrackTargets) else columns.get("name", "name")
        return TrackResult(self, self._store.answer(query), source, name_column)

    def count(
        self,
        targets: Any,
        radius: float | str | None = None,
        *,
        period: Any = None,
        match: str | None = None,
        **columns: Any,
    ) -> NDArray[np.int64]:
        """The number of hits on each target, as `query` finds them. The hits themselves are not fetched."""
        keys = _input.given_only(period=period, match=match)
        return self._store.count(self._read_targets(targets, radius, keys, columns)[0])

    def prepare(self, targets: Any, radius: float | str | None = None, **columns: Any) -> TrackTargets:
        """Read targets as `query` does, once. For many polygons that takes longer than a query."""
        query, source = self._read_targets(targets, radius, {}, columns)
        return TrackTargets(query.targets(), source, columns.get("name", "name"))

    def stops(self, diameter: float, min_duration: Any, *, period: Any = None, max_gap: Any = None) -> Any:
        """Where each track stood still.

        Parameters
        ----------
        diameter : float
            Metres. No two points of a stop are farther apart.
        min_duration : timedelta or str
        period : pair or dict, optional
            As for `query`.
        max_gap : timedelta or str, optional
            A longer gap between points ends a stop; by default none does.

        Returns
        -------
        data frame
            ``track``, ``arrival``, ``departure``, ``duration`` in seconds, ``points``, and their mean place.
        """
        return self._movement(period, max_gap, stops={"diameter": diameter, "min_duration": min_duration})

    def encounters(self, distance: float, within: Any, *, period: Any = None, max_gap: Any = None) -> Any:
        """Where two tracks met.

        Parameters
        ----------
        distance : float
        within : timedelta or str
            Points of two tracks are a contact if they are at most these metres and this time apart.
        period : pair or dict, optional
            As for `query`.
        max_gap : timedelta or str, optional
            A longer gap between contacts ends an encounter; 5 minutes by default.

        Returns
        -------
        data frame
            ``track``, ``other_track``, ``start``, ``end``, ``duration`` in seconds, ``contacts``, and the closest.
        """
        return self._movement(period, max_gap, encounters={"distance": distance, "within": within})

    def summarize(self, *, moving_speed: float | None = None, period: Any = None, max_gap: Any = None) -> Any:
        """Each track's ``distance`` in metres, and its ``duration`` and ``moving_time`` in seconds.

        A track moves between points that are at most `max_gap` apart, 5 minutes by default, if its speed is at least
        `moving_speed`, 0.5 metres a second by default.
        """
        return self._movement(period, max_gap, summary=_input.given_only(moving_speed=moving_speed))

    @property
    def jumps(self) -> Any:
        """The points that `max_speed` dropped, under their rows' labels."""
        return self._frame_of_points(self._columns(self._from_first_rank(self._store.jumps())))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a store, which `Tracks` and the program read several times faster than a table."""
        self._store.save(os.fsencode(path))

    def _movement(self, period: Any, max_gap: Any, **kind: Any) -> Any:
        query = self._read_query(kind | _input.given_only(period=period, max_gap=max_gap))
        return make_frame(self._columns(self._from_first_rank(self._store.movement(query))))

    def _from_first_rank(self, table: dict[str, Any]) -> dict[str, Any]:
        return table if _ranks.handle_of(self._comm) is None else self._comm.bcast(table)

    def _columns(self, table: dict[str, Any]) -> dict[str, Any]:
        """With the tracks called as in the input, and times in its zone."""
        for column in ("track", "other_track"):
            if column in table and self._source is not None and self._track_column is not None:
                _, positions, names = table[column]
                table[column] = self._source.values_of(self._track_column, names)[positions]
        return plain_columns(table, self._zone)

    def _frame_of_points(self, columns: dict[str, Any]) -> Any:
        rows, source = columns.pop("point") - 1, self._source
        return make_frame(columns, rows if source is None else source.labels(source.positions(rows)))

    def _read_query(self, keys: dict[str, Any]) -> Any:
        if isinstance(period := keys.get("period"), list | tuple) and len(period) == 2:
            keys = keys | {"period": {"from": period[0], "to": period[1]}}
        data = {"file": "<Tracks>", **self._time_keys}
        document = {"problem": "tracks", "data": data, "queries": [{"name": "query", **keys}]}
        return self._store.read_query(_input.to_document(document))

    def _read_targets(
        self, targets: Any, radius: Any, keys: dict[str, Any], columns: dict[str, Any]
    ) -> tuple[Any, Any]:
        """The query, and what knows the targets' labels."""
        if isinstance(targets, TrackTargets):
            if radius is not None or columns:
                raise ValueError("prepared targets already have their radii and names")
            return self._read_query(keys | {"targets": {"file": targets._object}}), targets._source
        if _shapes.is_shapes(targets):
            if isinstance(radius, str):
                columns, radius = {**columns, "radius": radius}, None
            shapes = _shapes.Shapes(targets, columns.get("name"))
            columns = {role: name for role, name in columns.items() if role != "name"}
            targets = {**columns, "file": shapes.as_object()}
            return self._read_query(keys | _input.given_only(targets=targets, radius=radius)), shapes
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
            if not keys and places.shape[1] == 2 and isinstance(radius, int | float):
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
        return self._read_query(keys | _input.given_only(targets=targets, radius=radius)), source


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
    trips : data frame
        From each visit to the track's next: ``origin``, ``destination``, the times, and the ``distance`` travelled.
        On several ranks, all must ask for it.
    """

    def __init__(self, tracks: Tracks, answer: Any, targets: Any, name_column: str) -> None:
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
        return self._tracks._frame_of_points(self._columns("hits"))

    @functools.cached_property
    def trips(self) -> Any:
        self._fetched["trips"] = self._tracks._from_first_rank(self._tracks._store.table(self._answer, "trips"))
        return make_frame(self._columns("trips"))

    @functools.cached_property
    def counts(self) -> Any:
        columns, source = self._columns("counts"), self._targets
        rows = np.arange(len(columns["hits"]))
        return make_frame(columns, None if source is None else source.labels(source.positions(rows)))

    def _columns(self, kind: str) -> dict[str, Any]:
        tracks = self._tracks
        table = self._fetched.pop(kind, None) or tracks._store.table(self._answer, kind)
        for column in ("target", "origin", "destination"):
            if column in table and self._targets is not None:
                _, positions, names = table[column]
                table[column] = np.asarray(self._targets.values_of(self._name_column, names))[positions]
        return tracks._columns(table)

    def __repr__(self) -> str:
        return "<sheaf.TrackResult: visits, hits, counts, trips>"

    def __getstate__(self) -> dict[str, Any]:
        alone = self._answer is not None and _ranks.handle_of(self._tracks._comm) is None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SheafWarning)  # about trips that nobody has asked for
            trips = {"trips": self.trips} if alone or "trips" in vars(self) else {}
        return {"visits": self.visits, "hits": self.hits, "counts": self.counts, **trips, "_answer": None}

    def _repr_html_(self) -> str | None:
        if self._answer is None or _ranks.handle_of(self._tracks._comm) is not None:
            return None  # it was pickled, or the other ranks would have to help draw it
        return framed(self._tracks._store.page(self._answer))
