"""The sample files of ../shared/forms, and the public MessagePack test suite beside them."""

import csv
import json
import re
from pathlib import Path

import msgpack
import pytest

import trips
from cities import SHARED
from launching import BUILD, job, launch, output_of, refuse, succeed

FORMS = SHARED / "forms"
WORKBOOK = "error-book.dat"  # The manifest has it as an error, but its trips are sound.

pytestmark = pytest.mark.skipif(not FORMS.is_dir(), reason=f"{FORMS} is absent; set ODM_SHARED")


def manifest(outcome):
    if not FORMS.is_dir():
        return []
    with (FORMS / "files" / "manifest.tsv").open(newline="") as file:
        rows = (row for row in csv.DictReader(file, delimiter="\t") if row["file"] != WORKBOOK)
        return [pytest.param(row, id=row["file"]) for row in rows if row["expect"] == outcome]


def path_of(form):
    return FORMS / "files" / form["file"]


def as_both(path, **settings):
    return job(path, path, **{"match": "device=cpu neighbours=all", **settings})


def answers(rows):
    return [(row["matches"], pytest.approx(row["estimate"], rel=1e-6)) for row in rows]


@pytest.mark.parametrize("form", manifest("same"))
def test_a_form_gives_the_reference_answers(form):
    """The second branch reads it again with tripparse, seven bytes at a time."""
    path = path_of(form)
    outcome = succeed(
        f"{as_both(path)} msgpacksrc location={path} ! msgpacksink location=from-file "
        f"filesrc location={path} blocksize=7 ! tripparse ! msgpacksink location=from-bytes"
    )
    expected = map(json.loads, (FORMS / "expected.jsonl").read_text().splitlines())
    assert [(row["matches"], row["estimate"]) for row in trips.read()] == answers(expected)
    assert [text for text in outcome.warnings if form["file"] in text] == []
    assert trips.read("from-bytes") == trips.read("from-file")
    departures = [trip["depart"] for trip in trips.read("from-file")]
    assert departures in ([None] * 16, [1596276000 - 600 * row for row in range(16)])


@pytest.mark.skipif(
    not (BUILD / "common/modules/libodmatch-gdal.so").exists(), reason="no GDAL module"
)
def test_a_workbook_is_known_by_its_content():
    succeed(as_both(FORMS / "files" / WORKBOOK))
    expected = map(json.loads, (FORMS / "expected.jsonl").read_text().splitlines())
    assert [(row["matches"], row["estimate"]) for row in trips.read()] == answers(expected)


@pytest.mark.parametrize("form", manifest("bad-record"))
def test_a_bad_record_is_skipped_as_history_and_keeps_its_row(form):
    bad = [int(number) for number in form["detail"].split(",")]
    clean = FORMS / "files" / "clean.msgpack"
    trips.write("good", [trip for i, trip in enumerate(trips.read(clean)) if i not in bad])
    succeed(job(clean, "good", match="neighbours=all"))
    expected = [(row["basis"], row["estimate"]) for row in trips.read()]
    if not form["file"].startswith("bad-eta"):
        expected = [("none", None) if i in bad else row for i, row in enumerate(expected)]

    warnings = "\n".join(succeed(as_both(path_of(form))).warnings)
    assert [(row["basis"], row["estimate"]) for row in trips.read()] == expected
    assert all(f"record {number} (byte" in warnings for number in bad)


@pytest.mark.parametrize("form", manifest("empty"))
def test_an_empty_form_is_a_warning(form):
    assert any("empty: it holds no trips" in w for w in succeed(as_both(path_of(form))).warnings)
    assert trips.read() == []


@pytest.mark.parametrize("form", manifest("error"))
def test_a_broken_form_is_refused_with_its_cause(form):
    path = path_of(form)
    errors = [refuse(job(FORMS / "files" / "clean.msgpack", path))]
    # A query needs no travel time.
    if form["file"] != "error-no-timing.msgpack":
        errors.append(refuse(f"msgpacksrc location={path} ! msgpacksink location=out.msgpack"))
        outcome = launch(
            f"filesrc location={path} blocksize=3 ! tripparse ! msgpacksink location=no"
        )
        assert outcome.status > 0
        assert not Path("no").exists()
        errors.append(outcome.errors[0])
    for name, _, message in (error.partition(": ") for error in errors):
        assert name.endswith(form["file"])
        assert re.search(form["detail"], message, re.IGNORECASE)


def suite():
    groups = json.loads((FORMS / "msgpack-test-suite.json").read_text()).values()
    cases = [case for group in groups for case in group]
    return [
        (case, bytes.fromhex(code.replace("-", ""))) for case in cases for code in case["msgpack"]
    ]


def read_maps(pairs_of_each):
    """Each value is already packed."""
    with Path("in").open("wb") as file:
        for pairs in pairs_of_each:
            file.write(msgpack.Packer().pack_map_header(len(pairs)))
            file.writelines(msgpack.packb(key) + value for key, value in pairs.items())
    return msgpack.unpackb(output_of("msgpacksrc location=in ! msgpacksink location=out.msgpack"))


def test_every_encoding_is_skipped_whole():
    codes = [code for _, code in suite()]
    assert len(codes) == 233
    rows = read_maps(
        {"before": code, "link_id": msgpack.packb([i]), "after": code}
        for i, code in enumerate(codes)
    )
    assert [row["link_id"] for row in rows] == [[i] for i in range(len(codes))]


def test_every_encoding_of_a_number_is_read():
    numbers = [
        (int(case["bignum"]) if "bignum" in case else case["number"], code)
        for case, code in suite()
        if "number" in case or "bignum" in case
    ]
    assert len(numbers) > 100
    rows = read_maps({"dist": code, "link_id": b"\x91" + code} for _, code in numbers)
    for (number, code), row in zip(numbers, rows, strict=True):
        is_id = number == int(number) and abs(number) < {0xCA: 2**24, 0xCB: 2**53}.get(
            code[0], 2**64
        )
        assert row["dist"] == float(number)
        assert row["link_id"] == ([(int(number) + 2**63) % 2**64 - 2**63] if is_id else None)
