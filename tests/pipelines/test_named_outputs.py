"""With {name} in its location, a sink writes a file for each input."""

import gzip
import os
import resource
from pathlib import Path

import pytest

import trips
from launching import OLD_OUTPUT, job, odmatch, output_of, refuse, succeed

DAYS = ["20200801", "20200802", "empty", "last.day"]


@pytest.fixture(autouse=True)
def days(history):
    parts = [history[:250], history[250:500], [], history[500:]]
    for name, part in zip(DAYS, parts, strict=True):
        trips.write(f"days/{name}.msgpack", [trips.without(trip, "order_id") for trip in part])


@pytest.mark.parametrize("more", ["", "batch-size=100 ! queue"])
def test_each_output_is_that_of_its_input_alone(more):
    rule = "neighbours=past min-age=300"
    succeed(job("days", "days", source=more, match=rule, to="out/{name}/{name}avg.msgpack"))
    assert sorted(os.listdir("out")) == DAYS
    for name in DAYS:
        alone = output_of(job(f"days/{name}.msgpack", "days", match=rule))
        assert Path(f"out/{name}/{name}avg.msgpack").read_bytes() == alone


def test_features_look_across_files():
    line = "features days --ages 1h --columns past_1h_matches --layout rows"
    odmatch(line, "-o", "{name}.csv")
    odmatch(line, "-o", "all.csv")
    assert b"".join(Path(f"{day}.csv").read_bytes() for day in DAYS) == Path("all.csv").read_bytes()


def test_a_name_loses_its_compression_and_may_be_any_bytes():
    name = os.fsdecode(b"caf\xe9")
    Path(f"{name}.msgpack.gz").write_bytes(gzip.compress(Path("history.msgpack").read_bytes()))
    odmatch("match --history days --neighbours past -o out/{name}.csv --", f"{name}.msgpack.gz")
    assert os.listdir("out") == [f"{name}.csv"]


@pytest.mark.parametrize("name", ["...msgpack", "..msgpack", "...msgpack.gz", ".gz", "-.msgpack"])
def test_a_name_never_leaves_the_folder(name):
    Path(name).write_bytes(Path("history.msgpack").read_bytes())
    odmatch(f"match ./{name} --history days --neighbours past -o out/{{name}}/eta.csv")
    assert list(Path().rglob("eta.csv")) == [Path("out", name, "eta.csv")]


@pytest.mark.parametrize("threads", [1, 8])
def test_a_bad_input_leaves_the_outputs_before_it(threads):
    Path("days/last.day.msgpack").write_bytes(Path("history.msgpack").read_bytes()[:-9])
    line = f"match days --history history.msgpack --threads {threads} -o out/{{name}}.msgpack"
    odmatch(line, status=1)
    assert [len(trips.read(path)) for path in sorted(Path("out").iterdir())] == [250, 250, 0]


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))


@pytest.mark.parametrize("threads", [1, 8])
def test_no_output_is_replaced_after_one_that_fails(threads, history):
    for name in "abcdef":
        trips.write(f"more/{name}.msgpack", history[: 500 if name == "b" else 5])
        Path(f"{name}.csv").write_bytes(OLD_OUTPUT)
    line = f"features more --ages 1h --threads {threads} -o {{name}}.csv"
    assert "b.csv: cannot be written" in odmatch(line, status=1, preexec_fn=limit_files).stderr
    assert [name for name in "abcdef" if Path(f"{name}.csv").read_bytes() != OLD_OUTPUT] == ["a"]


def test_a_failure_does_not_wait_for_the_next_input():
    os.mkfifo("silent")
    line = "match history.msgpack silent --history history.msgpack -o {name}.csv"
    with open("silent", "r+b", buffering=0):
        said = odmatch(line, status=1, preexec_fn=limit_files).stderr
    assert "history.csv: cannot be written" in said


@pytest.mark.parametrize(
    ("source", "location", "cause"),
    [
        ("msgpacksrc location={days,days/empty.msgpack}", "{name}", "have the same {name}"),
        ("msgpacksrc location=-", "{name}", "standard input has no name"),
        ("triptestsrc trips=3", "{name}", "these rows come from no file"),
        ("msgpacksrc location=days", "days/{name}.msgpack", "the output is also an input"),
        ("msgpacksrc location=days", "{name}.xlsx", "a .xlsx file cannot be written"),
    ],
)
def test_refusals(source, location, cause):
    before = Path("days/20200801.msgpack").read_bytes()
    assert cause in refuse(f"{source} ! msgpacksink location={location}")
    assert Path("days/20200801.msgpack").read_bytes() == before
