#!/usr/bin/env python3
"""Scores the model beside LightGBM on real cities, and times training, a matrix and the service.

Needs LightGBM, pandas and pyarrow. docs/accuracy.md has the method.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import peer_lightgbm
from bench import table
from measure import HERE, Row, run, run_timed

ROOT = HERE.parent.parent
ODMATCH = ROOT / "build/pipelines/cli/odmatch"
POINTS = "origin_lat,origin_lon,destination_lat,destination_lon"
SHORTEST, LONGEST = 60, 7200


class City(NamedTuple):
    timezone: str
    columns: str


CITIES = {
    "sf-points": City("America/Los_Angeles", POINTS),
    "nyc-points": City("America/New_York", POINTS),
    "nyc-zones": City("America/New_York", "origin,destination"),
    "sf": City("UTC", "origin,destination,link_id,dist"),
    "porto": City("UTC", "origin,destination,link_id,dist"),
}


def answer(trips: Path, columns: str, *options: str) -> pd.DataFrame:
    """The rows that are scored."""
    line = ["match", str(trips), "--model", "model", "--columns", f"eta,depart,{columns}", *options]
    subprocess.run([ODMATCH, *line, "-o", "rows.parquet"], check=True, stderr=subprocess.DEVNULL)
    rows = pd.read_parquet("rows.parquet")
    return rows[rows["eta"].between(SHORTEST, LONGEST)].dropna().reset_index(drop=True)


def score(trips: Path, *options: str) -> Row:
    rows = answer(trips, "estimate,p10,p90,mean", *options)
    return {
        "MAPE %": f"{100 * abs(rows['estimate'] / rows['eta'] - 1).mean():.2f}",
        "inside %": f"{100 * rows['eta'].between(rows['p10'], rows['p90']).mean():.1f}",
        "total %": f"{100 * rows['mean'].sum() / rows['eta'].sum():.1f}",
    }


def compare(name: str, history: Path, queries: Path) -> Iterator[Row]:
    city = CITIES[name]
    cost = run_timed([ODMATCH, "train", history, "--timezone", city.timezone, "-o", "model"])
    costs: Row = {"training s": cost.seconds, "model MB": Path("model").stat().st_size / 1e6}
    yield {"city": name, "method": "model", **score(queries), **costs}
    yield {"city": name, "method": "adapt", **score(queries, "--adapt")}
    if "link_id" in city.columns:
        answer(queries, "origin,destination").to_parquet("ends.parquet")
        yield {"city": name, "method": "ends alone", **score(Path("ends.parquet"))}
    known = answer(history, city.columns).sort_values("depart", kind="stable", ignore_index=True)
    asked, start = answer(queries, city.columns), time.perf_counter()
    plain, live = peer_lightgbm.estimate(known, asked, city.timezone)
    seconds = time.perf_counter() - start
    for method, estimates in (("LightGBM", plain), ("LightGBM, live", live)):
        error = f"{100 * abs(estimates / asked['eta'] - 1).mean():.2f}"
        yield {"city": name, "method": method, "MAPE %": error, "training s": seconds}


def time_uses(queries: Path) -> Iterator[Row]:
    """With the model that was just trained, which is of points."""
    asked = answer(queries, POINTS).drop(columns="eta")
    places = asked[["origin_lat", "origin_lon"]].set_axis(["lat", "lon"], axis=1)
    places.drop_duplicates()[:1000].to_csv("places.csv", index=False)
    line = ["matrix", "places.csv", "--model", "model", "--depart", "now", "-o", "times.json"]
    seconds = statistics.median(run_timed([ODMATCH, *line]).seconds for _ in range(3))
    yield {"job": "a matrix of 1,000 x 1,000", "seconds": seconds}

    asked.to_json("asked.jsonl", orient="records", lines=True)
    line = ["serve", "--model", "model", "--listen", "127.0.0.1:0"]
    with subprocess.Popen([ODMATCH, *line], stderr=subprocess.PIPE, text=True) as service:
        try:
            assert service.stderr
            (port,) = re.findall(r":(\d+)/", service.stderr.readline())
            for job, rate in (("requests, flat out", "0"), ("requests, paced", "2500")):
                load = [ROOT / "build/tests/bench/http-load", port, "asked.jsonl", "5", "32", rate]
                figures = map(float, run(load).split())
                yield {
                    "job": job,
                    **dict(zip(("a second", "median ms", "p99 ms"), figures, strict=True)),
                }
        finally:
            service.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/times.py", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CITY", help=f"{', '.join(CITIES)} (all)")
    parser.add_argument(
        "--cities",
        type=Path,
        default=Path(os.environ.get("ODM_SHARED", ROOT.parent / "shared")) / "data",
        help="holds a folder a city, each with a history* and a later query* (%(default)s)",
    )
    arguments = parser.parse_args()
    cities, scores, uses = arguments.cities.resolve(), list[Row](), list[Row]()
    with tempfile.TemporaryDirectory(prefix="odmatch-times-") as folder:
        os.chdir(folder)
        for name in arguments.names or CITIES:
            (history,), (queries,) = (
                (cities / name).glob(f"{part}*") for part in ("history", "query")
            )
            scores += compare(name, history, queries)
            if name == "sf-points":
                uses += time_uses(queries)
    print(*(table(rows) for rows in (scores, uses) if rows), sep="\n\n")


if __name__ == "__main__":
    main()
