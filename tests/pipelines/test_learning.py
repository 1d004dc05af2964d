"""A stream that learns gives the answers of the batch job, and its history can be carried on."""

import json
import random
import subprocess
from pathlib import Path

import msgpack
import pytest

import cities
import trips
from expected import COLUMNS, assert_answers, properties_of
from launching import (
    TIMEOUT,
    command_for,
    job,
    launch,
    output_of,
    refuse,
    running,
    succeed,
    wait_until,
)


def write_in_random_batches(folder, records):
    """No batch spans two files."""
    dice, first, n_files = random.Random(5), 0, 0
    while first < len(records):
        size = dice.choice([1, dice.randint(2, 100), dice.randint(100, 5000)])
        trips.write(f"{folder}/{n_files:06}", records[first : first + size])
        first, n_files = first + size, n_files + 1


def learn(match, source="location=query.msgpack", sink=COLUMNS):
    return (
        f"msgpacksrc {source} ! odmatchgpu learn=true {match} ! etareduce "
        f"! msgpacksink location=out.msgpack {sink}"
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", cities.NAMES)
def test_offline_equals_live(name, device):
    city = cities.City(name)
    finished = trips.read(city.folder / "history.msgpack") + trips.read(
        city.folder / "query.msgpack"
    )
    events = trips.as_events(finished)
    trips.write("all.msgpack", finished)
    write_in_random_batches("events", [record for _, record in events])

    # This limit drops nothing, but makes segments small enough that every city has indexed ones.
    for mode, limit in (("past", ""), ("aged", f"max-trips={len(finished)}")):
        rule = properties_of(city.rule(10, mode))
        succeed(job("all.msgpack", "all.msgpack", match=f"{rule} device=cpu", sink=COLUMNS))
        offline = trips.read()
        outcome = succeed("-m " + learn(f"{rule} {limit} device={device}", "location=events"))
        assert outcome.stats["device"].startswith(device)
        assert (outcome.stats["history-trips"], outcome.warnings) == (len(finished), [])
        for (number, record), row in zip(events, trips.read(), strict=True):
            assert "eta" in record or row == offline[number]
        assert sum(row["matches"] for row in offline) > 100


@pytest.mark.parametrize("neighbours", ["all", "others", "past"])
def test_each_record_sees_the_newest_before_it(history, queries, neighbours, device):
    rule = f"history=history.msgpack max-trips=150 neighbours={neighbours} device={device}"
    wanted = output_of(learn(rule))
    for number, row in enumerate(trips.read()):
        held = (history + queries[:number])[-150:]
        assert_answers([row], [queries[number]], held, neighbours=neighbours)
    for size in (1, 7):
        assert output_of(learn(rule, f"location=query.msgpack batch-size={size}")) == wanted


def test_a_stream_carries_on_from_its_saved_history(device):
    stream = trips.invent(3000, seed=3)
    stream += stream[500:2500:7]
    rule = f"unique=true max-trips=2000 list-matches=2 device={device}"
    trips.write("query.msgpack", stream)
    outcome = succeed("-m " + learn(rule, sink=""))
    assert 0 < outcome.stats["duplicate-trips"] < len(stream) - 3000
    unbroken, rows = trips.read(), []
    for first in range(0, len(stream), 1000):
        trips.write("query.msgpack", stream[first : first + 1000])
        resume = "history=saved" if first > 0 else ""
        succeed(learn(f"{rule} {resume} save-history=saved", sink=""))
        rows += trips.read()
    assert rows == unbroken


def test_unique_leaves_out_a_day_that_is_loaded_twice(history, queries):
    once = output_of(job())
    outcome = succeed(job(history="{history.msgpack,history.msgpack}", match="unique=true"))
    assert (Path("out.msgpack").read_bytes(), outcome.warnings) == (once, [])


def test_unique_knows_trips_without_ids_by_the_rest(queries):
    bare = [trips.without(trip, "order_id") for trip in queries]
    trips.write("query.msgpack", bare * 2)
    for pipeline in (learn("unique=true"), job(history="query.msgpack", match="unique=true")):
        outcome = succeed("-m " + pipeline)
        assert (outcome.warnings, outcome.stats["history-trips"]) == ([], len(queries))
    trips.write("query.msgpack", [trips.without(trip, "depart") for trip in bare] * 2)
    outcome = succeed("-m " + learn("unique=true"))
    (warning,) = outcome.warnings
    assert "neither an order_id nor a depart" in warning
    assert outcome.stats["history-trips"] == 2 * len(queries)


def test_max_trips_warns_when_max_age_wanted_more(queries):
    (warning,) = succeed(learn("neighbours=past max-age=3600 max-trips=10")).warnings
    assert "max-trips=10 has dropped a trip that max-age still wanted" in warning


@pytest.mark.parametrize(
    ("match", "cause"),
    [
        ("max-trips=-1", "max-trips"),
        ("max-trips=4294967296", "max-trips"),
        ("history=absent.odm", "absent.odm"),
        ("! odmatchgpu history=history.msgpack", "only the last"),
        ("! odmatchgpu learn=true", "only the last"),
    ],
)
def test_wrong_settings_are_refused(history, queries, match, cause):
    assert cause in refuse(learn(match))


def test_two_features_may_both_learn(queries):
    succeed(learn("max-trips=20 ! etareduce prefix=few_ ! odmatchgpu learn=true", sink=""))
    rows = trips.read()
    assert 0 < sum(row["few_matches"] for row in rows) < sum(row["matches"] for row in rows)


def test_a_trickle_is_answered_record_by_record():
    pipeline = (
        "-q fdsrc ! tripparse ! odmatchgpu learn=true ! etareduce "
        "! msgpacksink location=- columns=order_id,matches"
    )
    with running(command_for(pipeline), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for number in range(5):
            wanted = msgpack.packb({"order_id": number, "matches": number})
            process.stdin.write(msgpack.packb({"order_id": number, "link_id": [1, 2], "eta": 60}))
            process.stdin.flush()
            assert process.stdout.read(len(wanted)) == wanted
        process.stdin.close()
        assert process.wait(TIMEOUT) == 0


def test_rows_before_a_cut_line_all_come_out(queries):
    lines = "".join(json.dumps(trip) + "\n" for trip in queries * 15) + '{"order_id": 9, "li'
    pipeline = "-q fdsrc ! tripparse ! odmatchgpu learn=true ! tripenc format=jsonl ! fdsink"
    outcome = launch(pipeline + " sync=false", stdin=lines.encode())
    assert (outcome.status, len(outcome.errors)) == (1, 1)
    assert outcome.stdout.count(b"\n") == 3000


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ("tripparse ! odmatchgpu learn=true neighbours=past", b"query 0 has no depart"),
        (
            "tripparse ! odmatchgpu history=history.msgpack neighbours=past",
            b"query 0 has no depart",
        ),
        ("tripparse ! odmatchgpu learn=true fields=eta=secs", b"set it on tripparse"),
        ("tripparse fields=eta=sces ! odmatchgpu learn=true", b"no record has the key 'sces'"),
    ],
)
def test_a_stream_without_end_is_warned_of_a_useless_setting(history, elements, cause):
    command = command_for(f"fdsrc ! {elements} ! fakesink")
    with (
        Path("log").open("wb") as log,
        running(command, stdin=subprocess.PIPE, stdout=log, stderr=log) as process,
    ):
        process.stdin.write(msgpack.packb({"link_id": [1, 2], "secs": 60}) * 20_000)
        process.stdin.flush()
        wait_until(lambda: cause in Path("log").read_bytes(), process)
