"""driven, times and moving are read from any format, and cost no table its trips."""

import json
from pathlib import Path

import pytest

import towns
import trips
from launching import job, odmatch, refuse, succeed

MILE = 1609.344
ZONES = {"origin": 1, "destination": 2}
TRACK = {"track": [[-74.0, 40.7], [-73.9, 40.8]], "eta": 600.0}
FORMATS = ["csv", "jsonl", "msgpack", "parquet", "arrow"]


def copying(name, source="", sink="", to="out.msgpack"):
    return f"msgpacksrc location={name} {source} ! msgpacksink location={to} {sink}"


def read(text, source="strict=true", sink=""):
    Path("table").write_text(text if isinstance(text, str) else json.dumps(text))
    assert succeed(copying("table", source, sink)).warnings == []
    return trips.read()


def column(name, text, source="strict=true"):
    return [trip[name] for trip in read(text, source, f"columns={name}")]


@pytest.mark.parametrize("format_", FORMATS)
def test_cut_trips_read_back_whole(format_):
    towns.write_csv("gps.csv", towns.invent_fixes(3, 1))
    odmatch("trips gps.csv -o cut.msgpack")
    odmatch(f"trips gps.csv -o trips.{format_}")
    succeed(copying(f"trips.{format_}", "strict=true"))
    names = ("track", "times", "driven", "dist")
    wanted = [[trip[name] for name in names] for trip in trips.read("cut.msgpack")]
    assert [[trip[name] for name in names] for trip in trips.read()] == wanted != []


@pytest.mark.parametrize("key", ["trip_distance", "Trip Miles"])
def test_a_meter_counts_miles_and_its_junk_is_missing(key):
    cells = ["2.5", "0", "-1", "", "n/a", "4023", '"1,260"']
    text = f"origin,destination,eta,{key}\n" + "".join(f"1,2,600.5,{cell}\n" for cell in cells)
    assert column("driven", text) == [2.5 * MILE] + [None] * 6
    assert column("eta", text) == [600.5] * 7
    assert "driven" not in read(text)[0]


def test_a_chosen_or_own_key_holds_metres():
    assert column("driven", [ZONES | {"driven": 900, "trip_miles": 2}]) == [900]
    chosen = "fields=driven=trip_distance"
    assert column("driven", [ZONES | {"trip_distance": 900}], chosen) == [900]


def test_moving_is_true_or_false():
    values = [True, False, 1, 0.0, "yes", None, 1834, "house", [1]]
    wanted = [1, 0, 1, 0, 1] + [None] * 4
    assert column("moving", [ZONES | {"moving": value} for value in values]) == wanted
    assert column("moving", "origin,destination,moving\n1,2,True\n1,2,0\n") == [1, 0]
    assert read([ZONES | {"moving": True}])[0]["moving"] == 1


@pytest.mark.parametrize("name", ["times", "moving", "driven"])
@pytest.mark.parametrize("other", ["often", {"a": 1}, ["08:00", "09:00"], [[1], [2]], -7])
@pytest.mark.parametrize("ends", [TRACK, ZONES, {"link_id": [1, 2, 3]}])
def test_another_kind_of_value_changes_nothing(ends, name, other):
    assert read(ends | {name: other}) == read(ends)


@pytest.mark.parametrize("other", [{"times": [3, 4]}, {"moving": True}, {"driven": [1, 2, 3]}])
def test_columns_are_still_columns(other):
    columns = {"origin": [1, 3], "destination": [2, 4]}
    assert read(other | columns) == read(columns)


def test_columns_hold_them_too():
    columns = {"track": [TRACK["track"]], "times": [[0, 9]], "driven": [5], "moving": [True]}
    (trip,) = read(columns)
    assert (trip["times"], trip["driven"], trip["moving"]) == ([0, 9], 5, 1)


def test_a_csv_column_of_such_a_name_has_no_say():
    text = 'origin,destination,moving,times,times,eta\n1,2,"1,5",3,4,1.260\n'
    assert column("eta", text) == [1.26]


@pytest.mark.parametrize("name", ["times", "moving", "driven"])
def test_a_table_may_have_another_type_under_such_a_name(name):
    trips.write("in", [TRACK | {name: ["a", "b"] if name != "times" else True}])
    succeed(copying("in", f"keep={name}", to="in.parquet"))
    assert succeed(copying("in.parquet", "strict=true")).warnings == []
    assert name not in trips.read()[0]
    succeed(copying("in.parquet", f"keep={name}"))
    assert trips.read()[0][name] == trips.read("in")[0][name]


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("driven", "a number of metres"), ("times", "a list of seconds"), ("moving", "true, false")],
)
def test_a_chosen_key_is_checked(name, wanted):
    trips.write("in", [TRACK | {"mine": "much"}])
    error = refuse(copying("in", f"fields={name}=mine strict=true"))
    assert f"mine holds the string 'much', which is not {wanted}" in error


def test_a_folder_may_have_files_with_and_without_them():
    trips.write("days/1", [TRACK])
    trips.write("days/2", [TRACK | {"times": [0, 600], "driven": 9}])
    succeed(copying("days"))
    assert len(trips.read()) == 2


def test_only_a_job_that_wants_them_reads_them():
    invented = towns.invent_traffic(300, 1)
    trips.write("in", [trip | {"trip_miles": 0.5} for trip in invented])
    seen = "tee name=t ! queue ! msgpacksink location=out.msgpack columns=driven t. ! queue"
    succeed(f"msgpacksrc location=in ! {seen} ! etatrain location=model")
    assert trips.read() == [{"driven": 0.5 * MILE}] * 300
    succeed(job("in", "in", source="keep=driven", sink="columns=driven"))
    assert trips.read() == [{"driven": 0.5 * MILE}] * 300
    missing = refuse(job("in", "in", sink="columns=unknown"))
    assert "origin_lat" in missing
    assert "driven" not in missing


def test_training_warns_of_junk_in_driven_and_keeps_the_trip():
    invented = towns.invent_traffic(300, 1)
    invented[7]["driven"] = "far"
    trips.write("in", invented)
    said = odmatch("train in -o model").stderr
    assert "driven holds the string 'far', which is not a number of metres" in said
    assert "bad record" not in said


def test_moving_reaches_a_model():
    trips.write("in", towns.invent_traffic(300, 1))
    odmatch("train in -o model")
    trips.write("asked", [trip | {"moving": True} for trip in towns.invent_traffic(1, 2)])
    succeed(
        "msgpacksrc location=asked route-ends=1 ! etareduce model=model "
        "! msgpacksink location=out.msgpack columns=moving"
    )
    assert trips.read() == [{"moving": 1}]
