"""History gives the reference's answers, and the plugin's, whatever holds the trips."""

import json
import math
import os
import shutil
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import expected
import odmatch
import trips
from cities import SHARED
from launching import BUILD, launch

COLUMNS = "order_id,estimate,basis,matches,eta_z,trajlen,spread"
RULES = [
    {"neighbours": "others"},
    {"neighbours": "past"},
    {"neighbours": "past", "min_age": 600, "max_age": 3600},
]


def saved_as(write, name):
    def save(rows, folder):
        os.makedirs(folder)
        write(rows, path := f"{folder}/{name}")
        return path

    return save


def write_parts(rows, path):
    for first in range(0, len(rows), 250):
        os.makedirs(part := f"{path}/day={first:04}")
        pq.write_table(pa.Table.from_pylist(rows[first : first + 250]), f"{part}/part-0.parquet")
    Path(path, "_SUCCESS").touch()


def in_several_kinds(rows, folder):
    trips.write(f"{folder}/a,b.msgpack", rows[:20])
    trips.write(f"{folder}/{{c}}.msgpack", rows[20:50])
    trips.write(f"{folder}/d.msgpack", rows[90:120])
    pq.write_table(pa.Table.from_pylist(rows[150:]), f"{folder}/e.parquet")
    paths = [
        f"{folder}/{name}" for name in ("a,b.msgpack", "{c}.msgpack", "d.msgpack", "e.parquet")
    ]
    return [*paths[:2], pd.DataFrame(rows[50:90]), Path(paths[2]), rows[120:150], paths[3]]


FORMS = {
    "dicts": lambda rows, _: rows,
    "generator": lambda rows, _: (row for row in rows),
    "arrow": lambda rows, _: pa.Table.from_pylist(rows),
    "chunks": lambda rows, _: pa.Table.from_batches(pa.Table.from_pylist(rows).to_batches(7)),
    "record batch": lambda rows, _: pa.RecordBatch.from_pylist(rows),
    "reader": lambda rows, _: pa.Table.from_pylist(rows).to_reader(64),
    "dataset": lambda rows, _: pyarrow.dataset.dataset(pa.Table.from_pylist(rows)),
    "pandas": lambda rows, _: pd.DataFrame(rows).assign(unread=object()),
    "pandas index": lambda rows, _: pd.DataFrame(rows).set_index("order_id"),
    "pandas arrays": lambda rows, _: pa.Table.from_pylist(rows).to_pandas(),
    "pandas arrow": lambda rows, _: pa.Table.from_pylist(rows).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "polars": lambda rows, _: pl.DataFrame(rows),
    "json": saved_as(lambda rows, path: Path(path).write_text(json.dumps(rows)), "a.json"),
    "parquet": saved_as(
        lambda rows, path: pq.write_table(pa.Table.from_pylist(rows), path, 64), "a"
    ),
    "feather": saved_as(lambda rows, path: pl.DataFrame(rows).write_ipc(path), "a.arrow"),
    "partitioned": saved_as(write_parts, "trips"),
    "several kinds": in_several_kinds,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_what_files_give(form, history, queries):
    settings = {"neighbours": "past", "list_matches": 3}
    wanted = odmatch.History("history.msgpack").match("query.msgpack", **settings)
    found = odmatch.History(form(history, "h")).match(form(queries, "q"), **settings)
    assert found.equals(wanted)
    assert odmatch.read(form(queries, "r")).equals(odmatch.read("query.msgpack"))


@pytest.mark.parametrize("window", [1, 10, 32])
def test_one_history_answers_under_every_rule(window, device, history, queries):
    held = odmatch.History("history.msgpack", window=window, device=device)
    rows = held.match(queries, columns=COLUMNS).to_pylist()
    expected.assert_answers(rows, queries, history, window=window)
    asked = queries + history[:100]
    for rule in RULES:
        rows = held.match(pa.Table.from_pylist(asked), columns=COLUMNS, **rule).to_pylist()
        expected.assert_answers(rows, asked, history, window=window, **rule)
    assert held.stats["device"].startswith(device)


@pytest.mark.parametrize("city", ["invented", "porto"])
def test_the_rows_are_the_plugins(city, monkeypatch):
    if not shutil.which("gst-launch-1.0") or not (BUILD / "plugins").exists():
        pytest.skip("this needs the plugin; run ./bootstrap")
    history, query = (
        SHARED / "data" / city / f"{name}.msgpack.zst" for name in ("history", "query")
    )
    if city == "invented":  # long enough for several slices
        trips.write(history := "h", trips.invent(9000, seed=1))
        trips.write(query := "q", trips.invent(9000, seed=2))
    elif not history.exists():
        pytest.skip(f"the {city} trips are not in {SHARED}; set ODM_SHARED")
    monkeypatch.setenv("GST_PLUGIN_PATH", str(BUILD / "plugins"))
    monkeypatch.setenv("GST_REGISTRY", "registry.bin")
    launch(
        f"msgpacksrc location={query} ! odmatchgpu history={history} window=4 neighbours=past "
        "min-age=60 list-matches=2 ! etareduce min-matches=3 eta-mean=5 eta-std=2 simple-mean=4 "
        "simple-std=3 prefix=x_ ! msgpacksink location=out.msgpack"
    )
    held = odmatch.History(odmatch.read(history), window=4, neighbours="past", min_age=60)
    constants = {"eta_mean": 5, "eta_std": 2, "simple_mean": 4, "simple_std": 3}
    found = held.match(odmatch.read(query), list_matches=2, min_matches=3, prefix="x_", **constants)
    assert found.to_pylist() == trips.read()


def test_a_match_overrides_the_rule_only_for_itself(history, queries):
    held = odmatch.History(history, neighbours="past", min_age=timedelta(minutes=10), max_age=3600)
    for changes, rule in [
        ({"neighbours": "others"}, {"neighbours": "others"}),
        ({"max_age": math.inf}, {"neighbours": "past", "min_age": 600}),
        (
            {"min_age": np.timedelta64(2, "m")},
            {"neighbours": "past", "min_age": 120, "max_age": 3600},
        ),
        ({}, RULES[2]),
    ]:
        rows = held.match(queries, columns=COLUMNS, **changes).to_pylist()
        expected.assert_answers(rows, queries, history, **rule)


def test_added_trips_count_and_are_saved(history, queries):
    trips.write("first.msgpack", history[:100])
    trips.write("last.msgpack", history[500:])
    held = odmatch.History("first.msgpack")
    for more, end in [
        (history[100:101], 101),
        (pl.DataFrame(history[101:500]), 500),
        ("last*", 600),
    ]:
        held.add(more)
        assert len(held) == end
        rows = held.match(queries, columns=COLUMNS).to_pylist()
        expected.assert_answers(rows, queries, history[:end])
    held.save(Path("all.odm"))
    lists = odmatch.History("all.odm").match(queries, list_matches=4)["match_list"].to_pylist()
    assert lists == expected.match_lists(queries, history, 4)


def test_a_saved_history_may_grow_in_place(history):
    odmatch.History(history[:300]).save("month.odm")
    odmatch.History(["month.odm", history[300:]]).save("month.odm")
    assert len(odmatch.History("month.odm")) == len(history)


def test_saving_never_loses_trips(history):
    pq.write_table(pa.Table.from_pylist(history), "trips.parquet")
    odmatch.History(history).save("wide.odm")
    for path in ("history.msgpack", "trips.parquet", "wide.odm"):
        before = Path(path).read_bytes()
        with pytest.raises(ValueError, match=path):
            odmatch.History(path, window=3).save(f"./{path}")
        assert Path(path).read_bytes() == before


def test_saving_spares_a_file_that_was_learnt(history):
    held = odmatch.History()
    held.match("history.msgpack", learn=True)
    with pytest.raises(ValueError, match="the trips came from this file"):
        held.save("history.msgpack")


def test_a_failed_add_adds_nothing(history):
    held = odmatch.History(history[:10], strict=True)
    with pytest.raises(ValueError, match=r"trips\[1\]: record 0: eta holds -1.*strict=False"):
        held.add([history[10:], [history[0] | {"eta": -1}]])
    assert len(held) == 10


def test_adding_only_bad_trips_warns_as_adding_some_does(history):
    held, bad = odmatch.History(history[:10]), [history[10] | {"eta": 0}]
    for form in (bad, pd.DataFrame(bad)):
        with pytest.warns(odmatch.OdmatchWarning, match="record 0: eta holds 0"):
            held.add([form, history[11:13]])
    assert (len(held), held.stats["bad_history_records"]) == (14, 2)
    with pytest.raises(ValueError, match="eta holds 0"):
        held.add(bad, strict=True)
    with pytest.raises(ValueError, match="misspelt"):
        held.add(history, fields={"depart": "misspelt"})


def test_learning_sees_the_newest_trips_before_each_row(history):
    held = odmatch.History(max_trips=100)
    rows = held.match(pa.Table.from_pylist(history), learn=True, columns=COLUMNS).to_pylist()
    for number in range(0, len(history), 13):
        seen = history[max(number - 100, 0) : number]
        expected.assert_answers([rows[number]], [history[number]], seen)
    assert (len(held), held.stats["dropped_trips"]) == (100, 500)


def test_unique_holds_each_trip_once(history):
    held = odmatch.History([history, history[:50]], unique=True)
    assert (len(held), held.stats["duplicate_trips"]) == (600, 50)


def test_no_trips_still_give_columns(history, queries):
    usual = odmatch.History(history).match(queries)
    blanks = [], pa.Table.from_pylist([]), pd.DataFrame([]), pl.DataFrame([])
    for nothing in (*blanks, pa.Table.from_pylist(queries).slice(0, 0), pd.DataFrame(queries)[:0]):
        assert odmatch.History(history).match(nothing).equals(usual.slice(0, 0))
        assert set(odmatch.History(nothing).match(queries)["basis"].to_pylist()) == {"fallback"}


def test_columns_may_name_the_queries_own_fields(history, queries):
    found = odmatch.History(history).match(pl.DataFrame(queries), columns=["link_id", "eta"])
    assert found.to_pylist() == [{"link_id": q["link_id"], "eta": q["eta"]} for q in queries]


def test_fields_name_other_columns(history, queries):
    def renamed(rows):
        return pd.DataFrame(rows).rename(columns={"link_id": "path", "eta": "secs"})

    held = odmatch.History(renamed(history[:50]), fields={"link_id": "path", "eta": "secs"})
    held.add(renamed(history[50:]))
    found = held.match(renamed(queries), fields="link_id=path")
    assert found.equals(odmatch.History(history).match(queries))


def test_a_folders_names_give_columns_and_a_files_name_its_day():
    for slice_id in ("12", "__HIVE_DEFAULT_PARTITION__"):
        os.makedirs(folder := f"trips/city=x/slice_id={slice_id}")
        pq.write_table(pa.table({"link_id": [[1, 2]]}), f"{folder}/20200801.parquet")
    assert odmatch.read("trips")["depart"].to_pylist() == [trips.FIRST_DEPARTURE + 3600, None]


@pytest.mark.parametrize("write", [pq.write_table, pyarrow.feather.write_feather])
def test_an_index_that_pandas_stored_as_a_range_is_a_column(write):
    ids = pd.RangeIndex(90_000, 50_000, -2, name="order_id")
    table = pa.Table.from_pandas(pd.DataFrame({"link_id": [[1]] * len(ids)}, ids))
    write(table, "whole")
    assert odmatch.read("whole")["order_id"].to_pylist() == list(ids)
    write(table.slice(1, 2), "part")
    assert odmatch.read("part")["order_id"].to_pylist() == [None, None]


def test_bad_history_records_are_counted_and_keep_their_numbers(history, queries):
    spoilt = [trips.without(trip, "order_id") for trip in history]
    for trip in spoilt[::7]:
        trip["eta"] = None
    trips.write("spoilt.msgpack", spoilt)
    found = []
    for form in ("spoilt.msgpack", spoilt, pa.Table.from_pylist(spoilt), [[], "spoilt.msgpack"]):
        with pytest.warns(odmatch.OdmatchWarning, match="record 7.*; 86 bad records were skipped"):
            held = odmatch.History(form)
        assert (len(held), held.stats["bad_history_records"]) == (514, 86)
        found.append(held.match(queries, list_matches=2))
    assert all(answers.equals(found[0]) for answers in found)


def test_answers_outlive_their_history(history, queries):
    lists = odmatch.History(history).match(queries, list_matches=2)["match_list"].chunk(0)
    odmatch.History(queries).match(history, list_matches=2)
    lists.validate(full=True)
    assert lists.to_pylist() == expected.match_lists(queries, history, 2)
