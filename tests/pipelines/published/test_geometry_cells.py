"""Points and lines in cells, and fields in nested records."""

import json
import struct
from pathlib import Path

import pytest

import towns
from launching import odmatch
from tables import column, copy, failure_of, forms, rows_of, write

A, B = (14.4, 50.04), (14.41, 50.06)
ENDS = dict(zip(towns.COORDINATES, (A[1], A[0], B[1], B[0]), strict=True))
WHEN = {"depart": 1_700_000_001, "eta": 600}
nested_forms = pytest.mark.parametrize("form", ["json", "msgpack"])


def ends(options=""):
    return rows_of(copy(f"--columns {','.join(ENDS)} {options}"))


def wkb(kind, *numbers, order="<", head=()):
    layout = f"{order}BI{len(head)}I{len(numbers)}d"
    return struct.pack(layout, order == "<", kind, *head, *numbers)


POINTS = [
    lambda lon, lat: f"POINT ({lon} {lat})",
    lambda lon, lat: f"point({lon} {lat})",
    lambda lon, lat: f"SRID=4326;POINT Z ({lon} {lat} 300)",
    lambda lon, lat: f"MULTIPOINT (({lon} {lat}))",
    lambda lon, lat: wkb(1, lon, lat).hex(),
    lambda lon, lat: wkb(0xA0000001, lon, lat, 300, head=[4326]).hex().upper(),
    lambda lon, lat: json.dumps({"type": "Point", "coordinates": [lon, lat]}),
]


@forms
@pytest.mark.parametrize("spell", POINTS)
@pytest.mark.parametrize(
    ("names", "options"),
    [
        (("origin", "destination"), ""),
        (("pickup_location", "dropoff_location"), ""),
        (("a", "b"), "--fields origin=a,destination=b"),
    ],
)
def test_a_point_is_no_zone(form, spell, names, options):
    nearby = (A[0] + 1e-4, A[1])
    later = WHEN | {"depart": WHEN["depart"] + 900}
    write(
        form,
        [
            WHEN | dict(zip(names, (spell(*A), spell(*B)), strict=True)),
            later | dict(zip(names, (spell(*nearby), spell(*B)), strict=True)),
        ],
    )
    assert ends(options)[0] == ENDS
    assert column("past_1h_matches", options) == [0, 1]


def test_a_zone_that_only_starts_like_a_point_stays_text():
    names = ["Point Loma Nazarene", "POINT (north)", "0101000000", "0100000000000000ff"]
    write("csv", [WHEN | {"origin": name, "destination": "b"} for name in names])
    assert column("origin") == names


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("SRID=2263;POINT (14 50)", "it is in a projection"),
        ("POINT (598378.7 5340675.7)", "a projection's metres or feet"),
        ("POINT (14.4", "which is not an id or a POINT"),
        ("POINT EMPTY", "holds nil"),
    ],
)
def test_a_point_that_is_no_place_is_a_bad_record(cell, words):
    write("csv", [WHEN | {"origin": cell, "destination": cell}])
    assert words in failure_of("save in -o h.odm")


LINE = [A, (14.5, 50.1), B]
TEXT = ", ".join(f"{lon} {lat}" for lon, lat in LINE)
FLAT = [number for point in LINE for number in point]
FEATURES = [{"geometry": {"type": "Point", "coordinates": point}} for point in LINE]


@forms
@pytest.mark.parametrize(
    "line",
    [
        f"MULTIPOINT ({TEXT})",
        "MULTIPOINT ((14.4 50.04), (14.5 50.1), (14.41 50.06))",
        "MULTILINESTRING ((14.4 50.04, 14.5 50.1), (14.41 50.06))",
        wkb(2, *FLAT, head=[3], order=">").hex(),
        (wkb(4, head=[3]) + b"".join(wkb(3001, *point, 0, 0) for point in LINE)).hex(),
        {"type": "LineString", "coordinates": LINE},
        {"type": "FeatureCollection", "features": FEATURES},
        [{"lng": lon, "lat": lat, "t": 0} for lon, lat in LINE],
    ],
)
def test_a_line_in_any_spelling(form, line):
    is_text = isinstance(line, str) or form != "csv"
    write(form, [WHEN | {"geometry": line if is_text else json.dumps(line)}])
    assert column("track") == [[list(point) for point in LINE]]


@pytest.mark.parametrize(
    "cell",
    [
        f"POLYGON (({TEXT}))",
        "POINT (14.4 50.04)",
        {"type": "Polygon", "coordinates": [LINE]},
        {"type": "Point", "coordinates": A},
        wkb(2, *FLAT, head=[4]).hex(),
        wkb(2, *FLAT, head=[2**32 - 1]).hex(),
        [A, [14.5], B],
    ],
)
def test_other_shapes_are_no_line(cell):
    write("json", [WHEN | {"geometry": cell}])
    assert "no record is usable" in failure_of("save in -o h.odm")


def test_a_line_in_metres_says_so():
    write("csv", [WHEN | {"geometry": "LINESTRING (598378.7 5340675.7, 599108.4 5341803.5)"}])
    assert "a projection's metres or feet" in failure_of("save in -o h.odm")


# ---- Nested records ----


@nested_forms
@pytest.mark.parametrize(
    ("names", "spell"),
    [
        (("start_location", "end_location"), lambda lon, lat: {"lat": lat, "lng": lon}),
        (("origin", "destination"), lambda lon, lat: {"y": lat, "x": lon}),
        (("origin", "destination"), lambda lon, lat: {"type": "Point", "coordinates": [lon, lat]}),
        (("pickup", "dropoff"), lambda lon, lat: {"longitude": lon, "latitude": lat}),
    ],
)
def test_ends_in_nested_maps_need_no_fields(form, names, spell):
    trip = WHEN | dict(zip(names, (spell(*A), spell(*B)), strict=True))
    write(form, [trip, trip])
    assert ends() == [ENDS, ENDS]
    write(form, [{"version": "2.0.0", "trips": [trip]}])
    assert ends() == [ENDS]


@nested_forms
def test_fields_takes_paths(form):
    trip = {
        "a": {"b": {"links": [1, 5, 2], "secs": 60}, "secs": 1},
        "secs": 2,
        "t": {"d": "2024-01-02", "c": "3:04"},
    }
    write(form, [trip, trip])
    fields = "--fields link_id=a.b.links,eta=a.b.secs,depart=t.d+t.c"
    rows = rows_of(copy(f"--columns link_id,eta,depart {fields}"))
    assert rows == [{"link_id": [1, 5, 2], "eta": 60, "depart": 1704164640}] * 2
    error = odmatch(
        "match in --history in --fields link_id=a.b.links,eta=a.b.secs,dist=a.c", status=2
    )
    assert "no record has the key 'a.c'" in error.stderr


@nested_forms
def test_a_lone_feature_has_its_properties(form):
    feature = {
        "type": "Feature",
        "properties": WHEN,
        "geometry": {"type": "LineString", "coordinates": LINE},
    }
    write(form, [feature, feature])
    assert rows_of(copy("--columns depart,eta,origin_lat")) == [WHEN | {"origin_lat": A[1]}] * 2


@nested_forms
@pytest.mark.parametrize("name", ["trips", "rides"])
def test_a_reply_may_wrap_its_trips_in_data(form, name):
    reply = {"version": "0.4.0", "data": {name: [WHEN | ENDS] * 2, "n": 2}, "links": {"next": None}}
    write(form, [reply, reply])
    assert ends() == [ENDS] * 4


def test_two_numbers_in_one_cell_are_no_zone_unless_the_user_says_so():
    write("csv", [WHEN | {"origin": "(41.8812, -87.6234)", "destination": "41.9,-87.6"}])
    for line in ("train in -o m.model", "match in --history in -o out.csv", "save in -o h.odm"):
        assert "either could be the latitude" in failure_of(line)
    for way_out in ("--ends zones", "--fields origin=origin"):
        said = odmatch(f"save in -o h.odm {way_out}").stderr
        assert "taken for names of zones" in said
    pairs = WHEN | {"origin": "(41.8812, -87.6234)", "destination": "41.9,-87.6"}
    write("csv", [pairs | {"link_id": "1 2 3"}])
    assert column("eta") == [600]
    write("csv", [pairs | ENDS])
    assert "switch them off, as origin=" in failure_of(copy())
    assert ends("--fields origin=") == [ENDS]


def test_the_route_of_an_older_mds_trip_is_its_track():
    write("json", [WHEN | {"route": {"type": "FeatureCollection", "features": FEATURES}}])
    assert ends() == [ENDS]


@forms
def test_a_field_can_be_switched_off(form):
    write(form, [WHEN | ENDS | {"distance": "far", "duration": 1}])
    rows = rows_of(copy("--columns dist,eta --fields dist=,eta=eta"))
    assert rows == [{"dist": None, "eta": 600}]


@nested_forms
def test_a_route_of_node_pairs_gets_the_way_out(form):
    write(form, [{"link_id": [[1, 2], [2, 3]], "eta": 60}])
    assert "join the nodes of each link" in failure_of("save in -o h.odm")


@pytest.mark.parametrize("error", ["#NV", "#N/D", "#WERT!", "#¡REF!", "#NOM?", "#\u041d/\u0414"])
def test_a_spreadsheets_error_in_any_language_is_no_link(error):
    write("csv", [{"link_id": error, "eta": 60}])
    assert "link_id holds nil" in failure_of("save in -o h.odm")


def test_a_float32_that_has_lost_seconds_is_no_departure():
    trip = b"\x83\xa7link_id\x93\x01\x05\x02\xa3eta\x3c\xa6depart\xca" + struct.pack(">f", 1.7e9)
    Path("in").write_bytes(trip)
    outcome = odmatch("match in --history in --columns depart")
    assert json.loads(outcome.stdout) == {"depart": None}
    assert "it has lost digits" in outcome.stderr


@pytest.mark.parametrize(
    "places",
    [
        "id;lat;lon\nA;40.712;-73.991\nB;40,741;\u221273,961\n",
        "X,Y,id\n-73.991,40.712,A\n-73.961,40.741,B\n",
        "id|geometry\nA|POINT (-73.991 40.712)\nB|POINT (-73.961 40.741)\n",
        "id  lat     lon\nA   40.712  -73.991\nB   40.741  -73.961\n",
        '[{"id": "A", "location": {"lat": 40.712, "lng": -73.991}},'
        ' {"id": "B", "location": {"lat": 40.741, "lng": -73.961}}]',
    ],
)
def test_the_places_of_a_matrix(places):
    write("json", towns.invent_traffic(600, 1, "points"))
    odmatch("train in --timezone UTC -o m.model")
    Path("clean").write_text("id,lat,lon\nA,40.712,-73.991\nB,40.741,-73.961\n")
    Path("saved").write_text(places)
    clean, saved = (
        odmatch(f"matrix {name} --model m.model --depart 2024-01-01").stdout
        for name in ("clean", "saved")
    )
    assert saved == clean != b""
