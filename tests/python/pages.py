"""Runs the Python blocks of a page of the manual, in order, on invented files."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import towns
import trips
from launching import ROOT


def write_samples():
    days = [
        [
            trip | {"depart": trip["depart"] + 24 * trips.HOUR * day}
            for trip in trips.invent(400, day)
        ]
        for day in range(1, 4)
    ]
    trips.write("days/20200802.msgpack", days[0])
    trips.write("days/20200803.msgpack", days[1])
    trips.write("today.msgpack", days[2])
    pq.write_table(pa.Table.from_pylist(days[0] + days[1]), "trips.parquet")
    towns.write_samples(Path())


def blocks_of(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def run_page(page, *, has_torch=True, **names):
    """Returns the names that it defined. Without PyTorch, the blocks that use it are left out."""
    write_samples()
    blocks = [block for block in blocks_of(page) if has_torch or "torch" not in block]
    assert blocks
    for block in blocks:
        exec(compile(block, page, "exec"), names)
    return names
