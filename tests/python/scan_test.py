"""The scan's further models and windows, from data frames."""

import re

import numpy as np
import pandas as pd
import pytest

import sheaf
from problems import ROOT, towns


def patients() -> pd.DataFrame:
    random = np.random.default_rng(1)
    place = np.repeat(np.arange(12), 15)
    weight = random.normal(70, 5, place.size) + 9 * (place == 4)
    return pd.DataFrame(
        {"id": place * 10, "x": place**1.5, "y": place % 3, "weight": weight, "sex": np.arange(180) % 2}
    )


def test_a_normal_scan_has_the_means_of_the_rows(space):
    frame = patients()
    best = sheaf.scan(frame, model="normal", value="weight", shape="ellipse", space=space).clusters.iloc[0]
    assert best.members == [40] and best["shape"] == 1
    assert best.mean_inside == pytest.approx(frame.weight[frame.id == 40].mean())
    assert best.mean_outside == pytest.approx(frame.weight[frame.id != 40].mean())


def test_several_data_sets_add_up(space):
    frame = patients()
    keys = {"model": "normal", "value": "weight", "replicates": 99, "space": space}
    both = sheaf.scan(frame, data_set="sex", **keys).results["clusters"][0]
    each = [sheaf.scan(rows, **keys).results["clusters"][0] for _, rows in frame.groupby("sex")]
    assert both["llr"] == pytest.approx(sum(cluster["llr"] for cluster in each))
    assert [own["name"] for own in both["data_sets"]] == ["0", "1"]


def test_purely_temporal_clusters_have_no_place(space):
    days = pd.date_range("2025-01-01", periods=20)
    frame = pd.DataFrame({"id": np.tile([1, 2, 3, 4], 20), "date": days.repeat(4), "population": 100})
    frame = frame.assign(x=frame.id**2, y=0, cases=np.where(frame.date == days[-1], 9, 2))
    keys = {"model": "poisson", "period": (days[0], days[-1], "1 day"), "space": space}
    alone = sheaf.scan(frame, analysis="prospective_temporal", **keys).clusters.iloc[0]
    within = sheaf.scan(frame, analysis="prospective", include_temporal=True, **keys).clusters.iloc[0]
    for best in (alone, within):
        assert (best.center, best.members, best.start, best.observed) == ("all", [], days[-1], 36)
        assert best.recurrence_interval == pytest.approx(1 / best.p_value, rel=1e-6)


def test_every_key_of_three_sections_is_an_argument():
    page = (ROOT / "docs" / "keys.md").read_text().split("## scan\n")[1].split("\n## ")[0]
    keys = re.findall(r"^\| `(data|window|significance)\.(\w+)`", page, re.M)
    offered = {(section, name) for section, names in sheaf._scan._SECTIONS.items() for name in names.split()}
    assert {*keys} - offered == {("data", "file"), ("data", "values")}


def test_coordinates_may_be_levels_of_the_index():
    frames = towns(1), towns(1).set_index(["x", "y"])
    pd.testing.assert_frame_equal(*(sheaf.scan(each, model="poisson", replicates=99).clusters for each in frames))
