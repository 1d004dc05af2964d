"""Runs gst-launch-1.0 and odmatch as a user would, and reads what they say."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
COMMAND = BUILD / "pipelines" / "cli" / "odmatch"

# Only a hang takes this long, even on a busy machine.
TIMEOUT = int(os.environ.get("ODM_TEST_TIMEOUT", "60"))
BUILD_TIMEOUT = 5 * TIMEOUT

OLD_OUTPUT = b"yesterday's output"


@dataclass
class Outcome:
    status: int
    stdout: bytes
    stderr: str

    def _messages(self, level):
        printed = self.stdout.decode(errors="replace") + "\n" + self.stderr
        return re.findall(rf"{level}: from element \S+: (.*)", printed)

    @property
    def errors(self):
        return self._messages("ERROR")

    @property
    def warnings(self):
        return self._messages("WARNING")

    @property
    def stats(self):
        """The one odmatch-stats message that -m printed."""
        (fields,) = re.findall(r"odmatch-stats, (.*);", self.stdout.decode())
        found = re.findall(r'([\w-]+)=\((\w+)\)("(?:\\.|[^"\\])*"|[^,]*)', fields)
        return {
            name: re.sub(r"\\(.)", r"\1", value.strip('"'))
            if kind == "string"
            else json.loads(value)
            for name, kind, value in found
        }


def command_for(pipeline):
    return ["gst-launch-1.0", *shlex.split(pipeline)]


def run_program(command, *, stdin=b"", env=None, timeout=TIMEOUT, **options):
    done = subprocess.run(
        command,
        input=stdin,
        env=os.environ | (env or {}),
        capture_output=True,
        timeout=timeout,
        check=False,
        **options,
    )
    return Outcome(done.returncode, done.stdout, done.stderr.decode(errors="replace"))


def launch(pipeline, **options):
    return run_program(command_for(pipeline), **options)


def succeed(pipeline, **options):
    outcome = launch(pipeline, **options)
    assert (outcome.status, outcome.errors) == (0, []), outcome.stderr
    return outcome


def refuse(pipeline, **options):
    """Checks that the pipeline fails cleanly and leaves out.msgpack alone. Returns the error."""
    Path("out.msgpack").write_bytes(OLD_OUTPUT)
    files_before = set(Path().rglob("*"))
    outcome = launch(pipeline, **options)
    assert outcome.status > 0, f"it succeeded or was killed: {outcome}"
    assert len(outcome.errors) == 1, outcome.stderr
    assert Path("out.msgpack").read_bytes() == OLD_OUTPUT
    assert set(Path().rglob("*")) == files_before
    return outcome.errors[0]


def odmatch(line, *more, status=0, **options):
    """Runs the command, and checks its exit status. `more` are words that need no quotes."""
    outcome = run_program([COMMAND, *shlex.split(line), *more], **options)
    assert outcome.status == status, outcome.stderr
    return outcome


def job(
    query="query.msgpack",
    history="history.msgpack",
    *,
    source="",
    match="",
    reduce="",
    sink="",
    to="out.msgpack",
):
    """The usual four elements, each with any more properties."""
    return (
        f"msgpacksrc location={query} {source} ! odmatchgpu history={history} {match} "
        f"! etareduce {reduce} ! msgpacksink location={to} {sink}"
    )


def output_of(pipeline, **options):
    """The bytes that the pipeline writes to out.msgpack."""
    Path("out.msgpack").unlink(missing_ok=True)
    succeed(pipeline, **options)
    return Path("out.msgpack").read_bytes()


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, process):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert process.poll() is None, "the process ended early"
        assert time.monotonic() < deadline, "the process hangs"
        time.sleep(0.01)
