"""The jobs on trips by zones and points, and on GPS logs, which place_data.py makes."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from city_jobs import cost_row, in_python, median_in_python, with_ratios
from measure import DAYS_A_MONTH, HERE, Bench, Row, is_installed, require, run, run_timed

AGES = "1h,7d"
COLUMNS = "order_id,past_1h_matches,past_1h_estimate,past_7d_matches,past_7d_estimate"
FIXES_IN_A_FILE = 10_000_000
FIXES_IN_A_STREAM = 100_000_000


def generator(*arguments: object) -> list[str]:
    return [sys.executable, str(HERE / "place_data.py"), *map(str, arguments)]


def make_months(bench: Bench, ends: str, n_months: int, n_trips: int = 0) -> Path:
    n_trips = n_trips or bench.trips
    sample = hashlib.sha256(bytes(bench.places[ends])).hexdigest()[:8]
    folder = bench.data / f"{ends}-{sample}-{n_months}-{n_trips}"
    if not folder.exists():
        shutil.rmtree(unfinished := folder.with_suffix(".tmp"), ignore_errors=True)
        run(generator("trips", bench.places[ends], n_months, n_trips, unfinished))
        unfinished.rename(folder)
    return folder


def time_command(bench: Bench, source: Path, options: str, name: str = "{name}.parquet") -> Row:
    out = bench.data / "features"
    line = f"features {source} --ages {AGES} {options} -o {out / name}"
    cost = bench.median_cost_of([bench.build / "pipelines/cli/odmatch", *line.split()], out)
    return {"seconds": cost.seconds, "peak MB": cost.peak_bytes / 1e6}


def contender_rows(bench: Bench, ends: str, n_months: int) -> Iterator[Row]:
    source, out = make_months(bench, ends, n_months), bench.data / "features"
    for device in [*bench.devices, "auto"] if bench.gpu else bench.devices:
        row = time_command(bench, source, f"--device {device} --columns {COLUMNS}")
        yield {"contender": f"odmatch, {device}"} | row | in_python("sum", out)
    names = ["python-places"] + ["torch-places", "torch-places-tuned"] * bench.has_torch
    names += [f"duckdb-{ends}"] * (n_months == 1 and is_installed("duckdb"))
    for name in names if bench.with_peers else []:
        yield median_in_python(bench, name, source, out)


def feature_rows(bench: Bench, ends: str) -> Iterator[Row]:
    for n_months in sorted({1, bench.n_months}) if is_installed("odmatch", "numpy") else []:
        rows = list(contender_rows(bench, ends, n_months))
        trips: Row = {"trips": n_months * DAYS_A_MONTH * bench.trips}
        yield from (trips | row for row in with_ratios(rows))


def zones(bench: Bench) -> Iterator[Row]:
    """Every trip by zones against the hour and the week before it, from and to a file a month."""
    return feature_rows(bench, "zones")


def points(bench: Bench) -> Iterator[Row]:
    """The same by points."""
    return feature_rows(bench, "points")


def shapes(bench: Bench) -> Iterator[Row]:
    """A month by points in other shapes, on the default device."""
    if not is_installed("odmatch", "numpy"):
        return
    month, usual = make_months(bench, "points", 1), f"--columns {COLUMNS}"
    forms = {form: month.with_name(f"{month.name}-{form}") for form in ("csv", "days", "shuffled")}
    for form, folder in forms.items():
        if not folder.exists():
            run(generator("reshape", month, form, folder))
    jobs: dict[str, tuple[Path, str] | tuple[Path, str, str]] = {
        "as in points": (month, usual),
        "the usual 11 columns": (month, ""),
        "--keep '*'": (month, "--keep *"),
        "--same hour,weekend": (month, f"{usual} --same hour,weekend"),
        "CSV in and out": (forms["csv"], usual, "{name}.csv"),
        "a file a day": (forms["days"], usual),
        "a file a day, to one": (forms["days"], usual, "all.parquet"),
        "in no order of time": (forms["shuffled"], usual),
        "10,000 trips": (make_months(bench, "points", 1, 10_000 // DAYS_A_MONTH), usual),
    }
    for name, job in jobs.items():
        yield {"shape": name} | time_command(bench, *job)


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


JOBS = (zones, points, shapes, fixes)
