"""How near estimates came to the times that trips really took."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from odmatch import _arguments, _core
from odmatch._arguments import Columns, Fields
from odmatch._export import export
from odmatch._reports import Warnings
from odmatch._tables import is_a, with_index_as_columns
from odmatch._trips import ArrowStream, Reading, Trips

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ERRORS = ("mape", "mae", "rmse", "bias")
_SCORES = pa.schema(
    [
        *((name, pa.string()) for name in ("by", "group")),
        *((name, pa.int64()) for name in ("rows", "trips")),
        *((name, pa.float64()) for name in (*_ERRORS, "coverage", "width")),
        ("simple_trips", pa.int64()),
        *((f"simple_{name}", pa.float64()) for name in _ERRORS),
    ]
)
_ANSWERS = {
    "estimate": pa.float64(),
    "basis": pa.string(),
    "p10": pa.float64(),
    "p90": pa.float64(),
}
_PANELS = {"basis": "Basis", "length": "Links in the route", "hour": "Hour of departure ({})"}


def _as_table(name: str, value: Any, wanted: str) -> pa.Table:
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
    if not (pa.types.is_null(found) or (is_number if kind == pa.float64() else found == kind)):
        wanted = "numbers of seconds" if kind == pa.float64() else "strings"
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
        answers = _as_table("answers", answers, takes)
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
    return _as_table("answers", chosen, takes), ids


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


def score(
    trips: Trips,
    answers: ArrowStream,
    *,
    prefix: str = "",
    fields: Fields = None,
    header: Columns = None,
    timezone: str | None = None,
    strict: bool = False,
    threads: int = 0,
) -> pa.Table:
    """Compares each trip's eta with the estimate in the same row of `answers`.

    If both have an order_id, the two must agree.

    Gives a row for all trips, then one for each basis, route length and local hour that occurs. MAPE and
    coverage are percentages, and the rest seconds. The simple_ columns score simple_eta.
    """
    table, ids = _take_columns(answers, _arguments.text("prefix", prefix))
    estimates = _answer_columns(table, prefix)
    keys = None if ids is None else _keys_of(Reading([]).read("answers", ids))
    with Warnings() as warnings:
        reading = Reading.checked(
            warnings, strict, threads, fields=fields, header=header, timezone=timezone
        )
        scorer, n_trips, misplaced = _core.scorer_new(reading.settings), 0, None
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
        rows = [row for row in _core.scorer_get_scores(scorer) if row[0] == "all" or row[2]]
        columns = [pa.array(column, from_pandas=True) for column in zip(*rows, strict=True)]
        scores = pa.table(columns, _SCORES.names).cast(_SCORES)
        if n_trips > 0 and scores["trips"][0].as_py() == 0:
            warnings.append("no trip has both an eta and an estimate, so none was scored")
        return scores.replace_schema_metadata({"timezone": timezone} if timezone else None)


def _draw_panel(axes: Any, rows: list[dict[str, Any]], overall: dict[str, Any]) -> None:
    for shift, name, column in ((-0.2, "estimate", "mape"), (0.2, "simple_eta", "simple_mape")):
        if overall[column] is not None:
            heights = [math.nan if row[column] is None else row[column] for row in rows]
            places = [number + shift for number in range(len(rows))]
            axes.bar(places, heights, 0.4, label=f"{name}: {overall[column]:.1f}% overall")
    axes.set_xticks(range(len(rows)), [row["group"] for row in rows], fontsize="small")
    axes.spines[["top", "right"]].set_visible(False)


def plot_scores(scores: ArrowStream) -> Figure:
    """Draws the MAPE of the estimate and of simple_eta by basis, route length and hour."""
    wanted = "the table that odmatch.score gives"
    table = _as_table("scores", scores, wanted)
    scored = table.to_pylist() if set(_SCORES.names) <= set(table.column_names) else []
    if not (overall := [row for row in scored if row["by"] == "all" and row["trips"]]):
        raise ValueError(f"scores has no row that scores all trips, but takes {wanted}")
    groups = {by: [row for row in scored if row["by"] == by and row["trips"]] for by in _PANELS}
    panels = {by: rows for by, rows in groups.items() if rows} or {"all": overall}
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plot_scores needs matplotlib; pip install matplotlib") from error

    timezone = (table.schema.metadata or {}).get(b"timezone", b"UTC").decode()
    widths = [len(rows) * (0.3 if by == "hour" else 0.7) + 0.6 for by, rows in panels.items()]
    figure = pyplot.figure(figsize=(max(sum(widths), 6), 3.6), layout="constrained")
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False, width_ratios=widths)[0]
    for axes, (by, rows) in zip(all_axes, panels.items(), strict=True):
        _draw_panel(axes, rows, overall[0])
        axes.set_xlabel(_PANELS.get(by, "").format(timezone))
    all_axes[0].set_ylabel("Mean absolute error (%)")
    legend = all_axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=2, frameon=False)
    return figure
