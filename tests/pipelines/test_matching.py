"""What the matcher and the estimator do with their properties."""

import math

import pytest

import trips
from expected import COLUMNS, assert_answers, match_lists
from launching import job, output_of, refuse, succeed

pytestmark = pytest.mark.usefixtures("history", "queries")


def column(name):
    return [row[name] for row in trips.read()]


def test_a_case_worked_out_on_paper(device):
    history = [
        {"link_id": [0, 0, 5, 9], "eta": 100},  # counts once, though link 0 repeats
        {"link_id": [1, 0, 9, 2], "eta": 400},
        {"link_id": [1, 2, 0, 9], "eta": 999},  # starts outside the window
        {"link_id": [7], "eta": 50},  # its padding is not link 0
    ]
    routes = [[0, 9], [7], [0, 7], []]
    trips.write("history.msgpack", history)
    trips.write("query.msgpack", [{"link_id": route, "simple_eta": 60} for route in routes])
    succeed(job(match=f"window=2 device={device}", sink=COLUMNS))
    assert column("order_id") == [0, 1, 2, 3]
    assert column("matches")[:3] == [2, 1, 0]
    assert column("basis") == ["neighbours", "fallback", "fallback", "none"]
    assert column("estimate") == [pytest.approx(200), 60, 60, None]
    assert column("spread") == [pytest.approx(math.log(2)), None, None, None]


def test_spread_is_right_where_64_bit_squares_would_overflow(device):
    history = [{"link_id": [1, 2], "eta": 80_000 + 7 * number} for number in range(20_000)]
    queries = [{"order_id": 1, "link_id": [1, 2], "simple_eta": 60}]
    trips.write("history.msgpack", history)
    trips.write("query.msgpack", queries)
    succeed(job(match=f"device={device}", sink=COLUMNS))
    assert_answers(trips.read(), queries, history)


def test_min_matches_chooses_the_basis():
    succeed(job(reduce="min-matches=5"))
    assert {4, 5} <= set(column("matches"))
    assert column("basis") == ["neighbours" if n >= 5 else "fallback" for n in column("matches")]


def test_the_constants_scale_eta_z():
    succeed(job(reduce="eta-mean=1 eta-std=2 simple-mean=3 simple-std=4"))
    assert set(column("basis")) == {"neighbours", "fallback"}
    for row in trips.read():
        mean, std = (1, 2) if row["basis"] == "neighbours" else (3, 4)
        assert row["eta_z"] == pytest.approx((math.log(row["estimate"]) - mean) / std)


def test_prefixes_give_features_side_by_side(queries, history, device):
    match = f"odmatchgpu history=history.msgpack device={device} neighbours=past"
    names = COLUMNS.split(",")[1:]
    columns = ",".join(prefix + name for prefix in ("hour_", "day_") for name in names)
    succeed(
        f"msgpacksrc location=query.msgpack ! {match} max-age=3600 ! etareduce prefix=hour_ "
        f"! {match} max-age=86400 ! etareduce prefix=day_ "
        f"! msgpacksink location=out.msgpack columns=order_id,{columns}"
    )
    assert column("hour_matches") != column("day_matches")
    for prefix, max_age in [("hour_", 3600), ("day_", 86400)]:
        rows = [{key.removeprefix(prefix): row[key] for key in row} for row in trips.read()]
        assert_answers(rows, queries, history, neighbours="past", max_age=max_age)


@pytest.mark.parametrize("difference", ["window=9", "neighbours=all", "list-matches=3"])
def test_matchers_in_a_row_need_equal_rules(difference):
    error = refuse(job(match=f"! odmatchgpu history=history.msgpack {difference}"))
    assert "equal rules" in error
    assert difference in error


@pytest.mark.parametrize(
    ("window", "neighbours", "most"), [(10, "all", 3), (1, "all", 1), (32, "past", 1000)]
)
def test_match_list_holds_the_last_matches(queries, history, device, window, neighbours, most):
    succeed(
        job(match=f"window={window} neighbours={neighbours} list-matches={most} device={device}")
    )
    wanted = match_lists(queries, history, most, window=window, neighbours=neighbours)
    assert any(wanted)
    assert column("match_list") == wanted


def test_match_list_goes_on_through_a_chain(history, device):
    # Without ids, trips are named by their row numbers, which must go on too.
    history = [trips.without(trip, "order_id") for trip in history]
    trips.write("parts/1", history[:450])
    trips.write("parts/2", history[450:])
    rule = f"list-matches=4 device={device}"
    chained = job(history="parts/1", match=f"{rule} ! odmatchgpu history=parts/2 {rule}")
    assert output_of(chained) == output_of(job(history="parts", match="list-matches=4 device=cpu"))


def test_a_trip_that_matches_itself_is_warned_of_once(device):
    outcome = succeed(
        job("history.msgpack", source="batch-size=10", match=f"neighbours=all device={device}")
    )
    (warning,) = outcome.warnings
    assert "matched itself" in warning
    assert "neighbours=others" in warning


@pytest.mark.parametrize(
    ("query", "neighbours"), [("query", "all"), ("history", "others"), ("history", "past")]
)
def test_no_leak_means_no_warning(query, neighbours, device):
    pipeline = job(f"{query}.msgpack", match=f"neighbours={neighbours} device={device}")
    assert succeed(pipeline).warnings == []


def test_unrelated_link_ids_are_warned_of(device):
    trips.write("query.msgpack", [{"link_id": [987_654, 987_655], "simple_eta": 60}])
    (warning,) = succeed(job(match=f"device={device}")).warnings
    assert "same link ids" in warning


def test_stats_count_the_job(queries, history, device):
    trips.write("history.msgpack", [*history, {"link_id": [1]}, {"eta": 5}])
    trips.write("query.msgpack", [*queries, {"link_id": []}])
    stats = succeed("-m " + job(match=f"device={device}")).stats
    assert stats["device"] == {"cpu": "cpu", "cuda": "cuda:0"}[device]
    assert stats["reason"] == f"device={device} was set"
    assert (stats["history-trips"], stats["bad-history-records"]) == (len(history), 2)
    assert (stats["rows"], stats["bad-rows"]) == (len(queries) + 1, 1)
    assert stats["matched-rows"] == sum(map(bool, column("matches")))


def test_a_leak_inside_a_hot_spot_is_warned_of(device):
    hot = [{"order_id": number, "eta": 60, "link_id": [1, 5, 2]} for number in range(20_000)]
    trips.write("history.msgpack", hot)
    trips.write("query.msgpack", hot[10_000:10_001])
    (warning,) = succeed(job(match=f"neighbours=all device={device}")).warnings
    assert "matched itself" in warning


def test_a_run_hides_all_of_an_earlier_one_with_its_prefix():
    plain = output_of(job())
    listed_first = "list-matches=2 window=1 ! etareduce ! odmatchgpu history=history.msgpack"
    assert output_of(job(match=listed_first)) == plain
