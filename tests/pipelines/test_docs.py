"""Every shell command in the README, in docs/ and in odmatch --help runs, on invented files.

A page's commands run in order, in one folder that starts with the files of `samples`.
"""

import contextlib
import csv
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import districts
import towns
import trips
from launching import BUILD, COMMAND, ROOT, TIMEOUT, odmatch, run_program, wait_until

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SHELLS = {"sh", "bash", "shell"}

# The first pattern that a command matches says why it is not run here.
NOT_RUN = {
    r"device[= ]cuda": "needs a GPU",
    r"\bkcat\b": "needs a Kafka broker; test_serving.py runs it against a mock",
    r"\bnats-ingest\b": "needs a server; test_nats.py starts one, and runs it",
    r"\btcp(server|client)(src|sink)\b": "needs a peer; test_serving.py runs it on loopback",
    r"\bpip (install|wheel)\b": "downloads packages; the tests of the Python package install it",
    r"^(odmatch serve|curl)\b": "needs a fixed port; service/ runs the like on one that is free",
    r"build-wheel|bare-root": "takes minutes",
    r"plan_round": "needs PyVRP; the tests of the Python package run it",
    r"^tests/run\b|^\.ci/": "is this suite",
    r"^tests/(bench|fuzz)/": "takes minutes, and a quiet machine",
    r"^pipelines/demo\b|^\./bootstrap\b": "test_examples.py runs the demo, and so bootstrap",
    r"/embed HISTORY": "is a synopsis; test_examples.py runs the program",
    r"--force-fallback-for": "downloads msgpack-c",
    r"^(sudo )?(meson (setup|install)|ldconfig)\b": "test_install.py installs to its own prefix",
    r"^tests/cross/run": "test_install.py runs it",
}

# Commands that never end, and the file that shows that they work.
ENDLESS = {r"^tail -f .*location=(\S+)": r"\1"}

ERRORS = r"ERROR|erroneous pipeline|^odmatch: (?!warning)|command not found|Traceback"


def blocks_in(page):
    """Each fenced block's language and text."""
    found = re.findall(r"^( *)```(\w*).*\n((?s:.*?))^\1```", page.read_text(), re.MULTILINE)
    return [(language, textwrap.dedent(text)) for _, language, text in found]


def split_commands(text):
    """A command ends at the first line where the shell would be content."""
    command = ""
    for line in text.splitlines(keepends=True):
        if not command and (not line.strip() or line.startswith("#")):
            continue
        command += line
        check = subprocess.run(["bash", "-n", "-c", command], capture_output=True, check=False)
        if not line.endswith("\\\n") and (check.returncode, check.stderr) == (0, b""):
            yield command
            command = ""
    if command:
        yield command


def commands_in(page):
    """Python that uses the odmatch package is left to that package's tests."""
    uses_package = re.search(r"^ *(import|from) odmatch\b", page.read_text(), re.MULTILINE)
    for language, text in blocks_in(page):
        if language in SHELLS:
            yield from split_commands(text)
        elif language == "python" and not uses_package:
            yield f"python3 -c {shlex.quote(text)}\n"


def reason_to_skip(command):
    return next((why for pattern, why in NOT_RUN.items() if re.search(pattern, command)), None)


def cases():
    for page in PAGES:
        name = str(page.relative_to(ROOT))
        commands = list(commands_in(page))
        if runnable := [command for command in commands if not reason_to_skip(command)]:
            yield pytest.param(runnable, id=name)
        for command in filter(reason_to_skip, commands):
            reason = f"{name}: `{command.splitlines()[0][:50]}`: {reason_to_skip(command)}"
            yield pytest.param([command], id=name, marks=pytest.mark.skip(reason=reason))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    days = [
        [
            trip | {"depart": trip["depart"] + 24 * trips.HOUR * day}
            for trip in trips.invent(300, day)
        ]
        for day in range(1, 4)
    ]
    days[2][0]["order_id"] = 7000
    trips.write(folder / "days" / "20200802.msgpack", days[0])
    trips.write(folder / "days" / "20200803.msgpack", days[1])
    trips.write(folder / "today.msgpack", days[2])
    for name in ("trips.jsonl", "events.jsonl"):
        (folder / name).write_text("".join(json.dumps(trip) + "\n" for trip in days[2]))
    with (folder / "export.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("secs", "path"), *((t["eta"], t["link_id"]) for t in days[0])])
    (folder / "rides.csv").write_text(
        "start_time,duration,distance,origin,destination\n03/04/2024 08:01,12,3.5,1,2\n"
    )
    towns.write_samples(folder)
    districts.write_zones(folder / "taxi_zones.geojson")
    for line in (
        "save days -o month.odm",
        "train days -o city.model",
        "train yellow.csv --timezone America/New_York -o taxi.model",
        "match today.msgpack --history days --list-matches 5 -o matches.msgpack",
    ):
        odmatch(line, cwd=folder)
    return folder


@pytest.fixture
def _as_in_a_checkout(samples, monkeypatch):
    """With what meson devenv sets."""
    shutil.copytree(samples, ".", dirs_exist_ok=True)
    Path("build").symlink_to(BUILD)
    for name in ("pipelines", "tests"):
        Path(name).symlink_to(ROOT / name)
    monkeypatch.setenv("PATH", f"{COMMAND.parent}:{Path(sys.executable).parent}", prepend=":")
    monkeypatch.setenv("PKG_CONFIG_PATH", str(BUILD / "meson-uninstalled"), prepend=":")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "common"), prepend=":")
    monkeypatch.setenv("HOME", str(Path.cwd()))


def run_script(commands):
    outcome = run_program(["bash", "-e", "-x", "-c", "".join(commands)])
    assert outcome.status == 0, outcome.stderr
    # A failure inside a pipe leaves the status alone.
    assert not re.search(ERRORS, outcome.stderr, re.MULTILINE), outcome.stderr


def run_until_written(command, output):
    output.unlink(missing_ok=True)
    with subprocess.Popen(["bash", "-c", command], start_new_session=True) as process:
        try:
            wait_until(lambda: output.exists() and output.stat().st_size > 0, process)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait(TIMEOUT)


def output_if_endless(command):
    for pattern, output in ENDLESS.items():
        if found := re.search(pattern, command, re.DOTALL):
            return Path(found.expand(output))
    return None


@pytest.mark.usefixtures("_as_in_a_checkout")
@pytest.mark.parametrize("commands", list(cases()))
def test_a_pages_commands_run(commands):
    run_script([command for command in commands if not output_if_endless(command)])
    for command in filter(output_if_endless, commands):
        run_until_written(command, output_if_endless(command))


@pytest.mark.usefixtures("_as_in_a_checkout")
def test_the_examples_in_the_help_run():
    names = re.findall(r"^  odmatch (\w+)", odmatch("--help").stdout.decode(), re.MULTILINE)
    assert "match" in names
    for name in names:
        examples = re.findall(r"^  (odmatch .*\n)", odmatch(f"{name} -h").stdout.decode(), re.M)
        assert examples
        run_script([example for example in examples if not reason_to_skip(example)])


def test_no_command_hides_in_a_block_of_another_language():
    names = "match|features|trips|save|train|backtest|score|matrix|serve|explain|info"
    start = rf"^(\$ )?(gst-launch-1\.0|odmatch ({names})|meson) "
    for page in PAGES:
        for language, text in blocks_in(page):
            assert language in SHELLS or not re.search(start, text, re.M), f"{page}: {text}"


@pytest.mark.usefixtures("_as_in_a_checkout")
@pytest.mark.parametrize("command", ["odmatch info absent | cat\n", "gst-launch-1.0 nosuch\n"])
def test_a_wrong_command_would_be_noticed(command):
    with pytest.raises(AssertionError):
        run_script([command, "true\n"])
