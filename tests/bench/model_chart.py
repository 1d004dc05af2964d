"""Draws the accuracy of each city's answers, for model.py."""

import statistics
from pathlib import Path
from typing import Any

from matplotlib import pyplot

Trips = list[dict[str, Any]]

OURS, PEER, FLOOR = "#1b7f5c", "#7d8794", "#c9ced6"
METHODS = {
    "simple_eta": ("simple_eta", FLOOR),
    "classic_estimate": ("classic rule", PEER),
    "estimate": ("model", OURS),
}
HIGHEST_ERROR_SHOWN = 80


def tenths(trips: Trips) -> list[Trips]:
    return [trips[len(trips) * part // 10 : len(trips) * (part + 1) // 10] for part in range(10)]


def draw_errors(axes: Any, trips: Trips) -> None:
    groups = tenths(sorted(trips, key=lambda trip: len(trip["link_id"])))
    links = [statistics.median(len(trip["link_id"]) for trip in group) for group in groups]
    for column, (label, colour) in METHODS.items():
        errors = [100 * statistics.fmean(abs(t[column] / t["eta"] - 1) for t in g) for g in groups]
        axes.plot(range(10), errors, marker="o", markersize=4, color=colour, label=label)
    axes.set_xticks(range(10), [f"{count:.0f}" for count in links])
    axes.set(xlabel="median links, in tenths of the queries", ylabel="MAPE, %")
    axes.set_ylim(0, HIGHEST_ERROR_SHOWN)


def draw_intervals(axes: Any, trips: Trips) -> None:
    groups = tenths(sorted(trips, key=lambda trip: trip["p90"] / trip["p10"]))
    widths = [statistics.median(trip["p90"] / trip["p10"] for trip in group) for group in groups]
    inside = [100 * statistics.fmean(t["p10"] <= t["eta"] <= t["p90"] for t in g) for g in groups]
    axes.bar(range(10), inside, color=OURS, width=0.6)
    axes.axhline(80, color=PEER, linestyle="--")
    axes.set_xticks(range(10), [f"{width:.2f}" for width in widths])
    axes.set(xlabel="median p90 / p10, in tenths of the queries", ylabel="inside p10 to p90, %")
    axes.set_ylim(0, 100)


def draw(answers: dict[str, Trips], chart: Path) -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "odmatch"})
    size = (5 * len(answers), 6)
    figure, panels = pyplot.subplots(2, len(answers), figsize=size, squeeze=False, layout="tight")
    for (name, trips), upper, lower in zip(answers.items(), *panels, strict=True):
        upper.set_title(name, loc="left", fontweight="bold")
        draw_errors(upper, trips)
        draw_intervals(lower, trips)
    for axes in panels.flat:
        axes.spines[["top", "right"]].set_visible(False)
    panels[0][-1].legend(frameon=False)
    figure.savefig(chart, metadata={"Date": None})
