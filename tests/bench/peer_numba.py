"""An inverted index and a merge, compiled by Numba."""

import numba
import numpy as np
from numpy.typing import NDArray

from peer_reader import PAD, Links

Starts = NDArray[np.int64]


def list_trips_by_link(window: Links, n_links: int) -> tuple[Starts, Links]:
    counts = np.zeros(n_links + 1, np.int64)
    for link in window.ravel():
        if link != PAD:
            counts[link + 1] += 1
    start = np.cumsum(counts)
    at, rows = start.copy(), np.empty(start[-1], np.int32)
    for row in range(len(window)):
        for link in window[row]:
            if link != PAD:
                rows[at[link]] = row
                at[link] += 1
    return start, rows


def merge_lists(
    origin: Links,
    destination: Links,
    head_start: Starts,
    head_rows: Links,
    tail_start: Starts,
    tail_rows: Links,
    log_eta: NDArray[np.float64],
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    count, total = np.zeros(len(origin), np.int64), np.zeros(len(origin))
    for i in numba.prange(len(origin)):
        head, head_end = head_start[origin[i]], head_start[origin[i] + 1]
        tail, tail_end = tail_start[destination[i]], tail_start[destination[i] + 1]
        last = -1
        while head < head_end and tail < tail_end:
            left, right = head_rows[head], tail_rows[tail]
            if left == right and left != last:
                count[i] += 1
                total[i] += log_eta[left]
                last = left
            head += left <= right
            tail += right <= left
    return count, total


postings = numba.njit(cache=True)(list_trips_by_link)
intersect = numba.njit(cache=True, parallel=True)(merge_lists)
