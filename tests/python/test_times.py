"""Models of two ends in Python give what the command gives."""

import json
import subprocess
import sys
from datetime import datetime, timezone
from itertools import pairwise, permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import odmatch
import towns
import trips
from launching import ROOT
from launching import odmatch as command
from towns import NEW_YORK

LATER = trips.FIRST_DEPARTURE + 80 * trips.HOUR
STOPS = [(40.75, -73.98), (40.76, -73.97), (40.74, -73.99), (40.755, -73.995), (40.745, -73.965)]


@pytest.fixture
def model():
    towns.write_csv("taxis.csv", towns.as_taxi_table(towns.invent_traffic(2000, 1)))
    towns.write_csv(
        "later.csv", towns.as_taxi_table(towns.invent_traffic(600, 2, start=LATER, hours=30))
    )
    towns.write_csv("stops.csv", [{"lat": lat, "lon": lon} for lat, lon in STOPS])
    return odmatch.train("taxis.csv", "city.model", timezone=NEW_YORK)


def written_by(line):
    command(f"{line} -o out.parquet")
    return pq.read_table("out.parquet").to_pylist()


def test_training_and_adapt(model):
    command(f"train taxis.csv --timezone {NEW_YORK} -o other.model")
    assert Path("other.model").read_bytes() == Path("city.model").read_bytes()
    wanted = written_by("match later.csv --model city.model --adapt --columns estimate,p50,mean")
    options = {"adapt": True, "columns": "estimate,p50,mean"}
    assert model.estimate(pd.read_csv("later.csv"), **options).to_pylist() == wanted
    history = odmatch.History("taxis.csv", timezone=NEW_YORK)
    assert history.match("later.csv", model=model, **options).to_pylist() == wanted
    unzoned = odmatch.History("taxis.csv")
    assert unzoned.match("later.csv", model=model, **options).to_pylist() == wanted
    with pytest.warns(odmatch.OdmatchWarning, match="keeps its own hours"):
        unzoned.match("later.csv", model=model, timezone="Europe/Paris")


@pytest.mark.parametrize(
    "places", [STOPS, np.array(STOPS), "stops.csv", pd.DataFrame(STOPS, columns=["lat", "lon"])]
)
def test_a_matrix_of_any_places(model, places):
    wanted = written_by(
        "matrix stops.csv --model city.model --depart 2020-08-04T08:00 --column mean"
    )
    departs = [
        "2020-08-04 08:00",
        datetime(2020, 8, 4, 8),
        datetime(2020, 8, 4, 12, tzinfo=timezone.utc),
        np.datetime64("2020-08-04T08:00"),
        1596542400,
    ]
    assert model.matrix(places, departs).to_pylist() == wanted * len(departs)


def test_a_matrix_in_parquet_takes_a_late_name_among_numbers(model):
    ids = [*range(599), "depot"]
    Path("stops.jsonl").write_text(
        "".join(json.dumps({"id": one, "lat": 40.75, "lon": -73.98}) + "\n" for one in ids)
    )
    command("matrix stops.jsonl --model city.model --depart now -o out.parquet")
    table, names = pq.read_table("out.parquet"), list(map(str, ids))
    assert table["origin"].to_pylist() == [name for name in names for _ in names]
    assert table["destination"].to_pylist() == names * len(names)


def test_a_matrix_refuses(model):
    for places, depart, words in [
        ([1, 2], "now", "a lat and a lon"),
        (STOPS, "soon", "takes a time"),
        ([], "now", "no places"),
        ([(99, 1)], "now", "latitude"),
    ]:
        with pytest.raises(ValueError, match=words):
            model.matrix(places, depart)


def test_scores_and_backtests_by_day(model):
    scores = odmatch.score("later.csv", model.estimate("later.csv"), by="day", timezone=NEW_YORK)
    assert scores.to_pylist() == written_by("score later.csv --model city.model --by day")
    tested = odmatch.backtest(pd.read_csv("taxis.csv"), by="day", timezone=NEW_YORK)
    assert tested.to_pylist() == written_by(f"backtest taxis.csv --by day --timezone {NEW_YORK}")
    with pytest.raises(ValueError, match="by takes day"):
        odmatch.backtest("taxis.csv", by="week")

    (axes,) = odmatch.plot_scores(scores).axes
    assert [bar.get_center()[0] for bar in axes.patches] == pytest.approx(axes.get_xticks())


def test_plot_times_draws_the_models_times(model):
    by_hour = [
        odmatch.plot_times(model, STOPS[0], f"2020-08-04 {hour}:00")
        .axes[0]
        .collections[0]
        .get_array()
        for hour in ("08", "14")
    ]
    assert len(by_hour[0]) > 100
    assert np.median(by_hour[0] / by_hour[1]) > 1.15
    zones = odmatch.train(towns.invent_traffic(300, 1, "zones"))
    assert len(odmatch.plot_times(zones, 3, "now").axes[0].patches) == 12


def test_a_solver_plans_the_quickest_round(model):
    command("matrix stops.csv --model city.model --depart 2020-08-04T08:00 -o times.json")
    recipe = [sys.executable, ROOT / "pipelines/examples/plan_round.py", "times.json"]
    plan = json.loads(subprocess.run(recipe, capture_output=True, check=True).stdout)
    durations = json.loads(Path("times.json").read_text())["durations"]
    rounds = [[0, *order, 0] for order in permutations(range(1, len(STOPS)))]
    seconds = [sum(round(durations[a][b]) for a, b in pairwise(stops)) for stops in rounds]
    assert plan["seconds"] == min(seconds) == seconds[rounds.index(plan["stops"])]
