"""odfeatures and odmatch features give what a chain of matchers gives."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

import trips
from launching import COMMAND, OLD_OUTPUT, TIMEOUT, odmatch, output_of, refuse, running, succeed

pytestmark = pytest.mark.usefixtures("history")

SOURCE, SINK = "msgpacksrc location=history.msgpack", "msgpacksink location=out.msgpack"


def chain(ages, rule="", sink=""):
    matchers = "".join(
        f" ! odmatchgpu history=history.msgpack device=cpu neighbours=past max-age={seconds} {rule}"
        f" ! etareduce prefix=past_{age}_"
        for age, seconds in ages.items()
    )
    return output_of(f"{SOURCE}{matchers} ! {SINK} {sink}")


@pytest.mark.parametrize("rule", ["", "window=3 min-age=300", "window=32 threads=1"])
def test_the_element_gives_the_bytes_of_a_chain(history, rule, device):
    for number, key in enumerate(["eta", "depart", "link_id", "order_id", "simple_eta"]):
        history[number::41] = [trips.without(trip, key) for trip in history[number::41]]
    trips.write("history.msgpack", history)
    element = f"odfeatures ages=20m,2h device={device} {rule}"
    found = output_of(f"{SOURCE} batch-size=97 ! {element} ! {SINK}")
    assert sum(row["past_20m_matches"] for row in trips.read()) > 50
    assert found == chain({"20m": 1200, "2h": 7200}, rule)


def test_more_ages_than_a_buffer_has_memories():
    ages = {f"{minutes}m": 60 * minutes for minutes in range(10, 110, 10)}
    assert output_of(f"{SOURCE} ! odfeatures ages={','.join(ages)} ! {SINK}") == chain(ages)


@pytest.mark.parametrize("columns", ["past_1h_spread,past_1h_log_sum,origin", "link_id"])
def test_the_command_reads_a_pipe_once(columns):
    line = f"features - --ages 1h --min-age 5m --window 4 --columns {columns} -o piped.msgpack"
    odmatch(line, stdin=Path("history.msgpack").read_bytes())
    wanted = chain({"1h": 3600}, "min-age=300 window=4", f"columns={columns}")
    assert Path("piped.msgpack").read_bytes() == wanted


def test_the_element_gives_only_its_columns():
    element = "odfeatures ages=1h columns=order_id,past_1h_estimate"
    sink = "columns=order_id,past_1h_estimate"
    assert output_of(f"{SOURCE} ! {element} ! {SINK} {sink}") == chain({"1h": 3600}, sink=sink)
    assert "no column 'link_id'" in refuse(f"{SOURCE} ! {element} ! {SINK} columns=link_id")


def test_stats_name_the_device(device):
    said = succeed(f"-m {SOURCE} ! odfeatures ages=1h device={device} ! {SINK}").stdout.decode()
    assert f"odmatch-stats, device=(string){device}" in said


def test_a_trips_own_time_and_later_ones_do_not_leak(history):
    def features():
        rows = odmatch("features history.msgpack --ages 1d").stdout.splitlines()
        return [json.loads(row) for row, late in zip(rows, is_late, strict=True) if not late]

    noon = trips.FIRST_DEPARTURE + 2 * trips.HOUR
    is_late = [trip["depart"] > noon for trip in history]
    before = features()
    for trip in history:
        trip["eta"] *= 3 if trip["depart"] + trip["eta"] > noon else 1
    trips.write("history.msgpack", history)
    assert features() == before
    assert any(row["past_1d_basis"] == "neighbours" for row in before)


@pytest.mark.parametrize(
    ("element", "cause"),
    [
        ("odfeatures", "there are no ages"),
        ("odfeatures ages=1w", "ages holds '1w'"),
        ("odfeatures ages=1h,,2h", "ages holds ''"),
        ("odfeatures ages=-1", "ages holds '-1'"),
        ("odfeatures ages=1h,1h", "'1h' twice"),
        ("odfeatures ages=1m min-age=61", "no less than min-age"),
        ("odfeatures ages=1h window=0", "window=0 is out of range"),
        ("odfeatures ages=1h device=gpu", "device=gpu is unknown"),
        ("odmatchgpu history=history.msgpack ! odfeatures ages=1h", "put etareduce after it"),
    ],
)
def test_wrong_settings(element, cause):
    assert cause in refuse(f"{SOURCE} ! {element} ! {SINK}")


@pytest.mark.parametrize("key", ["depart", "eta", "link_id"])
def test_a_field_that_no_trip_has_is_named(history, key):
    trips.write("history.msgpack", [trips.without(trip, key) for trip in history])
    assert f"fields={key}=KEY" in refuse(f"{SOURCE} ! odfeatures ages=1h ! {SINK}")


def test_trips_without_a_depart_are_counted(history):
    history[7:9] = [trips.without(trip, "depart") for trip in history[7:9]]
    trips.write("history.msgpack", history)
    outcome = odmatch("features history.msgpack --ages 1h")
    assert "trip 7 has no depart; 2 in all" in outcome.stderr
    assert json.loads(outcome.stdout.splitlines()[7])["past_1h_basis"] == "none"


def test_no_trips_give_a_header():
    trips.write("none", [])
    line = "features none --ages 1h --columns order_id,past_1h_matches --format csv"
    assert odmatch(line).stdout == b"order_id,past_1h_matches\n"


def test_a_truncated_input_gives_no_features():
    Path("cut").write_bytes(Path("history.msgpack").read_bytes()[:-9])
    outcome = odmatch("features cut --ages 1h", status=1)
    assert (outcome.stdout, "truncated" in outcome.stderr) == (b"", True)


def test_an_interrupt_keeps_the_old_file(history):
    Path("out.msgpack").write_bytes(OLD_OUTPUT)
    line = "features - --ages 1h -o out.msgpack"
    with running([COMMAND, *line.split()], stdin=subprocess.PIPE) as process:
        process.stdin.write(trips.pack_stream(history) * 20)  # more than a pipe holds
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT) != 0
    assert Path("out.msgpack").read_bytes() == OLD_OUTPUT
