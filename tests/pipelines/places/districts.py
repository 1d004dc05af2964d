"""A town of square zones, and trips between random points in them."""

import json
import math
import random
from pathlib import Path

import towns

SOUTH, WEST, SIDE, ACROSS = 40.7, -74.0, 0.01, 6
ZONES = range(1, ACROSS * ACROSS + 1)
UNUSED = 15
DEPART = towns.FIRST_DEPARTURE + 5 * 86400


def point_in(zone, north=0.5, east=0.5):
    row, column = divmod(zone - 1, ACROSS)
    return SOUTH + SIDE * (row + north), WEST + SIDE * (column + east)


def outline(zone):
    return [point_in(zone, *corner)[::-1] for corner in ((0, 0), (0, 1), (1, 1), (1, 0), (0, 0))]


def square(zone):
    return {"type": "Polygon", "coordinates": [outline(zone)]}


def usual_columns(zone):
    return {"code": zone, "label": f"Café {zone}", "borough": "North" if zone > 18 else "South"}


def write_zones(path, columns=usual_columns, geometry=square, zones=ZONES):
    features = [
        {"type": "Feature", "properties": columns(zone), "geometry": geometry(zone)}
        for zone in zones
    ]
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def between(start, end):
    keys = ("origin_lat", "origin_lon", "destination_lat", "destination_lon")
    return dict(zip(keys, (*start, *end), strict=True)) | {"depart": DEPART}


def invent(count, seed, zones=tuple(zone for zone in ZONES if zone != UNUSED)):
    """With both kinds of ends. Trips in the north take half as long again."""
    dice, trips = random.Random(seed), []
    for _ in range(count):
        ids = dice.choices(zones, k=2)
        start, end = (point_in(zone, dice.random(), dice.random()) for zone in ids)
        pace = 1 + (start[0] + end[0] - 2 * SOUTH) / (4 * SIDE * ACROSS)
        eta = towns.usual_seconds(start, end, 12) * pace * math.exp(dice.gauss(0, 0.1))
        when = {"depart": towns.FIRST_DEPARTURE + dice.randrange(3 * 86400), "eta": eta}
        trips.append(between(start, end) | when | {"origin": ids[0], "destination": ids[1]})
    return trips


def by_ids(trips):
    return [{key: trip[key] for key in trip if key[-4:] not in ("_lat", "_lon")} for trip in trips]


def by_points(trips):
    return [
        {key: trip[key] for key in trip if key not in ("origin", "destination")} for trip in trips
    ]
