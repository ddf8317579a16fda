import json
import os
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose

import sheaf
from problems import ROOT, scattered

EXAMPLES = sorted(file for file in (ROOT / "inputs").glob("*/*.yaml") if file.parent.name != "scaling")


def assert_same(ours, theirs, place="results"):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), place
        for key in theirs.keys() - {"seconds", "memory_bytes"}:
            assert_same(ours[key], theirs[key], f"{place}.{key}")
    elif "moment" in place:  # what cancels keeps the rounding of the largest
        assert ours == pytest.approx(theirs, rel=1e-6, abs=1e-6 + 1e-10 * np.abs(theirs).max()), place
    elif isinstance(theirs, list):
        for own, other in zip(ours, theirs, strict=True):
            assert_same(own, other, place)
    else:
        assert ours == (pytest.approx(theirs, rel=1e-6, abs=1e-6) if isinstance(theirs, float) else theirs), place


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_examples_give_the_programs_numbers_notes_and_tables(file, program, tmp_path, monkeypatch):
    summary, folder = program(file)
    monkeypatch.chdir(tmp_path)
    before = {*tmp_path.rglob("*"), *file.parent.rglob("*")}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = sheaf.run(file, space="openmp")
    assert {*tmp_path.rglob("*"), *file.parent.rglob("*")} == before
    assert_same(result.results, summary["results"])
    assert [str(each.message) for each in caught] == result.notes == summary["notes"]
    assert all(each.filename == __file__ and each.message.code for each in caught)
    assert result.tables.keys() == {table.stem for table in folder.glob("*.csv")}
    for name, table in result.tables.items():
        written = pd.read_csv(folder / f"{name}.csv", skip_blank_lines=False)
        assert list(table) == list(written) and len(table) == len(written)
        for column in table.select_dtypes("number"):
            assert_allclose(table[column], written[column].astype(float), rtol=1e-6, atol=1e-3, err_msg=column)


def test_files_are_written_when_asked(tmp_path):
    A, b = scattered(50, 3), np.arange(100.0).reshape(50, 2)
    keys = {"problem": "linear", "matrix": A, "rhs": {"file": b}, "initial_guess": np.ones((50, 2))}
    result = sheaf.run(keys, {"solver.tolerance": 1e-12}, output=tmp_path / "a")
    assert_allclose(A @ result.solution, b, atol=1e-8)
    assert_allclose(scipy.io.mmread(result.folder / "solution.mtx"), result.solution)
    assert json.loads((tmp_path / "a" / "summary.json").read_text()) == result.summary
    assert (tmp_path / "a" / "report.html").read_text() == result.report
    assert sheaf.run({**keys, "output": {"directory": tmp_path / "b"}}).folder == tmp_path / "b"
    assert sheaf.run(keys).report is None
    assert "&lt;svg" in pickle.loads(pickle.dumps(sheaf.run(keys, report=True)))._repr_html_()


def test_a_table_in_memory_stands_for_a_file():
    file = ROOT / "inputs" / "gp" / "soil.csv"
    keys = {"problem": "gp", "kernel": {"type": "matern32"}, "mean": "constant", "predict": np.array([[400, 100]])}
    columns = {"inputs": ["east", "north"], "target": "lead", "target_transform": "log"}
    frame = pd.read_csv(file, comment="#")
    expected = sheaf.run({**keys, "data": {"file": file, **columns}}).predictions
    for data in ({"file": frame}, {"values": frame}, {"values": {name: frame[name].to_numpy() for name in frame}}):
        pd.testing.assert_frame_equal(sheaf.run({**keys, "data": {**data, **columns}}).predictions, expected)


def test_errors_have_pythons_types(tmp_path):
    stencil = {
        "problem": "linear",
        "matrix": {"generate": {"stencil": {"grid": [30, 30]}}},
        "rhs": {"solution": "ones"},
    }
    with pytest.raises(ValueError, match="tolerence.*did you mean"):
        sheaf.run({**stencil, "solver": {"tolerence": 1}})
    with pytest.raises(ValueError, match="absent.yaml"):
        sheaf.run(tmp_path / "absent.yaml")
    with pytest.raises(ValueError, match="solver.method: a set cannot"):
        sheaf.run({**stencil, "solver": {"method": {"cg"}}})
    with pytest.raises(MemoryError, match="needs"):
        sheaf.run(stencil, {"matrix.generate.stencil.grid": [10**5] * 3})
    with pytest.raises(np.linalg.LinAlgError, match="iteration limit") as caught:
        sheaf.run(stencil, {"solver.max_iterations": 2})
    assert caught.value.result.results["iterations"] == 2
    stencil["solver"] = stencil
    with pytest.raises(ValueError, match="limit of 100 levels"):
        sheaf.run(stencil)


def test_no_argument_is_passed_over():
    system = {"problem": "linear", "matrix": np.eye(2), "rhs": [1, 2]}
    plate = {"mesh": {"box": {"size": [1, 1], "cells": [2, 2]}}, "physics": "poisson"}
    for work, cause in [
        (lambda: sheaf.run(system, output=b"folder"), "not bytes"),
        (lambda: sheaf.run(system | {"rhs": [1, np.nan]}), "rhs holds a number that is not finite"),
        (lambda: sheaf.fem.Model(**plate, output={"directory": "folder"}), "writes no files"),
        (lambda: sheaf.fem.Model(**plate, space="tpu", execution={"threads": 1}), "tpu"),
    ]:
        with pytest.raises(ValueError, match=cause):
            work()
    sheaf.run(system)
    with pytest.warns(sheaf.SheafWarning, match="threads that sheaf started with, not 4096"):
        sheaf.fem.Model(**plate, execution={"threads": 4096})


def test_a_folders_name_need_not_be_utf8(tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    assert sheaf.run({"problem": "linear", "matrix": np.eye(2), "rhs": [1, 2]}, output=folder).folder == folder
    assert (folder / "solution.mtx").exists()
