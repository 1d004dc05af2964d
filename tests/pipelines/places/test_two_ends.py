"""Models of zones, points and tracks; adapt; matrices and scores."""

import json
import random
import statistics
from pathlib import Path

import pytest

import towns
import trips
from asking import TIMES, answers, mape, share_inside, share_of_total
from launching import ROOT, odmatch, succeed
from towns import NEW_YORK, read_csv, write_csv
from trips import FIRST_DEPARTURE, HOUR

LATER = FIRST_DEPARTURE + 72 * HOUR
DATA = ROOT / "tests" / "data"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for ends in ("points", "zones"):
        trips.write(folder / ends, towns.invent_traffic(12_000, 1, ends))
        odmatch(f"train {ends} --timezone {NEW_YORK} -o {ends}.model", cwd=folder)
    return {ends: folder / f"{ends}.model" for ends in ("points", "zones")}


@pytest.mark.parametrize("options", ["", "--adapt"])
@pytest.mark.parametrize("ends", ["points", "zones"])
def test_it_learns_distances_and_the_rush_hour(models, ends, options):
    """The noise alone gives 8%, and missing the rush hour 12%."""
    asked = towns.invent_traffic(3000, 2, ends, LATER, 24)
    rows = answers(models[ends], asked, options)
    assert mape(rows, asked) < 10
    assert 0.73 < share_inside(rows, asked) < 0.87
    assert share_of_total(rows, asked) == pytest.approx(1, abs=0.03)
    assert all(0 < row["p10"] <= min(row["estimate"], row["p50"]) for row in rows)
    assert all(max(row["estimate"], row["p50"]) <= row["p90"] for row in rows)


def test_the_rush_hour_follows_the_clocks(models):
    summer, winter = (
        {**towns.invent_traffic(1, 2)[0], "depart": day}
        for day in ("2020-08-04 07:45", "2020-12-01 07:45")
    )
    first, second = answers(models["points"], [summer, winter])
    assert first == second


def test_junk_is_counted_and_does_no_harm():
    history = towns.invent_traffic(6000, 1)
    for number, trip in enumerate(history[::20]):
        trip["eta"] = [5, 86_000][number % 2]
    trips.write("raw", history)
    assert (
        "300 of 6,000 trips were distrusted"
        in odmatch(f"train raw --timezone {NEW_YORK} -o m").stderr
    )
    asked = towns.invent_traffic(1000, 2, start=LATER)
    assert mape(answers("m", asked), asked) < 11


def test_a_link_for_each_fix_is_warned_of():
    dice = random.Random(1)
    counts = [dice.randint(5, 90) for _ in range(300)]
    trips.write(
        "fixes",
        [
            {"link_id": dice.choices(range(500), k=n), "eta": 15 * n + dice.randint(0, 14)}
            for n in counts
        ],
    )
    assert "nearly proportional to the number of links" in odmatch("train fixes -o m").stderr


def test_a_model_of_routes_answers_from_two_ends_with_a_wider_interval():
    dice = random.Random(1)

    def drive():
        first, last = dice.randrange(20), dice.randrange(40, 60)
        links = [*range(first, 30), *range(100, 100 + dice.randrange(30)), *range(30, last)]
        return {
            "link_id": links,
            "eta": sum(10 + 40 * (link % 7 == 0) for link in links) * dice.lognormvariate(0, 0.04),
        }

    trips.write("routes", [drive() for _ in range(4000)])
    odmatch("train routes -o m")
    asked = [drive() for _ in range(600)]
    whole = answers("m", asked)
    ends = answers("m", [{"link_id": [trip["link_id"][0], trip["link_id"][-1]]} for trip in asked])
    assert ends == answers(
        "m", [{"origin": trip["link_id"][0], "destination": trip["link_id"][-1]} for trip in asked]
    )
    assert mape(whole, asked) < mape(ends, asked) < 20
    assert 0.72 < share_inside(ends, asked) < 0.88
    assert sum(row["p90"] - row["p10"] for row in ends) > 2 * sum(
        row["p90"] - row["p10"] for row in whole
    )
    assert "only their two ends" in odmatch("match asked --model m").stderr


def test_queries_unlike_the_training_are_named(models):
    trips.write("sydney", towns.invent(30, 1, town="sydney", start=LATER))
    assert (
        "latitude and longitude are not swapped"
        in odmatch(f"match sydney --model {models['points']}").stderr
    )
    refused = odmatch(f"match sydney --model {models['zones']}", status=1)
    assert "learnt from zones, but the queries have points" in refused.stderr


# ---- adapt ----


@pytest.mark.parametrize("options", ["", "--adapt"])
def test_no_estimate_sees_its_own_eta_or_a_trip_that_has_not_ended(models, options):
    asked = towns.invent_traffic(1500, 2, start=LATER, hours=3)
    moment = asked[1000]["depart"]
    slowed = [
        trip | {"eta": 2 * trip["eta"]} if trip["depart"] + trip["eta"] > moment else trip
        for trip in asked
    ]
    before, after = (answers(models["points"], each, options) for each in (asked, slowed))
    assert before[:1001] == after[:1001]
    assert (before[1300:] != after[1300:]) == bool(options)


def test_adapt_is_the_same_offline_and_live(models):
    asked = towns.invent_traffic(1500, 2, start=LATER, hours=3)
    offline = answers(models["points"], asked, "--adapt")
    assert offline == answers(models["points"], asked, "--adapt --batch-size 1 --threads 1")
    lines = "".join(json.dumps(trip) + "\n" for trip in asked).encode()
    succeed(
        f"fdsrc blocksize=999 ! tripparse ! etareduce model={models['points']} adapt=true"
        f" ! msgpacksink location=out.msgpack columns={TIMES}",
        stdin=lines,
    )
    assert trips.read() == offline


@pytest.mark.parametrize("an_hour", [60, 1000])
def test_adapt_removes_most_of_a_slowdown_within_an_hour(models, an_hour):
    asked = towns.invent_traffic(8 * an_hour, 2, start=LATER + 12 * HOUR, hours=8)
    for trip in asked[6 * an_hour :]:
        trip["eta"] *= 1.4
    after = slice(7 * an_hour - an_hour // 6, 7 * an_hour + an_hour // 6)
    plain, adapted = (
        1 - share_of_total(answers(models["points"], asked, options)[after], asked[after])
        for options in ("", "--adapt")
    )
    assert plain > 0.24
    assert abs(adapted) < plain / 3


def test_adapt_tells_areas_apart(models):
    asked = towns.invent_traffic(4000, 2, "zones", LATER + 15 * HOUR, hours=2)
    for trip in asked:
        trip["eta"] *= 1.4 if 0 in (trip["origin"], trip["destination"]) else 1
    late = list(
        zip(
            answers(models["zones"], asked, "--adapt"),
            answers(models["zones"], asked),
            asked,
            strict=True,
        )
    )[3000:]
    jammed, clear = (
        statistics.fmean(
            row["p50"] / plain["p50"]
            for row, plain, trip in late
            if (0 in (trip["origin"], trip["destination"])) == is_there
        )
        for is_there in (True, False)
    )
    assert jammed > 1.1 * clear


def test_adapt_needs_a_model(queries, history):
    assert (
        "adapt corrects a model"
        in odmatch("match query.msgpack --history history.msgpack --adapt", status=2).stderr
    )


# ---- matrix ----


@pytest.mark.parametrize(("option", "column"), [("", "mean"), ("--column estimate", "estimate")])
def test_a_matrix_has_the_models_answers(models, option, column):
    dice = random.Random(1)
    points = [towns.point_near(dice, towns.CENTRES["new-york"], 1000) for _ in range(9)]
    write_csv(
        "stops.csv",
        [{"stop_id": f"0{n}x", "Latitude": lat, "lng": lon} for n, (lat, lon) in enumerate(points)],
    )
    departs = ["2020-08-04T08:00", "2020-08-04T14:00"]
    line = f"matrix stops.csv --model {models['points']} {option} --depart"
    odmatch(f"{line} {' '.join(departs)} -o times.csv")
    pairs = [(depart, a, b) for depart in departs for a in range(9) for b in range(9)]
    asked = [
        dict(zip(towns.COORDINATES, points[a] + points[b], strict=True), depart=time)
        for time, a, b in pairs
    ]
    wanted = [
        0 if a == b else row[column]
        for row, (_, a, b) in zip(answers(models["points"], asked), pairs, strict=True)
    ]
    rows = read_csv("times.csv")
    assert [float(row[column]) for row in rows] == wanted
    assert [(row["origin"], row["destination"]) for row in rows] == [
        (f"0{a}x", f"0{b}x") for _, a, b in pairs
    ]
    odmatch(f"{line} {departs[0]} -o times.json")
    durations = json.loads(Path("times.json").read_text())["durations"]
    assert durations == [pytest.approx(wanted[9 * a : 9 * a + 9], abs=0.051) for a in range(9)]


def test_a_large_matrix_is_in_order_on_any_device_and_threads(models, device):
    dice = random.Random(1)
    points = [towns.point_near(dice, towns.CENTRES["new-york"], 1000) for _ in range(530)]
    write_csv("stops.csv", [{"lat": lat, "lon": lon} for lat, lon in points])
    line = f"matrix stops.csv --model {models['points']} --depart 2020-08-04T08:00"
    for name in ("json", "csv"):
        odmatch(f"{line} --device cpu --threads 1 -o one.{name}")
        odmatch(f"{line} --device {device} --threads 5 -o five.{name}")
        assert Path(f"one.{name}").read_bytes() == Path(f"five.{name}").read_bytes()
    durations = json.loads(Path("five.json").read_text())["durations"]
    rows = read_csv("five.csv")
    assert [
        (int(r["origin"]), int(r["destination"]), round(float(r["mean"]) * 10)) for r in rows
    ] == [(a, b, round(durations[a][b] * 10)) for a in range(530) for b in range(530)]
    asked = dict(zip(towns.COORDINATES, points[500] + points[7], strict=True), depart=1596542400)
    assert float(rows[500 * 530 + 7]["mean"]) == answers(models["points"], [asked])[0]["mean"]


def test_a_matrix_of_many_zones_warns_of_the_unknown(models):
    write_csv("zones.csv", [{"LocationID": zone} for zone in range(300)])
    outcome = odmatch(f"matrix zones.csv --model {models['zones']} --depart now -o times.json")
    assert "288 of 300 places are unknown" in outcome.stderr
    durations = json.loads(Path("times.json").read_text())["durations"]
    assert [[time == 0 for time in row] for row in durations] == [
        [a == b for b in range(300)] for a in range(300)
    ]


@pytest.mark.parametrize(
    ("places", "options", "status", "words"),
    [
        ("id\n1\n2\n", "--depart now", 1, "needs a lat and a lon"),
        ("lat,lon\n40.7,-74\n,-74\n", "--depart now", 1, "record 1"),
        ("lat,lon\n-122,37\n", "--depart now", 1, "swapped"),
        ("lat,lon\n", "--depart now", 1, "there are no places"),
        ("a,b\n1,2\n", "--depart now", 1, "the columns are a, b"),
        ("lat,lon\n40.7,-74\n", "", 2, "say when to leave"),
        ("lat,lon\n40.7,-74\n", "--depart soon", 2, "takes a time"),
        ("lat,lon\n40.7,-74\n", "--depart now --device tpu", 2, "tpu is unknown"),
        ("lat,lon\n40.7,-74\n", "--depart now --column p99", 2, "column takes"),
        ("lat,lon\n40.7,-74\n", "--depart now --depart now -o a.json", 2, "one matrix"),
        ("lat,lon\n40.7,-74\n", "--depart now -o places.csv", 2, "places.csv"),
    ],
)
def test_matrix_refuses(models, places, options, status, words):
    Path("places.csv").write_text(places)
    assert (
        words
        in odmatch(f"matrix places.csv --model {models['points']} {options}", status=status).stderr
    )
    assert Path("places.csv").read_text() == places


def test_a_model_of_format_1_has_no_matrix():
    Path("ids.csv").write_text("id\n1\n")
    assert (
        "train it again"
        in odmatch(f"matrix ids.csv --model {DATA}/model-v1.model --depart now", status=1).stderr
    )


# ---- Scores and explanations ----


def test_score_gives_each_local_day(models):
    asked = towns.invent_traffic(900, 2, start=LATER, hours=48)
    asked[0]["eta"] = 1
    rows = answers(models["points"], asked)
    said = odmatch(f"score asked --model {models['points']} --keep-distrusted").stderr
    assert "set min-eta=60" in said
    odmatch(f"score asked --model {models['points']} --by day --min-eta 1m -o days.csv")
    overall, *days = read_csv("days.csv")
    assert float(overall["mape"]) == pytest.approx(mape(rows[1:], asked[1:]))
    dates = [towns.clock_of(trip["depart"], NEW_YORK)[:10] for trip in asked]
    assert {day["group"]: int(day["rows"]) for day in days} == {
        date: dates.count(date) for date in dates
    }


def test_backtest_scores_points_by_day():
    write_csv("taxis.csv", towns.as_taxi_table(towns.invent_traffic(5000, 1, hours=240)))
    odmatch(f"backtest taxis.csv --timezone {NEW_YORK} --by day -o days.csv")
    rows = read_csv("days.csv")
    overall = {row["method"]: float(row["mape"]) for row in rows if row["by"] == "all"}
    assert list(overall) == ["classic", "model", "adapt"]
    assert overall["model"] < 11 < overall["classic"]
    assert (
        sum(int(row["trips"]) for row in rows if (row["method"], row["by"]) == ("adapt", "day"))
        == 1000
    )


def test_explain_splits_an_estimate_without_a_history(models):
    asked = [
        trip | {"eta": 1.3 * trip["eta"]}
        for trip in towns.invent_traffic(800, 2, start=LATER + 11 * HOUR, hours=1.5)
    ]
    estimate = answers(models["points"], asked, "--adapt")[-1]["estimate"]
    text = odmatch(
        f"explain asked --id {asked[-1]['order_id']} --model {models['points']} --adapt"
    ).stdout.decode()
    values = {words[0]: words[1] for words in map(str.split, text.splitlines()) if len(words) > 1}
    parts = {name: float(values[name]) for name in ("baseline", "place", "hour", "live")}
    assert float(values["estimate"]) == pytest.approx(estimate, abs=0.06)
    assert sum(parts.values()) == pytest.approx(estimate, abs=0.3)
    assert min(parts["hour"], parts["live"]) > 0.1 * parts["baseline"]
