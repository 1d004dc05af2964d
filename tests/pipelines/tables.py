"""Writes a few records in any format, and reads them through the command."""

import csv
import json
from pathlib import Path

import pytest

import trips
from launching import odmatch

forms = pytest.mark.parametrize("form", ["csv", "json", "msgpack"])


def write(form, records, path="in"):
    if form == "csv":
        with Path(path).open("w", newline="") as file:
            table = csv.DictWriter(file, list(records[0]))
            table.writeheader()
            table.writerows(records)
    elif form == "json":
        Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    else:
        Path(path).write_bytes(trips.pack_stream(records))


def rows_of(line, **options):
    """Of a command that has nothing to warn of."""
    outcome = odmatch(line, **options)
    assert outcome.stderr == ""
    return [json.loads(row) for row in outcome.stdout.splitlines()]


def copy(options="", path="in"):
    return f"features {path} --ages 1h {options}"


def column(name, options="", path="in", **more):
    return [row[name] for row in rows_of(copy(f"--columns {name} {options}", path), **more)]


def failure_of(line, **options):
    outcome = odmatch(line, status=1, **options)
    assert outcome.stdout == b""
    return outcome.stderr
