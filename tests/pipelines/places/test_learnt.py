"""What a model learns. Each town hides a truth that only one encoding can find.

Times scatter by a tenth about the truth, so no MAPE can be much below 8.
"""

import json
import math
import random
import statistics
from pathlib import Path

import pytest

import towns
import trips
from asking import answers, mape, share_inside, share_of_total
from launching import odmatch, succeed
from serving import serving
from trips import FIRST_DEPARTURE, HOUR

DAY = 24 * HOUR
WEEK = 7 * DAY


def invent(make_trip, count, seed=0, days=7):
    """Each seed has its own days, after those of the last. `make_trip` gives the true eta."""
    dice, invented = random.Random(seed), []
    for number in range(count):
        depart = FIRST_DEPARTURE + round(days * DAY * (seed + number / count))
        trip = {"depart": depart} | make_trip(dice, depart)
        invented.append(trip | {"eta": trip["eta"] * dice.lognormvariate(0, 0.1)})
    return invented


def train(history, options="", model="m"):
    """Returns its warnings."""
    trips.write(f"{model}.trips", history)
    said = odmatch(f"train {model}.trips -o {model} {options}").stderr
    return [line for line in said.splitlines() if "warning" in line]


def score(model, asked):
    return mape(answers(model, asked), asked)


def medians(model, asked):
    return [row["p50"] for row in answers(model, asked)]


def width(rows):
    return statistics.geometric_mean(row["p90"] / row["p10"] for row in rows)


def without(asked, *names):
    return [{name: trip[name] for name in trip if name not in names} for trip in asked]


def place(east, north):
    """From kilometres."""
    return 10 + north / 111.195, 20 + east / 109.506


def between(start, end):
    return dict(zip(towns.COORDINATES, place(*start) + place(*end), strict=True))


def anywhere(dice, reach=3):
    return dice.uniform(-reach, reach), dice.uniform(-reach, reach)


def plain_trip(dice, _):
    start, end = anywhere(dice), anywhere(dice)
    return between(start, end) | {"eta": 120 + 180 * math.dist(start, end)}


# ---- A town with a river, slow drivers, rain and a rush hour ----

BRIDGES = [(0, -2.5), (0, 2.5)]
DRIVERS = {f"driver {number}": 1.5 if number % 4 == 0 else 1 for number in range(20)}


def river_trip(dice, depart):
    start, end = anywhere(dice), anywhere(dice)
    length = math.dist(start, end)
    if start[0] * end[0] < 0:
        length = min(math.dist(start, bridge) + math.dist(bridge, end) for bridge in BRIDGES)
    driver, rain = dice.choice(list(DRIVERS)), dice.random()
    rush = 1.5 if 7 <= depart % DAY // HOUR < 10 else 1
    eta = (120 + 180 * length) * DRIVERS[driver] * (1 + 0.5 * rain) * rush
    return between(start, end) | {"driver": driver, "rain": rain, "eta": eta}


@pytest.fixture(scope="module")
def river(tmp_path_factory):
    model = tmp_path_factory.mktemp("river") / "m"
    assert train(invent(river_trip, 12_000), "--inputs driver,rain", model) == []
    return model


def effect(model, one, other):
    """How many times as long the same trips take with the other values."""
    asked = invent(river_trip, 200, 1)
    first, second = (medians(model, [trip | values for trip in asked]) for values in (one, other))
    return statistics.geometric_mean(second) / statistics.geometric_mean(first)


def test_all_of_the_town_together(river):
    asked = invent(river_trip, 2000, 1)
    rows = answers(river, asked)
    assert mape(rows, asked) < 11
    assert 0.75 < share_inside(rows, asked) < 0.85
    assert share_of_total(rows, asked) == pytest.approx(1, abs=0.03)


def test_points_tell_of_the_river(river):
    """As far, and in the same direction: across the river, by a bridge, and on one bank."""
    across, bridge, bank = (
        between((east - 0.8, north), (east + 0.8, north))
        for east, north in [(0, 0), (0, 2.5), (2, 0)]
    )
    assert effect(river, bank, across) == pytest.approx(2.6, rel=0.25)
    assert effect(river, bank, bridge) == pytest.approx(1, rel=0.25)


def test_the_clock_tells_of_the_rush_hour(river):
    noon, rush = ({"depart": FIRST_DEPARTURE + WEEK + hour * HOUR} for hour in (12, 8.5))
    assert effect(river, noon, rush) == pytest.approx(1.5, rel=0.06)


def test_a_number_tells_of_the_rain(river):
    assert effect(river, {"rain": 0.1}, {"rain": 0.9}) == pytest.approx(1.45 / 1.05, rel=0.06)
    assert effect(river, {"rain": 0.999}, {"rain": 1e6}) == pytest.approx(1, rel=0.03)
    assert effect(river, {"rain": 0.5}, {"rain": None}) == pytest.approx(1, rel=0.06)


def test_a_category_tells_of_slow_drivers(river):
    usual = {"driver": "driver 1"}
    assert effect(river, usual, {"driver": "driver 4"}) == pytest.approx(1.5, rel=0.06)
    assert effect(river, usual, {"driver": "driver 2"}) == pytest.approx(1, rel=0.06)


def test_an_unseen_or_missing_value_falls_back_on_the_rest(river):
    asked = invent(river_trip, 1500, 1)
    rows = answers(river, without(asked, "driver"))
    assert "trained with driver" in odmatch(f"match asked --model {river}").stderr
    assert rows == answers(river, [trip | {"driver": "new"} for trip in asked])
    assert "trained with driver" in odmatch(f"match asked --model {river}").stderr
    assert mape(rows, asked) < 17
    assert share_inside(rows, asked) > 0.7
    assert width(rows) > 1.1 * width(answers(river, asked))


def test_far_from_all_trips_it_says_so(river):
    asked = [
        {"depart": FIRST_DEPARTURE + WEEK} | between((1, 0), (east, 0)) for east in (3, 30, 3000)
    ]
    near, far, abroad = rows = answers(river, asked, columns="basis,p10,p50,p90")
    assert [row["basis"] for row in rows] == ["model", "extrapolated", "extrapolated"]
    assert min(width([far]), width([abroad])) > 1.3 * width([near])
    assert 0.5 < far["p50"] / (180 * 29) < 2.5
    assert 0.5 < abroad["p50"] / (180 * 2999) < 2.5


def test_without_driven_metres_are_the_straight_line(river):
    trips.write("asked", [between((0, 0), (3, 4)), between((0, 0), (0, 5000))])
    said = odmatch(f"match asked --model {river} --columns metres -o out.msgpack").stderr
    assert "metres is the straight line" in said
    assert [row["metres"] for row in trips.read()] == pytest.approx([5e3, 5e6], rel=0.001)


def test_a_kept_column_named_metres_stays_unless_the_answer_is_asked_for(river):
    trips.write("asked", [between((0, 0), (3, 4)) | {"metres": 7}])
    for options, metres in [("", 7), ("--columns metres", 5000)]:
        odmatch(f"match asked --model {river} --keep metres {options} -o out.msgpack")
        assert trips.read()[0]["metres"] == pytest.approx(metres, rel=0.001)


# ---- Other towns of points ----


def test_the_line_tells_of_a_grid_of_streets():
    """The trips are too short and too scattered for their ends to show it."""

    def trip(dice, _):
        start, (east, north) = anywhere(dice, 30), anywhere(dice, 1)
        eta = 60 + 400 * (abs(east) + abs(north)) * (1.3 if north > 0 else 1)
        return between(start, (start[0] + east, start[1] + north)) | {"eta": eta}

    train(invent(trip, 4000))
    assert score("m", invent(trip, 1000, 1)) < 11


def test_errands_do_not_teach_a_matrix_that_next_door_is_far():
    history = invent(plain_trip, 4000)
    history += [
        trip | {"destination_lat": trip["origin_lat"] + 1e-4, "destination_lon": trip["origin_lon"]}
        for trip in history[::20]
    ]
    train(history)
    stops = [dict(zip(("lat", "lon"), place(0, km), strict=True)) for km in (0, 0.02, 0.5, 2)]
    towns.write_csv("stops.csv", stops)
    odmatch(f"matrix stops.csv --model m --depart {FIRST_DEPARTURE + WEEK} -o times.json")
    _, next_door, near, far = json.loads(Path("times.json").read_text())["durations"][0]
    assert 0 < next_door < 150
    assert next_door < near < far
    assert [near, far] == pytest.approx([210, 480], rel=0.25)


def test_from_hops_of_ten_seconds_to_hauls_of_ten_days():
    def trip(dice, _, length=None):
        length = length or math.exp(dice.uniform(math.log(0.05), math.log(5000)))
        start = anywhere(dice)
        return between(start, (start[0], start[1] + length)) | {"eta": 200 * length}

    assert train(invent(trip, 4000)) == []
    asked = [trip(random.Random(0), 0, seconds / 200) for seconds in (10, 600, DAY, 10 * DAY)]
    assert medians("m", asked) == pytest.approx([trip["eta"] for trip in asked], rel=0.2)


# ---- Dates ----


def level_in(week):
    """A slow season, then no trips for six weeks, and then a lasting change."""
    return 1.3 if 8 <= week < 16 else 1.6 if week >= 32 else 1


def test_the_date_tells_of_seasons_and_lasting_changes():
    def trip(dice, depart):
        plain = plain_trip(dice, depart)
        return plain | {"eta": plain["eta"] * level_in((depart - FIRST_DEPARTURE) / WEEK)}

    history = invent(trip, 9000, days=40 * 7)
    train([trip for trip in history if not 22 <= (trip["depart"] - FIRST_DEPARTURE) / WEEK < 28])
    asked = invent(plain_trip, 200)

    def level_found(week):
        moved = [trip | {"depart": trip["depart"] + week * WEEK} for trip in asked]
        return share_of_total(answers("m", moved), asked)

    weeks = [-50, 3, 12, 19, 25, 36, 40, 500]
    assert list(map(level_found, weeks)) == pytest.approx(list(map(level_in, weeks)), rel=0.08)


def stormy(first_day, last_day):
    def trip(dice, depart):
        plain, day = plain_trip(dice, depart), (depart - FIRST_DEPARTURE) // DAY
        return plain | {"eta": plain["eta"] * (2 if first_day <= day <= last_day else 1)}

    return trip


def test_one_bad_day_is_not_the_future():
    assert train(invent(stormy(40, 40), 6000, days=42)) == []
    for asked in (invent(plain_trip, 1000, 6), invent(stormy(40, 40), 300, 40, days=1)):
        rows = answers("m", asked)
        assert share_of_total(rows, asked) == pytest.approx(1, abs=0.05)
        assert width(rows) < 1.45


def test_a_storm_of_days_at_the_end_of_the_history_is_warned_of():
    (warning,) = train(invent(stormy(38, 41), 4000, days=42))
    assert "such as a storm" in warning


def test_hours_without_trips_are_like_the_last_that_had_some():
    """Traffic eases quickly in the last hour that the history has."""

    def trip(dice, depart):
        plain, hour = plain_trip(dice, depart), depart % DAY / HOUR
        return plain | {"eta": plain["eta"] * (1 if hour < 4 or hour >= 19.5 else 1.6)}

    history = invent(trip, 12_000, days=1)
    train([each for each in history if each["depart"] % DAY < 20 * HOUR])
    asked = [each for each in invent(trip, 3000, 1, days=1) if each["depart"] % DAY > 20 * HOUR]
    assert share_of_total(answers("m", asked), asked) == pytest.approx(1, abs=0.1)


# ---- Zones ----

ZONES = [anywhere(random.Random(zone)) for zone in range(40)]


def zone_trip(origin, destination, factor=1):
    eta = (200 + 180 * math.dist(ZONES[origin], ZONES[destination])) * factor
    return {"origin": origin, "destination": destination, "eta": eta}


def test_zones_tell_of_pairs_that_no_trip_had():
    """Some zones are slow to leave, which no distance shows."""
    pairs = [(a, b) for a in range(40) for b in range(40) if a != b]
    unseen = [(a, b) for a, b in pairs if (a + b) % 7 == 0]
    rare = [(a, b) for a, b in pairs if (a + b) % 7 > 0]

    def trips_of(some):
        def trip(dice, _):
            origin, destination = dice.choice(some)
            return zone_trip(origin, destination, 1.7 if origin % 3 == 0 else 1)

        return trip

    train(invent(trips_of(rare), 5000))
    asked = invent(trips_of(unseen), 1500, 1)
    rows = answers("m", asked)
    assert mape(rows, asked) < 13
    assert 0.72 < share_inside(rows, asked) < 0.9


def test_a_pair_tells_of_its_own_delay():
    def trip(dice, _):
        origin, destination = dice.sample(range(40), 2)
        delay = random.Random(40 * origin + destination).choice([1, 1.6])
        return zone_trip(origin, destination, delay)

    train(invent(trip, 8000))
    assert score("m", invent(trip, 1000, 1)) < 11.5


@pytest.mark.parametrize(
    ("whose", "n_zones", "n_trips"), [("zone", 400, 40_000), ("pair", 50, 80_000)]
)
def test_a_zone_or_pair_tells_of_its_own_slow_hours(whose, n_zones, n_trips):
    """All are as slow on average, so only an embedding can tell which are slow before noon."""

    def trip(dice, depart):
        origin, destination = dice.sample(range(n_zones), 2)
        key = origin if whose == "zone" else n_zones * origin + destination
        is_slow = (random.Random(key).random() < 0.5) == (depart % DAY < 12 * HOUR)
        return {"origin": origin, "destination": destination, "eta": 900 if is_slow else 600}

    train(invent(trip, n_trips))
    assert score("m", invent(trip, 1000, 1)) < 11


def haul(dice, _):
    """Lorries take twice what the planner says."""
    origin, destination = dice.sample(range(40), 2)
    planned = 100_000 * (0.05 + abs(origin - destination) / 20) ** 2
    return {"origin": origin, "destination": destination, "simple_eta": planned, "eta": 2 * planned}


def test_the_planner_holds_for_long_hauls_and_to_a_new_hub():
    train(invent(haul, 3000))
    known = invent(haul, 500, 1)
    assert score("m", known) < 9.5
    new = [known[0] | {"destination": "new", "simple_eta": time} for time in (10, 9000, 10 * DAY)]
    rows = answers("m", new, columns="basis,p10,p50,p90")
    assert [row["p50"] for row in rows] == pytest.approx([20, 18_000, 20 * DAY], rel=0.2)
    assert {row["basis"] for row in rows} == {"extrapolated"}
    assert width(rows[1:2]) > width(answers("m", known))


def test_sizes_tell_what_the_planner_misses():
    def trip(dice, _):
        planned = dice.uniform(500, 3000)
        dist = planned * dice.uniform(4, 25)
        eta = planned + dist / 10
        return {"origin": 1, "destination": 2, "simple_eta": planned, "dist": dist, "eta": eta}

    train(invent(trip, 3000))
    assert score("m", invent(trip, 1000, 1)) < 9.5


def test_a_plan_is_believed_in_a_jam_and_for_a_round_but_not_in_another_unit():
    def trip(dice, depart):
        plain = plain_trip(dice, depart)
        planned = plain["eta"] * dice.lognormvariate(0, 0.2)
        return plain | {"dist": 7 * plain["eta"], "simple_eta": planned, "eta": 1.2 * planned}

    train(invent(trip, 3000))
    usual = between((0, 0), (2, 0)) | {"dist": 3360}
    rounds = [between((0, 0), (0.1, 0)) | {"simple_eta": time} for time in (1200, 4000, 14_000)]
    asked = [usual | {"simple_eta": 7000}, *rounds]
    for row, each in zip(answers("m", asked), asked, strict=True):
        assert row["p50"] == pytest.approx(1.2 * each["simple_eta"], rel=0.25)
        assert width([row]) > 1.5
    slips = [usual | {"simple_eta": 480 * factor} for factor in (1 / 60, 1 / 10, 1000)]
    assert answers("m", slips) == answers("m", [usual] * 3)


def test_the_interval_holds_for_about_a_hundred_trips():
    asked, shares = invent(plain_trip, 500, 9), []
    for seed in range(5):
        train(invent(plain_trip, 110, seed))
        shares.append(share_inside(answers("m", asked), asked))
    assert 0.72 < statistics.fmean(shares) < 0.9


# ---- Routes ----


def test_a_route_tells_of_its_slow_links_and_of_unknown_ones():
    def trip(dice, _):
        links = dice.choices(range(100), k=8)
        return {"link_id": links, "eta": sum(60 if link % 4 == 0 else 10 for link in links)}

    train(invent(trip, 3000))
    asked = invent(trip, 1000, 1)
    known = answers("m", asked)
    assert mape(known, asked) < 15
    for each in asked:
        each["link_id"][2:6] = range(100, 104)
    unknown = answers("m", asked)
    assert width(unknown) > 1.15 * width(known)
    assert share_inside(unknown, asked) > 0.6


def jammed_route(dice, _):
    """A link may be slow for good, or jammed now, or have a time today that the planner knows."""
    first = dice.randrange(60)
    links = list(range(first, first + 4))
    times = [round(dice.uniform(10, 100), 1) for _ in links]
    statuses = dice.choices(["free", "jammed", "unknown"], [3, 1, 1], k=len(links))
    eta = sum(
        time * (2.5 if status == "jammed" else 1) * (2 if link < 20 else 1)
        for link, time, status in zip(links, times, statuses, strict=True)
    )
    return {"link_id": links, "link_time": times, "link_status": statuses, "eta": eta}


def test_values_along_a_route_tell_of_jams():
    assert train(invent(jammed_route, 5000), "--inputs link_time,link_status") == []
    asked = invent(jammed_route, 1000, 1)
    whole = score("m", asked)
    assert whole < 11
    for name in ("link_time", "link_status"):
        assert whole + 5 < score("m", without(asked, name)) < 30
    too_short = [trip | {"link_status": ["jammed"] * 3} for trip in asked]
    assert answers("m", too_short) == answers("m", without(asked, "link_status"))
    in_ms = [trip | {"link_time": [1000 * time for time in trip["link_time"]]} for trip in asked]
    assert score("m", in_ms) < 30


@pytest.mark.parametrize(
    "spell", [json.dumps, "|".join, lambda words: str(words).replace(",", ""), ", ".join]
)
def test_a_list_of_words_may_be_one_text(spell):
    def trip(dice, depart):
        route = jammed_route(dice, depart)
        return route | {"state": [f"is {word}" for word in route["link_status"]]}

    history = without(invent(trip, 300), "link_status", "link_time")
    train(history, "--inputs state")
    spelt = [trip | {"state": spell(trip["state"])} for trip in history]
    train(spelt, "--inputs state", "again")
    assert answers("again", history) == answers("m", spelt) == answers("m", history)


# ---- Tracks ----


def track(dice, _):
    """First east and then north, at two minutes a kilometre, after three minutes of loading."""
    start, end = anywhere(dice), anywhere(dice)
    corner = (end[0], start[1])
    legs = [(start, corner, step / 4) for step in range(4)]
    legs += [(corner, end, step / 4) for step in range(5)]
    fixes = [(a[0] + (b[0] - a[0]) * far, a[1] + (b[1] - a[1]) * far) for a, b, far in legs]
    lengths = [abs(east - start[0]) + abs(north - start[1]) for east, north in fixes]
    times = [0] + [180 + 120 * length for length in lengths[1:]]
    points = [place(*fix)[::-1] for fix in fixes]
    return {"track": points, "times": times, "eta": times[-1], "dist": 1000 * lengths[-1]}


def invent_tracks(count, seed=0):
    return [
        trip | {"times": [time * trip["eta"] / trip["times"][-1] for time in trip["times"]]}
        for trip in invent(track, count, seed)
    ]


def from_fix(trip, fix):
    ends = trip["track"][fix][::-1] + trip["track"][-1][::-1]
    left = {"depart": trip["depart"] + trip["times"][fix], "eta": trip["eta"] - trip["times"][fix]}
    return dict(zip(towns.COORDINATES, ends, strict=True)) | left


@pytest.fixture(scope="module")
def tracks(tmp_path_factory):
    model = tmp_path_factory.mktemp("tracks") / "m"
    assert train(invent_tracks(2000), model=model) == []
    return model


def test_parts_of_tracks_tell_the_time_left(tracks):
    later = invent_tracks(1500, 1)
    asked = [from_fix(trip, 1 + number % 7) | {"moving": True} for number, trip in enumerate(later)]
    asked = [trip for trip in asked if trip["eta"] > 30]
    rows = answers(tracks, asked)
    assert mape(rows, asked) < 12
    assert 0.73 < share_inside(rows, asked) < 0.87
    assert score(tracks, without(asked, "moving")) > 30
    assert score(tracks, [from_fix(trip, 0) for trip in later]) < 10.5


def test_parts_of_tracks_are_not_taken_for_whole_trips_between_zones():
    ends = {"origin": 1, "destination": 2}
    history = [
        trip | ends | {"eta": 600, "times": [600 * time / trip["eta"] for time in trip["times"]]}
        for trip in invent_tracks(600)
    ]
    train(history, "--ends zones")
    asked = without(history[:50], "track", "times", "dist")
    rows = answers("m", asked)
    assert [row[name] for row in rows for name in ("p10", "mean")] == pytest.approx(
        [600] * 100, 0.03
    )


def test_the_service_tells_the_time_left(tracks):
    standing = without([from_fix(trip, 4) for trip in invent_tracks(20, 1)], "eta")
    moving = [trip | {"moving": True} for trip in standing]
    with serving(f"--model {tracks} --columns p50") as service:
        left, whole = (
            [row["p50"] for row in service.ask("/trips", asked)[1]] for asked in (moving, standing)
        )
    assert left == medians(tracks, moving)
    assert sum(left) < 0.8 * sum(whole)


def test_tracks_teach_metres(tracks):
    """The straight line is a fifth short."""
    later = invent_tracks(500, 1)
    rows = answers(tracks, [from_fix(trip, 0) for trip in later], columns="metres")
    misses = [row["metres"] / trip["dist"] - 1 for row, trip in zip(rows, later, strict=True)]
    assert statistics.fmean(map(abs, misses)) < 0.05


def test_of_a_track_only_its_ends_are_read(tracks):
    later = invent_tracks(100, 1)
    assert answers(tracks, later) == answers(tracks, [from_fix(trip, 0) for trip in later])


def test_driven_teaches_metres_and_is_never_read():
    """The model does read a dist that is the planner's."""

    def trip(dice, depart):
        plain = plain_trip(dice, depart)
        return plain | {"dist": 5 * plain["eta"], "driven": 7 * plain["eta"]}

    train(invent(trip, 1500))
    asked = invent(trip, 100, 1)
    driven = [trip["driven"] for trip in asked]
    rows = answers("m", without(asked, "driven"), columns="p50,metres")
    assert [row["metres"] for row in rows] == pytest.approx(driven, rel=0.15)
    assert rows == answers("m", [trip | {"driven": 9e4} for trip in asked], columns="p50,metres")
    blind = answers("m", without(asked, "dist", "driven"))
    assert blind != answers("m", asked)
    for each in asked:
        each["track"] = [[each[f"{end}_lon"], each[f"{end}_lat"]] for end in towns.ENDS]
    assert blind == answers("m", asked)

    trips.write("asked", [each | {"driven": each["dist"]} for each in without(asked, "track")])
    lines = (f"match asked --model m --columns p50 {keep}" for keep in ("", "--keep driven"))
    assert len({odmatch(line).stdout for line in lines}) == 1

    train([each | {"dist": each["driven"]} for each in invent(trip, 300)])
    assert answers("m", without(asked, "track")) == answers("m", without(asked, "track", "dist"))


def test_driven_and_times_in_other_units_are_warned_of():
    history = [
        trip | {"driven": trip["dist"] / 1000, "times": [1000 * time for time in trip["times"]]}
        for trip in invent_tracks(200)
    ]
    kilometres, milliseconds = train(history)
    assert "driven is too small for metres" in kilometres
    assert "seconds since departure" in milliseconds


# ---- Categories ----


def test_a_slow_class_is_learnt_and_scored():
    def trip(dice, depart):
        plain, is_slow = plain_trip(dice, depart), dice.random() < 0.2
        return plain | {"next_day": is_slow, "eta": plain["eta"] * (20 if is_slow else 1)}

    assert train(invent(trip, 3000), "--inputs next_day") == []
    asked = [each for each in invent(trip, 1000, 1) if each["next_day"]]
    rows = answers("m", asked, columns="estimate,distrusted")
    assert mape(rows, asked) < 12
    assert not any(row["distrusted"] for row in rows)


@pytest.mark.parametrize("names", [[f"1.{van}" for van in range(1, 21)], ["3.5", "R4", "R2", "R1"]])
def test_text_that_looks_like_a_number_is_a_category(names):
    def trip(dice, depart):
        plain, van = plain_trip(dice, depart), dice.randrange(len(names))
        return plain | {"van": names[van], "eta": plain["eta"] * (1 + van % 2)}

    assert train(invent(trip, 2000), "--inputs van") == []
    assert score("m", invent(trip, 500, 1)) < 10.5


def test_info_names_the_inputs(river):
    assert b"driver, rain" in odmatch(f"info {river}").stdout


def test_adapt_warns_of_rows_that_come_newest_first(river):
    asked = invent(river_trip, 600, 1)
    for rows in (asked, asked[::-1]):
        trips.write("asked", rows)
        said = odmatch(f"match asked --model {river} --adapt").stderr
        assert ("newest first" in said) == (rows is not asked)


# ---- Inputs that will not do ----


def test_only_an_input_that_is_an_outcome_is_warned_of():
    def trip(dice, depart):
        plain, load = plain_trip(dice, depart), dice.uniform(1, 3)
        return plain | {
            "load": load,
            "stops": [1, 2],
            "eta": plain["eta"] * load * dice.uniform(0.85, 1.15),
        }

    history = [trip | {"fare": round(3 + trip["eta"] / 80, 1)} for trip in invent(trip, 1000)]
    outcome, useless = train(history, "--inputs load,fare,stops")
    assert "fare alone explains nearly all" in outcome
    assert "cannot use stops" in useless


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        *[(name, "not known until a trip is over") for name in ("eta", "driven", "trip_miles")],
        ("driver,Dist", "reads Dist by itself"),
        ("driver,DRIVER", "names driver twice"),
        (",".join(f"c{number}" for number in range(33)), "up to 32 columns"),
    ],
)
def test_refused_inputs(inputs, words):
    trips.write("history", invent(plain_trip, 10))
    assert words in odmatch(f"train history --inputs {inputs} -o m", status=2).stderr
    assert not Path("m").exists()


@pytest.mark.parametrize(
    ("history", "inputs"),
    [
        (lambda: invent(river_trip, 500, days=20), "inputs=driver,rain"),
        (lambda: invent(jammed_route, 500), "inputs=link_time,link_status"),
        (lambda: invent(haul, 500), ""),
        (lambda: invent_tracks(200), ""),
    ],
    ids=["points", "routes", "zones", "tracks"],
)
def test_threads_batches_and_order_change_no_byte(history, inputs):
    """Many trips depart together."""
    together = [trip | {"depart": trip["depart"] // DAY * DAY} for trip in history()]
    trips.write("ordered", together)
    succeed(f"msgpacksrc location=ordered ! etatrain {inputs} threads=1 location=m")
    random.Random(0).shuffle(together)
    trips.write("shuffled", together)
    succeed(
        f"msgpacksrc location=shuffled batch-size=7 ! etatrain {inputs} threads=5 location=again"
    )
    assert Path("again").read_bytes() == Path("m").read_bytes()
