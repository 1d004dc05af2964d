"""The definition of the right answer, in the plainest code. Needs only msgpack.

Prints one JSON line for each query trip. Files hold one array of maps, plain or .zst.
"""

import argparse
import json
import math
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import msgpack

ETA_MEAN, ETA_STD = 6.553886963677842, 0.5905307292899195
SIMPLE_MEAN, SIMPLE_STD = 6.453206241137908, 0.5758803681400783
MIN_MATCHES = 2

Trip = dict[str, Any]
Answer = dict[str, Any]


def identity_of(trip: Trip) -> object:
    """Its order_id, or else its ends, depart and eta."""
    if trip.get("order_id") is not None:
        return trip["order_id"]
    route = trip.get("link_id") or [None]
    places = [value for name, value in sorted(trip.items()) if name.startswith(("origin", "dest"))]
    return route[0], route[-1], places, trip.get("depart"), trip.get("eta")


@dataclass(frozen=True)
class Rule:
    """The matcher's properties of the same names."""

    window: int = 10
    neighbours: str = "others"
    min_age: float = 0
    max_age: float = math.inf

    def allows(self, query: Trip, trip: Trip) -> bool:
        if self.neighbours == "others":
            return identity_of(trip) != identity_of(query)
        if self.neighbours == "past":
            age: float = query["depart"] - (trip["depart"] + trip["eta"])
            return self.min_age <= age <= self.max_age
        return True


USUAL = Rule()


def load(path: Path) -> list[Trip]:
    is_compressed = path.suffix == ".zst"
    data = subprocess.check_output(["zstd", "-dc", path]) if is_compressed else path.read_bytes()
    trips: list[Trip] = msgpack.unpackb(data)
    return trips


def matches_of(
    queries: Sequence[Trip], history: Sequence[Trip], window: int
) -> Iterator[list[Trip]]:
    """For each query, the trips that start and end where it does, in history order."""
    starts_on: dict[int, set[int]] = defaultdict(set)
    ends_on: dict[int, set[int]] = defaultdict(set)
    for row, trip in enumerate(history):
        for link in trip["link_id"][:window]:
            starts_on[link].add(row)
        for link in trip["link_id"][-window:]:
            ends_on[link].add(row)

    for query in queries:
        rows = starts_on[query["link_id"][0]] & ends_on[query["link_id"][-1]]
        yield [history[row] for row in sorted(rows)]


def neighbours_of(
    queries: Sequence[Trip], history: Sequence[Trip], rule: Rule
) -> Iterator[list[Trip]]:
    """For each query, the matches that the rule allows."""
    for query, matches in zip(queries, matches_of(queries, history, rule.window), strict=True):
        yield [trip for trip in matches if rule.allows(query, trip)]


def answer(query: Trip, neighbours: Sequence[Trip]) -> Answer:
    logs = [math.log(trip["eta"]) for trip in neighbours]
    if len(logs) >= MIN_MATCHES:
        mean_log = fmean(logs)
        estimate, basis = math.exp(mean_log), "neighbours"
        eta_z = (mean_log - ETA_MEAN) / ETA_STD
        spread = math.sqrt(fmean([(log - mean_log) ** 2 for log in logs]))
    else:
        estimate, basis = query["simple_eta"], "fallback"
        eta_z = (math.log(estimate) - SIMPLE_MEAN) / SIMPLE_STD
        spread = None
    return {
        "order_id": query["order_id"],
        "estimate": estimate,
        "basis": basis,
        "matches": len(logs),
        "eta_z": eta_z,
        "trajlen": max(len(logs), 1),
        "spread": spread,
    }


def answers(
    queries: Sequence[Trip], history: Sequence[Trip], rule: Rule = USUAL
) -> Iterator[Answer]:
    return map(answer, queries, neighbours_of(queries, history, rule))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query", type=Path)
    parser.add_argument("history", type=Path, nargs="+")
    parser.add_argument("--window", type=int, default=Rule.window)
    parser.add_argument("--neighbours", choices=["all", "others", "past"], default=Rule.neighbours)
    parser.add_argument("--min-age", type=float, default=Rule.min_age)
    parser.add_argument("--max-age", type=float, default=Rule.max_age)
    options = parser.parse_args()
    rule = Rule(options.window, options.neighbours, options.min_age, options.max_age)
    history = [trip for path in options.history for trip in load(path)]
    for row in answers(load(options.query), history, rule):
        print(json.dumps(row))


if __name__ == "__main__":
    main()
