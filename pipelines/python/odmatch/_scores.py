"""How near estimates came to the times that trips really took."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odmatch import _arguments, _core
from odmatch._arguments import Columns, DateOrder, Ends, Fields, Moment, Seconds, Units
from odmatch._export import export
from odmatch._reports import Warnings
from odmatch._tables import is_a, with_index_as_columns
from odmatch._trips import ArrowStream, Reading, Trips
from odmatch._zones import Zones, zone_settings

By: TypeAlias = Literal["day", "hour", "length", "basis"]

_ANSWERS = {
    "estimate": pa.float64(),
    "basis": pa.string(),
    "p10": pa.float64(),
    "p90": pa.float64(),
    "distrusted": pa.int64(),
}


def as_table(name: str, value: Any, wanted: str) -> pa.Table:
    # pandas has that method only since 2.2.
    if not (hasattr(value, "__arrow_c_stream__") or is_a(value, "pandas", "DataFrame")):
        raise _arguments.wrong_type(name, value, wanted)
    try:
        return pa.table(value)
    except pa.ArrowException as error:
        raise _arguments.wrong_type(name, value, f"{wanted} ({error})") from None


def _answer_column(answers: pa.Table, name: str, kind: pa.DataType) -> pa.Array:
    column = answers[name].combine_chunks()
    if pa.types.is_dictionary(column.type):  # pyarrow cannot decode Polars' by itself
        column = column.dictionary.cast(_as_plain(column.type.value_type)).take(column.indices)
    found = _as_plain(column.type)
    is_number = pa.types.is_floating(found) or pa.types.is_integer(found)
    if not (pa.types.is_null(found) or (found == kind if kind == pa.string() else is_number)):
        wanted = {pa.string(): "strings", pa.int64(): "0 or 1"}.get(kind, "numbers of seconds")
        raise TypeError(f"answers: the column {name} holds {found}, but takes {wanted}")
    return column.cast(kind, safe=False)


def _as_plain(kind: pa.DataType) -> pa.DataType:
    return pa.string() if kind in (pa.large_string(), pa.string_view()) else kind


def _take_columns(answers: Any, prefix: str) -> tuple[pa.Table, object]:
    """Those that are scored, and any order_id as trips without routes, for the core to read."""
    takes, wanted = "a table with a column estimate", [prefix + name for name in _ANSWERS]
    if is_pandas := is_a(answers, "pandas", "DataFrame"):
        answers = with_index_as_columns(answers, Reading([]).for_core)
    elif not is_a(answers, "polars", "DataFrame"):
        answers = as_table("answers", answers, takes)
    names = answers.column_names if isinstance(answers, pa.Table) else list(answers.columns)
    if wanted[0] not in names:
        listed = ", ".join(map(str, names))
        raise ValueError(f"answers: there is no column {wanted[0]}; the columns are {listed}")
    if repeated := [name for name in (*wanted, "order_id") if names.count(name) > 1]:
        raise ValueError(f"answers: two columns are named {repeated[0]}; remove or rename one")
    found = [name for name in wanted if name in names]
    chosen = answers[found].reset_index(drop=True) if is_pandas else answers.select(found)
    if "order_id" not in names:
        ids = None
    elif is_pandas:
        ids = answers[["order_id"]].assign(link_id=None)
    elif isinstance(answers, pa.Table):
        ids = pa.table({"order_id": answers["order_id"], "link_id": pa.nulls(len(answers))})
    else:
        ids = answers.select("order_id", link_id=None)
    return as_table("answers", chosen, takes), ids


def _answer_columns(answers: pa.Table, prefix: str) -> pa.RecordBatch:
    found = {name: kind for name, kind in _ANSWERS.items() if prefix + name in answers.column_names}
    return pa.record_batch(
        {name: _answer_column(answers, prefix + name, kind) for name, kind in found.items()}
    )


def _keys_of(batches: Iterable[_core.Batch]) -> pa.Array:
    return export(batches, "order_id", _core.KEYS_OR_NULLS)["order_id"].chunk(0)


def _find_misplaced(batch: _core.Batch, keys: pa.Array) -> int | None:
    """The first row whose trip and answer both have an id, but not the same."""
    ours = _keys_of([batch])
    are_known = np.asarray(ours.is_valid()) & np.asarray(keys.is_valid())
    differ = np.asarray(ours.fill_null(0)) != np.asarray(keys.fill_null(0))
    return next(map(int, np.flatnonzero(are_known & differ)), None)


def _check_by(by: object) -> None:
    _core.check_by(None if by is None else _arguments.text("by", by))


def _to_table(scores: _core.Batch, timezone: str | None) -> pa.Table:
    table = export([scores], None)
    texts = [
        field.with_type(pa.string()) if field.type == pa.large_string() else field
        for field in table.schema
    ]
    return table.cast(pa.schema(texts, {"timezone": timezone} if timezone else None))


def score(
    trips: Trips,
    answers: ArrowStream,
    *,
    by: By | None = None,
    min_eta: Seconds = 0,
    max_eta: Seconds = 0,
    keep_distrusted: bool = False,
    prefix: str = "",
    fields: Fields = None,
    header: Columns = None,
    units: Units = None,
    date_order: DateOrder = None,
    timezone: str | None = None,
    strict: bool = False,
    threads: int = 0,
) -> pa.Table:
    """Compares each trip's eta with the estimate in the same row of `answers`.

    If both have an order_id, the two must agree.

    Gives a row for all trips, then one for each basis, route length and local hour that occurs, or
    else for each group of `by`. MAPE and coverage are percentages, and the rest seconds. The
    simple_ columns score simple_eta. Only trips that took from `min_eta` to `max_eta` count, and
    of a model's answers only those whose times its training would trust.
    """
    _check_by(by)
    limits = _arguments.settings(min_eta=min_eta, max_eta=max_eta, keep_distrusted=keep_distrusted)
    table, ids = _take_columns(answers, _arguments.text("prefix", prefix))
    estimates = _answer_columns(table, prefix)
    keys = None if ids is None else _keys_of(Reading([]).read("answers", ids))
    with Warnings() as warnings:
        reading = Reading.checked(
            warnings,
            strict,
            threads,
            fields=fields,
            header=header,
            units=units,
            date_order=date_order,
            timezone=timezone,
        )
        usual_time = pc.approximate_median(estimates["estimate"]).as_py() or math.nan
        scorer = _core.scorer_new(reading.settings | limits, usual_time)
        n_trips, misplaced = 0, None
        for batch in reading.read("trips", trips):
            first, n_rows = n_trips, _core.batch_count_rows(batch)
            n_trips += n_rows
            if n_trips <= len(estimates):
                beside = estimates.slice(first, n_rows).__arrow_c_array__()
                _core.scorer_add(scorer, _core.batch_add_columns(batch, beside, False))
                if keys is not None and misplaced is None:
                    row = _find_misplaced(batch, keys.slice(first, n_rows))
                    misplaced = None if row is None else first + row
        if n_trips != len(estimates):
            raise ValueError(
                f"answers has {len(estimates):,} rows, but takes one for each of {n_trips:,} trips"
            )
        if misplaced is not None:
            raise ValueError(
                f"answers: row {misplaced:,} has another order_id than that row of trips, but they "
                "are paired by row; sort both alike, or drop the column if it holds other ids"
            )
        return _to_table(_core.scorer_finish(scorer, by, warnings), timezone)


def backtest(
    trips: Trips,
    *,
    test_share: float | None = None,
    split: Moment | None = None,
    by: By | None = None,
    min_eta: Seconds = 0,
    max_eta: Seconds = 0,
    keep_distrusted: bool = False,
    inputs: Columns = None,
    zones: Zones = None,
    zone_id: str | None = None,
    zone_name: str | None = None,
    ends: Ends = "auto",
    window: int = 10,
    cell: float = 250,
    min_matches: int = 2,
    device: str = "auto",
    fields: Fields = None,
    header: Columns = None,
    units: Units = None,
    date_order: DateOrder = None,
    timezone: str | None = None,
    strict: bool = False,
    threads: int = 0,
) -> pa.Table:
    """Learns from the earlier trips, and scores the latest fifth, or those from `split` on.

    Gives the columns of `score` after a column method: "classic", "model" and "adapt"; "ends" if
    the model uses more than the two ends; "planner" for simple_eta times its best constant; and
    one such as "without rider" for each of `inputs`. `by` adds a row for each such group.
    """
    if test_share is not None and split is not None:
        raise ValueError("give split or test_share, not both")
    share = 0.2 if test_share is None else _arguments.number("test_share", test_share)
    if not 0 < share < 1:
        raise ValueError(f"test_share is {share}, but takes a number between 0 and 1")
    _check_by(by)
    settings = _arguments.settings(
        min_eta=min_eta,
        max_eta=max_eta,
        keep_distrusted=keep_distrusted,
        window=window,
        cell=cell,
        min_matches=min_matches,
        device=device,
    )
    moment = None if split is None else _arguments.moment("split", split)
    with Warnings() as warnings, zone_settings(zones, zone_id, zone_name) as shapes:
        reading = Reading.checked(
            warnings,
            strict,
            threads,
            inputs=inputs,
            ends=ends,
            fields=fields,
            header=header,
            units=units,
            date_order=date_order,
            timezone=timezone,
        )
        reading.trains = True
        reading.settings |= shapes
        test = _core.backtest_new(reading.settings | settings, moment, share, warnings)
        batches = list(reading.read("trips", trips))
        for _ in range(_core.BACKTEST_PASSES):
            _core.backtest_pass(test, batches, reading.threads)
        return _to_table(_core.backtest_finish(test, by), timezone)
