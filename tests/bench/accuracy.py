#!/usr/bin/env python3
"""Prints the figures of docs/accuracy.md: the model beside its peers, on real trips.

Needs pandas, pyarrow and msgpack. LightGBM needs lightgbm, and OSRM needs osrm-bindings, which
needs Python 3.12. Shapes need geopandas. A peer that is not installed is skipped.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bench import table
from best_factor import best_factor
from measure import HERE, Row, is_installed, run, run_timed

ROOT = HERE.parent.parent
BUILD = ROOT / "build"
ODMATCH = BUILD / "pipelines/cli/odmatch"
POINTS = "origin_lat,origin_lon,destination_lat,destination_lon"
ZONES = "origin,destination"
ROUTES = f"{ZONES},link_id,dist,simple_eta"
SHORTEST = 60
EARTH_METRES = 6_371_009
ROUTED_TRIPS = 10_000


class Kind(NamedTuple):
    timezone: str
    fields: str
    inputs: str = ""
    longest: float = 7200


SETS = {
    "trucks": Kind("Asia/Kolkata", f"{ZONES},dist,simple_eta", "route_type", np.inf),
    "nairobi": Kind("Africa/Nairobi", f"{POINTS},dist", "rider,customer,platform,kind,temperature"),
    "sf-tracks": Kind("America/Los_Angeles", POINTS, "vehicle"),
    "sf-points": Kind("America/Los_Angeles", POINTS),
    "nyc-points": Kind("America/New_York", POINTS),
    "nyc-zones": Kind("America/New_York", ZONES),
    "sf": Kind("UTC", ROUTES),
    "porto": Kind("UTC", ROUTES),
}


class Trips:
    def __init__(self, folder: Path) -> None:
        self.name, self.folder, self.kind = folder.name, folder, SETS[folder.name]
        self.model = f"{self.name}.model"

    def find(self, part: str) -> Path:
        (path,) = self.folder.glob(f"{part}*")
        return path

    def read(self, part: str) -> pd.DataFrame:
        """As odmatch reads them, so that all methods get the same. A track becomes its ends."""
        kind = self.kind
        source = ["msgpacksrc", f"location={self.find(part)}", f"timezone={kind.timezone}"]
        source += [f"keep={kind.inputs}"] if kind.inputs else []
        columns = f"eta,depart,{kind.fields},{kind.inputs}".rstrip(",")
        sink = ["msgpacksink", "location=trips.parquet", f"columns={columns}"]
        run(["gst-launch-1.0", "-q", *source, "!", *sink])
        return pd.read_parquet("trips.parquet").dropna(subset=["depart", *kind.fields.split(",")])

    def pick_scored(self, trips: pd.DataFrame) -> pd.DataFrame:
        return trips[trips["eta"].between(SHORTEST, self.kind.longest)].reset_index(drop=True)

    @cached_property
    def history(self) -> pd.DataFrame:
        trips = self.pick_scored(self.read("history"))
        return trips.sort_values("depart", kind="stable", ignore_index=True)

    @cached_property
    def queries(self) -> pd.DataFrame:
        return self.pick_scored(self.read("query"))

    def ask(self, queries: pd.DataFrame, columns: str, *options: str | Path) -> pd.DataFrame:
        queries.to_parquet("asked.parquet", index=False)
        line = ["match", "-q", "asked.parquet", "--columns", f"eta,{columns}", "-o", "rows.parquet"]
        run([ODMATCH, *line, "--timezone", self.kind.timezone, *options])
        return pd.read_parquet("rows.parquet")

    def ask_model(self, queries: pd.DataFrame, *options: str) -> pd.DataFrame:
        return self.ask(queries, "estimate,p10,p90,mean", "--model", self.model, *options)


def mape(estimates: Any, truths: Any) -> Row:
    return {"trips": len(truths), "MAPE %": f"{100 * abs(estimates / truths - 1).mean():.2f}"}


def score(rows: pd.DataFrame) -> Row:
    return mape(rows["estimate"], rows["eta"]) | {
        "inside %": f"{100 * rows['eta'].between(rows['p10'], rows['p90']).mean():.1f}",
        "total %": f"{100 * rows['mean'].sum() / rows['eta'].sum():.1f}",
    }


# ---- The model ----


def measure_track(lats: Any, lons: Any) -> float:
    north, east = np.radians(lats), np.radians(lons)
    steps = np.hypot(np.diff(north), np.diff(east) * np.cos(north[1:]))
    return float(EARTH_METRES * steps.sum())


def put_under_way(trips: Trips, tracks: pd.DataFrame) -> pd.DataFrame:
    """Each query as from a random inner fix, among those that leave enough time."""
    random, changes = np.random.default_rng(1), {}
    for row, track in enumerate(tracks.itertuples()):
        (fixes,) = np.nonzero(track.eta - track.times[1:-1] >= SHORTEST)
        if fixes.size > 0:
            fix = 1 + random.choice(fixes)
            changes[row] = (track.lats[fix], track.lons[fix], track.times[fix])
    lats, lons, passed = np.array(list(changes.values())).T
    asked = trips.queries.loc[list(changes)]
    times = {"depart": asked["depart"] + passed, "eta": asked["eta"] - passed}
    return asked.assign(origin_lat=lats, origin_lon=lons, moving=True, **times)


def time_service(trips: Trips) -> Iterator[Row]:
    trips.queries.drop(columns="eta").to_json("asked.jsonl", orient="records", lines=True)
    line = ["serve", "--model", trips.model, "--listen", "127.0.0.1:0"]
    with subprocess.Popen([ODMATCH, *line], stderr=subprocess.PIPE, text=True) as service:
        try:
            assert service.stderr
            (port,) = re.findall(r":(\d+)/", service.stderr.readline())
            for pace, rate in (("flat out", "0"), ("paced", "2500")):
                load = [BUILD / "tests/bench/http-load", port, "asked.jsonl", "5", "32", rate]
                names, figures = ("a second", "median ms", "p99 ms"), map(float, run(load).split())
                yield {"method": f"service, {pace}", **dict(zip(names, figures, strict=True))}
        finally:
            service.terminate()


def are_new(trips: Trips) -> Any:
    """For each query, whether no trip of the history had its pair of zones."""
    seen, asked = (
        pd.MultiIndex.from_frame(each[ZONES.split(",")])
        for each in (trips.read("history"), trips.queries)
    )
    return ~asked.isin(seen)


def model(trips: Trips) -> Iterator[Row]:
    kind, queries = trips.kind, trips.queries
    options = ["--timezone", kind.timezone, *(["--inputs", kind.inputs] if kind.inputs else [])]
    cost = run_timed([ODMATCH, "train", trips.find("history"), *options, "-o", trips.model])
    plain, adapted = trips.ask_model(queries), trips.ask_model(queries, "--adapt")
    yield {"method": "model", **score(plain), "seconds": cost.seconds}
    yield {"method": "adapt", **score(adapted)}
    if "link_id" in queries:
        ends = queries[["eta", "depart", "origin", "destination"]]
        yield {"method": "model, ends alone", **score(trips.ask_model(ends))}
    if trips.name == "nyc-zones":
        yield {"method": "model, new pairs", **score(plain[are_new(trips)])}
        yield {"method": "adapt, new pairs", **score(adapted[are_new(trips)])}
    if trips.name == "sf-tracks":
        tracks = trips.pick_scored(pd.read_parquet(trips.find("query")))
        yield {"method": "model, moving", **score(trips.ask_model(put_under_way(trips, tracks)))}
        driven = np.array(list(map(measure_track, tracks["lats"], tracks["lons"])))
        metres = trips.ask(queries, "metres", "--model", trips.model)["metres"]
        yield {"method": "model, metres", **mape(metres, driven)}
    if trips.name == "sf-points":
        yield from time_service(trips)


def shapes(trips: Trips) -> Iterator[Row]:
    """Without and with New York's shapes. Its points are put in zones by GeoPandas."""
    if not trips.name.startswith("nyc"):
        return
    path, history, queries = trips.folder.parent / "nyc-zone-shapes", trips.history, trips.queries

    def compare(name: str, learnt: Path | pd.DataFrame, **asked: pd.DataFrame) -> Iterator[Row]:
        if isinstance(learnt, pd.DataFrame):
            learnt.to_parquet("learnt.parquet", index=False)
            learnt = Path("learnt.parquet")
        for options in ([], ["--zones", str(path)]):
            line = ["train", str(learnt), "--timezone", trips.kind.timezone, "-o", "zones.model"]
            seconds = run_timed([ODMATCH, *line, *options]).seconds
            for kind, some in asked.items():
                if options or "origin" in some:
                    rows = trips.ask(some, "estimate,p10,p90,mean", "--model", "zones.model")
                    method = f"{'shapes' if options else 'no shapes'}, {name}, {kind}"
                    yield {"method": method, **score(rows), "seconds": seconds}

    def put_in_zones(some: pd.DataFrame) -> pd.DataFrame:
        import geopandas as gpd

        zones = gpd.read_file(path).to_crs(4326)
        for end in ZONES.split(","):
            points = gpd.points_from_xy(some[f"{end}_lon"], some[f"{end}_lat"], crs=4326)
            found = gpd.GeoDataFrame(geometry=points, index=some.index).sjoin(zones)
            some = some.join(found.groupby(level=0)["LocationID"].first().rename(end), how="inner")
        return some

    if trips.name == "nyc-zones":
        yield from compare("all", trips.find("history"), all=queries, new=queries[are_new(trips)])
        held = [(each[ZONES.split(",")] % 7 == 0).any(axis=1) for each in (history, queries)]
        yield from compare("every 7th zone unused", history[~held[0]], those=queries[held[1]])
    if trips.name == "nyc-points":
        history, queries = put_in_zones(history), put_in_zones(queries)
        points, ids = POINTS.split(","), ZONES.split(",")
        asked = {"ids": queries.drop(columns=points), "points": queries.drop(columns=ids)}
        yield from compare("as zones", history.drop(columns=points), **asked)


# ---- Its peers ----


def score_planner(name: str, history: pd.DataFrame, queries: pd.DataFrame) -> Iterator[Row]:
    for factor in (1, best_factor(history["eta"] / history["simple_eta"])):
        scores = mape(factor * queries["simple_eta"], queries["eta"])
        yield {"method": f"{name} x {factor:.3g}", **scores}


def planner(trips: Trips) -> Iterator[Row]:
    if "simple_eta" in trips.kind.fields:
        yield from score_planner("planner", trips.history, trips.queries)


def classic(trips: Trips) -> Iterator[Row]:
    if "link_id" in trips.kind.fields:
        rows = trips.ask(trips.queries, "estimate", "--history", trips.find("history"))
        yield {"method": "classic rule", **mape(rows["estimate"], rows["eta"])}


def lightgbm(trips: Trips) -> Iterator[Row]:
    import peer_lightgbm

    history, queries, kind = trips.history, trips.queries, trips.kind
    inputs, start = [name for name in kind.inputs.split(",") if name], time.perf_counter()
    plain, live = peer_lightgbm.estimate(history, queries, kind.timezone, inputs)
    seconds = time.perf_counter() - start
    yield {"method": "LightGBM", **mape(plain, queries["eta"]), "seconds": seconds}
    yield {"method": "LightGBM, live", **mape(live, queries["eta"])}


def osrm(trips: Trips) -> Iterator[Row]:
    import peer_osrm

    if trips.name != "sf-points":
        return
    router = peer_osrm.Router(trips.folder.parent / "sf-roads/sf.osm.pbf")
    history, queries = (
        sample.assign(simple_eta=sample.apply(router.plan, axis=1)).query("simple_eta > 0")
        for sample in (
            t.sample(ROUTED_TRIPS, random_state=1) for t in (trips.history, trips.queries)
        )
    )
    yield from score_planner("OSRM", history, queries)
    if Path(trips.model).exists():
        rows = trips.ask_model(queries.drop(columns="simple_eta"))
        yield {"method": "model, OSRM's trips", **score(rows)}


METHODS = {method.__name__: method for method in (model, shapes, planner, classic, lightgbm, osrm)}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/accuracy.py", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SET", help=f"{', '.join(SETS)} (all)")
    parser.add_argument(
        "--methods", default=",".join(METHODS), help="with commas between (%(default)s)"
    )
    parser.add_argument(
        "--data",
        type=Path,
        default=Path(os.environ.get("ODM_SHARED", ROOT.parent / "shared")) / "data",
        help="holds a folder a set, each with a history* and a later query* (%(default)s)",
    )
    arguments = parser.parse_args()
    arguments.methods = arguments.methods.split(",")
    for given, known in ((arguments.names, SETS), (arguments.methods, METHODS)):
        if unknown := set(given) - set(known):
            parser.error(f"{', '.join(sorted(unknown))}: not among {', '.join(known)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    data, methods = arguments.data.resolve(), [m for m in METHODS if m in arguments.methods]
    for method, package in (("shapes", "geopandas"), ("lightgbm", "lightgbm"), ("osrm", "osrm")):
        if method in methods and not is_installed(package):
            print(f"Skipped {method}, since {package} is missing; see --help", file=sys.stderr)
            methods.remove(method)
    with tempfile.TemporaryDirectory(prefix="odmatch-accuracy-") as folder:
        os.chdir(folder)
        os.environ["GST_PLUGIN_PATH"] = str(BUILD / "plugins")
        os.environ["GST_REGISTRY"] = f"{folder}/registry.bin"
        for name in arguments.names or SETS:
            trips = Trips(data / name)
            if rows := [row for method in methods for row in METHODS[method](trips)]:
                print(f"\n{name}\n\n{table(rows)}", flush=True)


if __name__ == "__main__":
    main()
