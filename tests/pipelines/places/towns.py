"""Invents trips by zones and points, and GPS logs, and writes them as tables."""

import csv
import math
import random
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from reference_places import DEGREE, ENDS
from trips import FIRST_DEPARTURE, HOUR

CENTRES = {
    "new-york": (40.75, -73.98),
    "greenwich": (51.48, 0.0),
    "longyearbyen": (78.22, 15.63),
    "quito": (0.0, -78.5),
    "sydney": (-33.87, 151.2),
}
NEW_YORK = "America/New_York"
COORDINATES = [f"{end}_{axis}" for end in ENDS for axis in ("lat", "lon")]


def point_near(dice, centre, metres):
    lat, lon = centre
    north, east = (dice.gauss(0, metres) / DEGREE for _ in range(2))
    return round(lat + north, 6), round(lon + east / math.cos(math.radians(lat)), 6)


def invent(count, seed, ends="points", town="new-york", start=FIRST_DEPARTURE, hours=72):
    """In so small a town that many match, and many just miss."""
    dice = random.Random(seed)

    def places():
        if ends == "zones":
            return {end: int(dice.expovariate(1 / 2)) for end in ENDS}
        points = [point_near(dice, CENTRES[town], 350) for _ in ENDS]
        return dict(zip(COORDINATES, sum(points, ()), strict=True))

    return [
        {
            "order_id": seed * 1_000_000 + number,
            **places(),
            "eta": 60.0 * dice.randint(1, 50),
            "simple_eta": 900.0,
            "depart": start + 60.0 * dice.randrange(hours * 60),
            "driver": dice.choice(["a", "b", "c"]),
        }
        for number in range(count)
    ]


def usual_seconds(start, end, hour):
    """A kilometre takes three minutes, and half as long again from 7 to 10 by the local clock."""
    north, east = end[0] - start[0], (end[1] - start[1]) * math.cos(math.radians(start[0]))
    return (120 + 0.18 * DEGREE * math.hypot(north, east)) * (1.5 if 7 <= hour < 10 else 1)


def invent_traffic(count, seed, ends="points", start=FIRST_DEPARTURE, hours=72):
    """Trips in New York whose times a model can learn, in the order of their departures."""
    dice, layout = random.Random(seed), random.Random(0)
    zones = [point_near(layout, CENTRES["new-york"], 1500) for _ in range(12)]
    trips = []
    for number in range(count):
        depart = start + round(hours * HOUR * number / count)
        ids = dice.sample(range(len(zones)), 2)
        if ends == "zones":
            points, places = [zones[zone] for zone in ids], dict(zip(ENDS, ids, strict=True))
        else:
            points = [point_near(dice, CENTRES["new-york"], 1500) for _ in ENDS]
            places = dict(zip(COORDINATES, sum(points, ()), strict=True))
        hour = datetime.fromtimestamp(depart, ZoneInfo(NEW_YORK)).hour
        eta = round(usual_seconds(*points, hour) * dice.lognormvariate(0, 0.1))
        trips.append(
            {"order_id": seed * 1_000_000 + number, **places, "depart": depart, "eta": eta}
        )
    return trips


PACES = {"ann": 0.7, "bob": 1.0, "cy": 1.5}


def invent_deliveries(count, seed, ends="points", start=FIRST_DEPARTURE):
    """The same, but each `rider` has a pace, and `luck` tells nothing."""
    dice, trips = random.Random(seed), invent_traffic(count, seed, ends, start)
    for trip in trips:
        trip |= {"rider": dice.choice(list(PACES)), "luck": round(dice.random(), 3)}
        trip["eta"] = round(trip["eta"] * PACES[trip["rider"]])
    return trips


def invent_fixes(n_vehicles, seed, has_occupied=True, n_steps=400):
    """In order of time, with stops, gaps, jumps, stale first fixes and repeats."""
    dice, fixes = random.Random(seed), []
    for vehicle in range(n_vehicles):
        time, place = FIRST_DEPARTURE + dice.randrange(HOUR), CENTRES["new-york"]
        is_parked = is_occupied = False
        for _ in range(n_steps):
            is_parked ^= dice.random() < 0.06
            is_occupied ^= dice.random() < 0.08
            step = dice.choices([0, 10, 30, 60, 300, 301, 5000], [2, 20, 40, 40, 2, 1, 1])[0]
            time += step
            place = point_near(dice, place, 15 if is_parked else 130)
            is_wild = dice.random() < (0.5 if step > 300 else 0.02)
            lat, lon = point_near(dice, place, 9000) if is_wild else place
            fix = {"vehicle": vehicle, "time": time, "lat": lat, "lon": lon}
            fixes.append(fix | {"occupied": int(is_occupied)} if has_occupied else fix)
    return sorted(fixes, key=lambda fix: fix["time"])


def clock_of(time, zone):
    return datetime.fromtimestamp(time, ZoneInfo(zone)).strftime("%Y-%m-%d %H:%M:%S")


def as_taxi_table(trips, zone=NEW_YORK):
    """As New York publishes its trips."""
    names = {"origin": "PULocationID", "destination": "DOLocationID"} | {
        f"{end}_{axis}": f"{verb}_{word}"
        for end, verb in zip(ENDS, ("pickup", "dropoff"), strict=True)
        for axis, word in (("lat", "latitude"), ("lon", "longitude"))
    }
    return [
        {
            "tpep_pickup_datetime": clock_of(trip["depart"], zone),
            "tpep_dropoff_datetime": clock_of(trip["depart"] + trip["eta"], zone),
            **{theirs: trip[ours] for ours, theirs in names.items() if ours in trip},
            "fare_amount": trip["eta"] / 80,
        }
        for trip in trips
    ]


def write_csv(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def read_csv(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def write_samples(folder):
    """The files that the manual's examples name."""
    write_csv(folder / "yellow.csv", as_taxi_table(invent(400, 1)))
    write_csv(folder / "earlier" / "green-02.csv", as_taxi_table(invent(400, 2, "zones")))
    write_csv(folder / "green-03.csv", as_taxi_table(invent(100, 3, "zones")))
    stops = [point_near(random.Random(stop), CENTRES["new-york"], 350) for stop in range(6)]
    write_csv(
        folder / "stops.csv",
        [{"id": f"s{n}", "lat": lat, "lon": lon} for n, (lat, lon) in enumerate(stops)],
    )
    write_csv(
        folder / "later.csv", as_taxi_table(invent(100, 4, start=FIRST_DEPARTURE + 100 * HOUR))
    )
    write_csv(folder / "gps.csv", invent_fixes(6, 1))


def assert_same_trips(found, wanted):
    found = sorted(found, key=lambda trip: (trip["vehicle"], trip["depart"]))
    assert len(found) == len(wanted) > 0
    for trip, expected in zip(found, wanted, strict=True):
        assert trip["driven"] == trip["dist"]
        assert {name: trip[name] for name in expected} == expected | {
            "dist": pytest.approx(expected["dist"], rel=1e-9)
        }
