"""The jobs that time a resident history, and its hot spots."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

import msgpack

from measure import CORES, MONTH, USUAL_SKEW, Bench, Row, location, require, run

STREAM_DAYS = range(31, 39)
HOT_SKEW = 1.0
AIRPORT_TRIPS = 1_000_000
HOT_PAIR_TRIPS = 30_000


def stream_files(bench: Bench, skew: float) -> tuple[str, str]:
    queries, history = bench.days(STREAM_DAYS, "lean", skew), bench.days(MONTH, "lean", skew)
    return location(queries), location(history)


def stream_rates(bench: Bench, queries: str, history: str, rule: str) -> Iterator[Row]:
    matches = set()
    for device in bench.devices:
        element = f'odmatchgpu history="{history}" device={device} {rule}'
        result = json.loads(run([bench.program("bench-stream"), queries, element]))
        matches.add(result["checksum"])
        first, steady = result["first_rate"] / 1e6, result["rate"] / 1e6
        row: Row = {"rule": rule, "device": device, "first pass, M/s": first, "steady, M/s": steady}
        yield row | ({"M/s a core": first / CORES} if device == "cpu" else {})
    require(len(matches) == 1, "one of the devices")


def stream(bench: Bench) -> Iterator[Row]:
    """Batches in memory through odmatchgpu, with 30 days resident."""
    # Every query follows the whole history, so only an age limit makes `past` filter.
    every, recent = "neighbours=all", f"neighbours=past max-age={14 * 86400}"
    for skew, rule in ((USUAL_SKEW, every), (HOT_SKEW, every), (HOT_SKEW, recent)):
        for row in stream_rates(bench, *stream_files(bench, skew), rule):
            yield {"skew": str(skew), **row}


def write_airport_trips(path: Path, numbers: range) -> str:
    """From the airport by one of eight ways to one hotel, a trip a second."""
    with path.open("wb") as file:
        for number in numbers:
            route = [1, *range(100 + number % 8 * 20, 120 + number % 8 * 20), 2]
            trip = {"order_id": number, "depart": number, "eta": 900 + number % 601}
            file.write(msgpack.packb(trip | {"link_id": route}))
    return str(path)


def airport(bench: Bench) -> Iterator[Row]:
    """The stream job when a million trips and every query share both ends."""
    history = write_airport_trips(bench.data / "airport-history", range(AIRPORT_TRIPS))
    queries = write_airport_trips(bench.data / "airport-queries", range(0, AIRPORT_TRIPS, 15))
    for neighbours in ("all", "others", "past"):
        yield from stream_rates(bench, queries, history, f"neighbours={neighbours}")


def write_hot_pair(path: Path, count: int) -> Path:
    """From link 1 to link 2 by any of 65,536 ways, with ids of random text."""
    dice = random.Random(0)
    with path.open("wb") as file:
        for number in range(count):
            route = [1, *(10 * step + dice.randrange(4) for step in range(1, 9)), 2]
            trip = {"order_id": f"{dice.getrandbits(128):032x}", "depart": 1.6e9 + 5 * number}
            file.write(msgpack.packb(trip | {"eta": dice.randint(600, 1800), "link_id": route}))
    return path


def hot_pair(bench: Bench) -> Iterator[Row]:
    """A whole process for trips that all share both ends, and for ten times as many."""
    paths = [write_hot_pair(bench.data / f"hot-{n}", n * HOT_PAIR_TRIPS) for n in (1, 10)]
    for rule in ("neighbours=others", "neighbours=past", "learn=true", "list-matches=1"):
        few, many = (
            bench.median_cost(
                f"msgpacksrc location={path} ! odmatchgpu device=cpu {rule}"
                f" {'' if 'learn' in rule else f'history={path}'}"
                f" ! etareduce ! msgpacksink location={bench.output}"
            ).seconds
            for path in paths
        )
        yield {"rule": rule, "seconds": few, "10 times, seconds": many, "x the time": many / few}


def overlap_rows(bench: Bench, queries: str, history: str) -> Iterator[Row]:
    for result in json.loads(run([bench.program("bench-overlap"), queries, history]))["runs"]:
        yield {
            "in flight": result["in_flight"],
            "M queries/s": result["rate"] / 1e6,
            "copies, ms": result["copy_ms"],
            "kernels, ms": result["kernel_ms"],
            "% of copying during a kernel": 100 * result["hidden"],
        }
