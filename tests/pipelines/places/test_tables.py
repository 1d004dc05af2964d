"""Tables of places load as they are published, and their own columns come through."""

import json
from datetime import datetime
from pathlib import Path

import pytest

import towns
import trips
from launching import job, odmatch, refuse, succeed

POINTS = ",".join(towns.COORDINATES)
ENDS = dict(zip(towns.COORDINATES, (40.7, -74.0, 40.8, -73.9), strict=True))
NOON = datetime.fromisoformat("2020-08-01T12:00Z").timestamp()


def reading(name, columns, source=""):
    sink = f"msgpacksink location=out.msgpack {columns and 'columns='}{columns}"
    return f"msgpacksrc location={name} {source} ! {sink}"


def read(text, columns, source="", n_warnings=0):
    Path("table").write_text(text)
    assert len(succeed(reading("table", columns, source)).warnings) == n_warnings
    return trips.read()


@pytest.mark.parametrize(
    "header",
    [
        "tpep_pickup_datetime,tpep_dropoff_datetime,pickup_latitude,pickup_longitude,dropoff_latitude,dropoff_longitude",
        "starttime,stoptime,start station latitude,start station longitude,"
        "end station latitude,end station longitude",
        "started_at,ended_at,start_lat,start_lng,end_lat,end_lng",
        "Trip Start Timestamp,Trip End Timestamp,Pickup Centroid Latitude,"
        "Pickup Centroid Longitude,Dropoff Centroid Latitude,Dropoff Centroid Longitude",
        "DEPART,Arrive,OriginLat,Origin Lon,destination_lat,DESTINATIONLON",
    ],
)
def test_published_names_need_no_fields(header):
    row = "2020-08-01 12:00:00,2020-08-01 12:10:00,40.7,-74,40.8,-73.9,3.5"
    found = read(f"{header},trip_distance\n{row}\n", f"{POINTS},depart,eta,dist")
    assert found == [ENDS | {"depart": NOON, "eta": 600, "dist": None}]


@pytest.mark.parametrize(
    "text",
    [
        '{"track": [[-74, 40.7], [-73.95, 40.75], [-73.9, 40.8]]}',
        '[{"track": "[[-74, 40.7], [-73.9, 40.8]]"}]',
        '{"track": "LINESTRING (-74 40.7, -73.9 40.8)"}',
        '{"lats": [40.7, 40.75, 40.8], "lons": [-74, -73.95, -73.9]}',
        'POLYLINE,CALL_TYPE\n"[[-74,40.7],[-73.9,40.8]]",A\n',
        'track,eta\n"linestring z(-74 40.7 3,-73.9 40.8 4)",5\n',
        "lats;lons\n[40.7, 40.8];[-74, -73.9]\n",
    ],
)
def test_a_lone_track_is_one_trip_between_its_ends(text):
    assert read(text, POINTS) == [ENDS]


def test_a_route_hides_no_other_field():
    text = '{"link_id": [1, 2], "origin": 7, "destination": 8, '
    text += '"arrive": 1596240600, "depart": 1596240000}'
    assert read(text, "origin,destination,eta") == [{"origin": 7, "destination": 8, "eta": 600}]


@pytest.mark.parametrize(
    ("depart", "arrive", "utc", "eta"),
    [
        ("2023-03-12 01:55:00", "2023-03-12 03:05:00", "2023-03-12T06:55Z", 600),
        ("2023-11-05 01:10:00", "2023-11-05 01:20:00", "2023-11-05T05:10Z", 600),
        ("2023-11-05 01:55:00", "2023-11-05 01:05:00", "2023-11-05T05:55Z", 600),
        ("2023-11-05 00:55:00", "2023-11-05 02:05:00", "2023-11-05T04:55Z", 7800),
        ("2023-11-05T01:55:00Z", "2023-11-05T02:05:00Z", "2023-11-05T01:55Z", 600),
    ],
)
def test_times_without_a_zone_are_local(depart, arrive, utc, eta):
    text = f"origin,destination,depart,arrive\n1,2,{depart},{arrive}\n"
    found = read(text, "depart,eta", "timezone=America/New_York")
    assert found == [{"depart": datetime.fromisoformat(utc).timestamp(), "eta": eta}]


def test_header_names_the_columns_of_a_bare_table():
    Path("bare.csv").write_text("40.7,-74,40.8,-73.9,600\n")
    assert "header=" in refuse(reading("bare.csv", "eta"))
    assert "5" in refuse(reading("bare.csv", "eta", f"header={POINTS}"))
    succeed(reading("bare.csv", f"{POINTS},eta", f"header={POINTS},eta"))
    assert trips.read() == [ENDS | {"eta": 600}]


def test_info_says_which_ends_and_names_it_found():
    towns.write_csv("green.csv", towns.as_taxi_table(towns.invent(5, 1, "zones")))
    said = " ".join(odmatch("info green.csv").stdout.decode().split())
    for words in ("ends zones", "origin from PULocationID", "arrive from tpep_dropoff_datetime"):
        assert words in said


# ---- Kept columns ----


def test_kept_text_stays_text():
    kept = [{"zip": "00501", "note": 'a, "b"'}, {"zip": "1e3", "note": ""}]
    towns.write_csv("in.csv", [{"origin": 1, "destination": 2, "eta": 60} | row for row in kept])
    for option in ("--keep zip,note", "--keep '*'", "--columns estimate,zip,note"):
        odmatch(f"match in.csv --history in.csv {option} -o out.csv")
        rows = towns.read_csv("out.csv")
        assert [dict(list(row.items())[-2:]) for row in rows] == kept


def test_kept_values_keep_their_types_through_any_batches():
    values = [1, 2.5, "x", True, None, -(2**62)] * 50
    rows = [{"origin": 1, "destination": 2, "eta": 60, "tag": value} for value in values]
    trips.write("in.msgpack", rows)
    for size in (0, 7):
        succeed(job("in.msgpack", "in.msgpack", source=f"keep=tag batch-size={size}"))
        assert [repr(row["tag"]) for row in trips.read()] == list(map(repr, values))


def test_a_bad_record_keeps_its_own_columns():
    found = read("origin,destination,tag\n1,2,a\n,2,b\n3,4,c\n", "origin,tag", "keep=tag", 1)
    assert [tuple(row.values()) for row in found] == [(1, "a"), (None, "b"), (3, "c")]


@pytest.mark.parametrize(
    ("text", "keep", "words"),
    [
        ("origin,destination,tip\n1,2,3\n", "tips", "no column 'tips' to keep; the columns are"),
        ('{"origin": 1, "destination": 2}', "tips", "no column 'tips' to keep"),
        ('{"origin": 1, "destination": 2}', "*", "header"),
    ],
)
def test_what_cannot_be_kept_is_refused(text, keep, words):
    Path("table").write_text(text)
    assert words in refuse(reading("table", "", f"keep={keep}"))


# ---- Bad input ----


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"origin_lat": None}, "origin_lat"),
        ({"destination_lat": 91}, "destination"),
        ({"origin_lon": -181}, "origin"),
        ({"origin_lat": 0, "origin_lon": 0}, "(0, 0)"),
        ({"depart": NOON, "arrive": NOON - 1}, "before"),
    ],
)
def test_an_impossible_trip_is_a_bad_record(change, words):
    Path("in.json").write_text(json.dumps([ENDS, ENDS | change, ENDS]))
    (warning,) = succeed(reading("in.json", "origin_lat")).warnings
    assert "record 1" in warning
    assert words in warning
    assert [row["origin_lat"] for row in trips.read()] == [40.7, None, 40.7]
    assert words in refuse(reading("in.json", "origin_lat", "strict=true"))


@pytest.mark.parametrize(
    "track",
    ["[]", "[[1, 2], [3]]", "[[1, 2], [3, 4]", "POINT (1 2)", "LINESTRING (1 2, 3 95)", [1, 2]],
)
def test_a_broken_track_is_a_bad_record(track):
    text = json.dumps([{"track": "[[1, 2], [3, 4]]"}, {"track": track}])
    assert read(text, "origin_lat", n_warnings=1) == [{"origin_lat": 2}, {"origin_lat": None}]


def test_the_fields_that_a_message_suggests_read_the_table():
    Path("odd.csv").write_text("from_y,from_x,to_y,to_x,took,cab\n40.7,-74,40.8,-73.9,600,7\n")
    error = refuse(reading("odd.csv", "eta"))
    assert "the columns are from_y, from_x, to_y, to_x, took, cab" in error
    (fields,) = [word.rstrip(";") for word in error.split() if word.startswith("fields=")]
    succeed(reading("odd.csv", f"{POINTS},eta", fields))
    assert trips.read() == [ENDS | {"eta": 600}]
