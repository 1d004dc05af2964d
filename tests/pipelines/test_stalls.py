"""The log tells why a pipeline has stalled, and a thread that cannot start stalls none."""

import contextlib
import os
import re
from pathlib import Path

import pytest

from launching import (
    BUILD,
    COMMAND,
    command_for,
    job,
    odmatch,
    run_program,
    running,
    succeed,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("history", "queries")

LOGGING = {"GST_DEBUG": "odmatch*:6", "GST_DEBUG_FILE": "log", "GST_DEBUG_NO_COLOR": "1"}
LINE = re.compile(r"\S+ +\d+ +(\S+) \w+ +odmatch-(\w+) \S+:<\S+> (.*)")


def logged():
    """The thread, the element and the text of each line."""
    return LINE.findall(Path("log").read_text()) if Path("log").exists() else []


def last_lines():
    return {f"{name}: {text}" for name, text in {t: rest for t, *rest in logged()}.values()}


def assert_stalls_at(pipeline, *lines):
    """Each must be the last that some thread logs."""
    with running(command_for(pipeline), env=os.environ | LOGGING) as process:
        wait_until(lambda: set(lines) <= last_lines(), process)


@contextlib.contextmanager
def idle_pipe():
    """It stays open, but is neither read nor written."""
    os.mkfifo("pipe")
    with open("pipe", "r+b", buffering=0):
        yield


def test_an_input_that_gives_nothing():
    with idle_pipe():
        assert_stalls_at(
            job(query="pipe"),
            "msgpacksrc: waiting for trips from the input",
            "odmatchgpu: waiting for upstream: the queue is empty",
        )


def test_a_history_that_never_ends():
    with idle_pipe():
        assert_stalls_at(
            job(history="pipe"),
            "odmatchgpu: waiting for the history to load",
            "odmatchgpu: waiting for upstream: the queue is empty",
        )


def test_an_output_that_nobody_reads():
    with idle_pipe():
        assert_stalls_at(
            "triptestsrc ! odmatchgpu history=history.msgpack ! msgpacksink location=pipe "
            "format=jsonl",
            "odmatchgpu: waiting for room: the queue is full",
            "msgpacksink: waiting for pipe to take rows",
        )


def test_another_plugins_sink_that_blocks():
    with idle_pipe():
        assert_stalls_at(
            "triptestsrc ! tripenc ! tripparse ! tripenc ! filesink location=pipe",
            "tripparse: waiting for room: the queue is full",
            "tripenc: pushing a buffer",
        )


def test_every_element_logs_its_events_in_its_own_category():
    Path("gps.csv").write_text("vehicle,time,lat,lon\n1,1596240000,41.1,-8.6\n")
    succeed(
        "msgpacksrc location=query.msgpack ! odmatchgpu history=history.msgpack ! etareduce ! "
        "etascore ! odfeatures ages=1h ! msgpacksink location=out.msgpack "
        "triptestsrc trips=20 ! tripenc columns=link_id,eta ! tripparse ! etatrain location=model "
        "msgpacksrc location=gps.csv ! tripcut ! fakesink",
        env=LOGGING,
    )
    listing = run_program(["gst-inspect-1.0", "odmatch"]).stdout.decode()
    elements = set(re.findall(r"^  (\w+): ", listing, re.M))
    assert len(elements) >= 9
    assert {name for _, name, text in logged() if "pad: eos event" in text} == elements


def test_too_few_threads_give_an_error_or_the_same_model():
    line = "train history.msgpack -o model --threads 3"
    odmatch(line)
    wanted, statuses = Path("model").read_bytes(), []
    preload = str(BUILD / "tests" / "support" / "libfew-threads.so")
    for limit in range(16):
        Path("model").unlink(missing_ok=True)
        env = {"LD_PRELOAD": preload, "ODM_TEST_THREADS": str(limit)}
        outcome = run_program([COMMAND, *line.split()], env=env)
        statuses.append(outcome.status)
        if outcome.status == 0:
            assert (Path("model").read_bytes(), outcome.stderr) == (wanted, "")
        else:
            assert outcome.status == 1, outcome.stderr
            assert re.fullmatch(r"odmatch: .*cannot start a thread.*\n", outcome.stderr)
    assert (statuses[0], statuses[-1]) == (1, 0)
