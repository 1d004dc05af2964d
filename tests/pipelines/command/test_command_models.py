"""odmatch train and backtest, and the other commands with a model."""

import json
import math
import os
import random
import re
from pathlib import Path
from statistics import fmean

import pytest

import reference
import towns
import trips
from launching import odmatch, output_of, run_program
from test_command import old_output_for


def test_train_and_match_give_what_the_elements_give(queries, history):
    assert odmatch("train history.msgpack -o model").stderr == ""
    wanted = output_of("msgpacksrc location=history.msgpack ! etatrain location=out.msgpack")
    assert Path("model").read_bytes() == wanted
    line = odmatch("train history.msgpack -o again --threads 1 --print-pipeline").stdout
    assert run_program(["sh", "-c", line]).status == 0
    assert Path("again").read_bytes() == wanted

    for option, matcher in (
        ("", ""),
        ("--history history.msgpack", "odmatchgpu history=history.msgpack !"),
    ):
        odmatch(f"match query.msgpack --model model {option} -o answers")
        assert Path("answers").read_bytes() == output_of(
            f"msgpacksrc location=query.msgpack ! {matcher} etareduce model=model "
            "! msgpacksink location=out.msgpack"
        )
    assert {row["basis"] for row in trips.read()} == {"model"}

    for option in ("--window 3", "--history-fields eta=a"):
        refusal = odmatch(f"match query.msgpack --model model {option}", status=2)
        assert f"{option.split()[0]} needs --history" in refusal.stderr
    odmatch("match query.msgpack --model model --learn=false --device cpu")

    line = f"explain query.msgpack --history history.msgpack --id {queries[0]['order_id']}"
    text = odmatch(f"{line} --model model").stdout.decode()
    assert re.search(rf"p90 +{trips.read()[0]['p90']:.1f}\n(?s:.*)the model's", text)


def test_info_describes_a_model(history):
    trips.write("trips", [trips.without(trip, "dist") for trip in history])
    odmatch("train trips -o model")
    text = odmatch("info model").stdout.decode()
    for line in ("format +model", "fields +link_id, simple_eta, depart", "trips +600"):
        assert re.search(f"^  {line}$", text, re.M)
    Path("model").write_bytes(Path("model").read_bytes()[:-1])
    assert "model: " in odmatch("info model", status=1).stderr


def test_train_spares_the_old_model_if_there_is_nothing_to_learn():
    trips.write("trips", [{"link_id": [1]}])
    Path("model").write_bytes(old_output_for("train"))
    assert "eta" in odmatch("train trips -o model", status=1).stderr
    assert Path("model").read_bytes() == old_output_for("train")
    assert "-o FILE" in odmatch("train trips", status=2).stderr


# ---- backtest ----


@pytest.fixture(autouse=True)
def _temporary_files_are_removed(monkeypatch, tmp_path):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield
    assert os.listdir(folder) == []


@pytest.fixture
def everything():
    """The trips in the file `trips`, in no order of time."""
    invented = trips.invent(1000, seed=3)
    trips.write("trips", invented)
    return invented


def counts_in(text):
    """Earlier, later and neither."""
    lines = text.split("\n\n")[0].splitlines()[2:]
    return [int(line.split()[-1].replace(",", "")) for line in lines]


def tables_in(text):
    """Method -> figures, for all later trips and for those with neighbours."""
    pattern = r"^(simple_eta|classic rule|model) +(.*)"
    return [
        {
            method: [float(n) for n in figures.split() if n != "-"]
            for method, figures in re.findall(pattern, part, re.M)
        }
        for part in text.split("\n\n")[1:]
    ]


def figures_of(estimates, later):
    pairs = [(e - t["eta"], t["eta"]) for e, t in zip(estimates, later, strict=True)]
    figures = [
        len(pairs),
        100 * fmean(abs(error) / eta for error, eta in pairs),
        fmean(abs(error) for error, _ in pairs),
        math.sqrt(fmean(error**2 for error, _ in pairs)),
        fmean(error for error, _ in pairs),
    ]
    return pytest.approx(figures, abs=0.051)


def assert_verdict(text, earlier, later, window=10):
    """Against the reference, and against a model that has seen only the earlier trips."""
    trips.write("earlier", earlier)
    trips.write("later", later)
    odmatch("train earlier -o model")
    rows = list(map(json.loads, odmatch("match later --model model").stdout.splitlines()))
    classic = list(reference.answers(later, earlier, reference.Rule(window)))
    estimates = {
        "simple_eta": [trip["simple_eta"] for trip in later],
        "classic rule": [answer["estimate"] for answer in classic],
        "model": [row["estimate"] for row in rows],
    }
    near = [row for row, answer in enumerate(classic) if answer["basis"] == "neighbours"]
    assert 0 < len(near) < len(later)
    assert tables_in(text) == [
        {
            method: figures_of([values[row] for row in chosen], [later[row] for row in chosen])
            for method, values in estimates.items()
        }
        for chosen in (range(len(later)), near)
    ]
    assert f"(2 or more): {100 * len(near) / len(later):.1f}%" in text
    inside = fmean(r["p10"] <= t["eta"] <= r["p90"] for r, t in zip(rows, later, strict=True))
    assert f"p10 to p90: {100 * inside:.1f}%" in text


@pytest.mark.parametrize(
    ("options", "first_later", "window"),
    [
        ("", 800, 10),
        ("--test-share 0.5 --window 3", 500, 3),
        ("--split 2020-08-01T05:00+02", 0, 10),
    ],
)
def test_backtest_scores_later_trips_by_those_that_had_finished(
    everything, options, first_later, window
):
    moment = sorted(trip["depart"] for trip in everything)[first_later]
    moment = moment if first_later else trips.FIRST_DEPARTURE + 3 * trips.HOUR
    earlier = [trip for trip in everything if trip["depart"] + trip["eta"] <= moment]
    later = [trip for trip in everything if trip["depart"] >= moment]
    outcome = odmatch(f"backtest trips {options}")
    text = outcome.stdout.decode()
    assert outcome.stderr == ""
    assert counts_in(text) == [len(earlier), len(later), 1000 - len(earlier) - len(later)]
    assert_verdict(text, earlier, later, window)


@pytest.mark.parametrize("split", ["2020-08-02", "20200802", "1596326400"])
def test_backtest_splits_at_the_start_of_a_date(everything, split):
    trips.write("trips", [t | {"depart": t["depart"] + 22 * trips.HOUR} for t in everything])
    outcome = odmatch(f"backtest trips --split {split}")
    assert outcome.stdout.startswith(b"Split at 2020-08-02 00:00:00 UTC\n")


def test_backtest_without_times_goes_by_the_order_and_says_so(everything):
    undated = [trips.without(trip, "depart") for trip in everything]
    trips.write("days/1", [*undated[:900], {"link_id": [1]}])
    trips.write("days/2", undated[900:])
    outcome = odmatch("backtest days")
    assert "their order is taken" in outcome.stderr
    assert_verdict(outcome.stdout.decode(), undated[:800], undated[800:])
    assert "cannot be split at a time" in odmatch("backtest days --split 5", status=1).stderr


def test_backtest_takes_a_pipe_and_other_keys_and_warns_once(everything):
    wanted = odmatch("backtest trips").stdout.decode()
    records = [trips.without(trip, "eta") | {"secs": trip["eta"]} for trip in everything]
    for odd in ({"link_id": [2.5], "secs": 1}, {"link_id": [1], "secs": 1}):
        records.insert(random.Random(1).randrange(1000), odd)
    trips.write("odd", records)
    for source, stdin in (("odd", b""), ("-", trips.pack_stream(records))):
        outcome = odmatch(f"backtest {source} --fields eta=secs", stdin=stdin)
        assert tables_in(outcome.stdout.decode()) == tables_in(wanted)
        causes = ["2.5", "an eta above 0 are left out: 1", "a depart are left out: 1"]
        for line, cause in zip(outcome.stderr.splitlines(), causes, strict=True):
            assert cause in line


def scores_of(line):
    odmatch(f"{line} -o scores.csv")
    return {row.get("method", row["by"]): row for row in towns.read_csv("scores.csv")}


@pytest.mark.parametrize("options", ["", "--keep-distrusted", "--min-eta 600"])
def test_the_planner_has_the_constant_that_was_best_for_the_earlier_trips(options):
    dice, town = random.Random(1), towns.invent_traffic(1000, 1, "zones", hours=1000)
    for number, trip in enumerate(town):
        ratio = (1.6 if number < 800 else 2) * dice.lognormvariate(0, 0.4)
        trip["simple_eta"] = trip["eta"] / ratio
        trip["eta"] = 30 if number % 50 == 0 else trip["eta"]  # a meter that was started by mistake
    trips.write("trips", town)
    shortest = {"": 60, "--keep-distrusted": 0, "--min-eta 600": 600}[options]
    earlier, later = (
        [(trip["simple_eta"], trip["eta"]) for trip in part if trip["eta"] >= shortest]
        for part in (town[:800], town[800:])
    )

    def mape(factor, pairs):
        return 100 * fmean(abs(factor * guess - eta) / eta for guess, eta in pairs)

    best = min((eta / guess for guess, eta in earlier), key=lambda factor: mape(factor, earlier))
    line = f"backtest trips --split {town[800]['depart']} {options}"
    planner = scores_of(line)["planner"]
    assert int(planner["trips"]) == len(later)
    assert float(planner["mape"]) == pytest.approx(mape(best, later), abs=0.05)
    text = odmatch(line).stdout.decode()
    assert float(re.search(r"simple_eta times (\S+),", text)[1]) == pytest.approx(best, rel=0.006)
    assert re.search(rf"^planner +{len(later)} +{float(planner['mape']):.1f} ", text, re.M)


def test_backtest_has_the_options_of_train():
    train, backtest = (
        set(re.findall(r"^  (--[\w-]+)", odmatch(f"{name} --help").stdout.decode(), re.M))
        for name in ("train", "backtest")
    )
    assert train - backtest == {"--print-pipeline"}
    points, zones = (towns.invent_traffic(1000, 1, ends) for ends in ("points", "zones"))
    trips.write("zones", zones)
    trips.write("both", [point | zone for point, zone in zip(points, zones, strict=True)])
    chosen, usual = scores_of("backtest both --ends zones"), scores_of("backtest both")
    assert chosen["classic"] == scores_of("backtest zones")["classic"]
    assert float(chosen["model"]["mape"]) < float(usual["model"]["mape"]) - 3


def test_backtest_needs_neither_a_planner_nor_neighbours():
    lonely = [{"link_id": [n, -n], "eta": 60 + n, "depart": 1e9 + 1000 * n} for n in range(50)]
    trips.write("trips", lonely)
    text = odmatch("backtest trips").stdout.decode()
    overall, with_neighbours = tables_in(text)
    assert (overall["simple_eta"], overall["classic rule"], overall["model"][0]) == ([0], [0], 10)
    assert (with_neighbours, text[-6:]) == ({}, " 0.0%\n")
    assert "planner" not in text


@pytest.mark.usefixtures("everything")
@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("trips --test-share 20", 2, "between 0 and 1"),
        ("trips --split soon", 2, "split takes a time"),
        ("trips --split 5 --test-share 0.5", 2, "not both"),
        ("cut --window 99", 2, "window"),
        ("cut --min-matches 0", 2, "min-matches"),
        ("trips --neighbours past", 2, "there is no option"),
        ("trips --split 2031-01-01T00:00", 1, "no trip departs after the split"),
        ("trips --split 2001-01-01T00:00", 1, "no trip finishes before the split"),
        ("queries", 1, "no record has both its ends and an eta"),
        ("cut", 1, "truncated"),
        ("absent", 1, "absent: cannot be opened"),
    ],
)
def test_backtest_refuses(line, status, message):
    Path("cut").write_bytes(Path("trips").read_bytes()[:-3])
    trips.write("queries", [{"link_id": [1]}])
    outcome = odmatch(f"backtest {line}", status=status)
    assert message in outcome.stderr.splitlines()[0]
    assert outcome.stdout == b""
