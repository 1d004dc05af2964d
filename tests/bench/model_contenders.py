"""What model_jobs.py runs in a Python of its own: the peers, and our own package.

    python model_contenders.py NAME ARGUMENT...

Prints JSON. The seconds leave out starting Python and its imports.
"""

import json
import os
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from model_jobs import DEPART, SCORED_SECONDS, TIMEZONE

Figures = dict[str, float]

POINTS = ["origin_lat", "origin_lon", "destination_lat", "destination_lon"]
CALLS = 6
CHECKED_PLACES, CHECKED_TRIPS = 500, 200_000


def write_places(sample: str, path: str, count: str) -> Figures:
    """Where its first trips started."""
    origins = pd.read_parquet(sample, columns=POINTS[:2]).set_axis(["lat", "lon"], axis=1)
    origins.dropna().drop_duplicates()[: int(count)].to_csv(path, index=False)
    return {}


def read_scored(path: str) -> pd.DataFrame:
    trips = pd.read_parquet(path, columns=[*POINTS, "depart", "eta"])
    return trips[trips["eta"].between(*SCORED_SECONDS)]


def with_lightgbm(source: str, queries: str) -> Figures:
    import peer_lightgbm

    start = time.perf_counter()
    trees = peer_lightgbm.QuickTrees(read_scored(source), TIMEZONE)
    figures = {"seconds": time.perf_counter() - start, "of which LightGBM's": trees.seconds}
    if queries:
        later = read_scored(queries)
        figures["MAPE %"] = round(100 * abs(trees.estimate(later) / later["eta"] - 1).mean(), 2)
    return figures


def with_osrm(places: str, roads: str) -> Figures:
    import peer_osrm

    with tempfile.TemporaryDirectory(prefix="odmatch-osrm-") as folder:
        os.chdir(folder)
        return {"seconds": peer_osrm.Router(Path(roads)).time_table(pd.read_csv(places))}


def time_on_gpu(call: Callable[[], Any], count: int) -> tuple[Figures, Any]:
    """The first call also opens the GPU, and sends it the model."""
    import torch

    times = []
    for _ in range(CALLS):
        found = None  # so that PyTorch uses its memory again
        torch.cuda.synchronize()
        start = time.perf_counter()
        found = call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    usual = statistics.median(times[1:])
    return {
        "first, ms": 1e3 * times[0],
        "later, ms": 1e3 * usual,
        "M/s": count / usual / 1e6,
    }, found


def matrix_on_gpu(path: str, model_path: str) -> Figures:
    import torch

    import odmatch

    model, places = odmatch.Model(model_path), pd.read_csv(path).to_numpy()
    tensor = torch.tensor(places).cuda()
    figures, found = time_on_gpu(lambda: model.matrix(tensor, DEPART), len(places) ** 2)
    step = len(places) // CHECKED_PLACES
    wanted = model.matrix(places[::step], DEPART, array=True, device="cpu")
    np.testing.assert_array_equal(found[::step, ::step].cpu().numpy(), wanted)
    return figures


def estimate_on_gpu(source: str, model_path: str) -> Figures:
    import torch

    import odmatch

    model, trips = odmatch.Model(model_path), pd.read_parquet(source, columns=[*POINTS, "depart"])
    tensors = {name: torch.tensor(trips[name].to_numpy(float)).cuda() for name in trips}
    figures, found = time_on_gpu(lambda: model.estimate(tensors), len(trips))
    wanted = model.estimate(trips[-CHECKED_TRIPS:], device="cpu")
    for name in ("estimate", "p10", "p90"):
        np.testing.assert_array_equal(found[name][-CHECKED_TRIPS:].cpu().numpy(), wanted[name])
    return figures


CONTENDERS: dict[str, Callable[..., Figures]] = {
    "places": write_places,
    "lightgbm": with_lightgbm,
    "osrm": with_osrm,
    "matrix": matrix_on_gpu,
    "estimate": estimate_on_gpu,
}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".* of .* places are far")
    print(json.dumps(CONTENDERS[sys.argv[1]](*sys.argv[2:])))
