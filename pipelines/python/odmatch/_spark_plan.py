"""Cuts a Spark job into cells, each small enough for one task.

A query belongs to the bucket of its first link, and a history trip to the bucket of each of its
first links. A bucket's trips are cut into shards and its queries into blocks, whatever their links,
and each shard meets each block in one cell. So a query meets each of its neighbours exactly once,
and a hot link only makes its bucket's grid larger.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

# Buckets aim below a task's size, so that chance alone does not split them.
_BUCKET_FILL = 0.7


class Cell(NamedTuple):
    bucket: int
    shard: int
    block: int


class Grid(NamedTuple):
    bucket: int
    shards: int
    blocks: int


@dataclass(frozen=True)
class Planner:
    trips_per_task: int
    window: int

    def _count_parts(self, n_rows: float) -> int:
        return max(1, int(-(-n_rows // self.trips_per_task)))

    def count_buckets(self, n_trips: int, n_queries: int) -> int:
        """One bucket's grid grows with the square of the job; many copy a trip `window` times."""
        moved_by_one = n_trips * self._count_parts(n_queries) + n_queries * self._count_parts(
            n_trips
        )
        if moved_by_one <= n_trips * self.window + n_queries:
            return 1
        return self._count_parts(max(n_trips * self.window, n_queries) / _BUCKET_FILL)

    def make_grids(self, trips: Mapping[int, int], queries: Mapping[int, int]) -> list[Grid]:
        """From the rows in each bucket. One without queries needs no work."""
        return [
            Grid(bucket, self._count_parts(trips.get(bucket, 0)), self._count_parts(n_queries))
            for bucket, n_queries in sorted(queries.items())
        ]


def cells_of(grids: list[Grid]) -> list[Cell]:
    return [
        Cell(grid.bucket, shard, block)
        for grid in grids
        for shard, block in itertools.product(range(grid.shards), range(grid.blocks))
    ]
