"""tripparse answers what has arrived, and knows how its input ended."""

import gzip
import json
import subprocess
from pathlib import Path

import msgpack
import pytest

import trips
from launching import TIMEOUT, command_for, launch, output_of, running, succeed, wait_until

TO_FILE = "! msgpacksink location=out.msgpack columns=order_id,link_id"


def trip(number):
    return {"order_id": number, "link_id": [number]}


@pytest.mark.parametrize(
    ("start", "pack", "end"),
    [
        (b"", msgpack.packb, b""),
        (b"", lambda t: json.dumps(t).encode(), b""),
        (b"", lambda t: gzip.compress(msgpack.packb(t)), b""),
        (b'{"trips": [', lambda t: json.dumps(t).encode() + b",", b"null]}"),
        (b"id,links\n", lambda t: b"%d,%d\n" % (t["order_id"], *t["link_id"]), b""),
    ],
    ids=["msgpack", "json", "gzip", "wrapper", "csv"],
)
def test_each_trip_is_answered_before_the_next_is_sent(start, pack, end):
    live = Path("live")
    live.touch()
    sink = "msgpacksink location=live atomic=false layout=stream columns=order_id,link_id"
    command = command_for(f"-q fdsrc ! tripparse batch-size=100 ! {sink}")
    with running(command, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(start)
        for count in range(1, 4):
            process.stdin.write(pack(trip(count)))
            expected = trips.pack_stream(map(trip, range(1, count + 1)))
            wait_until(lambda expected=expected: live.read_bytes() == expected, process)
        process.stdin.write(end)
        process.stdin.close()
        assert process.wait(TIMEOUT) == 0


@pytest.mark.usefixtures("history")
@pytest.mark.parametrize("first", [b"", b"\xff\xfe\x00\x93 junk\n", b'{"id": 1, "li\n'])
def test_a_bad_line_costs_one_row_and_is_answered_at_once(first):
    live = Path("live")
    live.touch()
    command = command_for(
        "-q fdsrc ! tripparse ! odmatchgpu history=history.msgpack ! etareduce "
        "! msgpacksink location=live atomic=false format=csv layout=rows columns=basis"
    )
    good = json.dumps({"link_id": [-5], "simple_eta": 9}).encode() + b"\n"
    expected = b"none\n" if first else b""
    with running(command, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(first)
        for line in (good, good[:14] + b"\n", good, b"\x00\xc1\n", b"{}\n", good):
            process.stdin.write(line)
            expected += b"fallback\n" if line == good else b"none\n"
            wait_until(lambda expected=expected: live.read_bytes() == expected, process)
        process.stdin.close()
        assert process.wait(TIMEOUT) == 0


@pytest.mark.parametrize("form", ["msgpack", "jsonl"])
def test_threads_share_a_backlog_and_change_nothing(form):
    sink = "msgpacksink columns=link_id,eta layout=stream"
    succeed(f"triptestsrc trips=100000 ! {sink} location=in.{form}")
    assert Path(f"in.{form}").stat().st_size > 6 << 20
    wanted = output_of(f"msgpacksrc location=in.{form} {TO_FILE}")
    for buffer_size in (65536, 5_000_000):
        source = f"filesrc location=in.{form} blocksize={buffer_size}"
        assert output_of(f"{source} ! tripparse threads=3 {TO_FILE}") == wanted


def test_strict_makes_a_bad_line_an_error():
    Path("in").write_text('{"links": [1]}\n{"links": x}\n{"links": [2]}\n')
    outcome = launch(f"filesrc location=in ! tripparse strict=true {TO_FILE}")
    assert "record 1 (byte 15)" in outcome.errors[0]
    assert not Path("out.msgpack").exists()


def framed(messages, size=64):
    """filesrc makes a buffer of each, since text allows padding."""
    assert all(len(message) <= size for message in messages)
    Path("in").write_bytes(b"".join(message.ljust(size) for message in messages))
    return f"filesrc location=in blocksize={size} ! tripparse framed=true"


def test_an_unreadable_message_gives_one_row():
    source = framed(
        [
            b'{"id": 10, "links": [10]}',
            b'[{"id": 5, "links": [5]}, {"id": 6, "li',
            b"id,links\n11,11\n12,12\n",
            b"\x00\x01",
            b"[]",
            b'{"id": 13, "links": [13]}',
        ]
    )
    warnings = succeed(f"{source} {TO_FILE}").warnings
    none = [{"order_id": None, "link_id": None}] * 2
    assert trips.read() == [trip(10), none[0], trip(11), trip(12), none[1], trip(13)]
    assert "record 1 (byte 64): the message is unreadable" in warnings[0]
    assert "2 bad records" in warnings[-1]
    assert "record 1 (byte 64)" in launch(f"{source} strict=true ! fakesink").errors[0]


def test_a_message_that_names_trips_is_a_wrapper_even_with_a_route():
    own = b'"id": 1, "links": [1], '
    keys = [b'"trips"', b'" TRIPS"', b'"tri\\u0070s"', b'"legs"']
    source = framed([b"{" + own + key + b': [{"id": 2, "links": [2]}]}' for key in keys], 80)
    succeed(f"{source} {TO_FILE}")
    assert trips.read() == [trip(2), trip(2), trip(2), trip(1)]


def test_batch_size_bounds_a_buffer():
    trips.write("in", [trip(number) for number in range(5)])
    outcome = succeed("-v filesrc location=in ! tripparse batch-size=2 ! fakesink silent=false")
    printed = outcome.stdout.decode()
    assert printed.count("chain ") == 3
    assert "offset: 4, offset_end: 5" in printed


def test_a_file_that_stops_early_is_not_published():
    data = trips.pack_stream(map(trip, range(4)))
    Path("in").write_bytes(data)
    source = f"filesrc location=in blocksize={len(data) // 4} num-buffers=2"
    assert "not written" in succeed(f"{source} ! tripparse {TO_FILE}").warnings[0]
    assert not Path("out.msgpack").exists()


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("! msgpacksink location=in", "the output is also an input"),
        (f"fields=eta=secs {TO_FILE}", "no record has the key 'secs'"),
        (f"fields=eta {TO_FILE}", "is not FIELD=KEY"),
        (f"batch-size=-1 {TO_FILE}", "out of range"),
        (f"threads=-1 {TO_FILE}", "out of range"),
    ],
)
def test_a_mistake_is_refused(rest, cause):
    trips.write("in", [trip(1)])
    outcome = launch(f"filesrc location=in ! tripparse {rest}")
    assert outcome.status > 0
    assert cause in outcome.errors[0]
    assert trips.read("in") == [trip(1)]
    assert not Path("out.msgpack").exists()


@pytest.mark.parametrize("name", ["msgpack", "csv", "jsonl"])
def test_tripparse_reads_what_tripenc_writes(name):
    succeed("triptestsrc trips=300 ! msgpacksink location=in")
    succeed(
        f"msgpacksrc location=in ! tripenc format={name} ! tripparse ! msgpacksink location=out"
    )
    assert trips.read("out") == trips.read("in")
