"""Small Parquet and Arrow files that unpack to gigabytes are refused, in bounded memory."""

import functools
import gzip
import io
import struct
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import odmatch
import trips
from launching import BUILD, COMMAND, run_program, succeed
from serving import serving
from test_table_files import _plugin, stream_of  # noqa: F401

MIB = 1 << 20
CAP = "--as=2000000000"
PAST_LIMIT = "unpacks past the limit"
TOO_LARGE = "limit of 64 MiB"


def with_ends(n_rows, **columns):
    ends = np.ones(n_rows, np.int8)
    return pa.table({"origin": ends, "destination": ends, **columns})


def shared_ids(n_rows, size=MIB):
    return pa.DictionaryArray.from_arrays(np.zeros(n_rows, np.int8), ["x" * size])


def as_parquet(table, **options):
    pq.write_table(table, sink := io.BytesIO(), compression="zstd", store_schema=False, **options)
    return sink.getvalue()


def as_arrow(table, opener=pa.ipc.new_file):
    options = pa.ipc.IpcWriteOptions(compression="zstd", allow_64bit=True)
    with opener(sink := io.BytesIO(), table.schema, options=options) as writer:
        writer.write_table(table)
    return sink.getvalue()


def as_stream(table):
    return as_arrow(table, pa.ipc.new_stream)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def one_page(n_rows, n_values, page, size=None):
    """A column of routes without dictionary or compression, in Thrift's compact protocol."""

    def number(kind, value, step=1):
        return bytes([step << 4 | kind]) + varint(2 * value)

    i32, i64 = functools.partial(number, 5), functools.partial(number, 6)
    data = i32(0) + i32(size or len(page)) + i32(len(page))
    data += b"\x2c" + i32(n_values) + i32(0) + i32(3) + i32(3) + b"\0\0" + page
    schema = b"\x19\x2c\x48\x01s" + i32(1) + b"\0" + i32(2) + i32(2, 2) + b"\x18\x05links\0"
    chunk = i32(2) + b"\x19\x15\0\x19\x18\x05links" + i32(6 if size else 0) + i64(n_values)
    chunk += i64(size or len(data)) + i64(len(data)) + i64(4, 2)
    group = b"\x19\x1c" + i64(0, 2) + b"\x1c" + chunk + b"\0\0" + i64(len(data)) + i64(n_rows)
    footer = i32(1) + schema + i64(n_rows) + b"\x19\x1c" + group + b"\0\0"
    return b"PAR1" + data + footer + struct.pack("<i", len(footer)) + b"PAR1"


def endless_list(n_items=2**30):
    """Its levels are two runs. They say that it has no values, which saves storing any."""
    levels = [b"\2\0" + varint(2 * (n_items - 1)) + b"\1", varint(2 * n_items) + b"\0"]
    return one_page(1, n_items, b"".join(struct.pack("<i", len(runs)) + runs for runs in levels))


def huge_buffer(write):
    """The size that a buffer unpacks to comes before it."""
    data = write(pa.table({"origin": np.ones(12345, int), "destination": pa.nulls(12345)}))
    zstd = trips.compress(b"")[:4]
    return data.replace(struct.pack("<q", 8 * 12345) + zstd, struct.pack("<q", 3 << 30) + zstd)


def shared_routes(n_rows=4000, length=500_000):
    starts, items = np.zeros(n_rows, np.int32), np.ones(length, np.int8)
    return pa.table({"links": pa.ListViewArray.from_arrays(starts, starts + length, items)})


def shared_views(n_rows=200_000):
    views, text = pa.array(["x" * 4 * MIB], pa.string_view()).buffers()[1:]
    buffers = [None, pa.py_buffer(views.to_pybytes()[:16] * n_rows), text]
    return with_ends(n_rows, order_id=pa.Array.from_buffers(pa.string_view(), n_rows, buffers))


def nulls(count):
    return pa.Array.from_buffers(pa.null(), count, [None])


def endless_message():
    """A record batch's body is 4 GiB of zeros, by its header and by gzip."""
    data = stream_of(
        pa.table({"origin": np.ones(1000, int), "destination": np.ones(1000, int)}), 1000
    )
    head = data[: -16_000 - 8].replace(struct.pack("<q", 16_000), struct.pack("<q", 4 << 30))
    return gzip.compress(head) + gzip.compress(bytes(8 * MIB)) * 512


FILES = {
    "dictionary": lambda: as_parquet(with_ends(20_000, order_id=shared_ids(20_000))),
    "long text": lambda: as_parquet(with_ends(1, order_id=shared_ids(1, 65 * MIB))),
    "long list": endless_list,
    "row count": lambda: one_page(2**60, 1, b"\2\0\0\0\2\0" * 2),
    "huge page": lambda: one_page(1, 1, trips.compress(b"x"), size=2**31 - 1),
    "arrow dictionary": lambda: as_arrow(with_ends(20_000, order_id=shared_ids(20_000))),
    "arrow buffer": lambda: huge_buffer(as_arrow),
    "arrow list views": lambda: as_arrow(shared_routes()),
    "arrow null items": lambda: as_arrow(
        pa.table({"links": pa.LargeListArray.from_arrays([0, 2**40], nulls(2**40))})
    ),
}
NOT_FOR_PYTHON = {
    "arrow string views": lambda: as_arrow(shared_views()),
    "stream dictionary": lambda: as_stream(with_ends(20_000, order_id=shared_ids(20_000))),
    "stream buffer": lambda: huge_buffer(as_stream),
    "stream null rows": lambda: as_stream(pa.table({"links": nulls(2**40)})),
    "stream message": endless_message,
}
ALL = FILES | NOT_FOR_PYTHON
CAUSES = {
    "long text": TOO_LARGE,
    "arrow null items": TOO_LARGE,
    "row count": "lacks some of its rows",
}


@functools.cache
def make(name):
    return ALL[name]()


@pytest.mark.parametrize("name", ALL)
def test_the_command_refuses(name):
    Path("in").write_bytes(make(name))
    outcome = run_program(
        ["prlimit", CAP, COMMAND, "match", "in", "--learn", "--threads=2", "--device=cpu"]
    )
    assert outcome.status == 1
    assert CAUSES.get(name, PAST_LIMIT) in outcome.stderr


def test_python_refuses():
    for name in FILES:
        Path(name).write_bytes(make(name))
    script = """if True:
        import resource, sys, odmatch
        for name in sys.argv[1:]:
            try:
                odmatch.read(name, threads=2)
            except ValueError as error:
                print(error)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"""
    *said, peak = run_program([sys.executable, "-c", script, *FILES]).stdout.decode().splitlines()
    for name, message in zip(FILES, said, strict=True):
        assert CAUSES.get(name, PAST_LIMIT) in message
    assert int(peak) < 2_000_000


def test_the_service_refuses_and_goes_on():
    if not (BUILD / "pipelines" / "serve" / "odmatch-serve").exists():
        pytest.skip("this build has no service")
    with serving("--learn") as service:
        for name in ALL:
            status, reply = service.ask("/trips", make(name))
            cause = CAUSES.get(name, TOO_LARGE)
            assert status == 413 or (status == 400 and cause in reply["message"]), name
        assert service.ask("/trips", as_parquet(with_ends(3, order_id=shared_ids(3))))[0] == 200
        assert service.ask("/trips", as_parquet(with_ends(40, order_id=shared_ids(40))))[0] == 413
        assert service.resident_megabytes("VmHWM") < 600


def test_a_batch_that_is_too_large_is_read_in_smaller_ones():
    """The rows before it come once, and a list stays beside its row."""
    numbers = np.arange(33_000)
    texts = pa.DictionaryArray.from_arrays((numbers >= 17_000).astype(np.int8), ["", "x" * 40_000])
    routes = pa.ListArray.from_arrays(np.arange(33_001, dtype=np.int32), numbers)
    table = pa.table({"order_id": numbers, "links": routes, "dist": texts})
    noise = np.random.default_rng(1).bytes(MIB)  # earns the room for such long rows
    pq.write_table(
        table.append_column("noise", pa.array([noise] + [None] * 32_999)), "in", store_schema=False
    )
    succeed("msgpacksrc location=in ! msgpacksink location=out.parquet columns=order_id,origin")
    found = pq.read_table("out.parquet")
    assert found[0].to_pylist() == found[1].to_pylist() == numbers.tolist()


def test_python_reads_a_fleet_that_repeats_its_routes():
    n_rows, route = 700_000, np.arange(80, dtype=np.int32)
    routes = pa.ListArray.from_arrays(np.arange(n_rows + 1) * len(route), np.tile(route, n_rows))
    Path("in").write_bytes(as_parquet(pa.table({"links": routes, "eta": np.ones(n_rows)})))
    assert len(odmatch.History("in", window=1, device="cpu")) == n_rows


def test_an_empty_day_without_columns_adds_nothing():
    Path("days").mkdir()
    pq.write_table(pa.table({}), "days/1.parquet")
    pq.write_table(with_ends(3, eta=np.ones(3)), "days/2.parquet")
    assert len(odmatch.History("days")) == len(odmatch.read("days")) == 3
    succeed("msgpacksrc location=days ! msgpacksink location=out.parquet")
    assert len(pq.read_table("out.parquet")) == 3


def test_nanoseconds_that_come_late_are_kept():
    times = pa.array([None] * 300_000 + [1], pa.timestamp("ns"))
    pq.write_table(with_ends(len(times), seen=times), "in")
    succeed("msgpacksrc location=in keep=seen ! msgpacksink location=out.parquet")
    assert pq.read_table("out.parquet")["seen"].combine_chunks() == times
