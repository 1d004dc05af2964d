"""CSV and JSON Lines hold the same rows as MessagePack, and text in them stays text."""

import csv
import json
import math
import random
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

import trips
from launching import job, refuse, succeed


def copy(to, settings="", **options):
    succeed(f"msgpacksrc location=in ! msgpacksink location={to} {settings}", **options)


def read_csv(path="out.csv"):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, strict=True))


def read_jsonl(path="out.jsonl"):
    return [json.loads(line) for line in Path(path).read_bytes().split(b"\n")[:-1]]


@pytest.mark.usefixtures("history")
def test_every_format_holds_the_same_answers(queries):
    trips.write("query.msgpack", [*queries, {"link_id": []}])
    for name in ("out.msgpack", "out.jsonl", "out.CSV"):
        succeed(job(match="list-matches=2", to=name))
    rows = trips.read()
    assert read_jsonl() == rows
    header, *cells = read_csv("out.CSV")
    assert header == list(rows[0])
    values = [[c if c.isalpha() else json.loads(c or "null") for c in row] for row in cells]
    assert values == [list(row.values()) for row in rows]


@pytest.fixture
def decimal_comma_locale():
    """The environment of a user whose C library prints 0,5."""
    # Without -c and with no other category defined, localedef would write nothing.
    Path("comma.def").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    if shutil.which("localedef"):
        subprocess.run(
            ["localedef", "-c", "-i", "comma.def", "./comma"], capture_output=True, check=False
        )
    if not Path("comma/LC_NUMERIC").exists():
        pytest.skip("localedef cannot make a locale; install the package locales")
    return {"LOCPATH": str(Path.cwd()), "LC_ALL": "", "LANG": "C", "LC_NUMERIC": "comma"}


def check_floats_round_trip(**options):
    dice = random.Random(1)
    numbers = [0.1, 1260.0, -0.0, 5e-324, 1.7976931348623157e308, 1e15, 1e22, 1 / 3]
    numbers += filter(math.isfinite, struct.unpack("2000d", dice.randbytes(16000)))
    trips.write("in", [{"link_id": [1], "dist": number} for number in numbers])
    for name in ("out.csv", "out.jsonl"):
        copy(name, **options)
        succeed(f"msgpacksrc location={name} ! msgpacksink location=out.msgpack", **options)
        assert [repr(row["dist"]) for row in trips.read()] == list(map(repr, numbers))
    assert [repr(row["dist"]) for row in read_jsonl()] == list(map(repr, numbers))


def test_floats_read_back_as_the_same_bits():
    check_floats_round_trip()


def test_the_locale_changes_no_number(decimal_comma_locale):
    check_floats_round_trip(env=decimal_comma_locale)


def test_text_stays_text():
    formulas = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " =1", '=HYPERLINK("a","b")']
    harmless = [
        'a"b',
        "a,b;c",
        "two\r\nlines",
        "",
        "-5",
        "é🚕",
        "back\\slash",
        "\x01",
        2**64 - 1,
        -7,
    ]
    invalid = {b"\xff=\xc3": "\\xff=\\xc3", "nul\0": "nul\\x00"}
    trips.write("in", [{"id": name, "links": [1]} for name in [*formulas, *harmless, *invalid]])
    copy("out.csv", "columns=order_id")
    copy("out.jsonl", "columns=order_id layout=rows")
    cells = ["order_id", *("'" + f for f in formulas), *map(str, harmless), *invalid.values()]
    assert read_csv() == [[cell] for cell in cells]
    assert read_jsonl() == [[name] for name in [*formulas, *harmless, *invalid.values()]]


@pytest.mark.parametrize(
    ("settings", "written"),
    [
        ("format=csv", b'eta\n60.0\n""\n'),
        ("format=csv layout=rows", b'60.0\n""\n'),
        ("format=jsonl", b'{"eta":60.0}\n{"eta":null}\n'),
        ("format=msgpack layout=stream", trips.pack_stream([{"eta": 60.0}, {"eta": None}])),
    ],
)
def test_format_overrides_the_extension_and_tripenc_agrees(settings, written):
    trips.write("in", [{"links": [1], "eta": 60}, {"links": [1]}])
    source = "msgpacksrc location=in batch-size=1"
    succeed(f"{source} ! msgpacksink location=out.json columns=eta {settings}")
    succeed(f"{source} ! tripenc columns=eta {settings} ! filesink location=encoded")
    assert Path("out.json").read_bytes() == Path("encoded").read_bytes() == written


def test_a_table_without_rows_has_its_header():
    trips.write("in", [])
    copy("out.csv", "columns=order_id,eta")
    assert read_csv() == [["order_id", "eta"]]


def test_a_misleading_extension_is_refused():
    assert ".gz file cannot be written" in refuse("triptestsrc ! msgpacksink location=out.csv.gz")


def test_tripenc_names_its_format_and_a_missing_column():
    succeed("triptestsrc trips=1 ! tripenc format=csv ! text/csv ! fakesink")
    assert "etareduce" in refuse("triptestsrc ! tripenc columns=estimate ! fakesink")
