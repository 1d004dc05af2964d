"""The one-line services, each on a port of loopback that the test owns."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import msgpack
import pytest

import reference
import trips
from launching import ROOT, TIMEOUT, run_program, running, wait_until

EXAMPLES = ROOT / "pipelines" / "examples"
LISTENING = "0A"


def matches_when_learning(stream):
    everything = reference.matches_of(stream, stream, 10)
    return [
        sum(match["order_id"] < trip["order_id"] for match in matches)
        for trip, matches in zip(stream, everything, strict=True)
    ]


def listening_port(process):
    """Port 0 lets the kernel choose, and only /proc tells which it took."""
    links = set()
    for path in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.add(os.readlink(path))
    for line in Path("/proc/net/tcp").read_text().splitlines()[1:]:
        _, address, _, state, _, _, _, _, _, inode, *_ = line.split()
        if state == LISTENING and f"socket:[{inode}]" in links:
            return int(address.partition(":")[2], 16)
    return None


@pytest.mark.parametrize(
    "pack", [msgpack.packb, lambda trip: json.dumps(trip).encode() + b"\n"], ids=["msgpack", "json"]
)
def test_tcp_answers_a_trickle_and_then_a_flood(pack):
    if run_program(["gst-inspect-1.0", "--exists", "tcpserversrc"]).status != 0:
        pytest.skip("tcpserversrc is not installed")
    stream = trips.invent(1000, seed=1)
    answers = Path("answers")
    command = [EXAMPLES / "serve-tcp", "127.0.0.1", "0", "device=cpu", "save-history=saved"]
    with answers.open("w") as output, running(command, stdout=output) as process:
        wait_until(lambda: listening_port(process), process)
        with socket.create_connection(("127.0.0.1", listening_port(process)), TIMEOUT) as client:
            for count, trip in enumerate(stream[:3], 1):
                client.sendall(pack(trip))
                wait_until(lambda count=count: answers.read_text().count("\n") == count, process)
            client.sendall(b"".join(map(pack, stream[3:])))
        assert process.wait(TIMEOUT) == 0
    rows = [json.loads(line) for line in answers.read_text().splitlines()]
    assert [row["matches"] for row in rows] == matches_when_learning(stream)
    assert Path("saved").exists()


@pytest.fixture
def mock_kafka():
    """The address of librdkafka's mock broker, which lives as long as this idle producer."""
    if not shutil.which("kcat"):
        pytest.skip("kcat is not installed")
    log = Path("mock.log")
    command = ["kcat", "-P", "-b", "", "-t", "idle", "-X", "test.mock.num.brokers=1"]
    with log.open("w") as errors, running(command, stdin=subprocess.PIPE, stderr=errors) as process:
        address = re.compile(r"replaced with (127\.0\.0\.1:\d+)\n")
        wait_until(lambda: address.search(log.read_text()), process)
        yield address.search(log.read_text())[1]


def test_kafka_answers_each_message(mock_kafka):
    stream = trips.invent(300, seed=1)
    lines = [json.dumps(trip) for trip in stream]
    # kcat 1.7 holds back the last kilobyte of answers, so more messages follow the trips.
    text = "\n".join(["junk", *lines, *["junk"] * 30]) + "\n"
    kcat = ["kcat", "-b", mock_kafka, "-q"]
    assert run_program([*kcat, "-P", "-t", "trips", "-p", "0"], stdin=text.encode()).status == 0
    rows = []

    def has_answered():
        printed = run_program([*kcat, "-C", "-t", "answers", "-e"]).stdout
        rows[:] = [json.loads(line) for line in printed.splitlines()]
        return sum(row["basis"] != "none" for row in rows) == len(stream)

    command = [EXAMPLES / "serve-kafka", mock_kafka, "trips", "answers", "device=cpu"]
    with running(command, start_new_session=True) as process:
        try:
            wait_until(has_answered, process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    matches = {row["order_id"]: row["matches"] for row in rows}
    assert [matches[trip["order_id"]] for trip in stream] == matches_when_learning(stream)
