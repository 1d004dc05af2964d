"""odmatch match and save give what the pipelines give, and refuse what is wrong."""

import json
import os
import re
import select
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import trips
from expected import COLUMNS, assert_answers
from launching import (
    COMMAND,
    OLD_OUTPUT,
    ROOT,
    TIMEOUT,
    job,
    odmatch,
    output_of,
    run_program,
    running,
)

pytestmark = pytest.mark.usefixtures("history", "queries")

MATCH = "match query.msgpack --history history.msgpack"


def old_output_for(line):
    """A saved history and a model replace only their own kind."""
    name = {"save": "history-v1.odmh", "train": "model-v1.model"}.get(line.partition(" ")[0])
    return (ROOT / "tests" / "data" / name).read_bytes() if name else OLD_OUTPUT


def rows_in(printed):
    return [json.loads(line) for line in printed.splitlines()]


def written_by(line, *more, to="out.msgpack", **options):
    outcome = odmatch(line, *more, "-o", to, **options)
    assert (outcome.stdout, outcome.stderr) == (b"", "")
    data = Path(to).read_bytes()
    Path(to).unlink()
    return data


def test_a_pipe_gets_json_lines_and_nothing_else(queries, history):
    outcome = odmatch(f"{MATCH} --{COLUMNS}")
    assert_answers(rows_in(outcome.stdout), queries, history)
    assert outcome.stderr == ""
    assert odmatch(f"{MATCH} --{COLUMNS} -o -").stdout == outcome.stdout


@pytest.mark.parametrize(
    ("options", "properties"),
    [
        ("", {}),
        ("--window 010 --list-matches=2", {"match": "window=10 list-matches=2"}),
        ("--neighbours past --max-age 1.8e3", {"match": "neighbours=past max-age=1800"}),
        ("--neighbours past --max-age -1 --strict", {"match": "neighbours=past"}),
        ("--min-matches 5 --prefix a_", {"reduce": "min-matches=5 prefix=a_"}),
        ("--columns eta_z --layout rows", {"sink": "columns=eta_z layout=rows"}),
        ("--format csv --atomic=false --batch-size 7 --threads 1", {"sink": "format=csv"}),
    ],
)
def test_options_are_properties(options, properties):
    assert written_by(f"{MATCH} {options}") == output_of(job(**properties))


def test_learning_needs_no_history():
    pipeline = job(match="learn=true max-trips=50").replace("history=history.msgpack", "")
    assert written_by("match query.msgpack --learn --max-trips 50") == output_of(pipeline)
    assert any(row["matches"] for row in trips.read())


def test_every_property_is_an_option():
    offered = set(re.findall(r"^  (?:-\w, )?--([\w-]+)", odmatch("match -h").stdout.decode(), re.M))
    for element in ("odmatchgpu", "etareduce"):
        page = run_program(["gst-inspect-1.0", element]).stdout.decode()
        found = set(re.findall(r"^  ([\w-]+) *: .*\n +flags: readable, writable", page, re.M))
        assert len(found) > 5
        assert found - offered <= {"name", "parent", "qos"}


def test_several_files_are_read_in_the_order_given(queries, history):
    names = ["z", "a,b", "{c}", "d[1]*,\\", "e f"]
    for number, name in enumerate(names):
        trips.write(f"q/{name}", queries[40 * number :][:40])
    for name, part in {"h/1": history[:100], "h/2": history[100:300], "3": history[300:]}.items():
        trips.write(name, part)
    paths = [f"q/{name}" for name in names]
    outcome = odmatch(f"match --{COLUMNS} --history 'h/{{1,2}}' --history 3", *paths)
    assert_answers(rows_in(outcome.stdout), queries, history)


def test_a_glob_that_the_shell_has_expanded_after_history_is_noticed(history):
    for name in ("h/1", "h/2"):
        trips.write(name, history)
    assert "'h/2' follows" in odmatch("match query.msgpack --history h/1 h/2", status=2).stderr
    assert "'h/2' is read as queries" in odmatch("match --history h/1 h/2 query.msgpack").stderr
    assert odmatch("match --history h/1 query.msgpack query.msgpack").stderr == ""


def test_such_a_glob_is_noticed_in_the_current_folder_too(history):
    for name in ("0809.msgpack", "0810.msgpack"):
        trips.write(name, history)
    outcome = odmatch("match --history 0809.msgpack 0810.msgpack query.msgpack")
    assert "'0810.msgpack' is read as queries" in outcome.stderr
    assert odmatch("match --history 0809.msgpack query.msgpack query.msgpack").stderr == ""


def test_what_only_looks_like_a_mistake_runs():
    wanted = odmatch(MATCH).stdout
    assert odmatch(f"{MATCH} --window 10 --window=010 -q -q").stdout == wanted
    for name in ("false", "window=3"):
        shutil.copy("query.msgpack", name)
        assert odmatch("match --history history.msgpack --strict", name).stdout == wanted
    for option, name in (("-oout", "out"), ("--output=--out", "--out")):
        odmatch(f"{MATCH} --format jsonl {option}")
        assert Path(name).read_bytes() == wanted


def test_a_list_never_takes_in_a_file_that_was_not_named():
    for name in ("a,b", "a-b"):
        shutil.copy("query.msgpack", name)
    assert "ambiguous" in odmatch(f"{MATCH} --quiet a,b", status=2).stderr


def test_either_side_may_be_standard_input(queries, history):
    wanted = odmatch(MATCH).stdout
    for line, given in (
        ("- --history history.msgpack", queries),
        ("query.msgpack --history -", history),
    ):
        assert odmatch(f"match {line}", stdin=trips.pack_stream(given)).stdout == wanted


def test_a_live_query_is_answered_before_the_input_ends(queries):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with running([COMMAND, "match", "-", "--history", "history.msgpack"], **pipes) as process:
        process.stdin.write(trips.pack_stream(queries[:1]))
        assert select.select([process.stdout], [], [], TIMEOUT)[0]
        assert json.loads(process.stdout.readline())["order_id"] == queries[0]["order_id"]
        process.stdin.close()
        assert process.wait(TIMEOUT) == 0


def test_the_two_sides_may_have_their_own_keys(queries, history):
    wanted = odmatch(MATCH).stdout
    trips.write("history.msgpack", [{"path": t["link_id"], "secs": t["eta"]} for t in history])
    trips.write(
        "query.msgpack", [trips.without(q, "link_id") | {"path": q["link_id"]} for q in queries]
    )
    for options in (
        "--fields link_id=path --history-fields link_id=path,eta=secs",
        "--query-fields link_id=path --fields link_id=path,eta=secs",
    ):
        assert odmatch(f"{MATCH} {options}").stdout == wanted


def test_warnings_go_to_standard_error(queries):
    trips.write("query.msgpack", [*queries, {"link_id": [3.5]}])
    outcome = odmatch(f"{MATCH} --quiet")
    assert len(rows_in(outcome.stdout)) == len(queries) + 1
    assert re.fullmatch(r"odmatch: warning: query.msgpack: record 200 .*3\.5.*\n", outcome.stderr)
    assert "record 200" in odmatch(f"{MATCH} --strict", status=1).stderr


def test_save_writes_what_the_element_writes_and_can_add_to_it(queries, history):
    trips.write("1", history[:250])
    trips.write("2", history[250:])
    saving = "triptestsrc trips=0 ! odmatchgpu history=history.msgpack save-history=out.msgpack"
    assert written_by("save 1 2 --window 12") == output_of(f"{saving} window=12 ! fakesink")
    odmatch("save 1 -o month.odm")
    odmatch("save month.odm 2 -o month.odm")
    outcome = odmatch(f"match query.msgpack --history month.odm --{COLUMNS}")
    assert_answers(rows_in(outcome.stdout), queries, history)


# ---- --print-pipeline ----


def run_printed(line, *more):
    """In a shell that has not been told where the plugin is."""
    env = {"GST_PLUGIN_PATH": ""}
    files_before = sorted(os.listdir())
    printed = odmatch(f"{line} --print-pipeline", *more, env=env).stdout
    assert sorted(os.listdir()) == files_before
    assert printed.startswith(b"gst-launch-1.0 ")
    outcome = run_program(["sh", "-c", printed], env=env)
    assert outcome.status == 0, (printed, outcome.stderr)
    return outcome.stdout


@pytest.mark.parametrize(
    "line",
    [
        f"{MATCH} --history query.msgpack --neighbours past --min-age 60.5 --columns 'basis, eta'",
        f"{MATCH} --strict --window 3 --format csv --eta-mean -1e-3",
        "save history.msgpack query.msgpack --window 4",
    ],
)
def test_the_printed_line_writes_the_same_file(line):
    wanted = written_by(line)
    run_printed(line, "-o", "out.msgpack")
    assert Path("out.msgpack").read_bytes() == wanted


@pytest.mark.parametrize(
    "name",
    ["a b", " a ", "it's", "'a'", '"a b"', 'a" b', "a\\b\\", "a ! b;$HOME`x`", "ü\t\n(,)=", "NULL"],
)
def test_the_printed_line_keeps_any_name(name):
    wanted = odmatch(MATCH).stdout
    shutil.copy("query.msgpack", name)
    assert run_printed("match --history history.msgpack", name) == wanted


def test_a_name_that_is_not_utf8_runs_but_cannot_be_printed():
    name = os.fsdecode(b"caf\xe9")
    shutil.copy("query.msgpack", name)
    assert odmatch("match --history history.msgpack", name).stdout == odmatch(MATCH).stdout
    assert "UTF-8" in odmatch("match --history h --print-pipeline", name, status=2).stderr


# ---- Exit statuses ----


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "a command is needed"),
        ("mtach", 2, "'mtach' is not a command"),
        ("match --history history.msgpack", 2, "there are no queries"),
        ("match query.msgpack", 2, "with --history"),
        (f"{MATCH} --windows 3", 2, "there is no option --windows; did you mean --window?"),
        (f"{MATCH} --neighbors past", 2, "did you mean --neighbours?"),
        (f"{MATCH} --min_age 5", 2, "did you mean --min-age?"),
        (f"{MATCH} --unheard-of", 2, "there is no option --unheard-of\n"),
        (f"{MATCH} -output query.msgpack", 2, "there is no option -output; did you mean --output?"),
        (f"{MATCH} -o=a.csv", 2, "write --output=a.csv"),
        (f"{MATCH} --prefix --strict", 2, "--prefix needs a value"),
        (f"{MATCH} --save-history -q", 2, "--save-history needs a value"),
        (f"{MATCH} --save-history -", 2, "--save-history FILE"),
        (f"{MATCH} --atomic false", 2, "write --atomic=false"),
        (f"{MATCH} neighbours=past", 2, "write --neighbours=past"),
        (f"{MATCH} -o other", 2, "--output is given twice"),
        (f"{MATCH} --fields eta=a --fields dist=b", 2, "once, with commas between"),
        ("match /dev/stdin --history -", 2, "cannot be both"),
        ("help mtach", 2, "'mtach' is not a command"),
        ("info --fields eta query.msgpack history.msgpack", 2, "FIELD=KEY"),
        (f"{MATCH} --win=3", 2, "there is no option --win;"),
        (f"{MATCH} -x", 2, "there is no option -x\n"),
        (f"{MATCH} --window", 2, "--window needs a value"),
        (f"{MATCH} --window 2.5", 2, "--window takes a whole number, not '2.5'"),
        (f"{MATCH} --window 4294967306", 2, "--window takes a smaller number"),
        (f"{MATCH} --window 33", 2, "window"),
        (f"{MATCH} --max-age 1w", 2, "90s, 5m, 1h or 7d, not '1w'"),
        (f"{MATCH} --max-age 60", 2, "neighbours=past"),
        (f"{MATCH} --neighbours some", 2, "--neighbours takes all|others|past"),
        (f"{MATCH} --strict=maybe", 2, "--strict takes true or false"),
        (f"{MATCH} --device tpu", 2, "device=tpu is unknown"),
        (f"{MATCH} --history ''", 2, "--history takes a value"),
        ("match - query.msgpack --history history.msgpack", 2, "give - alone"),
        ("match - --history -", 2, "standard input cannot be both"),
        ("match out.msgpack --history history.msgpack", 2, "also an input"),
        ("save", 2, "there is no history"),
        ("save history.msgpack --list-matches 3", 2, "there is no option --list-matches"),
        ("match absent --history history.msgpack", 1, "absent: cannot be opened"),
        ("match query.msgpack --history absent", 1, "absent: cannot be opened"),
        ("match cut --history history.msgpack", 1, "truncated"),
        ("match query.msgpack --history cut", 1, "truncated"),
        (f"{MATCH} --columns nothing", 1, "nothing"),
        (f"{MATCH} --device cuda:99", 1, "GPU"),
        ("save cut", 1, "truncated"),
    ],
)
def test_a_mistake_gets_one_message_and_spares_the_old_file(line, status, message):
    Path("cut").write_bytes(Path("history.msgpack").read_bytes()[:-3])
    old = old_output_for(line)
    Path("out.msgpack").write_bytes(old)
    outcome = odmatch(re.sub("^(match|save)", r"\1 -o out.msgpack", line), status=status)
    assert message in outcome.stderr
    assert re.fullmatch(r"odmatch: .*\n" + r"See .*--help.*\n" * (status == 2), outcome.stderr)
    assert (outcome.stdout, Path("out.msgpack").read_bytes()) == (b"", old)


def test_save_needs_a_file():
    assert "-o FILE" in odmatch("save history.msgpack", status=2).stderr


@pytest.mark.parametrize("start", ["save -o", "train -o", "match --learn --save-history"])
def test_a_forgotten_name_before_a_glob_costs_no_trips(start):
    before = Path("history.msgpack").read_bytes()
    outcome = odmatch(f"{start} history.msgpack query.msgpack", status=2)
    assert "would destroy it" in outcome.stderr
    assert Path("history.msgpack").read_bytes() == before
    Path("out").touch()
    for _ in ("an empty file", "its own kind"):
        odmatch(f"{start} out query.msgpack")


def test_answers_do_not_replace_the_first_file_of_a_glob(queries):
    for name in ("days/09", "days/10"):
        trips.write(name, queries)
    assert "would destroy it" in odmatch("match --learn -o days/09 days/10", status=2).stderr
    assert trips.read("days/09") == queries
    odmatch("match --learn -o days/11 days/10")
    odmatch("match --learn days/10 -o days/11")


def test_a_feeder_that_fails_at_once_does_not_empty_a_saved_history():
    odmatch("save - -o month.odm")
    odmatch("save history.msgpack -o month.odm")
    before = Path("month.odm").read_bytes()
    assert "no trips to save" in odmatch("save - -o month.odm", status=1).stderr
    assert Path("month.odm").read_bytes() == before


@pytest.mark.parametrize(
    ("line", "stream"), [(f"{MATCH} >&-", "output"), ("match - --learn <&-", "input")]
)
def test_a_closed_stream_is_a_failure(line, stream):
    outcome = run_program(["sh", "-c", f'exec "$0" {line}', COMMAND])
    assert outcome.status == 1
    assert f"standard {stream}: " in outcome.stderr


@pytest.mark.parametrize("line", [MATCH, "info", "--help"])
def test_a_full_standard_output_is_a_failure(line):
    outcome = run_program(["sh", "-c", f'"$0" {line} >/dev/full', COMMAND])
    assert outcome.status == 1
    assert "standard output: cannot be written" in outcome.stderr


def test_a_reader_that_leaves_ends_it_quietly(queries):
    trips.write("query.msgpack", queries * 50)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with running([COMMAND, *MATCH.split()], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(TIMEOUT), process.stderr.read()) == (-signal.SIGPIPE, b"")


# ---- Help ----


def test_the_version_is_the_plugins():
    page = run_program(["gst-inspect-1.0", "odmatch"]).stdout.decode()
    version = re.search(r"Version +(\S+)", page)[1]
    assert odmatch("--version").stdout.decode() == f"odmatch {version}\n"


def test_the_defaults_in_the_help_change_nothing():
    entries = re.split(r"\n  (?=-)", odmatch("match --help").stdout.decode())
    found = [re.match(r"(--[\w-]+).*\[default:\s+(\S+)\]", entry, re.S) for entry in entries]
    options = [f"{each[1]}={each[2]}" for each in found if each]
    assert len(options) > 10
    assert odmatch(MATCH, *options).stdout == odmatch(MATCH).stdout


def test_the_man_page_is_clean_and_has_all_that_the_help_has():
    if not shutil.which("groff"):
        pytest.skip("groff is not installed")
    outcome = run_program(["groff", "-man", "-ww", "-Tascii", "-P-cbou", f"{COMMAND}.1"])
    assert (outcome.status, outcome.stderr) == (0, "")
    page = "".join(outcome.stdout.decode().split())
    names = re.findall(r"^  (\w+)  ", odmatch("--help").stdout.decode(), re.M)
    assert {"match", "info"} < set(names)
    for name in names:
        text = odmatch(f"{name} --help").stdout.decode()
        assert odmatch(f"help {name}").stdout.decode() == text
        for part in re.split(r"Usage:|Examples:|Options:|\n\n", text):
            assert "".join(part.split()) in page


def test_fields_name_the_keys_of_trips_that_are_learned():
    trips.write("stream.msgpack", [{"link_id": [1, 2], "secs": secs} for secs in (60, 70)])
    outcome = odmatch("match stream.msgpack --learn --fields eta=secs --columns matches")
    assert (outcome.stdout.split(), outcome.stderr) == ([b'{"matches":0}', b'{"matches":1}'], "")


def test_a_path_that_looks_like_settings_is_named_as_it_is():
    path = Path("runs/neighbours=past/strict=true/day.csv")
    line = f"match {path} --history history.msgpack"
    assert odmatch(line, status=1).stderr.startswith(f"odmatch: {path}: ")
    path.parent.mkdir(parents=True)
    path.write_text("link_id,eta\n1 2,60\n,60\n")
    assert odmatch(line).stderr.startswith(f"odmatch: warning: {path}: ")
    assert odmatch(f"{line} --strict", status=1).stderr.startswith(f"odmatch: {path}: ")
