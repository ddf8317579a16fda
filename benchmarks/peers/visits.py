"""Tracks between fixes and in polygons against Shapely and DuckDB, and CSV to visits against DuckDB.

All sides get the same data and one thread. Times are CPU seconds, but on a GPU sheaf's are wall time.
"""

import pathlib
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .harness import Harness, children_seconds, duration, installed, present, print_table, versus

TRACKS, STEPS = 1000, 10_000
DEGREE = 111_195.08
RADIUS = 1700


def timed(work: Callable[[], Any], clock: Callable[[], float] = time.process_time) -> tuple[float, Any]:
    start = clock()
    result = work()
    return clock() - start, result


def routes(tracks: int, steps: int, stride: float, spread: float) -> tuple[np.ndarray, np.ndarray]:
    """Latitudes and longitudes, a row for each track. On the equator the peers may take degrees as a plane."""
    random = np.random.default_rng(1)
    heading = random.uniform(0, 2 * np.pi, (tracks, 1)) + np.cumsum(random.normal(0, 0.1, (tracks, steps)), axis=1)
    north, east = random.uniform(-spread, spread, (2, tracks, 1))
    walk = stride / DEGREE * np.cumsum(np.exp(1j * heading), axis=1)
    return north + walk.imag, east + walk.real


def zones(count: int) -> np.ndarray:
    """Wavy rings of 100 vertices, about 6 km across, as longitudes and latitudes."""
    angle = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    reach = 0.027 * (1 + 0.3 * np.sin(5 * angle + np.arange(count)[:, None]) + 0.1 * np.sin(17 * angle))
    centres = np.random.default_rng(2).uniform(-4, 4, (count, 1, 2))
    return centres + np.stack([reach * np.cos(angle), reach * np.sin(angle)], axis=-1)


def database(spatial: bool = False) -> Any:
    if not installed("duckdb"):
        return None
    import duckdb

    connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    connection.sql("set enable_progress_bar = false")
    if spatial:
        found = connection.sql("from duckdb_extensions() where extension_name = 'spatial' and installed").fetchall()
        if not present("DuckDB's spatial join", found, "the extension is not installed"):
            return None
        connection.load_extension("spatial")
    return connection


def with_shapely(lat: np.ndarray, lon: np.ndarray, targets: np.ndarray) -> dict[str, Any]:
    """The faster of a tree of the targets and a tree of the fixes, for a first query and for a later one."""
    if not installed("shapely"):
        return {}
    import shapely

    places = np.stack([lon, lat], axis=-1)
    if targets.ndim == 2:
        arcs = np.stack([places[:, :-1], places[:, 1:]], axis=2).reshape(-1, 2, 2)
        making, fixes = timed(lambda: shapely.linestrings(arcs))
        shapes, test = shapely.points(targets), {"predicate": "dwithin", "distance": RADIUS / DEGREE}
    else:
        making, fixes = timed(lambda: shapely.points(places.reshape(-1, 2)))
        shapes, test = shapely.polygons(targets), {"predicate": "intersects"}
    by_targets, pairs = timed(lambda: shapely.STRtree(shapes).query(fixes, **test))
    indexing, tree = timed(lambda: shapely.STRtree(fixes))
    by_fixes, _ = timed(lambda: tree.query(shapes, **test))
    first = making + min(by_targets, indexing + by_fixes)
    return {"first": first, "by_targets": by_targets, "by_fixes": by_fixes, "pairs": pairs.shape[1]}


def with_duckdb(lat: np.ndarray, lon: np.ndarray, targets: np.ndarray) -> dict[str, Any]:
    connection = database(spatial=True)
    if connection is None:
        return {}
    if targets.ndim == 2:
        ends = {"x": lon[:, :-1], "y": lat[:, :-1], "u": lon[:, 1:], "v": lat[:, 1:]}
        shape, test = "ST_MakeLine(ST_Point(x, y), ST_Point(u, v))", f"ST_DWithin(f.shape, t.shape, {RADIUS / DEGREE})"
        texts = [f"POINT({x} {y})" for x, y in targets]
    else:
        ends, shape, test = {"x": lon, "y": lat}, "ST_Point(x, y)", "ST_Intersects(t.shape, f.shape)"
        texts = ["POLYGON((" + ",".join(f"{x} {y}" for x, y in [*ring, ring[0]]) + "))" for ring in targets.tolist()]
    connection.register("given", {name: values.ravel() for name, values in ends.items()})
    connection.register("texts", {"text": np.array(texts, dtype=object)})
    connection.sql("create table t as select ST_GeomFromText(text) as shape from texts")
    making, _ = timed(lambda: connection.sql(f"create table f as select {shape} as shape from given"))
    joining, rows = timed(lambda: connection.sql(f"select count(*) from f join t on {test}").fetchall())
    return {"first": making + joining, "by_targets": joining, "pairs": rows[0][0]}


def following(harness: Harness, sheaf: Any) -> None:
    lat, lon = routes(TRACKS, STEPS, 10, 4)
    fixes = {
        "latitude": lat.T.ravel(),
        "longitude": lon.T.ravel(),
        "time": np.repeat(np.arange(STEPS), TRACKS).astype("M8[s]"),
        "track": np.tile(np.arange(TRACKS), STEPS),
    }
    clock = time.perf_counter if harness.space == "cuda" else time.process_time
    circles, rings = np.column_stack([lon[:255, STEPS // 2], lat[:255, STEPS // 2]]), zones(10_000)
    polygons = [{"type": "Polygon", "coordinates": [ring]} for ring in rings.tolist()]
    rows = []
    for name, targets, given, radius in [
        ("255 circles, interpolated", circles, circles[:, ::-1], RADIUS),
        ("10,000 polygons", rings, polygons, None),
    ]:
        loading, tracks = timed(lambda: sheaf.Tracks(fixes, space=harness.space), clock)
        prepared = tracks.prepare(given, radius)

        def query(tracks: Any = tracks, prepared: Any = prepared, interpolate: bool = radius is not None) -> Any:
            return tracks.query(prepared, match="all", interpolate=interpolate)

        first, result = timed(query, clock)
        later = statistics.median(timed(query, clock)[0] for _ in range(5))
        peers = [with_shapely(lat, lon, targets), with_duckdb(lat, lon, targets)]
        pairs = ", ".join(str(each) for each in [result.counts.hits.sum(), *(peer.get("pairs") for peer in peers)])
        print(f"\n{name}: the hits of sheaf, and the pairs of Shapely and DuckDB, are {pairs}")
        firsts = (versus(peer.get("first"), loading + first) for peer in peers)
        rows.append([name + ", from arrays", duration(loading + first), *firsts, ""])
        laters = (versus(peer.get("by_targets"), later) for peer in peers)
        rows.append([name + ", a later query", duration(later), *laters, versus(peers[0].get("by_fixes"), later)])
    header = ["work", "sheaf, with visits", "Shapely", "DuckDB", "Shapely, with a kept tree of the fixes"]
    print_table("10 million fixes", header, rows)


VISITS = """
with targets as (
  select row_number() over () as target, latitude as north, longitude as east from read_csv('{targets}')
), cells as (
  select *, floor(north * 100)::int + i as y, floor(east * 100)::int + j as x
  from targets, range(-1, 2) a(i), range(-1, 2) b(j)
), near as (
  select vehicle, time, target, 2 * 6371008.8 * asin(sqrt(sin(radians(latitude - north) / 2) ^ 2
    + cos(radians(latitude)) * cos(radians(north)) * sin(radians(longitude - east) / 2) ^ 2)) as distance
  from read_csv('{points}') join cells on floor(latitude * 100)::int = y and floor(longitude * 100)::int = x
), hits as (
  select vehicle, time, arg_min(target, distance) as target from near where distance <= 300 group by all
)
select count(*) filter (gap is null or gap > interval 5 minutes)
from (select time - lag(time) over (partition by vehicle, target order by time) as gap from hits)
"""


def csv_to_visits(harness: Harness) -> None:
    lat, lon = routes(500, STEPS, 50, 0.3)
    seconds = np.arange(500)[:, None] % 10 + 10 * np.arange(STEPS)
    stamps = [f"{stamp}Z" for stamp in np.datetime64("2026-01-01T00:00:00") + np.arange(seconds.max() + 1)]
    lines = [
        f"bus{k // STEPS},{stamps[second]},{north:.6f},{east:.6f}\n"
        for k, (second, north, east) in enumerate(zip(*(a.ravel().tolist() for a in (seconds, lat, lon)), strict=True))
    ]
    rows = []
    with tempfile.TemporaryDirectory() as name:
        points, targets = pathlib.Path(name) / "points.csv", pathlib.Path(name) / "targets.csv"
        places = np.random.default_rng(3).uniform(-0.5, 0.5, (200, 2))
        np.savetxt(targets, places, delimiter=",", header="latitude,longitude", comments="")
        query = {"targets": {"file": str(targets)}, "radius": 300}
        description = {"problem": "tracks", "data": {"file": str(points)}, "queries": [query]}
        for order, positions in [("track", range(len(lines))), ("time", np.argsort(seconds.ravel()).tolist())]:
            points.write_text("vehicle,time,latitude,longitude\n" + "".join(lines[k] for k in positions))
            ours, theirs = [], []
            for _ in range(5):
                ours.append(timed(lambda: harness.run(description), children_seconds))
                if connection := database():
                    sql = VISITS.format(points=points, targets=targets)
                    theirs.append(timed(lambda c=connection, sql=sql: c.sql(sql).fetchall()[0][0]))  # type: ignore[misc]
            own = statistics.median(each[0] for each in ours)
            peer = statistics.median(each[0] for each in theirs) if theirs else None
            visits = [ours[0][1]["results"]["queries"][0]["visits"], *(each[1] for each in theirs[:1])]
            if len(set(visits)) > 1:
                raise ArithmeticError(f"sheaf finds {visits[0]} visits, but DuckDB {visits[1]}")
            rows.append([order, duration(own), versus(peer, own), visits[0]])
    header = ["rows in order of", "sheaf run", "DuckDB's query", "visits"]
    print_table("5 million points from CSV to visits, 200 targets", header, rows)


def compare(harness: Harness) -> None:
    alone = Harness(harness.programs, harness.space, 1)
    if sheaf := alone.package():
        following(alone, sheaf)
    if harness.space == "openmp":
        csv_to_visits(alone)
