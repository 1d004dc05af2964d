"""save-history, and history= on what it wrote."""

import ctypes
import struct
from pathlib import Path

import pytest

import trips
from expected import COLUMNS, assert_answers
from launching import job, output_of, refuse, succeed

pytestmark = pytest.mark.usefixtures("history", "queries")

VERSION_AT, CHECKSUM_AT, HEADER_SIZE = 8, 120, 128


def saving(history="history.msgpack", to="saved", match=""):
    return (
        f"triptestsrc trips=0 ! odmatchgpu history={history} save-history={to} {match} ! fakesink"
    )


@pytest.fixture
def saved(history):
    succeed(saving())
    return Path("saved")


@pytest.mark.parametrize(
    "rule", ["", "window=3", "neighbours=others", "neighbours=past max-age=3600", "list-matches=5"]
)
def test_it_answers_as_its_trips_do(saved, rule, device):
    from_saved = output_of(job(history=saved, match=f"{rule} device={device}"))
    assert from_saved == output_of(job(match=f"{rule} device=cpu"))


def test_a_job_can_answer_and_save_at_once(saved, queries, history, device):
    succeed(job(match=f"save-history=again device={device} threads=3", sink=COLUMNS))
    assert_answers(trips.read(), queries, history)
    assert Path("again").read_bytes() == saved.read_bytes()


def test_it_is_read_beside_raw_days(history, device):
    trips.write("first", history[:100])
    trips.write("second", history[100:400])
    trips.write("third", history[400:])
    succeed(saving("second", to="saved.msgpack"))
    for rule in ("", "list-matches=5"):
        mixed = job(history="{first,saved.msgpack,third}", match=f"{rule} device={device}")
        assert output_of(mixed) == output_of(job(match=f"{rule} device=cpu"))


def test_yesterdays_file_and_todays_trips_make_todays_file(saved, history):
    trips.write("yesterday", history[:400])
    trips.write("today", history[400:])
    succeed(saving("yesterday", to="rolling"))
    succeed(saving("{rolling,today}", to="rolling"))
    assert Path("rolling").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize("place", [20, CHECKSUM_AT, HEADER_SIZE, 20_000, -2000, -1])
def test_a_flipped_bit_is_refused(saved, place):
    data = bytearray(saved.read_bytes())
    data[place] ^= 1
    saved.write_bytes(data)
    assert refuse(job(history=saved)).startswith("saved: the saved history is damaged")


@pytest.mark.parametrize("size", [8, HEADER_SIZE, 20_000, -1])
def test_a_cut_file_is_refused(saved, size):
    saved.write_bytes(saved.read_bytes()[:size])
    assert refuse(job(history=saved)).startswith("saved: the saved history is damaged: it is trunc")


def test_a_newer_version_is_refused(saved):
    checksum = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    checksum.argtypes, checksum.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    data = bytearray(saved.read_bytes())
    struct.pack_into("<I", data, VERSION_AT, 999)
    struct.pack_into("<Q", data, CHECKSUM_AT, checksum(bytes(data), CHECKSUM_AT))
    saved.write_bytes(data)
    assert refuse(job(history=saved)).startswith("saved: the history was saved by a newer version")


def test_a_smaller_window_is_refused(saved):
    error = refuse(job(history=saved, match="window=11"))
    assert error.startswith("saved: the history was saved with window=10")
    assert "set window=10" in error


def test_it_is_refused_as_queries_with_a_way_out(saved):
    error = refuse(job(saved))
    assert "a saved history" in error
    assert "give the trips that it was made from" in error


def test_a_failed_job_keeps_the_old_file():
    Path("cut").write_bytes(Path("query.msgpack").read_bytes()[:-1])
    for query, history in [("cut", "history.msgpack"), ("query.msgpack", "cut")]:
        match = f"odmatchgpu history={history} save-history=out.msgpack"
        assert "truncated" in refuse(f"msgpacksrc location={query} ! {match} ! fakesink")


def test_it_is_never_written_over_raw_trips(history):
    assert "also an input" in refuse(saving(to="history.msgpack"))
    assert trips.read("history.msgpack") == history
