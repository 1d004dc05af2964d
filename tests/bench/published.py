"""The job on files as they are published, and its peers. Each reads one and writes Parquet."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from measure import Bench, Row, is_installed, require, run_contender

N_TRIPS = 2_000_000
N_FEATURES = 200_000  # GIS files are a hundred times slower to write
ENDS = ("origin_lat", "origin_lon", "destination_lat", "destination_lon")
US_DATE = "%m/%d/%Y %I:%M:%S %p"
FORMS = ("us-dates.csv", "points.csv", "mds.jsonl", "lines.parquet", "lines.gpkg", "lines.geojson")


def make(sample: Path, path: Path) -> int:
    import geopandas
    import pandas as pd
    import shapely

    count = N_FEATURES if path.suffix in (".gpkg", ".geojson") else N_TRIPS
    trips = pd.read_parquet(sample).sample(count, replace=True, random_state=1)
    trips = trips.sort_values("depart", ignore_index=True)
    times = trips[["eta"]].assign(depart=trips["depart"].dt.as_unit("s").astype("int64"))
    lon_lat = trips[[ENDS[1], ENDS[0], ENDS[3], ENDS[2]]].to_numpy().reshape(-1, 2, 2)
    if path.stem == "us-dates":
        trips.to_csv(path, index=False, date_format=US_DATE)
    elif path.stem == "points":
        origins, destinations = shapely.to_wkt(shapely.points(lon_lat), -1).T
        times.assign(origin=origins, destination=destinations).to_csv(path, index=False)
    elif path.stem == "mds":
        for side, name in enumerate(("start_location", "end_location")):
            times[name] = [{"lat": lat, "lng": lon} for lon, lat in lon_lat[:, side].tolist()]
        times.to_json(path, orient="records", lines=True)
    else:
        lines = geopandas.GeoDataFrame(times, geometry=shapely.linestrings(lon_lat), crs=4326)
        (lines.to_parquet if path.suffix == ".parquet" else lines.to_file)(path)
    return count


def by_polars(path: Path, out: Path) -> None:
    import polars as pl

    ends: list[Any] = [pl.col(name) for name in ENDS]
    trips = pl.scan_ndjson(path) if path.stem == "mds" else pl.scan_csv(path)
    if path.stem == "us-dates":
        trips = trips.with_columns(pl.col("depart").str.to_datetime(US_DATE))
    elif path.stem == "points":
        pairs = pl.col("origin"), pl.col("destination")
        parts = [pair.str.strip_chars("POINT ()").str.split_exact(" ", 1) for pair in pairs]
        ends = [part.struct[axis].cast(float) for part in parts for axis in (1, 0)]
    else:
        sides = pl.col("start_location"), pl.col("end_location")
        ends = [side.struct[axis] for side in sides for axis in ("lat", "lng")]
    trips.select("depart", "eta", **dict(zip(ENDS, ends, strict=True))).sink_parquet(out)


def by_geopandas(path: Path, out: Path) -> None:
    import geopandas

    is_parquet = path.suffix == ".parquet"
    lines = (
        geopandas.read_parquet(path) if is_parquet else geopandas.read_file(path, use_arrow=True)
    )
    ends = lines.get_coordinates()[["y", "x"]].to_numpy().reshape(-1, 4).T
    lines[["depart", "eta"]].assign(**dict(zip(ENDS, ends, strict=True))).to_parquet(out)


PEERS: dict[str, Callable[[Path, Path], None]] = {"polars": by_polars, "geopandas": by_geopandas}


def add_up(path: Path) -> float:
    import pandas as pd

    return float(pd.read_parquet(path, columns=["eta", *ENDS]).abs().to_numpy().sum())


def published(bench: Bench) -> Iterator[Row]:
    """Trips by points in the forms of portals and GIS tools, to Parquet."""
    out = bench.data / "trips.parquet"
    for form in FORMS if is_installed(*PEERS) else ():
        source = bench.data / form
        count = make(bench.places["points"], source)
        line = f"msgpacksrc location={source} ! msgpacksink location={out} columns=depart,eta,"
        cost = bench.median_cost_of(["gst-launch-1.0", "-q", *(line + ",".join(ENDS)).split()], out)
        row: Row = {"file": form, "trips": count, "seconds": cost.seconds}
        if bench.with_peers:
            total, peer = add_up(out), "geopandas" if source.stem == "lines" else "polars"
            runs = [run_contender("published.py", peer, source, out) for _ in range(bench.repeats)]
            require(abs(add_up(out) / total - 1) < 1e-12, peer)
            seconds = statistics.median(one["seconds"] for one in runs)
            row |= {"peer": peer, "its seconds": seconds, "ratio": seconds / cost.seconds}
        source.unlink()
        yield row


if __name__ == "__main__":
    __import__(sys.argv[1])
    start = time.perf_counter()
    PEERS[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
    print(json.dumps({"seconds": time.perf_counter() - start}))
