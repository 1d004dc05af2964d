"""Pictures, with Matplotlib."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from odmatch import _arguments, _core
from odmatch._arguments import Moment, Path
from odmatch._export import export
from odmatch._matrix import Column, Place, read_places
from odmatch._model import Estimator, Model
from odmatch._reports import Warnings
from odmatch._scores import as_table
from odmatch._trips import ArrowStream

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANELS = {
    "basis": "Basis",
    "length": "Links in the route",
    "hour": "Hour of departure ({})",
    "day": "Day of departure ({})",
}
_MOST_ZONES = 40


def _new_figure(width: float, height: float) -> Figure:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plots need matplotlib; pip install matplotlib") from error
    return pyplot.figure(figsize=(width, height), layout="constrained")


def _draw_panel(axes: Any, rows: list[dict[str, Any]], overall: dict[str, Any]) -> None:
    series = {"estimate": "mape", "simple_eta": "simple_mape"}
    drawn = {name: column for name, column in series.items() if overall[column] is not None}
    width = 0.8 / len(drawn)
    for rank, (name, column) in enumerate(drawn.items()):
        heights = [math.nan if row[column] is None else row[column] for row in rows]
        places = [number - 0.4 + (rank + 0.5) * width for number in range(len(rows))]
        axes.bar(places, heights, width, label=f"{name}: {overall[column]:.1f}% overall")
    axes.set_xticks(range(len(rows)), [row["group"] for row in rows], fontsize="small")
    axes.tick_params("x", rotation=90 if rows[0]["by"] == "day" else 0)
    axes.spines[["top", "right"]].set_visible(False)


def plot_scores(scores: ArrowStream) -> Figure:
    """Draws the MAPE of the estimate and of simple_eta by each kind of group that `scores` has.

    Of a backtest, it draws the method "model".
    """
    wanted = "the table that odmatch.score gives"
    table = as_table("scores", scores, wanted)
    is_scores = {"by", "group", "trips", "mape", "simple_mape"} <= set(table.column_names)
    scored = [
        row for row in table.to_pylist() if is_scores and row.get("method", "model") == "model"
    ]
    if not (overall := [row for row in scored if row["by"] == "all" and row["trips"]]):
        raise ValueError(f"scores has no row that scores all trips, but takes {wanted}")
    groups = {by: [row for row in scored if row["by"] == by and row["trips"]] for by in _PANELS}
    panels = {by: rows for by, rows in groups.items() if rows} or {"all": overall}
    timezone = (table.schema.metadata or {}).get(b"timezone", b"UTC").decode()
    widths = [
        len(rows) * (0.3 if by in ("hour", "day") else 0.7) + 0.6 for by, rows in panels.items()
    ]
    figure = _new_figure(min(max(sum(widths), 6), 30), 3.6)
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False, width_ratios=widths)[0]
    for axes, (by, rows) in zip(all_axes, panels.items(), strict=True):
        _draw_panel(axes, rows, overall[0])
        axes.set_xlabel(_PANELS.get(by, "").format(timezone))
    all_axes[0].set_ylabel("Mean absolute error (%)")
    legend = all_axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=2, frameon=False)
    return figure


def _draw_cells(axes: Any, places: dict[str, Any], minutes: Any, span: tuple[float, float]) -> None:
    from matplotlib.collections import PolyCollection

    centres = np.column_stack([places["lon"], places["lat"]])
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * span[::-1] / 2
    # A few stray cells would push the city into a corner.
    shown = np.repeat(centres, np.minimum(places["trips"], 50), axis=0)
    low, high = np.quantile(shown, [0.005, 0.995], axis=0)
    cells = PolyCollection(list(centres[:, None] + corners), array=minutes, cmap="viridis_r")
    cells.set_clim(0, np.quantile(minutes[((low <= centres) & (centres <= high)).all(1)], 0.98))
    axes.add_collection(cells)
    axes.set_xlim(low[0] - 2 * span[1], high[0] + 2 * span[1])
    axes.set_ylim(low[1] - 2 * span[0], high[1] + 2 * span[0])
    axes.set_aspect(span[1] / span[0])
    axes.set_axis_off()
    axes.figure.colorbar(cells, label="Minutes", shrink=0.7, extend="max")


def plot_times(
    model: Model | Path,
    origin: Place,
    depart: Moment,
    *,
    column: Column = "estimate",
    timezone: str | None = None,
) -> Figure:
    """Draws the minutes from one place to everywhere, as the map of `odmatch serve` does.

    `origin` is a (lat, lon). For a model of zones it is an id, and the busiest zones get bars.
    """
    estimator = Estimator.checked(model, timezone)
    if estimator.model is None:
        raise _arguments.wrong_type("model", model, "a Model or its path")
    ends, zone = estimator.ends, estimator.timezone
    if ends == "links":
        raise ValueError("the model learnt from routes of links, which have no place on a map")
    typed, name = _arguments.moment("depart", depart), _arguments.text("column", column)
    with Warnings() as warnings, estimator.model._runners.using("cpu", zone, 1) as runner:
        moment = _core.runner_parse_depart(runner, typed, zone)
        start = list(read_places([origin], warnings))
        matrix = _core.matrix_new(runner, name, start, warnings)[0]
        listed, seconds, span = _core.matrix_reach_busiest(matrix, moment)
    places = export([listed], "id,lat,lon,trips").to_pydict()
    minutes = np.frombuffer(seconds, np.float32).astype(float) / 60
    figure = _new_figure(7, 7)
    axes = figure.subplots()
    if ends == "points":
        _draw_cells(axes, places, minutes, span)
        marked = export(start, "lat,lon").to_pylist()[0]
        axes.plot(marked["lon"], marked["lat"], "o", color="crimson", markeredgecolor="white")
    else:
        order = np.argsort(-minutes[:_MOST_ZONES])
        axes.barh([str(places["id"][zone]) for zone in order], minutes[order])
        axes.set(xlabel="Minutes", ylabel="To zone")
    axes.set_title(f"From {origin}, leaving {depart}")
    return figure
