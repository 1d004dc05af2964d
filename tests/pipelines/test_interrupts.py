"""A run that is stopped before its input ends publishes nothing, and never hangs."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

import trips
from expected import COLUMNS, assert_answers
from launching import OLD_OUTPUT, TIMEOUT, command_for, job, running, wait_until

pytestmark = pytest.mark.usefixtures("history", "queries")

with_and_without_eos = pytest.mark.parametrize("option", ["", "-e"])


def log():
    return Path("log").read_text()


def rows_so_far():
    return trips.unpack_stream(Path("live").read_bytes())


@contextlib.contextmanager
def started(pipeline, stdin=b""):
    """Standard input stays open. Afterwards the old output must be as it was."""
    Path("out.msgpack").write_bytes(OLD_OUTPUT)
    Path("live").touch()
    with Path("log").open("w") as file:
        files_before = sorted(os.listdir())
        options = {"stdin": subprocess.PIPE, "stdout": file, "stderr": file}
        with running(command_for(pipeline), **options) as process:
            process.stdin.write(stdin)
            process.stdin.flush()
            # Its main loop prints this, and handles Ctrl-C.
            wait_until(lambda: "Progress: (history)" in log(), process)
            yield process
    assert Path("out.msgpack").read_bytes() == OLD_OUTPUT
    assert sorted(os.listdir()) == files_before


def interrupt(process):
    process.send_signal(signal.SIGINT)
    assert process.wait(TIMEOUT) >= 0, log()
    assert "Interrupt" in log()


def live_job(device):
    live_sink = f"msgpacksink location=live layout=stream atomic=false {COLUMNS}"
    return job("-", match=f"device={device}", reduce=f"! tee name=t ! {live_sink} t.")


@with_and_without_eos
def test_ctrl_c_keeps_the_old_file_and_the_live_rows(queries, history, option, device):
    with started(f"{option} {live_job(device)}", trips.pack_stream(queries)) as process:
        wait_until(lambda: len(rows_so_far()) == len(queries), process)
        interrupt(process)
    assert_answers(rows_so_far(), queries, history)
    assert ("out.msgpack: not written" in log()) == (option == "-e")


@with_and_without_eos
def test_ctrl_c_stops_a_busy_pipeline(option, device):
    pipeline = (
        f"{option} triptestsrc ! odmatchgpu history=history.msgpack device={device} "
        "save-history=saved ! etareduce ! tee name=t ! msgpacksink location=out.msgpack "
        "t. ! msgpacksink location=live atomic=false columns=matches layout=stream"
    )
    with started(pipeline) as process:
        wait_until(lambda: Path("live").stat().st_size > 0, process)
        interrupt(process)


def test_ctrl_c_stops_a_history_that_is_still_loading(history):
    with started(job(history="-"), trips.pack_stream(history[:10])) as process:
        interrupt(process)
    assert "Loaded" not in log()


def test_a_killed_run_leaves_the_old_file(queries):
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no unnamed files, so a killed run leaves its .tmp")
    with started(live_job("cpu"), trips.pack_stream(queries)) as process:
        wait_until(rows_so_far, process)
        process.kill()
        assert process.wait(TIMEOUT) == -signal.SIGKILL
