"""With no options, the service keeps its kinds of ends and of times, and learns a trip once."""

import time

import pytest

import towns
import trips
from launching import odmatch
from serving import serving, train
from towns import NEW_YORK, clock_of

LATER = trips.FIRST_DEPARTURE + 200 * trips.HOUR
PAIR = {"origin": 1, "destination": 2}
POINTS = dict(zip(towns.COORDINATES, (40.75, -73.98, 40.76, -73.97), strict=True))
TABLE = "/table/v1/driving/-73.98,40.75;-73.97,40.76"


def row_of(service, trip):
    status, rows = service.ask("/trips", trip)
    assert status == 200, rows
    return rows[0]


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_resent_trip_is_learnt_once(has_ids):
    slow = [POINTS | {"depart": LATER - n, "eta": 900} for n in range(20)]
    slow = [trip | {"order_id": n} if has_ids else trip for n, trip in enumerate(slow)]
    query, options = (
        POINTS | {"depart": LATER + 1000},
        f"--model {train('model')} --adapt --learn --state state",
    )
    with serving(options) as service:
        before = row_of(service, query)
        service.ask("/trips", slow)
        once = row_of(service, query)
        assert (once["matches"], once["estimate"] > before["estimate"]) == (20, True)
        service.ask("/trips", slow * 3)
        assert row_of(service, query) == once
        assert service.stop() == 0
    with serving(options) as service:
        service.ask("/trips", slow)
        assert row_of(service, query)["matches"] == 20


def test_no_learnt_trip_locks_out_the_models_kind():
    options = f"--model {train('model')} --learn --state state"
    for count in (1, 2):
        with serving(options) as service:
            row_of(service, POINTS | PAIR | {"depart": LATER + count, "eta": 700})
            row = row_of(service, POINTS)
            assert (row["basis"], row["matches"], service.stop()) == ("model", count, 0)


def test_a_state_of_another_kind_does_not_either():
    with serving("--learn --state state") as service:
        row_of(service, PAIR | {"depart": LATER, "eta": 700})
        assert service.stop() == 0
    with serving(f"--model {train('model')} --learn --state state") as service:
        assert row_of(service, POINTS)["basis"] == "model"


def test_a_history_without_a_zone_yields_to_the_model():
    odmatch(f"save {train('model')}.trips -o saved")
    with serving("--model model --history saved --columns depart") as service:
        assert row_of(service, POINTS | {"depart": clock_of(LATER, NEW_YORK)})["depart"] == LATER


def test_a_model_of_clock_times_is_not_asked_about_now():
    town = towns.invent_traffic(3000, 1)
    trips.write("town", [trip | {"depart": clock_of(trip["depart"], NEW_YORK)} for trip in town])
    odmatch("train town -o plain")
    with serving(f"--model {train('zoned')}") as service:
        wanted = service.ask(f"{TABLE}?depart={LATER}"), row_of(service, POINTS | {"depart": LATER})
    with serving("--model plain") as service:
        for status, reply in (
            service.ask("/trips", POINTS),
            service.ask(TABLE),
            service.ask("/trips", POINTS | {"depart": LATER}),
        ):
            assert (status, "timezone" in reply["message"]) == (400, True)
        assert (
            service.ask(f"{TABLE}?depart={clock_of(LATER, NEW_YORK).replace(' ', 'T')}")
            == wanted[0]
        )
    with serving(f"--model plain --timezone {NEW_YORK}") as service:
        found = service.ask(f"{TABLE}?depart={LATER}"), row_of(service, POINTS | {"depart": LATER})
        assert found == wanted


@pytest.mark.parametrize("options", ["--neighbours past", "--state state"])
def test_a_trip_with_the_other_kind_of_time_is_refused_alone(options):
    trip = PAIR | {"depart": LATER, "eta": 700}
    odd = trip | {"depart": clock_of(LATER, NEW_YORK)}
    with serving(f"--learn {options}") as service:
        assert service.ask("/trips", [odd] * 600 + [trip])[0] == 400
        row_of(service, trip)
        status, reply = service.ask("/trips", odd)
        assert (status, "timezone" in reply["message"]) == (400, True)
        assert row_of(service, PAIR | {"depart": LATER + 9000})["matches"] == 1
        assert service.stop() == 0


def test_without_a_model_a_stray_first_trip_decides_nothing():
    with serving("--learn") as service:
        row_of(service, PAIR | {"eta": 700})
        counts = [row_of(service, POINTS | {"eta": 700 + n})["matches"] for n in range(4)]
        assert counts[1:] == [1, 2, 3]
        service.ask("/trips", [POINTS | {"eta": 700}] * 1000)
        assert service.ask("/trips", PAIR)[0] == 400


def test_a_depart_that_cannot_be_read_is_not_now():
    with serving(f"--model {train('model')} --columns depart") as service:
        asked = [POINTS | {"depart": when} for when in ("after lunch", 1e30, "now", None)]
        found = [row["depart"] for row in service.ask("/trips", asked)[1]]
        assert found[:2] == [None, None]
        assert found[2] == found[3] == pytest.approx(time.time(), abs=600)


def test_a_date_that_reads_two_ways_needs_its_order():
    model, asked = train("model"), [POINTS | {"depart": "06/01/2008 08:00"}]
    with serving(f"--model {model} --columns depart") as service:
        status, answer = service.ask("/trips", asked)[:2]
        assert status == 400
        assert "date-order" in str(answer)
    with serving(f"--model {model} --columns depart --date-order dmy") as service:
        both = [*asked, POINTS | {"depart": "2008-01-06 08:00"}]
        day_first, iso = (row["depart"] for row in service.ask("/trips", both)[1])
        assert day_first == iso is not None


def test_a_history_in_utc_yields_to_the_model_too():
    odmatch(f"save {train('model')}.trips --timezone UTC -o saved")
    with serving("--model model --history saved --columns depart") as service:
        assert row_of(service, POINTS | {"depart": clock_of(LATER, NEW_YORK)})["depart"] == LATER
