"""driven, times, moving and kept lists, from dicts and frames."""

from datetime import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import odmatch

LINE = {"lats": [40.7, 40.8], "lons": [-74.0, -73.9], "eta": 600}
FORMS = [list, pa.Table.from_pylist, pd.DataFrame, pl.DataFrame]


@pytest.mark.parametrize("form", FORMS)
def test_they_are_read(form):
    trip = LINE | {"times": [0, 600], "trip_miles": 2.0, "moving": True}
    (row,) = odmatch.read(form([trip]), strict=True).to_pylist()
    assert (row["times"], row["driven"], row["moving"]) == ([0, 600], 2 * 1609.344, 1)
    assert odmatch.read(form([trip]), columns="driven").to_pylist() == [{"driven": 2 * 1609.344}]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["times", "driven", "moving"])
@pytest.mark.parametrize("other", [time(8), [time(8)], {"a": 1}, "often"], ids=str)
def test_another_kind_of_column_changes_nothing(form, name, other):
    assert odmatch.read(form([LINE | {name: other}]), strict=True) == odmatch.read(form([LINE]))


def test_cut_trips_read_back_from_a_frame():
    fixes = [{"vehicle": 1, "time": 1.6e9 + 60 * n, "lat": 40 + n / 99, "lon": 7} for n in range(4)]
    cut = odmatch.cut_trips(fixes)
    assert cut["times"].to_pylist() == [[0, 60, 120, 180]]
    names = ["track", "times", "driven"]
    assert odmatch.read(cut.to_pandas()).select(names) == cut.select(names)


def test_lists_and_arrays_in_dicts_are_kept():
    given = [LINE | {"mine": items} for items in ([1, 2], np.float32([0.5]), None, (None,))]
    kept = odmatch.read(given, keep="mine")["mine"]
    assert kept.to_pylist() == [[1, 2], [0.5], None, [None]]
