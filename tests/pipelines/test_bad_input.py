"""Bad input gives one clear error and leaves the old output, or a warning and every row."""

import resource
from pathlib import Path

import msgpack
import pytest

import trips
from expected import COLUMNS, assert_answers
from launching import job, launch, refuse, succeed

pytestmark = pytest.mark.usefixtures("history", "queries")

either_input = pytest.mark.parametrize("role", ["query", "history"])


def offset_of(number, records):
    header = msgpack.Packer().pack_array_header(len(records))
    return len(header) + len(trips.pack_stream(records[:number]))


def overwrite(data, place, new):
    return data[:place] + new + data[place + len(new) :]


# Each takes a good file and the offset of its record 100.
DAMAGE = {
    "cut in a record": (lambda data, at: data[: at + 5], "truncated"),
    "cut between records": (lambda data, at: data[:at], "truncated"),
    "invalid byte": (lambda data, at: overwrite(data, at + 1, b"\xc1"), "damaged"),
}


@either_input
@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_named_with_its_place(history, role, damage):
    spoil, cause = DAMAGE[damage]
    offset = offset_of(100, history)
    Path("bad").write_bytes(spoil(msgpack.packb(history), offset))
    error = refuse(job(**{role: "bad"}))
    assert error.startswith(f"bad: record 100 (byte {offset:,}): ")
    assert cause in error


@either_input
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        pytest.param(lambda data: data + b"hello", "other data", id="text after"),
        pytest.param(lambda data: trips.compress(data)[:-9], "truncated", id="cut zstd"),
        pytest.param(
            lambda data: overwrite(trips.compress(data), 4, b"\xff" * 64), "zstd", id="bad zstd"
        ),
        pytest.param(lambda _: b"<html>Not found</html>", "MessagePack", id="web page"),
    ],
)
def test_an_unreadable_file_is_named(history, role, spoil, cause):
    Path("bad").write_bytes(spoil(msgpack.packb(history)))
    error = refuse(job(**{role: "bad"}))
    assert error.startswith("bad: ")
    assert cause in error


@either_input
@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("absent", "absent: cannot be opened"),
        ("absent*", "absent*: matches no files"),
        ("{history.msgpack,absent}", "absent: cannot be opened"),
        ("empty", "empty: matches no files"),
    ],
)
def test_missing_input_is_named(role, location, message):
    Path("empty").mkdir()
    assert refuse(job(**{role: location})).startswith(message)


def test_a_bad_last_file_spoils_the_whole_output(device):
    Path("bad").write_bytes(Path("query.msgpack").read_bytes()[:-1])
    pipeline = job("{query.msgpack,bad}", source="batch-size=7", match=f"device={device}")
    assert refuse(pipeline).startswith("bad: record 199 ")


def test_a_bad_history_is_an_error_even_without_queries():
    Path("bad").write_bytes(b"\x91")
    error = refuse(
        "triptestsrc trips=0 ! odmatchgpu history=bad ! msgpacksink location=out.msgpack"
    )
    assert "truncated" in error


def test_an_unknown_column_lists_the_known_ones(device):
    error = refuse(job(match=f"device={device}", sink="columns=order_id,estimat"))
    assert "no column 'estimat'" in error
    assert "estimate" in error


@pytest.mark.parametrize(
    ("rest", "element"),
    [
        ("etareduce ! msgpacksink", "odmatchgpu"),
        ("odmatchgpu history=history.msgpack ! msgpacksink columns=eta_z", "etareduce"),
    ],
)
def test_a_missing_column_names_the_element_that_adds_it(rest, element):
    error = refuse(f"msgpacksrc location=query.msgpack ! {rest} location=out.msgpack")
    assert f"put {element} before" in error


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


@pytest.mark.parametrize(
    "pipeline",
    [
        pytest.param(job(), id="at the end"),
        pytest.param(
            "triptestsrc ! odmatchgpu history=history.msgpack ! msgpacksink location=out.msgpack",
            id="in an endless stream",
        ),
        pytest.param(
            "triptestsrc trips=0 ! odmatchgpu history=history.msgpack save-history=out.msgpack "
            "! fakesink",
            id="saving a history",
        ),
    ],
)
def test_running_out_of_room_keeps_the_old_file(pipeline):
    error = refuse(pipeline, preexec_fn=limit_file_size)
    assert error.startswith("out.msgpack: cannot be written")
    assert "free some space" in error


def test_a_full_device_is_an_error():
    assert "No space left on device" in refuse(job(to="/dev/full"))


def test_an_output_in_a_missing_folder_is_an_error():
    assert refuse(job(to="absent/out")).startswith("absent/out: cannot be written")


@either_input
def test_an_input_is_never_written_over(role):
    path = Path(f"{role}.msgpack")
    before = path.read_bytes()
    assert "also an input" in refuse(job(to=path))
    assert path.read_bytes() == before


@either_input
def test_an_empty_day_is_a_warning(queries, history, role, device):
    Path("empty").write_bytes(b"\x90")
    outcome = succeed(job(**{role: "empty"}, match=f"device={device}", sink=COLUMNS))
    assert outcome.warnings == ["empty: the input is empty: it holds no trips"]
    assert_answers(trips.read(), *(([], history) if role == "query" else (queries, [])))


WRONG_TYPES = [
    ("link_id", [1, 3.5], "link_id holds 3.5, which is not an id"),
    ("link_id", [], "link_id is an empty list"),
    ("eta", "soon", "eta holds"),
    ("eta", -4, "eta holds -4"),
]


@pytest.mark.parametrize(("field", "value", "cause"), WRONG_TYPES)
def test_a_bad_history_record_is_named_and_skipped(queries, history, field, value, cause):
    records = [*history[:7], history[0] | {field: value}, *history[7:]]
    trips.write("history.msgpack", records)
    message = f"history.msgpack: record 7 (byte {offset_of(7, records):,}): {cause}"
    (warning,) = succeed(job(sink=COLUMNS)).warnings
    assert warning.startswith(message)
    assert_answers(trips.read(), queries, history)
    assert refuse(job(match="strict=true")).startswith(message)


def test_a_bad_query_is_named_and_keeps_its_row(queries, history, device):
    queries[7]["link_id"] = [1, 3.5]
    trips.write("query.msgpack", queries)
    message = f"query.msgpack: record 7 (byte {offset_of(7, queries):,}): link_id holds 3.5"
    (warning,) = succeed(job(match=f"device={device}", sink=COLUMNS)).warnings
    assert warning.startswith(message)
    rows = trips.read()
    row, query = rows.pop(7), queries.pop(7)
    assert (row["order_id"], row["basis"], row["estimate"]) == (query["order_id"], "none", None)
    assert_answers(rows, queries, history)
    assert refuse(job(source="strict=true", match=f"device={device}")).startswith(message)


@either_input
def test_past_refuses_trips_that_all_lack_a_depart(history, role):
    trips.write("lacking", [trips.without(trip, "depart") for trip in history])
    error = refuse(job(**{role: "lacking"}, match="neighbours=past"))
    assert "depart, which neighbours=past needs" in error


@pytest.mark.parametrize(
    ("element", "setting", "message"),
    [
        ("source", "batch-size=-1", "batch-size=-1 is out of range"),
        ("source", "threads=-1", "threads=-1 is out of range"),
        ("source", "fields=speed=v", "'speed=v' is not FIELD=KEY"),
        ("source", "fields=eta=secs", "no record has the key 'secs'"),
        ("match", "window=0", "window=0 is out of range; use 1 to 32"),
        ("match", "window=33", "window=33 is out of range; use 1 to 32"),
        ("match", "list-matches=-1", "list-matches=-1 is out of range"),
        ("match", "threads=1000000", "threads=1000000 is out of range"),
        ("match", "device=tpu", "device=tpu is unknown"),
        ("match", "device=cuda:-1", "device=cuda:-1 is unknown"),
        ("match", "min-age=60", "set neighbours=past"),
        ("match", "neighbours=others max-age=60", "set neighbours=past"),
        ("match", "neighbours=past min-age=-1", "min-age is out of range"),
        ("match", "neighbours=past min-age=60 max-age=59", "max-age is less than min-age"),
        ("match", "neighbours=past min-age=inf", "min-age is out of range"),
        ("match", "neighbours=past max-age=nan", "no number"),
        ("reduce", "eta-mean=nan", "use finite numbers"),
        ("reduce", "min-matches=0", "min-matches=0 is out of range"),
        ("reduce", "eta-std=0", "eta-std"),
        ("reduce", "simple-std=-1", "simple-std"),
        ("reduce", "prefix=a,b", "prefix cannot start a column's name"),
        ("sink", "columns=eta,eta", "repeated name"),
    ],
)
def test_a_wrong_setting_is_refused(element, setting, message):
    assert message in refuse(job(**{element: setting}))


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("triptestsrc trips=-2 ! fakesink", "trips=-2 is out of range"),
        ("triptestsrc trips=1 rate=-1 ! fakesink", "rate is out of range"),
        ("msgpacksrc ! fakesink", "set location"),
        ("triptestsrc trips=1 ! odmatchgpu ! fakesink", "set history"),
        ("triptestsrc trips=1 ! msgpacksink", "set location"),
    ],
)
def test_an_element_that_cannot_start_says_why(pipeline, message):
    assert message in refuse(pipeline)


FOREIGN_FAULT = "identity error-after=1 ! fakesink"


@pytest.mark.parametrize(
    "pipeline",
    [
        job(history="bad"),
        job(sink="columns=absent"),
        "msgpacksrc location=bad ! fakesink",
        "msgpacksrc location=query.msgpack ! etareduce ! fakesink",
        "msgpacksrc location=query.msgpack ! odmatchgpu history=bad ! fakesink",
        "filesrc location=bad ! tripparse ! fakesink",
        f"msgpacksrc location=query.msgpack ! {FOREIGN_FAULT}",
        f"msgpacksrc location=query.msgpack ! odmatchgpu history=history.msgpack ! {FOREIGN_FAULT}",
    ],
)
def test_an_error_ends_the_run_however_early_it_comes(pipeline, build_folder):
    """gst-launch-1.0 misses an error from before its main loop."""
    Path("bad").write_bytes(b"\x91")
    late_loop = build_folder / "tests" / "support" / "liblate-loop.so"
    outcome = launch(pipeline, env={"LD_PRELOAD": str(late_loop)})
    assert "LD_PRELOAD" not in outcome.stderr
    assert outcome.status > 0
    assert len(outcome.errors) == (2 if FOREIGN_FAULT in pipeline else 1)
