"""On a real cluster, the rows are those of one machine."""

import random
import shutil
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import odmatch
import towns
import trips
from cluster import ENVIRONMENT, Cluster, kill
from launching import BUILD, TIMEOUT, succeed, wait_until
from odmatch._spark_plan import Planner, cells_of
from pages import run_page

pytestmark = pytest.mark.slow

COLUMNS = ["order_id", "estimate", "basis", "matches", "eta_z", "trajlen", "spread"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if not shutil.which("java"):
        pytest.skip("Spark needs Java; run ./bootstrap --test")
    with pytest.MonkeyPatch.context() as patch, Cluster() as started:
        for name, value in ENVIRONMENT.items():
            patch.setenv(name, value)
        patch.chdir(folder := tmp_path_factory.mktemp("spark"))
        started.start(folder)
        yield started


def frame_of(cluster, name, rows, n_files=2):
    table = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows)
    (folder := Path(name).resolve()).mkdir()
    size = -(-len(table) // n_files)
    for number in range(n_files):
        pq.write_table(table.slice(number * size, size), folder / f"{number}.parquet")
    return cluster.spark.read.parquet(str(folder))


def assert_same_rows(found, wanted):
    assert found.column_names == wanted.column_names
    found, wanted = (Counter(map(repr, table.to_pylist())) for table in (found, wanted))
    assert found == wanted


def rows_read_by_stage(events):
    """From shuffles, by each task."""
    stages = defaultdict(list)
    for event in events:
        if event["Event"] == "SparkListenerTaskEnd":
            read = event["Task Metrics"]["Shuffle Read Metrics"]["Total Records Read"]
            stages[event["Stage ID"]].append(read)
    return stages


@pytest.mark.filterwarnings("ignore:.*over 12 hours")
def test_a_hot_link_is_spread_and_neither_side_is_gathered(cluster):
    """Nearly all trips share both ends, and take so long that their squares pass 64 bits."""
    dice = random.Random(1)
    history, queries = trips.invent(5900, seed=1), trips.invent(1900, seed=2)
    for trip in history[200:] + queries[100:]:
        trip |= {"link_id": [0, dice.randrange(99), 1], "eta": dice.uniform(1e5, 1e6)}
    frames = frame_of(cluster, "q", queries), frame_of(cluster, "h", history)
    n_before = len(cluster.read_events())
    found = odmatch.spark.match(*frames, columns=COLUMNS, trips_per_task=1000)
    planning = cluster.read_events()[n_before:]
    held = odmatch.History(history)
    assert_same_rows(found.toArrow(), held.match(queries, columns=COLUMNS))
    assert held.match(queries[-1:], columns="log_squares_high").column(0)[0].as_py() > 0

    stages = rows_read_by_stage(cluster.read_events()[n_before:]).values()
    (cells,) = [tasks for tasks in stages if len(tasks) == 6 * 2]
    assert 1700 < min(cells) <= max(cells) < 2200  # a sixth of the trips and half of the queries
    assert all(max(tasks) < sum(tasks) / 3 for tasks in stages if sum(tasks) > 1800)
    results = [e["Task Metrics"]["Result Size"] for e in planning if "Task Metrics" in e]
    assert max(results) < 16_000
    plan = found._jdf.queryExecution().executedPlan().toString().split("== Initial Plan ==")[0]
    assert plan.count("BroadcastExchange") <= 4  # the grids and the cells, for each side
    assert "SortMergeJoin" in plan


def test_names_times_faults_and_a_model_mean_the_same(cluster):
    def awkward(rows):
        table = pa.Table.from_pylist(rows)
        routes = table["link_id"].to_pylist()
        routes[3], routes[4] = None, []
        times = [None, *(int(row["depart"]) * 10**6 for row in rows[1:])]
        return pa.table(
            {
                "trip_id": [f"trip {row['order_id']}" for row in rows],
                "the.path": pa.array(routes).cast(pa.list_(pa.string())),
                "eta": table["eta"],
                "dist": table["dist"],
                "start_time": pa.array(times, pa.timestamp("us", "UTC")),
                "note": pa.array([[("a", 1)]] * len(rows), pa.map_(pa.string(), pa.int32())),
            }
        )

    history, queries = awkward(trips.invent(900, seed=1)), awkward(trips.invent(400, seed=2))
    queries = pa.concat_tables([queries, queries.slice(0, 20)])
    fields, model = {"link_id": "the.path"}, odmatch.train(trips.invent(300, seed=3))
    settings = {"neighbours": "past", "min_age": 60, "max_age": 7200, "fields": fields}
    estimating = {"min_matches": 3, "prefix": "x_", "model": model}
    frames = frame_of(cluster, "q", queries), frame_of(cluster, "h", history)
    with pytest.warns(odmatch.OdmatchWarning):
        wanted = odmatch.History(history, **settings).match(queries, fields=fields, **estimating)
    with pytest.warns(odmatch.OdmatchWarning) as seen:
        found = odmatch.spark.match(
            *frames,
            columns=[*wanted.column_names, "note"],
            history_fields=fields,
            **settings,
            **estimating,
        )
    assert_same_rows(found.toArrow(), wanted.append_column("note", queries["note"]))
    warned = "\n".join(str(warning.message) for warning in seen)
    assert "3 bad records were skipped" in warned
    assert "queries: 2 have no depart" in warned


def test_mistakes_are_raised_on_the_driver(cluster, history):
    frame = frame_of(cluster, "h", history, n_files=1)
    for arguments, settings, error, message in [
        ((history, frame), {}, TypeError, "queries is the list .* takes a pyspark.sql.DataFrame"),
        ((frame, frame.drop("link_id")), {}, ValueError, "history: there is no column link_id"),
        ((frame.withColumn("link_id", frame.eta), frame), {}, TypeError, "link_id holds floats"),
        ((frame, frame), {"window": 0}, ValueError, "window"),
        ((frame, frame), {"device": "cuda0"}, ValueError, "cuda0"),
        ((frame, frame), {"trips_per_task": 0}, ValueError, "trips_per_task"),
        ((frame, frame), {"columns": "estimates"}, ValueError, "no column 'estimates'"),
        ((frame, frame.drop("eta")), {}, ValueError, "no record is usable .* no eta"),
    ]:
        with pytest.raises(error, match=message):
            odmatch.spark.match(*arguments, **settings)


def test_queries_without_ids_keep_their_columns_even_with_no_history(cluster, history):
    frame = frame_of(cluster, "h", [trips.without(trip, "order_id") for trip in history[:20]], 1)
    queries = frame.selectExpr("*", "parse_json('1') AS note", "7 AS spread", "8 AS Estimate")
    found = odmatch.spark.match(queries, frame.limit(0)).toArrow()
    assert found.column_names == [*frame.columns, "note", "spread", *COLUMNS[1:-1]]
    assert found["estimate"].equals(found["simple_eta"])
    assert len(found) == 20
    assert odmatch.spark.match(frame.limit(0), frame.limit(0)).count() == 0


def test_spark_reads_its_own_times_and_other_types_from_our_parquet(cluster, monkeypatch):
    if not (BUILD / "common/modules/libodmatch-arrow.so").exists():
        pytest.skip("this build has no Arrow module")
    monkeypatch.setenv("GST_PLUGIN_PATH", str(BUILD / "plugins"))
    monkeypatch.delenv("LD_PRELOAD", raising=False)
    cluster.spark.sql(
        "SELECT array(1, 2) link_id, timestamp'0001-01-01 00:00:00Z' since,"
        " array(timestamp'9999-12-31 00:00:00Z') untils"
    ).write.parquet(str(Path("days").resolve()))
    moment = datetime(2020, 1, 1, 0, 0, 0, 1, timezone.utc)
    more = {"seen": pa.array([moment], pa.timestamp("ns", "UTC")), "blank": [None]}
    more["big"] = pa.array([2**64 - 1], pa.uint64())
    pq.write_table(pa.table({"link_id": [[1]]} | more), "days/z.parquet")
    succeed(
        "msgpacksrc location=days keep=* ! "
        "msgpacksink location=out.parquet columns=since,untils,seen,blank,big"
    )
    found = cluster.spark.read.parquet(str(Path("out.parquet").resolve())).toArrow()
    assert found.to_pydict() == {
        "since": [datetime(1, 1, 1, tzinfo=timezone.utc), None],
        "untils": [[datetime(9999, 12, 31, tzinfo=timezone.utc)], None],
        "seen": [None, moment],
        "blank": [None, None],
        "big": [None, 2**64 - 1],
    }


def test_texts_that_outgrow_sparks_dictionary_are_read(cluster):
    routes = cluster.spark.range(3000, numPartitions=1).selectExpr(
        "array(concat('link', if(id < 2000, 0, id)), 'last') as link_id"
    )
    sizes = {"parquet.dictionary.page.size": 200, "parquet.page.size": 200}
    out = str(Path("v2").resolve())
    routes.write.options(**sizes).option("parquet.writer.version", "v2").parquet(out)
    (part,) = Path(out).glob("*.parquet")
    chunk = pq.read_metadata(part).row_group(0).column(0)
    assert chunk.has_dictionary_page
    assert "DELTA_BYTE_ARRAY" in chunk.encodings
    assert len(odmatch.read(out)) == 3000


def test_the_page_runs(cluster):
    run_page("docs/spark.md", spark=cluster.spark)
    assert cluster.spark.read.parquet(str(Path("features").resolve())).count() == 800


@pytest.mark.parametrize("n_trips", [0, 10**4, 10**7, 10**9])
@pytest.mark.parametrize("n_queries", [1, 10**5, 10**9])
def test_the_work_grows_in_line_with_the_job(n_trips, n_queries):
    planner = Planner(trips_per_task=2_000_000, window=10)
    n_buckets = planner.count_buckets(n_trips, n_queries)
    held = n_trips * min(10, n_buckets) // n_buckets
    grids = planner.make_grids(
        *(dict.fromkeys(range(n_buckets), n) for n in (held, n_queries // n_buckets))
    )
    assert all(held / grid.shards <= 2_000_000 for grid in grids)
    assert len(cells_of(grids)) <= 1 + 2 * (10 * n_trips + n_queries) / 2_000_000


# The last, since it leaves one worker.
def test_a_worker_killed_mid_job_changes_no_row(cluster):
    history = trips.invent(4000, seed=1)
    queries = history + trips.invent(3000, seed=2) + history[:50]
    # A shuffle by turns gives its rows in another order when it is run again.
    frames = frame_of(cluster, "q", queries).repartition(3), frame_of(cluster, "h", history)
    settings = {"window": 2, "neighbours": "others"}
    assert Planner(2000, 2).count_buckets(len(history), len(queries)) > 1
    found = odmatch.spark.match(*frames, columns=COLUMNS, trips_per_task=2000, **settings)
    reached, killed, patience = Path("reached").resolve(), Path("killed").resolve(), TIMEOUT

    def wait_for_the_kill(batches):
        for batch in batches:
            yield batch
            reached.touch()
            deadline = time.monotonic() + patience
            while not killed.exists() and time.monotonic() < deadline:
                time.sleep(0.05)

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(found.mapInArrow(wait_for_the_kill, found.schema).toArrow)
        try:
            wait_until(lambda: reached.exists() or job.done(), cluster.workers[0])
            kill(cluster.workers[0])
        finally:
            killed.touch()
        rows = job.result(TIMEOUT)
    assert_same_rows(rows, odmatch.History(history, **settings).match(queries, columns=COLUMNS))
    events = cluster.read_events()
    assert any(event["Event"] == "SparkListenerExecutorRemoved" for event in events)
    assert any(event.get("Stage Attempt ID", 0) > 0 for event in events)


@pytest.mark.parametrize("ends", ["zones", "points"])
def test_places_and_groups_give_the_rows_of_one_machine(cluster, ends):
    history, queries = towns.invent(3000, 1, ends), towns.invent(500, 2, ends)
    rule = {"cell": 300, "same": ["weekend", "driver"], "timezone": "America/New_York"}
    frames = frame_of(cluster, "q", queries), frame_of(cluster, "h", history)
    asking = {"neighbours": "past", "keep": "driver"}
    found = odmatch.spark.match(*frames, **rule, **asking, trips_per_task=700).toArrow()
    assert_same_rows(found, odmatch.History(history, **rule).match(queries, **asking))
    assert "neighbours" in found["basis"].to_pylist()


def later_deliveries(ends):
    return towns.invent_deliveries(200, 2, ends, trips.FIRST_DEPARTURE + 100 * trips.HOUR)


def test_a_model_of_zones_reads_its_inputs(cluster):
    history, asked = (
        [trip | {end: f"zone {trip[end]}" for end in ("origin", "destination")} for trip in town]
        for town in (towns.invent_deliveries(1500, 1, "zones"), later_deliveries("zones"))
    )
    asked[0] |= {"rider": None, "origin": "elsewhere"}
    model = odmatch.train(history, inputs=["rider", "luck"])
    asking = {"model": model, "columns": [*COLUMNS, "p50", "mean", "metres"]}
    frames = frame_of(cluster, "q", asked), frame_of(cluster, "h", history)
    with pytest.warns(odmatch.OdmatchWarning, match="so metres is empty"):
        wanted = odmatch.History(history).match(asked, **asking)
    with pytest.warns(odmatch.OdmatchWarning, match="so metres is empty") as seen:
        found = odmatch.spark.match(*frames, **asking).toArrow()
    assert [warning.category for warning in seen].count(odmatch.OdmatchWarning) == 1
    assert_same_rows(found, wanted)
    assert set(found["basis"].to_pylist()) == {"model", "extrapolated"}
    with pytest.warns(odmatch.OdmatchWarning, match="with rider, which the queries lack"):
        odmatch.spark.match(frames[0].drop("rider"), frames[1], model=model)


def test_a_model_of_tracks_answers_vehicles_under_way(cluster):
    def with_track(trip):
        lat, lon, last_lat, last_lon = (trip[name] for name in towns.COORDINATES)
        shares = [step / 8 for step in range(9)]
        track = [[lon + s * (last_lon - lon), lat + s * (last_lat - lat)] for s in shares]
        return trip | {"track": track, "times": [trip["eta"] * s**0.7 for s in shares]}

    history = towns.invent_deliveries(1000, 1)
    model = odmatch.train(map(with_track, history), inputs="rider")
    resting = later_deliveries("points")
    asked = [trip | {"moving": number % 2 == 0, "mean": 1} for number, trip in enumerate(resting)]
    asking = {"model": model, "columns": [*COLUMNS, "p50", "mean", "metres"]}
    frames = frame_of(cluster, "q", asked), frame_of(cluster, "h", history)
    wanted = odmatch.History(history).match(asked, **asking)
    assert_same_rows(odmatch.spark.match(*frames, **asking).toArrow(), wanted)
    assert wanted["estimate"] != model.estimate(resting)["estimate"]


def test_ends_of_another_kind_are_refused(cluster):
    frames = [frame_of(cluster, ends, towns.invent(9, 1, ends)) for ends in ("zones", "points")]
    with pytest.raises(ValueError, match=r"it has zones .* matched by points"):
        odmatch.spark.match(*frames)
    model = odmatch.train(towns.invent_traffic(300, 1))
    with pytest.raises(ValueError, match="learnt from points, but the queries have zones"):
        odmatch.spark.match(frames[0], frames[0], model=model)


def test_the_defaults_are_those_of_one_machine(cluster):
    """No ids, clock times, and one stray trip with zones."""
    town = [trips.without(trip, "order_id") for trip in towns.invent(600, 1)]
    clocked = [t | {"depart": towns.clock_of(t["depart"], towns.NEW_YORK)} for t in town]
    clocked = [{"origin": None, "destination": None} | trip for trip in clocked]
    clocked[0] |= {"origin": 1, "destination": 2}
    history, queries = frame_of(cluster, "h", clocked), frame_of(cluster, "q", town)
    found = odmatch.spark.match(history, history, columns=["eta", "matches"]).toArrow()
    assert_same_rows(found, odmatch.History(town).match(town, columns=["eta", "matches"]))
    with pytest.raises(ValueError, match="clock times without a zone in the history"):
        odmatch.spark.match(queries, history, neighbours="past")
