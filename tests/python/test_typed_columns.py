"""Typed Arrow columns skip the cells that other input goes through, and must give the same."""

import math
import re
import warnings

import pyarrow as pa
import pytest

import odmatch

N_ROWS, START = 200, 1_700_000_000
COLUMNS = "order_id,origin_lat,origin_lon,destination_lat,destination_lon,eta,simple_eta,depart"


def usual_columns():
    rows = range(N_ROWS)
    return {
        "order_id": [1000 + row for row in rows],
        "origin_lat": [40.5 + row / 1024 for row in rows],
        "origin_lon": [-74 + row / 1024 for row in rows],
        "destination_lat": [40.75] * N_ROWS,
        "destination_lon": [-73.5] * N_ROWS,
        "eta": [300 + row for row in rows],
        "depart": [START + 61 * row for row in rows],
    }


def read(trips):
    """The rows, and the warnings without the places that only some inputs have."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rows = odmatch.read(trips, columns=COLUMNS).to_pylist()
    return rows, [re.sub(r"the (integer|number|float\w*)", "", str(w.message)) for w in caught]


@pytest.mark.parametrize("row", [0, 63, 64, N_ROWS - 1])
@pytest.mark.parametrize(
    ("name", "kind", "odd"),
    [
        ("order_id", pa.int16(), -5),
        ("order_id", pa.uint32(), None),
        ("order_id", pa.uint64(), 2**63),
        ("eta", pa.int32(), None),
        ("eta", pa.uint16(), 0),
        ("eta", pa.int64(), 2**53 + 1),
        ("eta", pa.float64(), math.inf),
        ("eta", pa.float32(), math.nan),
        ("depart", pa.int64(), START * 1000),
        ("depart", pa.int64(), None),
        ("depart", pa.float64(), START + 0.5),
        ("origin_lat", pa.float64(), 90.0),
        ("origin_lat", pa.float64(), 90.5),
        ("origin_lat", pa.float32(), -1.0),
        ("origin_lon", pa.float64(), -180.5),
        ("destination_lon", pa.float64(), None),
    ],
)
def test_one_odd_value(name, kind, odd, row):
    columns = usual_columns()
    columns[name][row] = odd
    table = pa.table(columns | {name: pa.array(columns[name], kind)})
    rows, said = read(table)
    assert len(rows) == N_ROWS
    assert (rows, said) == read(table.to_pylist())


def test_no_place_among_places():
    columns = usual_columns()
    columns["origin_lat"][70] = columns["origin_lon"][70] = 0.0
    rows, (said,) = read(pa.table(columns))
    assert "starts at (0, 0)" in said
    assert [row["origin_lat"] is None for row in rows].index(True) == 70


def test_digits_that_are_dates():
    table = pa.table(usual_columns() | {"depart": [20200801] * N_ROWS})
    assert {row["depart"] for row in read(table)[0]} == {1_596_240_000}


@pytest.mark.parametrize(("step", "is_doubted"), [(1000, True), (1001, False)])
def test_only_departures_that_are_all_round_are_doubted(step, is_doubted):
    departs = [START + 1000 * row for row in range(N_ROWS - 1)] + [START + step]
    _, said = read(pa.table(usual_columns() | {"depart": departs}))
    assert any("all departures are round numbers" in one for one in said) == is_doubted
