"""Every reader supplies the columns that a model learns from and reads."""

import json
import random
import re
import shutil
from pathlib import Path
from statistics import fmean

import pytest

import towns
import trips
from launching import odmatch, succeed
from serving import serving
from trips import FIRST_DEPARTURE, HOUR

LATER = FIRST_DEPARTURE + 7 * 24 * HOUR
HISTORY = towns.invent_deliveries(3000, 1)
ASKED = towns.invent_deliveries(300, 2, start=LATER)
ZONE = f"--timezone {towns.NEW_YORK}"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """By their inputs."""
    folder = tmp_path_factory.mktemp("models")
    trips.write(folder / "history", HISTORY)
    for name in ("rider", "luck"):
        odmatch(f"train {folder}/history --inputs {name} {ZONE} -o {folder}/{name}")
    odmatch(f"train {folder}/history {ZONE} -o {folder}/none")
    return {name: folder / name for name in ("rider", "luck", "none")}


@pytest.fixture
def model(models):
    trips.write("asked", ASKED)
    towns.write_csv("asked.csv", ASKED)
    return models["rider"]


def rows_of(text):
    return list(map(json.loads, text.splitlines()))


def match(line):
    return rows_of(odmatch(f"match {line}").stdout)


def estimates_of(rows):
    return [row["estimate"] for row in rows]


def mape(rows):
    pairs = zip(estimates_of(rows), ASKED, strict=True)
    return 100 * fmean(abs(estimate / trip["eta"] - 1) for estimate, trip in pairs)


def test_the_command_reads_them_unasked_and_writes_them_only_if_asked(model):
    wanted = match(f"asked --model {model}")
    assert list(wanted[0]) == ["order_id", "estimate", "basis", "p10", "p90"]
    assert mape(wanted) < 13
    scored = odmatch(f"score asked.csv --model {model}").stdout.decode()
    assert re.search(rf"^all +300 +{mape(wanted):.1f} ", scored, re.M)
    Path("capitals.csv").write_text(Path("asked.csv").read_text().replace("rider", "RIDER"))
    for line in (
        "asked.csv",
        "capitals.csv",
        "capitals.csv --keep *",
        "asked --history asked --same rider",
    ):
        assert estimates_of(match(f"{line} --model {model}")) == estimates_of(wanted), line
    for option in ("--keep rider", "--columns rider,estimate"):
        rows = match(f"asked --model {model} {option}")
        assert [row["rider"] for row in rows] == [trip["rider"] for trip in ASKED]
        assert estimates_of(rows) == estimates_of(wanted)

    text = odmatch(f"explain asked --model {model} --id {ASKED[0]['order_id']}").stdout.decode()
    assert re.search(rf"rider +{ASKED[0]['rider']}\n(?s:.*) {wanted[0]['estimate']:.1f}\n", text)


@pytest.mark.parametrize(
    "source",
    [
        "msgpacksrc location=asked",
        "filesrc location=asked.csv ! tripparse ! queue",
        "msgpacksrc location=asked ! odmatchgpu history=asked",
        "msgpacksrc location=asked ! odfeatures ages=1h",
    ],
)
def test_so_do_the_elements(model, source):
    succeed(f"{source} ! etareduce model={model} ! msgpacksink location=out.jsonl")
    rows = rows_of(Path("out.jsonl").read_text())
    assert estimates_of(rows) == estimates_of(match(f"asked --model {model}"))
    assert mape(rows) < 13
    assert "rider" not in rows[0]


@pytest.mark.parametrize("name", ["bare", "bare.csv"])
def test_queries_may_lack_one_but_the_history_may_not(model, name):
    bare = [trips.without(trip, "rider") for trip in ASKED]
    (towns.write_csv if name == "bare.csv" else trips.write)(name, bare)
    assert 15 < mape(match(f"{name} --model {model}")) < 40
    for command in ("train", "backtest"):
        said = odmatch(f"{command} {name} --inputs luck,rider -o out.csv", status=1).stderr
        assert "there is no column 'rider' for inputs" in said
        assert ("the columns are order_id, origin_lat" in said) == (name == "bare.csv")
    assert (
        "'rider' to keep" in odmatch(f"match {name} --model {model} --keep rider", status=1).stderr
    )


def test_the_service_reads_them_and_reloads_only_a_model_that_it_reads_enough_for(model, models):
    wanted = {name: match(f"asked --model {path}") for name, path in models.items()}
    assert mape(wanted["rider"]) < 13
    shutil.copy(model, "city.model")
    with serving("--model city.model") as service:
        assert service.ask("/trips", Path("asked.csv").read_text()) == (200, wanted["rider"])
        assert service.ask("/trips", ASKED[0]) == (200, wanted["rider"][:1])
        assert service.ask("/trips", trips.without(ASKED[0], "rider"))[0] == 200
        for name, outcome, in_use in (
            ("none", ": reloaded", "none"),
            ("luck", "it has the input luck, which the first model lacked", "none"),
            ("rider", ": reloaded", "rider"),
        ):
            shutil.copy(models[name], "next")
            Path("next").replace("city.model")
            service.reload(outcome)
            assert service.ask("/trips", ASKED) == (200, wanted[in_use])
        service.ask("/trips", ASKED[0] | {"origin_lat": 45.0})
        assert service.metric('rows_total{basis="extrapolated"}') >= 1


def test_metres_that_were_not_learnt_are_warned_of_once_in_each_interface(model):
    warning, line = "so metres is the straight line", f"match asked --model {model}"
    assert warning not in odmatch(line).stderr
    assert odmatch(f"{line} --columns metres").stderr.count(warning) == 1
    assert "so x_metres is" in odmatch(f"{line} --prefix x_ --columns x_metres").stderr
    said = succeed(
        f"msgpacksrc location=asked ! etareduce model={model} ! tripenc columns=metres ! fakesink"
    )
    assert sum(warning in message for message in said.warnings) == 1
    with serving(f"--model {model} --columns metres") as service:
        assert service.ask("/trips", ASKED)[1] == match(f"asked --model {model} --columns metres")
        assert service.log.count(warning) == 1

    trips.write("driven", [trip | {"driven": 2345} for trip in HISTORY[:600]])
    odmatch("train driven -o knowing")
    outcome = odmatch("match asked --model knowing --columns metres")
    assert "metres" not in outcome.stderr
    assert fmean(row["metres"] for row in rows_of(outcome.stdout)) == pytest.approx(2345, rel=0.3)


def score_methods(line):
    odmatch(f"backtest {line} -o scores.csv")
    return {row["method"]: float(row["mape"]) for row in towns.read_csv("scores.csv")}


def test_backtest_says_what_each_input_gains(model):
    trips.write("all", HISTORY + ASKED)
    line = f"all --inputs rider --split {LATER} {ZONE}"
    scores = score_methods(line)
    trips.write("bare", [trips.without(trip, "rider") for trip in ASKED])
    assert list(scores) == ["classic", "model", "adapt", "without rider"]
    assert scores["model"] == pytest.approx(mape(match(f"asked --model {model}")))
    assert scores["without rider"] == pytest.approx(mape(match(f"bare --model {model}")))
    text = odmatch(f"backtest {line}").stdout.decode()
    assert re.search(rf"^  without rider +300 +{scores['without rider']:.1f} ", text, re.M)


@pytest.mark.parametrize("name", ["all", "all.csv"])
def test_the_ends_alone_have_no_values_of_links(name):
    dice, routes = random.Random(1), []
    for number in range(1500):
        links, rider = dice.sample(range(30), dice.randint(3, 9)), dice.choice(list(towns.PACES))
        waits = [dice.randint(20, 200) for _ in links]
        eta = sum(waits) * towns.PACES[rider] * dice.lognormvariate(0, 0.1)
        trip = {"link_id": links, "waits": waits, "rider": rider, "eta": eta}
        routes.append(trip | {"depart": FIRST_DEPARTURE + HOUR * number})
    write = towns.write_csv if name == "all.csv" else trips.write
    write(name, routes)
    split = f"--split {routes[1200]['depart']} --keep-distrusted"
    scores = score_methods(f"{name} --inputs waits,rider {split}")
    assert scores["model"] < min(scores["without waits"], scores["without rider"]) - 2

    write(f"earlier-{name}", routes[:1200])
    odmatch(f"train earlier-{name} --inputs waits,rider -o model")
    ends = [{"origin": t["link_id"][0], "destination": t["link_id"][-1]} for t in routes[1200:]]
    known = [{key: t[key] for key in ("rider", "eta", "depart")} for t in routes[1200:]]
    trips.write("ends", list(map(dict.__or__, ends, known)))
    odmatch("score ends --model model --keep-distrusted -o ends.csv")
    assert scores["ends"] == pytest.approx(float(towns.read_csv("ends.csv")[0]["mape"]))
