"""What Spark's executors run: each function maps a partition's record batches to others."""

from __future__ import annotations

import functools
import itertools
import json
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext

from odmatch import _core
from odmatch._arguments import Rule
from odmatch._export import export
from odmatch._history import History
from odmatch._model import Estimator, Model
from odmatch._trips import Reading

Batches: TypeAlias = "Iterator[pa.RecordBatch]"

# Tasks share an executor's memory, so each cannot take half of what is free.
TABLE_MEBIBYTES = 256

# Trips as the core has read them: ids or fingerprints as 64-bit keys, and times in seconds.
# `keys` is a route that stands for the trip's ends and group, whatever their kind.
TRIP = pa.schema(
    [
        ("order_id", pa.int64()),
        *((name, pa.list_(pa.int64())) for name in ("link_id", "keys")),
        *((name, pa.float64()) for name in ("eta", "simple_eta", "dist", "depart")),
    ]
)

# A decimal of 38 digits is a 128-bit integer, which Spark adds exactly.
SQUARES = pa.decimal128(38, 0)
TOTALS = pa.schema([("matches", pa.int64()), ("log_sum", pa.int64()), ("squares", SQUARES)])

# Equal for queries that are alike in all that matters to the rule, and evenly spread.
KEY = ("tag", "origin", "destination", "asked_id", "asked_depart")


@dataclass(frozen=True)
class Side:
    """How the queries or the history are read."""

    name: str
    settings: dict[str, Any]
    needs: tuple[int, bool] = (0, False)
    model: Model | None = None

    def start_reading(self, warnings: list[str]) -> Reading:
        model = self.model._handle if self.model else None
        return Reading(warnings, self.settings | {"threads": 1}, self.needs, model=model)

    def read(
        self, parts: Iterable[pa.RecordBatch], warnings: list[str], place: str
    ) -> Iterator[tuple[pa.Table, int]]:
        """A table of trips for each part, row for row, and the kinds of its times."""
        reading, are_queries, n_lacking = self.start_reading(warnings), not self.needs[0], 0
        importer = reading.open_table(self.name + place)
        for part in parts:
            batches = _core.importer_read_arrow(importer, part.__arrow_c_array__())
            keyed = [
                _core.batch_add_keys(batch, self.settings, are_queries)
                for batch in batches or [_core.batch_new_empty(reading.for_core)]
            ]
            n_lacking += sum(count for _, count, _ in keyed)
            trips = export(
                (batch for batch, _, _ in keyed), ",".join(TRIP.names), _core.KEYS_OR_NULLS
            )
            if not are_queries:  # only a query's ends can be written
                trips = trips.set_column(1, "link_id", pa.nulls(len(trips)))
            yield trips.cast(TRIP), functools.reduce(operator.or_, (kinds for _, _, kinds in keyed))
        if n_lacking:
            lack = f"{self.name}{place}: {n_lacking:,} lack the ends or the depart to be matched by"
            if self.settings["strict"]:
                raise ValueError(lack)
            warnings.append(lack)
        try:
            _core.importer_end(importer)
        except ValueError as error:
            warnings.append(str(error))  # one partition may well have no usable trip


def _place() -> str:
    from pyspark import TaskContext

    task = TaskContext.get()
    return f", partition {task.partitionId()}" if task else ""


def _members(batch: pa.RecordBatch, name: str) -> pa.RecordBatch:
    return pa.RecordBatch.from_struct_array(batch[name])


def _whole(table: pa.Table) -> pa.RecordBatch:
    columns = [column.combine_chunks() for column in table.columns]
    return pa.record_batch(columns, schema=table.schema)


def read_side(side: Side, batches: Batches) -> Batches:
    """Replaces `source` by `trip` and `times`, and adds a last row with any `warnings`."""
    warnings: list[str] = []
    others: list[pa.RecordBatch] = []

    def sources() -> Batches:
        for batch in batches:
            others[:] = [batch.drop_columns("source")]
            yield _members(batch, "source")

    for trips, kinds in side.read(sources(), warnings, _place()):
        read = others[0].append_column("trip", _whole(trips).to_struct_array())
        read = read.append_column("times", pa.repeat(pa.scalar(kinds, pa.int8()), len(read)))
        yield read.append_column("warnings", pa.nulls(len(read), pa.string()))
    if warnings:
        texts = pa.array([json.dumps(warnings)])
        last = others[0].slice(0, 1).append_column("trip", pa.nulls(1, pa.struct(TRIP)))
        last = last.append_column("times", pa.array([0], pa.int8()))
        yield last.append_column("warnings", texts)


# ---- A cell ----


def _runs(batches: Batches) -> Iterator[tuple[tuple[int, bool], pa.RecordBatch]]:
    """Cuts sorted rows wherever the cell or the side changes."""
    for batch in batches:
        cells = batch["cell"].to_numpy()
        sides = batch["is_query"].to_numpy(zero_copy_only=False)
        cuts = 1 + np.flatnonzero((cells[1:] != cells[:-1]) | (sides[1:] != sides[:-1]))
        for first, end in itertools.pairwise([0, *cuts.tolist(), len(batch)]):
            if first < end:
                yield (int(cells[first]), bool(sides[first])), batch.slice(first, end - first)


def _join_squares(answers: pa.Table) -> pa.Array:
    halves = [answers[f"log_squares_{half}"].to_numpy() for half in ("low", "high")]
    return pa.Array.from_buffers(SQUARES, len(answers), [None, pa.py_buffer(np.stack(halves, 1))])


def _split_squares(squares: pa.Array) -> tuple[pa.Array, pa.Array]:
    words = np.frombuffer(squares.buffers()[1], np.uint64, 2 * len(squares), 16 * squares.offset)
    missing = squares.is_null().to_numpy(zero_copy_only=False)
    return pa.array(words[0::2], mask=missing), pa.array(words[1::2], mask=missing)


def _device_of_task(device: str) -> str:
    """Spark shares out an executor's GPUs, but lets each task see them all."""
    task = TaskContext.get()
    gpus = task.resources().get("gpu") if task else None
    if gpus and gpus.addresses and gpus.addresses[0].isdigit() and device in ("auto", "cuda"):
        return f"{device}:{gpus.addresses[0]}"
    return device


@dataclass(frozen=True)
class Search:
    rule: Rule
    window: int
    device: str
    threads: int

    def open(self, trips: Iterable[pa.RecordBatch]) -> History:
        return History(
            trips,
            fields={"link_id": "keys"},
            window=self.window,
            device=_device_of_task(self.device),
            neighbours=self.rule.neighbours,
            min_age=self.rule.min_age,
            max_age=self.rule.max_age,
            table_memory=TABLE_MEBIBYTES,
            threads=self.threads,
        )


def _totals_of(history: History, queries: pa.RecordBatch) -> pa.RecordBatch:
    answers = history._sum_neighbours(_members(queries, "trip"))
    totals = [answers["matches"].chunk(0), answers["log_sum"].chunk(0), _join_squares(answers)]
    keys = _members(queries, "key")
    return pa.record_batch(keys.columns + totals, [*keys.schema.names, *TOTALS.names])


def search_cells(search: Search, batches: Batches) -> Batches:
    """Each cell's trips come before its queries. Gives each query's sums over that shard."""
    for _, cell in itertools.groupby(_runs(batches), lambda run: run[0][0]):
        history = None
        for is_query, runs in itertools.groupby(cell, lambda run: run[0][1]):
            parts = (part for _, part in runs)
            if not is_query:
                history = search.open(_members(part, "trip") for part in parts)
                continue
            history = search.open([]) if history is None else history
            yield from (_totals_of(history, part) for part in parts)


# ---- Estimates ----


def estimate(
    estimator: Estimator, side: Side, rows: pa.RecordBatch, columns: str | None, warnings: list[str]
) -> pa.Table:
    """From `query`, which `side` reads, and the totals, which are null if it could not be asked."""
    low, high = _split_squares(rows["squares"])
    totals = pa.record_batch(
        [rows["matches"].fill_null(0), rows["log_sum"], low, high],
        ["matches", "log_sum", "log_squares_low", "log_squares_high"],
    )

    def with_totals() -> Iterator[_core.Batch]:
        # The first reading has reported the faults, and these rows may all be bad ones.
        first, reading, queries = 0, side.start_reading([]), _members(rows, "query")
        read = _core.importer_read_arrow(reading.open_table(side.name), queries.__arrow_c_array__())
        for batch in read or [_core.batch_new_empty(reading.for_core)]:
            beside = totals.slice(first, _core.batch_count_rows(batch))
            first += len(beside)
            yield _core.batch_add_columns(batch, beside.__arrow_c_array__(), True)

    return estimator.run(with_totals(), columns, threads=1, warnings=warnings)


def finish(estimator: Estimator, side: Side, answers: pa.Schema, batches: Batches) -> Batches:
    """Gives the `kept` columns, and the `answers` beside them."""
    estimator = estimator.on(_device_of_task(estimator.settings["device"]))
    for batch in batches:
        if pc.any(pc.and_(batch["is_asked"], batch["matches"].is_null())).as_py():
            raise RuntimeError(
                "queries gave other rows when it was read again; save or checkpoint it first"
            )
        found = _whole(estimate(estimator, side, batch, ",".join(answers.names), []).cast(answers))
        yield pa.record_batch({"kept": batch["kept"], "answers": found.to_struct_array()})
