"""train, Model, score and the plot."""

import math
import os
import pickle
import shutil
from pathlib import Path
from statistics import fmean

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import odmatch
import trips
from launching import BUILD, launch


@pytest.fixture
def later(queries):
    """Trips from after the training period, in later.msgpack."""
    moved = [query | {"depart": query["depart"] + 24 * trips.HOUR} for query in queries]
    trips.write("later.msgpack", moved)
    return moved


def test_the_model_and_its_answers_are_the_plugins(history, later, monkeypatch):
    if not shutil.which("gst-launch-1.0") or not (BUILD / "plugins").exists():
        pytest.skip("this needs the plugin; run ./bootstrap")
    monkeypatch.setenv("GST_PLUGIN_PATH", str(BUILD / "plugins"))
    monkeypatch.setenv("GST_REGISTRY", "registry.bin")
    launch("msgpacksrc location=history.msgpack ! etatrain location=plugin.model")
    model = odmatch.train(pl.DataFrame(history), "python.model")
    assert Path("python.model").read_bytes() == Path("plugin.model").read_bytes()
    source, end = "msgpacksrc location=later.msgpack", "msgpacksink location=out.msgpack"
    launch(f"{source} ! etareduce model=plugin.model ! {end}")
    assert model.estimate(pd.DataFrame(later)).to_pylist() == trips.read()
    launch(f"{source} ! odmatchgpu history=history.msgpack ! etareduce model=plugin.model ! {end}")
    for given in (model, "plugin.model", Path("plugin.model")):
        assert (
            odmatch.History(history).match(pl.DataFrame(later), model=given).to_pylist()
            == trips.read()
        )


def test_a_model_survives_saving_and_pickling(history, later):
    model = odmatch.train(history)
    model.save("city.model")
    wanted = model.estimate(later)
    assert set(wanted["basis"].to_pylist()) == {"model"}
    for copy in (odmatch.Model("city.model"), pickle.loads(pickle.dumps(model))):
        assert copy.estimate(later).equals(wanted)


def test_asking_about_the_training_period_warns(history):
    with pytest.warns(odmatch.OdmatchWarning, match="training period"):
        odmatch.train(history).estimate(history)


def test_a_failed_training_leaves_the_files_alone(history):
    before = Path("history.msgpack").read_bytes()
    with pytest.raises(ValueError, match="the trips came from this file"):
        odmatch.train("*.msgpack", "history.msgpack")
    with pytest.raises(ValueError, match="trip"):
        odmatch.train([], "city.model")
    with pytest.raises(ValueError, match=r"history\.msgpack: .*model"):
        odmatch.Model("history.msgpack")
    assert os.listdir() == ["history.msgpack"]
    assert Path("history.msgpack").read_bytes() == before


def errors_of(pairs):
    return {
        "mape": fmean(100 * abs(guess - eta) / eta for guess, eta in pairs),
        "mae": fmean(abs(guess - eta) for guess, eta in pairs),
        "rmse": math.sqrt(fmean((guess - eta) ** 2 for guess, eta in pairs)),
        "bias": fmean(guess - eta for guess, eta in pairs),
    }


def test_scores_are_the_plain_formulas(history):
    asked = [t | {"depart": t["depart"] + 24 * trips.HOUR} for t in trips.invent(9000, seed=2)]
    answers = odmatch.train(history).estimate(asked, prefix="x_")
    scores = odmatch.score(
        pa.Table.from_pylist(asked), answers.to_pandas(), prefix="x_"
    ).to_pylist()
    rows = [trip | answer for trip, answer in zip(asked, answers.to_pylist(), strict=True)]
    groups = {
        ("all", "all"): rows,
        ("basis", "model"): [row for row in rows if row["x_basis"] == "model"],
        ("hour", "02"): [row for row in rows if row["depart"] // trips.HOUR % 24 == 2],
        ("length", "10-19"): [row for row in rows if 10 <= len(row["link_id"]) <= 19],
    }
    for (by, group), among in groups.items():
        (found,) = [score for score in scores if (score["by"], score["group"]) == (by, group)]
        simple = errors_of([(row["simple_eta"], row["eta"]) for row in among])
        wanted = {
            **errors_of([(row["x_estimate"], row["eta"]) for row in among]),
            **{f"simple_{name}": figure for name, figure in simple.items()},
            **dict.fromkeys(("rows", "trips", "simple_trips"), len(among)),
            "coverage": fmean(100 * (r["x_p10"] <= r["eta"] <= r["x_p90"]) for r in among),
            "distrusted": 0,
            "width": fmean(row["x_p90"] - row["x_p10"] for row in among),
        }
        assert found == pytest.approx({"by": by, "group": group, **wanted})


def test_any_estimates_can_be_scored():
    asked = [{"link_id": [1], "eta": 100}] * 3
    overall = odmatch.score(asked, pl.DataFrame({"estimate": [110, 70, None]})).to_pylist()[0]
    assert (overall["rows"], overall["trips"], overall["mape"]) == (3, 2, pytest.approx(20))
    assert overall["coverage"] is overall["simple_mape"] is None
    with pytest.warns(odmatch.OdmatchWarning, match="nothing was scored"):
        odmatch.score([{"link_id": [1]}], pa.table({"estimate": [1.0]}))


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table,
        lambda table: table.to_pandas().set_index("order_id").assign(unread=object()),
        lambda table: table.to_pandas().astype({"order_id": str, "basis": "category"}),
        lambda table: pl.from_arrow(table).cast({"order_id": pl.Int128, "basis": pl.Categorical}),
    ],
)
def test_answers_are_scored_only_in_the_order_of_their_trips(form, history, queries):
    asked = pa.Table.from_pylist(queries * 25)
    answers = odmatch.History(history).match(asked)
    wanted = odmatch.score(asked, answers.drop_columns("order_id"))
    assert odmatch.score(asked, form(answers)).equals(wanted)
    assert odmatch.score(asked.drop_columns("order_id"), form(answers)).equals(wanted)
    with pytest.raises(ValueError, match="answers: row 4,998 has another order_id"):
        odmatch.score(asked, form(answers.take([*range(4998), 4999, 4998])))


@pytest.mark.parametrize(
    ("answers", "error", "message"),
    [
        ([1.0], TypeError, "answers is the list .* a table with a column estimate"),
        (pa.table({"eta": [1]}), ValueError, "no column estimate; the columns are eta"),
        (pa.table({"estimate": ["1"]}), TypeError, "estimate holds string, but takes numbers"),
        (pa.table({"estimate": [1], "basis": [[1]]}), TypeError, "basis holds list.* strings"),
        (pa.table([[1], [2]], ["estimate"] * 2), ValueError, "two columns are named estimate"),
        (pa.table({"estimate": [1]}), ValueError, "answers has 1 rows, but .* each of 200 trips"),
        (pa.table({"estimate": [1] * 201}), ValueError, "answers has 201 rows"),
    ],
)
def test_wrong_answers(answers, error, message, queries):
    with pytest.raises(error, match=message):
        odmatch.score(queries, answers)


def test_the_plot_shows_each_groups_errors(history, queries):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    scores = odmatch.score(queries, odmatch.History(history).match(queries))
    figure = odmatch.plot_scores(scores)
    figure.savefig("scores.png")
    pyplot.close(figure)
    for axes, by in zip(figure.axes, ("basis", "length", "hour"), strict=True):
        rows = [row for row in scores.to_pylist() if row["by"] == by]
        heights = [row[name] for name in ("mape", "simple_mape") for row in rows]
        assert [bar.get_height() for bar in axes.patches] == heights
        assert [label.get_text() for label in axes.get_xticklabels()] == [r["group"] for r in rows]
    with pytest.raises(ValueError, match=r"takes the table that odmatch\.score gives"):
        odmatch.plot_scores(pa.table({"estimate": [1.0]}))
