"""The histories and models that releases stored still open, and give their answers."""

import json
import shutil
from pathlib import Path

import pytest

import trips
from expected import assert_answers, assert_rows_agree, match_lists
from fixtures import _own_folder  # noqa: F401
from launching import ROOT, odmatch
from reference import Rule
from reference_places import Places

DATA = ROOT / "tests" / "data"
COLUMNS = "--columns order_id,estimate,basis,matches,eta_z,trajlen,spread"
ROUTES = ["history-v1.odmh", "history-v2-routes.odmh"]


def answers(queries, options, stored):
    trips.write("query.msgpack", queries)
    odmatch(f"match query.msgpack -o out.msgpack {options}", DATA / stored)
    return trips.read()


@pytest.mark.parametrize(
    ("window", "neighbours"), [(10, "all"), (4, "all"), (10, "others"), (10, "past")]
)
@pytest.mark.parametrize("stored", ROUTES)
def test_a_history_of_routes(stored, window, neighbours):
    source = trips.read(DATA / "history-v1.msgpack")
    needed = "depart" if neighbours == "past" else "eta"
    history = [{"order_id": row} | trip for row, trip in enumerate(source) if needed in trip]
    queries = [trip for trip in source if "order_id" in trip and "depart" in trip]
    options = f"--window {window} --neighbours {neighbours}"

    rows = answers(queries, f"{options} {COLUMNS} --history", stored)
    assert_answers(rows, queries, history, window=window, neighbours=neighbours)
    rows = answers(queries, f"{options} --list-matches 99 --history", stored)
    wanted = match_lists(queries, history, 99, window=window, neighbours=neighbours)
    assert [row["match_list"] for row in rows] == wanted


@pytest.mark.parametrize(
    ("name", "places"),
    [
        ("history-v2", Places("points", 300, ("driver", "weekend"), "America/New_York")),
        ("history-v2-zones", Places("zones")),
    ],
)
def test_a_history_of_two_ends(name, places):
    history = trips.read(DATA / f"{name}.msgpack")
    rows = answers(history, f"--neighbours all {COLUMNS} --history", f"{name}.odmh")
    assert_rows_agree(rows, places.answers(history, history, Rule(neighbours="all")))


@pytest.mark.parametrize("options", ["", "--neighbours past --timezone America/New_York"])
def test_a_history_of_clock_times_without_ids(options):
    source, line = DATA / "history-v3.csv", f"match {options} {COLUMNS} --history"
    found, wanted = (
        odmatch(line, held, source).stdout for held in (DATA / "history-v3.odmh", source)
    )
    assert (
        found
        == wanted
        != odmatch(f"match --neighbours all {COLUMNS} --history", source, source).stdout
    )


@pytest.mark.parametrize("stored", ROUTES)
def test_a_history_can_be_extended(stored):
    shutil.copy(DATA / stored, "saved")
    trips.write("more.msgpack", trips.invent(600, seed=1))
    odmatch("save saved more.msgpack -o saved")
    odmatch("save -o wanted", DATA / "history-v1.msgpack", "more.msgpack")
    queries = trips.read(DATA / "history-v1.msgpack") + trips.read("more.msgpack")
    found, wanted = (
        answers(queries, "--list-matches 99 --history", Path(name).absolute())
        for name in ("saved", "wanted")
    )
    assert found == wanted


@pytest.mark.parametrize("stored", ROUTES)
def test_a_trip_without_an_id_is_not_its_own_neighbour(stored):
    history = [trip for trip in trips.read(DATA / "history-v1.msgpack") if "eta" in trip]
    bare = [trip for trip in history if "order_id" not in trip]
    others, everything = (
        [row["matches"] for row in answers(bare, f"{option} --history", stored)]
        for option in ("", "--neighbours all")
    )
    assert others == [count - 1 for count in everything] != []


@pytest.mark.parametrize(
    "name",
    ["model-v1", *(f"model-v{n}{kind}" for n in (2, 3) for kind in ("", "-routes", "-zones"))],
)
def test_a_model(name):
    kept = list(map(json.loads, (DATA / f"{name}.jsonl").read_text().splitlines()))
    times = [
        time for time in ("estimate", "p10", "p50", "p90", "mean", "metres") if time in kept[0]
    ]
    rows = answers(kept, f"--columns {','.join(times)} --model", f"{name}.model")
    assert rows == [{time: pytest.approx(trip[time], rel=1e-5) for time in times} for trip in kept]
