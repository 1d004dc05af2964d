"""Times a day against two days from Arrow tables, in odmatch and in DuckDB, and checks that both
agree. With --spark, times two days against themselves on a local Spark instead. docs/python.md and
docs/scaling.md have the methods.

    build/python-venv/bin/python tests/bench/python.py
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import odmatch

CORES = len(os.sched_getaffinity(0))
SKEW = "0.65"
CHUNK_ROWS = 32_768  # DuckDB scans one chunk on each thread

# The fastest of five forms that were tried. Slicing the last links off as a list is slower.
LAST_LINKS = [f"d{number}" for number in range(1, 11)]
JOIN = f"""
    with q as materialized (select order_id, link_id[1] o, link_id[-1] d, simple_eta from queries),
         heads as (select order_id trip, eta, unnest(link_id[:10]) o,
                          {", ".join(f"link_id[-{name[1:]}] {name}" for name in LAST_LINKS)}
                   from history),
         pairs as (select trip, eta, o, unnest([{", ".join(LAST_LINKS)}]) d
                   from heads semi join q using (o)),
         hits as (select distinct order_id, trip, eta from pairs join q using (o, d)),
         found as (select order_id, count(*) n, avg(ln(eta)) y from hits group by order_id)
    select order_id, coalesce(n, 0) matches, if(n >= 2, exp(y), simple_eta) estimate
    from q left join found using (order_id)
"""


def make_days(citygen: Path, days: list[int], n_trips: int) -> pa.Table:
    tables = []
    for day in days:
        with tempfile.NamedTemporaryFile() as file:
            command = [str(citygen), str(day), str(n_trips), "lean", SKEW]
            subprocess.run(command, stdout=file, check=True)
            tables.append(odmatch.read(file.name))
    return pa.Table.from_batches(pa.concat_tables(tables).to_batches(CHUNK_ROWS))


def with_odmatch(queries: pa.Table, history: pa.Table) -> pa.Table:
    return odmatch.History(history, device="cpu").match(queries)


def with_duckdb(queries: pa.Table, history: pa.Table) -> pa.Table:
    with duckdb.connect(config={"threads": CORES}) as database:
        database.register("queries", queries)
        database.register("history", history)
        return pa.table(database.sql(JOIN))


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    answers: pa.Table


def time_once(job: Callable[[], pa.Table]) -> Run:
    start, cpu_start = time.perf_counter(), time.process_time()
    answers = job()
    return Run(time.perf_counter() - start, time.process_time() - cpu_start, answers)


def agree(one: pa.Table, other: pa.Table) -> bool:
    one, other = one.sort_by("order_id"), other.sort_by("order_id")
    return np.array_equal(one["matches"], other["matches"]) and np.allclose(
        one["estimate"], other["estimate"], rtol=1e-6, atol=0
    )


def compare_with_duckdb(queries: pa.Table, history: pa.Table, repeats: int) -> None:
    held = odmatch.History(history, device="cpu")
    jobs = {
        f"DuckDB {duckdb.__version__}": lambda: with_duckdb(queries, history),
        "odmatch, indexing and matching": lambda: with_odmatch(queries, history),
        "odmatch, matching alone": lambda: held.match(queries),
    }
    # In turns, so that a busy moment costs all alike.
    rounds = [[time_once(job) for job in jobs.values()] for _ in range(repeats)]
    wanted = rounds[0][0].answers
    if not all(agree(run.answers, wanted) for runs in rounds for run in runs):
        sys.exit("DuckDB gave another answer")
    print(f"{CORES} cores; {wanted['matches'].to_numpy().sum():,} matches\n")
    print("| | Seconds | CPU seconds | Times as fast |\n| --- | --- | --- | --- |")
    slowest = statistics.median(runs[0].seconds for runs in rounds)
    for name, runs in zip(jobs, zip(*rounds, strict=True), strict=True):
        seconds = statistics.median(run.seconds for run in runs)
        cpu = statistics.median(run.cpu_seconds for run in runs)
        print(f"| {name} | {seconds:.2f} | {cpu:.2f} | {slowest / seconds:.1f} |")


def cpu_seconds_of_family(process: int) -> float:
    """The JVM and its Python workers are this process's descendants."""
    folder = Path(f"/proc/{process}")
    ticks = sum(map(int, (folder / "stat").read_text().rpartition(")")[2].split()[11:15]))
    children = [int(n) for path in folder.glob("task/*/children") for n in path.read_text().split()]
    return ticks / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds_of_family, children))


def time_spark(trips: pa.Table, folder: str) -> None:
    from pyspark.sql import SparkSession

    from odmatch.spark import match

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {
        "spark.driver.memory": "4g",
        "spark.sql.shuffle.partitions": 4 * CORES,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    spark = SparkSession.builder.master(f"local[{CORES}]").config(map=settings).getOrCreate()
    pq.write_table(trips, f"{folder}/trips.parquet", CHUNK_ROWS)
    frame = spark.read.parquet(f"{folder}/trips.parquet")
    few = frame.limit(10_000)
    match(few, few, neighbours="past").count()  # warms the JVM

    start, cpu_start = time.perf_counter(), cpu_seconds_of_family(os.getpid())
    # Tasks so small that the job is cut into buckets, as a large one is.
    answers = match(frame, frame, neighbours="past", trips_per_task=len(trips) // 6)
    answers.write.parquet(f"{folder}/answers")
    seconds, cpu = time.perf_counter() - start, cpu_seconds_of_family(os.getpid()) - cpu_start
    executor = spark.sparkContext._jsc.sc().statusStore().executorList(True).head()

    alone = time_once(lambda: odmatch.History(trips, device="cpu").match(trips, neighbours="past"))
    found, wanted = pq.read_table(f"{folder}/answers"), alone.answers
    if not found.cast(wanted.schema).sort_by("order_id").equals(wanted.sort_by("order_id")):
        sys.exit("Spark gave another answer")
    print(f"{CORES} cores; {len(trips):,} trips\n")
    print("| | Seconds | CPU seconds | Shuffled MB |\n| --- | --- | --- | --- |")
    print(f"| Spark | {seconds:.0f} | {cpu:.0f} | {executor.totalShuffleWrite() / 1e6:,.0f} |")
    print(f"| One process | {alone.seconds:.2f} | {alone.cpu_seconds:.2f} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    parser.add_argument("--trips", type=int, default=288_000, help="in a day (%(default)s)")
    parser.add_argument("--repeats", type=int, default=5, help="for each median (%(default)s)")
    parser.add_argument("--spark", action="store_true")
    arguments = parser.parse_args()
    citygen = arguments.build / "tests" / "bench" / "citygen"
    history = make_days(citygen, [1, 2], arguments.trips)
    if arguments.spark:
        with tempfile.TemporaryDirectory() as folder:
            time_spark(history, folder)
    else:
        compare_with_duckdb(make_days(citygen, [31], arguments.trips), history, arguments.repeats)


if __name__ == "__main__":
    main()
