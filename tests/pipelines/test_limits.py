"""Past a limit, or when a file changes under it, a run is refused, within 2 GB of memory."""

import os
import resource
import subprocess
from pathlib import Path

import msgpack
import pytest

import trips
from launching import TIMEOUT, command_for, launch, refuse, running, succeed

MIB = 1 << 20
COPY = "msgpacksrc location=in threads=2 ! msgpacksink location=out.msgpack columns=destination"


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2_000_000_000,) * 2)


def assert_refused(data, cause):
    Path("in").write_bytes(data)
    assert cause in refuse(COPY, preexec_fn=cap_memory)
    fed = launch("filesrc location=in ! tripparse ! fakesink", preexec_fn=cap_memory)
    assert fed.status > 0
    assert cause in fed.errors[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\xdd\xff\xff\xff\xff", "before the last 4,294,967,295"),
        (b"\xdf\xff\xff\xff\xff", "truncated"),
        (b"\x91\xdf\xff\xff\xff\xff", "limit of 64 MiB"),
        (b"\x91\x81\xa1x\xdd\xff\xff\xff\xff", "limit of 64 MiB"),
        (b"\x91\x81\xa1x\xdb\xff\xff\xff\xff", "limit of 64 MiB"),
        (b"\x91\x81\xa5links\xdd\xff\xff\xff\xff", "limit of 1,000,000 links"),
        (b"\x81\xa5links\xdd\xff\xff\xff\xff\x01", "limit of 64 MiB"),
    ],
)
def test_a_header_that_claims_four_billion_is_not_believed(data, cause):
    assert_refused(data, cause)


@pytest.mark.parametrize(
    ("start", "filling", "cause"),
    [
        (b"", b"\0", "unknown format"),
        (b"", b" ", "limit of 64 MiB"),
        (b"[", b" ", "limit of 64 MiB"),
        (b"", b"[", "nested deeper"),
        (b'[{"note": "', b"x", "limit of 64 MiB"),
        (b'id,links\n1,"', b"1", "limit of 64 MiB"),
        (b"id,links\n", b"\n", "limit of 64 MiB"),
        (b"1 1 1 1 1 1;;", b"1:1 ", "limit of 64 MiB"),
        (b'{"id": [', b'"' + b"x" * 1021 + b'",', "256 MiB"),
    ],
    ids=["zeros", "spaces", "array", "nesting", "string", "cell", "rows", "line", "columns"],
)
def test_a_small_file_that_decompresses_to_20_gib_is_refused(start, filling, cause):
    frame = trips.compress(filling * (4 * MIB // len(filling)))
    assert_refused(trips.compress(start) + frame * 5120, cause)


ROUTES = {
    "msgpack": lambda count: msgpack.packb({"links": [1] * count}),
    "json": lambda count: b'{"links": [' + b"1," * (count - 1) + b"1]}",
    "csv": lambda count: b"links\n" + b"1 " * count,
    "contest": lambda count: b"1 1 1 1 1 1;;" + b"1:1 " * count + b";;",
}


@pytest.mark.parametrize("form", ROUTES)
def test_a_trip_has_a_million_links_at_most(form):
    Path("in").write_bytes(ROUTES[form](1_000_000))
    succeed(COPY, preexec_fn=cap_memory)
    assert trips.read() == [{"destination": 1}]
    assert_refused(ROUTES[form](1_000_001), "limit of 1,000,000 links")


@pytest.mark.parametrize(
    "nest",
    [
        lambda depth: b"\x82\xa5links\x91\x01\xa1x" + b"\x91" * depth + b"\x01",
        lambda depth: b'{"links": [1], "x": ' + b"[" * depth + b"]" * depth + b"}",
    ],
    ids=["msgpack", "json"],
)
def test_values_nest_64_deep_at_most(nest):
    """The trip itself is the first level."""
    Path("in").write_bytes(nest(63))
    succeed(COPY)
    assert_refused(nest(64), "limit of 64")


@pytest.mark.parametrize(("n_trips", "n_links"), [(2_000_001, 1), (33, 1_000_000)])
def test_a_map_of_columns_has_its_own_limit(n_trips, n_links):
    header = b"\x81\xa5links\xdd" + n_trips.to_bytes(4, "big")
    Path("in").write_bytes(header + msgpack.packb([1] * n_links) * n_trips)
    assert "for a map of columns" in refuse(COPY, preexec_fn=cap_memory)


def grow(path):
    with path.open("ab") as file:
        file.write(b"1,1\n")


def shrink(path):
    os.truncate(path, path.stat().st_size - 4000)


@pytest.mark.parametrize("change", [grow, shrink])
@pytest.mark.parametrize(
    ("header", "row"),
    [(b"id,links,note\n", b"1,1,%s\n"), (b"", b"1 1 1 1 1 1;;1:1;;%s\n")],
    ids=["stream", "ranges"],
)
def test_an_input_that_changes_while_it_is_read_is_an_error(header, row, change):
    """A pipe that nobody drains holds the run in the middle of the file."""
    Path("in").write_bytes(header + row % (b"x" * 500) * 60_000)
    pipeline = (
        "-q msgpacksrc location=in threads=1 ! tee name=t ! msgpacksink location=- "
        "t. ! msgpacksink location=out.msgpack"
    )
    with running(command_for(pipeline), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(1)
        change(Path("in"))
        _, printed = process.communicate(timeout=TIMEOUT)
    assert process.returncode > 0
    assert b"in: the file changed while it was read" in printed
    assert not Path("out.msgpack").exists()
