"""ends=auto is the model's kind, or the first that nine trips in ten have, or the commonest."""

import json
import re
from pathlib import Path

import pytest

import towns
import trips
from launching import job, odmatch, output_of, succeed

N_TRIPS = 200


def write_town(n_links, n_zones, n_points):
    """The first so many trips have routes and zones, and the last points."""
    zones, points = (towns.invent(N_TRIPS, 1, ends, hours=4) for ends in ("zones", "points"))
    town = [
        {key: point[key] for key in ("order_id", "eta", "depart")}
        | ({"link_id": [100 + n % 3, 105, 107]} if n < n_links else {})
        | ({key: zone[key] for key in ("origin", "destination")} if n < n_zones else {})
        | ({key: point[key] for key in towns.COORDINATES} if n >= N_TRIPS - n_points else {})
        for n, (zone, point) in enumerate(zip(zones, points, strict=True))
    ]
    trips.write("town", town)
    return town


def ends_of(path):
    return re.search(r"ends +(\w+)", odmatch(f"info {path}").stdout.decode())[1]


@pytest.mark.parametrize(
    ("counts", "matched", "learnt"),
    [
        ((1, 0, 200), "points", "points"),
        ((0, 1, 200), "points", "points"),
        ((180, 200, 200), "links", "links"),
        ((179, 200, 200), "zones", "points"),
        ((0, 200, 179), "zones", "zones"),
        ((50, 120, 100), "zones", "zones"),
        ((120, 50, 130), "points", "points"),
    ],
)
def test_the_choice(counts, matched, learnt):
    write_town(*counts)
    odmatch("save town -o saved")
    odmatch("train town -o model")
    assert (ends_of("saved"), ends_of("model")) == (matched, learnt)
    for line in ("match town --history town", "features town --ages 1h", "match town --learn"):
        assert odmatch(line).stdout == odmatch(f"{line} --ends {matched}").stdout
    odmatch(f"train town --ends {learnt} -o chosen")
    assert odmatch("match town --model model").stdout == odmatch("match town --model chosen").stdout


def test_features_choose_alike_at_any_batch_size():
    write_town(3, 0, 197)
    line = "msgpacksrc location=town batch-size={} ! odfeatures ages=1h {}"
    line += " ! msgpacksink location=out.msgpack"
    assert output_of(line.format(1, "")) == output_of(line.format(0, "ends=points"))


def test_zones_beside_a_route_change_no_match_by_links():
    town = write_town(200, 200, 0)
    trips.write("routes", [{key: t[key] for key in t if key not in towns.ENDS} for t in town])
    for line in ("match {0} --history {0}", "features {0} --ages 1h"):
        assert odmatch(line.format("town")).stdout == odmatch(line.format("routes")).stdout


def test_a_null_zone_does_not_cost_a_trip_its_points():
    town = [{"origin": None, "destination": None} | trip for trip in write_town(0, 20, 200)]
    trips.write("town", town)
    stats = succeed("-m " + job("town", "town")).stats
    assert (stats["ends"], stats["history-trips"]) == ("points", N_TRIPS)


@pytest.mark.parametrize("held", ["history=town", "learn=true"])
def test_the_matcher_takes_the_models_kind(held):
    write_town(0, 200, 200)
    odmatch("train town -o model")
    line = f"-m msgpacksrc location=town batch-size=1 ! odmatchgpu {held} ! etareduce model=model"
    assert succeed(f"{line} ! fakesink").stats["ends"] == "points"


def test_a_model_answers_beside_a_history_of_another_kind():
    town = write_town(0, 200, 200)
    odmatch("train town -o model")
    trips.write("zones", [trips.without(trip, "origin_lat") for trip in town])
    outcome = odmatch("match town --model model --history zones --columns basis,matches")
    rows = list(map(json.loads, outcome.stdout.splitlines()))
    assert {row["basis"] for row in rows} == {"model"}
    assert any(row["matches"] for row in rows)
    trips.write("points", [trips.without(trip, "origin") for trip in town])
    outcome = odmatch("match points --model model --history zones --columns basis")
    assert outcome.stdout.count(b'"model"') == N_TRIPS


def test_a_stray_trip_of_the_models_kind_decides_nothing():
    write_town(0, 0, 200)
    odmatch("train town -o model")
    write_town(0, 200, 20)
    line = "-m msgpacksrc location=town ! odmatchgpu history=town ! etareduce model=model"
    assert succeed(f"{line} ! fakesink").stats["ends"] == "zones"


@pytest.mark.parametrize("batch_size", [1, 7])
@pytest.mark.parametrize("options", ["", "unique=true max-trips=150"])
def test_the_first_trips_of_a_stream_do_not_decide(batch_size, options, device):
    town = [trips.without(trip, "order_id") for trip in write_town(0, 8, 192)]
    trips.write("town", [t for trip in town for t in (trips.without(trip, "eta"), trip)])
    line = f"-m msgpacksrc location=town batch-size={batch_size} ! odmatchgpu learn=true {options}"
    line += f" device={device} list-matches=3 save-history={{0}} ends={{0}}"
    line += " ! etareduce ! msgpacksink location={0}.msgpack columns=matches,match_list"
    found, wanted = (succeed(line.format(ends)).stats for ends in ("auto", "points"))
    for name in ("ends", "history-trips", "bad-history-records", "rows"):
        assert found[name] == wanted[name]
    assert trips.read("auto.msgpack")[50:] == trips.read("points.msgpack")[50:]
    assert Path("auto").read_bytes() == Path("points").read_bytes()
