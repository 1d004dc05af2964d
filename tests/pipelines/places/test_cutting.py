"""tripcut gives the reference's trips, from a file in any order and from a stream."""

import json
import random
import re
import subprocess
from dataclasses import asdict
from pathlib import Path

import pytest

import towns
import trips
from expected import COLUMNS
from launching import command_for, job, odmatch, output_of, refuse, running, succeed, wait_until
from reference_places import Cutting

SINK = "msgpacksink location=out.msgpack"


def cut(settings="", source="location=gps.csv"):
    return f"msgpacksrc {source} ! tripcut {settings} ! {SINK}"


def counts_of(outcome):
    (fields,) = re.findall(r"odmatch-cut-stats, (.*);", outcome.stdout.decode())
    return {name: int(value) for name, value in re.findall(r"([\w-]+)=\(\w+\)(\d+)", fields)}


def drive(vehicle, times):
    return [
        {"vehicle": vehicle, "time": trips.FIRST_DEPARTURE + t, "lat": 40 + t / 1e4, "lon": -74.0}
        for t in times
    ]


@pytest.mark.parametrize("has_occupied", [True, False])
@pytest.mark.parametrize(
    "cutting", [Cutting(), Cutting(60, 12, 40, 90, 10), Cutting(6000, 900, 300, 200, 1)], ids=str
)
@pytest.mark.parametrize("seed", range(3))
def test_trips_are_the_references(seed, cutting, has_occupied):
    fixes = towns.invent_fixes(12, seed, has_occupied)
    towns.write_csv("gps.csv", fixes)
    settings = " ".join(f"{k.replace('_', '-')}={v}" for k, v in asdict(cutting).items())
    live = output_of(cut(settings))
    towns.assert_same_trips(trips.read(), cutting.trips(fixes))
    assert output_of(cut(settings, "location=gps.csv batch-size=3")) == live
    assert output_of(cut(f"{settings} reorder=-1")) == live
    assert (
        output_of(
            f"filesrc location=gps.csv blocksize=777 ! tripparse ! tripcut {settings} ! {SINK}"
        )
        == live
    )


def test_the_command_takes_files_in_any_order():
    fixes = towns.invent_fixes(12, 1)
    random.Random(1).shuffle(fixes)
    towns.write_csv("1.csv", fixes[:1000])
    trips.write("2.msgpack", fixes[1000:])
    odmatch("trips 1.csv 2.msgpack -o out.msgpack")
    towns.assert_same_trips(trips.read(), Cutting().trips(fixes))


def test_reorder_waits_for_late_fixes():
    dice = random.Random(1)
    fixes = sorted(towns.invent_fixes(12, 1), key=lambda fix: fix["time"] + dice.uniform(0, 120))
    towns.write_csv("gps.csv", fixes)
    assert counts_of(succeed("-m " + cut("reorder=120")))["late-fixes"] == 0
    towns.assert_same_trips(trips.read(), Cutting().trips(fixes))
    outcome = succeed("-m " + cut())
    assert counts_of(outcome)["late-fixes"] > 100
    assert any("reorder" in warning for warning in outcome.warnings)


def test_dropped_fixes_are_counted():
    fixes = drive("cab", [0, 30, 30, 60, 45, 90, 120, 150, 180])
    fixes[5]["lon"] = -70.0
    fixes[6] |= {"lat": 0, "lon": 0}
    towns.write_csv("gps.csv", fixes)
    outcome = succeed("-m " + cut())
    counts = counts_of(outcome)
    assert [counts[f"{why}-fixes"] for why in ("bad", "repeated", "late", "jumped")] == [1] * 4
    assert (counts["fixes"], counts["trips"]) == (9, 1)
    (trip,) = trips.read()
    assert (trip["order_id"], trip["eta"], len(trip["track"])) == ("cab@1596240000", 180, 5)
    assert outcome.warnings


@pytest.mark.parametrize(
    ("wild", "depart", "jumped"),
    [({0: -70}, 30, 1), ({0: -70, 1: -60}, 60, 2), ({1: -70}, 0, 1), ({2: -70, 3: -70}, 0, 2)],
)
def test_only_a_first_fix_gives_way_and_only_to_two_that_agree(wild, depart, jumped):
    fixes = drive(1, range(0, 600, 30))
    for place, lon in wild.items():
        fixes[place]["lon"] = lon
    towns.write_csv("gps.csv", fixes)
    assert counts_of(succeed("-m " + cut()))["jumped-fixes"] == jumped
    (trip,) = trips.read()
    assert (trip["depart"] - trips.FIRST_DEPARTURE, trip["eta"]) == (depart, 570 - depart)


def test_a_stale_first_fix_lets_no_trip_overtake_one_that_finished_before_it():
    """Nothing says that the first trip is over until the stream ends."""
    over = [fix | {"occupied": 1} for fix in drive("over", [40, 110, 150])]
    later = [fix | {"occupied": 1} for fix in drive("later", [160, 230, 240])]
    later[-1]["occupied"] = 0
    waking = drive("waking", [100, 200, 210])
    waking[0]["lon"] = -70
    waking[2]["lat"] = waking[1]["lat"]
    trips.write("gps", sorted(over + later + waking, key=lambda fix: fix["time"]))
    succeed(cut(source="location=gps"))
    assert [trip["vehicle"] for trip in trips.read()] == ["over", "later"]


def test_one_fix_from_the_future_costs_no_other_vehicle_its_trip():
    fixes = drive(1, range(0, 600, 30))
    fixes.insert(10, drive(2, [0])[0] | {"time": 2 * trips.FIRST_DEPARTURE})
    towns.write_csv("gps.csv", fixes)
    succeed(cut())
    assert [trip["eta"] for trip in trips.read()] == [570]


def test_a_trip_comes_out_while_the_stream_is_open():
    pipeline = "-q fdsrc ! tripparse ! tripcut ! msgpacksink location=out.jsonl atomic=false"
    fixes = drive(1, range(0, 200, 20)) + drive(2, range(200, 900, 20))
    with running(command_for(pipeline), stdin=subprocess.PIPE) as process:
        process.stdin.write("".join(json.dumps(fix) + "\n" for fix in fixes).encode())
        process.stdin.flush()
        output = Path("out.jsonl")
        wait_until(lambda: output.exists() and output.read_text().endswith("\n"), process)
        assert json.loads(output.read_text())["vehicle"] == 1


def test_a_log_gives_the_answers_of_its_saved_trips(device):
    towns.write_csv("gps.csv", towns.invent_fixes(40, 1))
    rule = f"neighbours=past cell=1500 device={device}"
    live = output_of(
        f"msgpacksrc location=gps.csv ! tripcut ! odmatchgpu learn=true {rule}"
        f" ! etareduce ! {SINK} {COLUMNS}"
    )
    assert b"neighbours" in live
    for name in ("trips.csv", "trips.jsonl", "trips.msgpack"):
        odmatch(f"trips gps.csv -o {name}")
        assert output_of(job(name, name, match=rule, sink=COLUMNS)) == live


def test_a_log_and_a_table_of_trips_are_not_mistaken_for_each_other():
    towns.write_csv("gps.csv", towns.invent_fixes(2, 1))
    towns.write_csv("trips.csv", towns.invent(5, 1))
    assert "the columns are vehicle, time" in refuse(job("gps.csv", "trips.csv"))
    assert "the columns are order_id" in refuse(cut(source="location=trips.csv"))
