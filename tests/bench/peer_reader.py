"""How the peers read: msgspec's typed decoder, the fastest for Python, on every core.

One pass finds each file's records, so that all cores can decode parts of it.
"""

import gc
import mmap
import multiprocessing
import os
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

WINDOW = 10
PAD = -1
PART_TRIPS = 2000
PART_HEADER = b"\xdd"

Links = NDArray[np.int32]


class Trips(NamedTuple):
    """Both windows start at the trip's own end."""

    head: Links
    tail: Links
    log_eta: NDArray[np.float64]


class Part(NamedTuple):
    path: str
    n_trips: int
    start: int
    end: int


class Trip(msgspec.Struct):
    eta: float
    link_id: list[float]


def mapped(path: str) -> mmap.mmap:
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)


def find_parts(path: str) -> list[Part]:
    data = mapped(path)
    sizes = [len(record) for record in msgspec.msgpack.decode(data, type=list[msgspec.Raw])]
    starts = list(accumulate(sizes, initial=len(data) - sum(sizes)))
    cuts = [*range(0, len(sizes), PART_TRIPS), len(sizes)]
    return [Part(path, end - first, starts[first], starts[end]) for first, end in pairwise(cuts)]


def to_windows(trips: list[Trip]) -> Trips:
    pad = [float(PAD)] * WINDOW

    def table(rows: list[list[float]]) -> Links:
        flat = chain.from_iterable(
            row if len(row) == WINDOW else (row + pad)[:WINDOW] for row in rows
        )
        return (
            np.fromiter(flat, np.float64, len(rows) * WINDOW).astype(np.int32).reshape(-1, WINDOW)
        )

    head = table([trip.link_id[:WINDOW] for trip in trips])
    tail = table([trip.link_id[: -WINDOW - 1 : -1] for trip in trips])
    return Trips(head, tail, np.log([trip.eta for trip in trips]))


def read_part(part: Part) -> Trips:
    with open(part.path, "rb") as file:
        records = os.pread(file.fileno(), part.end - part.start, part.start)
    array = PART_HEADER + part.n_trips.to_bytes(4, "big") + records
    return to_windows(msgspec.msgpack.decode(array, type=list[Trip]))


def joined(parts: list[Trips]) -> Trips:
    head, tail, log_eta = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Trips(head, tail, log_eta)


def read_trips(query: str, history: list[str]) -> tuple[Trips, Trips]:
    gc.disable()
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        reading = [
            pool.map_async(read_part, parts, 1)
            for parts in pool.imap(find_parts, [query, *history])
        ]
        queries, *days = (result.get() for result in reading)
    return joined(queries), joined(list(chain.from_iterable(days)))
