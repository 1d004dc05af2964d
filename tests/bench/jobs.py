"""The jobs on invented trips, and the list of all. Each gives a table, and checks the answers."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import city_jobs
import model_jobs
import place_jobs
from live_jobs import endurance, latency, live
from measure import HERE, MONTH, Answer, Bench, Row, digest, location, read_answer, require, run
from published import published
from stream_jobs import airport, hot_pair, stream

QUERY_DAY = 31
SLICE_TRIPS = 20_000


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
        *city_jobs.JOBS,
        *place_jobs.JOBS,
        *model_jobs.JOBS,
        *(day, month, backfill, scaling, saved, stream, airport, hot_pair, parse),
        *(latency, live, endurance, published, ladder),
    )
}
