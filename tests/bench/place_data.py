"""Makes large inputs from samples of a real city's zones, points and GPS fixes.

python place_data.py trips SAMPLE DAYS TRIPS_A_DAY OUT.parquet
python place_data.py fixes SAMPLE COUNT > fixes.csv
"""

import sys
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

import odmatch

DAY, FIRST_DAY = 86400, 1_596_240_000
JITTER_SECONDS, JITTER_DEGREES = 600, 0.0003
FLEETS = 40


def write_trips(source: str, n_days: str, n_trips: str, out: str) -> None:
    """Each is a real trip at about its time of day, with its points moved by some 30 m."""
    sample = odmatch.read(source).drop_columns(["order_id", "simple_eta", "dist"]).drop_null()
    sample = sample.filter(pc.greater(sample["eta"], 0))
    dice, size, days = np.random.default_rng(1), int(n_trips), []
    for day in range(int(n_days)):
        drawn = sample.take(dice.integers(len(sample), size=size))
        columns = {name: drawn[name].to_numpy() for name in drawn.column_names}
        for name in (name for name in columns if name.endswith(("_lat", "_lon"))):
            columns[name] = (columns[name] + dice.normal(0, JITTER_DEGREES, size)).round(5)
        clock = (columns["depart"].astype(int) + dice.integers(JITTER_SECONDS, size=size)) % DAY
        columns |= {"depart": FIRST_DAY + day * DAY + clock, "eta": columns["eta"].astype(int)}
        table = pa.table(columns).sort_by("depart")
        days.append(table.add_column(0, "order_id", pa.array(day * size + np.arange(size))))
    pq.write_table(pa.concat_tables(days), out, row_group_size=122_880)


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
    (write_trips if sys.argv[1] == "trips" else write_fixes)(*sys.argv[2:])
