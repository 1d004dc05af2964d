"""Times a job with two builds in turn, so that both meet the same machine."""

import statistics
import sys
from collections.abc import Callable, Iterator

from measure import Bench, Row

Job = Callable[[Bench], Iterator[Row]]


def rows_of(job: Job, bench: Bench) -> Iterator[Row]:
    """The other build runs between any two rows."""
    bench.select()
    for row in job(bench):
        yield row
        bench.select()


def labels_of(row: Row) -> Row:
    return {name: cell for name, cell in row.items() if isinstance(cell, str) or name == "matches"}


def compare(job: Job, bench: Bench, baseline: Bench, rounds: int) -> Iterator[Row]:
    """A row for each figure, with each build's median. The builds take turns to go first."""
    tables = []
    for number in range(rounds):
        order = -1 if number % 2 else 1
        runs = [rows_of(job, each) for each in [baseline, bench][::order]]
        tables.append([pair[::order] for pair in zip(*runs, strict=True)])
    for pairs in zip(*tables, strict=True):
        first = pairs[0][0]
        labels = labels_of(first)
        if any(labels_of(row) != labels for pair in pairs for row in pair):
            sys.exit(f"the builds disagree: {pairs}")
        for name in first:
            if name not in labels and not name.startswith("x "):
                old, new = (
                    statistics.median(float(row[name]) for row in rows)
                    for rows in zip(*pairs, strict=True)
                )
                figures: Row = {"baseline": old, "this build": new, "ratio": f"{new / old:.3f}"}
                yield labels | {"figure": name} | figures
