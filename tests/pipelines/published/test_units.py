"""Durations and distances in other units than seconds and metres."""

from pathlib import Path

import pytest

from launching import odmatch, succeed
from tables import column, copy, failure_of, forms, rows_of, write

START = 1_700_000_001


def ride(number, duration, seconds, name="duration"):
    depart = START + 7 * number
    arrive = seconds and depart + seconds
    return {"origin": 1, "destination": 2, "depart": depart, "arrive": arrive, name: duration}


@forms
@pytest.mark.parametrize("unit", [1, 60, 1e-3, 1e-9])
def test_a_duration_takes_the_unit_that_its_times_show(form, unit):
    etas = [120, 900, 1800, 600, 60]
    spans = [131, 890, 1800, None, 3600]
    rides = zip(etas, spans, strict=True)
    write(form, [ride(n, round(eta / unit), span) for n, (eta, span) in enumerate(rides)])
    assert column("eta") == etas


def test_rows_far_from_any_evidence_have_the_unit_of_the_file():
    rides = [ride(n, 10, 600 if n < 50 else None) for n in range(500_000)]
    write("csv", rides)
    succeed("msgpacksrc location=in threads=4 ! msgpacksink location=out.csv columns=eta")
    assert set(map(float, Path("out.csv").read_text().split()[1:])) == {600}


def test_times_that_are_rounded_or_only_dates_change_nothing():
    write("csv", [ride(0, 15, 900), ride(1, 840, 900), ride(2, 1000, 900)])
    assert column("eta") == [15, 840, 1000]
    write("csv", [ride(0, 15, 900, "Trip Seconds")])
    assert column("eta") == [15]
    days = [ride(n, 1400, 0) for n in range(3)]
    write("csv", [day | {"depart": "2024-03-01", "arrive": "2024-03-02"} for day in days])
    assert rows_of("match in --history in --columns eta") == [{"eta": 1400}] * 3


def test_minutes_beside_times_in_quarters_of_an_hour():
    write("csv", [ride(0, 4, 0) | {"arrive": START}, ride(1, 6, 900), ride(2, 14, 900)])
    assert column("eta") == [240, 360, 840]


def test_evidence_that_comes_late_counts_in_a_file_and_is_an_error_in_a_pipe():
    write("csv", [ride(n, 10, 600 if n > 20_000 else None) for n in range(20_100)])
    assert set(column("eta")) == {600}
    error = failure_of(copy(path="-"), stdin=Path("in").read_bytes())
    assert "some durations are in s and others in min" in error


@pytest.mark.parametrize("units", [(1, 60), (60, 1)])
def test_two_units_in_one_file_are_an_error(units):
    write("csv", [ride(n, 600 // units[n > 5000], 600) for n in range(5200)])
    assert "some durations are in s and others in min" in failure_of(copy())
    assert set(column("eta", "--fields eta=")) == {600}


def test_a_planners_time_is_not_left_in_minutes():
    write("csv", [ride(0, 20, 1200) | {"simple_eta": 18}])
    assert "as simple_eta=min" in failure_of(copy())
    assert column("simple_eta", "--units simple_eta=min") == [1080]


@forms
def test_units_says_the_rest(form):
    trip = ride(0, 2.5, 9999) | {"simple_eta": 1100, "dist": 1.5, "trip_distance": 2}
    write(form, [trip, trip | {"duration": "00:02:30"}])
    units = "--units eta=min,simple_eta=ms,dist=mi,driven=km"
    rows = rows_of(copy(f"--columns eta,simple_eta,dist,driven {units}"))
    assert rows == [{"eta": 150, "simple_eta": 1.1, "dist": 2414.016, "driven": 2000}] * 2


def test_a_portals_thousands_are_told_by_its_decimals():
    rows = [ride(0, "1,260", None) | {"fare": fare} for fare in ("12", "3.5")]
    write("csv", rows)
    assert column("eta") == [1260, 1260]
    write("csv", [*rows, rows[0] | {"fare": "3,5"}])
    assert "could mark thousands or decimals" in failure_of(copy())


@pytest.mark.parametrize(
    ("name", "cell", "first"),
    [("dist", "3.5", 1260), ("dist", "3,5", 1.26), ("dist", "3", 1.26), ("version", "3.5", 1.26)],
)
def test_semicolons_mean_decimal_commas_until_a_quantity_shows_points(name, cell, first):
    Path("in").write_text(f"origin;destination;depart;eta;{name}\n1;2;9;1,260;4\n1;2;9;70;{cell}\n")
    assert column("eta") == [first, 70]


@pytest.mark.parametrize("form", ["json", "msgpack"])
def test_thousands_that_a_frame_left_as_text_are_told_by_the_times(form):
    write(form, [ride(0, "1,260", 900), ride(1, "12,600.0", 12_600), ride(2, "70", 900)])
    assert column("eta") == [1260, 12_600, 70]
    write(form, [ride(0, "23,500", 1410)])
    assert "if its commas part thousands" in failure_of(copy())


@forms
def test_a_spreadsheets_days_are_told_by_the_times_or_asked_about(form):
    etas = [1380 + 7 * n for n in range(10)]
    write(form, [ride(n, float(f"{eta / 86400:.15g}"), eta) for n, eta in enumerate(etas)])
    assert column("eta") == etas
    write(form, [ride(n, eta / 86400, None) for n, eta in enumerate(etas)])
    assert "eta=d for a spreadsheet's days" in failure_of("save in -o h.odm")
    assert column("eta", "--units eta=d") == etas


def test_durations_that_fit_no_unit_are_an_error():
    write("csv", [ride(n, 600 if n % 3 else "1.380", 600 if n % 3 else 1380) for n in range(30)])
    assert "10 durations are far from the time between" in failure_of("save in -o h.odm")
    assert set(column("eta", "--fields eta=")) == {600, 1380}
    assert set(column("eta", "--units eta=s")) == {600, 1.38}


@pytest.mark.parametrize(
    ("field", "key", "unit"),
    [
        ("eta", "Trip Duration Minutes", 60),
        ("eta", "took (min.)", 60),
        ("eta", "elapsedMilliseconds", 1e-3),
        ("eta", "min_duration", 1),
        ("eta", "admin", 1),
        ("simple_eta", "plan_h", 3600),
        ("dist", "length [km]", 1000),
        ("driven", "odometer_miles", 1609.344),
    ],
)
def test_a_chosen_key_may_say_its_unit(field, key, unit):
    write("csv", [{"origin": 1, "destination": 2, "depart": START, "eta": 60, key: 2000}])
    assert column(field, f"--fields '{field}={key}'") == [2000 * unit]
    own = "s" if "eta" in field else "m"
    assert column(field, f"--fields '{field}={key}' --units {field}={own}") == [2000]


def test_a_unit_in_a_name_that_the_times_deny_is_an_error():
    write("csv", [ride(0, 600, 600, "eta_min")])
    assert "far from the time between" in failure_of(copy("--fields eta=eta_min"))
    assert column("eta", "--fields eta=eta_min --units eta=s") == [600]


def test_a_pipe_that_shows_its_metres_late_is_an_error():
    write("csv", [ride(0, 1380, None) | {"trip_distance": n} for n in [20] * 70 + [4860] * 200])
    error = failure_of(copy("--columns driven", "-"), stdin=Path("in").read_bytes())
    assert "in miles and others in metres" in error


def test_a_duration_may_have_letters():
    write("csv", [ride(0, text, None) for text in ["0h 23m 5s", "1h 2min. 3sec.", "90s", "7min"]])
    assert column("eta") == [1385, 3723, 90, 420]
    write("csv", [ride(0, "23m", None)])
    assert "not a number of seconds" in failure_of(copy())


@forms
def test_trip_distance_is_in_metres_where_miles_would_be_too_fast(form):
    metres = [20.5] * 70 + [4860.5] * 200
    write(form, [ride(0, 1380, None) | {"trip_distance": length} for length in metres])
    assert column("driven") == metres
    write(form, [ride(0, 1380, None) | {"trip_distance": length} for length in [2] * 64 + [4860]])
    assert column("driven") == [3218.688] * 64 + [None]


def test_units_also_holds_for_a_history():
    write("csv", [ride(n, 10, None) for n in range(3)])
    (row, *_) = rows_of("match in --history in --units eta=min --columns estimate")
    assert row["estimate"] == pytest.approx(600)


@pytest.mark.parametrize(
    ("units", "words"),
    [
        ("eta=km", "eta takes s, min, h, d, ms, us or ns, not 'km'"),
        ("dist=", "dist takes m, km, mi or ft"),
        ("depart=ms", "where FIELD is eta, simple_eta, dist or driven"),
        ("eta=s,eta=min", "repeats a field"),
    ],
)
def test_a_wrong_unit_is_refused(units, words):
    write("csv", [ride(0, 10, 600)])
    assert words in odmatch(copy(f"--units {units}"), status=2).stderr


@pytest.mark.parametrize("link", ["40:65.5", "a:0.5"])
def test_a_link_with_a_measure_is_no_link(link):
    write("csv", [{"link_id": f"1 {link} 3", "eta": 60}])
    assert "keep only the ids" in failure_of("save in -o h.odm")
