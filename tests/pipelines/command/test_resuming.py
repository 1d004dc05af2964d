"""A live command that is started again loses nothing that it has learnt."""

import re
from pathlib import Path

import pytest

import trips
from launching import odmatch, refuse, succeed

LIVE = "match - --learn --save-history state"


def count_saved():
    return int(re.search(r"trips +(\d+)", odmatch("info state").stdout.decode())[1])


@pytest.mark.parametrize("options", ["", "--save-every 60", "--neighbours past"])
def test_it_goes_on_as_if_it_had_never_stopped(history, options):
    parts = [history[:400], [], history[400:]]
    answers = [odmatch(f"{LIVE} {options}", stdin=trips.pack_stream(part)).stdout for part in parts]
    assert count_saved() == len(history)
    Path("state").unlink()
    assert (
        b"".join(answers) == odmatch(f"{LIVE} {options}", stdin=trips.pack_stream(history)).stdout
    )


def test_it_will_not_save_another_history_over_what_it_learnt(history, queries):
    line, starts = f"{LIVE} --history history.msgpack", [trips.without(t, "eta") for t in queries]
    for stream in (starts, queries):
        odmatch(line, stdin=trips.pack_stream(stream))
    odmatch("save state -o state")
    before = Path("state").read_bytes()
    outcome = odmatch(line, stdin=trips.pack_stream(queries), status=2)
    assert "would lose the trips that it has learnt" in outcome.stderr
    assert (outcome.stdout, Path("state").read_bytes()) == (b"", before)
    odmatch(f"{LIVE} --history state", stdin=trips.pack_stream(trips.invent(5, seed=9)))
    assert count_saved() == len(history) + len(queries) + 5


def test_the_element_does_the_same(queries):
    line = (
        "msgpacksrc location=query.msgpack ! odmatchgpu learn=true save-history=state {} ! fakesink"
    )
    succeed(line.format(""))
    assert succeed("-m " + line.format("")).stats["history-trips"] == 2 * len(queries)
    assert "would lose" in refuse(line.format("history=query.msgpack"))


def test_saving_a_history_does_not_lose_what_was_learnt_either(history, queries):
    odmatch(LIVE, stdin=trips.pack_stream(queries))
    assert "would lose" in odmatch("save history.msgpack -o state", status=2).stderr
    odmatch("save history.msgpack state -o state")
    assert count_saved() == len(history) + len(queries)
    for _ in range(2):
        odmatch("save history.msgpack -o plain")
