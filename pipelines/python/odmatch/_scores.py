"""How near estimates came to the times that trips really took."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from odmatch import _arguments, _core
from odmatch._arguments import Fields
from odmatch._reports import Warnings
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
_PANELS = {"basis": "Basis", "length": "Links in the route", "hour": "Hour of departure (UTC)"}


def _as_table(name: str, value: Any, wanted: str) -> pa.Table:
    if not hasattr(value, "__arrow_c_stream__"):
        raise _arguments.wrong_type(name, value, wanted)
    try:
        return pa.table(value)
    except pa.ArrowException as error:
        raise _arguments.wrong_type(name, value, f"{wanted} ({error})") from None


def _answer_column(answers: pa.Table, name: str, kind: pa.DataType) -> pa.Array:
    column = answers[name].combine_chunks()
    found = column.type
    is_number = pa.types.is_floating(found) or pa.types.is_integer(found) or pa.types.is_null(found)
    if kind == pa.float64() and not is_number:
        raise TypeError(f"answers: the column {name} holds {found}, but takes numbers of seconds")
    return column.cast(kind, safe=False)


def _answer_columns(answers: pa.Table, prefix: str) -> pa.RecordBatch:
    names = answers.column_names
    if prefix + "estimate" not in names:
        raise ValueError(
            f"answers: there is no column {prefix}estimate; the columns are {', '.join(names)}"
        )
    found = {name: kind for name, kind in _ANSWERS.items() if prefix + name in names}
    return pa.record_batch(
        {name: _answer_column(answers, prefix + name, kind) for name, kind in found.items()}
    )


def score(
    trips: Trips,
    answers: ArrowStream,
    *,
    prefix: str = "",
    fields: Fields = None,
    strict: bool = False,
    threads: int = 0,
) -> pa.Table:
    """Compares each trip's eta with the estimate in the same row of `answers`.

    Gives a row for all trips, then one for each basis, route length and hour that occurs. MAPE and
    coverage are percentages, and the rest seconds. The simple_ columns score simple_eta.
    """
    table = _as_table("answers", answers, "a table with a column estimate")
    estimates = _answer_columns(table, _arguments.text("prefix", prefix))
    with Warnings() as warnings:
        scorer, n_trips = _core.scorer_new(), 0
        for batch in Reading.checked(warnings, fields, strict, threads).read("trips", trips):
            first, n_rows = n_trips, _core.batch_count_rows(batch)
            n_trips += n_rows
            if n_trips <= len(estimates):
                beside = estimates.slice(first, n_rows).__arrow_c_array__()
                _core.scorer_add(scorer, _core.batch_add_columns(batch, beside, False))
        if n_trips != len(estimates):
            raise ValueError(
                f"answers has {len(estimates):,} rows, but takes one for each of {n_trips:,} trips"
            )
        rows = [row for row in _core.scorer_get_scores(scorer) if row[0] == "all" or row[2]]
        columns = [pa.array(column, from_pandas=True) for column in zip(*rows, strict=True)]
        scores = pa.table(columns, _SCORES.names).cast(_SCORES)
        if n_trips > 0 and scores["trips"][0].as_py() == 0:
            warnings.append("no trip has both an eta and an estimate, so none was scored")
        return scores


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

    widths = [len(rows) * (0.3 if by == "hour" else 0.7) + 0.6 for by, rows in panels.items()]
    figure = pyplot.figure(figsize=(max(sum(widths), 6), 3.6), layout="constrained")
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False, width_ratios=widths)[0]
    for axes, (by, rows) in zip(all_axes, panels.items(), strict=True):
        _draw_panel(axes, rows, overall[0])
        axes.set_xlabel(_PANELS.get(by, ""))
    all_axes[0].set_ylabel("Mean absolute error (%)")
    legend = all_axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=2, frameon=False)
    return figure
