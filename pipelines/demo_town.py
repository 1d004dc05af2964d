"""Prints the demo's town as CSV: two weeks of trips, with rush hours and a river with one bridge.

triptestsrc is made for load, so its trips fill only hours. In so short a history, the latest trips
that have finished are the quick ones, and a model takes them for the traffic of that hour.
"""

import math
import random

TRIPS, HOURS = 30_000, 14 * 24
FIRST_MONDAY = 1_596_412_800
METRES_A_DEGREE = 111_195
METRES_A_SECOND = 9
KERB_SECONDS = 90  # to pull away and to park


def pick_place() -> complex:
    """Metres east and north of the bridge. The river runs north."""
    return complex(random.triangular(-4000, 4000), random.triangular(-4000, 4000))


def spell(place: complex) -> str:
    lat, lon = 45 + place.imag / METRES_A_DEGREE, 7 + place.real / METRES_A_DEGREE * math.sqrt(2)
    return f"{lat:.5f},{lon:.5f}"


def main() -> None:
    random.seed(1)
    print("origin_lat,origin_lon,destination_lat,destination_lon,depart,simple_eta,eta")
    for trip in range(TRIPS):
        start, end, hour = pick_place(), pick_place(), trip * HOURS / TRIPS
        legs = (start, end) if start.real * end.real < 0 else (end - start,)
        planned = sum(abs(leg.real) + abs(leg.imag) for leg in legs) / METRES_A_SECOND
        is_workday = hour // 24 % 7 < 5
        rush = is_workday * sum(math.exp(-((hour % 24 - peak) ** 2) / 3) for peak in (8, 17))
        eta = (KERB_SECONDS + planned * (1 + 0.7 * rush)) * random.lognormvariate(0, 0.12)
        depart = FIRST_MONDAY + 3600 * hour
        print(f"{spell(start)},{spell(end)},{depart:.0f},{math.ceil(planned)},{eta:.0f}")


if __name__ == "__main__":
    main()
