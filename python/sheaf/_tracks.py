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
from ._feedback import SheafWarning, framed, reworded
from ._frames import make_frame, plain_columns


@dataclasses.dataclass(frozen=True, repr=False)
class TrackTargets:
    """Targets that `Tracks.prepare` has read and indexed. Pass them to `Tracks.query` or `Tracks.count`."""

    _object: Any
    _source: Any
    _name_column: str


class Tracks:
    """GPS tracks (trajectories), indexed once for many queries.

    Parameters
    ----------
    table : data frame, Arrow table or data set, dict of columns, path, or list of paths
        The fixes, one in each row. A path may name a table such as CSV, a GPX file or a file from `save`, and may
        contain wildcards. An Arrow data set is read in batches.
    latitude, longitude : str, optional
        The columns of the position in degrees, if they have other names than these.
    time : str, optional
        The column of times, if it has another name. It may hold timestamps, text or Unix times.
    track : str or list of str, optional
        The columns that identify a track. The default is the column ``track`` or ``vehicle``.
    time_zone : str, optional
        The zone of times that carry none, such as "Europe/London". Without it, naive timestamps are used as they are,
        and the times in the results are naive too.
    max_speed : float, optional
        A speed limit in metres per second. Outliers that imply a higher speed are dropped with a warning, and are
        listed in `jumps`.
    space : {"auto", "openmp", "cuda"}
        Where to compute: "openmp" is the CPU and "cuda" is the GPU. "auto" lets sheaf choose.
    comm : mpi4py communicator, optional
        The MPI ranks that share the work. Each rank must pass the same input and make the same calls.
    **keys
        Any other keys of the YAML section ``data``, such as ``time_format``, ``time_unit`` and ``missing``.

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
        whole = "each file" if files else "the whole table"
        notes = {
            "no_track_column": f"there is no column 'track' or 'vehicle', so {whole} is one track; "
            "pass track= if another column names the tracks",
            "no_time_column": "there is no column 'time'; pass time= if another column holds the times",
        }
        with reworded(notes):
            self._store = _core.TrackStore(_input.to_document(document), _ranks.handle_of(comm))
        self.summary: dict[str, Any] = json.loads(self._store.results)

        formats = {} if self._source is None else self._source.formats
        stored = formats.get("time" if time is None else str(time), "")
        zone = (stored[4:] if stored.startswith("ts") else "") or (time_zone and str(time_zone))
        self._zone: str | None = zone or (None if stored.startswith("t") else "UTC")
        self._time_keys = _input.given_only(
            time_zone=zone or ("UTC" if self._zone is None else None), time_unit=keys.get("time_unit")
        )
        named = ["track", "vehicle"] if track is None else [str(name) for name in np.ravel(track)]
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
        """Find the fixes inside each target (geofence), and the tracks' visits to the targets.

        A target is a circle around a point, a corridor along a line, or a polygon. A fix inside it is a hit, and a run
        of one track's hits on it is a visit.

        Parameters
        ----------
        targets : table, path, array of shape (n, 2), list of dicts, shapes or TrackTargets
            Points, each with a latitude and longitude in degrees, and optionally a ``name`` and a ``radius``. Shapes
            may be a GeoJSON file or dict, a GeoDataFrame, or Shapely geometries.
        radius : float or str, optional
            The radius in metres of the points and lines that have none of their own, or the name of a column of radii.
        period : pair, or dict with "from" and "to", optional
            The time range to search. Both ends are included, and either may be None. A date means that whole day in the
            data's time zone.
        max_gap : timedelta or str, optional
            A longer gap between fixes ends a visit, and is not interpolated. The default is "5 minutes".
        interpolate : bool, optional
            If True, follow great circles between fixes. This gives times of entry and exit, and finds passes that fall
            between two fixes.
        match : {"nearest", "all"}, optional
            Whether a fix inside several targets counts for the nearest, which is the default, or for all of them.
        visit_ends : {"on_gap", "on_exit"}, optional
            By default only a gap longer than `max_gap` ends a visit. With "on_exit", a fix outside the target does too.
        **columns
            The names of the targets' ``latitude``, ``longitude`` and ``name`` columns, if they are different.

        Returns
        -------
        TrackResult
            Data frames of the visits, hits, counts and trips.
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
        """Return an array with the number of fixes inside each target.

        The arguments are the same as in `query`. This is faster, because it does not collect the hits. A target that is
        dropped with a warning has no entry.
        """
        keys = _input.given_only(period=period, match=match)
        return self._store.count(self._read_targets(targets, radius, keys, columns)[0])

    def prepare(self, targets: Any, radius: float | str | None = None, **columns: Any) -> TrackTargets:
        """Read and index targets once, and return them for use in any number of queries.

        The arguments are the same as in `query`. Reading many polygons takes longer than querying them.
        """
        query, source = self._read_targets(targets, radius, {}, columns)
        return TrackTargets(query.targets(), source, columns.get("name", "name"))

    def stops(self, diameter: float, min_duration: Any, *, period: Any = None, max_gap: Any = None) -> Any:
        """Detect stops (stay points), where a track remained in one place.

        Parameters
        ----------
        diameter : float
            The greatest distance between any two fixes of a stop, in metres.
        min_duration : timedelta or str
            The shortest time that counts as a stop, such as "2 minutes".
        period : pair or dict, optional
            The time range to search, as in `query`.
        max_gap : timedelta or str, optional
            A longer gap between fixes ends a stop. By default there is no limit.

        Returns
        -------
        data frame
            A row for each stop, with its ``track``, ``arrival``, ``departure``, ``duration`` in seconds, number of
            ``points``, and their mean ``latitude`` and ``longitude``.
        """
        return self._movement(period, max_gap, stops={"diameter": diameter, "min_duration": min_duration})

    def encounters(self, distance: float, within: Any, *, period: Any = None, max_gap: Any = None) -> Any:
        """Detect encounters, where two tracks were close in both space and time.

        A contact is a pair of fixes from two tracks that are close enough, and an encounter is a run of contacts.

        Parameters
        ----------
        distance : float
            The greatest distance between the two fixes of a contact, in metres.
        within : timedelta or str
            The greatest time between them, such as "10 seconds".
        period : pair or dict, optional
            The time range to search, as in `query`.
        max_gap : timedelta or str, optional
            A longer gap between contacts ends an encounter. The default is "5 minutes".

        Returns
        -------
        data frame
            A row for each encounter, with its ``track``, ``other_track``, ``start``, ``end``, ``duration`` in seconds
            and number of ``contacts``, and the distance, time and position of its closest contact.
        """
        return self._movement(period, max_gap, encounters={"distance": distance, "within": within})

    def summarize(self, *, moving_speed: float | None = None, period: Any = None, max_gap: Any = None) -> Any:
        """Compute the length, duration and moving time of each track.

        Parameters
        ----------
        moving_speed : float, optional
            The speed from which a track counts as moving, in metres per second. The default is 0.5.
        period : pair or dict, optional
            The time range to include, as in `query`.
        max_gap : timedelta or str, optional
            A longer gap between fixes does not count as moving time. The default is "5 minutes".

        Returns
        -------
        data frame
            A row for each ``track``, with its number of ``points``, ``start``, ``end``, ``distance`` in metres, and
            ``duration`` and ``moving_time`` in seconds.
        """
        return self._movement(period, max_gap, summary=_input.given_only(moving_speed=moving_speed))

    @property
    def jumps(self) -> Any:
        """A data frame of the outliers that `max_speed` dropped, with their row labels from the input."""
        return self._frame_of_points(self._columns(_ranks.from_first(self._comm, self._store.jumps())))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tracks to the binary file `path`, which `Tracks` and the ``sheaf`` command read faster than CSV."""
        self._store.save(os.fsencode(path))

    def _movement(self, period: Any, max_gap: Any, **kind: Any) -> Any:
        query = self._read_query(kind | _input.given_only(period=period, max_gap=max_gap))
        return make_frame(self._columns(_ranks.from_first(self._comm, self._store.movement(query))))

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
    """The result of `Tracks.query`, as four data frames. A notebook displays it as a map.

    Times are in the data's time zone, and distances are in metres. A target is identified by its name, or by its row
    label if it has no name.
    """

    def __init__(self, tracks: Tracks, answer: Any, targets: Any, name_column: str) -> None:
        self._tracks, self._answer, self._targets, self._name_column = tracks, answer, targets, name_column
        self._fetched: dict[str, Any] = {}
        if _ranks.handle_of(tracks._comm) is not None:  # only the first rank has the hits
            kinds = ("visits", "hits", "counts") if tracks._comm.rank == 0 else ()
            self._fetched = tracks._comm.bcast({kind: tracks._store.table(answer, kind) for kind in kinds})

    @functools.cached_property
    def visits(self) -> Any:
        """A row for each visit.

        It has the ``track``, ``target``, ``arrival``, ``departure`` and number of ``points``. ``closest_distance``,
        ``closest_time``, ``latitude`` and ``longitude`` describe the closest approach.
        """
        return make_frame(self._columns("visits"))

    @functools.cached_property
    def hits(self) -> Any:
        """The fixes inside the targets in order of time, with their ``target``, ``distance`` and input row labels."""
        return self._tracks._frame_of_points(self._columns("hits"))

    @functools.cached_property
    def trips(self) -> Any:
        """A row for each trip from one visit to the track's next.

        It has the ``track``, ``origin``, ``destination``, ``departure``, ``arrival``, ``duration`` in seconds, and
        ``distance`` along the track. Under MPI, every rank must access this attribute.
        """
        self._fetched["trips"] = _ranks.from_first(self._tracks._comm, self._tracks._store.table(self._answer, "trips"))
        return make_frame(self._columns("trips"))

    @functools.cached_property
    def counts(self) -> Any:
        """A row for each target, with its numbers of ``hits`` and ``visits``."""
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
