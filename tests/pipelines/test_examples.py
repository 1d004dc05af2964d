"""The demo and the examples do what they say."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest

import reference
import trips
from expected import TOLERANCE, match_lists
from launching import BUILD, ROOT, job, launch, run_program, succeed
from test_install import installed, printed_by  # noqa: F401

EXAMPLES = ROOT / "pipelines" / "examples"
DEMO = ROOT / "pipelines" / "demo"


@pytest.mark.usefixtures("build_folder")
def test_the_demo(queries, history):
    """One test, since every run writes the same file."""
    invented = run_program([DEMO])
    assert invented.status == 0, invented.stderr
    for line in (
        r" +\d+ +[\d.]+ +neighbours ",
        "Device: (cpu|cuda)",
        r"Rate: +[\d,]+ queries",
        r"model +[\d,]+ +[\d.]+",
        r"  \S+ serve --model",
    ):
        assert re.search(f"^{line}", invented.stdout.decode(), re.MULTILINE)
    assert not re.search(r"^(odmatch: )?warning", invented.stderr, re.MULTILINE | re.IGNORECASE)
    report = invented.stdout.decode()
    assert 77 <= float(re.search(r"p10 to p90: ([\d.]+)%", report)[1]) <= 83
    errors = dict(re.findall(r"^(model|planner) +[\d,]+ +([\d.]+)", report, re.MULTILINE))
    assert float(errors["model"]) < float(errors["planner"]) - 1

    trips.write("my days/1", history)
    trips.write("my days/2", [])
    own = run_program([DEMO, "query.msgpack", "my days/*"])
    assert own.status == 0, own.stderr
    assert str(queries[0]["order_id"]) in own.stdout.decode()
    assert "my days/2: the input is empty" in own.stderr
    succeed(job())
    assert trips.read(BUILD / "demo" / "eta.msgpack") == trips.read()

    failed = run_program([DEMO, "query.msgpack", "absent"])
    assert failed.status > 0
    assert "absent: cannot be opened" in failed.stderr
    assert b"Rate" not in failed.stdout


def test_the_demo_wants_both_files_or_neither():
    outcome = run_program([DEMO, "query.msgpack"])
    assert (outcome.status, outcome.stderr[:6]) == (2, "usage:")


def test_daily_features_writes_two_files_a_day(history):
    days = {"20200801": history[:250], "20200802": history[250:]}
    for name, day in days.items():
        trips.write(f"my days/{name}.msgpack", day)
    arguments = ["my days", "features", "neighbours=past", "window=20", *Path("my days").iterdir()]
    outcome = run_program([EXAMPLES / "daily-features", *arguments])
    assert outcome.status == 0, outcome.stderr
    assert len(os.listdir("features")) == 2 * len(days)
    for name, day in days.items():
        answers = list(reference.answers(day, history, reference.Rule(20, "past")))
        averages = [[pytest.approx(answer["eta_z"], abs=TOLERANCE)] for answer in answers]
        assert trips.read(f"features/{name}.avg.msgpack") == averages
        assert trips.read(f"features/{name}.trajlen.msgpack") == [[a["trajlen"]] for a in answers]


@pytest.mark.usefixtures("history", "queries")
@pytest.mark.parametrize(
    ("days", "message"),
    [(["absent", "query.msgpack"], "absent: cannot be"), (["a/day", "b/day"], "would both write")],
)
def test_daily_features_stops_at_a_mistake(days, message):
    outcome = run_program([EXAMPLES / "daily-features", "history.msgpack", "features", *days])
    assert outcome.status > 0
    assert message in outcome.stderr
    assert list(Path().glob("features/*")) == []


@pytest.mark.parametrize(("window", "arguments"), [(10, []), (3, ["3"])])
def test_match_masks_gives_zeros_where_nothing_matched(queries, history, window, arguments):
    trips.write("query.msgpack", [*queries, {"link_id": []}])
    succeed(job(match=f"list-matches=1000 window={window}"))
    outcome = run_program([sys.executable, EXAMPLES / "match_masks.py", "out.msgpack", *arguments])
    lists = [*match_lists(queries, history, 1000, window=window), []]
    assert lists.count([]) > 1
    assert [json.loads(line) for line in outcome.stdout.splitlines()] == [
        [match["mask"] for match in matches] if matches else [[0] * 2 * window] for matches in lists
    ]


@pytest.fixture
def embed(build_folder):
    program = build_folder / "pipelines" / "examples" / "embed"
    if not program.exists():
        pytest.skip("gstreamer-app-1.0 was not found, so embed was not built")
    return program


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        ("1 3 60", "200.0 seconds, with 2 matches"),
        ("8 9 60", "60.0 seconds, with 0 matches"),
        ("8 9 0", "no estimate"),
    ],
)
def test_embed_answers_a_query(embed, arguments, printed):
    trips.write("history", [{"link_id": [1, 2, 3], "eta": eta} for eta in (100, 400)])
    outcome = run_program([embed, "history", *arguments.split()])
    assert (outcome.status, outcome.stdout.decode()) == (0, printed + "\n"), outcome.stderr


@pytest.mark.parametrize(
    ("history", "cause"), [("absent", "cannot be opened"), ("cut", "truncated")]
)
def test_embed_reports_a_bad_history(embed, history, cause):
    Path("cut").write_bytes(b"\x91")
    outcome = run_program([embed, history, "1", "3", "60"])
    assert outcome.status == 1
    assert cause in outcome.stderr


def test_a_third_party_element_adds_a_column(installed, queries, history):  # noqa: F811
    source = EXAMPLES / "gsttripspeed.c"
    assert len(source.read_text().splitlines()) < 100
    description, prefix = installed("odmatch.pc"), installed("include/odmatch.h").parents[1]
    description.write_text(re.sub(r"^prefix=.*", f"prefix={prefix}", description.read_text()))
    search = {"PKG_CONFIG_PATH": str(description.parent)}
    flags = printed_by(
        "pkg-config", "--cflags", "--libs", "odmatch", "gstreamer-base-1.0", env=search
    )
    Path("own").mkdir()
    plugin = Path("own/libgsttripspeed.so").resolve()
    printed_by("cc", "-shared", "-fPIC", source, "-o", plugin, *shlex.split(flags))
    env = {
        "GST_PLUGIN_PATH": f"{installed('libgstodmatch.so').parent}:{plugin.parent}",
        "LD_LIBRARY_PATH": str(installed("libodmatch.so").parent),
        "GST_REGISTRY": str(Path("registry").resolve()),
    }
    printed_by("gst-inspect-1.0", "tripspeed", env=env | {"G_DEBUG": ""})

    trips.write("query.msgpack", [*queries, trips.without(queries[0], "dist"), {"dist": 5}])
    succeed(job(reduce="! tripspeed", sink="columns=speed"), env=env)
    answers = reference.answers(queries, history)
    speeds = [trip["dist"] / row["estimate"] for trip, row in zip(queries, answers, strict=True)]
    assert [row["speed"] for row in trips.read()] == pytest.approx([*speeds, None, None])
    early = launch("msgpacksrc location=query.msgpack ! tripspeed ! fakesink", env=env)
    assert "etareduce" in early.errors[0]
