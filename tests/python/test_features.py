"""odmatch.features gives what History.match gives for each age."""

from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest

import odmatch
import trips


@pytest.mark.parametrize("form", ["file", "table"])
def test_features_are_matches_of_the_past(form, device, history):
    given = "history.msgpack" if form == "file" else pa.Table.from_pylist(history)
    found = odmatch.features(given, ages=["30m", "1d"], min_age="5m", window=4, device=device)
    held = odmatch.History(history, window=4, neighbours="past", min_age=300)
    short = held.match(history, max_age=1800, prefix="past_30m_").to_pydict()
    long = held.match(history, max_age="1d", prefix="past_1d_").to_pydict()
    assert list(found.to_pydict().items()) == list((short | long).items())
    assert 0 < sum(short["past_30m_matches"]) < sum(long["past_1d_matches"])


@pytest.mark.parametrize(
    ("ages", "names"),
    [
        ("1h, 7d", ["1h", "7d"]),
        (timedelta(hours=36), ["36h"]),
        ([90, 1.5, np.timedelta64(7, "D"), "3600"], ["90s", "1.5s", "7d", "3600"]),
    ],
)
def test_an_age_names_its_columns(ages, names):
    found = odmatch.features([], ages=ages).column_names
    assert found[1::5] == [f"past_{name}_estimate" for name in names]


def test_routes_stay_whole_when_they_are_asked_for(history):
    found = odmatch.features(history, ages="1h", window=1, columns="link_id")
    assert found["link_id"].to_pylist() == [trip["link_id"] for trip in history]


def test_ids_take_one_type_over_all_files(history):
    trips.write("1.msgpack", history[:100])
    trips.write(
        "2.msgpack", [trip | {"order_id": f"n{trip['order_id']}"} for trip in history[100:]]
    )
    found = odmatch.features("[12].msgpack", ages="1h")
    assert found["order_id"][0].as_py() == str(history[0]["order_id"])
    assert found.drop_columns("order_id") == odmatch.features(history, ages="1h").drop(["order_id"])


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"ages": []}, ValueError, 'there are no ages; .* ages="1h,7d"'),
        ({"ages": None}, TypeError, "an item of ages is None"),
        ({"ages": "a week"}, ValueError, "ages holds 'a week'"),
        ({"min_age": "2h"}, ValueError, "no less than min_age"),
        ({"columns": ["estimate"]}, ValueError, "no column 'estimate'; .*past_1h_estimate"),
    ],
)
def test_mistakes(changes, error, message, history):
    with pytest.raises(error, match=message):
        odmatch.features(history, **{"ages": "1h"} | changes)


def test_trips_need_a_depart(history):
    with pytest.raises(ValueError, match="no trip has a depart"):
        odmatch.features([trips.without(trip, "depart") for trip in history], ages="1h")
