"""What a result keeps alive."""

import gc
import os
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

import odmatch


def measure():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_a_narrow_result_does_not_hold_the_other_columns():
    ids = np.arange(1_000_000)
    ends = {"origin": ids % 9, "destination": ids % 7}
    table = pa.table(ends | {"eta": 60 + ids % 999, "depart": 1_700_000_000 + ids})
    results, sizes = [], []
    for _ in range(8):
        results.append(odmatch.features(table, ages="1h,2h,3h", columns="past_1h_estimate"))
        sizes.append(measure())
    assert sizes[-1] - sizes[1] < 4 * sum(result.nbytes for result in results[2:])


def test_calls_neither_leak_nor_drop_references_to_none(history, queries):
    """Before Python 3.12 it is counted like any object, and freeing it ends the process."""

    def count_after(n_rounds):
        for _ in range(n_rounds):
            odmatch.History("history.msgpack", device="cpu").match(queries[:3])
            odmatch.features("history.msgpack", ages="1h", device="cpu")
        gc.collect()
        return sys.getrefcount(None)

    before = count_after(20)
    assert abs(count_after(50) - before) < 25
