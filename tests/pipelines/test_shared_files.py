"""Elements that meet at one file, and histories that hold a trip twice."""

from pathlib import Path

import pytest

import trips
from launching import job, launch, refuse, succeed

pytestmark = pytest.mark.usefixtures("history", "queries")

SOURCE = "msgpacksrc location=query.msgpack"
MATCH = "odmatchgpu history=history.msgpack"


def save(history, to, rule=""):
    return f"triptestsrc trips=0 ! odmatchgpu history={history} save-history={to} {rule} ! fakesink"


@pytest.mark.parametrize(
    "pipeline",
    [
        f"{SOURCE} ! tee name=t ! msgpacksink location=history.msgpack t. ! {MATCH} ! fakesink",
        f"{SOURCE} ! odmatchgpu history=query.msgpack save-history=history.msgpack"
        f" ! {MATCH} ! fakesink",
        f"concat name=c ! msgpacksink location=./history.msgpack atomic=false {SOURCE} ! c."
        " msgpacksrc location=history.msgpack ! c.",
    ],
)
def test_no_branch_writes_over_the_input_of_another(pipeline, history):
    assert "also an input" in refuse(pipeline)
    assert trips.read("history.msgpack") == history


@pytest.mark.parametrize("name", ["out.msgpack", "new"])
def test_two_elements_cannot_write_one_file(name):
    sinks = f"tee name=t ! msgpacksink location={name} t. ! msgpacksink location=./{name}"
    assert "two elements would write" in refuse(f"{SOURCE} ! {sinks}")
    assert "two elements would write" in refuse(job(match=f"save-history={name}", to=name))


def test_two_elements_cannot_read_standard_input():
    outcome = launch(job("-", "-"), stdin=Path("history.msgpack").read_bytes())
    assert outcome.status > 0
    assert "two elements would read standard input" in outcome.errors[0]


def test_a_funnel_publishes_whichever_input_ends_last(queries):
    trips.write("few", queries[:10])
    pipeline = (
        f"funnel name=f ! {MATCH} ! etareduce ! msgpacksink location=out.msgpack"
        f" {SOURCE} batch-size=5 ! f. msgpacksrc location=few batch-size=1 ! f."
    )
    for _ in range(25):
        assert succeed(pipeline).warnings == []
        assert len(trips.read()) == len(queries) + 10
        Path("out.msgpack").unlink()


@pytest.mark.parametrize(
    "inputs",
    ["history.msgpack,saved", "saved,history.msgpack", "history.msgpack,./history.msgpack"],
)
def test_trips_that_count_twice_are_warned_of(inputs):
    succeed(save("history.msgpack", "saved"))
    (warning,) = succeed(job(history=f"{{{inputs}}}")).warnings
    assert "count twice" in warning


def test_a_day_that_is_added_again_is_warned_of():
    succeed(save("history.msgpack", "saved"))
    assert succeed(save("{saved,query.msgpack}", "saved")).warnings == []
    (warning,) = succeed(save("{saved,query.msgpack}", "saved")).warnings
    assert warning.startswith("query.msgpack: holds trips that an earlier input holds too")


@pytest.mark.parametrize(
    ("rule", "cause"),
    [("", "shrink its window from 12 to 10"), ("window=12 neighbours=past", "lose 1 trips")],
)
def test_saving_over_a_saved_history_loses_nothing(rule, cause, history):
    trips.write("raw", [*history, {"eta": 60, "link_id": [1, 2]}])
    succeed(save("raw", "saved", "window=12"))
    before = Path("saved").read_bytes()
    assert cause in refuse(save("saved", "saved", rule))
    assert Path("saved").read_bytes() == before
