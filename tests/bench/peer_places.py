"""Features by zones or points in PyTorch on a GPU, from a folder of Parquet files to another.

It sorts the trips by their pair of places and finish, and takes differences of running sums. It
checks no input. The plain version joins once for each of a trip's 81 pairs of cells. The tuned one
lists a trip under nine pairs and asks for nine, as odmatch does.
"""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import torch

from measure import CORES

AGES = {"1h": 3600, "7d": 7 * 86400}
DEGREE, CELL, LOG_SCALE = 111_195, 250, 2**24
STEPS = (-1, 0, 1)
TIME_BITS = 26

Tensor = Any
Keys = tuple[list[Tensor], list[Tensor]]  # of one end: as a query's, and as a past trip's


def number_cells(lat: Tensor, lon: Tensor, is_tuned: bool) -> Keys:
    """A cell that no query asks for is -1."""

    def cell_in(row: Tensor) -> Tensor:
        cosine = ((row + 0.5) * CELL / DEGREE).deg2rad().cos()
        return (row.long() << 24) + (lon * DEGREE * cosine / CELL).floor().long()

    def number(cell: Tensor) -> Tensor:
        place = torch.searchsorted(known, cell).clamp(max=len(known) - 1)
        return torch.where(known[place] == cell, place, -1).int()

    by_row = [cell_in((lat * DEGREE / CELL).floor() + step) for step in STEPS]
    asked_steps, listed_steps = (STEPS, [0]) if is_tuned else ([0], STEPS)
    own = by_row[1].unique()
    known = torch.cat([own + step for step in asked_steps]).unique()
    asked = [number(by_row[1] + step) for step in asked_steps]
    return asked, [number(cell + step) for cell in by_row for step in listed_steps]


def join(columns: dict[str, Tensor], is_tuned: bool) -> Iterator[tuple[str, Tensor]]:
    (asked_starts, starts), (asked_ends, ends) = (
        ([columns[end]], [columns[end]])
        if end in columns
        else number_cells(columns[f"{end}_lat"], columns[f"{end}_lon"], is_tuned)
        for end in ("origin", "destination")
    )
    width = max(int(end.max()) for end in asked_ends) + 1
    depart = columns["depart"] - columns["depart"].min() + max(AGES.values()) + 1
    finish, logs = depart + columns["eta"], (columns["eta"].double().log() * LOG_SCALE).round()

    def key(start: Tensor, end: Tensor, moment: Tensor) -> Tensor:
        pair = start.long() * width + end
        return torch.where((start < 0) | (end < 0), -1, pair << TIME_BITS | moment)

    def count(listed: Iterable[tuple[Tensor, Tensor]]) -> None:
        keys, places = torch.cat([key(start, end, finish) for start, end in listed]).sort()
        sums = torch.nn.functional.pad(logs.long()[places % len(logs)].cumsum(0), (1, 0))
        for moments in asked:
            for number, back in enumerate([0, *(age + 1 for age in AGES.values())]):
                before = torch.searchsorted(keys, moments - back, right=True)
                totals[0, number] += before
                totals[1, number] += sums[before]

    order = key(asked_starts[0], asked_ends[0], depart).argsort()
    asked = [key(start, end, depart)[order] for start, end in product(asked_starts, asked_ends)]
    totals = torch.zeros(2, 1 + len(AGES), len(order), dtype=torch.long, device="cuda")
    pairs = list(product(starts, ends))
    for listed in [pairs] if is_tuned else [[pair] for pair in pairs]:
        count(listed)
    for number, age in enumerate(AGES, 1):
        found = totals[:, 0] - totals[:, number]
        matches, log_sum = torch.empty_like(found).index_copy_(1, order, found)
        yield f"past_{age}_matches", matches
        yield f"past_{age}_estimate", (log_sum.double() / matches / LOG_SCALE).exp()


def make_features(source: str, out: str, is_tuned: bool) -> dict[str, float]:
    def upload(name: str) -> tuple[str, Tensor]:
        chunks = table[name].chunks
        return name, torch.cat([torch.from_numpy(chunk.to_numpy()).cuda() for chunk in chunks])

    def write(first: int) -> None:
        pq.write_table(rows.slice(first, share), f"{out}/{first:09}.parquet", use_dictionary=False)

    torch.zeros(1, device="cuda")
    with ThreadPoolExecutor(CORES) as pool:
        start = time.perf_counter()
        table = pq.read_table(source)
        has_read = time.perf_counter()
        columns = dict(pool.map(upload, set(table.column_names) - {"order_id"}))
        answers = dict(pool.map(lambda x: (x[0], x[1].cpu().numpy()), join(columns, is_tuned)))
        rows = pa.table({"order_id": table["order_id"]} | answers)
        has_joined = time.perf_counter()
        share = -(-len(rows) // CORES)
        list(pool.map(write, range(0, len(rows), share)))
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "of which files": seconds - (has_joined - has_read)}
