"""OSRM with its car profile, in this process and on one thread."""

import shutil
import sys
import timeit
from pathlib import Path

import numpy as np
import osrm
import pandas as pd

from measure import run

# An end that is further from a road lies beyond the edge of the map.
FURTHEST_METRES = 200


class Router:
    def __init__(self, roads: Path) -> None:
        """Builds its files in the current folder."""
        shutil.copyfile(roads, "roads.osm.pbf")
        profile = next(Path(osrm.__file__).parents[1].rglob("car.lua"))
        run([sys.executable, "-m", "osrm", "extract", "roads.osm.pbf", "-p", profile])
        run([sys.executable, "-m", "osrm", "contract", "roads.osrm"])
        self.engine = osrm.OSRM(
            storage_config="roads.osrm", algorithm="CH", use_shared_memory=False
        )

    def plan(self, trip: pd.Series) -> float:
        """Seconds, or NaN off the map."""
        ends = [(trip[f"{side}_lon"], trip[f"{side}_lat"]) for side in ("origin", "destination")]
        try:
            reply = self.engine.Route(osrm.RouteParameters(coordinates=ends))
        except RuntimeError:
            return np.nan
        is_on_map = all(end["distance"] < FURTHEST_METRES for end in reply["waypoints"])
        return float(reply["routes"][0]["duration"]) if is_on_map else np.nan

    def time_table(self, places: pd.DataFrame) -> float:
        coordinates = list(zip(places["lon"], places["lat"], strict=True))
        table = osrm.TableParameters(coordinates=coordinates, annotations=["duration"])
        return min(timeit.repeat(lambda: self.engine.Table(table), number=1, repeat=3))
