"""GPS logs as trackers write them, and what a message suggests for a table it cannot read."""

import random
import re
import uuid
from pathlib import Path

import pytest

from launching import odmatch, succeed
from tables import copy, failure_of, forms, rows_of, write

START = 1_700_000_000


def drive(north=45.7, count=40):
    return [
        {"time": START + 30 * step, "lat": round(north + step / 1000, 3), "lon": 4.8}
        for step in range(count)
    ]


def cut(options="", path="in"):
    return [tuple(row.values()) for row in rows_of(f"trips {path} --columns vehicle,eta {options}")]


@forms
def test_a_log_without_vehicles_is_one_for_each_file(form):
    for folder, north in [("a", 45.7), ("b", 48.1)]:
        Path("logs", folder).mkdir(parents=True)
        write(form, drive(north), f"logs/{folder}/day")
    assert cut(path="logs") == [("logs/a/day", 1170), ("logs/b/day", 1170)]


def test_a_fix_that_lacks_the_vehicle_of_the_others_is_bad():
    write("json", drive(48.1, 100) + [fix | {"vehicle": 7} for fix in drive()])
    assert "100 bad records were skipped" in odmatch("trips in").stderr


@pytest.mark.parametrize("name", ["assetId", "id", "Unit No"])
def test_a_column_that_may_be_the_vehicle_is_asked_about(name):
    write("csv", [fix | {name: car} for car in (1, 2) for fix in drive(45.7 + car / 1e4)])
    assert f"vehicle={name}" in failure_of("trips in")
    assert cut(f"--fields 'vehicle={name}'") == [(1, 1170), (2, 1170)]


def test_a_spreadsheets_day_numbers_are_no_times():
    write("csv", [fix | {"time": 25569 + fix["time"] / 86400} for fix in drive()])
    assert "time seems to count days" in failure_of("trips in")


def test_days_in_any_order_are_one_vehicle():
    write(
        "csv", [fix | {"time": fix["time"] + 86400 * day} for day in (2, 0, 1) for fix in drive()]
    )
    assert cut() == [("in", 1170)] * 3


def test_a_header_that_comes_alone_waits_for_its_rows():
    write("csv", [fix | {"id": step} for step, fix in enumerate(drive())])
    succeed("filesrc location=in blocksize=5 ! tripparse ! tripcut ! msgpacksink location=out.csv")
    assert len(Path("out.csv").read_text().splitlines()) == 2


def test_titles_may_stand_above_rows_without_a_header():
    rows = "".join(f"{fix['lat']},4.8,0,{fix['time']}\n" for fix in drive())
    Path("in").write_text(f"Some trajectory\nWGS 84\n0,2,255,My Track,0\n0\n{rows}")
    assert cut("--header lat,lon,zero,time") == [("in", 1170)]
    Path("in").write_text(f"45.6,4.8\n{rows}")
    assert "expected 4 cells" in failure_of("trips in --header lat,lon,zero,time")


def test_a_log_that_is_taken_for_trips_is_told_to_be_cut():
    write("csv", drive())
    assert "cut them into trips with odmatch trips" in failure_of("info in")


def test_a_rows_own_number_is_not_the_vehicle():
    write(
        "csv",
        [
            fix | {"id": step, "dgpsid": "", "valid": 1, "cardinal": "N"}
            for step, fix in enumerate(drive())
        ],
    )
    assert cut() == [("in", 1170)]


@forms
@pytest.mark.parametrize("order", ["time", "who"])
def test_a_fleet_is_not_taken_for_one_vehicle(form, order):
    fixes = [fix | {"who": car} for car in (1, 2) for fix in drive(45 + car)]
    write(form, sorted(fixes, key=lambda fix: fix[order]))
    assert "jump about in place or time as those of several do" in failure_of("trips in")
    assert cut("--fields vehicle=who") == [(1, 1170), (2, 1170)]


@forms
@pytest.mark.parametrize("levels", [[0, 1, 2, 3], ["EMPTY", "MANY_SEATS_AVAILABLE"]])
def test_a_level_of_crowding_is_no_hired_flag(form, levels):
    write(
        form, [fix | {"occupancy": levels[n // 10 % len(levels)]} for n, fix in enumerate(drive())]
    )
    assert "fields=occupied= to cut at stops" in failure_of("trips in")
    assert cut("--fields occupied=") == [("in", 1170)]


@forms
def test_a_fix_may_be_a_point_with_a_date_and_a_clock(form):
    write(
        form,
        [
            {"date": "13/04/2024", "time": f"8:{n:02}", "geometry": f"POINT (4.8 {fix['lat']})"}
            for n, fix in enumerate(drive())
        ],
    )
    assert cut() == [("in", 39 * 60)]


@pytest.mark.parametrize("mark", [" ", "   ", "|", " | "])
@pytest.mark.parametrize("title", [None, "", "The time lat lon of my van\nin 2024 and 2025\n"])
def test_spaces_and_bars_part_cells(mark, title):
    lines = [mark.join(['"my van"', *map(str, fix.values())]) + " \n" for fix in drive()]
    header = "" if title is None else title + mark.join(["vehicle", "time", "lat", "lon"]) + "\n"
    Path("in").write_text(header + "".join(lines))
    assert cut("" if header else "--header vehicle,time,lat,lon") == [("my van", 1170)]


def test_a_title_with_spaces_is_not_the_header():
    Path("in").write_text(
        "Trips by origin and destination\nMay 2024\norigin,destination,eta\n1,2,60\n"
    )
    assert rows_of("match in --history in --columns eta") == [{"eta": 60}]


@forms
def test_a_letter_gives_the_hemisphere(form):
    write(form, [fix | {"N/S": "S", "E/W": "E"} for fix in drive()])
    assert rows_of("trips in")[0]["track"][0] == [4.8, -45.7]
    write(form, [fix | {"lon": -4.8, "NS": "n", "EW": "West"} for fix in drive()])
    assert rows_of("trips in")[0]["track"][0] == [-4.8, 45.7]


def test_a_chosen_point_wins_over_columns_in_metres():
    write(
        "csv",
        [
            {"time": fix["time"], "x": 4e5, "y": 5e6, "wkt": f"POINT (4.8 {fix['lat']})"}
            for fix in drive()
        ],
    )
    assert "name any column of points in fields" in failure_of("trips in")
    assert cut("--fields point=wkt") == [("in", 1170)]


def test_older_mds_telemetry_has_its_place_under_gps():
    fixes = [{"timestamp": fix["time"], "gps": {"lat": fix["lat"], "lng": 4.8}} for fix in drive()]
    write("json", [{"data": fixes}])
    assert cut() == [("in", 1170)]


def test_a_wrapper_of_fixes_with_unknown_keys_is_not_blamed_for_its_time():
    fixes = [{"time": fix["time"], "up": fix["lat"], "across": 4.8} for fix in drive()]
    write("json", [{"locations": fixes}])
    assert "lat=KEY,lon=KEY" in failure_of("trips in --fields time=time")
    assert cut("--fields lat=up,lon=across") == [("in", 1170)]


def test_the_advice_on_a_header_goes_by_the_rows():
    Path("in").write_text("Some trajectory\n0,2,255,My Track,0\n45.7,4.8,9\n45.8,4.8,39\n")
    assert "name its 3 columns" in failure_of("trips in")
    write("csv", [{"01 - From Station ID": 1, "02 - To Station ID": 2}])
    assert "origin=01 - From Station ID" in failure_of("info in")


# ---- Suggestions ----


def suggestion(line, columns):
    dice = random.Random(1)
    write("csv", [{name: make(dice) for name, make in columns.items()} for _ in range(50)])
    error = failure_of(line)
    found = re.search(r"perhaps it is read by fields='?(.*?)'?; the columns", error)
    return found and dict(pair.split("=") for pair in found[1].split(","))


def latitude(dice):
    return round(dice.uniform(-1.4, -1.2), 5)


def moment(dice):
    return f"2024-01-{dice.randint(10, 28)} 08:{dice.randint(10, 59)}"


def zone(dice):
    return dice.randint(1, 28)


def unique(dice):
    return uuid.UUID(int=dice.getrandbits(128))


def test_a_day_of_the_month_and_a_uuid_are_no_ends():
    columns = {"Pickup - Day of Month": zone, "Arrival - Day of Month": zone, "route_id": unique}
    assert suggestion(copy(), columns | {"from_key": unique, "to_key": unique}) is None
    points = dict.fromkeys(["Lat from", "Long from", "Lat to", "Long to"], latitude)
    assert suggestion(copy(), columns | points) == dict(
        zip(["origin_lat", "origin_lon", "destination_lat", "destination_lon"], points, strict=True)
    )


def test_values_choose_among_names():
    columns = {
        "from_stop_name": lambda dice: f"Stop {zone(dice)}",
        "from_stop": zone,
        "to_stop": zone,
        "begin_timezone": lambda _: "CET",
        "begin_day": lambda dice: f"{dice.randint(13, 28)}.01.2024",
        "begin_hour": lambda dice: f"{dice.randint(0, 23)}:30",
    }
    assert suggestion(copy(), columns) == {
        "depart": "begin_day+begin_hour",
        "origin": "from_stop",
        "destination": "to_stop",
    }


def test_levels_are_no_zones_and_addresses_no_points():
    assert suggestion(copy(), {"start_soc": zone, "end_soc": zone}) is None
    columns = dict.fromkeys(
        ["pickup_location", "dropoff_location"], lambda dice: f"Pier {zone(dice)}"
    )
    assert suggestion(copy(), columns) == dict(zip(["origin", "destination"], columns, strict=True))


def test_a_line_is_found_under_any_name():
    line = {"weg": lambda dice: f"LINESTRING (36.8 {latitude(dice)}, 36.9 -1.3)"}
    assert suggestion(copy(), line | {"shape_leng": zone}) == {"track": "weg"}


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (["uploadTime", "positionTime"], {"time": "positionTime"}),
        (["logTime", "gpsDate"], {"time": "gpsDate"}),
        (["received_at"], None),
        (["timeA", "timeB"], None),
    ],
)
def test_the_time_of_a_fix_is_suggested_only_if_it_is_plain(times, expected):
    columns = {"vehicle": zone, "lat": latitude, "lon": latitude} | dict.fromkeys(times, moment)
    assert suggestion("trips in", columns) == expected
