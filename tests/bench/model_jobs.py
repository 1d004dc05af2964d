"""The jobs that train a model and ask it, on each device and beside another build."""

import csv
import dataclasses
import hashlib
import json
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from city_jobs import cost_row
from measure import (
    DAYS_A_MONTH,
    Bench,
    Cost,
    Row,
    digest,
    is_installed,
    require,
    run,
    run_contender,
)
from place_jobs import make_months

TIMEZONE = "America/Los_Angeles"
DEPART = "2008-06-06T08:00"
SCORED_SECONDS = (60, 7200)
BUFFER_ROWS = 122_880


class Contender(NamedTuple):
    bench: Bench
    device: str | None  # another build may know none

    @property
    def name(self) -> str:
        return f"odmatch, {self.device}" if self.device else str(self.bench.build)

    @property
    def command(self) -> Path:
        return self.bench.build / "pipelines/cli/odmatch"

    def time(self, words: Sequence[str | Path], output: Path) -> Cost:
        device = ["--device", self.device] if self.device else []
        return self.bench.median_cost_of(
            [self.command, *words, *device, "-q", "-o", output], output
        )

    def model(self) -> Path:
        """Of the sample. Each build trains its own, once, since they may differ in format."""
        plugin = self.bench.build / "plugins/libgstodmatch.so"
        sample = self.bench.places["points"]
        name = hashlib.sha256(f"{sample} {plugin} {plugin.stat().st_mtime}".encode()).hexdigest()
        path = self.bench.data / f"points-{name[:8]}.model"
        if not path.exists():
            run([self.command, "train", "-q", sample, "--timezone", TIMEZONE, "-o", path])
        return path


def contenders(bench: Bench, with_auto: bool = True) -> list[Contender]:
    devices = bench.chosen_devices or bench.devices + ["auto"] * bool(bench.gpu and with_auto)
    others = [dataclasses.replace(bench, build=build) for build in bench.beside]
    bench.select()
    return [Contender(bench, device) for device in devices] + [Contender(b, None) for b in others]


def busy_row(name: str, cost: Cost) -> Row:
    return cost_row(name, cost) | {"cores busy": cost.cpu_seconds / cost.seconds}


def in_model_python(name: str, *arguments: object) -> dict[str, float]:
    return run_contender("model_contenders.py", name, *arguments)


# ---- Training ----


def later_trips(bench: Bench) -> Path | None:
    """Real ones, which show that no contender is fast for learning nothing."""
    path = bench.places["points"].with_name("query.parquet")
    return path if path.exists() else None


def score(one: Contender, model: Path) -> Row:
    if not (queries := later_trips(one.bench)):
        return {}
    line: list[str | Path] = [one.command, "match", "-q", queries, "--model", model]
    rows = csv.DictReader(run([*line, "--columns", "eta,estimate", "--format", "csv"]).splitlines())
    pairs = ((float(row["eta"] or 0), float(row["estimate"] or 0)) for row in rows)
    shortest, longest = SCORED_SECONDS
    errors = (abs(estimate / eta - 1) for eta, estimate in pairs if shortest <= eta <= longest)
    return {"MAPE %": round(100 * statistics.fmean(errors), 2)}


def train_on_months(bench: Bench, n_months: int) -> Iterator[Row]:
    source, model = make_months(bench, "points", n_months), bench.data / "trained.model"
    for one in contenders(bench):
        cost = one.time(["train", source, "--timezone", TIMEZONE], model)
        trips: Row = {"trips": n_months * DAYS_A_MONTH * bench.trips}
        yield busy_row(one.name, cost) | trips | score(one, model)


def train_month(bench: Bench) -> Iterator[Row]:
    """A model learns from a month by points. LightGBM runs once, on all cores."""
    if not is_installed("odmatch", "numpy"):
        return
    yield from train_on_months(bench, 1)
    if bench.with_peers and is_installed("lightgbm", "pandas"):
        month, queries = make_months(bench, "points", 1), later_trips(bench) or ""
        yield {"contender": "LightGBM", **in_model_python("lightgbm", month, queries)}


def train_year(bench: Bench) -> Iterator[Row]:
    """A model learns from all months by points."""
    if is_installed("odmatch", "numpy"):
        yield from train_on_months(bench, bench.n_months)


def train_routes(bench: Bench) -> Iterator[Row]:
    """A model learns from all days of the city's routes."""
    for one in contenders(bench):
        yield busy_row(
            one.name, one.time(["train", *bench.city_days()], bench.data / "trained.model")
        )


# ---- Answering ----


def answering(bench: Bench) -> Iterator[Row]:
    """A model of the sample answers a month by points, from Parquet to Parquet."""
    if not is_installed("odmatch", "numpy"):
        return
    source, out = make_months(bench, "points", 1), bench.data / "answers.parquet"
    outputs = set()
    for one in contenders(bench):
        line: list[str | Path] = ["match", source, "--model", one.model()]
        plain, first = one.time(line, out), digest(out)
        adapted = one.time([*line, "--adapt"], out)
        outputs |= {(first, digest(out))} if one.device else set()
        ratio = adapted.seconds / plain.seconds
        yield busy_row(one.name, plain) | {"with adapt": adapted.seconds, "x as long": ratio}
    require(len(outputs) == 1, "one of the devices")


def reducer(bench: Bench) -> Iterator[Row]:
    """A month by points in memory through etareduce, in buffers of 122,880."""
    if not is_installed("odmatch", "numpy"):
        return
    source, checksums = make_months(bench, "points", 1), set()
    for one in contenders(bench, with_auto=False):
        element = f"etareduce model={one.model()}" + (f" device={one.device}" if one.device else "")
        one.bench.select()
        result = json.loads(run([bench.program("bench-stream"), source, element, str(BUFFER_ROWS)]))
        checksums |= {result["checksum"]} if one.device else set()
        yield {"contender": one.name, "M rows/s": result["rate"] / 1e6}
    bench.select()
    require(len(checksums) == 1, "one of the devices")


# ---- Matrices ----


def make_places(bench: Bench, count: int) -> Path:
    path = bench.data / f"places-{digest(bench.places['points'])[:8]}-{count}.csv"
    if not path.exists():
        in_model_python("places", bench.places["points"], path, count)
    return path


def matrix_rows(bench: Bench, count: int, extension: str) -> Iterator[Row]:
    places, out = make_places(bench, count), bench.data / f"matrix.{extension}"
    outputs = set()
    for one in contenders(bench):
        cost = one.time(["matrix", places, "--model", one.model(), "--depart", DEPART], out)
        outputs |= {digest(out)} if one.device else set()
        out.unlink()
        rate = count**2 / cost.seconds / 1e6
        yield {"output": extension} | busy_row(one.name, cost) | {"M cells/s": rate}
    require(len(outputs) == 1, "one of the devices")


def table(bench: Bench) -> Iterator[Row]:
    """1,000 x 1,000 places to JSON. OSRM is one call on one thread, and writes nothing."""
    if not is_installed("pandas", "pyarrow"):
        return
    rows = list(matrix_rows(bench, 1000, "json"))
    if not (bench.with_peers and is_installed("osrm") and bench.roads.exists()):
        yield from rows
        return
    seconds = in_model_python("osrm", make_places(bench, 1000), bench.roads)["seconds"]
    yield from (row | {"x OSRM": seconds / float(row["seconds"])} for row in rows)
    yield {"contender": "OSRM", "seconds": seconds}


def matrix(bench: Bench) -> Iterator[Row]:
    """5,000 x 5,000 places to a row for each pair."""
    for extension in ("parquet", "csv") if is_installed("pandas", "pyarrow") else ():
        yield from matrix_rows(bench, 5000, extension)


def model_tensors(bench: Bench) -> Iterator[Row]:
    """The calls alone: 10,000 x 10,000 places to a CUDA tensor, and a month of CUDA tensors."""
    if not (bench.has_torch and is_installed("odmatch", "pandas")):
        return
    model = Contender(bench, "cuda").model()
    for name, source in (
        ("matrix", make_places(bench, 10_000)),
        ("estimate", make_months(bench, "points", 1)),
    ):
        yield {"call": f"model.{name}", **in_model_python(name, source, model)}


ON_POINTS = (train_month, train_year, answering, reducer, table, matrix, model_tensors)
JOBS = (*ON_POINTS, train_routes)
