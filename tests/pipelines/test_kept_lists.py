"""Lists in records, and the contest's values for each link, can be kept."""

import json
import struct
from pathlib import Path

import pytest

import trips
from launching import job, refuse, succeed

ROUTE = {"link_id": [1, 2, 3]}
LISTS = [[1, 2], [1.5, None], [], [True, False], ["a", 'b"'], None, 7, "word"]
LINE = "1 600 5000 550 77 12;;10:4.8,0.25,1,4 11:5,1,0,3 12:2,1,2,4;;10_12:7\n"


def copying(source, name="in", to="out.msgpack"):
    return f"msgpacksrc location={name} {source} ! msgpacksink location={to}"


def kept(source="keep=mine", name="in"):
    succeed(copying(source, name))
    return [trip["mine"] for trip in trips.read()]


@pytest.mark.parametrize("as_columns", [False, True])
@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize("batch_size", [0, 1])
def test_each_list_keeps_its_own_type(as_columns, as_json, batch_size):
    given = [{"mine": value} | ROUTE for value in LISTS]
    if as_columns:
        given = {key: [trip[key] for trip in given] for key in given[0]}
    Path("in").write_text(json.dumps(given)) if as_json else trips.write("in", given)
    assert repr(kept(f"keep=mine batch-size={batch_size}")) == repr(LISTS)


def test_mixed_items_widen():
    trips.write("in", [ROUTE | {"mine": items} for items in ([1, 2.5], [1, "a", True], [2**63])])
    assert repr(kept()) == repr([[1.0, 2.5], ["1", "a", "true"], [str(2**63)]])


def test_a_table_gets_one_type_of_list():
    trips.write("in", [ROUTE | {"mine": items} for items in ([], [1], None, [2.5])])
    succeed(copying("keep=mine", to="in.parquet"))
    assert repr(kept(name="in.parquet")) == repr([[], [1.0], None, [2.5]])


def test_a_numpy_array_is_a_list():
    array = {b"nd": True, b"type": "<f4", b"kind": b"", b"shape": [2]}
    trips.write("in", [{"mine": array | {b"data": struct.pack("<2f", 1.5, 4)}} | ROUTE])
    assert kept() == [[1.5, 4]]


@pytest.mark.parametrize(
    ("value", "words"),
    [({"a": 1}, "mine holds a map,"), ([[1]], "a list in a list"), ([0] * 1_000_001, "1,000,000")],
    ids=["map", "nested", "long"],
)
def test_what_cannot_be_kept_is_refused(value, words):
    trips.write("in", [ROUTE | {"mine": value}])
    assert words in refuse(copying("keep=mine"))


def test_a_list_makes_no_group():
    trips.write("in", [ROUTE | {"eta": 60, "mine": [1]}])
    assert "holds lists" in refuse(job("in", "in", match="same=mine"))


def test_link_values_come_only_by_name():
    Path("in").write_text(LINE)
    succeed(copying("keep=link_time,link_ratio,link_status route-ends=1"))
    (trip,) = trips.read()
    found = [trip[name] for name in ("link_time", "link_ratio", "link_status")]
    assert repr(found) == repr([[4.8, 5.0, 2.0], [0.25, 1.0, 1.0], [1, 0, 2]])
    succeed(copying("keep=*"))
    assert "link_time" not in trips.read()[0]
