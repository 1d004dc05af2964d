"""The defaults are those of the command: own neighbours, kinds of times and of ends, and scores."""

from datetime import datetime, timezone

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import odmatch
import towns
import trips
from towns import NEW_YORK, clock_of

LATER = trips.FIRST_DEPARTURE + 100 * trips.HOUR
NEEDS_ZONE = 'timezone="America/New_York"'


@pytest.fixture(scope="module")
def town():
    return [trips.without(trip, "order_id") for trip in towns.invent_traffic(900, 1, "zones")]


@pytest.fixture(scope="module")
def clocked(town):
    return [trip | {"depart": clock_of(trip["depart"], NEW_YORK)} for trip in town]


def test_a_trip_is_not_its_own_neighbour(town):
    held = odmatch.History(town)
    pairs = held.match_pairs(*([trip[end] for trip in town] for end in towns.ENDS))
    assert np.array_equal(held.match(town)["matches"], pairs["matches"] - 1)


def test_a_model_of_clock_times_takes_the_zone_later(clocked):
    plain, zoned = odmatch.train(clocked), odmatch.train(clocked, timezone=NEW_YORK)
    asked = towns.invent_traffic(50, 2, "zones", start=LATER)
    moment = datetime.fromtimestamp(LATER, timezone.utc)
    for ask in (
        lambda m, **how: m.estimate(asked, **how),
        lambda m, **how: m.matrix([1, 2], moment, **how),
    ):
        with pytest.raises(ValueError, match=NEEDS_ZONE):
            ask(plain)
        assert ask(plain, timezone=NEW_YORK) == ask(zoned)
    with pytest.raises(ValueError, match="before 1973"):
        zoned.matrix([1, 2], 800)


def test_a_history_remembers_its_kind_of_times(town, clocked):
    held = odmatch.History(clocked)
    held.save("saved")
    for one in (held, odmatch.History("saved")):
        with pytest.raises(ValueError, match=NEEDS_ZONE):
            one.match(town, neighbours="past")
        with pytest.raises(ValueError, match=NEEDS_ZONE):
            one.match_pairs(1, 2, depart=LATER, neighbours="past")
    for rule in ("past", "others"):
        placed = odmatch.History("saved", timezone=NEW_YORK).match(town, neighbours=rule)
        assert placed == odmatch.History(town).match(town, neighbours=rule)
    held.add(town)
    with pytest.raises(ValueError, match=NEEDS_ZONE):
        held.save("saved")


def test_a_stray_table_does_not_choose_the_ends():
    points = towns.invent(50, 1)
    held = odmatch.History([[points[0] | {"link_id": [1, 2]}], pa.Table.from_pylist(points)])
    assert (held.stats["ends"], len(held)) == ("points", 51)
    with pytest.raises(ValueError, match="the new trips have zones"):
        held.add(towns.invent(5, 1, "zones"))


def test_a_shape_beside_a_route_is_passed_over():
    assert len(odmatch.History([{"link_id": [1, 2], "eta": 60, "geometry": object()}])) == 1


@pytest.mark.parametrize("columns", ["estimate,basis", "estimate,distrusted"])
def test_score_leaves_out_what_training_would_distrust(town, columns):
    model = odmatch.train(town)
    clean = towns.invent_traffic(100, 2, "zones", start=LATER)
    raw = [clean[0] | {"eta": 2}, clean[1] | {"eta": 90_000}, *clean[2:]]
    answers = model.estimate(raw, columns=columns)
    with pytest.warns(odmatch.OdmatchWarning, match="2 of 100 trips were distrusted"):
        found = odmatch.score(raw, answers).to_pylist()[0]
    wanted = odmatch.score(clean[2:], answers.slice(2)).to_pylist()[0]
    assert found == wanted | {"rows": 100, "distrusted": 2}
    with pytest.warns(odmatch.OdmatchWarning, match="of the MAPE comes from"):
        assert odmatch.score(raw, answers, keep_distrusted=True)["trips"][0].as_py() == 100


@pytest.mark.filterwarnings("ignore:some trips depart in the model")
def test_a_zone_that_comes_with_the_queries_applies_to_a_history_of_clock_times(town, clocked):
    held, model = odmatch.History(clocked), odmatch.train(town, timezone=NEW_YORK)
    for rule in ("others", "past"):
        wanted = odmatch.History(town).match(town, neighbours=rule)["matches"]
        for asked in (town, clocked):
            for how in ({"model": model}, {"timezone": NEW_YORK}):
                assert held.match(asked, neighbours=rule, **how)["matches"] == wanted
    held.add(town, timezone=NEW_YORK)
    held.save("saved")


def test_tables_remember_clock_times(town, clocked):
    table = odmatch.read(clocked)
    pq.write_table(table, "clocked.parquet")
    wanted = odmatch.read(town)["depart"]
    for again in (table, "clocked.parquet", table.filter(table["eta"].is_valid())):
        assert odmatch.read(again, timezone=NEW_YORK)["depart"] == wanted
    with pytest.raises(ValueError, match=NEEDS_ZONE):
        odmatch.train(table).estimate(town)


def test_the_first_learnt_trip_does_not_decide_the_ends(town):
    held = odmatch.History(learn=True)
    held.match([{"link_id": [1, 2], "eta": 60}])
    assert (held.stats["ends"], held.stats["ends_settled"]) == ("links", False)
    assert held.match(town)["matches"] == odmatch.History(learn=True).match(town)["matches"]


def test_a_saved_history_in_utc_yields_to_the_model(town, clocked):
    odmatch.History(town, timezone="UTC").save("saved")
    held, asked = odmatch.History("saved"), [town[0] | {"depart": clock_of(LATER, NEW_YORK)}]
    for model, hours in ((odmatch.train(town, timezone=NEW_YORK), 0), (odmatch.train(clocked), 4)):
        found = held.match(asked, model=model, columns="depart")["depart"]
        assert found.to_pylist() == [LATER - hours * trips.HOUR]
