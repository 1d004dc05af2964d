"""odmatch explain and info tell the truth about a query and about files."""

import gzip
import json
import re
from pathlib import Path

import msgpack
import pytest

import reference
import trips
from conftest import why_no_gpu
from expected import match_lists
from launching import BUILD, odmatch

EXPLAIN = "explain query.msgpack --history history.msgpack"


def facts_in(outcome):
    """The indented lines of a label and a value."""
    return dict(re.findall(r"^  (\S+(?: \S+)?)  +(.*)", outcome.stdout.decode(), re.M))


def trips_listed(outcome):
    found = re.findall(
        r"^  (\S+) +([\d.]+)  \S+ \S+ UTC  ([x.]+) +([x.]+)$", outcome.stdout.decode(), re.M
    )
    return [
        {"order_id": int(name), "eta": float(eta), "mask": [int(c == "x") for c in head + tail]}
        for name, eta, head, tail in found
    ]


@pytest.mark.parametrize("rule", [{}, {"window": 4, "neighbours": "past"}])
def test_explain_lists_the_neighbours_and_the_answer(queries, history, rule):
    lists = match_lists(queries, history, len(history), **rule)
    row = max(range(len(queries)), key=lambda row: len(lists[row]))
    (answer,) = reference.answers([queries[row]], history, reference.Rule(**rule))
    options = " ".join(f"--{name} {value}" for name, value in rule.items())
    line = f"{EXPLAIN} --id {queries[row]['order_id']} {options}"
    outcome = odmatch(line)
    assert trips_listed(outcome) == lists[row]
    assert float(facts_in(outcome)["estimate"]) == pytest.approx(answer["estimate"], abs=0.051)
    assert b"geometric mean" in outcome.stdout

    shortened = odmatch(f"{line} --list-matches 2")
    assert trips_listed(shortened) == lists[row][-2:]
    assert re.search(f"Matching trips: {len(lists[row])}, .* last 2", shortened.stdout.decode())
    assert facts_in(odmatch(f"{line} --list-matches 0"))["estimate"]


@pytest.mark.parametrize(
    ("query", "name", "words"),
    [
        ({"order_id": "a b", "link_id": [1, 2], "simple_eta": 9}, "a b", "is simple_eta"),
        ({"order_id": 2**64 - 5, "link_id": [1, 2]}, str(2**64 - 5), "no simple_eta"),
        ({"order_id": -7, "link_id": []}, "-7", "lacks its ends"),
        ({"link_id": [1, 2], "simple_eta": 9}, "200", "needs 2 matching trips"),
    ],
)
def test_explain_says_why_there_is_no_mean(queries, query, name, words):
    trips.write("history.msgpack", [{"link_id": [1, 2], "eta": 60}])
    trips.write("query.msgpack", [*queries, query])
    outcome = odmatch(EXPLAIN, "--id", name)
    assert facts_in(outcome)["order_id"].startswith((name, "eta"))
    assert words in outcome.stdout.decode()


@pytest.mark.usefixtures("history")
def test_explain_takes_every_query_with_the_id_and_misses_none(queries):
    name = queries[5]["order_id"]
    trips.write("more", queries[4:7])
    outcome = odmatch(f"{EXPLAIN} --id {name} more")
    assert outcome.stdout.decode().count(f"Query\n  order_id     {name}\n") == 2
    assert "no query has the order_id 17" in odmatch(f"{EXPLAIN} --id 17", status=1).stderr
    assert "--id" in odmatch(EXPLAIN, status=2).stderr
    assert "list-matches=" in odmatch(f"{EXPLAIN} --id 1 --print-pipeline").stdout.decode()


def test_explain_blames_only_the_query_that_lacks_a_time(queries):
    trips.write("history.msgpack", queries)
    trips.write("query.msgpack", [*queries, {"order_id": "late", "link_id": [1, 2]}])
    outcome = odmatch(f"{EXPLAIN} --id late --neighbours past", status=1)
    assert "the query has no depart" in outcome.stderr


# ---- info ----

TABLE = "links,eta\n1 2,60\n"


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (msgpack.packb([{"link_id": [1]}]), "MessagePack"),
        (trips.compress(msgpack.packb([{"link_id": [1]}])), "MessagePack, with zstd"),
        (json.dumps({"link_id": [1]}).encode(), "JSON"),
        (TABLE.encode(), "CSV"),
        (gzip.compress(TABLE.encode("utf-16"), mtime=0), "CSV in UTF-16, with gzip"),
        (b"1 60 500 50 3 100;;7:1.0,1.0,0,0 8:1.0,1.0,0,0;;\n", "contest text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_info_names_the_format(data, name):
    Path("trips").write_bytes(data)
    facts = facts_in(odmatch("info trips"))
    assert (facts["format"], facts["trips"], facts["bytes"]) == (name, "1", str(len(data)))


MIXED = [
    {"link_id": [1], "eta": 60, "depart": "2020-08-01T10:00:00", "order_id": "a"},
    {"link_id": [1], "eta": 30, "depart": "2020-08-03T23:59:00"},
    {"link_id": [1], "eta": 0},
    {"link_id": [1]},
    {"link_id": [], "eta": 5, "dist": 1, "depart": "1999-01-01T00:00:00"},
]


def test_info_counts_fields_trips_and_bad_records():
    trips.write("trips", MIXED)
    outcome = odmatch("info trips")
    wanted = {
        "fields": "order_id (in 1), link_id, eta (in 3), depart (in 2)",
        "trips": "4",
        "for history": "2",
        "mean eta": "45.0 s",
        "bad records": "1",
        "departed": "2020-08-01 10:00:00 to 2020-08-03 23:59:00",
    }
    assert facts_in(outcome).items() >= wanted.items()
    assert "record 4" in outcome.stderr
    assert facts_in(odmatch("info -", stdin=trips.pack_stream(MIXED))).items() >= wanted.items()


def test_info_checks_a_saved_history():
    trips.write("trips", MIXED)
    odmatch("save trips --window 3 -o saved")
    facts = facts_in(odmatch("info saved"))
    assert (facts["format"], facts["trips"], facts["window"]) == ("saved history", "2", "3")
    assert facts["finished"] == "2020-08-01 10:01:00 to 2020-08-03 23:59:30"
    data = bytearray(Path("saved").read_bytes())
    data[130] ^= 1
    Path("saved").write_bytes(data)
    assert "damaged" in odmatch("info saved", status=1).stderr


def test_info_goes_on_after_a_bad_file():
    trips.write("days/2", [{"link_id": [1]}])
    Path("days/1").write_bytes(b"PAR1....")
    Path("days/3").touch()
    outcome = odmatch("info absent days", status=1)
    assert re.findall(r"^\S.*", outcome.stdout.decode(), re.M) == ["days/2", "days/3"]
    assert "absent: cannot be opened" in outcome.stderr
    assert "days/1: cannot be read" in outcome.stderr


def test_info_agrees_with_the_matcher_about_the_gpu():
    text = odmatch("info", env={"GST_PLUGIN_PATH": ""}).stdout.decode()
    assert str((BUILD / "plugins" / "libgstodmatch.so").resolve()) in text
    if why_no_gpu():
        assert re.search("^gpu .*(no CUDA|no usable GPU)", text, re.M)
    else:
        assert re.search(r"^cuda:0 +usable: \w", text, re.M)
