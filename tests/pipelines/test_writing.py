"""What the sink writes, and where."""

import os
import stat
import subprocess
from pathlib import Path

import pytest

import trips
from launching import (
    OLD_OUTPUT,
    TIMEOUT,
    Outcome,
    command_for,
    job,
    launch,
    refuse,
    running,
    succeed,
)

pytestmark = pytest.mark.usefixtures("history", "queries")

ANSWERS = ["estimate", "basis", "matches", "eta_z", "trajlen"]


@pytest.fixture
def records(history, queries):
    succeed(job(to="records"))
    rows = trips.read("records")
    assert len(rows) == len(queries)
    return rows


@pytest.mark.parametrize(
    ("settings", "columns"),
    [
        ({}, ANSWERS),
        ({"match": "list-matches=1"}, [*ANSWERS, "match_list"]),
        ({"reduce": "prefix=hour_"}, [f"hour_{name}" for name in ANSWERS]),
    ],
)
def test_the_default_columns_are_the_id_and_the_answers(settings, columns):
    succeed(job(**settings))
    assert {tuple(row) for row in trips.read()} == {("order_id", *columns)}


def test_columns_come_in_the_order_named(queries, records):
    succeed(job(sink="columns=basis,destination,origin,dist layout=rows"))
    assert trips.read() == [
        [row["basis"], query["link_id"][-1], query["link_id"][0], query["dist"]]
        for query, row in zip(queries, records, strict=True)
    ]


def test_a_stream_is_maps_one_after_another(records):
    succeed(job(sink="layout=stream"))
    assert trips.unpack_stream(Path("out.msgpack").read_bytes()) == records


@pytest.mark.parametrize("location", ["-", "/dev/stdout"])
def test_standard_output_gets_a_stream(records, location):
    assert trips.unpack_stream(succeed("-q " + job(to=location)).stdout) == records


def test_a_named_pipe_gets_a_stream_and_stays_a_pipe(records):
    os.mkfifo("out.msgpack")
    with open("received", "wb") as file, running(["cat", "out.msgpack"], stdout=file) as reader:
        succeed(job())
        reader.wait(TIMEOUT)
    assert trips.unpack_stream(Path("received").read_bytes()) == records
    assert Path("out.msgpack").is_fifo()


def test_a_reader_that_leaves_is_one_error():
    command = command_for("-q triptestsrc ! msgpacksink location=-")
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        status = process.wait(TIMEOUT)
        (error,) = Outcome(status, b"", process.stderr.read().decode()).errors
    assert status > 0
    assert "its reader has gone" in error


def test_the_old_file_is_replaced_whole_and_keeps_its_mode(records):
    Path("out.msgpack").write_bytes(OLD_OUTPUT)
    Path("out.msgpack").chmod(0o640)
    with open("out.msgpack", "rb") as opened_before:
        succeed(job())
        assert opened_before.read() == OLD_OUTPUT
    assert trips.read() == records
    assert stat.S_IMODE(os.stat("out.msgpack").st_mode) == 0o640
    assert sorted(os.listdir()) == ["history.msgpack", "out.msgpack", "query.msgpack", "records"]


def test_a_link_is_written_through(records):
    Path("out.msgpack").symlink_to("target")
    succeed(job())
    assert trips.read("target") == records


def test_without_atomic_the_file_is_written_in_place(records):
    Path("out.msgpack").write_bytes(OLD_OUTPUT * 10_000)
    os.link("out.msgpack", "same-file")
    succeed(job(sink="atomic=false"))
    assert trips.read("same-file") == records


def test_without_atomic_the_rows_before_an_error_are_kept(queries):
    Path("bad").write_bytes(b"\x91")
    outcome = launch(
        "msgpacksrc location={query.msgpack,bad} ! msgpacksink location=out.msgpack atomic=false"
    )
    assert outcome.status > 0
    assert trips.read() == queries


@pytest.mark.parametrize("queue", ["", "queue !"])
def test_a_tee_feeds_two_sinks(records, queue, device):
    succeed(
        f"msgpacksrc location=query.msgpack batch-size=7 "
        f"! odmatchgpu history=history.msgpack device={device} ! etareduce ! tee name=t "
        f"t. ! {queue} msgpacksink location=eta_z columns=eta_z layout=rows "
        f"t. ! {queue} msgpacksink location=trajlen columns=trajlen layout=rows"
    )
    for name in ("eta_z", "trajlen"):
        assert trips.read(name) == [[row[name]] for row in records]


@pytest.mark.parametrize("step", [1, -1])
def test_a_copy_loses_no_kind_of_ends(step):
    both = [{"link_id": [1, 5, 2]}, {"origin": 7, "destination": 8}]
    trips.write("in", both)
    succeed("msgpacksrc location=in ! msgpacksink location=out.msgpack")
    by_route, by_zones = trips.read()
    assert (by_route["link_id"], by_zones["origin"]) == ([1, 5, 2], 7)
    for number, trip in enumerate(both[::step]):
        trips.write(f"apart/{number}", [trip])
    error = refuse("msgpacksrc location=apart ! msgpacksink location=out.msgpack")
    assert "later rows have a column" in error
