"""Shapes, interpolation, stops and encounters: through the package, and against Shapely and MovingPandas."""

import datetime
import json
import os
import pathlib
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import sheaf
from problems import ROOT

INPUTS = ROOT / "inputs" / "tracks"
RADIUS = 6371008.8
SPHERE = f"+proj=longlat +R={RADIUS}"
RULES = {"interpolate": True, "match": "all", "visit_ends": "on_exit"}


def vans(**keys):
    columns = {"latitude": "lat", "longitude": "lon", "time": "stamp", "time_zone": "Europe/London"}
    return sheaf.Tracks(INPUTS / "vans.csv", **columns, **keys)


def as_written(frame):
    times = frame.select_dtypes("datetimetz")
    return frame.assign(**{name: times[name].dt.tz_convert("UTC") for name in times})


def assert_same_as_file(frame, path):
    written = pd.read_csv(path)
    assert len(written) > 0
    for name in frame.select_dtypes("datetimetz"):
        written[name] = pd.to_datetime(written[name], format="ISO8601").dt.as_unit("ns")
    assert_frame_equal(as_written(frame), written, check_dtype=False)


def test_the_package_answers_as_the_program(program, space):
    _, folder = program(INPUTS / "zones.yaml", space)
    tracks, zones = vans(space=space), json.loads((INPUTS / "zones.geojson").read_text())
    for targets in (INPUTS / "zones.geojson", zones, zones["features"], tracks.prepare(zones)):
        result = tracks.query(targets, **RULES)
        tracks.query([[52, -1]], 100)  # the hits of the first must outlast this
        for kind in ("visits", "counts", "trips"):
            assert_same_as_file(getattr(result, kind), folder / f"zones.{kind}.csv")
        assert_array_equal(result.hits.index + 1, pd.read_csv(folder / "zones.hits.csv").point)
        assert_array_equal(tracks.count(targets, match="all"), result.counts.hits)
    assert_frame_equal(pickle.loads(pickle.dumps(result)).trips, result.trips)
    assert "Map of query" in result._repr_html_()
    run = sheaf.run(INPUTS / "zones.yaml", {"queries.0.targets": zones})
    assert run.summary["results"]["queries"][0]["visits"] == len(result.visits)

    _, folder = program(INPUTS / "couriers.yaml", space)
    with pytest.warns(sheaf.SheafWarning, match="1 of the 24 points is dropped"):
        tracks = sheaf.Tracks(pd.read_csv(INPUTS / "couriers.csv").rename(index=str), max_speed=20, space=space)
    assert list(tracks.jumps.index) == ["14"]
    assert_same_as_file(tracks.stops(50, datetime.timedelta(minutes=2)), folder / "halts.stops.csv")
    assert_same_as_file(tracks.encounters(50, "10 seconds"), folder / "meetings.encounters.csv")
    assert_same_as_file(tracks.summarize(), folder / "totals.tracks.csv")
    assert tracks.stops(50, "2 minutes", period=("2026-06-02", None)).empty


def test_shapes_keep_their_callers_labels():
    geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
    shapes = [shapely.box(-1.01, 51.99, -0.99, 52.01), None, shapely.Point(-0.96, 52)]
    columns = {"code": [7, 8, 9], "reach": [np.nan, 1, 300]}
    frame = geopandas.GeoDataFrame(columns, list("abc"), geometry=shapes, crs=4326)
    tracks = vans()
    for targets, keys, names in [
        (frame, {"radius": "reach"}, ["a", "c"]),
        (frame, {"radius": 300, "name": "code"}, [7, 9]),
        (frame.geometry, {"radius": 300}, ["a", "c"]),
        (shapes, {"radius": 300}, [0, 2]),
    ]:
        with pytest.warns(sheaf.SheafWarning, match="no geometry"):
            result = tracks.query(targets, **keys)
        assert list(result.counts.target) == names
        assert set(result.trips.origin) == set(names)
    with pytest.raises(ValueError, match="to_crs"):
        tracks.query(frame.to_crs(27700), 300)
    with pytest.raises(ValueError, match="crosses itself"):
        tracks.query(shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)]))


def test_geometries_come_in_any_container_but_only_in_degrees():
    geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
    zone, tracks = shapely.box(-1.01, 51.99, -0.99, 52.01), vans()
    series, hits = geopandas.GeoSeries([zone], ["depot"], crs=4326), tracks.count(zone)
    assert hits[0] > 0
    assert_array_equal(tracks.count(series.array), hits)
    assert list(tracks.query(pd.Series([zone], ["depot"])).counts.target) == ["depot"]
    assert_array_equal(tracks.count(zone.exterior, 900), tracks.count(zone.boundary, 900))
    row = pd.Series({"latitude": 52, "longitude": -1, "geometry": zone})
    assert_array_equal(tracks.count(row, 300), tracks.count([[52, -1]], 300))
    for other in (series.to_crs(4807), series.to_crs(4805), series.to_crs(27700).array):  # grads, from Ferro, metres
        with pytest.raises(ValueError, match="to_crs"):
            tracks.query(other)
    collection = {"type": "FeatureCollection", "features": [{"type": "Feature", "geometry": zone.__geo_interface__}]}
    assert_array_equal(tracks.count(collection | {"crs": {"type": "name", "properties": {"name": "EPSG:4326"}}}), hits)
    with pytest.raises(ValueError, match="27700"):
        tracks.count(collection | {"crs": {"type": "name", "properties": {"name": "EPSG:27700"}}})


def test_warnings_say_what_max_gap_hides():
    fixes = {"track": [1] * 3, "time": [0, 3600, 7200], "latitude": [0] * 3, "longitude": [0, 0.1, 0]}
    tracks = sheaf.Tracks(fixes, time_unit="s")
    with pytest.warns(sheaf.SheafWarning, match="not interpolated"):
        assert tracks.query([[0, 0.05]], 30, interpolate=True).visits.empty
    with pytest.warns(sheaf.SheafWarning, match="not in moving_time"):
        assert tracks.summarize().moving_time[0] == 0
    with pytest.warns(sheaf.SheafWarning, match="on_exit"):
        assert tracks.query([[0, 0], [0, 0.1]], 30, max_gap="1 day").trips.empty


@pytest.fixture
def buses():
    if "SHEAF_REFERENCE_DATA" not in os.environ:
        pytest.skip("SHEAF_REFERENCE_DATA is not set")
    frame = pd.read_csv(pathlib.Path(os.environ["SHEAF_REFERENCE_DATA"]) / "tracks" / "route14_outbound.csv")
    frame["time"] = pd.to_datetime(frame.timestamp).dt.as_unit("ns")
    frame["track"] = frame.vehicle_id.astype(str) + "/" + frame.trip_id.astype(str)
    return frame.sort_values("time", kind="stable")


def stops_on_route(buses, count):
    """Evenly spaced along one trip."""
    shapely = pytest.importorskip("shapely")
    trip = buses[buses.track == buses.track.value_counts().index[0]]
    route = shapely.LineString(trip[["longitude", "latitude"]])
    return shapely.line_interpolate_point(route, np.linspace(0.03, 0.97, count), normalized=True)


def passes(buses, zone, project):
    """Shapely's: each arc is cut by the zone, and pieces that touch in time are joined."""
    shapely = pytest.importorskip("shapely")
    shapely.prepare(zone)
    rows = []
    for track, own in buses.groupby("track"):
        places = np.column_stack(project(own.longitude.to_numpy(), own.latitude.to_numpy()))
        times = (own.time - buses.time.min()).dt.total_seconds().to_numpy()
        arcs = shapely.linestrings(np.stack([places[:-1], places[1:]], axis=1))
        for i in np.flatnonzero(shapely.intersects(zone, arcs) & (np.diff(times) <= 300)):
            pieces = shapely.get_parts(arcs[i].intersection(zone))
            ends = [arcs[i].project(shapely.points(each.coords), normalized=True) for each in pieces if arcs[i].length]
            for low, high in sorted((min(each), max(each)) for each in ends) or [(0, 1)]:
                start, end = times[i] + np.array([low, high]) * (times[i + 1] - times[i])
                if rows and rows[-1][0] == track and start - rows[-1][2] < 1e-6:
                    rows[-1][2] = end
                else:
                    rows.append([track, start, end])
    return pd.DataFrame(rows, columns=["track", "arrival", "departure"])


def assert_same_passes(buses, visits, expected):
    visits = visits.sort_values(["track", "arrival"])
    assert list(visits.track) == list(expected.track)
    for end in ("arrival", "departure"):
        assert_allclose((visits[end] - buses.time.min()).dt.total_seconds(), expected[end], rtol=0, atol=0.02)


def plane_about(place):
    pyproj = pytest.importorskip("pyproj")
    plane = f"+proj=aeqd +R={RADIUS} +lon_0={place.x} +lat_0={place.y}"
    return pyproj.Transformer.from_crs(SPHERE, plane, always_xy=True).transform


def test_the_buses_pass_stops_lines_and_polygons_when_shapely_says(buses, space):
    shapely = pytest.importorskip("shapely")
    stops, tracks = stops_on_route(buses, 20), sheaf.Tracks(buses, space=space)
    visits = tracks.query(list(stops), 30, **RULES).visits
    assert len(tracks.query(list(stops), 30).visits) < 0.7 * len(visits)
    for k, stop in enumerate(stops):
        expected = passes(buses, shapely.Point(0, 0).buffer(30, quad_segs=2000), plane_about(stop))
        assert_same_passes(buses, visits[visits.target == k], expected)

    line = shapely.LineString(stops[3:12:2])
    ring = stops[10].buffer(0.012, quad_segs=3).difference(stops[11].buffer(0.002, quad_segs=2))
    zones = shapely.MultiPolygon([ring, stops[2].buffer(0.001, quad_segs=1)])
    result, project = tracks.query([line, zones, ring.envelope], 40, **RULES), plane_about(stops[8])
    for k, shape in enumerate([line, zones, ring.envelope]):
        flat = shapely.transform(shape.segmentize(1e-4), project, interleaved=False)
        flat = flat.buffer(40, quad_segs=2000) if k == 0 else flat
        assert_same_passes(buses, result.visits[result.visits.target == k], passes(buses, flat, project))
        inside = shapely.intersects_xy(flat, *project(buses.longitude.to_numpy(), buses.latitude.to_numpy()))
        assert_array_equal(result.hits.index[result.hits.target == k], buses.index[inside])


def test_the_buses_go_and_stand_as_movingpandas_says(buses, space):
    movingpandas = pytest.importorskip("movingpandas")
    buses = buses.drop_duplicates(["track", "time"])  # as it does
    theirs = movingpandas.TrajectoryCollection(buses.copy(), "track", t="time", x="longitude", y="latitude")
    tracks = sheaf.Tracks(buses, space=space)
    totals = tracks.summarize().set_index("track")
    assert len(totals) == len(theirs) == 16
    for trip in theirs:
        assert totals.distance[trip.id] == pytest.approx(trip.get_length(), rel=0.004)  # it takes an ellipsoid
        assert totals.duration[trip.id] == trip.get_duration().total_seconds()

    # It bounds the diagonal of a rectangle about the points, which is from 1 to 1.5 times their diameter.
    duration = datetime.timedelta(minutes=2)
    ranges = movingpandas.TrajectoryStopDetector(theirs).get_stop_time_ranges(50, duration)
    theirs = pd.DataFrame([(each.traj_id, each.t_0, each.t_n) for each in ranges], columns=["track", "start", "end"])
    both = theirs.reset_index().merge(tracks.stops(50, duration), on="track")
    both = both[(both.arrival <= both.end) & (both.start <= both.departure)]
    assert set(both["index"]) == set(theirs.index)
    assert ((both.start == both.arrival) & (both.end == both.departure)).sum() > len(theirs) / 2


def test_the_buses_meet_where_shapely_says(buses, space):
    shapely = pytest.importorskip("shapely")
    project = plane_about(shapely.Point(buses.longitude.mean(), buses.latitude.mean()))
    places = shapely.points(*project(buses.longitude.to_numpy(), buses.latitude.to_numpy()))
    first, second = (buses.iloc[rows].reset_index() for rows in shapely.STRtree(places).query(places, "dwithin", 200))
    contacts = (first.track < second.track) & ((first.time - second.time).abs() <= pd.Timedelta("1min"))
    expected = first.track[contacts].str.cat(second.track[contacts], " ").value_counts().to_dict()
    found = sheaf.Tracks(buses, space=space).encounters(200, "1 minute")
    pairs = found[["track", "other_track"]].apply(lambda row: " ".join(sorted(row)), axis=1)
    assert expected
    assert found.contacts.groupby(pairs).sum().to_dict() == expected


@pytest.mark.parametrize("kind", ["small", "wide", "huge", "category", "long", "gaps"])
def test_long_columns_of_labels_and_times_are_read_as_value_by_value(kind):
    pa = pytest.importorskip("pyarrow")
    random = np.random.default_rng(1)
    size = 5003
    codes = random.integers(-3, 300, size)
    late_gaps = (np.arange(size) > 700) & (random.random(size) < 0.01)
    labels = {
        "small": pa.array(codes.astype(np.int16)),
        "wide": pa.array(codes * 4096),
        "huge": pa.array(codes.astype(np.uint64)),
        "category": pa.array([f" bus {code}" for code in codes]).dictionary_encode(),
        "long": pa.array(["x" * (abs(code) // 6) + "y" for code in codes]).dictionary_encode(),
        "gaps": pa.array(codes, mask=late_gaps),
    }[kind]
    times = random.integers(-(10**12), 10**12, size).astype("M8[ms]")
    times = pa.array(times, mask=late_gaps[::-1] if kind == "gaps" else None)
    table = pa.table({"latitude": random.random(size), "longitude": np.zeros(size), "time": times, "track": labels})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sheaf.SheafWarning)
        # A list of missing values, even one that no cell is in, has each cell read alone.
        quick, plain = (sheaf.Tracks(table[3:], **keys).query([[0, 0]], 2e5).hits for keys in ({}, {"missing": "?"}))
    assert len(quick) == size - 3
    assert_frame_equal(quick, plain)


def test_notes_about_absent_columns_name_the_arguments():
    fixes = pd.DataFrame({"latitude": [52.0, 52.1], "longitude": -1.0})
    with pytest.warns(sheaf.SheafWarning) as notes:
        sheaf.Tracks(fixes)
    texts = {note.message.code: str(note.message) for note in notes}
    assert "the whole table is one track; pass track=" in texts["no_track_column"]
    assert "pass time=" in texts["no_time_column"]
    with pytest.warns(sheaf.SheafWarning, match=r"set data\.track"):
        sheaf.run({"problem": "tracks", "data": {"file": fixes.assign(time=1.8e9)}, "output": {"store": True}})
