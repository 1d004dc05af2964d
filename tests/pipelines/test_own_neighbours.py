"""By default a trip is never its own neighbour, with an order_id or without."""

import pytest

import towns
import trips
from expected import COLUMNS, assert_answers, assert_rows_agree
from launching import job, odmatch, succeed
from reference_places import Places


def bare(rows, *keys):
    return [{k: v for k, v in row.items() if k not in ("order_id", *keys)} for row in rows]


def matches():
    return [row["matches"] for row in trips.read()]


@pytest.mark.parametrize("lacking", [(), ("depart",)])
@pytest.mark.parametrize("held", ["history.msgpack", "saved"])
def test_routes_of_which_some_have_ids(history, held, lacking, device):
    mixed = [*history[:200], *bare(history[200:], *lacking)]
    trips.write("history.msgpack", mixed)
    odmatch("save history.msgpack -o saved")
    outcome = succeed(job("history.msgpack", held, match=f"device={device}", sink=COLUMNS))
    assert outcome.warnings == []
    mixed = [{"order_id": None} | trip for trip in mixed]
    rows = [
        row | {"order_id": trip["order_id"]} for row, trip in zip(trips.read(), mixed, strict=True)
    ]
    assert_answers(rows, mixed, mixed)


@pytest.mark.parametrize("same", [(), ("driver",)])
@pytest.mark.parametrize("ends", ["zones", "points"])
def test_two_ends_without_ids(ends, same, device):
    town = bare(towns.invent(1500, 1, ends, hours=1))
    trips.write("town", town)
    grouping = f"same={same[0]}" if same else ""
    succeed(job("town", "town", match=f"{grouping} device={device}", sink=COLUMNS))
    numbered = [trip | {"order_id": None} for trip in town]
    wanted = Places(ends, same=same).answers(numbered[:200], numbered)
    assert_rows_agree([row | {"order_id": None} for row in trips.read()[:200]], wanted)


def test_a_twin_from_next_door_is_another_trip(device):
    (trip,) = bare(towns.invent(1, 1))
    twins = [trip | {"origin_lat": trip["origin_lat"] + step * 1e-6} for step in range(3)]
    trips.write("town", [*twins, trips.without(trip, "eta")])
    succeed(job("town", "town", match=f"device={device}"))
    assert matches() == [2, 2, 2, 3]


@pytest.mark.parametrize("table_memory", [0, -1])
def test_inside_a_hot_spot(table_memory, device):
    hot = [{"link_id": [1, 5, 2], "eta": 60, "depart": 16e8 + 7 * n} for n in range(20_000)]
    trips.write("history.msgpack", hot)
    trips.write("query.msgpack", [*hot[::10], hot[0] | {"eta": 61}, hot[-1] | {"depart": 17e8}])
    succeed(job(match=f"table-memory={table_memory} device={device}"))
    assert matches() == [19_999] * 2000 + [20_000] * 2
