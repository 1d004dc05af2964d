"""Which rows are evidence for adapt, and for whom."""

import pytest

import towns
import trips
from launching import odmatch
from trips import FIRST_DEPARTURE, HOUR

LATER = FIRST_DEPARTURE + 84 * HOUR
JAM = [
    trip | {"eta": 1.5 * trip["eta"]} for trip in towns.invent_traffic(200, 2, "points", LATER, 1)
]
ASKED = JAM[0] | {"eta": None, "depart": LATER + HOUR}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapt")
    trips.write(folder / "history", towns.invent_traffic(3000, 1))
    odmatch(f"train history --timezone {towns.NEW_YORK} -o model", cwd=folder)
    return folder / "model"


def factors(model, rows):
    """By which adapt changes each estimate."""
    trips.write("asked", rows)
    found = []
    for options in ("", "--adapt"):
        odmatch(f"match asked --model {model} {options} -o out.msgpack")
        found.append([row["estimate"] for row in trips.read()])
    return [adapted / plain for plain, adapted in zip(*found, strict=True)]


@pytest.mark.parametrize(
    "told",
    [
        [trip | {"eta": 2 * trip["eta"]} for trip in JAM[:3]],
        [JAM[0]] * 50,
        [{name: value for name, value in JAM[0].items() if name != "order_id"}] * 50,
        [JAM[0] | {"depart": LATER - n * JAM[0]["eta"]} for n in reversed(range(50))],
        [trip | {"moving": 1} for trip in JAM],
    ],
    ids=["three trips", "one resent", "without an id", "one vehicle", "moving"],
)
def test_what_moves_nothing(model, told):
    assert factors(model, [*told, ASKED])[-1] == 1


def test_a_jam_corrects_a_vehicle_under_way(model):
    assert factors(model, [*JAM, ASKED | {"moving": 1}])[-1] > 1.3


def test_stray_dates_do_no_harm(model):
    strays = [JAM[0] | {"depart": LATER + years * 9000 * HOUR} for years in (-15, 60)]
    mixed = [row for trip in JAM for row in (trip, *strays)]
    wanted = factors(model, [*JAM, ASKED])[-1]
    assert factors(model, [*mixed, ASKED])[-1] == pytest.approx(wanted, rel=0.02)


def test_a_driver_who_turns_slow_is_followed_alone():
    def with_drivers(rows):
        return [trip | {"driver": f"d{n % 20}", "firm": "ours"} for n, trip in enumerate(rows)]

    trips.write("history", with_drivers(towns.invent_traffic(3000, 1)))
    odmatch(f"train history --timezone {towns.NEW_YORK} --inputs firm,driver -o model")
    rows = with_drivers(towns.invent_traffic(600, 2, start=LATER, hours=8))
    for trip in rows[::20]:
        trip["eta"] *= 1.4
    last = factors("model", rows)[-20:]
    assert last[0] > 1.25
    assert last[1:] == [pytest.approx(1, abs=0.1)] * 19
    whole = trips.read()
    odmatch("match asked --model model --adapt --batch-size 7 --threads 1 -o out.msgpack")
    assert trips.read() == whole
