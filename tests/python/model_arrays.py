"""A town's models, and its trips and places as arrays."""

import functools

import numpy as np
import pyarrow as pa

import odmatch
import towns
import trips

LATER = trips.FIRST_DEPARTURE + 80 * trips.HOUR
TIMES = ["estimate", "p10", "p50", "p90", "mean"]
ENDS = {"points": towns.COORDINATES, "zones": ["origin", "destination"]}


@functools.cache
def model_of(ends):
    return odmatch.train(towns.invent_traffic(2000, 1, ends), timezone=towns.NEW_YORK, device="cpu")


def columns_of(ends, count=600):
    """Later trips, of which the first ends where the model has seen none."""
    asked = towns.invent_traffic(600, 2, ends, start=LATER)
    columns = {name: np.array([trip[name] for trip in asked]) for name in [*ENDS[ends], "depart"]}
    columns[ENDS[ends][-1]][0] += 50
    return {name: np.resize(array, count) for name, array in columns.items()}


def places_of(ends, count):
    if ends == "zones":
        return np.arange(count) % 12
    return np.random.default_rng(1).normal(towns.CENTRES["new-york"], 0.008, (count, 2))


def table_as_arrays(model, columns, times=("estimate", "p10", "p90"), **options):
    """What the CPU answers to these columns in a table."""
    table = model.estimate(pa.table(columns), columns=[*times, "basis"], device="cpu", **options)
    bases = table["basis"].to_numpy()
    return {name: table[name].to_numpy() for name in times} | {
        "extrapolated": bases == "extrapolated"
    }


def table_as_matrix(model, places, departs, column="mean"):
    table = model.matrix(places.tolist(), departs, column=column, device="cpu")
    return table[column].to_numpy().astype(np.float32).reshape(-1, len(places), len(places))


def assert_same_bytes(found, wanted):
    assert list(found) == list(wanted)
    for name, array in wanted.items():
        np.testing.assert_array_equal(found[name], array, name, strict=True)
