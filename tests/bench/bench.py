"""Makes the input, runs odmatch and the peers that are installed, checks that all agree, and
prints the tables. docs/performance.md has the method.
"""

import argparse
import dataclasses
import json
import shutil
import sys
from pathlib import Path

import baseline
import city_jobs
import model_jobs
from jobs import JOBS
from measure import CORES, HERE, Bench, Row

NEED_A_MONTH_OF_RAW_FILES = ("month", "backfill")
NEED_A_SAMPLE = [job.__name__ for job in (*city_jobs.JOBS, model_jobs.train_routes)]
NEED_POINTS = ["shapes", "published", *(job.__name__ for job in model_jobs.ON_POINTS)]
MONTH_BYTES_A_TRIP = 200_000
SAMPLES = HERE.parents[2] / "shared/data"
PLACES = {
    "zones": "nyc-zones/history",
    "points": "sf-points/history.parquet",
    "fixes": "sf-gps/fixes.csv.zst",
}


def cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if isinstance(value, int) or value >= 1000 else f"{value:.3g}"


def table(rows: list[Row]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [
        names,
        ["---"] * len(names),
        *([cell(row.get(name, "")) for name in names] for row in rows),
    ]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def describe_machine(bench: Bench) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = next(
        (line.split(":")[1].strip() for line in lines if line.startswith("model name")), "CPU"
    )
    return f"{CORES} cores of {cpu}, {bench.gpu or 'no GPU'}"


def jobs_that_fit(bench: Bench) -> list[str]:
    left_out: list[str] = []
    if shutil.disk_usage(bench.data).total < MONTH_BYTES_A_TRIP * bench.trips:
        print(f"{bench.data} is too small for {' and '.join(NEED_A_MONTH_OF_RAW_FILES)}.")
        left_out += NEED_A_MONTH_OF_RAW_FILES
    if not bench.sample.is_file():
        print(f"Without --sample, these are left out: {', '.join(NEED_A_SAMPLE)}.")
        left_out += NEED_A_SAMPLE
    if absent := [name for name, path in bench.places.items() if not path.exists()]:
        print(f"Without their samples, these are left out: {', '.join(absent)}.")
        left_out += absent + NEED_POINTS * ("points" in absent)
    return [name for name in JOBS if name not in left_out]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"{', '.join(JOBS)} (all that fit)")
    parser.add_argument(
        "--data",
        type=Path,
        default=Path("/dev/shm/odmatch-bench"),
        help="where the input is made and left (%(default)s)",
    )
    parser.add_argument("--build", type=Path, default=HERE.parent.parent / "build")
    parser.add_argument(
        "--baseline",
        type=Path,
        metavar="BUILD",
        help="time this build folder too, in turn and without peers, and print the ratios",
    )
    parser.add_argument(
        "--beside",
        type=Path,
        action="append",
        default=[],
        metavar="BUILD",
        help="give this build folder a row in the model's jobs; it may be of any release",
    )
    parser.add_argument(
        "--device",
        action="append",
        default=[],
        choices=("cpu", "cuda", "auto"),
        help="run the model's jobs only on this one; may be repeated",
    )
    parser.add_argument(
        "--roads",
        type=Path,
        default=SAMPLES / "sf-roads/sf.osm.pbf",
        help="of the points, for OSRM",
    )
    parser.add_argument(
        "--sample",
        type=Path,
        default=SAMPLES / "sf/history.msgpack.zst",
        help="a file of real routes with eta, dist and depart, to make the city's days from",
    )
    for name, path in PLACES.items():
        parser.add_argument(
            f"--{name}", type=Path, default=SAMPLES / path, help=f"the sample for the job {name}"
        )
    parser.add_argument("--days", type=int, default=30, help="of the city (%(default)s)")
    parser.add_argument("--months", type=int, default=10, help="of zones and points (%(default)s)")
    parser.add_argument("--trips", type=int, default=288_000, help="in a day (%(default)s)")
    parser.add_argument("--repeats", type=int, default=5, help="for each median (%(default)s)")
    parser.add_argument(
        "--length",
        type=float,
        default=1.0,
        help="the share of their events that latency, live, endurance and fixes send (%(default)s)",
    )
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"unknown job: {', '.join(sorted(unknown))}")
    if set(arguments.jobs) & set(NEED_A_SAMPLE) and not arguments.sample.is_file():
        parser.error("name a file of real trips with --sample")
    for name in {"points" if job in NEED_POINTS else job for job in arguments.jobs} & set(PLACES):
        if not getattr(arguments, name).exists():
            parser.error(f"name a real sample with --{name}")
    for build in filter(None, [arguments.baseline, *arguments.beside]):
        if not (build / "plugins").is_dir():
            parser.error(f"{build} is not a build folder")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    bench = Bench(
        arguments.build.resolve(),
        arguments.data.resolve(),
        arguments.trips,
        1 if arguments.baseline else arguments.repeats,
        not (arguments.no_peers or arguments.baseline),
        arguments.build.resolve(),
        arguments.sample.resolve(),
        {name: getattr(arguments, name).resolve() for name in PLACES},
        arguments.days,
        arguments.months,
        arguments.length,
        arguments.roads.resolve(),
        arguments.device,
        [build.resolve() for build in arguments.beside],
    )
    other = arguments.baseline and dataclasses.replace(
        bench, build=arguments.baseline.resolve(), gpu=None
    )
    if other and other.gpu != bench.gpu:
        sys.exit("only one of the two builds can use the GPU")
    machine, tables = describe_machine(bench), {}
    print(f"{machine}. Peers: {', '.join(bench.peers()) or 'none'}.")
    for name in arguments.jobs or jobs_that_fit(bench):
        job = JOBS[name]
        tables[name] = rows = list(
            baseline.compare(job, bench, other, arguments.repeats) if other else job(bench)
        )
        text = table(rows) if rows else "Skipped: it needs a GPU or a package that is missing."
        print(f"\n{name}: {job.__doc__}\n\n{text}", flush=True)
        if arguments.json:
            arguments.json.write_text(json.dumps({"machine": machine, "tables": tables}, indent=1))


if __name__ == "__main__":
    main()
