"""etatrain, etareduce model= and etascore, as a user runs them."""

import json
import math
import random
import re
import signal
import statistics
import sys
from pathlib import Path

import pytest

import trips
from cities import SHARED
from launching import (
    OLD_OUTPUT,
    ROOT,
    TIMEOUT,
    command_for,
    job,
    output_of,
    refuse,
    run_program,
    running,
    succeed,
    wait_until,
)
from test_memory import MEASURE

KEPT_MODEL = ROOT / "tests" / "data" / "model-v1.model"
KEPT_QUERIES = KEPT_MODEL.with_suffix(".jsonl")
TRAIN = "msgpacksrc location=history.msgpack ! etatrain location=out.msgpack"


def estimating(query=KEPT_QUERIES, model=KEPT_MODEL, *, source="", before="", after="", sink=""):
    return (
        f"msgpacksrc location={query} {source} {before} ! etareduce model={model} {after} "
        f"! msgpacksink location=out.msgpack {sink}"
    )


def scores_in(outcome):
    """The overall figures of the one odmatch-scores message that -m printed."""
    (fields,) = re.findall(r"odmatch-scores, (.*?)by-basis", outcome.stdout.decode())
    found = re.findall(r"([\w-]+)=\((?:double|guint64)\)([^,]+)", fields)
    return {name: float(value) for name, value in found}


def kept_queries():
    return [json.loads(line) for line in KEPT_QUERIES.read_text().splitlines()]


@pytest.mark.parametrize(("city", "most_mape"), [("porto", 15.54), ("sf", 13.85)])
def test_real_cities(city, most_mape):
    folder = SHARED / "data" / city
    if not folder.exists():
        pytest.skip(f"the {city} trips are not in {SHARED}; set ODM_SHARED")
    succeed(f"msgpacksrc location={folder}/history.msgpack.zst ! etatrain location=city.model")
    sink = "columns=eta,simple_eta,estimate,p10,p90"
    query = folder / "query.msgpack.zst"
    outcome = succeed("-m " + estimating(query, "city.model", after="! etascore", sink=sink))
    assert outcome.warnings == []
    rows = trips.read()

    def mape(rows, column="estimate"):
        return 100 * statistics.fmean(abs(row[column] / row["eta"] - 1) for row in rows)

    def inside(rows):
        return 100 * statistics.fmean(row["p10"] <= row["eta"] <= row["p90"] for row in rows)

    assert mape(rows) <= most_mape
    assert 77 <= inside(rows) <= 83
    expected = {
        "mape": mape(rows),
        "simple-mape": mape(rows, "simple_eta"),
        "coverage": inside(rows),
    }
    assert {name: scores_in(outcome)[name] for name in expected} == pytest.approx(expected)

    # Where the interval is narrow the model really knows more.
    rows.sort(key=lambda row: row["p90"] / row["p10"])
    narrow, wide = rows[: len(rows) // 3], rows[-len(rows) // 3 :]
    assert mape(narrow) < 0.8 * mape(wide)
    assert 75 <= inside(narrow) <= 86
    assert 75 <= inside(wide) <= 86


def test_neither_eta_nor_arrival_status_nor_batch_size_changes_an_estimate():
    expected = output_of(estimating())
    changed = [
        query | {"eta": eta, "link_arrival_status": [number % 5] * len(query["link_id"])}
        for number, (query, eta) in enumerate(zip(kept_queries(), [None, 1, 9e9] * 4, strict=True))
    ]
    trips.write("changed.msgpack", changed)
    assert output_of(estimating("changed.msgpack", source="batch-size=5")) == expected


def test_the_same_trips_give_the_same_model(history):
    def named(trip):
        seconds = sum(60 if link % 2 else 10 for link in trip["link_id"])
        return trip | {"eta": seconds, "link_id": [f"way/{link}" for link in trip["link_id"]]}

    trips.write("history.msgpack", list(map(named, history)))
    outcome = succeed(f"-m {TRAIN}")
    assert re.search(
        r"odmatch-training, .*trips=\(guint64\)600,.*links=\(guint64\)[1-9]",
        outcome.stdout.decode(),
    )
    expected = Path("out.msgpack").read_bytes()
    Path("backwards.jsonl").write_text("\n".join(json.dumps(named(t)) for t in reversed(history)))
    again = "msgpacksrc location=backwards.jsonl batch-size=7 ! etatrain threads=1 location=-"
    assert succeed(f"-q {again}").stdout == expected


@pytest.mark.usefixtures("history")
def test_classic_columns_stand_beside_the_models(queries):
    trips.write("query.msgpack", [*queries, {"order_id": 1, "simple_eta": 60}])
    succeed(job(sink="columns=matches,eta_z,trajlen,spread"))
    classic = trips.read()
    succeed(estimating("query.msgpack"))
    alone = trips.read()
    assert alone[-1] == {"order_id": 1, "estimate": None, "basis": "none", "p10": None, "p90": None}

    both = {"reduce": f"model={KEPT_MODEL}"}
    succeed(job(**both))
    assert ",".join(trips.read()[0]) == "order_id,estimate,basis,matches,eta_z,trajlen,p10,p90"
    succeed(job(**both, sink=f"columns={','.join(alone[0] | classic[0])}"))
    assert trips.read() == [ours | theirs for ours, theirs in zip(alone, classic, strict=True)]


@pytest.mark.usefixtures("history", "queries")
def test_each_scorer_takes_the_estimate_before_it():
    reduce = f"prefix=near_ ! etascore ! etareduce model={KEPT_MODEL} prefix=far_ ! etascore"
    outcome = succeed(job(reduce=reduce, sink="columns=eta,near_estimate,far_estimate,far_p10"))
    printed = re.findall(r"^all +200 +(\S+)", outcome.stdout.decode(), re.MULTILINE)
    for figure, column in zip(printed, ["near_estimate", "far_estimate"], strict=True):
        errors = [abs(row[column] / row["eta"] - 1) for row in trips.read()]
        assert math.isclose(float(figure), 100 * statistics.fmean(errors), abs_tol=0.051)


def test_only_the_training_period_gets_a_warning(history):
    succeed("msgpacksrc location=history.msgpack ! etatrain location=city.model")
    (warning,) = succeed(estimating("history.msgpack", "city.model")).warnings
    assert "own training period, 2020-08-01 00:00 to 2020-08-01 03:59 UTC" in warning
    later = [trip | {"depart": trip["depart"] + 4 * trips.HOUR} for trip in history]
    trips.write("later.msgpack", later)
    assert succeed(estimating("later.msgpack", "city.model")).warnings == []


@pytest.mark.usefixtures("history")
@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("triptestsrc trips=1 ! etatrain", "set location"),
        ("triptestsrc trips=0 ! etatrain location=out.msgpack", "no trips to learn from"),
        ("triptestsrc trips=1 ! etatrain location=out.msgpack threads=-1", "threads=-1"),
        ("triptestsrc ! etatrain location=absent/city.model", "absent/city.model: cannot be"),
        ("triptestsrc trips=1 ! etatrain location=/dev/full", "free some space"),
        ("msgpacksrc location=out.msgpack ! etatrain location=./out.msgpack", "also an input"),
        (TRAIN.replace("history.msgpack", "{history.msgpack,cut.msgpack}"), "truncated"),
        (TRAIN.replace("history", "unfinished"), "fields=eta=KEY"),
        (estimating(model="absent.model"), "absent.model: cannot be opened"),
        (estimating(model="history.msgpack"), "history.msgpack: it is not a model"),
        (estimating(model="cut.model"), "cut.model: the model is damaged: it is truncated"),
        (estimating(sink="columns=eta_z"), "put odmatchgpu ! etareduce before"),
        (job("history.msgpack", sink="columns=p10"), "put etareduce model=FILE before"),
        ("triptestsrc ! etascore ! msgpacksink location=out.msgpack", "put etareduce before"),
    ],
)
def test_refusals(pipeline, message):
    Path("cut.msgpack").write_bytes(Path("history.msgpack").read_bytes()[:-5])
    Path("cut.model").write_bytes(KEPT_MODEL.read_bytes()[:-1])
    trips.write("unfinished.msgpack", [{"link_id": [1, 2]}])
    assert message in refuse(pipeline)


@pytest.mark.parametrize("sink", ["msgpacksink", "etatrain"])
def test_a_pipeline_cannot_overwrite_its_model(sink):
    Path("city.model").write_bytes(KEPT_MODEL.read_bytes())
    pipeline = f"triptestsrc trips=1 ! etareduce model=city.model ! {sink} location=city.model"
    assert "also an input" in refuse(pipeline)
    assert Path("city.model").read_bytes() == KEPT_MODEL.read_bytes()


@pytest.mark.parametrize(
    ("start", "sign", "last_word"),
    [
        ("triptestsrc rate=1000", "Progress: (history)", "Interrupt"),
        ("-e triptestsrc rate=1000", "Progress: (history)", "out.msgpack: not written"),
        ("triptestsrc trips=1000000", "Progress: (training)", "Interrupt"),
    ],
)
@pytest.mark.usefixtures("history")
def test_ctrl_c_keeps_the_old_model(start, sign, last_word):
    # The matcher's progress shows that the main loop runs, and so handles Ctrl-C.
    pipeline = f"{start} ! odmatchgpu history=history.msgpack ! etatrain location=out.msgpack"
    Path("out.msgpack").write_bytes(OLD_OUTPUT)
    log = Path("log")
    with log.open("w") as file, running(command_for(pipeline), stdout=file, stderr=file) as process:
        wait_until(lambda: sign in log.read_text(), process)
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT) >= 0
    assert last_word in log.read_text()
    assert Path("out.msgpack").read_bytes() == OLD_OUTPUT


def test_ten_times_the_scored_trips_take_no_more_memory():
    def peak(count):
        pipeline = (
            f"-q triptestsrc trips={count} ! etareduce model={KEPT_MODEL} ! etascore ! fakesink"
        )
        outcome = run_program([sys.executable, "-S", "-c", MEASURE, *command_for(pipeline)])
        assert outcome.status == 0, outcome.stderr
        return int(outcome.stderr.split()[-1])

    assert peak(3_000_000) <= 1.1 * peak(300_000)


def steady_trips(count, first, slowness=1.0):
    """Each link has its own time, so only a model that learns links does well."""
    dice = random.Random(first)
    for number in range(first, first + count):
        links = [dice.randrange(40) for _ in range(dice.randint(4, 9))]
        seconds = sum(10 + 30 * (link % 3) for link in links) * dice.lognormvariate(0, 0.1)
        yield {
            "link_id": links,
            "depart": trips.FIRST_DEPARTURE + 300 * number,
            "dist": len(links) * dice.uniform(90, 110),
            "simple_eta": len(links) * dice.uniform(30, 50),
            "eta": seconds * slowness,
        }


def train_and_score(history, queries):
    trips.write("history.msgpack", history)
    trips.write("query.msgpack", queries)
    training = succeed("msgpacksrc location=history.msgpack ! etatrain location=city.model")
    asking = succeed("-m " + estimating("query.msgpack", "city.model", after="! etascore"))
    return scores_in(asking), training.warnings + asking.warnings


@pytest.mark.parametrize("slowness", [0.7, 1.4])
def test_a_storm_on_the_last_day_is_not_the_new_level(slowness):
    history = [*steady_trips(5712, 0), *steady_trips(288, 5712, slowness)]
    scores, _ = train_and_score(history, list(steady_trips(1000, 20_000)))
    assert scores["mape"] < 18
    assert scores["coverage"] > 72


@pytest.mark.parametrize(
    ("field", "factor"),
    [
        ("simple_eta", 1 / 60),
        ("simple_eta", 1 / 10),
        ("simple_eta", 10),
        ("dist", 1 / 1000),
        ("dist", 3.28),
    ],
)
def test_a_field_in_another_unit_is_left_out(field, factor):
    queries = [trip | {field: trip[field] * factor} for trip in steady_trips(2000, 20_000)]
    scores, warnings = train_and_score(list(steady_trips(3000, 0)), queries)
    assert f"trained with {field}, but most queries" in warnings[-1]
    assert scores["mape"] < 11.5


@pytest.mark.parametrize("factor", [3, 60])
def test_plans_that_may_be_true_but_are_nearly_all_odd_are_warned_of(factor):
    history = [trip | {"dist": None} for trip in steady_trips(3000, 0)]
    queries = [
        trip | {"simple_eta": trip["simple_eta"] * factor} for trip in steady_trips(600, 20_000)
    ]
    _, (warning,) = train_and_score(history, queries)
    assert "trained with simple_eta, but most queries" in warning


def test_queries_from_another_city_are_warned_of():
    queries = [trip | {"link_id": [100, 101]} for trip in steady_trips(500, 20_000)]
    _, warnings = train_and_score(list(steady_trips(2000, 0)), queries)
    assert any("knows none of the first 500" in warning for warning in warnings)


def test_trips_outside_the_training_period_are_warned_of():
    late = list(steady_trips(10, 20_000))
    _, (warning,) = train_and_score([*steady_trips(2000, 0), *late], late)
    assert "10 trips depart over 30 days from the rest" in warning


def test_a_model_is_not_taken_for_trips():
    assert "a model, which only" in refuse(f"msgpacksrc location={KEPT_MODEL} ! fakesink")
