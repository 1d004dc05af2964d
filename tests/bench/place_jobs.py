"""The jobs on trips by zones and points, and on GPS logs, which place_data.py makes."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from city_jobs import FEATURES, cost_row, in_python
from measure import HERE, Bench, Row, is_installed, require, run, run_timed

FIXES_IN_A_FILE = 10_000_000
FIXES_IN_A_STREAM = 100_000_000


def generator(*arguments: object) -> list[str]:
    return [sys.executable, str(HERE / "place_data.py"), *map(str, arguments)]


def feature_row(bench: Bench, ends: str, n_trips: int, device: str) -> tuple[Path, Row]:
    source = bench.data / f"{ends}-{bench.n_city_days}-{n_trips}.parquet"
    run(generator("trips", bench.places[ends], bench.n_city_days, n_trips, source))
    out = bench.data / "features.parquet"
    line = f"features {source} --ages 7d --device {device} --columns {FEATURES} -o {out}"
    cost = bench.median_cost_of([bench.build / "pipelines/cli/odmatch", *line.split()], out)
    row = cost_row(f"odmatch features, {device}", cost) | {"trips": bench.n_city_days * n_trips}
    return source, row | {"matches": in_python("sum", out)["matches"]}


def feature_rows(bench: Bench, ends: str) -> Iterator[Row]:
    if not is_installed("odmatch", "numpy"):
        return
    source, tenth = feature_row(bench, ends, bench.trips // 10, "cpu")
    source.unlink()
    yield tenth
    sources, rows = zip(
        *(feature_row(bench, ends, bench.trips, device) for device in bench.devices), strict=True
    )
    require(len({row["matches"] for row in rows}) == 1, "one of the devices")
    if bench.with_peers and is_installed("duckdb"):
        out = bench.data / "features.parquet"
        seconds = in_python(f"duckdb-{ends}", sources[0], out)["seconds"]
        require(in_python("sum", out)["matches"] == rows[0]["matches"], "duckdb")
        yield from (row | {"x duckdb": seconds / float(row["seconds"])} for row in rows)
        yield {"contender": "duckdb", "seconds": seconds}
    else:
        yield from rows
    sources[0].unlink()


def zones(bench: Bench) -> Iterator[Row]:
    """Every trip by zones against the week before it, and the same for a tenth as many."""
    return feature_rows(bench, "zones")


def points(bench: Bench) -> Iterator[Row]:
    """The same by points."""
    return feature_rows(bench, "points")


def fixes(bench: Bench) -> Iterator[Row]:
    """Cutting a CSV file of fixes, and streams that share the cores with their generator."""
    if not is_installed("odmatch", "numpy"):
        return
    source, out = bench.data / "fixes.csv", bench.data / "trips.parquet"
    with source.open("wb") as file:
        command = generator("fixes", bench.places["fixes"], FIXES_IN_A_FILE)
        subprocess.run(command, check=True, stdout=file)
    cutter = bench.build / "pipelines/cli/odmatch"
    cost = bench.median_cost_of([cutter, "trips", "-q", source, "-o", out], out)
    source.unlink()
    rate = FIXES_IN_A_FILE / cost.seconds / 1e6
    yield cost_row("odmatch trips", cost) | {"fixes": FIXES_IN_A_FILE, "M fixes/s": rate}
    for count in (int(FIXES_IN_A_STREAM * bench.length) // share for share in (10, 1)):
        command = generator("fixes", bench.places["fixes"], count)
        with subprocess.Popen(command, stdout=subprocess.PIPE) as sender:
            line = "gst-launch-1.0 -q msgpacksrc location=- ! tripcut ! fakesink"
            cost = run_timed(line.split(), sender.stdout)
        require(sender.returncode == 0, "the generator")
        yield cost_row("tripcut", cost) | {"fixes": count}


JOBS = (zones, points, fixes)
