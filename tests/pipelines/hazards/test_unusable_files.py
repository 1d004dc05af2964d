"""A file without a usable record is skipped, unless it is all there is, or of another kind."""

import json
from pathlib import Path

import pytest

import towns
import trips
from launching import odmatch

TRIP = {"order_id": 1, "link_id": [1, 5, 2], "depart": trips.FIRST_DEPARTURE}
FIX = {"vehicle": 9, "time": trips.FIRST_DEPARTURE}
CUT = "trips in --format jsonl"
MATCH = "match query.msgpack --history in --format jsonl"
UNUSABLE = [
    (CUT, json.dumps(FIX | {"lat": 0, "lon": 0}), "it is at (0, 0)"),
    (CUT, json.dumps(FIX | {"lat": None, "lon": None}), "lat"),
    (CUT, json.dumps(FIX), "it has no lat"),
    (CUT, "vehicle,time,lat,lon\n9,1596240000,,", "lat"),
    (MATCH, json.dumps(TRIP), "it has no eta"),
    (MATCH, json.dumps(TRIP | {"link_id": None, "eta": 60}), "link_id"),
    (MATCH, json.dumps({"order_id": 1, "status": "cancelled"}), "link_id"),
]


@pytest.fixture
def _good(line, history, queries):
    trips.write("in/good", towns.invent_fixes(2, 1) if line == CUT else history)


@pytest.mark.usefixtures("_good")
@pytest.mark.parametrize("name", ["in/first", "in/last"])
@pytest.mark.parametrize(("line", "text", "cause"), UNUSABLE)
def test_it_is_skipped_unless_strict(line, text, cause, name):
    wanted = odmatch(line).stdout
    Path(name).write_text(text + "\n")
    outcome = odmatch(line)
    assert outcome.stdout == wanted != b""
    (warning,) = [said for said in outcome.stderr.splitlines() if name in said]
    assert "skipped" in warning
    assert cause in warning
    assert name in odmatch(line, "--strict", status=1).stderr


@pytest.mark.usefixtures("queries")
@pytest.mark.parametrize(("line", "text", "cause"), UNUSABLE[::4])
def test_some_file_must_have_one(line, text, cause):
    trips.write("in/3", [])
    for name in ("in/1", "in/2"):
        Path(name).write_text(text + "\n")
    error = odmatch(line, status=1).stderr.splitlines()[-1]
    assert "in/1: no record is usable" in error
    assert cause in error


@pytest.mark.usefixtures("_good")
@pytest.mark.parametrize(
    ("line", "text"),
    [
        (CUT, json.dumps(TRIP | {"vehicle": 9, "eta": 60}) + "\n"),
        (CUT, json.dumps([FIX] * 3)[:-9]),
        (MATCH, json.dumps(FIX | {"lat": 40, "lon": -74}) + "\n"),
        (MATCH, json.dumps({"order_id": 1, "from": 2, "to": 3, "eta": 60}) + "\n"),
        (MATCH, "id,name\n1,Airport\n"),
        (MATCH, json.dumps([TRIP] * 3)[:-9]),
    ],
)
def test_one_of_another_kind_or_cut_short_is_an_error(line, text):
    Path("in/stray").write_text(text)
    assert "in/stray" in odmatch(line, status=1).stderr.splitlines()[-1]


@pytest.mark.usefixtures("history", "queries")
def test_a_saved_history_counts_as_usable():
    trips.write("in/first", [TRIP])
    odmatch("save history.msgpack -o in/saved")
    assert odmatch(MATCH).stdout == odmatch(MATCH.replace(" in ", " in/saved ")).stdout


@pytest.mark.usefixtures("history")
def test_queries_keep_their_rows():
    trips.write("in/1", [{"order_id": 7, "link_id": None}])
    trips.write("in/2", [TRIP])
    odmatch("match in --history history.msgpack -o out.msgpack")
    assert [row["order_id"] for row in trips.read()] == [7, 1]
