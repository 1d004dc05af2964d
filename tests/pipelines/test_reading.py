"""Where trips come from, and in what order."""

from pathlib import Path

import msgpack
import pytest

import trips
from launching import job, output_of, succeed


def copy_of(location, more="", **options):
    succeed(f"msgpacksrc location={location} {more} ! msgpacksink location=out.msgpack", **options)
    return trips.read()


@pytest.fixture
def days():
    names = ["9", "10", "B", "a", ".hidden", "_SUCCESS", "c.tmp"]
    invented = {name: trips.invent(3, seed) for seed, name in enumerate(names)}
    for name, day in invented.items():
        trips.write(f"days/{name}", day)
    return invented


@pytest.mark.parametrize(
    ("location", "names"),
    [
        ("days/a", ["a"]),
        ("days", ["10", "9", "B", "a"]),
        ("days/[0-9]*", ["10", "9"]),
        ("days/{a,9,B}", ["a", "9", "B"]),
        ("{days/B,days/[0-9]*,days/B}", ["B", "10", "9", "B"]),
    ],
)
def test_a_location_gives_its_files_in_order(days, location, names):
    assert copy_of(location) == [trip for name in names for trip in days[name]]


def test_a_path_that_exists_is_taken_literally(days):
    trips.write("days/{a,B}*", days["9"])
    assert copy_of("days/{a,B}*") == days["9"]


def in_two_arrays(records):
    return msgpack.packb(records[:50]) + msgpack.packb(records[50:])


@pytest.mark.parametrize("pack", [msgpack.packb, trips.pack_stream, in_two_arrays])
@pytest.mark.parametrize("squeeze", [bytes, trips.compress], ids=["plain", "zstd"])
def test_files_and_standard_input_are_told_by_content(queries, pack, squeeze):
    data = squeeze(pack(queries))
    Path("trips").write_bytes(data)
    assert copy_of("trips") == queries
    assert copy_of("-", stdin=data) == queries


@pytest.mark.usefixtures("queries")
def test_history_takes_the_same_locations(history):
    trips.write("days/1", history[:250])
    Path("days/2").write_bytes(trips.compress(msgpack.packb(history[250:])))
    wanted = output_of(job(match="list-matches=3"))
    for location in ("days", "days/*", "days/{1,2}", "-"):
        pipeline = job(history=location, match="list-matches=3")
        assert output_of(pipeline, stdin=msgpack.packb(history)) == wanted, location


def test_fields_names_other_keys(queries):
    keys = {"eta": "secs", "link_id": "path"}
    trips.write("renamed", [{keys.get(key, key): trip[key] for key in trip} for trip in queries])
    assert copy_of("renamed", "fields=eta=secs,link_id=path") == queries


def test_float_ids_are_the_integers_that_they_hold(queries):
    trips.write(
        "floats", [trip | {"link_id": list(map(float, trip["link_id"]))} for trip in queries]
    )
    assert copy_of("floats") == queries


def test_depart_comes_from_the_slice_and_the_files_date():
    trips.write("20200801.msgpack", [{"link_id": [1], "slice_id": 7}])
    assert copy_of("20200801.msgpack")[0]["depart"] == trips.FIRST_DEPARTURE + 7 * 300


def test_invented_trips_depend_only_on_the_seed():
    first, again, other = (
        output_of(f"triptestsrc trips=9000 seed={seed} ! msgpacksink location=out.msgpack")
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert len(msgpack.unpackb(first)) == 9000
