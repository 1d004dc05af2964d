"""Scores leave out the trips that training would distrust, and say how many."""

import re

import pytest

import towns
import trips
from launching import odmatch

JUNK = {700: 1, 750: 45, 800: 90_000, 850: 2}


@pytest.fixture(params=["points", "zones"])
def town(request):
    town = towns.invent_traffic(900, 1, request.param)
    trips.write("clean", [trip for row, trip in enumerate(town) if row not in JUNK])
    trips.write(
        "raw", [trip | {"eta": JUNK.get(row, trip["eta"])} for row, trip in enumerate(town)]
    )
    return town


def table_of(line):
    outcome = odmatch(f"{line} -o scores.csv")
    return towns.read_csv("scores.csv"), re.findall(
        r"(\d+) of \d+ trips were distrusted", outcome.stderr
    )


@pytest.mark.usefixtures("town")
def test_score():
    assert "4 of 900 trips were distrusted" in odmatch("train raw -o model").stderr
    (raw, *_), said = table_of("score raw --model model")
    (clean, *_), unsaid = table_of("score clean --model model")
    assert (said, unsaid) == (["4"], [])
    assert raw == clean | {"rows": "900", "distrusted": "4"}
    (kept, *_), unsaid = table_of("score raw --model model --keep-distrusted")
    assert (kept["trips"], unsaid) == ("900", [])
    assert float(kept["mape"]) > 2 * float(raw["mape"])


def test_backtest_leaves_them_out_of_every_method(town):
    split = f"--split {town[600]['depart']} --min-matches 1"
    raw, said = table_of(f"backtest raw {split}")
    clean, _ = table_of(f"backtest clean {split}")
    assert said == ["4"]
    assert [(row["method"], row["distrusted"]) for row in raw] == [
        (method, "4") for method in ("classic", "model", "adapt")
    ]
    assert [(row["trips"], row["mape"]) for row in raw[:2]] == [
        (row["trips"], row["mape"]) for row in clean[:2]
    ]
