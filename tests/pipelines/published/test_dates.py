"""Dates with the day or the month first, and dates whose clock has a column of its own."""

import gzip
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

import trips
from launching import odmatch, succeed
from tables import column, copy, failure_of, forms, rows_of, write

ZONES = {"origin": 1, "destination": 2}


def unix(*parts):
    return datetime(*parts, tzinfo=timezone.utc).timestamp()


def write_departs(form, departs):
    write(form, [ZONES | {"eta": 600, "depart": depart} for depart in departs])


@forms
@pytest.mark.parametrize(
    "spelling",
    [
        "%m/%d/%Y %I:%M:%S %p",
        "%-m/%-d/%Y %-H:%M",
        "%-m/%-d/%y %-I:%M %p",
        "%-m/%-d/%Y, %-I:%M:%S\u202f%p",
        "%m-%d-%Y %H:%M:%S.000",
        "%d/%m/%Y %H:%M",
        "%d.%m.%Y %H:%M:%S",
        "%d. %m. %Y %H:%M",
        "%d-%m-%YT%H:%M:%SZ",
        "%d/%m/%Y %H:%M +00:00",
        "%d-%b-%y %H:%M",
        "%A, %B %-d, %Y %-I:%M %p",
    ],
)
def test_a_later_date_settles_the_order(form, spelling):
    times = [datetime(2024, 3, day, hour, 5) for day, hour in [(3, 0), (4, 12), (13, 17), (5, 9)]]
    write_departs(form, [time.strftime(spelling) for time in times])
    assert column("depart") == [unix(*time.timetuple()[:5]) for time in times]


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_last_row_of_a_large_file_settles_it(threads, pack):
    rows = "1,2,600,03/04/2024 08:01\n" * 400_000 + "1,2,600,03/14/2024 08:01\n"
    Path("in").write_bytes(pack(f"origin,destination,eta,depart\n{rows}".encode()))
    succeed(
        f"msgpacksrc location=in threads={threads} ! msgpacksink location=out.csv columns=depart"
    )
    departs = Path("out.csv").read_text().split()[1:]
    assert len(departs) == 400_001
    assert set(map(float, departs[:-1])) == {unix(2024, 3, 4, 8, 1)}


def test_each_file_has_its_own_order():
    Path("days").mkdir()
    for name, last in [("a", "13/04/2024 8:01"), ("b", "04/13/2024 8:01")]:
        write_departs("csv", ["03/04/2024 8:01", last])
        Path("in").rename(f"days/{name}")
    assert column("depart", path="days")[::2] == [unix(2024, 4, 3, 8, 1), unix(2024, 3, 4, 8, 1)]


def test_an_arrival_settles_the_departures():
    write("csv", [ZONES | {"depart": "12/04/2024 23:55", "arrive": "13/04/2024 00:05"}])
    assert column("eta") == [600]


@forms
@pytest.mark.parametrize("dates", [["3/4/2017 6:10", "5/4/2017 6:10"], ["13/04/17 6:10"] * 2])
def test_an_order_that_nothing_settles_is_asked_for(form, dates):
    write_departs(form, dates)
    assert f"record 0 (byte {31 * (form == 'csv')}): depart holds the string '{dates[0]}'" in (
        error := failure_of(copy())
    )
    assert "set date-order=dmy if the day is first" in error
    day = int(dates[0].split("/")[0])
    assert column("depart", "--date-order dmy")[0] == unix(2017, 4, day, 6, 10)


def test_the_given_order_also_holds_for_a_history():
    write_departs("csv", ["3/4/2017 6:10", "3/5/2017 6:10"])
    line = "match in --history in --neighbours past --max-age 2d --columns matches --date-order"
    assert rows_of(f"{line} mdy") == [{"matches": 0}, {"matches": 1}]
    assert rows_of(f"{line} dmy") == [{"matches": 0}, {"matches": 0}]


def test_both_orders_in_one_file_are_an_error():
    write_departs("csv", ["03/04/2024 8:01", "13/04/2024 8:01", "04/13/2024 8:01"])
    assert "record 2 " in failure_of(copy())
    assert "1 record was read without" in odmatch(copy("--date-order dmy")).stderr


def test_a_pipe_and_a_message_are_settled_by_what_is_in_hand():
    write_departs("csv", ["03/04/2024 8:01"] * 30 + ["13/04/2024 8:01"])
    assert column("depart", path="-", stdin=Path("in").read_bytes())[0] == unix(2024, 4, 3, 8, 1)
    write_departs("json", ["03/04/2024 8:01"] * 9000 + ["13/04/2024 8:01"])
    succeed(
        "filesrc location=in blocksize=9000000 ! tripparse framed=true "
        "! msgpacksink location=out.msgpack"
    )
    assert trips.read()[0]["depart"] == unix(2024, 4, 3, 8, 1)


def test_a_history_is_told_which_of_its_times_is_unreadable():
    write("csv", [ZONES | {"started_at": "yesterday", "ended_at": "2024-01-01 08:00"}])
    assert "started_at holds the string 'yesterday'" in failure_of("save in -o h.odm")


# ---- A date and a clock ----

START, END = datetime(2024, 3, 13, 23, 50), datetime(2024, 3, 14, 0, 10)


@forms
@pytest.mark.parametrize(
    ("names", "options"),
    [
        ("start_date,start_time,end_date,end_time", ""),
        ("Pickup Date,Pickup Time,Dropoff Date,Dropoff Time", ""),
        ("date,start_time,other,end_time", ""),
        ("departure,departure_time,arrival_date,arrival_time", ""),
        ("a,b,c,d", "--fields depart=a+b,arrive=c+d"),
    ],
)
@pytest.mark.parametrize(("date", "clock"), [("%F", "%T"), ("%m/%d/%Y", "%-I:%M %p")])
def test_a_date_and_a_clock_are_joined(form, names, options, date, clock):
    cells = [time.strftime(part) for time in (START, END) for part in (date, clock)]
    write(form, [ZONES | dict(zip(names.split(","), cells, strict=True))])
    rows = rows_of(copy(f"--columns depart,eta --timezone Europe/Paris {options}"))
    assert rows == [{"depart": unix(2024, 3, 13, 22, 50), "eta": 1200}]


def test_a_chosen_clock_may_count_hours_and_is_never_taken_for_midnight():
    write("csv", [ZONES | {"eta": 60, "day": 20240313, "hour": hour} for hour in (7, "", "25:30")])
    expected = [unix(2024, 3, 13, 7), None, unix(2024, 3, 14, 1, 30)]
    rows = rows_of("match in --history in --columns depart --fields depart=day+hour")
    assert [row["depart"] for row in rows] == expected
    assert "the key 'our'" in odmatch(copy("--fields depart=day+our"), status=2).stderr


def test_digits_beside_a_date_are_not_seconds_of_1970():
    write("csv", [ZONES | {"eta": 60, "date": "2024-03-01", "start_time": "0830"}])
    assert "not a date and a clock" in odmatch("match in --history in").stderr


def test_a_name_with_a_plus_is_still_one_column():
    write("csv", [ZONES | {"eta": 60, "time (UTC+1)": START}])
    assert column("depart", "--fields 'depart=time (UTC+1)'") == [unix(2024, 3, 13, 23, 50)]


@forms
def test_a_date_beside_a_whole_time_or_alone_is_passed_over(form):
    write(form, [ZONES | {"eta": 60, "date": "3/4/2017", "depart": str(START)}])
    assert column("depart") == [unix(2024, 3, 13, 23, 50)]
    write(form, [ZONES | {"eta": 60, "date": "3/4/2017"}])
    assert rows_of("match in --history in --columns depart") == [{"depart": None}]


def test_a_clock_a_little_before_the_departure_is_not_on_the_next_day():
    earlier = (START - timedelta(minutes=1)).strftime("%T")
    write("csv", [ZONES | {"depart": START, "arrive": clock} for clock in ("23:59", earlier)])
    assert "it ends before it starts" in odmatch(copy()).stderr


@pytest.mark.parametrize("name", ["start_hour", "Time"])
def test_a_date_is_not_midnight_while_its_clock_is_unread(name):
    write("csv", [ZONES | {"eta": 600, "start_date": "2023-03-10", name: "02:58"}])
    assert f"depart=start_date+{name}," in failure_of(copy())
    assert column("depart", f"--fields depart=start_date+{name}") == [unix(2023, 3, 10, 2, 58)]
    write("csv", [ZONES | {"eta": 600, "start_date": "2023-03-10 00:00", name: "00:00"}])
    assert column("depart") == [unix(2023, 3, 10)]


@forms
@pytest.mark.parametrize("day", ["1899-12-30", "12/30/1899", "1899-12-31", "1900-01-01"])
def test_a_clock_may_stand_on_the_first_day_of_a_spreadsheet(form, day):
    write(form, [ZONES | {"eta": 600, "start_date": "2023-03-10", "start_time": f"{day} 02:58:00"}])
    assert column("depart") == [unix(2023, 3, 10, 2, 58)]
