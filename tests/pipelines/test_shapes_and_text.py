"""Shapes and spellings beyond the sample forms are read rightly, or refused with the cause."""

import json
import struct
from pathlib import Path

import msgpack
import pytest

import trips
from launching import refuse, succeed

COPY = "msgpacksrc location=in {} ! msgpacksink location=out.msgpack"

A = {"order_id": 1, "link_id": [5, 6], "eta": 60}
B = {"order_id": 2, "link_id": [7], "eta": 90}
DECOY = {"link_id": [9], "eta": 1}
KEYED = {"1": A, "2": B}
COLUMNS = {key: [A[key], B[key]] for key in A}

in_both_syntaxes = pytest.mark.parametrize(
    "pack", [msgpack.packb, lambda v: json.dumps(v).encode()]
)


def store(data):
    Path("in").write_bytes(data.encode() if isinstance(data, str) else data)


def read(data, *columns, settings="strict=true"):
    store(data)
    succeed(COPY.format(settings))
    return [{name: row[name] for name in columns or A} for row in trips.read()]


def error_for(data, settings=""):
    store(data)
    return refuse(COPY.format(settings))


@in_both_syntaxes
@pytest.mark.parametrize(
    "values",
    [
        [{"id": "export 7", "links": {"self": "x"}, "tags": [], "data": [A, B], "duration": 3}],
        [{"rejected": [DECOY], "trips": [A, B], "also": [DECOY], "links": ["x"]}],
        [{"trips": []}, {"trips": [A]}, [B]],
        [{"driver": DECOY, **A}, B],
        [{"legs": [DECOY], **A}, B],
        [{"0": A, "1": B}],
        [{key: {"0": A[key], "1": B[key]} for key in A}],
        [{key: [trip[key]] for key in A} for trip in (A, B)],
        [{"city": "x", "trips": KEYED, "also": {"9": DECOY}}],
        [{"trips": COLUMNS, "n": 2}],
        [{"id": "export 7", "tags": [], "data": KEYED, "meta": {"n": 2}}],
        [{"data": COLUMNS, "notes": "x" * 300_000}],
        [{"meta": {"9": DECOY}, "data": [A, B]}],
        [{"1": {**A, "legs": [DECOY]}, "2": B}],
        [{"drivers": {"9": DECOY}, **A}, B],
        [{"data": [A]}, {"data": []}, {"data": {"2": B}}],
    ],
)
def test_trips_are_found_among_other_data(values, pack):
    assert read(b"".join(map(pack, values))) == [A, B]


@in_both_syntaxes
def test_a_bad_record_does_not_hide_the_shape_after_it(pack):
    rows = read(pack({"version": 1}) + pack({"data": [A, B]}), settings="")
    assert rows[1:] == [A, B]


@in_both_syntaxes
@pytest.mark.parametrize("key", ["trips", "data"])
def test_a_long_keyed_map_may_be_wrapped(key, pack):
    keyed = {str(i): {"link_id": [i] * 20} for i in range(20_000)}
    rows = read(pack({key: keyed, "n": 1}), "order_id")
    assert [row["order_id"] for row in rows] == list(keyed)


@in_both_syntaxes
@pytest.mark.parametrize("value", [{"trips": []}, {"data": []}, {"link_id": [], "eta": []}])
def test_a_shape_may_be_empty(value, pack):
    assert read(pack(value)) == []


@in_both_syntaxes
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"monday": [A], "tuesday": [B]}, "a second key of this map holds trips"),
        ({"monday": KEYED, "tuesday": KEYED}, "a second key of this map holds trips"),
        ({"monday": COLUMNS, "tuesday": COLUMNS}, "a second key of this map holds trips"),
        ({"errors": [], "result": {"trips": [A, B]}}, "a map inside this map"),
        ({"columns": list(A), "data": [list(A.values())]}, "orient='records'"),
        ({"data": [A, B], "links": ["next page"]}, "links of its own"),
        ({"legs": [DECOY] * 30_000, **A}, "links of its own"),
        ({"driver": DECOY, "photo": "x" * 300_000, **A}, "links of its own"),
        ({"eta": {"0": 1, "1": 2}, "links": {"1": [1], "0": [2]}}, "labels its rows otherwise"),
        ({"eta": [1], "links": [[1]], "dist": 3}, "dist holds 3"),
        ({"trips": [{**A, "ata": 1}]}, "both eta and ata"),
    ],
)
def test_a_doubtful_shape_is_refused(value, cause, pack):
    assert cause in error_for(pack(value))


def numpy_value(dtype, code, *items, shape=True):
    data = struct.pack(f"{dtype[0].replace('|', '<')}{len(items)}{code}", *items)
    dimensions = {b"shape": [len(items)]} if shape else {}
    return {b"nd": shape, b"type": dtype, **dimensions, b"data": data}


@pytest.mark.parametrize(
    ("dtype", "code"), [("|i1", "b"), (">i2", "h"), ("<i4", "i"), (">f4", "f"), ("<f8", "d")]
)
def test_numpy_arrays_and_scalars_are_numbers(dtype, code):
    scalar = numpy_value(dtype, code, 60, shape=False)
    columns = {
        "link_id": [numpy_value(dtype, code, -5, 6), [scalar]],
        "eta": numpy_value(dtype, code, 60, 90),
        "id": [scalar, 2],
    }
    assert read(msgpack.packb(columns)) == [
        {"order_id": 60, "link_id": [-5, 6], "eta": 60},
        {"order_id": 2, "link_id": [60], "eta": 90},
    ]


def test_a_name_is_the_same_link_in_every_format():
    names = ["Straße 1", "it's", 'a"b,c', "🚕", "back\\slash", "007", "12e3", str(2**70)]
    trip = {"link_id": names}
    cells = [repr(names), json.dumps(names)]
    table = "id,links\n" + "".join('1,"{}"\n'.format(cell.replace('"', '""')) for cell in cells)
    (expected,) = read(msgpack.packb(trip), "link_id")
    assert len(set(expected["link_id"])) == len(names)
    assert read(json.dumps(trip), "link_id") == [expected]
    assert read(table, "link_id") == [expected] * 2
    bare = read(f"links\n007 12e3 {2**70}", "link_id")
    assert bare == [{"link_id": expected["link_id"][-3:]}]


@pytest.mark.parametrize(
    "text",
    [
        'id,links,eta\r1,"5,6",60\r2,7,90',
        "id;links;eta\n1;5,6;60,0\n2;7;90\n",
        "Links\nid,links,eta\n1,5 6,60\n2,7,90\n",
        "id,links,eta,x,y\n1,5 6,60,,\nx,y,eta,id,links\n0,0,90,2,7\n",
        "id,links,eta\n1,5 6,60\nid;links;eta\n2;7;90,0\n",
        'id,"a ""b""\nc",links,eta,"d\r\ne"\n1,,5 6,60,\n2,,7,90,\n',
        '"Trips\nid,links,eta\n1,5 6,60\n2,7,90\n',
        "id;links;eta\n1;[b'5', b'6'];60\n2;[u'7'];90\n",
        "sep=;\nid;links;eta\n1;(5, 6);60.0\n2;(7,);90\n",
        "\tid\tlinks\teta\n0\t1\t[5. 6.]\t60,0\n1\t2.0\t[7.e+00]\t9e1\n",
        'id, links, eta,\n1, "[np.float64(5.0), 6]", 60,\n2, 7, 90\n',
        "id,links,eta\n1,5|6,60\n\ufeffeta,id,links\n90,2,{7}\n",
        "\ufeff1 60 0 0 0 0;;5:1,1,1,1 6.0:1,1,1,1;;\n\n2 90 0 0 0 0;; 7:1,1,1,1 ;; \n",
        '\ufeff {"id":1,"links":[5,6e0],"eta":"60"}'
        '{"id":2,"l\\u0069nks":[7],"eta":90,"x":-Infinity}',
    ],
)
def test_other_spellings_are_read_alike(text):
    assert read(text) == [A, B]
    assert read(("\ufeff" + text).encode("utf-16-be")) == [A, B]


@pytest.mark.parametrize(
    ("delimiter", "cells", "numbers"),
    [
        (",", ['"1,260.5"', '"1,260,000"', "1.260"], [1260.5, 1260000, 1.26]),
        (";", ["1.260,5", "1\u202f260", "1,260", "1'260,5"], [1260.5, 1260, 1.26, 1260.5]),
        (";", ["0.125", "310.125"], [0.125, 310.125]),
        ("\t", ["845,5", "1,260"], [845.5, 1.26]),
    ],
)
def test_a_table_shows_its_decimal_mark(delimiter, cells, numbers):
    text = f"links{delimiter}dist\n" + "".join(f"1{delimiter}{cell}\n" for cell in cells)
    assert [row["dist"] for row in read(text, "dist")] == numbers


def test_times_may_lack_their_seconds():
    times = ["2020-08-01 10:00", "2020-08-01T18:00+08:00", "2020-08-01 10:00:00 UTC"]
    text = "links,depart\n" + "".join(f"1,{time}\n" for time in times)
    assert read(text, "depart") == [{"depart": 1596276000}] * 3


def test_a_date_is_its_midnight():
    assert read("links,depart\n1,2020-08-01\n", "depart") == [{"depart": 1596240000}]


def test_fields_and_the_files_date_apply_to_text():
    assert read("secs,path,id\n60,5 6,1", settings="fields=eta=secs,link_id=path") == [A]
    Path("20200801.txt").write_text("1 60 0 0 0 120;;5:1,1,1,1;;\n")
    for source in ("msgpacksrc location=20200801.txt", "filesrc location=20200801.txt ! tripparse"):
        succeed(f"{source} ! msgpacksink location=out.msgpack columns=depart")
        assert trips.read() == [{"depart": 1596276000}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "links;eta\n1;1.260\n",
            "record 0 (byte 10): eta holds 1.260, so '.' could mark thousands",
        ),
        ('links,eta\n1,"1,260"\n', "',' could mark thousands"),
        ("links\teta\n1\t1.260\n1\t845,5\n", "'.' may have marked thousands"),
        ("links,depart\n1,44044.4166666667\n", "depart seems to count days"),
        ("eta,links\n60,5,6\n", "expected 2 cells, as in the header, but the row has 3"),
        ("eta,links,id\n60,5\n60,5,1\n", "the row has 2"),
        ("eta,links\n60,[5 6", "truncated"),
        ('eta,links\n60,"[5, 6, ..."\n', "shortened"),
        ('eta,links\n60,"[5, 6, \u2026 9]"\n', "shortened"),
        ('eta,links\n60,"[5, 6, ... 9]"\n', "shortened"),
        ('eta,links\n60,"5,6,7..."\n', "shortened"),
        ('eta,links\n60,"5"6\n', "stray text"),
        ("eta,links,ETA\n1,2,3\n", "two columns are named eta"),
        ("eta,links,duration\n1,2,3\n", "both eta and duration"),
        ("1 60 0 0 0 0;;5:1,1,1,1;;2 90 0 0 0 0;;7:1,1,1,1;;\n", "no more than three parts"),
        ("1 60 0 0 0 0;;5:1,1,1,1,6:1,1,1,1;;\n", "with spaces between"),
        ("1 60 0 0 0 0;;5:1;;\n2 90 0 0 0;;7:1;;\n", "record 1 (byte 20): the line is malformed"),
        (
            '{"links": [1,\n{"links": [2]}\n{"links": [3]}\n',
            "byte 29 is '{', which is invalid JSON",
        ),
        ('[{"links": [1]},]', "invalid JSON"),
        ("[{'links': [1]}]", "json.dumps"),
        ('{"links": [1]}\nnull\n', "expected a map or an array"),
        ("links\n1\n".encode("utf-16") + b"\x00\xd8a\x00", "record 1 (byte 11): the UTF-16 text"),
        ("links\n1\n".encode("utf-16-le"), "unknown format"),
    ],
)
def test_doubtful_text_is_refused(text, cause):
    assert cause in error_for(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,links\n1,1.23457E+11\n", "the rounded number"),
        ('id,links\n1,"array([1, 2])"\n', "not a list of ids"),
        ('id,links\n1,"[[1, 2], [3, 4]]"\n', "not a list of ids"),
        ('id,links\n1,"[1, 2 3]"\n', "not a list of ids"),
        ('id,links\n1,"[1, 2"\n', "not a list of ids"),
        ('id,links\n1,"[1, nan]"\n', "holds nil"),
        ('id,links\n1,"1,,2"\n', "holds nil"),
        ("id,links\n1,[np.float32(16777218.0)]\n", "float32"),
        ('{"links": [18446744073709551616]}', "not an id"),
    ],
)
def test_what_is_no_route_is_a_bad_record(text, cause):
    assert cause in error_for(text, "strict=true")
    assert read(text, "link_id", settings="") == [{"link_id": None}]
