"""The benchmark's jobs. Each gives the rows of one table, and fails if contenders disagree."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgpack

from live_jobs import endurance, latency, live
from measure import CORES, HERE, USUAL_SKEW, Answer, Bench, Row, digest, location, read_answer, run

MONTH = range(1, 31)
QUERY_DAY = 31
STREAM_DAYS = range(31, 39)
HOT_SKEW = 1.0
SLICE_TRIPS = 20_000
AIRPORT_TRIPS = 1_000_000


def require(agree: bool, who: str) -> None:
    if not agree:
        sys.exit(f"{who} gave another answer")


def time_product(
    bench: Bench, queries: Sequence[Path], history: Sequence[Path], settings: str = ""
) -> dict[str, float]:
    seconds, digests = {}, set()
    for device in ["auto", *bench.devices] if bench.gpu else ["auto"]:
        seconds[f"odmatch, device={device}"] = bench.match(
            queries, history, f"device={device} {settings}"
        ).seconds
        digests.add(digest(bench.output))
    require(len(digests) == 1, "one of the devices")
    return seconds


def time_peers(
    bench: Bench, query: Path, history: Sequence[Path], expected: Answer
) -> dict[str, float]:
    seconds = {}
    for peer in bench.peers():
        seconds[peer], answer = bench.peer(peer, query, history)
        require(answer.agrees_with(expected), peer)
    return seconds


def compare(
    floor: float, ours: dict[str, float], peers: dict[str, float], matches: int
) -> Iterator[Row]:
    yield {"contender": "read floor", "seconds": floor}
    for name, seconds in {**ours, **peers}.items():
        row: Row = {
            "contender": name,
            "seconds": seconds,
            "x read floor": seconds / floor,
            "matches": matches,
        }
        if peers and name in ours:
            row["x faster than best peer"] = min(peers.values()) / seconds
        yield row


def against(bench: Bench, days: Sequence[int]) -> Iterator[Row]:
    query, *history = bench.days([QUERY_DAY, *days])
    floor, ours = bench.floor([query, *history]), time_product(bench, [query], history)
    answer = read_answer(bench.output)
    return compare(floor, ours, time_peers(bench, query, history, answer), answer.matches)


def day(bench: Bench) -> Iterator[Row]:
    """A day of queries against two days."""
    return against(bench, [1, 2])


def month(bench: Bench) -> Iterator[Row]:
    """A day of queries against 30 days."""
    return against(bench, MONTH)


def backfill(bench: Bench) -> Iterator[Row]:
    """30 days against themselves, with neighbours=others."""
    days = bench.days(MONTH)
    floor, ours = bench.floor(days), time_product(bench, days, days, "neighbours=others")
    return compare(floor, ours, {}, read_answer(bench.output).matches)


def ladder(bench: Bench) -> Iterator[Row]:
    """The day job on a slice that plain Python can hold."""
    sys.path.insert(0, str(HERE.parent))
    import reference

    query, *history = bench.days([QUERY_DAY, 1, 2], trips=min(SLICE_TRIPS, bench.trips))
    start = time.perf_counter()
    rows = list(
        reference.answers(
            reference.load(query), [trip for path in history for trip in reference.load(path)]
        )
    )
    python = time.perf_counter() - start
    expected = Answer(
        sum(row["matches"] for row in rows),
        sum(
            row["matches"] * math.log(row["estimate"])
            for row in rows
            if row["basis"] == "neighbours"
        ),
    )
    ours = time_product(bench, [query], history)
    require(read_answer(bench.output).agrees_with(expected), "odmatch")
    for name, seconds in {
        "plain Python": python,
        **time_peers(bench, query, history, expected),
        **ours,
    }.items():
        yield {"contender": name, "seconds": seconds, "x faster than Python": python / seconds}


def scaling(bench: Bench) -> Iterator[Row]:
    """A day of queries against 1 to 10 times the history, on the CPU."""
    query, *history = bench.days([QUERY_DAY, *MONTH], form="lean")
    for n_days in (3, 6, 15, 30):
        cost = bench.match([query], history[:n_days], "device=cpu")
        n_trips = n_days * bench.trips
        yield {
            "history trips": n_trips,
            "seconds": cost.seconds,
            "peak MB": cost.peak_bytes / 1e6,
            "peak bytes a trip": cost.peak_bytes / n_trips,
        }


def saved(bench: Bench) -> Iterator[Row]:
    """Saving 30 days, and a whole process that opens them to answer one query."""
    history, query, file = (
        bench.days(MONTH, form="lean"),
        bench.days([QUERY_DAY], form="lean", trips=1),
        bench.data / "month.odm",
    )
    cost = bench.median_cost(
        f"triptestsrc trips=0 ! odmatchgpu history={location(history)}"
        f" save-history={file} ! fakesink"
    )
    yield {
        "step": "save",
        "seconds": cost.seconds,
        "bytes a trip": file.stat().st_size / (len(history) * bench.trips),
    }
    bench.match(query, history, "device=cpu")
    expected = digest(bench.output)
    for device in bench.devices:
        yield {
            "step": f"first answer, device={device}",
            "seconds": bench.match(query, [file], f"device={device}").seconds,
        }
        require(digest(bench.output) == expected, "the saved history")
    file.unlink()


def stream_files(bench: Bench, skew: float) -> tuple[str, str]:
    queries, history = bench.days(STREAM_DAYS, "lean", skew), bench.days(MONTH, "lean", skew)
    return location(queries), location(history)


def stream_rates(bench: Bench, queries: str, history: str, rule: str) -> Iterator[Row]:
    matches = set()
    for device in bench.devices:
        element = f'odmatchgpu history="{history}" device={device} {rule}'
        result = json.loads(run([bench.program("bench-stream"), queries, element]))
        matches.add(result["matches"])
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


def overlap(bench: Bench) -> Iterator[Row]:
    """Copies during kernels, by CUDA events, for batches of 65,536 queries."""
    for skew in (USUAL_SKEW, HOT_SKEW) if bench.gpu else ():
        for result in json.loads(run([bench.program("bench-overlap"), *stream_files(bench, skew)]))[
            "runs"
        ]:
            yield {
                "skew": str(skew),
                "in flight": result["in_flight"],
                "M queries/s": result["rate"] / 1e6,
                "copies, ms": result["copy_ms"],
                "kernels, ms": result["kernel_ms"],
                "% of copying during a kernel": 100 * result["hidden"],
            }


def parse(bench: Bench) -> Iterator[Row]:
    """One thread parsing a quarter of a day that is in memory."""
    trips = bench.trips // 4
    for form in ("lean", "giscup", "text"):
        result = json.loads(
            run([bench.program("bench-parse"), *bench.days([1], form, trips=trips)])
        )
        require(all(one["records"] == trips for one in result.values()), "a parser")
        row: Row = {"form": form} | {
            f"{name}, MB/s": one["rate"] / 1e6 for name, one in result.items()
        }
        if "msgpack-c" in result:
            row["x faster"] = result["odmatch"]["rate"] / result["msgpack-c"]["rate"]
        yield row


# The ladder is last: it makes this process large, and Linux counts that in a child's peak memory.
JOBS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    job.__name__: job
    for job in (
        *(day, month, backfill, scaling, saved, stream, airport, overlap, parse),
        *(latency, live, endurance, ladder),
    )
}
