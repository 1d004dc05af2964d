"""A mistake raises an error that names the argument, what it got and what it takes."""

import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import odmatch
import trips

TRIP = {"order_id": 1, "link_id": [1, 2], "eta": 60}


def table(**columns):
    return pa.table({name: [value] for name, value in (TRIP | columns).items()})


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        (5, TypeError, "trips is the int 5, but takes a path, a pandas"),
        (None, TypeError, "trips is None, but takes"),
        (TRIP, TypeError, "trips is the dict .* a list of dicts"),
        (b"x", TypeError, "trips is the bytes"),
        (io.StringIO("a\n"), TypeError, "trips is a _io.StringIO"),
        (np.zeros((2, 3)), TypeError, r"numpy.ndarray of float64 with shape \(2, 3\)"),
        ([[1, 2]], TypeError, r"trips\[0\]\[0\] is the int 1"),
        (pl.LazyFrame([TRIP]), TypeError, "trips is a polars.LazyFrame"),
        (pd.Series([1]), TypeError, "trips is a pandas.Series"),
        ([TRIP | {"link_id": {1, 2}}], TypeError, "trips holds the set .* a route takes a list"),
        (pd.DataFrame([TRIP | {"link_id": {1, 2}}]), TypeError, "trips holds the set"),
        (
            pd.DataFrame([TRIP | {"depart": pd.Period("2020-08-01")}]),
            TypeError,
            "depart holds values of an extension type",
        ),
        (table(link_id=1), TypeError, "column link_id holds integers, but link_id takes lists"),
        (table(link_id=[[1]]), TypeError, "holds lists of lists"),
        (table(eta=True), TypeError, "eta holds booleans, but eta takes seconds or durations"),
        (table(eta=pd.Timestamp(0)), TypeError, "eta holds timestamps"),
        (table(start_time=pd.Timedelta(1)), TypeError, 'durations, but depart .*{"depart": KEY}'),
        (table().drop_columns("link_id"), ValueError, "no column link_id.*are order_id, eta$"),
        (table().drop_columns("eta"), ValueError, "no record is usable .* it has no eta"),
        (table(duration=5), ValueError, "record 0: both eta and duration"),
        (table(ETA=5), ValueError, "two columns are named eta"),
        (table(link_id=[1] * 1_000_001), ValueError, "record 0: .* limit of 1,000,000 links"),
        ([TRIP, {"link_id": [1] * 1_000_001}], ValueError, "record 1: .* limit of 1,000,000"),
        ("absent", FileNotFoundError, "absent: cannot be opened"),
        ("*.absent", FileNotFoundError, "matches no files"),
        ("", ValueError, "trips is an empty string"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_trips(given, error, message):
    with pytest.raises(error, match=message):
        odmatch.History(given)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"window": "10"}, TypeError, "window is the str '10', but takes an integer"),
        ({"window": 2.5}, TypeError, "window is the float 2.5"),
        ({"window": True}, TypeError, "window is the bool True"),
        ({"window": 33}, ValueError, "window.*33.*1 to 32"),
        ({"window": 2**32 + 10}, ValueError, "window=4294967306 is far out of range"),
        ({"threads": -1}, ValueError, "threads=-1 is out of range"),
        ({"max_trips": -1}, ValueError, "max_trips"),
        ({"device": 0}, TypeError, 'device is the int 0, but takes "auto"'),
        ({"device": "gpu"}, ValueError, "gpu"),
        ({"device": "cuda:99"}, RuntimeError, "GPU"),
        ({"unique": "no"}, TypeError, "unique is the str 'no', but takes True or False"),
        ({"neighbours": "Past"}, ValueError, "neighbours is 'Past', but takes \"all\""),
        ({"min_age": 5}, ValueError, 'min_age and max_age .* set neighbours="past"'),
        ({"max_age": "1w"}, ValueError, "max_age is '1w', but takes an age like"),
        ({"max_age": np.timedelta64(1, "M")}, TypeError, r"max_age is .*timedelta64\[M\]"),
        ({"fields": ["eta"]}, TypeError, "fields is the list"),
        ({"fields": {"time": "t"}}, ValueError, "'time=t' is not FIELD=KEY"),
        ({"fields": {"eta": 3}}, TypeError, r"fields\['eta'\] is the int 3"),
        ({"fields": {"eta": "secs"}}, ValueError, "no column 'secs', which fields names for eta"),
    ],
)
def test_wrong_settings_of_a_history(settings, error, message):
    with pytest.raises(error, match=message):
        odmatch.History(table(), **settings)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"min_matches": 0}, ValueError, "min_matches"),
        ({"eta_std": 0}, ValueError, "eta_std or simple_std is out of range"),
        ({"eta_mean": None}, TypeError, "eta_mean is None, but takes a number"),
        ({"list_matches": -1}, ValueError, "list_matches"),
        ({"prefix": 1}, TypeError, "prefix is the int 1"),
        ({"model": 1}, TypeError, "model is the int 1, but takes a Model or its path"),
        ({"columns": 1}, TypeError, "columns is the int 1"),
        ({"columns": []}, ValueError, "columns is empty"),
        ({"columns": ["estimates"]}, ValueError, "no column 'estimates' to keep"),
        ({"columns": "match_list"}, ValueError, "no column 'match_list'; set list_matches"),
        ({"columns": "p10"}, ValueError, "no column 'p10'; set model"),
        ({"neighbours": "past"}, ValueError, 'without depart, which neighbours="past" needs'),
    ],
)
def test_wrong_settings_of_a_match_leave_the_history_usable(settings, error, message):
    held, query = odmatch.History([TRIP]), [{"link_id": [1, 2]}]
    with pytest.raises(error, match=message):
        held.match(query, **settings)
    assert held.match(query)["matches"].to_pylist() == [1]


def test_damaged_files_are_named(history):
    pq.write_table(pa.Table.from_pylist(history), "whole.parquet", write_page_checksum=True)
    whole = Path("whole.parquet").read_bytes()
    Path("cut.parquet").write_bytes(whole[:-100])
    Path("changed.parquet").write_bytes(whole[:1000] + bytes([whole[1000] ^ 1]) + whole[1001:])
    Path("cut.msgpack").write_bytes(Path("history.msgpack").read_bytes()[:-100])
    for name in ("cut.parquet", "changed.parquet", "cut.msgpack"):
        with pytest.raises(ValueError, match=f"(?s)^{name}: .*truncated"):
            odmatch.read(name)


def test_a_place_that_cannot_be_written():
    with pytest.raises(OSError, match="absent/month"):
        odmatch.History([TRIP]).save("absent/month.odm")


def test_a_saved_history_after_a_table_is_explained():
    odmatch.History([TRIP]).save("month.odm")
    with pytest.raises(ValueError, match=r"only History opens, before any other .* pass it first"):
        odmatch.History([table(), "month.odm"])


def test_a_history_says_why_it_cannot_be_pickled():
    with pytest.raises(TypeError, match="save it"):
        pickle.dumps(odmatch.History())


def test_warnings_point_at_the_call_and_come_every_time(history):
    held = odmatch.History(history, neighbours="all")
    for _ in range(2):
        with pytest.warns(
            odmatch.OdmatchWarning, match='matched itself.*neighbours="past"'
        ) as seen:
            held.match(history)
        assert [warning.filename for warning in seen] == [__file__]


def test_a_files_warning_keeps_its_name_and_its_byte():
    trips.write("max-age.msgpack", [TRIP, {"link_id": []}])
    with pytest.warns(odmatch.OdmatchWarning, match=r"^max-age.msgpack: record 1 \(byte 28\)"):
        assert odmatch.History().match("max-age.msgpack")["basis"].to_pylist() == ["none"] * 2


def test_a_path_that_looks_like_settings_is_named_as_it_is():
    path = Path("runs/neighbours=past/strict=true/min-age day.csv")
    with pytest.raises(FileNotFoundError, match=f"^{path}: "):
        odmatch.History(path)
    path.parent.mkdir(parents=True)
    path.write_text("link_id,eta\n1 2,60\n1 2,soon\n")
    with pytest.raises(ValueError, match=f"^{path}: .* set strict=False"):
        odmatch.History(path, strict=True)
    with pytest.warns(odmatch.OdmatchWarning, match=f"^{path}: "):
        odmatch.History(path)
