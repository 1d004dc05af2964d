"""Zones, points, kept columns and GPS logs in Python, and on the tables of real cities."""

import csv
import io
import warnings
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import odmatch
import towns
import trips
from cities import SHARED
from expected import assert_rows_agree
from launching import odmatch as command
from reference import Rule
from reference_places import Cutting, Places

ZONE = "America/New_York"
COLUMNS = ["order_id", "estimate", "basis", "matches", "eta_z", "trajlen", "spread"]
FORMS = {
    "dicts": list,
    "arrow": pa.Table.from_pylist,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
}

KEPT = pa.table(
    {
        "flag": [True, None, False],
        "small": pa.array([-1, 2, None], pa.int8()),
        "large": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "single": pa.array([0.1, None, 3], pa.float32()),
        "double": [0.1, float("inf"), None],
        "naive": pa.array([0, 1_596_240_000_123_456, None], pa.timestamp("us")),
        "zoned": pa.array([0, 1_596_240_000_123, None], pa.timestamp("ms", ZONE)),
        "day": [date(2020, 8, 1), None, date(1969, 1, 1)],
        "fare": pa.array([Decimal("12.50"), Decimal("-0.01"), None], pa.decimal128(9, 2)),
        "zip": ["00501", "", None],
    }
)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("ends", ["zones", "points"])
def test_answers_are_those_of_brute_force(ends, form, device):
    history, queries = towns.invent(1500, 1, ends), towns.invent(100, 2, ends)
    places = Places(ends, 300, ("weekend", "driver"), ZONE)
    held = odmatch.History(
        FORMS[form](history[:500]), cell=300, same=places.same, timezone=ZONE, device=device
    )
    held.add(FORMS[form](history[500:]))
    found = held.match(FORMS[form](queries), neighbours="past", columns=COLUMNS)
    assert_rows_agree(found.to_pylist(), places.answers(queries, history, Rule(neighbours="past")))
    held.save("saved")
    assert odmatch.History("saved").match(queries, neighbours="past", columns=COLUMNS) == found


def test_naive_timestamps_are_local():
    finished = towns.invent(200, 1, "zones")
    frame = pd.DataFrame(towns.as_taxi_table(finished))
    for name in ("tpep_pickup_datetime", "tpep_dropoff_datetime"):
        frame[name] = pd.to_datetime(frame[name])
    found = odmatch.read(frame, timezone=ZONE, columns=["depart", "eta"])
    assert found.to_pylist() == [{"depart": t["depart"], "eta": t["eta"]} for t in finished]


def test_kept_columns_keep_their_types():
    table = KEPT
    for name in ("origin", "destination", "eta", "depart"):
        table = table.append_column(name, pa.array([1_596_240_000 if name == "depart" else 60] * 3))
    pq.write_table(table, "in.parquet", row_group_size=2)
    command("match in.parquet --history in.parquet --keep * -o out.parquet")
    command("features in.parquet --ages 1h --keep * -o features.parquet")
    for found in (
        pq.read_table("out.parquet"),
        pq.read_table("features.parquet"),
        odmatch.History(table).match(table, neighbours="past", keep="*"),
        odmatch.features("in.parquet", ages="1h", keep=KEPT.column_names),
    ):
        assert found.select(KEPT.column_names) == KEPT


@pytest.mark.parametrize("form", FORMS)
def test_fixes_are_cut_and_the_trips_can_be_matched(form):
    fixes = towns.invent_fixes(10, 1)
    with pytest.warns(odmatch.OdmatchWarning, match="fixes"):
        found = odmatch.cut_trips(FORMS[form](fixes), max_gap="4m")
    towns.assert_same_trips(found.to_pylist(), Cutting(max_gap=240).trips(fixes))
    answers = odmatch.History(found).match(found, neighbours="others")
    assert answers["order_id"] == found["order_id"]


def test_scores_are_by_local_hour():
    finished = [trip | {"depart": trips.FIRST_DEPARTURE} for trip in towns.invent(50, 1, "zones")]
    answers = odmatch.History(finished).match(finished, neighbours="others")
    for zone, hour in (("UTC", "00"), (ZONE, "20")):
        rows = odmatch.score(finished, answers, timezone=zone).to_pylist()
        assert [row["group"] for row in rows if row["by"] == "hour"] == [hour]


# ---- Real cities, read here without the package ----


def real(name):
    if not (path := SHARED / "data" / name).exists():
        pytest.skip(f"{name} is not in {SHARED}; set ODM_SHARED")
    return path


def rows_in(path):
    if path.is_dir():
        return [row for file in sorted(path.iterdir()) for row in pq.read_table(file).to_pylist()]
    with pa.input_stream(path, "zstd") as stream:
        return list(csv.DictReader(io.StringIO(stream.read().decode())))


def as_trip(row, zone):
    def time(value):
        clock = datetime.fromisoformat(value) if isinstance(value, str) else value
        return clock.replace(tzinfo=clock.tzinfo or ZoneInfo(zone)).astimezone(UTC).timestamp()

    if "PULocationID" in row:
        ends, prefix = {"origin": row["PULocationID"], "destination": row["DOLocationID"]}, "lpep"
    else:
        names = [
            f"{verb}_{axis}" for verb in ("pickup", "dropoff") for axis in ("latitude", "longitude")
        ]
        ends = {
            ours: float(row[theirs]) for ours, theirs in zip(towns.COORDINATES, names, strict=True)
        }
        prefix = "tpep"
    depart, arrive = (time(row[f"{prefix}_{verb}_datetime"]) for verb in ("pickup", "dropoff"))
    return ends | {"depart": depart, "eta": arrive - depart}


@pytest.mark.filterwarnings("ignore::odmatch.OdmatchWarning")
@pytest.mark.parametrize(("ends", "suffix"), [("zones", ""), ("points", ".csv.zst")])
def test_new_yorks_tables_match_as_they_are(ends, suffix, device):
    paths = [real(f"nyc-{ends}/{part}{suffix}") for part in ("history", "query")]
    history, queries = ([as_trip(row, ZONE) for row in rows_in(path)] for path in paths)
    history = [trip for trip in history if trip["eta"] > 0]
    held = odmatch.History(paths[0], same="weekend", timezone=ZONE, device=device)
    found = held.match(paths[1], neighbours="past")["matches"].to_pylist()
    assert len(found) == len(queries)
    places, step = Places(ends, same=("weekend",), timezone=ZONE), len(queries) // 12
    wanted = [len(places.neighbours(q, history, Rule(neighbours="past"))) for q in queries[::step]]
    assert found[::step] == wanted
    assert sum(wanted) > 100


def test_a_dead_tracker_does_not_stop_the_fleets_job():
    fixes = towns.invent_fixes(2, 1)
    towns.write_csv("logs/1.csv", [fix | {"lat": 0, "lon": 0} for fix in fixes])
    towns.write_csv("logs/2.csv", fixes)
    with pytest.warns(
        odmatch.OdmatchWarning, match="1.csv: no record is usable|were dropped"
    ) as said:
        towns.assert_same_trips(odmatch.cut_trips("logs").to_pylist(), Cutting().trips(fixes))
    assert "1.csv" in str(said[0].message)


@pytest.mark.parametrize(("has_occupied", "n_trips"), [(True, 7173), (False, 2713)])
def test_san_franciscos_log_is_cut_as_it_is(has_occupied, n_trips):
    rows = rows_in(path := real("sf-gps/fixes.csv.zst"))
    fixes = [
        {k: float(v) for k, v in row.items() if has_occupied or k != "occupied"} for row in rows
    ]
    with warnings.catch_warnings(action="ignore"):
        found = odmatch.cut_trips(path if has_occupied else pa.Table.from_pylist(fixes))
    assert len(found) == n_trips
    found = [trip | {"vehicle": float(trip["vehicle"])} for trip in found.to_pylist()]
    towns.assert_same_trips(found, Cutting().trips(fixes))
