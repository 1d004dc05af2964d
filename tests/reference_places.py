"""The definition of matching by zones, points and `same`, and of cutting fixes into trips.

Every query is compared with every trip, and nothing is indexed.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, pairwise
from typing import Any
from zoneinfo import ZoneInfo

from reference import USUAL, Answer, Rule, Trip, answer

Fix = dict[str, Any]

DEGREE = 111_195  # metres
ENDS = ("origin", "destination")


@dataclass(frozen=True)
class Places:
    """The matcher's properties of the same names."""

    ends: str = "points"
    cell: float = 250
    same: tuple[str, ...] = ()
    timezone: str = "UTC"

    def _row(self, lat: float) -> int:
        return math.floor(lat * DEGREE / self.cell)

    def _column(self, lon: float, row: int) -> int:
        shrink = math.cos(math.radians((row + 0.5) * self.cell / DEGREE))
        return math.floor(lon * DEGREE * shrink / self.cell)

    def is_near(self, query: Trip, trip: Trip, end: str) -> bool:
        if self.ends == "zones":
            return bool(query[end] == trip[end])
        row = self._row(query[f"{end}_lat"])
        if abs(row - self._row(trip[f"{end}_lat"])) > 1:
            return False
        asked, held = (self._column(one[f"{end}_lon"], row) for one in (query, trip))
        return abs(asked - held) <= 1

    def value(self, trip: Trip, name: str) -> object:
        if name not in ("hour", "weekday", "weekend"):
            return trip.get(name)
        clock = datetime.fromtimestamp(trip["depart"], ZoneInfo(self.timezone))
        return {"hour": clock.hour, "weekday": clock.weekday(), "weekend": clock.weekday() > 4}[
            name
        ]

    def neighbours(self, query: Trip, history: Sequence[Trip], rule: Rule = USUAL) -> list[Trip]:
        return [
            trip
            for trip in history
            if self.is_near(query, trip, "origin")
            and self.is_near(query, trip, "destination")
            and all(self.value(query, name) == self.value(trip, name) for name in self.same)
            and rule.allows(query, trip)
        ]

    def answers(
        self, queries: Sequence[Trip], history: Sequence[Trip], rule: Rule = USUAL
    ) -> list[Answer]:
        return [answer(query, self.neighbours(query, history, rule)) for query in queries]


def distance(one: Fix, other: Fix) -> float:
    shrink = math.cos(math.radians((one["lat"] + other["lat"]) / 2))
    return DEGREE * math.hypot((other["lon"] - one["lon"]) * shrink, other["lat"] - one["lat"])


@dataclass(frozen=True)
class Cutting:
    """The properties of tripcut."""

    max_gap: float = 300
    max_speed: float = 60
    stop_radius: float = 100
    stop_time: float = 300
    min_time: float = 60

    def _split_at_gaps(self, fixes: Sequence[Fix]) -> list[list[Fix]]:
        """Drops a fix that is no later than the last good one, or too far from it.

        A stretch's first fix gives way to two such jumps in a row that agree with each other.
        """

        def can_follow(one: Fix, other: Fix) -> bool:
            elapsed = other["time"] - one["time"]
            return bool(elapsed > 0 and distance(one, other) <= self.max_speed * elapsed)

        stretches, jumps = [[fixes[0]]], list[Fix]()
        for fix in fixes[1:]:
            last = stretches[-1][-1]
            if fix["time"] <= last["time"]:
                continue
            if fix["time"] - last["time"] > self.max_gap:
                stretches.append([fix])
            elif can_follow(last, fix):
                stretches[-1].append(fix)
            elif len(stretches[-1]) == 1 and jumps and can_follow(jumps[-1], fix):
                stretches[-1] = [jumps[-1], fix]
            else:
                jumps.append(fix)
                continue
            jumps.clear()
        return stretches

    def _split_at_stops(self, fixes: list[Fix]) -> Iterator[list[Fix]]:
        stays = [[fixes[0]]]
        for fix in fixes[1:]:
            if distance(stays[-1][0], fix) > self.stop_radius:
                stays.append([])
            stays[-1].append(fix)
        move: list[Fix] = []
        for stay in stays:
            if stay[-1]["time"] - stay[0]["time"] >= self.stop_time:
                yield [*move, stay[0]]
                move = [stay[-1]]
            else:
                move += stay
        yield move

    def _candidates(self, fixes: Sequence[Fix]) -> Iterator[list[Fix]]:
        for stretch in self._split_at_gaps(fixes):
            for occupied, run in groupby(stretch, lambda fix: fix.get("occupied")):
                if occupied is None:
                    yield from self._split_at_stops(list(run))
                elif occupied:
                    yield list(run)

    def trips(self, fixes: Sequence[Fix]) -> list[Trip]:
        """By vehicle, and then by time. The fixes may be in any order."""
        ordered = sorted(fixes, key=lambda fix: (fix["vehicle"], fix["time"]))
        return [
            {
                "vehicle": vehicle,
                "depart": run[0]["time"],
                "eta": run[-1]["time"] - run[0]["time"],
                "dist": sum(distance(*step) for step in pairwise(run)),
                "track": [[fix["lon"], fix["lat"]] for fix in run],
                "times": [fix["time"] - run[0]["time"] for fix in run],
            }
            for vehicle, own in groupby(ordered, lambda fix: fix["vehicle"])
            for run in self._candidates(list(own))
            if run[-1]["time"] - run[0]["time"] >= self.min_time
        ]
