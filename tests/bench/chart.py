"""Draws the day and month jobs from the benchmark's --json file.

python chart.py FIGURES.json CHART.svg
"""

import json
import sys
from pathlib import Path
from typing import Any

from matplotlib import pyplot

TITLES = {"day": "A day against two days", "month": "A day against 30 days"}
OURS, PEER, FLOOR = "#1b7f5c", "#7d8794", "#c9ced6"


def colour(contender: str) -> str:
    if contender.startswith("odmatch"):
        return OURS
    return FLOOR if contender == "read floor" else PEER


def draw(axes: Any, title: str, rows: list[dict[str, Any]]) -> None:
    rows = sorted(rows, key=lambda row: -row["seconds"])
    names = [row["contender"] for row in rows]
    bars = axes.barh(names, [row["seconds"] for row in rows], color=list(map(colour, names)))
    axes.bar_label(bars, fmt="%.2f s", padding=4)
    axes.set_title(title, loc="left", fontweight="bold")
    axes.margins(x=0.18)
    axes.tick_params(left=False)
    axes.xaxis.set_visible(False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def main() -> None:
    source, chart = sys.argv[1:]
    figures = json.loads(Path(source).read_text())
    jobs = [job for job in TITLES if job in figures["tables"]]
    pyplot.rcParams["svg.fonttype"] = "none"
    figure, panels = pyplot.subplots(1, len(jobs), figsize=(10, 3), squeeze=False, layout="tight")
    for axes, job in zip(panels[0], jobs, strict=True):
        draw(axes, TITLES[job], figures["tables"][job])
    figure.supxlabel(figures["machine"], fontsize="small")
    figure.savefig(chart, metadata={"Date": None})


if __name__ == "__main__":
    main()
