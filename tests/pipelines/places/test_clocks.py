"""Clock times and instants are never mixed without a zone, and an unset zone yields."""

import json
from datetime import datetime
from pathlib import Path

import pytest

import towns
import trips
from launching import odmatch, refuse, succeed
from towns import NEW_YORK, clock_of

ZONED = f"--timezone {NEW_YORK}"
ASKS_FOR_ZONE = "timezone=America/New_York"
LATER = trips.FIRST_DEPARTURE + 100 * trips.HOUR


def by_clock(rows):
    return [row | {"depart": clock_of(row["depart"], NEW_YORK)} for row in rows]


def output(line):
    outcome = odmatch(line)
    assert outcome.stderr == ""
    return outcome.stdout


def assert_asks_for_zone(line):
    outcome = odmatch(line, status=1)
    assert "clock times without a zone" in outcome.stderr
    assert ASKS_FOR_ZONE in outcome.stderr


@pytest.fixture(autouse=True)
def _town():
    past = [trips.without(t, "order_id") for t in towns.invent_traffic(600, 1, "zones")]
    asked = towns.invent_traffic(200, 2, "zones", start=LATER, hours=24)
    for name, rows in (("past", past), ("asked", asked)):
        trips.write(name, rows)
        trips.write(f"{name}.clock", by_clock(rows))
    Path("places.csv").write_text("id\n1\n2\n")


def test_a_model_of_clock_times_takes_the_zone_later():
    odmatch("train past.clock -o plain.model")
    odmatch(f"train past.clock {ZONED} -o zoned.model")
    assert "it has clock times" in output("info plain.model").decode()
    wanted = output("match asked --model zoned.model")
    assert output("match asked.clock --model plain.model") == wanted
    assert_asks_for_zone("match asked --model plain.model")
    assert output(f"match asked --model plain.model {ZONED}") == wanted
    for line in (
        "score asked",
        f"matrix places.csv --depart {LATER}",
        "explain asked --id 2000007",
    ):
        assert_asks_for_zone(f"{line} --model plain.model")
        assert output(f"{line} --model plain.model {ZONED}") == output(
            f"{line} --model zoned.model"
        )
    assert_asks_for_zone("matrix places.csv --depart now --model plain.model")
    odmatch(f"save past {ZONED} -o zoned.odm")
    assert output("match asked --model plain.model --history zoned.odm") == output(
        "match asked --model zoned.model --history zoned.odm"
    )


def test_a_model_of_instants_needs_a_zone_for_clock_times():
    odmatch("train past -o plain.model")
    assert_asks_for_zone("match asked.clock --model plain.model")
    assert_asks_for_zone("matrix places.csv --model plain.model --depart 2020-08-24T08:00")
    wanted = output("match asked --model plain.model")
    assert output(f"match asked.clock --model plain.model {ZONED}") == wanted


@pytest.mark.parametrize("rule", ["--neighbours past", "--same hour"])
@pytest.mark.parametrize("is_saved", [False, True])
def test_a_history_of_clock_times_takes_the_zone_later(rule, is_saved):
    held = "past.clock"
    if is_saved:
        odmatch(f"save past.clock {rule} -o {(held := 'plain.odm')}")
    assert_asks_for_zone(f"match past --history {held} {rule}")
    wanted = output(f"match past --history past {rule} {ZONED}")
    assert output(f"match past --history {held} {rule} {ZONED}") == wanted
    assert output(f"match past.clock --history {held} {rule}") == wanted


def test_times_that_decide_nothing_may_differ():
    assert output("match asked.clock --history past") == output("match asked --history past")


def test_a_history_without_a_zone_yields_to_the_models():
    odmatch(f"train past {ZONED} -o zoned.model")
    line = "match asked.clock --model zoned.model --neighbours past --max-age 2d"
    line += " --columns depart,matches"
    wanted = output(f"{line} --history past {ZONED}")
    for name in ("past", "past.clock"):
        odmatch(f"save {name} -o plain.odm")
        assert output(f"{line} --history plain.odm") == wanted
    odmatch("save past --same hour -o hours.odm")
    said = odmatch("match asked --model zoned.model --history hours.odm", status=2).stderr
    assert "save it again" in said


@pytest.mark.parametrize(
    "line",
    [
        "train past asked.clock -o out",
        "save past asked.clock -o out",
        "features past asked.clock --ages 1h -o out",
        "backtest past asked.clock -o out",
        "match past asked.clock --learn --save-history out",
        "match asked --history past --history past.clock --neighbours past -o out",
    ],
)
def test_one_job_does_not_take_both_kinds(line):
    assert_asks_for_zone(line)
    assert not Path("out").exists()
    odmatch(f"{line} {ZONED}")


@pytest.mark.parametrize("size", [0, 1, 7])
def test_one_odd_row_is_found_at_any_batch_size(size):
    rows = trips.read("past")
    trips.write("odd", [*rows[:300], *by_clock(rows[300:301]), *rows[301:]])
    error = refuse(f"msgpacksrc location=odd batch-size={size} ! etatrain location=out.msgpack")
    assert ASKS_FOR_ZONE in error


def test_an_arrival_of_the_other_kind_gives_no_eta():
    trip = {
        "origin": 1,
        "destination": 2,
        "depart": "2020-08-01 08:00",
        "arrive": "2020-08-01T12:10Z",
    }
    trips.write("odd", [trip, trip | {"arrive": "2020-08-01 08:10"}])
    assert "only one of its depart and its arrive has a zone" in odmatch("info odd").stderr
    rows = output(f"match odd --history past --columns eta {ZONED}").splitlines()
    assert [json.loads(row)["eta"] for row in rows] == [600, 600]


def test_trips_that_are_cut_from_clock_times_stay_so():
    fixes = towns.invent_fixes(6, 1)
    trips.write(
        "gps", clocked := [fix | {"time": clock_of(fix["time"], NEW_YORK)} for fix in fixes]
    )
    succeed("msgpacksrc location=gps ! tripcut ! etatrain location=cut.model")
    assert "it has clock times" in output("info cut.model").decode()
    trips.write("gps", clocked + fixes)
    assert_asks_for_zone("trips gps")


@pytest.mark.parametrize("depart", ["0800", "8", "1e30", "-1e11", "nan", "inf"])
def test_a_typed_time_is_checked(depart):
    odmatch("train past -o plain.model")
    line = f"matrix places.csv --model plain.model --depart={depart}"
    assert "2020-08-24T0" in odmatch(line, status=2).stderr


def test_a_simulation_may_count_from_zero():
    trips.write("past", [t | {"depart": t["depart"] % 10**6} for t in trips.read("past")])
    odmatch("train past -o plain.model")
    output("matrix places.csv --model plain.model --depart 28800")


@pytest.mark.parametrize(
    ("field", "value"), [("depart", 1e30), ("depart", -7e10), ("eta", 1e30), ("simple_eta", 1e16)]
)
def test_a_time_out_of_range_is_a_bad_value(field, value):
    trips.write("odd", [{"origin": 1, "destination": 2, field: value}])
    outcome = odmatch(f"match odd --history past --columns {field}")
    assert (json.loads(outcome.stdout), f"{field} holds" in outcome.stderr) == ({field: None}, True)


def test_the_last_second_is_in_range():
    trips.write("odd", [{"origin": 1, "destination": 2, "depart": "9999-12-31T23:59:59Z"}])
    found = json.loads(odmatch("match odd --history past --columns depart").stdout)["depart"]
    assert found == datetime.fromisoformat("9999-12-31T23:59:59+00:00").timestamp()


@pytest.mark.parametrize("option", ["--save-every", "--min-age", "--cell"])
def test_a_setting_out_of_range_is_refused(option):
    line = f"match asked --learn --neighbours past --save-history out {option} 1e30"
    assert "out of range" in odmatch(line, status=2).stderr


def test_an_old_history_that_does_not_say_its_kind_is_not_guessed_at():
    old = Path(__file__).parents[2] / "data" / "history-v2-routes.odmh"
    line = f"match {old.with_name('history-v1.msgpack')} --neighbours past --history"
    assert "timezone=UTC" in odmatch(f"{line} {old} {ZONED}", status=2).stderr
    odmatch(f"save {old} --timezone UTC -o copy")
    assert odmatch(f"{line} copy {ZONED}").stdout == odmatch(f"{line} {old}").stdout


def test_clock_times_are_not_split_at_an_instant_or_called_utc():
    assert_asks_for_zone("backtest past.clock --split 2020-08-02T00:00Z")
    for line in ("backtest past.clock", "info past.clock"):
        assert b"UTC" not in odmatch(line).stdout
        assert b"UTC" in odmatch(line.replace(".clock", "")).stdout
