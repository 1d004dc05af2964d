"""Asks a model about trips, and marks its answers."""

import statistics

import trips
from launching import odmatch

TIMES = "estimate,p10,p50,p90,mean"


def answers(model, queries, options="", columns=TIMES):
    trips.write("asked", queries)
    odmatch(f"match asked --model {model} --columns {columns} {options} -o out.msgpack")
    return trips.read()


def mape(rows, asked):
    return 100 * statistics.fmean(
        abs(row["estimate"] / trip["eta"] - 1) for row, trip in zip(rows, asked, strict=True)
    )


def share_of_total(rows, asked):
    return sum(row["mean"] for row in rows) / sum(trip["eta"] for trip in asked)


def share_inside(rows, asked):
    return statistics.fmean(
        row["p10"] <= trip["eta"] <= row["p90"] for row, trip in zip(rows, asked, strict=True)
    )
