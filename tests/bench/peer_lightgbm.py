"""LightGBM as a careful user would set it up, for trips by points, by zones or by routes.

It gets the columns that the model gets, but for a route's simple_eta, which here only repeats dist.
It learns the log of a trip's time over a first guess, under a smooth percentage error, and stops
by the latest tenth of the history. Statistics of other trips are taken out of fold.
"""

import time
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from best_factor import best_factor
from measure import CORES

Encoder = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]

KM_A_DEGREE = 111.2
FOLDS = 10
MANY_TRIPS = 30_000
LIVE_SECONDS = 1800
LIVE_PRIOR = 30
QUICK_ROUNDS = 300
TREES = {"min_data_in_leaf": 40, "feature_fraction": 0.6, "lambda_l2": 10, "seed": 1, "verbose": -1}


def describe_points(trips: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """Trees split along axes, so the map is given at several angles."""
    stretch = np.cos(np.radians(known["origin_lat"].median()))
    start, end = (
        KM_A_DEGREE * (trips[f"{side}_lon"] * stretch + 1j * trips[f"{side}_lat"]).to_numpy()
        for side in ("origin", "destination")
    )
    length = np.log(np.maximum(abs(end - start), 0.1))
    columns = {"length": length, "heading": np.angle(end - start)}
    columns |= {"middle_x": (start + end).real, "middle_y": (start + end).imag}
    for angle in (0, 29, 45, 67):
        turn = np.exp(1j * np.radians(angle))
        for name, place in (("start", start), ("end", end), ("way", end - start)):
            columns[f"{name}_x{angle}"], columns[f"{name}_y{angle}"] = (
                (place * turn).real,
                (place * turn).imag,
            )
        columns[f"taxicab{angle}"] = abs(columns[f"way_x{angle}"]) + abs(columns[f"way_y{angle}"])
    return pd.DataFrame(columns, trips.index)


def describe_ids(trips: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    ends, parts = ["origin", "destination"], []
    for name, keys, asked in (
        ("pair", ends, ends),
        ("back", ends, ends[::-1]),
        ("from", ends[:1], ends[:1]),
        ("to", ends[1:], ends[1:]),
    ):
        figures = known.groupby(keys)["log_eta"].agg(["median", "std", "count"]).add_prefix(name)
        parts.append(trips[asked].join(figures, on=asked)[figures.columns])
    return pd.concat([trips[ends], *parts], axis=1)


def describe_routes(trips: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    def pace(frame: pd.DataFrame) -> Any:
        return frame["log_eta"] - np.log(frame["link_id"].map(len))

    steps = known.assign(pace=pace(known) - pace(known).mean())[["link_id", "pace"]].explode(
        "link_id"
    )
    sums = steps.groupby(steps["link_id"].astype("int64"))["pace"].agg(["sum", "count"])
    own = trips["link_id"].explode().astype("int64").map(sums["sum"] / (sums["count"] + 5))
    links = own.fillna(0).groupby(level=0).agg(["mean", "max", "min", "size"])
    sizes = trips[["dist"]].assign(length=np.log(links["size"]), step=trips["dist"] / links["size"])
    return pd.concat([sizes, links, describe_ids(trips, known)], axis=1)


def describe_plans(trips: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    return trips[["simple_eta"]].assign(speed=trips["dist"] / trips["simple_eta"])


def describe_column(name: str) -> Encoder:
    """A number is itself. A category is how much longer than the first guess its trips took."""

    def describe(trips: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
        if pd.api.types.is_numeric_dtype(known[name]):
            return trips[[name]]
        excess = (known["target"] - known["target"].median()).clip(-0.8, 0.8).groupby(known[name])
        return trips[name].map(excess.sum() / (excess.size() + 3)).astype(float).to_frame()

    return describe


def describe_clock(trips: pd.DataFrame, timezone: str) -> dict[str, Any]:
    clock = pd.to_datetime(trips["depart"], unit="s", utc=True).dt.tz_convert(timezone).dt
    return {"time": clock.hour * 6 + clock.minute // 10, "weekday": clock.weekday}


def out_of_fold(history: pd.DataFrame, describe: Encoder) -> pd.DataFrame:
    folds = np.arange(len(history)) % FOLDS
    return pd.concat(
        describe(history[folds == fold], history[folds != fold]) for fold in range(FOLDS)
    ).loc[history.index]


def smooth_error(guesses: Any, data: Any) -> tuple[Any, Any]:
    ratios = np.exp(np.clip(guesses - data.get_label(), -3, 1.5))
    return 0.3 * ratios * np.tanh((ratios - 1) / 0.15), np.ones_like(ratios)


def percentage_error(guesses: Any, data: Any) -> tuple[str, float, bool]:
    return "mape", float(np.mean(abs(np.expm1(guesses - data.get_label())))), False


def correct_live(queries: pd.DataFrame, logs: Any, usual_miss: float) -> Any:
    """By the queries that ended in the half hour before each."""
    finishes = (queries["depart"] + queries["eta"]).to_numpy()
    order = np.argsort(finishes)
    misses = np.clip(queries["log_eta"].to_numpy() - logs - usual_miss, -0.7, 0.7)
    totals = np.concatenate([[0], misses[order].cumsum()])
    since, until = (
        np.searchsorted(finishes[order], queries["depart"] - back) for back in (LIVE_SECONDS, 0)
    )
    return logs + (totals[until] - totals[since]) / (until - since + LIVE_PRIOR)


def estimate(
    history: pd.DataFrame, queries: pd.DataFrame, timezone: str, columns: list[str]
) -> tuple[Any, Any]:
    """Seconds for each query, plain and corrected live. The history is in order of time."""
    history, queries = (trips.assign(log_eta=np.log(trips["eta"])) for trips in (history, queries))
    describe: Encoder
    if "origin_lat" in history:
        describe = describe_points
    elif "link_id" in history:
        describe = describe_routes
    else:
        describe = describe_plans if "simple_eta" in history else describe_ids
    learnt, asked = out_of_fold(history, describe), describe(queries, history)
    if "simple_eta" in learnt:
        factor = (history["eta"] / history["simple_eta"]).median()
        bases = [np.log(factor * each["simple_eta"].to_numpy()) for each in (learnt, asked)]
        for trips in (history, queries):
            trips["lane"] = trips["origin"] + trips["destination"]
        columns = [*columns, "origin", "destination", "lane"]
    elif "length" in learnt:
        line = np.polyfit(learnt["length"], history["log_eta"], 1)
        bases = [np.polyval(line, each["length"]) for each in (learnt, asked)]
    else:
        usual = history["log_eta"].median()
        bases = [
            each["pairmedian"].fillna(each["backmedian"]).fillna(usual).to_numpy()
            for each in (learnt, asked)
        ]
    learnt = learnt.assign(**describe_clock(history, timezone))
    asked = asked.assign(**describe_clock(queries, timezone))

    history["target"] = targets = history["log_eta"].to_numpy() - bases[0]
    for name in [*columns, "dist"] if "dist" in history else columns:
        describe = describe_column(name)
        learnt[name], asked[name] = out_of_fold(history, describe), describe(queries, history)

    held = len(history) // 10
    options = TREES | {
        "objective": smooth_error,
        "metric": "None",
        "num_threads": 1,
        "num_leaves": 127 if len(history) > MANY_TRIPS or "link_id" in history else 15,
    }
    earlier, latest = (
        lightgbm.Dataset(learnt[part], targets[part]) for part in (slice(-held), slice(-held, None))
    )
    stop = lightgbm.early_stopping(40, verbose=False)
    trial = lightgbm.train(
        options, earlier, 1200, [latest], feval=percentage_error, callbacks=[stop]
    )
    trees = lightgbm.train(options, lightgbm.Dataset(learnt, targets), trial.best_iteration)
    usual_miss = float(np.clip(targets[-held:] - trees.predict(learnt[-held:]), -0.7, 0.7).mean())
    logs = trees.predict(asked) + bases[1]
    return np.exp(logs), np.exp(correct_live(queries, logs, usual_miss))


class QuickTrees:
    """For timing, by points: one fit on all cores, under a loss that LightGBM computes itself."""

    def __init__(self, history: pd.DataFrame, timezone: str) -> None:
        self.known, self.timezone = history[:MANY_TRIPS], timezone
        inputs, logs = self.describe(history), np.log(history["eta"].to_numpy())
        self.line = np.polyfit(inputs["length"], logs, 1)
        targets = logs - np.polyval(self.line, inputs["length"])
        options = TREES | {"objective": "huber", "alpha": 0.15, "learning_rate": 0.2}
        options |= {"num_leaves": 127, "num_threads": CORES}
        start = time.perf_counter()
        self.trees = lightgbm.train(options, lightgbm.Dataset(inputs, targets), QUICK_ROUNDS)
        self.seconds = time.perf_counter() - start
        some = history[:: len(history) // MANY_TRIPS + 1]
        self.line[1] += np.log(best_factor(some["eta"] / self.estimate(some)))

    def describe(self, trips: pd.DataFrame) -> pd.DataFrame:
        inputs = describe_points(trips, self.known)
        return inputs.assign(**describe_clock(trips, self.timezone)).astype("float32")

    def estimate(self, queries: pd.DataFrame) -> Any:
        inputs = self.describe(queries)
        return np.exp(self.trees.predict(inputs) + np.polyval(self.line, inputs["length"]))
