"""Lists what a build offers its users, one fact a line, so that additions change no line."""

import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from shell_jobs import TIMEOUT

Environment = dict[str, str]


def output_of(environment: Environment, *command: str | Path) -> str:
    return subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, text=True, timeout=TIMEOUT, check=True
    ).stdout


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
        yield f"{name} {flags}"
        yield f"{name} {kind}"
        for line in filter(None, more):  # an enum's values, or a structure's fields
            value = re.match(r"\(\d+\): \S+", line)
            yield f"{name} has {value[0] if value else line.partition(':')[0]}"


def elements(_build: Path, environment: Environment) -> Iterator[str]:
    listing = output_of(environment, "gst-inspect-1.0", "odmatch")
    for element in re.findall(r"(?m)^  (\w+): ", listing):
        text = output_of(environment, "gst-inspect-1.0", element)
        for template in re.split(r"(?m)^(?=  \w+ template)", section("Pad Templates", text))[1:]:
            head, _, caps = template.partition("Capabilities:")
            for structure in re.split(r"(?m)^ {6}(?=\S)", caps)[1:]:
                yield f"{element} {one_line(head)} {one_line(structure)}"
        for fact in property_facts(section("Element Properties", text)):
            yield f"{element} {fact}"
        for action in re.findall(r'"[\w-]+" :[^;]*;', section("Element Actions", text)):
            yield f"{element} action {one_line(action).replace(' * ', '* ')}"


def commands(_build: Path, environment: Environment) -> Iterator[str]:
    listing = section("Commands", output_of(environment, "odmatch", "--help"))
    for command in re.findall(r"(?m)^  (\w+) ", listing):
        options = section("Options", output_of(environment, "odmatch", command, "--help"))
        for option in re.split(r"(?m)^  (?=-)", options)[1:]:
            spelling = re.split(r"  |\n", option)[0]
            default = re.search(r" \[default: .*\]", one_line(option))
            flags, value = re.findall(r"((?:-\w, )?--[\w-]+)(.*)", spelling)[0]
            for choice in value[1:].split("|"):
                yield f"{command} {flags}{value[:1]}{choice}{default[0] if default else ''}"


def symbols(build: Path, environment: Environment) -> Iterator[str]:
    library = build / "common/libodmatch.so.0"
    for line in output_of(environment, "nm", "--dynamic", "--defined-only", library).splitlines():
        if " T " in line:
            yield line.split()[-1]


def python_module(name: str) -> Callable[[Path, Environment], list[str]]:
    script = Path(__file__).with_name("python_names.py")
    return lambda _, environment: output_of(environment, sys.executable, script, name).splitlines()


PARTS = {
    "elements": elements,
    "commands": commands,
    "symbols": symbols,
    "python": python_module("odmatch"),
    "spark": python_module("odmatch.spark"),
}
