"""Counts the rows of each bucket, and sends each row to its cells."""

from __future__ import annotations

import functools
import json
import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql

from odmatch._spark_plan import Grid, cells_of
from odmatch._spark_tasks import KEY, TRIP

_MOST_WARNINGS = 3  # partitions of each side that are quoted

# The buckets of rows that go nowhere.
_LACKS_ROUTE, _LACKS_FIELD = -1, -2


def _bucket_of(link: Column, n_buckets: int) -> Column:
    return sql.pmod(sql.xxhash64(link), sql.lit(n_buckets)).cast("int")


def place_trips(trips: DataFrame, window: int, n_buckets: int) -> DataFrame:
    heads = sql.slice("trip.keys", 1, window)
    buckets = sql.array_distinct(sql.transform(heads, lambda link: _bucket_of(link, n_buckets)))
    unusable = sql.array(sql.lit(_LACKS_ROUTE))
    return trips.withColumn("bucket", sql.explode(sql.coalesce(buckets, unusable)))


def place_queries(queries: DataFrame, n_buckets: int) -> DataFrame:
    origin = sql.col("origin")
    unasked = sql.when(origin.isNull(), _LACKS_ROUTE).otherwise(_LACKS_FIELD)
    bucket = sql.when(sql.col("is_asked"), _bucket_of(origin, n_buckets)).otherwise(unasked)
    return queries.withColumn("bucket", bucket)


@dataclass(frozen=True)
class Counts:
    """All that reaches the driver, besides the partitions' warnings."""

    by_bucket: Counter[int]
    time_kinds: int


def _count_buckets(name: str, placed: DataFrame, warnings: list[str]) -> Counts:
    totals = sql.count("*").alias("count"), sql.bit_or("times").alias("times")
    counts = placed.groupBy("bucket", "warnings").agg(*totals).collect()
    reports = sorted(row["warnings"] for row in counts if row["warnings"])
    for report in reports[:_MOST_WARNINGS]:
        warnings.extend(json.loads(report))
    if more := len(reports[_MOST_WARNINGS:]):
        warnings.append(f"{name}: {more:,} more partitions have such faults")
    return Counts(
        Counter({row["bucket"]: row["count"] for row in counts if not row["warnings"]}),
        functools.reduce(operator.or_, (row["times"] for row in counts), 0),
    )


def count_trips(placed: DataFrame, warnings: list[str]) -> Counts:
    counts = _count_buckets("history", placed, warnings)
    if counts.by_bucket.pop(_LACKS_ROUTE, 0) and not counts.by_bucket:
        raise ValueError(warnings[0])
    return counts


def count_queries(placed: DataFrame, strict: bool, warnings: list[str]) -> Counts:
    counts = _count_buckets("queries", placed, warnings)
    del counts.by_bucket[_LACKS_ROUTE]
    if n_lacking := counts.by_bucket.pop(_LACKS_FIELD, 0):
        lack = f'queries: {n_lacking:,} have no depart, which neighbours="past" needs'
        if strict or not counts.by_bucket:
            raise ValueError(f"{lack}; mend them, or name its column with fields")
        warnings.append(f"{lack}; they keep their rows, without an answer")
    return counts


def _labels_for_tasks(spark: SparkSession, n_tasks: int) -> list[int]:
    """A number for each task that `repartition` sends there, so that no two cells share one."""
    task = sql.pmod(sql.hash("id"), sql.lit(n_tasks))
    found = spark.range(64 * n_tasks).groupBy(task).agg(sql.min("id")).collect()
    labels = [row[1] for row in found]
    return labels + [-1 - number for number in range(n_tasks - len(labels))]


def _small_frame(
    spark: SparkSession, rows: Sequence[Sequence[int]], names: Sequence[str]
) -> DataFrame:
    """Built by the JVM from one string, since a list would start Python workers in every stage."""
    items = sql.explode(sql.from_json(sql.lit(json.dumps(rows)), "array<array<long>>"))
    frame = spark.range(1, numPartitions=1).select(items.alias("row"))
    return sql.broadcast(frame.select(*(frame.row[i].alias(name) for i, name in enumerate(names))))


def _key_as_trip() -> Column:
    asked = {
        "order_id": sql.col("asked_id"),
        "link_id": sql.lit(None).cast("array<long>"),
        "keys": sql.array("origin", "destination"),
        "depart": sql.col("asked_depart"),
    }
    unknown = sql.lit(None).cast("double")
    return sql.struct(*(asked.get(name, unknown).alias(name) for name in TRIP.names)).alias("trip")


def route(trips: DataFrame, queries: DataFrame, grids: list[Grid]) -> DataFrame:
    """One partition a cell, with its trips before its queries."""
    spark, cells = queries.sparkSession, cells_of(grids)
    n_tasks = max(len(cells), 1)
    labels = _labels_for_tasks(spark, n_tasks)
    labelled = [(*cell, label) for cell, label in zip(cells, labels, strict=False)]
    sizes = _small_frame(spark, grids, Grid._fields)
    places = _small_frame(spark, labelled, ["bucket", "shard", "block", "cell"])

    # Hashed with a constant, so as not to follow the hash that chose the bucket.
    shard = sql.pmod(sql.xxhash64(sql.lit(1), "trip"), sql.col("shards"))
    block = sql.pmod(sql.xxhash64(sql.lit(1), *KEY), sql.col("blocks"))
    trips = trips.join(sizes, "bucket").withColumn("shard", shard).join(places, ["bucket", "shard"])
    queries = queries.select("bucket", *KEY).distinct().join(sizes, "bucket")
    queries = queries.withColumn("block", block).join(places, ["bucket", "block"])

    both = trips.select("cell", "trip", sql.lit(False).alias("is_query")).unionByName(
        queries.select(
            "cell", _key_as_trip(), sql.lit(True).alias("is_query"), sql.struct(*KEY).alias("key")
        ),
        allowMissingColumns=True,
    )
    return both.repartition(n_tasks, "cell").sortWithinPartitions("cell", "is_query")
