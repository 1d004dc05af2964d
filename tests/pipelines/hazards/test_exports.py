"""Files as other tools export them: each is read rightly, or a message names the cause."""

import json
import random
import re
import shlex
import uuid
from pathlib import Path

import msgpack
import pytest

import trips
from cities import SHARED
from launching import COMMAND, ROOT, launch, odmatch, run_program, succeed
from tables import forms, write

REPORTED = SHARED / "forms" / "reported"
TEN = 1596276000  # 2020-08-01 10:00 UTC
MIDNIGHT = TEN - 10 * 3600


def read_back(form, records):
    write(form, records)
    outcome = succeed("msgpacksrc location=in ! msgpacksink location=out.msgpack")
    return trips.read(), outcome.warnings


def rows_of(outcome):
    return [json.loads(line) for line in outcome.stdout.splitlines()]


SPELLINGS = {
    "eta": {
        "0 days 00:10:00": 600,
        "1 day, 0:00:01": 86401,
        "00:10:00.5": 600.5,
        "PT912S": 912,
        "PT1H2M3.5S": 3723.5,
        "P0DT0H15M12S": 912,
    },
    "depart": {
        "2020/8/1 10:00": TEN,
        "2020.08.01 10:00:00": TEN,
        "20200801": MIDNIGHT,
        "202008011000": TEN,
        "20200801100000": TEN,
        "2020-08-01 03:00:00 -0700": TEN,
        "1 Aug 2020": MIDNIGHT,
        "Sat, 01 Aug 2020 10:00:00 GMT": TEN,
        "August 1, 2020 10:00 PM": TEN + 12 * 3600,
        "2020-08-01t10:00:00z": TEN,
    },
    "link_id": {"[1, 2, 3]": [1, 2, 3], "4,5,6": [4, 5, 6], "{7,8,9}": [7, 8, 9]},
}


@forms
@pytest.mark.parametrize("field", SPELLINGS)
def test_a_spelling_that_means_one_thing_is_read(form, field):
    records = [{"link_id": [1, 2, 3], field: text} for text in SPELLINGS[field]]
    rows, warnings = read_back(form, records)
    assert ([row[field] for row in rows], warnings) == (list(SPELLINGS[field].values()), [])


@forms
@pytest.mark.parametrize(
    ("field", "text", "advice"),
    [
        ("eta", "10:00", "hours:minutes:seconds"),
        ("eta", "P1M", "not a number of seconds"),
        ("eta", "[12, 40]", "save its sum"),
        ("depart", "10:00", "lacks its date"),
        ("depart", "2020/13/01", "not a time"),
    ],
)
def test_an_ambiguous_spelling_is_named(form, field, text, advice):
    (row,), (warning,) = read_back(form, [{"link_id": [1, 2, 3], field: text}])
    assert row[field] is None
    assert advice in warning


def test_a_spreadsheets_error_is_a_missing_value():
    rows, warnings = read_back("csv", [{"link_id": [1, 2, 3], "simple_eta": "#N/A"}])
    assert (rows[0]["simple_eta"], warnings) == (None, [])


def uuid_trips(spell):
    dice = random.Random(1)
    ids = [uuid.UUID(int=dice.getrandbits(128)) for _ in range(3)]
    return [{"order_id": spell(each), "link_id": [1, 5, 2], "eta": 60} for each in ids]


UUID_SPELLINGS = [lambda each: each.bytes, str]


@pytest.mark.parametrize("spell", UUID_SPELLINGS)
def test_a_uuid_is_one_id_as_bytes_and_as_text(spell):
    write("csv", uuid_trips(str), "history")
    write("msgpack", uuid_trips(spell))
    outcome = odmatch("match in --history history --neighbours others")
    assert [row["matches"] for row in rows_of(outcome)] == [2, 2, 2]


@pytest.mark.parametrize("spell", UUID_SPELLINGS)
@pytest.mark.parametrize("more", ["", "--window 3"])
def test_the_uuids_in_a_history_of_format_1_keep_their_meaning(spell, more):
    """That file has the first id as bytes, and the others as text."""
    write("msgpack", uuid_trips(spell))
    saved = ROOT / "tests" / "data" / "history-v1-uuids.odmh"
    outcome = odmatch(f"match in --neighbours others {more} --history", saved)
    assert [row["matches"] for row in rows_of(outcome)] == [2, 2, 2]


def sound_trip(number):
    return {
        "order_id": 7_000_000_001 + 7 * number,
        "link_id": [number % 7 + 1, 50, number % 5 + 10],
        "eta": 300 + number,
        "depart": TEN + 61 * number,
    }


PATTERNS = {
    "milli-": lambda trip: {"eta": trip["eta"] * 1000},
    "in minutes": lambda trip: {"eta": trip["eta"] / 60},
    "after the year 2100": lambda trip: {"depart": trip["depart"] * 10},
    "count days": lambda trip: {"depart": 44044 + trip["eta"] % 30},
    "departures are round": lambda trip: {"depart": trip["depart"] // 128 * 128},
    "one link": lambda trip: {"link_id": trip["link_id"][:1]},
    "origin and destination": lambda trip: {"link_id": trip["link_id"][::2]},
    "remove the padding": lambda trip: {"link_id": [*trip["link_id"], 0]},
    "repeat the order_id": lambda trip: {"order_id": trip["eta"] // 10},
    "ids are all round": lambda trip: {"link_id": [link * 10**10 for link in trip["link_id"]]},
}


@forms
@pytest.mark.parametrize("cause", [None, *PATTERNS])
def test_a_pattern_in_a_whole_column_is_named(form, cause):
    sound = map(sound_trip, range(200))
    write(form, [trip | PATTERNS[cause](trip) if cause else trip for trip in sound])
    said = odmatch("save in -o saved").stderr.splitlines()
    assert [cause in line for line in said] == ([True] if cause else [])


@pytest.mark.parametrize("job", ["match in --learn --neighbours past", "features in --ages 7d"])
@pytest.mark.parametrize(
    ("text", "needed"),
    [
        ("links,eta,slice_id\n1 2 3,600,12\n1 2 3,600,14\n", 300),
        ("links,eta,depart\n1 2 3,600,2020-08-01\n1 2 3,600,2020-08-02\n", 86400),
    ],
)
def test_times_that_are_rounded_down_need_a_min_age(job, text, needed):
    Path("20200801.csv").write_text(text)
    job = job.replace(" in ", " 20200801.csv ")
    assert f"set min-age={needed}" in odmatch(f"{job} --min-age {needed - 1}").stderr
    assert odmatch(f"{job} --min-age {needed}").stderr == ""


@pytest.mark.parametrize("form", ["json", "msgpack"])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda trip: {"before": trip | {"eta": 1}, "after": trip, "op": "u"},
        lambda trip: {"schema": {"type": "struct"}, "payload": trip},
        lambda trip: {"payload": {"before": None, "after": trip}},
    ],
)
def test_an_envelope_is_one_trip(form, wrap):
    plain = [sound_trip(number) for number in range(3)]
    assert read_back(form, [wrap(trip) for trip in plain]) == read_back(form, plain)


@pytest.mark.parametrize("source", ["fdsrc ! tripparse", "msgpacksrc location=-"])
def test_a_bad_line_in_a_live_stream_gets_a_row_without_an_id(source):
    lines = b'{"id":500,"links":[1,2],"eta":5}\n{"id":501,"lin\n{"id":1,"links":[1,2],"eta":5}\n'
    pipeline = f"-q {source} ! odmatchgpu learn=true ! etareduce ! tripenc format=jsonl ! fdsink"
    rows = rows_of(succeed(pipeline, stdin=lines))
    assert [(row["order_id"], row["matches"]) for row in rows] == [(500, 0), (None, 0), (1, 1)]


def test_gzip_may_be_padded_with_zeros_but_not_followed_by_junk():
    packed = run_program(["gzip"], stdin=msgpack.packb([sound_trip(0)])).stdout
    Path("padded").write_bytes(packed + bytes(512))
    Path("junk").write_bytes(packed + bytes(512) + b"junk")
    odmatch("info padded")
    odmatch("info junk", status=1)


def test_a_zstd_window_that_is_too_large_is_named():
    packed = run_program(["zstd", "--long=31"], stdin=msgpack.packb([sound_trip(0)])).stdout
    assert "--long" in odmatch("info -", stdin=packed, status=1).stderr


@pytest.mark.parametrize("layout", ["records", "stream"])
def test_typefind_knows_our_msgpack(layout):
    succeed(f"triptestsrc trips=3 ! msgpacksink location=in layout={layout}")
    printed = launch("-v filesrc location=in ! typefind ! fakesink").stdout
    assert b"caps = application/x-msgpack" in printed


def test_tripenc_takes_its_format_from_downstream():
    pipeline = "-q triptestsrc trips=3 ! tripenc {} ! fdsink"
    wanted = succeed(pipeline.format("format=csv")).stdout
    assert succeed(pipeline.format("! text/csv")).stdout == wanted


def reported_cases():
    manifest = REPORTED / "manifest.jsonl"
    cases = map(json.loads, manifest.read_text().splitlines()) if manifest.exists() else []
    return [pytest.param(case, id=case["file"]) for case in cases]


@pytest.mark.parametrize("case", reported_cases())
def test_a_reported_file_gives_the_right_answers_or_its_cause(case):
    Path("in").symlink_to(REPORTED / case["file"])
    rule = [] if "--neighbours" in " ".join(case["args"]) else ["--neighbours", "all"]
    outcome = run_program([COMMAND, *shlex.split("match in --history in"), *rule, *case["args"]])
    said = re.sub(".*matched itself.*", "", outcome.stderr)
    if "cause" not in case or not re.search(case["cause"], said, re.IGNORECASE):
        assert [row["matches"] for row in rows_of(outcome)] == case["matches"], said
        estimates = [row["estimate"] for row in rows_of(outcome)]
        assert estimates == pytest.approx(case["estimate"], rel=1e-5)
