"""On a terminal, odmatch shows tables and progress, and Ctrl-C stops it cleanly."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import shlex
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path

import pytest

import trips
from launching import COMMAND, TIMEOUT, odmatch, running
from test_command import old_output_for

pytestmark = pytest.mark.usefixtures("history", "queries")

MATCH = "match query.msgpack --history history.msgpack"
CLEAR = "\x1b[K"
BAR = r"\[#*\.+\] +[1-9]\d?%  [\d.]+ \w+/s  \d+:\d\d left"


class Terminal:
    def __init__(self, fd, process):
        self.fd, self.process, self.received = fd, process, b""

    @property
    def text(self):
        return self.received.decode(errors="replace").replace("\r\n", "\n")

    @property
    def screen(self):
        """The lines that are left to be seen."""
        return [line.split("\r")[-1].replace(CLEAR, "") for line in self.text.split("\n")]

    def has_more(self, patience=0):
        return bool(select.select([self.fd], [], [], patience)[0])

    def read(self, patience):
        """False once the program has closed the terminal."""
        try:
            if self.has_more(patience):
                self.received += os.read(self.fd, 1 << 16)
        except OSError:
            return False
        return True

    def wait_for(self, pattern, meanwhile=lambda: None):
        deadline = time.monotonic() + TIMEOUT
        while not re.search(pattern, self.text):
            assert time.monotonic() < deadline, self.text
            assert self.read(0.05), self.text
            meanwhile()

    def finish(self):
        deadline = time.monotonic() + TIMEOUT
        while self.read(1):
            assert time.monotonic() < deadline, self.text
        return self.process.wait(TIMEOUT)

    def press_ctrl_c(self):
        os.write(self.fd, b"\x03")


@contextlib.contextmanager
def on_terminal(line, *, width=80, term="xterm", before=(), **options):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    options = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs} | options
    with running(
        [*before, COMMAND, *shlex.split(line)],
        env=os.environ | {"TERM": term},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0),
        **options,
    ) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process)
        finally:
            os.close(ours)


def shown_by(line, status=0, **options):
    with on_terminal(line, **options) as terminal:
        assert terminal.finish() == status, terminal.text
    return terminal


def test_a_terminal_gets_a_table_of_the_same_rows():
    rows = [json.loads(line) for line in odmatch(MATCH).stdout.splitlines()]
    titles, *lines, summary, _ = shown_by(MATCH).screen
    assert titles.split() == list(rows[0])
    assert [line.split() for line in lines] == [
        [
            f"{value:.{3 if name == 'eta_z' else 1}f}" if isinstance(value, float) else str(value)
            for name, value in row.items()
        ]
        for row in rows
    ]
    assert {len(line) for line in lines} == {len(titles)}
    matched = sum(row["matches"] > 0 for row in rows)
    assert summary.startswith(f"Queries: 200, with a match: {matched}, history: 600;")


@pytest.mark.usefixtures("history", "queries")
def test_a_model_alone_sums_up_with_its_device():
    odmatch("train history.msgpack -o model")
    *_, summary, _ = shown_by("match query.msgpack --model model --device cpu -o out.csv").screen
    assert re.fullmatch(r"Queries: 200; [\d.]+ s on cpu", summary)


def test_the_table_lines_up_wide_ids_and_defuses_escapes():
    names = ["東京", "\x1b[2J\x9b\n", b"\xff"]
    trips.write("query.msgpack", [{"order_id": name, "link_id": [0]} for name in names])
    assert shown_by(f"{MATCH} -q --columns order_id,eta").screen == [
        "order_id         eta",
        "東京               -",
        r"\x1b[2J\x9b\x0a    -",
        r"\xff               -",
        "",
    ]


def test_a_terminal_gets_a_text_format_that_is_asked_for_but_no_messagepack():
    line = f"{MATCH} --format csv"
    assert shown_by(line).screen[:-2] == odmatch(line).stdout.decode().splitlines()
    assert "name a file with -o" in shown_by(f"{MATCH} --format msgpack", status=2).text


def test_there_is_no_progress_where_it_would_be_in_the_way():
    assert CLEAR in shown_by(f"{MATCH} -o out").text
    with Path("out").open("wb") as file:
        assert CLEAR in shown_by(MATCH, stdout=file).text
    assert shown_by(f"{MATCH} -o out --quiet").text == ""
    assert shown_by(MATCH, stdout=subprocess.PIPE).text == ""
    assert CLEAR not in shown_by(f"{MATCH} -o out", term="dumb").text


def test_progress_fits_a_narrow_terminal_and_makes_way_for_messages(queries):
    trips.write("query.msgpack", [*queries, 5])
    terminal = shown_by(f"{MATCH} -o out", width=20)
    assert max(map(len, re.findall("\r(.*?)\x1b", terminal.text))) == 19
    assert [line[:8] for line in terminal.screen] == ["odmatch:", "Queries:", ""]


def write_days(day, count):
    trips.write("days/0", day)
    for number in range(1, count):
        os.link("days/0", f"days/{number}")


def test_matching_shows_a_bar_with_the_rate_and_the_time_left(queries):
    """Rows that nobody takes hold the job up, half way."""
    write_days(queries * 5, 50)
    os.mkfifo("rows")
    line = "match days --history history.msgpack -o rows"
    with on_terminal(line) as terminal, Path("rows").open("rb") as rows:
        terminal.wait_for(f"Matching  {BAR}", lambda: rows.read(1 << 16))
        rows.read()
        assert terminal.finish() == 0
    assert len(terminal.screen) == 2


def test_loading_shows_a_bar_with_the_rate_and_the_time_left(history):
    """The element reports twice a second, so the job is paused until a report is due."""
    write_days(history * 30, 400)

    def let_time_pass():
        if "Loading" in terminal.text and not terminal.has_more():
            terminal.process.send_signal(signal.SIGSTOP)
            time.sleep(0.5)
            terminal.process.send_signal(signal.SIGCONT)
            time.sleep(0.05)

    with on_terminal("save days --window 1 --threads 1 -o out") as terminal:
        terminal.wait_for(f"Loading history  {BAR}", let_time_pass)
        terminal.press_ctrl_c()
        assert terminal.finish() == 130


def test_training_shows_a_bar_and_can_be_stopped(history):
    write_days(history * 10, 40)
    with on_terminal("train days -o out") as terminal:
        terminal.wait_for(r"Training  \[#*\.+\] +[1-9]\d?%  \d+:\d\d left")
        terminal.press_ctrl_c()
        assert terminal.finish() == 130
    assert not Path("out").exists()
    assert "Trips learnt into out: 600" in shown_by("train history.msgpack -o out").text


FED_BY_A_PIPE = [
    ("match - --history history.msgpack -o out", r"Matching  [\d.]+ kB"),
    ("match query.msgpack --history - -o out", "Loading history"),
    ("save - -o out", "Loading history"),
    ("train - -o out", "Reading"),
    ("backtest -", "Reading"),
]


@pytest.mark.parametrize(("line", "stage"), FED_BY_A_PIPE)
def test_ctrl_c_keeps_the_old_file_though_it_also_ends_the_input(queries, line, stage, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    Path("out").write_bytes(old_output_for(line))
    files_before = sorted(os.listdir())
    # cat dies of the same Ctrl-C, and its pipe closes between two trips.
    feeder = ["bash", "-c", 'exec 3<&0; exec "$@" < <(trap - INT; exec cat <&3)', "bash"]
    with on_terminal(line, before=feeder, stdin=subprocess.PIPE) as terminal:
        terminal.process.stdin.write(trips.pack_stream(queries))
        terminal.process.stdin.flush()
        terminal.wait_for(f"(?s)({stage}.*){{3}}")
        terminal.press_ctrl_c()
        assert terminal.finish() == 130
    assert Path("out").read_bytes() == old_output_for(line)
    assert sorted(os.listdir()) == files_before
    assert terminal.screen == [""]


def test_sigterm_stops_it_too():
    with on_terminal("info -", stdin=subprocess.PIPE) as terminal:
        terminal.wait_for("Reading")
        terminal.process.terminate()
        assert terminal.finish() == 128 + signal.SIGTERM
