"""Zones, points and `same` give what brute force gives, however the history is held."""

import json
from datetime import datetime
from pathlib import Path

import pytest

import towns
import trips
from expected import COLUMNS, assert_rows_agree, properties_of
from launching import job, odmatch, output_of, refuse, succeed
from reference import Rule
from reference_places import Places

ZONE = "America/New_York"
CHANGES = {"spring": "2023-03-11T12:00Z", "autumn": "2023-11-04T12:00Z"}
KINDS = ["zones", "points"]


def settings_of(places):
    same = f" same={','.join(places.same)}" if places.same else ""
    return f"cell={places.cell} timezone={places.timezone}{same}"


def write_town(ends, n_history=700, **options):
    history, queries = (
        towns.invent(n, seed, ends, **options) for n, seed in ((n_history, 1), (150, 2))
    )
    queries += [trip | {"order_id": -1 - number} for number, trip in enumerate(history[:30])]
    trips.write("history.msgpack", history)
    trips.write("query.msgpack", queries)
    return queries, history


def check(places, rule, device, **options):
    queries, history = write_town(places.ends, **options)
    if rule.neighbours != "all":
        queries += history[:30]
        trips.write("query.msgpack", queries)
    match = f"{settings_of(places)} {properties_of(rule)} device={device}"
    outcome = succeed("-m " + job(match=match, sink=COLUMNS))
    assert (outcome.stats["ends"], outcome.warnings) == (places.ends, [])
    assert outcome.stats["device"].startswith(device)
    wanted = places.answers(queries, history, rule)
    assert len({answer["matches"] for answer in wanted}) > 2
    assert_rows_agree(trips.read(), wanted)


@pytest.mark.parametrize("cell", [250, 137.5])
@pytest.mark.parametrize("town", towns.CENTRES)
def test_points_match_within_nine_cells(town, cell, device):
    check(Places(cell=cell), Rule(), device, town=town)


@pytest.mark.parametrize("rule", [Rule(10, "others"), Rule(10, "past", 600, 86400)], ids=str)
@pytest.mark.parametrize("same", [(), ("driver",), ("weekend", "driver"), ("hour",)], ids=str)
@pytest.mark.parametrize("ends", KINDS)
def test_rules_and_groups_filter_the_matches(ends, same, rule, device):
    check(Places(ends, same=same, timezone="Asia/Kathmandu"), rule, device, n_history=2000)


@pytest.mark.parametrize("same", ["hour", "weekday", "weekend"])
@pytest.mark.parametrize("change", CHANGES)
def test_the_clock_is_local_over_its_changes(change, same, device):
    start = datetime.fromisoformat(CHANGES[change]).timestamp()
    check(Places("zones", same=(same,), timezone=ZONE), Rule(), device, start=start, hours=48)


def test_same_applies_to_routes(history, queries, device):
    for name, rows in (("history", history), ("query", queries)):
        trips.write(f"{name}.msgpack", [t | {"city": t["order_id"] % 2} for t in rows])
        trips.write(f"odd-{name}.msgpack", rows[1::2])
    succeed(job("odd-query.msgpack", "odd-history.msgpack", sink=COLUMNS))
    wanted = trips.read()
    succeed(job(match=f"same=city device={device}", sink=COLUMNS))
    assert trips.read()[1::2] == wanted


def test_a_zone_pair_does_not_match_the_way_back():
    trips.write("history.msgpack", [{"origin": "JFK", "destination": "LGA", "eta": 900}] * 2)
    ways = [("JFK", "LGA"), ("LGA", "JFK"), ("JFK", "JFK")]
    trips.write("query.msgpack", [{"origin": a, "destination": b} for a, b in ways])
    succeed(job(sink=COLUMNS))
    assert [row["matches"] for row in trips.read()] == [2, 0, 0]


@pytest.mark.usefixtures("history")
def test_zones_against_routes_are_the_first_and_last_link(queries):
    wanted = output_of(job(sink=COLUMNS))
    ends = [{"origin": t["link_id"][0], "destination": t["link_id"][-1]} for t in queries]
    rows = [trips.without(t, "link_id") | e for t, e in zip(queries, ends, strict=True)]
    trips.write("query.msgpack", rows)
    assert output_of(job(sink=COLUMNS)) == wanted


def test_ends_chooses_among_the_kinds_that_trips_have():
    zones, points = (towns.invent(300, 1, ends) for ends in KINDS)
    both = [point | zone for zone, point in zip(zones, points, strict=True)]
    trips.write("both.msgpack", both)
    for setting, ends in (("auto", "zones"), ("points", "points")):
        succeed(job("both.msgpack", "both.msgpack", match=f"ends={setting}", sink=COLUMNS))
        assert_rows_agree(trips.read(), Places(ends).answers(both, both))


@pytest.mark.parametrize("ends", KINDS)
def test_offline_equals_live(ends, device):
    finished = towns.invent(3000, 1, ends)
    events = trips.as_events(finished)
    trips.write("all.msgpack", finished)
    trips.write("events.msgpack", [record for _, record in events])
    rule = f"neighbours=past same=weekend,driver timezone={ZONE} device={device}"
    succeed(job("all.msgpack", "all.msgpack", match=rule, sink=COLUMNS))
    offline = trips.read()
    for size in (7, 0):
        succeed(
            f"msgpacksrc location=events.msgpack batch-size={size} ! odmatchgpu learn=true {rule} "
            f"max-trips=3000 ! etareduce ! msgpacksink location=out.msgpack {COLUMNS}"
        )
        for (number, record), row in zip(events, trips.read(), strict=True):
            assert "eta" in record or row == offline[number]
    assert sum(row["matches"] for row in offline) > 3000


@pytest.mark.parametrize("ends", KINDS)
def test_features_are_those_of_a_chain(ends, device):
    write_town(ends, 3000)
    source, sink = "msgpacksrc location=history.msgpack", "msgpacksink location=out.msgpack"
    rule = f"cell=300 same=weekend,driver timezone={ZONE} min-age=60"
    chain = "".join(
        f" ! odmatchgpu history=history.msgpack neighbours=past {rule} max-age={age} device=cpu"
        f" ! etareduce prefix=past_{age}_"
        for age in (3600, 86400)
    )
    found = output_of(f"{source} ! odfeatures ages=3600,86400 {rule} device={device} ! {sink}")
    assert found == output_of(f"{source}{chain} ! {sink}")
    assert b"neighbours" in found


@pytest.mark.parametrize("ends", KINDS)
def test_a_history_in_parts_or_saved_gives_the_same_bytes(ends, device):
    _, history = write_town(ends)
    rule = f"cell=300 same=driver,weekend timezone={ZONE} device={device} list-matches=3"
    wanted = output_of(job(match=rule))
    trips.write("older.msgpack", history[:300])
    trips.write("newer.msgpack", history[300:])
    both = f"{rule} ! odmatchgpu history=newer.msgpack {rule}"
    assert output_of(job(history="older.msgpack", match=both)) == wanted
    odmatch(f"save older.msgpack --cell 300 --same driver,weekend --timezone {ZONE} -o saved")
    odmatch("save saved newer.msgpack -o saved")
    assert output_of(job(history="saved", match=rule)) == wanted
    assert output_of(job(history="saved", match=f"device={device} list-matches=3")) == wanted


def test_explain_lists_the_neighbours():
    queries, history = write_town("points")
    query = max(queries, key=lambda one: len(Places().neighbours(one, history)))
    found = Places().neighbours(query, history)
    line = f"explain query.msgpack --id {query['order_id']} --history history.msgpack"
    said = odmatch(f"{line} --list-matches 1000").stdout.decode()
    assert f"Matching trips: {len(found)}" in said
    assert all(str(trip["order_id"]) in said for trip in found)


def test_invented_points_match():
    succeed(
        "triptestsrc trips=3000 ends=points ! msgpacksink location=all.jsonl columns=order_id,"
        f"eta,simple_eta,{','.join(towns.COORDINATES)}"
    )
    rows = [json.loads(line) for line in Path("all.jsonl").read_text().splitlines()]
    succeed(job("all.jsonl", "all.jsonl", sink=COLUMNS))
    assert_rows_agree(trips.read()[:100], Places().answers(rows[:100], rows))


# ---- Mistakes ----


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("cell=100", ["cell=300", "cell=100"]),
        ("same=hour", ["driver", "hour"]),
        ("timezone=Europe/Lisbon", [ZONE, "Europe/Lisbon"]),
        ("ends=zones", ["points", "zones"]),
    ],
)
def test_a_saved_history_with_other_settings_is_refused(setting, words):
    write_town("points")
    odmatch(f"save history.msgpack --cell 300 --same driver --timezone {ZONE} -o saved")
    error = refuse(job(history="saved", match=setting))
    assert all(word in error for word in words), error


@pytest.mark.parametrize(
    ("asked", "held"),
    [("zones", "points"), ("points", "zones"), ("points", "links"), ("links", "points")],
)
def test_ends_of_another_kind_are_refused(asked, held):
    for name, ends in (("query", asked), ("history", held)):
        trips.write(
            f"{name}.msgpack", trips.invent(9, 1) if ends == "links" else towns.invent(9, 1, ends)
        )
    error = refuse(job())
    assert asked in error
    assert held in error


def test_swapped_coordinates_are_warned_of():
    queries, _ = write_town("points")
    other = dict(zip(towns.COORDINATES, [towns.COORDINATES[i] for i in (1, 0, 3, 2)], strict=True))
    trips.write("query.msgpack", [t | {a: t[b] for a, b in other.items()} for t in queries])
    (warning,) = succeed(job()).warnings
    assert "swapped" in warning


@pytest.mark.parametrize(
    ("setting", "word"),
    [
        ("same=colour", "colour"),
        ("timezone=Mars/Olympus", "Mars/Olympus"),
        ("timezone=../../etc/passwd", "IANA"),
    ],
)
def test_a_wrong_setting_is_named(setting, word):
    write_town("zones")
    assert word in refuse(job(match=setting))
