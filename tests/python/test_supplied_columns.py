"""A model's inputs, from every kind of table."""

import pickle

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import odmatch
import towns
from trips import FIRST_DEPARTURE, HOUR

LATER = FIRST_DEPARTURE + 7 * 24 * HOUR
HISTORY = towns.invent_deliveries(2000, 1)
ASKED = towns.invent_deliveries(200, 2, start=LATER)


@pytest.fixture(scope="module")
def model():
    return odmatch.train(pd.DataFrame(HISTORY), inputs=["rider", "luck"], timezone=towns.NEW_YORK)


def test_a_model_remembers_its_inputs_and_finds_them_in_any_table(model):
    assert pickle.loads(pickle.dumps(model)).inputs == ["rider", "luck"]
    assert odmatch.train(HISTORY[:200]).inputs == []
    wanted = model.estimate(ASKED)
    assert wanted.column_names == ["order_id", "estimate", "basis", "p10", "p90"]
    assert odmatch.score(ASKED, wanted)["mape"][0].as_py() < 13
    towns.write_csv("asked.csv", ASKED)
    frame = pd.DataFrame(ASKED)
    for table in (
        "asked.csv",
        frame.astype({"rider": "category"}),
        frame.set_index("rider"),
        pl.DataFrame(ASKED),
        pa.Table.from_pylist(ASKED),
    ):
        assert model.estimate(table) == wanted
    assert odmatch.History(HISTORY).match(frame, model=model)["estimate"] == wanted["estimate"]
    assert model.estimate(frame, keep="rider")["rider"].to_pylist() == list(frame["rider"])
    assert model.estimate(frame.drop(columns="rider"))["estimate"] != wanted["estimate"]


@pytest.mark.parametrize("job", [odmatch.train, odmatch.backtest])
def test_training_needs_each_input(job):
    with pytest.raises(ValueError, match=r"no column 'ridr' for inputs; the columns are .* rider"):
        job(pd.DataFrame(ASKED), inputs=["luck", "ridr"])


def test_backtest_says_what_each_input_gains():
    table = odmatch.backtest(HISTORY + ASKED, inputs=["rider", "luck"], split=LATER)
    scores = dict(zip(table["method"].to_pylist(), table["mape"].to_pylist(), strict=True))
    assert scores["without rider"] > scores["model"] + 5
    assert scores["without luck"] == pytest.approx(scores["model"], abs=1)


def test_metres_that_were_not_learnt_are_warned_of(model):
    with pytest.warns(odmatch.OdmatchWarning, match="metres is the straight line") as seen:
        metres = model.estimate(ASKED, columns=["metres"])["metres"]
    assert (len(seen), metres.type, metres.null_count) == (1, pa.float64(), 0)
    zones = odmatch.train(towns.invent_traffic(300, 1, "zones"))
    with pytest.warns(odmatch.OdmatchWarning, match="metres is empty"):
        empty = zones.estimate([{"origin": 1, "destination": 2}], columns="metres")
    assert empty.to_pylist() == [{"metres": None}]
