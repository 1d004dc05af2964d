"""A value means in a table or a dict what it means in a file, faults and warnings included."""

import math
import random
import re
import warnings
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import msgpack
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import odmatch

INTEGERS = [getattr(pa, f"{sign}int{bits}")() for sign in ("", "u") for bits in (8, 16, 32, 64)]
TEXTS = [pa.string(), pa.large_string(), pa.string_view()]
BYTES = [pa.binary(), pa.large_binary(), pa.binary_view()]
WORDS = ["7", "-7", "007", "", "a", "twelve bytes", "thirteen byte", "é" * 30, "12.5", "1e3"]
WORDS += ["2020-08-01T10:00:00+02:00", "2020-08-01 10:00", "1596240000000", "18446744073709551615"]
FLOATS = [0.0, -0.0, 7.0, -3.0, 2.5, 1e-300, math.nan, math.inf, -math.inf, 1.5962e12, 1e300]
FLOATS += [
    sign * 2.0**power + step
    for sign in (1, -1)
    for power in (24, 51, 52, 53)
    for step in (-1, -0.5, 0, 1)
]


def samples():
    for kind in INTEGERS:
        limits = np.iinfo(kind.to_pandas_dtype())
        yield pa.array([0, 1, 100, limits.min, limits.max, limits.max // 6], kind)
    yield pa.array(FLOATS)
    yield pa.array(FLOATS).cast(pa.float32(), safe=False)
    yield from (pa.array(WORDS, kind) for kind in TEXTS)
    yield from (pa.array([b"\xff\x00", b"12", b"\xc3", b"\xa9", b"x" * 20], kind) for kind in BYTES)
    yield pa.array([b"12", b"ab"], pa.binary(2))
    yield pa.array(WORDS).dictionary_encode()
    yield pa.DictionaryArray.from_arrays(pa.array([200, 0, 3], pa.uint8()), pa.array(range(201)))
    yield pa.nulls(2)


SAMPLES = list(samples())


def read_with_warnings(source):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = odmatch.read(source)
    table.validate(full=True)
    return table, [re.sub(r"^\S+: | \(byte [\d,]+\)", "", str(each.message)) for each in caught]


def assert_reads_as_file(source, rows, single=False):
    Path("file").write_bytes(msgpack.packb(rows, use_single_float=single))
    (found, found_warnings), (wanted, warned) = map(read_with_warnings, (source, "file"))
    assert found.to_pylist() == wanted.to_pylist()
    assert found_warnings == warned


def with_a_null(values):
    return pa.concat_arrays([values, pa.nulls(1, values.type)])


@pytest.mark.parametrize("field", ["order_id", "eta", "depart"])
@pytest.mark.parametrize("values", SAMPLES, ids=lambda values: str(values.type))
def test_a_cell_means_what_it_would_in_a_file(field, values):
    for cells in (values, with_a_null(values).slice(1)):
        table = pa.table({"link_id": [[1, 2]] * len(cells), field: cells})
        assert_reads_as_file(table, table.to_pylist(), values.type == pa.float32())
        assert_reads_as_file(table.to_pylist(), table.to_pylist())


@pytest.mark.parametrize("values", SAMPLES, ids=lambda values: str(values.type))
def test_a_link_means_what_it_would_in_a_file(values):
    """Without a null, routes of numbers are converted all at once; with one, link by link."""
    for items in (values, with_a_null(values).slice(1)):
        starts = [0, 0, *range(len(items))]
        sizes = [len(items), 0, *[1] * len(items)]
        table = pa.table({"link_id": pa.ListViewArray.from_arrays(starts, sizes, items)})
        assert_reads_as_file(table, table.to_pylist(), values.type == pa.float32())


LISTS = [pa.list_, pa.large_list, pa.list_view, pa.large_list_view, lambda kind: pa.list_(kind, 3)]


@pytest.mark.parametrize("list_of", LISTS)
def test_every_kind_of_list_is_a_route_even_when_sliced(list_of):
    routes = pa.array([[9, 9, 9], [1, 2, 3], None, [4, 5, 6], [7, None, 8]], list_of(pa.int32()))
    for cut in (routes, routes.slice(1), routes.slice(3, 1)):
        table = pa.table({"link_id": cut})
        assert_reads_as_file(table, table.to_pylist())


@pytest.mark.parametrize("kind", [pa.int16(), pa.uint32(), pa.int64(), pa.float64(), pa.string()])
@pytest.mark.parametrize("window", [1, 3])
@pytest.mark.filterwarnings("ignore::odmatch.OdmatchWarning")
def test_routes_cut_to_their_ends_match_as_whole_ones_do(kind, window):
    dice = random.Random(1)
    routes = pa.array([[dice.randrange(6) for _ in range(number % 10)] for number in range(400)])
    routes = routes.cast(pa.list_(kind))
    if kind == pa.float64():  # a fault counts even where no window reaches
        routes = pa.concat_arrays([routes, pa.array([[1, 1, 1, 1, 0.5, 1, 1, 1, 1]])])
    table = pa.table({"link_id": routes, "eta": np.arange(len(routes)) + 1.0}).slice(3)
    Path("file").write_bytes(msgpack.packb(table.to_pylist()))
    found, wanted = (
        odmatch.History(form, window=window).match(form, list_matches=2) for form in (table, "file")
    )
    assert found.equals(wanted)
    assert max(found["matches"].to_pylist()) > 2


ODD_CELLS = [
    ("order_id", None),
    ("link_id", None),
    ("link_id", []),
    ("eta", None),
    ("eta", 0.0),
    ("eta", math.inf),
    ("simple_eta", math.nan),
    ("dist", -math.inf),
    ("depart", None),
    ("depart", 1.5962e12),
]


def open_with_warnings(source, neighbours):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        odmatch.History(source, window=2, neighbours=neighbours).save("saved")
    messages = [re.sub(r"^\S+: | \(byte [\d,]+\)", "", str(each.message)) for each in caught]
    return Path("saved").read_bytes(), messages


@pytest.mark.parametrize(("field", "cell"), ODD_CELLS)
@pytest.mark.parametrize("id_of", [int, "trip {}".format])
def test_one_odd_cell_among_plain_rows(field, cell, id_of):
    """Plain rows are copied by column, and what was copied of the others is taken back."""
    rows = [
        {"order_id": id_of(n), "link_id": [*range(n, n + 1 + n % 7)], "eta": n + 1.0}
        | {"simple_eta": n or None, "dist": None if n % 3 else 0.5, "depart": 1596240000.0 + n}
        for n in range(900)
    ]
    rows[300][field] = cell
    table = pa.Table.from_pylist(rows).slice(3)
    assert_reads_as_file(table, rows[3:])
    for neighbours in ("all", "others", "past"):
        assert open_with_warnings(table, neighbours) == open_with_warnings("file", neighbours)


def test_plain_rows_without_ids_are_numbered():
    table = pa.table({"link_id": [[1]] * 5000, "eta": [5.0] * 5000})
    assert odmatch.History().match(table)["order_id"].to_pylist() == list(range(5000))


def read_field(field, cells):
    """Checks that all the ways to hold them agree."""
    table = pa.table({"link_id": [[1]] * len(cells), field: cells})
    frame = table.to_pandas()
    forms = [table, pl.from_arrow(table), frame, frame.to_dict("records")]
    found = [odmatch.read(form)[field].to_pylist() for form in forms]
    assert found[1:] == found[:-1]
    return found[0]


@pytest.mark.parametrize(("unit", "ticks"), [("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)])
def test_timestamps_and_durations_keep_their_units(unit, ticks):
    part = 0 if unit == "s" else 0.25
    # Times near 1970 are those whose size would not tell their unit.
    seconds = [1596240000 + part, 5 + part, -86400]
    counts = [int(Decimal(second) * ticks) for second in seconds] + [None]
    for zone in (None, "Asia/Tokyo"):
        assert read_field("depart", pa.array(counts, pa.timestamp(unit, zone))) == [*seconds, None]
    assert read_field("eta", pa.array(counts[1:], pa.duration(unit))) == [*seconds[1:], None]


def test_times_round_as_in_files():
    dice = random.Random(2)
    micros = [dice.randrange(2 * 10**15) for _ in range(300)]
    stamps = [msgpack.Timestamp.from_unix_nano(1000 * count) for count in micros]
    Path("file").write_bytes(msgpack.packb([{"link_id": [1], "depart": stamp} for stamp in stamps]))
    wanted = odmatch.read("file")["depart"].to_pylist()
    assert read_field("depart", pa.array(micros, pa.timestamp("us"))) == wanted
    scalars = [{"link_id": [1], "depart": np.datetime64(count, "us")} for count in micros]
    assert odmatch.read(scalars)["depart"].to_pylist() == wanted
    millis = range(1, 10**6, 997)
    assert read_field("eta", pa.array(millis, pa.duration("ms"))) == [n / 1000 for n in millis]


def test_dates_are_midnight_utc():
    for kind in (pa.date32(), pa.date64()):
        assert read_field("depart", pa.array([date(2020, 8, 1)], kind)) == [1596240000]


def test_intervals_are_durations_unless_they_hold_months():
    cells = pa.array([(0, 0, 1), (0, 1, 5 * 10**8), (1, 0, 0)], pa.month_day_nano_interval())
    with pytest.warns(odmatch.OdmatchWarning, match="record 1: eta"):
        found = odmatch.read(pa.table({"link_id": [[1]] * 3, "eta": cells}).slice(1))
    assert found["eta"].to_pylist() == [86400.5, None]


def test_a_uuid_is_its_text():
    rows = [{"link_id": [1], "order_id": UUID(int=2**128 - 1)}]
    for form in (rows, pa.Table.from_pylist(rows)):
        assert odmatch.read(form)["order_id"].to_pylist() == [str(rows[0]["order_id"])]


def test_decimals_mean_their_digits():
    seconds = ["845.10", "-0.07", "0.00", "1260.00"]
    for kind in (pa.decimal32(8, 2), pa.decimal64(12, 2), pa.decimal128(38, 18)):
        cells = pa.array(map(Decimal, seconds), kind)
        assert read_field("eta", cells) == list(map(float, seconds))
    ids = [2**53 + 1, 2**64 - 1]
    assert read_field("order_id", pa.array(map(Decimal, ids), pa.decimal128(30, 2))) == ids


def test_values_of_numpy_pandas_and_the_standard_library_are_understood():
    tokyo = timezone(timedelta(hours=9))
    rows = [
        {
            "id": np.int32(1),
            "links": np.array([1, 2], "u2"),
            "eta": np.float32(1.5),
            "depart": np.datetime64("2020-08"),
        },
        {
            "id": np.str_("2"),
            "links": (np.int64(1), 2.0),
            "eta": timedelta(seconds=1.5),
            "depart": datetime(2020, 8, 1),
        },
        {
            "id": Decimal(3),
            "links": range(1, 3),
            "eta": np.timedelta64(1500, "ms"),
            "depart": datetime(2020, 8, 1, 9, tzinfo=tokyo),
        },
        {
            b"id": 4,
            "links": np.array([1, 2], "f4"),
            "eta": np.array(1.5),
            "depart": pd.Timestamp("2020-08-01"),
            "dist": pd.NA,
            5: object(),
        },
    ]
    same = {"link_id": [1, 2], "eta": 1.5, "simple_eta": None, "dist": None, "depart": 1596240000}
    assert odmatch.read(rows).to_pylist() == [{"order_id": str(n), **same} for n in range(1, 5)]


def test_a_float32_is_no_id_once_it_has_been_rounded():
    route = np.array([1, 2**24 + 1], "f4")
    for form in ([{"link_id": route}], pd.DataFrame({"link_id": [route]})):
        with pytest.warns(odmatch.OdmatchWarning, match="the float32 16777216, which is not an id"):
            assert odmatch.read(form)["link_id"].to_pylist() == [None]


MOMENT = datetime(2020, 8, 1, tzinfo=timezone.utc)
MIXTURES = {
    "order_id": [1, "a", 2**64 - 1, 2.0, None, True, [1]],
    "link_id": [[1, "a"], "12", [2**64 - 1, -1], [], None, [[1]], {"a": 1}, [2**53 + 1, 1.0]],
    "eta": [1.5, True],
    "dist": [1, "2", "far"],
    "depart": [MOMENT, 1596240000],
}


@pytest.mark.parametrize(("field", "cells"), MIXTURES.items())
def test_mixed_types_in_dicts_and_in_pandas(field, cells):
    rows = [{"link_id": [1], field: cell} for cell in cells]
    stored = [row | {field: MOMENT.isoformat()} if row[field] is MOMENT else row for row in rows]
    assert_reads_as_file(rows, stored)
    assert_reads_as_file(pd.DataFrame(rows, dtype=object), stored)


@pytest.mark.parametrize(
    ("field", "cells", "wanted"),
    [
        ("depart", [MOMENT.date(), MOMENT + timedelta(hours=1)], [1596240000, 1596243600]),
        ("eta", [np.timedelta64(5, "10s"), None], [50, None]),
        ("order_id", [np.float32(2**25), 1.0], [None, 1]),
        ("link_id", [np.ma.array([1, 2], mask=[0, 1]), [3]], [None, [3]]),
    ],
)
@pytest.mark.filterwarnings("ignore::odmatch.OdmatchWarning")
def test_pyarrow_is_not_left_to_guess(field, cells, wanted):
    frame = pd.DataFrame([{"link_id": [1], field: cell} for cell in cells], dtype=object)
    assert odmatch.read(frame)[field].to_pylist() == wanted


def test_polars_types_that_arrow_lacks():
    ids = [2**64 - 1, 5]
    for kind in (pl.Object, pl.Int128):
        routes = pl.Series([[1], [2]], dtype=pl.List(pl.Int128 if kind == pl.Int128 else pl.Int8))
        frame = pl.DataFrame({"order_id": pl.Series(ids, dtype=kind), "link_id": routes})
        assert odmatch.read(frame)["order_id"].to_pylist() == ids


@pytest.mark.parametrize("field", ["order_id", "dist", "depart"])
def test_a_duration_is_only_a_travel_time(field):
    for duration in (timedelta(hours=3), np.timedelta64(3, "h")):
        with pytest.warns(odmatch.OdmatchWarning, match=f"record 0: {field} holds"):
            assert odmatch.read([{"link_id": [1], field: duration}])[field].to_pylist() == [None]


def test_keys_are_chosen_as_in_files():
    table = pa.table({"id": [1], " Trip_ID ": [2], "LINKS": [[3]], "link_ids": [[4]], "ata": [5]})
    assert_reads_as_file(table, table.to_pylist())
    rows = [table.to_pylist()[0], 5, None, {}]
    assert_reads_as_file(rows, rows)


@pytest.mark.parametrize(
    ("ids", "kind", "shown"),
    [
        ([1, -2, None], pa.int64(), [1, -2, 2]),
        ([1, 2**64 - 1], pa.uint64(), [1, 2**64 - 1]),
        ([-1, 2**63], pa.large_string(), ["-1", str(2**63)]),
        ([1] * 5000 + ["007"], pa.large_string(), ["1"] * 5000 + ["007"]),
        ([1, b"\xc3", b"\xa9"], pa.large_binary(), [b"1", b"\xc3", b"\xa9"]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*repeat the order_id")
def test_ids_come_back_in_the_first_type_that_holds_all(ids, kind, shown):
    found = odmatch.History().match([{"order_id": each, "link_id": [1]} for each in ids])
    assert found["order_id"].equals(pa.chunked_array([shown], kind))


def test_reading_does_not_turn_row_numbers_into_ids():
    table = odmatch.read([{"link_id": [1], "eta": 5}])
    assert table["order_id"].to_pylist() == [None]
    other = odmatch.read([{"link_id": [1], "eta": 6}])
    assert odmatch.History(table).match(other)["matches"].to_pylist() == [1]


def test_faults_are_numbered_across_slices_and_threads():
    routes = [[1]] * 80_000
    routes[4096] = routes[70_001] = []
    message = "^trips: record 4,096: link_id is an empty list; record 70,001: .*; 2 bad records"
    with pytest.warns(odmatch.OdmatchWarning, match=message):
        odmatch.read(pa.table({"link_id": routes}), threads=5)
    with pytest.raises(ValueError, match=r"^trips: record 4,096: "):
        odmatch.read(pa.table({"link_id": routes}), threads=5, strict=True)
