"""The benchmark's jobs for a stream that learns, from appsrc to appsink."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from measure import Bench, Row, location, run

EVENTS_A_SECOND = 10_000
LATENCY_SECONDS = 60
SETTINGS = "max-trips=1000000 unique=true neighbours=past"
BUFFERS = {
    "64 KiB": "",
    "64 KiB, with a queue after the matcher": "--queue",
    "one event, in lists of 256": "--framed --lists=256",
    "one event": "--framed",
}


def run_live(bench: Bench, events: int, options: str, settings: str) -> dict[str, Any]:
    events = round(events * bench.length)
    trips, history = bench.days(range(5, 9), "lean"), bench.days(range(1, 5), "lean")
    command = [str(bench.program("bench-live")), f"--events={events}", *options.split()]
    matcher = f'history="{location(history)}" {SETTINGS} {settings}'
    result: dict[str, Any] = json.loads(run([*command, location(trips), matcher]))
    if result["rows"] != events:
        sys.exit(f"{events} events gave {result['rows']} rows")
    return result


def latency(bench: Bench) -> Iterator[Row]:
    """10,000 framed events a second, learned into a million trips."""
    file, pause = bench.data / "live.odm", max(1, round(10 * bench.length))
    for device in bench.devices:
        for saves, options in (("never", ""), (f"every {pause} s", f"--save-every={pause}")):
            result = run_live(
                bench,
                EVENTS_A_SECOND * LATENCY_SECONDS,
                f"--framed --rate={EVENTS_A_SECOND} {options}",
                f"device={device} " + (f"save-history={file}" if options else ""),
            )
            times = {f"{name}, ms": result[name] * 1000 for name in ("median", "p99", "most")}
            yield {"device": device, "saves": saves, **times}
    file.unlink(missing_ok=True)


def live(bench: Bench) -> Iterator[Row]:
    """10 million events flat out, learned into a million trips."""
    matched = set()
    for device in bench.devices:
        for buffers, options in BUFFERS.items():
            result = run_live(bench, 10_000_000, options, f"device={device}")
            matched.add(result["matched"])
            yield {"device": device, "buffers": buffers, "events/s": result["rate"]}
    if len(matched) != 1:
        sys.exit("the runs gave different answers")


def endurance(bench: Bench) -> Iterator[Row]:
    """100 million events, learned into a million trips, by tenths of the run; on a GPU if any."""
    for links, options in (("a city's", ""), ("never repeat", "--new-links")):
        parts = run_live(bench, 100_000_000, options, f"device={bench.devices[-1]}")["parts"]
        for unit, name, scale in (("thousand events/s", "rate", 1e3), ("MB", "bytes", 1e6)):
            tenths = {str(number): part[name] / scale for number, part in enumerate(parts, 1)}
            yield {"links": links, "unit": unit, **tenths}
