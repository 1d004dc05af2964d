#!/usr/bin/python3
"""Trains a model on each city's history, scores it and the classic rule on the city's queries,
times training and estimating, and trains on an invented month. docs/accuracy.md has the method.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgpack

from bench import describe_machine, table
from jobs import QUERY_DAY
from measure import HERE, MONTH, USUAL_SKEW, Bench, Row, location, require, run

ROOT = HERE.parent.parent
Trips = list[dict[str, Any]]

# So many copies of a city's queries make the start of the process count for little.
QUERY_COPIES = 20


class City(NamedTuple):
    name: str
    history: Path
    query: Path
    model: Path


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def launcher(pipeline: str, option: str = "-q") -> list[str]:
    return ["gst-launch-1.0", option, *pipeline.split()]


def use(command: list[str], feed: Callable[[Any], None] = lambda _: None) -> Usage:
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        assert process.stdin
        with process.stdin:
            feed(process.stdin)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Usage(time.perf_counter() - start, cpu_seconds, usage.ru_maxrss * 1024)


def median_use(bench: Bench, command: list[str]) -> Usage:
    return sorted(use(command) for _ in range(bench.repeats))[bench.repeats // 2]


def training(city: City) -> list[str]:
    return launcher(f"msgpacksrc location={city.history} ! etatrain location={city.model}")


def answer(bench: Bench, city: City, elements: str, columns: str) -> tuple[Trips, dict[str, float]]:
    """The rows of the city's queries, and etascore's overall figures."""
    pipeline = (
        f"msgpacksrc location={city.query} ! {elements} ! etascore"
        f" ! msgpacksink location={bench.output} columns={columns}"
    )
    (stats,) = re.findall(r"odmatch-scores, (.*?)by-basis", run(launcher(pipeline, "-m")))
    figures = re.findall(r"([\w-]+)=\((?:double|guint64)\)([^,]+)", stats)
    rows = msgpack.unpackb(bench.output.read_bytes())
    return rows, {name: float(value) for name, value in figures}


def classic(city: City, settings: str = "") -> str:
    return f"odmatchgpu history={city.history} {settings} ! etareduce"


def mape(trips: Trips, column: str = "estimate") -> float:
    return 100 * statistics.fmean(abs(trip[column] / trip["eta"] - 1) for trip in trips)


def score_row(city: City, method: str, scores: dict[str, float], prefix: str = "") -> Row:
    names = {"MAPE %": "mape", "MAE s": "mae", "RMSE s": "rmse", "bias s": "bias"}
    figures = {title: f"{scores[prefix + name]:.2f}" for title, name in names.items()}
    return {"city": city.name, "method": method, **figures}


def accuracy(bench: Bench, city: City) -> Iterator[Row]:
    """On the queries, after learning from the history alone."""
    _, scores = answer(bench, city, classic(city), "eta")
    yield score_row(city, "simple_eta", scores, "simple-")
    yield score_row(city, "classic rule", scores)
    rows, scores = answer(bench, city, f"etareduce model={city.model}", "eta,estimate")
    require(abs(mape(rows) - scores["mape"]) < 1e-6, "etascore")
    yield score_row(city, "model", scores) | {"inside %": f"{scores['coverage']:.1f}"}


def gaps(bench: Bench, city: City) -> Iterator[Row]:
    """The same model, when the queries lack something."""
    queries, _ = answer(bench, city, classic(city), "link_id,eta,simple_eta,dist,depart")

    def renamed(link_id: list[int]) -> dict[str, Any]:
        return {"link_id": [-1 - link for link in link_id]}

    changes: dict[str, Callable[[list[int]], dict[str, Any]]] = {
        "depart": lambda _: {"depart": None},
        "dist and simple_eta": lambda _: {"dist": None, "simple_eta": None},
        "any known link": renamed,
    }
    changed = city._replace(query=bench.data / "changed.msgpack")
    for lack, change in changes.items():
        changed.query.write_bytes(msgpack.packb([q | change(q["link_id"]) for q in queries]))
        _, scores = answer(bench, changed, f"etareduce model={city.model}", "eta")
        figures: Row = {"MAPE %": scores["mape"], "inside %": scores["coverage"]}
        yield {"city": city.name, "without": lack, **figures}


def histories(bench: Bench, city: City) -> Iterator[Row]:
    """Models of fewer trips, taken evenly from the history."""
    whole = city._replace(query=city.history)
    trips, _ = answer(bench, whole, classic(city), "link_id,eta,simple_eta,dist,depart")
    small = city._replace(history=bench.data / "few.msgpack", model=bench.data / "few.model")
    for count in (50, 500, 5000):
        small.history.write_bytes(msgpack.packb(trips[:: len(trips) // count][:count]))
        run(training(small))
        _, scores = answer(bench, small, f"etareduce model={small.model}", "eta")
        figures: Row = {"MAPE %": scores["mape"], "inside %": scores["coverage"]}
        yield {"city": city.name, "trips": count, **figures}


def neighbours(bench: Bench, city: City) -> Iterator[Row]:
    """Medians over the queries that have two neighbours or more."""

    def ratio(settings: str, column: str) -> tuple[float, float]:
        rows, _ = answer(bench, city, classic(city, settings), f"basis,estimate,{column}")
        ratios = [row["estimate"] / row[column] for row in rows if row["basis"] == "neighbours"]
        return statistics.median(ratios), 100 * len(ratios) / len(rows)

    for window in (10, 1):
        times, share = ratio(f"window={window}", "eta")
        # With dist for the history's eta, the estimate is the neighbours' distance.
        distances, _ = ratio(f"window={window} fields=eta=dist", "dist")
        yield {
            "city": city.name,
            "window": window,
            "% of queries": share,
            "estimate / eta": times,
            "neighbours' dist / dist": distances,
        }


def recent(bench: Bench, city: City) -> Iterator[Row]:
    """Queries with neighbours that finished in the hour before, among the queries too."""
    both = city._replace(history=Path(location([city.history, city.query])))
    rows, _ = answer(bench, city, classic(both, "neighbours=past max-age=3600"), "matches")
    shares = {
        f"% with {least} or more": 100 * statistics.fmean(row["matches"] >= least for row in rows)
        for least in (1, 2)
    }
    yield {"city": city.name, **shares}


def estimating_rate(bench: Bench, model: Path, queries: Path, copies: int, count: int) -> float:
    """Trips a second of the whole process on one core, with its start, reading and writing."""
    pipeline = (
        f"msgpacksrc location={location([queries] * copies)} ! etareduce model={model}"
        " ! msgpacksink location=/dev/null"
    )
    core = str(min(os.sched_getaffinity(0)))
    usage = median_use(bench, ["taskset", "-c", core, *launcher(pipeline)])
    return copies * count / usage.cpu_seconds


def cost_row(name: str, usage: Usage, model: Path, rate: float) -> Row:
    return {
        "trips": name,
        "training s": usage.seconds,
        "CPU s": usage.cpu_seconds,
        "peak MB": usage.peak_bytes / 1e6,
        "model MB": model.stat().st_size / 1e6,
        "estimates/s a core": rate,
    }


def speed(bench: Bench, city: City) -> Iterator[Row]:
    """Whole processes, from compressed files."""
    usage = median_use(bench, training(city))
    _, scores = answer(bench, city, f"etareduce model={city.model}", "eta")
    rate = estimating_rate(bench, city.model, city.query, QUERY_COPIES, int(scores["rows"]))
    yield cost_row(city.name, usage, city.model, rate)


def month(bench: Bench) -> Iterator[Row]:
    """An invented month, piped in as it is made, so the time includes making it."""

    def make_days(pipe: Any) -> None:
        for day in MONTH:
            arguments = [str(day), str(bench.trips), "lean", str(USUAL_SKEW)]
            subprocess.run([bench.program("citygen"), *arguments], stdout=pipe, check=True)

    model = bench.data / "month.model"
    usage = use(launcher(f"msgpacksrc location=- ! etatrain location={model}"), make_days)
    (day,) = bench.days([QUERY_DAY], "lean")
    rate = estimating_rate(bench, model, day, 4, bench.trips)
    yield cost_row(f"{len(MONTH) * bench.trips:,}", usage, model, rate)


# Speed comes first, since a child's peak memory starts from that of this process.
CITY_JOBS = {job.__name__: job for job in (speed, accuracy, gaps, histories, neighbours, recent)}
JOBS = [*CITY_JOBS, "month"]


def find_cities(bench: Bench, folder: Path) -> list[City]:
    return [
        City(path.parent.name, path, query, bench.data / f"{path.parent.name}.model")
        for path in sorted(folder.glob("*/history.*"), reverse=True)
        for query in path.parent.glob("query.*")
        if re.search(r"ends +links", run([bench.build / "pipelines/cli/odmatch", "info", query]))
    ]


def draw(bench: Bench, cities: list[City], chart: Path) -> None:
    import model_chart  # only this needs Matplotlib

    columns = "link_id,eta,simple_eta,classic_estimate,estimate,p10,p90"
    answers = {}
    for city in cities:
        elements = f"{classic(city)} prefix=classic_ ! etareduce model={city.model}"
        answers[city.name], _ = answer(bench, city, elements, columns)
    model_chart.draw(answers, chart)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/model.py", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"{', '.join(JOBS)} (all)")
    parser.add_argument(
        "--cities",
        type=Path,
        default=Path(os.environ.get("ODM_SHARED", ROOT.parent / "shared")) / "data",
        help="holds a folder a city, each with a history.* and a later query.* (%(default)s)",
    )
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--trips", type=int, default=288_000, help="in a day (%(default)s)")
    parser.add_argument("--repeats", type=int, default=3, help="for each median (%(default)s)")
    parser.add_argument("--chart", type=Path, help="draw the accuracy here; needs Matplotlib")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"unknown job: {', '.join(sorted(unknown))}")
    return arguments


def report(job: Callable[..., Iterator[Row]], rows: list[Row]) -> None:
    print(f"\n{job.__name__}: {job.__doc__}\n\n{table(rows)}", flush=True)


def run_city_jobs(bench: Bench, names: list[str], folder: Path, chart: Path | None) -> None:
    if not (cities := find_cities(bench, folder)):
        sys.exit(f"{folder} has no city; see --help")
    if "speed" not in names:
        for city in cities:
            run(training(city))
    for job in (job for name, job in CITY_JOBS.items() if name in names):
        report(job, [row for city in cities for row in job(bench, city)])
    if chart:
        draw(bench, cities, chart)


def main() -> None:
    arguments = parse_arguments()
    names = arguments.jobs or JOBS
    with tempfile.TemporaryDirectory(prefix="odmatch-model-") as folder:
        build = arguments.build.resolve()
        bench = Bench(build, Path(folder), arguments.trips, arguments.repeats, False, build)
        print(f"{describe_machine(bench)}.")
        if names != ["month"] or arguments.chart:
            run_city_jobs(bench, names, arguments.cities.resolve(), arguments.chart)
        if "month" in names:
            report(month, list(month(bench)))


if __name__ == "__main__":
    main()
