"""Plans the quickest round from the first place through all the others, with PyVRP.

odmatch matrix stops.csv --model city.model --depart 2020-08-04T08:00 -o times.json
python3 plan_round.py times.json
"""

import json
import sys
from pathlib import Path

import pyvrp
from pyvrp.stop import NoImprovement


def plan(durations: list[list[float]]) -> dict[str, object]:
    problem = pyvrp.Model()
    places = [problem.add_location(0, 0) for _ in durations]
    problem.add_depot(places[0])
    problem.add_vehicle_type()
    for place in places[1:]:
        problem.add_client(place)
    for start, row in zip(places, durations, strict=True):
        for end, seconds in zip(places, row, strict=True):
            # The solver makes the distance least, and takes whole numbers.
            problem.add_edge(start, end, distance=round(seconds), duration=round(seconds))
    (route,) = problem.solve(NoImprovement(2000), display=False).best.routes()
    visits = [activity.idx + 1 for activity in route if activity.is_client()]
    return {"stops": [0, *visits, 0], "seconds": route.duration()}


if __name__ == "__main__":
    print(json.dumps(plan(json.loads(Path(sys.argv[1]).read_text())["durations"])))
