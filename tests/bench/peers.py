"""The job done with the tools that a user would pick instead, each used well.

    python peers.py PEER QUERY HISTORY...

Prints JSON: seconds to read, seconds to join, and two sums to compare. Neither time includes
starting Python, importing the peer or writing rows.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peer_reader import PAD, WINDOW, Links, Trips, read_trips

Counts = NDArray[np.int64]
Sums = NDArray[np.float64]
Found = tuple[Counts, Sums]


def without_repeats(window: Links) -> Links:
    window = np.sort(window, axis=1)
    window[:, 1:][window[:, 1:] == window[:, :-1]] = PAD
    return window


def arrow_tables(origin: Links, destination: Links, history: Trips) -> tuple[Any, Any]:
    import pyarrow as pa

    def lists(window: Links) -> Any:
        offsets = np.arange(0, window.size + 1, WINDOW, dtype=np.int32)
        return pa.ListArray.from_arrays(offsets, without_repeats(window).ravel())

    queries = pa.table({"i": np.arange(len(origin)), "o": origin, "d": destination})
    trips = pa.table({"o": lists(history.head), "d": lists(history.tail), "y": history.log_eta})
    # The engines scan one chunk on each thread.
    return queries, pa.Table.from_batches(trips.to_batches(max_chunksize=32768))


def scatter(size: int, rows: Any, counts: Any, sums: Any) -> Found:
    count, total = np.zeros(size, np.int64), np.zeros(size)
    count[rows], total[rows] = counts, sums
    return count, total


def join_duckdb(origin: Links, destination: Links, history: Trips) -> Found:
    import duckdb

    database = duckdb.connect()
    for name, table in zip("qh", arrow_tables(origin, destination, history), strict=True):
        database.register(name, table)
    found = database.sql("""
        with heads as (select unnest(o) o, d, y from h),
             pairs as (select o, unnest(d) d, y from heads semi join q using (o))
        select i, count(*) n, sum(y) s from pairs join q using (o, d) group by i
    """).fetchnumpy()
    return scatter(len(origin), found["i"], found["n"], found["s"])


def join_polars(origin: Links, destination: Links, history: Trips) -> Found:
    import polars as pl

    tables = arrow_tables(origin, destination, history)
    queries, trips = (pl.DataFrame(table).lazy() for table in tables)
    found = (
        trips.explode("o", empty_as_null=False)
        .join(queries, on="o", how="semi")
        .explode("d", empty_as_null=False)
        .join(queries, on=["o", "d"])
        .group_by("i")
        .agg(n=pl.len(), s=pl.col("y").sum())
        .collect(engine="streaming")
    )
    return scatter(len(origin), *(found[name].to_numpy() for name in "ins"))


def join_numba(origin: Links, destination: Links, history: Trips) -> Found:
    from peer_numba import intersect, postings

    n_links = 1 + max(int(links.max()) for links in (origin, destination, *history[:2]))
    heads, tails = postings(history.head, n_links), postings(history.tail, n_links)
    found: Found = intersect(origin, destination, *heads, *tails, history.log_eta)
    return found


def join_torch(origin: Links, destination: Links, history: Trips) -> Found:
    import torch

    def on_gpu(array: NDArray[Any]) -> Any:
        return torch.from_numpy(array).cuda()

    def distinct(links: Links) -> Any:
        window = on_gpu(links).sort(dim=1).values.long()
        window[:, 1:][window[:, 1:] == window[:, :-1]] = PAD
        return window

    pairs = on_gpu(origin).long() << 32 | on_gpu(destination).long()
    wanted, back = pairs.unique(return_inverse=True)
    count = torch.zeros(len(wanted), dtype=torch.int64, device="cuda")
    total = torch.zeros(len(wanted), dtype=torch.float64, device="cuda")
    heads, tails, values = distinct(history.head), distinct(history.tail), on_gpu(history.log_eta)
    for column in range(WINDOW):
        keys = heads[:, column, None] << 32 | tails
        slot = torch.searchsorted(wanted, keys).clamp_(max=len(wanted) - 1)
        rows, columns = (wanted[slot] == keys).nonzero(as_tuple=True)
        count += torch.bincount(slot[rows, columns], minlength=len(wanted))
        total.index_add_(0, slot[rows, columns], values[rows])
    # Copying to the host waits for the GPU.
    return count[back].cpu().numpy(), total[back].cpu().numpy()


JOINS: dict[str, Callable[[Links, Links, Trips], Found]] = {
    "duckdb": join_duckdb,
    "polars": join_polars,
    "numba": join_numba,
    "torch": join_torch,
}


def main() -> None:
    peer, *paths = sys.argv[1:]
    start = time.perf_counter()
    queries, history = read_trips(paths[0], paths[1:])
    read_seconds = time.perf_counter() - start

    # After the read, because its workers are forked and must not inherit a library's threads.
    importlib.import_module(peer)
    start = time.perf_counter()
    count, total = JOINS[peer](queries.head[:, 0].copy(), queries.tail[:, 0].copy(), history)
    join_seconds = time.perf_counter() - start
    sums = {"matches": int(count.sum()), "log_sum": float(total[count >= 2].sum())}
    print(json.dumps({"read": read_seconds, "join": join_seconds, **sums}))


if __name__ == "__main__":
    main()
