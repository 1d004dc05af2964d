"""Prints the public names that a build offers, one a line: names.py BUILD"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

Run = Callable[..., str]


def section(title: str, text: str) -> str:
    found = re.search(rf"(?ms)^{title}:\n(.*?)(?=^\S|\Z)", text)
    return found[1] if found else ""


def one_line(text: str) -> str:
    return " ".join(text.split())


def property_facts(text: str) -> Iterator[str]:
    # Those of GStreamer's base classes depend on its version.
    inherited = re.compile(
        "name|parent|qos|blocksize|num-buffers|typefind|do-timestamp|automatic-eos|async|sync"
        "|enable-last-sample|last-sample|max-bitrate|max-lateness|processing-deadline"
        "|render-delay|throttle-time|ts-offset"
    )
    for name, body in re.findall(r"(?ms)^  ([\w-]+) *: .*?\n(.*?)(?=^  [\w-]+ *: |\Z)", text):
        if inherited.fullmatch(name):
            continue
        flags, kind, *more = (one_line(line) for line in body.strip().splitlines())
        yield f"{name} has the type {re.split(r'[ .]', kind)[0]}"
        yield from (f"{name} is {flag}" for flag in ("readable", "writable") if flag in flags)
        for line in filter(None, more):  # an enum's values, or a structure's fields
            value = re.match(r"\(\d+\): \S+", line)
            yield f"{name} has {value[0] if value else line.partition(':')[0]}"


def elements(run: Run) -> Iterator[str]:
    listing = run("gst-inspect-1.0", "odmatch")
    for element in re.findall(r"(?m)^  (\w+): ", listing):
        text = run("gst-inspect-1.0", element)
        for template in re.split(r"(?m)^(?=  \w+ template)", section("Pad Templates", text))[1:]:
            head, _, caps = template.partition("Capabilities:")
            for structure in re.split(r"(?m)^ {6}(?=\S)", caps)[1:]:
                yield f"{element} {one_line(head)} {one_line(structure)}"
        for fact in property_facts(section("Element Properties", text)):
            yield f"{element} {fact}"
        for action in re.findall(r'"[\w-]+" :[^;]*;', section("Element Actions", text)):
            yield f"{element} action {one_line(action).replace(' * ', '* ')}"


def commands(run: Run) -> Iterator[str]:
    listing = section("Commands", run("odmatch", "--help"))
    for command in re.findall(r"(?m)^  (\w+) ", listing):
        options = section("Options", run("odmatch", command, "--help"))
        for option in re.split(r"(?m)^  (?=-)", options)[1:]:
            spelling = re.split(r"  |\n", option)[0]
            flags, value = re.findall(r"((?:-\w, )?--[\w-]+)(.*)", spelling)[0]
            yield f"odmatch {command} {flags}"
            if "|" in value:
                yield from (f"odmatch {command} {flags} {word}" for word in value[1:].split("|"))


def symbols(run: Run, build: Path) -> Iterator[str]:
    library = build / "common/libodmatch.so.0"
    for line in run("nm", "--dynamic", "--defined-only", library).splitlines():
        if " T " in line:
            yield line.split()[-1]


def names_of(build: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {
            "PATH": f"{build}/pipelines/cli:{os.environ['PATH']}",
            "PYTHONPATH": f"{build}/pipelines/python",
            "GST_PLUGIN_PATH": f"{build}/plugins",
            "GST_REGISTRY": f"{scratch}/registry.bin",
            "LC_ALL": "C.UTF-8",
            "LANGUAGE": "C",
        }

        def run(*command: str | Path) -> str:
            return subprocess.check_output(command, env=environment, text=True)

        python = run(sys.executable, Path(__file__).with_name("python_names.py")).splitlines()
        return [*elements(run), *commands(run), *symbols(run, build), *python]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(*names_of(Path(sys.argv[1]).resolve()), sep="\n")
