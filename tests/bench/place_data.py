"""Makes large inputs from samples of a real city's zones, points and GPS fixes.

python place_data.py trips SAMPLE MONTHS TRIPS_A_DAY FOLDER
python place_data.py reshape FOLDER csv|days|shuffled NEW_FOLDER
python place_data.py fixes SAMPLE COUNT > fixes.csv
"""

import os
import sys
import warnings
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

import odmatch
from measure import DAYS_A_MONTH, on_all_cores

DAY, FIRST_DAY = 86400, 1_596_240_000
JITTER_SECONDS, JITTER_DEGREES = 600, 0.0003
GROUP_ROWS = 122_880
FLEETS = 40


def write_trips(source: str, n_months: str, n_trips: str, folder: str) -> None:
    """Each is a real trip at about its time of day, with its points moved by some 30 m."""
    sample = odmatch.read(source).drop_columns(["order_id", "simple_eta", "dist"]).drop_null()
    sample = sample.filter(pc.greater(sample["eta"], 0))
    real = {name: sample[name].to_numpy() for name in sample.column_names}
    size = DAYS_A_MONTH * int(n_trips)

    def write_month(month: int) -> None:
        dice = np.random.default_rng(month)
        drawn = dice.integers(len(sample), size=size)
        days = DAYS_A_MONTH * month + dice.integers(DAYS_A_MONTH, size=size)
        clock = real["depart"].astype(int)[drawn] + dice.integers(JITTER_SECONDS, size=size)
        departs = FIRST_DAY + days * DAY + clock % DAY
        order = departs.argsort()
        columns = {name: values[drawn[order]] for name, values in real.items()}
        for name in (name for name in columns if name.endswith(("_lat", "_lon"))):
            columns[name] = (columns[name] + dice.normal(0, JITTER_DEGREES, size)).round(5)
        columns |= {"depart": departs[order], "eta": columns["eta"].astype(int)}
        columns["order_id"] = month * size + np.arange(size)
        pq.write_table(pa.table(columns), f"{folder}/{month:02}.parquet", row_group_size=GROUP_ROWS)

    os.makedirs(folder)
    on_all_cores(write_month, range(int(n_months)))


def reshape(source: str, form: str, folder: str) -> None:
    trips = pq.read_table(source)
    if form == "shuffled":
        trips = trips.take(np.random.default_rng(1).permutation(len(trips)))
    os.makedirs(folder)
    size = len(trips) // DAYS_A_MONTH if form == "days" else len(trips)

    def write(first: int) -> None:
        if form == "csv":
            pa.csv.write_csv(trips, f"{folder}/{first:09}.csv")
        else:
            pq.write_table(trips.slice(first, size), f"{folder}/{first:09}.parquet", GROUP_ROWS)

    on_all_cores(write, range(0, len(trips), size))


def write_fixes(source: str, count: str) -> None:
    """Copies of the sample's fleet drive side by side. When its time is over, new ones follow."""
    sample = pa.csv.read_csv(source).sort_by("time")
    times = sample["time"].to_numpy()
    names, vehicles = np.unique(sample["vehicle"].to_numpy(), return_inverse=True)
    rows_at_once, left, lap = 10_000, int(count), 0
    with pa.csv.CSVWriter(sys.stdout.buffer, sample.schema) as writer:
        while left > 0:
            for first in range(0, len(sample), rows_at_once):
                rows = np.arange(first, min(first + rows_at_once, len(sample))).repeat(FLEETS)[
                    :left
                ]
                fleets = lap * FLEETS + np.arange(len(rows)) % FLEETS
                part = sample.take(rows).drop_columns(["vehicle", "time"])
                part = part.append_column("vehicle", [fleets * len(names) + vehicles[rows]])
                part = part.append_column("time", [times[rows] + lap * np.ptp(times)])
                writer.write(part.select(sample.column_names))
                left -= len(rows)
            lap += 1


if __name__ == "__main__":
    warnings.simplefilter("ignore", odmatch.OdmatchWarning)
    writers: dict[str, Callable[..., None]] = {
        "trips": write_trips,
        "reshape": reshape,
        "fixes": write_fixes,
    }
    writers[sys.argv[1]](*sys.argv[2:])
