"""The scan and the tracks, on every kind of table."""

import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import sheaf
from problems import angles, fixes, towns

STOPS = pd.DataFrame({"latitude": [53.4, 53.405, 53.39], "longitude": [-3, -2.995, -3.01]}, index=["a", "b", "c"])


def as_data_set(frame, folder):
    pa.dataset.write_dataset(pa.table(frame), folder / "set", format="parquet", max_rows_per_group=17)
    return pa.dataset.dataset(folder / "set")


def in_duckdb(frame, _):
    connection = pytest.importorskip("duckdb").connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'Europe/London'")
    return connection.from_arrow(pa.table(frame))


def as_slices(frame, _):
    padded = pa.table(pd.concat([frame[:3], frame], ignore_index=True))
    coded = pa.table(
        [c.dictionary_encode() if c.type == pa.large_string() else c for c in padded.columns], padded.column_names
    )
    return pa.RecordBatchReader.from_batches(coded.schema, coded[3:].to_batches(11))


KINDS = {
    "nullable": lambda frame, _: frame.convert_dtypes(),
    "backed": lambda frame, _: frame.convert_dtypes(dtype_backend="pyarrow"),
    "dict": lambda frame, _: dict(frame.items()),
    "arrow_columns": lambda frame, _: dict(zip(frame, pa.table(frame).columns, strict=True)),
    "polars_columns": lambda frame, _: pytest.importorskip("polars").from_pandas(frame).to_dict(),
    "arrow": lambda frame, _: pa.table(frame),
    "slices": as_slices,
    "data_set": as_data_set,
    "polars": lambda frame, _: pytest.importorskip("polars").from_pandas(frame),
    "lazy": lambda frame, _: pytest.importorskip("polars").from_pandas(frame).lazy(),
    "duckdb": in_duckdb,
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_gives_the_same_frames(kind, tmp_path):
    frame = towns(1).rename(columns=str.upper)
    frame.loc[::2, "ID"] += " with a name too long for a view"
    frame.loc[[4, 20], "X"] = frame.loc[9, "ID"] = None
    with pytest.warns(sheaf.SheafWarning, match="dropped 3 of 40 rows .* row 5, in 'X'"):
        ours, expected = (sheaf.scan(each, model="poisson") for each in (KINDS[kind](frame, tmp_path), frame))
    assert_frame_equal(ours.clusters, expected.clusters)
    assert_frame_equal(ours.locations, expected.locations, check_index_type=False)

    (tmp_path / "second").mkdir()
    frame = fixes(1, 500)
    ours, expected = (sheaf.Tracks(each).query(STOPS, 600) for each in (KINDS[kind](frame, tmp_path / "second"), frame))
    assert_frame_equal(ours.visits, expected.visits)
    assert_frame_equal(ours.hits, expected.hits)


def test_a_scan_is_the_programs_on_the_same_rows(space, program, tmp_path):
    days = pd.date_range("2026-03-20", periods=14, tz="Asia/Tokyo")
    frame = pd.concat([towns(seed, 12).assign(date=day) for seed, day in enumerate(days)], ignore_index=True)
    frame[["x", "y", "population"]] = np.tile(towns(0, 12)[["x", "y", "population"]], (14, 1))
    frame["id"] = np.tile(np.arange(12) * 10, 14)
    frame.assign(date=frame.date.dt.date).to_csv(tmp_path / "rows.csv")
    keys = {"model": "poisson", "analysis": "retrospective", "window": {"max_radius": 4}}
    period = {"from": "2026-03-20", "to": "2026-04-02", "step": "2 days"}
    summary, _ = program({"problem": "scan", "data": {"file": "rows.csv", "x": "x"}, "period": period, **keys}, space)
    period = {"from": days[0], "to": days[-1], "step": datetime.timedelta(days=2)}
    for dates in (frame.date, frame.date + pd.Timedelta("23h"), frame.date.dt.date, frame.date.astype("category")):
        result = sheaf.scan(frame.assign(date=dates), period=period, space=space, **keys)
        assert result.results["clusters"] == summary["results"]["clusters"]
    best, expected = result.clusters.iloc[0], summary["results"]["clusters"][0]
    assert best.members == [int(name) for name in expected["members"]] and best.start == pd.Timestamp(expected["start"])


def test_without_ids_locations_have_the_rows_labels():
    named = towns(2)
    frame = named.set_index("id").rename_axis(None)
    result = sheaf.scan(frame, model="poisson", replicates=99)
    assert list(result.clusters.members) == list(sheaf.scan(named, model="poisson", replicates=99).clusters.members)
    assert result.locations.index.equals(frame.index)
    assert_array_equal(result.locations.observed, frame.cases)
    with pytest.warns(sheaf.SheafWarning, match="no window"):
        quiet = sheaf.scan(frame.assign(cases=1, population=9), model="poisson", early_stop=False, report=True)
    assert quiet.clusters.empty and "p_value" in quiet.clusters


@pytest.mark.parametrize("seed", range(3))
def test_hits_and_visits_are_those_of_pandas(space, seed):
    frame = fixes(seed).rename(index=lambda row: f"fix {row}")
    frame.iloc[::50, 1] = np.nan
    with pytest.warns(sheaf.SheafWarning, match="dropped 60"):
        tracks = sheaf.Tracks(frame, space=space)
    start = pd.Timestamp("2026-03-29 02:30", tz="Europe/London")
    result = tracks.query(STOPS, 500, period=("2026-03-29 02:30", None), max_gap=pd.Timedelta("2min"))

    metres = 6371008.8 * angles(frame[["latitude", "longitude"]].to_numpy(), STOPS.to_numpy())
    hits = frame.assign(target=STOPS.index[metres.argmin(axis=1)], distance=metres.min(axis=1))
    hits = hits[(hits.distance <= 500) & (hits.time >= start)].sort_values("time").rename(columns={"vehicle": "track"})
    assert_frame_equal(result.hits, hits[list(result.hits)].astype({"time": result.hits.time.dtype}))
    gaps = hits.groupby(["track", "target"]).time.diff()
    assert_array_equal(result.visits.arrival, hits.time[~(gaps <= pd.Timedelta("2min"))])
    assert_array_equal(result.counts.hits, hits.target.value_counts()[STOPS.index])
    assert_array_equal(
        tracks.count(STOPS.to_numpy(), 500),
        (metres.argmin(axis=1)[metres.min(axis=1) <= 500] == [[0], [1], [2]]).sum(axis=1),
    )
    assert "&lt;svg" in result._repr_html_()


def test_times_in_every_form(tmp_path):
    frame = fixes(4, 400)
    expected = sheaf.Tracks(frame).query(STOPS, 600).visits.arrival
    assert str(expected.dt.tz) == "Europe/London"
    utc = frame.time.dt.tz_convert("UTC")
    for times, keys, zone in [
        (frame.time.dt.tz_localize(None), {"time_zone": "Europe/London"}, "Europe/London"),
        (utc.dt.tz_localize(None), {}, None),
        (frame.time.dt.tz_convert("+05:30").dt.as_unit("s"), {}, "+05:30"),
        (frame.time.map(pd.Timestamp.isoformat), {}, "UTC"),
        (utc.dt.as_unit("ms").astype("int64"), {"time_unit": "ms"}, "UTC"),
    ]:
        tracks = sheaf.Tracks(frame.assign(time=times).set_index("time"), **keys)
        assert tracks.query(STOPS, 600).visits.arrival.equals(expected.dt.tz_convert(zone))
    tracks.save(tmp_path / "saved.store")
    assert_array_equal(sheaf.Tracks(tmp_path / "saved.store").query(STOPS, 600).visits.arrival, expected)


def test_labels_keep_their_types():
    frame = fixes(5, 400)
    expected = sheaf.Tracks(frame).query(STOPS, 600).visits
    for change, keys in [
        ({"vehicle": float}, {}),
        ({"vehicle": object, "time": object}, {}),
        ({}, {"track": ["vehicle"]}),
    ]:
        result = pickle.loads(pickle.dumps(sheaf.Tracks(frame.astype(change), **keys).query(STOPS, 600)))
        assert_frame_equal(result.visits.astype({"track": int}), expected)
        assert result.visits.track.dtype.kind in "if"


@pytest.mark.filterwarnings("ignore::sheaf.SheafWarning")
def test_masked_times_and_identifiers_keep_every_digit():
    frame = fixes(5, 400)
    frame = frame.assign(vehicle=frame.vehicle + 2**60, time=frame.time.dt.tz_localize(None).dt.as_unit("ns"))
    gaps = {"vehicle": frame.index == 3, "time": frame.index == 8}
    masked = {name: np.ma.masked_array(frame[name].to_numpy(), gaps.get(name, False)) for name in frame}
    frame = frame.assign(
        vehicle=frame.vehicle.astype("Int64").mask(gaps["vehicle"]), time=frame.time.mask(gaps["time"])
    )
    assert_frame_equal(*(sheaf.Tracks(each).summarize() for each in (masked, frame)))


def test_columns_may_be_given_by_their_numbers():
    frame = fixes(5, 400)
    numbered = sheaf.Tracks(frame.set_axis(list("abcd"), axis=1), track=1, latitude=2, longitude=3, time=4)
    assert_frame_equal(numbered.summarize(), sheaf.Tracks(frame).summarize())


def test_targets_in_every_form(tmp_path):
    frame = fixes(6, 400)
    tracks = sheaf.Tracks(as_data_set(frame, tmp_path).scanner())
    expected = tracks.query(STOPS.reset_index(drop=True), 600).counts
    for targets, radius in [
        (STOPS.to_dict("records"), 600),
        (STOPS.to_numpy(), [600] * 3),
        (STOPS.to_numpy().tolist(), 600),
    ]:
        assert_frame_equal(tracks.query(targets, radius).counts, expected)
        with pytest.raises(ValueError, match="unknown argument start"):
            tracks.count(targets, radius, start="2027-01-01")
    assert set(tracks.query(STOPS.iloc[1], 600).hits.target) == {"b"}


def test_a_refusal_counts_the_dropped_rows_too():
    frame = towns(1).assign(x=lambda f: f.x.where(f.index != 2), cases=lambda f: f.cases.where(f.index != 7, -1))
    with pytest.warns(sheaf.SheafWarning, match="dropped 1"), pytest.raises(ValueError, match="row 8: "):
        sheaf.scan(frame, model="poisson")


def test_decimals_markers_and_rows():
    table = pa.table(towns(3).assign(x=[decimal.Decimal(k) / 8 for k in range(40)]))
    with pytest.warns(sheaf.SheafWarning, match="dropped 1 of 38"):
        result = sheaf.scan(table, model="poisson", missing=[0.5], rows={"from": 3})
    assert_allclose(result.locations.x, np.where(np.isin(np.arange(40), [0, 1, 4]), np.nan, np.arange(40) / 8))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: f.rename(columns={"latitude": "lattitude"}), "no column 'latitude'.*did you mean"),
        (lambda f: f.assign(latitude=f.time), "holds times"),
        (lambda f: f.assign(latitude="north"), "row 1, column 'latitude': 'north' is not a number"),
        (lambda f: f.assign(longitude=np.inf), "not finite"),
        (lambda f: f.assign(latitude=[0, 0, 91]), "row 3: .*latitude"),
        (lambda f: f.assign(time=np.datetime64("2500-01-01", "s")), "1678 to 2261"),
        (lambda f: f[:0], "no data rows"),
        (lambda f: pa.table(f.assign(longitude=[[1], [2], [3]])), "Arrow type"),
        (lambda f: {"latitude": [1, 2], "longitude": [1]}, "differ in length"),
        (lambda f: 3, "expected a data frame"),
    ],
)
def test_bad_tables(change, cause):
    with pytest.raises(ValueError, match=cause):
        sheaf.Tracks(change(fixes(0, 3)))
