"""The job on Spark, for a history and queries that outgrow one machine."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from warnings import catch_warnings, simplefilter

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import (
    ByteType,
    NumericType,
    StringType,
    StructField,
    StructType,
    TimestampType,
)

from odmatch import _arguments, _core, _spark_routing, _spark_tasks, _tables
from odmatch._arguments import (
    Columns,
    DateOrder,
    Ends,
    Fields,
    Neighbours,
    Path,
    Rule,
    Seconds,
    Units,
)
from odmatch._export import export
from odmatch._history import History
from odmatch._model import Estimator, Model
from odmatch._reports import Warnings
from odmatch._spark_plan import Planner
from odmatch._spark_tasks import KEY, TOTALS, TRIP, Search, Side
from odmatch._trips import Reading

__all__ = ["match"]

_SPARK_TYPES = {pa.large_string(): pa.string(), pa.large_list(pa.int64()): pa.list_(pa.int64())}

# Enough to tell rows apart. Some other types, such as VARIANT, have no hash.
_HASHED_TYPES = (NumericType, StringType, TimestampType)


# For a query that is no trip of the history.
_NO_ID = -(2**63) + 1

_VOTING_TRIPS = 10_000

_MODEL_ON_REQUEST = ("p50", "mean", "metres", "distrusted")


def _column(name: str) -> Column:
    return sql.col("`" + name.replace("`", "``") + "`")


def _map(
    frame: DataFrame, function: Callable[..., Any], settings: Sequence[object], schema: StructType
) -> DataFrame:
    return frame.mapInArrow(functools.partial(function, *settings), schema)


# ---- Reading ----


def _head(frame: DataFrame) -> list[pa.ChunkedArray]:
    return list(frame.limit(_tables.HEAD_ROWS).toArrow().columns)


def _list_ends(side: Side, frame: DataFrame) -> list[str]:
    """Only its values tell whether a column like `origin` holds points."""
    how, sources = side.start_reading([]).for_core, _source_columns(side, frame)
    frame = frame.select(*map(_column, sources))
    if not any(kind.startswith(("string", "binary", "struct")) for _, kind in frame.dtypes):
        return _core.choose_columns(how, side.name, sources)[1].split()
    return _tables.judge_columns(side.name, sources, how, _head(frame))[1].split()


def _fits(ends: str, kinds: list[str]) -> bool:
    """Against routes, a query's zones are its first and last link."""
    return ends in kinds or (ends, kinds[0]) == ("links", "zones")


def _choose_ends(side: Side, history: DataFrame, model_ends: str) -> str:
    kinds = _list_ends(side, history)
    if model_ends in kinds or len(kinds) == 1:
        return model_ends if model_ends in kinds else kinds[0]
    some = history.select(*map(_column, _source_columns(side, history))).limit(_VOTING_TRIPS)
    with contextlib.suppress(ValueError), catch_warnings():  # the job itself reports them
        simplefilter("ignore")
        voted = History(
            some.toArrow(),
            fields=side.settings.get("fields"),
            date_order=side.settings.get("date_order"),
            device="cpu",
        )
        kinds.insert(0, voted.stats["ends"])
    return next(kind for kind in kinds if kind != "auto")


def _settle_ends(sides: Sequence[tuple[Side, DataFrame]], model_ends: str) -> None:
    """The history comes first."""
    settings = sides[0][0].settings
    ends = _choose_ends(*sides[0], model_ends) if settings["ends"] == "auto" else settings["ends"]
    for side, frame in sides:
        side.settings["ends"] = ends
        kinds = _list_ends(side, frame)
        if not (_fits(ends, kinds) if side.name == "queries" else ends in kinds):
            raise ValueError(
                f"{side.name}: it has {kinds[0]} for its ends, but the history is matched by "
                f"{ends}; give both the same kind, or choose one that both have with ends"
            )


def _source_columns(side: Side, frame: DataFrame) -> list[str]:
    """Those that hold a trip's fields. What is wrong with their names or types is raised here."""
    places = _tables.choose_columns(
        side.name, frame.columns, side.start_reading([]).for_core, lambda: _head(frame)
    )
    sources = [frame.columns[place] for place in places]
    schema = frame.select(*map(_column, sources)).limit(0).toArrow().schema
    list(side.read([pa.RecordBatch.from_pylist([], schema)], [], ""))
    return sources


def _read(side: Side, frame: DataFrame, sources: list[str], *carried: Column) -> DataFrame:
    chosen = frame.select(*carried, sql.struct(*map(_column, sources)).alias("source"))
    fields = [StructField(field.name, field.dataType) for field in chosen.schema.fields[:-1]]
    fields += [StructField("trip", from_arrow_schema(TRIP)), StructField("times", ByteType())]
    fields += [StructField("warnings", StringType())]
    return _map(chosen, _spark_tasks.read_side, [side], StructType(fields))


def _read_queries(
    side: Side, queries: DataFrame, sources: list[str], kept: list[str], rule: Rule, *more: Column
) -> DataFrame:
    """Adds a key made of each row's contents. Unlike a row number, it survives a lost worker."""
    hashed = [name for name in kept if isinstance(queries.schema[name].dataType, _HASHED_TYPES)]
    tag = sql.xxhash64(*map(_column, sources + hashed)).alias("tag")
    # By place, since any name could clash. Arrow takes no struct without members.
    carried = [_column(name).alias(f"k{place}") for place, name in enumerate(kept)] or [sql.lit(0)]
    read = _read(side, queries, sources, tag, sql.struct(*carried).alias("kept"), *more)
    route, trip, nobody = sql.col("trip.keys"), sql.col("trip"), sql.lit(_NO_ID)
    keyed = read.withColumns(
        {
            "origin": sql.element_at(route, 1),
            "destination": sql.element_at(route, -1),
            "asked_id": sql.coalesce(trip.order_id, nobody)
            if rule.neighbours == "others"
            else nobody,
            "asked_depart": trip.depart if rule.neighbours == "past" else sql.lit(0.0),
        }
    )
    is_asked = functools.reduce(Column.__and__, (sql.col(name).isNotNull() for name in KEY))
    return keyed.withColumn("is_asked", is_asked)


# ---- Answers ----


def _sum_cells(search: Search, routed: DataFrame) -> DataFrame:
    keys = routed.select("key.*").schema.fields
    schema = StructType(
        [StructField(f.name, f.dataType) for f in keys + from_arrow_schema(TOTALS).fields]
    )
    parts = _map(routed, _spark_tasks.search_cells, [search], schema)
    return parts.groupBy(*KEY).agg(*(sql.sum(name).alias(name) for name in TOTALS.names))


@dataclass(frozen=True)
class _Answering:
    """The last step. A model reads a query's own columns again, as it would on one machine."""

    estimator: Estimator
    side: Side
    carried: list[Column]  # of the queries, to be `query`; without them that is `trip`
    query_type: pa.DataType

    @classmethod
    def plan(
        cls, estimator: Estimator, asking: Side, queries: DataFrame, warnings: list[str]
    ) -> _Answering:
        if not estimator.model:
            return cls(estimator, Side(asking.name, {}), [], pa.struct(TRIP))
        side = replace(asking, settings=asking.settings | {"route_ends": 0}, model=estimator.model)
        if not _fits(estimator.ends, kinds := _list_ends(side, queries)):
            raise ValueError(
                f"the model learnt from {estimator.ends}, but the queries have {kinds[0]}; train "
                "one on trips of that kind"
            )
        sources = _source_columns(side, queries)
        names = {name.strip().lower() for name in sources}
        if lacking := [name for name in estimator.model.inputs if name.lower() not in names]:
            warnings.append(
                f"the model was trained with {', '.join(lacking)}, which the queries lack, so "
                "their estimates are rougher"
            )
        query = sql.struct(*map(_column, sources)).alias("query")
        return cls(
            estimator, side, [query], queries.select(query).limit(0).toArrow().schema[0].type
        )


def _answer_schema(step: _Answering, columns: str | None, warnings: list[str]) -> pa.Schema:
    rows = pa.RecordBatch.from_pylist([], pa.schema([("query", step.query_type), *TOTALS]))
    on_driver = step.estimator.on("cpu")  # which may have no GPU
    found = _spark_tasks.estimate(on_driver, step.side, rows, columns, warnings).schema
    if unfit := [field.name for field in found if field.type == pa.uint64()]:
        raise ValueError(f"columns names {unfit[0]}, which no Spark type holds; use spread")
    if columns and "order_id" in found.names:
        raise ValueError("columns names order_id, but queries has none; name another of its own")
    return pa.schema([(field.name, _SPARK_TYPES.get(field.type, field.type)) for field in found])


def _find_id_column(sources: list[str], fields: str | None) -> str | None:
    """Of several, the core's choice: it reads a record in which each holds its own place."""
    probe = [{name: place for place, name in enumerate(sources)}]
    ids = export(
        Reading([], {"fields": fields}).read("queries", probe), "order_id", _core.IDS_OR_NULLS
    )
    place = ids["order_id"][0].as_py()
    return None if place is None else sources[int(place)]


@dataclass(frozen=True)
class _Output:
    """The columns of the result."""

    origins: dict[str, str | None]  # the column of the queries that each is; None for an answer
    kept: list[str]
    answers: pa.Schema

    @classmethod
    def choose(
        cls,
        step: _Answering,
        columns: str | None,
        keep: str,
        queries: DataFrame,
        id_column: str | None,
        warnings: list[str],
    ) -> _Output:
        usual = [name for name in _answer_schema(step, None, []).names if name != "order_id"]
        # Spark could not tell an answer from a column that differs from it only in case.
        hidden = {name.lower() for name in usual}
        own = {name: name for name in queries.columns if name.lower() not in hidden}
        ids = {"order_id": id_column} if id_column else {}
        origins: dict[str, str | None] = {**(ids or own), **dict.fromkeys(usual)}
        for name in filter(None, map(str.strip, keep.split(","))):
            if name != "*" and name not in queries.columns:
                listed = ", ".join(queries.columns)
                raise ValueError(
                    f"queries: there is no column '{name}' to keep; the columns are {listed}"
                )
            origins |= {one: one for one in own if name in ("*", one)}
        if columns is not None:
            for name in ("spread", *(_MODEL_ON_REQUEST if step.estimator.model else ())):
                own.pop(step.estimator.settings["prefix"] + name, None)
            origins = {name: (own | ids).get(name) for name in map(str.strip, columns.split(","))}
        kept = list(dict.fromkeys(filter(None, origins.values())))
        answers = [name for name, origin in origins.items() if not origin] or usual[:1]
        return cls(origins, kept, _answer_schema(step, ",".join(answers), warnings))

    def select(self, rows: DataFrame) -> DataFrame:
        found = {
            name: rows.kept[f"k{self.kept.index(origin)}"] if origin else rows.answers[name]
            for name, origin in self.origins.items()
        }
        return rows.select(*(column.alias(name) for name, column in found.items()))


def _finish(step: _Answering, output: _Output, queries: DataFrame, totals: DataFrame) -> DataFrame:
    # Without the hint, Spark might broadcast the totals of all queries.
    rows = queries.where(sql.col("warnings").isNull()).join(totals.hint("merge"), list(KEY), "left")
    rows = rows.select(
        "kept", "query" if step.carried else rows.trip.alias("query"), "is_asked", *TOTALS.names
    )
    schema = StructType().add("kept", rows.schema["kept"].dataType)
    schema.add("answers", from_arrow_schema(output.answers))
    return output.select(
        _map(rows, _spark_tasks.finish, [step.estimator, step.side, output.answers], schema)
    )


def _check_search(queries: DataFrame, rule: Rule, window: object, device: object) -> Search:
    threads = int(queries.sparkSession.conf.get("spark.task.cpus", "1") or 1)
    search = Search(rule, threads=threads, **_arguments.settings(window=window, device=device))
    # The driver may have no GPU.
    is_gpu = re.fullmatch(r"cuda(:[0-9]+)?", search.device)
    (replace(search, device="cpu") if is_gpu else search).open([])
    return search


def match(
    queries: DataFrame,
    history: DataFrame,
    *,
    window: int = 10,
    ends: Ends = "auto",
    cell: float = 250,
    same: Columns = None,
    device: str = "auto",
    neighbours: Neighbours = "others",
    min_age: Seconds = 0,
    max_age: Seconds | None = None,
    min_matches: int = 2,
    eta_mean: float = _arguments.ETA_MEAN,
    eta_std: float = _arguments.ETA_STD,
    simple_mean: float = _arguments.SIMPLE_MEAN,
    simple_std: float = _arguments.SIMPLE_STD,
    prefix: str = "",
    model: Model | Path | None = None,
    columns: Columns = None,
    keep: Columns = None,
    fields: Fields = None,
    history_fields: Fields = None,
    units: Units = None,
    date_order: DateOrder = None,
    timezone: str | None = None,
    strict: bool = False,
    trips_per_task: int = 1_000_000,
) -> DataFrame:
    """A row for each query, in no order, with the values that `History.match` gives.

    Both sides are read now, to check them and to plan the tasks, and again when the result is
    used. `columns` may also name any column of `queries`. A task holds about `trips_per_task`
    trips of the history at most, and answers as many queries.
    """
    for name, frame in (("queries", queries), ("history", history)):
        if not isinstance(frame, DataFrame) or frame.isStreaming:
            raise _arguments.wrong_type(name, frame, "a pyspark.sql.DataFrame that is no stream")
    if _arguments.integer("trips_per_task", trips_per_task) < 1:
        raise ValueError(f"trips_per_task={trips_per_task} is out of range; use 1 or more")
    rule = Rule().changed(neighbours=neighbours, min_age=min_age, max_age=max_age)
    strict = _arguments.flag("strict", strict)
    search = _check_search(queries, rule, window, device)
    common = _arguments.settings(window=window, ends=ends, cell=cell, strict=strict)
    estimator = Estimator.checked(
        model,
        timezone,
        device=search.device,
        min_matches=min_matches,
        prefix=prefix,
        eta_mean=eta_mean,
        eta_std=eta_std,
        simple_mean=simple_mean,
        simple_std=simple_std,
    )
    common |= _arguments.given(same=same, timezone=estimator.timezone)

    asking = Side(
        "queries",
        common
        | _arguments.given(fields=fields, units=units, date_order=date_order)
        | {"route_ends": 1},
    )
    holding = Side(
        "history",
        common | _arguments.given(fields=history_fields, units=units, date_order=date_order),
        rule.needs(search.window),
    )
    _settle_ends([(holding, history), (asking, queries)], estimator.ends)
    search = replace(search, window=_core.count_keys(holding.settings))
    sources = _source_columns(asking, queries)
    id_column = _find_id_column(sources, asking.settings.get("fields"))
    kept = _arguments.given(keep=keep).get("keep", "")
    with Warnings() as warnings:
        step = _Answering.plan(estimator, asking, queries, warnings)
        names = _arguments.columns(columns)
        output = _Output.choose(step, names, kept, queries, id_column, warnings)
    asked = _read_queries(asking, queries, sources, output.kept, rule, *step.carried)
    trips = _read(holding, history, _source_columns(holding, history))

    planner = Planner(int(trips_per_task), search.window)
    n_buckets = planner.count_buckets(history.count(), queries.count())
    trips = _spark_routing.place_trips(trips, search.window, n_buckets)
    asked = _spark_routing.place_queries(asked, n_buckets)
    with Warnings() as warnings:
        held = _spark_routing.count_trips(trips, warnings)
        wanted = _spark_routing.count_queries(asked, strict, warnings)
    _core.check_time_kinds(
        held.time_kinds, wanted.time_kinds, common | vars(rule), estimator.handle
    )
    grids = planner.make_grids(held.by_bucket, wanted.by_bucket)
    totals = _sum_cells(search, _spark_routing.route(trips, asked, grids))
    return _finish(step, output, asked, totals)
