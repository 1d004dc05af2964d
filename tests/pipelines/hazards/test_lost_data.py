"""No input is skipped, and no output or update is lost, without a word."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import trips
from launching import (
    COMMAND,
    TIMEOUT,
    command_for,
    launch,
    odmatch,
    run_program,
    running,
    succeed,
    wait_until,
)

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


def line_of(number):
    return json.dumps({"order_id": number, "link_id": [1, 5, 2], "eta": 60}).encode() + b"\n"


def count_saved(path="saved"):
    return int(re.search(r"trips +(\d+)", odmatch(f"info {path}").stdout.decode())[1])


def send(process, number):
    process.stdin.write(line_of(number))
    process.stdin.flush()


def lines_in(path):
    return Path(path).read_text().splitlines() if Path(path).exists() else []


def start_service(*more):
    command = [COMMAND, "match", "-", "--learn", "--atomic=false", "--columns=order_id", *more]
    return running(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)


def test_the_second_of_two_updates_is_refused():
    for number in range(2):
        Path(f"day{number}").write_bytes(line_of(number))
    odmatch("save day0 -o saved")
    with start_service("--history=saved", "--save-history=saved", "-o", "log.csv") as slow:
        send(slow, 7)
        send(slow, 8)
        wait_until(lambda: len(lines_in("log.csv")) == 3, slow)
        odmatch("save saved day1 -o saved")
        assert b"another job has changed it" in slow.communicate(timeout=TIMEOUT)[1]
    assert (slow.returncode, count_saved()) == (1, 2)


def test_save_every_saves_over_its_own_history_while_it_runs():
    Path("day").write_bytes(line_of(0))
    odmatch("save day -o saved")
    options = ["--history=saved", "--save-history=saved", "--save-every=0.02", "-o", "log.csv"]
    with start_service(*options) as service:
        for number in (1, 2):
            send(service, number)
            wait_until(lambda number=number: count_saved() == number + 1, service)


@pytest.mark.parametrize("stop", ["signal", "error"])
def test_save_every_saves_at_any_stop(stop):
    with start_service(
        "--save-history=saved", "--save-every=1d", "--strict", "-o", "log.csv"
    ) as service:
        send(service, 1)
        wait_until(lambda: len(lines_in("log.csv")) == 2, service)
        if stop == "signal":
            service.send_signal(signal.SIGTERM)
        service.communicate(b"junk\n", timeout=TIMEOUT)
    assert (service.returncode > 0, count_saved()) == (True, 1)


def test_save_every_needs_a_file():
    assert "set save-history" in odmatch("match - --learn --save-every 5", status=2).stderr


def concat(output):
    for day in ("20200801", "20200820"):
        Path(f"{day}.txt").write_text("1 600 1000 500 7 12;;5:1,1,1,1 6:1,1,1,1;;\n")
    return (
        f"concat name=c ! tripparse ! msgpacksink location={output} "
        "filesrc location=20200801.txt ! c. filesrc location=20200820.txt ! queue ! c."
    )


def test_each_file_of_a_concat_has_its_own_date():
    succeed(concat("out.msgpack"))
    assert [trip["depart"] for trip in trips.read()] == [1596243600, 1596243600 + 19 * 86400]


def test_no_file_of_a_concat_is_overwritten():
    assert "also an input" in launch(concat("20200820.txt")).errors[0]
    assert ";;" in Path("20200820.txt").read_text()


@pytest.mark.parametrize("between", ["typefind", "queue2"])
def test_a_whole_input_is_written_whatever_stands_between(between):
    trips.write("in", trips.invent(2000, seed=1))
    succeed(f"filesrc location=in ! {between} ! tripparse ! msgpacksink location=out.msgpack")
    assert len(trips.read()) == 2000


def without_privileges(line):
    """Root stays the owner of its files, but must then heed their modes."""
    drop = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    return run_program([*drop, COMMAND, *line.split()])


@pytest.mark.parametrize("location", ["days", "days/*/t", "days/*/*", "d*/*/t"])
def test_only_lost_and_found_may_be_unreadable(location):
    for number, name in enumerate(["1", "lost+found", "2"]):
        Path("days", name).mkdir(parents=True)
        Path("days", name, "t").write_bytes(line_of(number))
    Path("days/lost+found").chmod(0)
    assert without_privileges(f"save {location} -o saved").status == 0
    assert count_saved() == 2
    Path("days/2").chmod(0)
    outcome = without_privileges(f"save {location} -o saved")
    assert (outcome.status, "days/2: cannot be opened" in outcome.stderr) == (1, True)


@needs_root
def test_a_replaced_file_keeps_its_owner():
    Path("out.msgpack").touch()
    shutil.chown("out.msgpack", 54321, 54322)
    succeed("triptestsrc trips=1 ! msgpacksink location=out.msgpack")
    status = Path("out.msgpack").stat()
    assert (status.st_uid, status.st_gid, len(trips.read())) == (54321, 54322, 1)


@pytest.mark.parametrize("redirection", ["/dev/fd/1 >>", "/proc/self/fd/1 >>", "/dev/fd/5 5>>"])
def test_a_descriptor_that_appends_keeps_its_log(redirection):
    Path("log").write_text("old\n")
    Path("in").write_bytes(line_of(7))
    line = f"{COMMAND} match in --learn --columns order_id --format csv -o {redirection} log"
    assert run_program(["bash", "-c", line]).status == 0
    assert lines_in("log") == ["old", "order_id", "7"]


@pytest.mark.parametrize("extension", ["npy", "pkl", "h5", "NPZ"])
def test_another_formats_name_gets_no_msgpack(extension):
    said = odmatch(f"match - --learn -o out.{extension}", status=2).stderr
    assert (f".{extension.lower()} file cannot be written" in said, os.listdir()) == (True, [])


def append(number, path, columns="order_id", **options):
    line = f"match - --learn --atomic=false --append --columns {columns} -o {path}"
    return odmatch(line, stdin=line_of(number), **options)


@pytest.mark.parametrize("extension", ["csv", "jsonl", "msgpack"])
def test_a_log_survives_restarts(extension):
    for number in (1, 2):
        append(number, f"log.{extension}", "order_id,link_id")
    succeed(f"msgpacksrc location=log.{extension} strict=true ! msgpacksink location=out.msgpack")
    assert [trip["order_id"] for trip in trips.read()] == [1, 2]
    assert Path(f"log.{extension}").read_bytes().count(b"order_id") == 2 - (extension == "csv")


def test_a_torn_line_does_not_spoil_the_next():
    Path("log.csv").write_text("order_id\n12")
    append(3, "log.csv")
    assert lines_in("log.csv") == ["order_id", "12", "3"]


def test_a_log_takes_only_rows_of_its_own_kind():
    append(1, "log.csv")
    assert "other columns" in append(2, "log.csv", "order_id,eta", status=2).stderr
    assert lines_in("log.csv") == ["order_id", "1"]
    succeed("triptestsrc trips=1 ! msgpacksink location=array.msgpack columns=order_id")
    assert "layout" in append(2, "array.msgpack", status=2).stderr
    assert "cannot be appended" in append(2, "log.parquet", status=2).stderr
    assert "atomic=false" in odmatch("match - --learn --append -o log.csv", status=2).stderr


@pytest.mark.parametrize(
    "rotate", [lambda path: os.truncate(path, 0), lambda path: os.rename(path, "old")]
)
def test_a_log_survives_rotation(rotate):
    with start_service("--append", "-o", "log.csv") as service:
        send(service, 1)
        wait_until(lambda: len(lines_in("log.csv")) == 2, service)
        rotate("log.csv")
        service.communicate(line_of(2), timeout=TIMEOUT)
    assert lines_in("log.csv") == ["order_id", "2"]


@pytest.mark.parametrize("more", ["", "append=true"])
def test_a_full_disk_leaves_whole_rows(more):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    trips.write("in", trips.invent(500, seed=1))
    pipeline = (
        f"msgpacksrc location=in batch-size=3 ! msgpacksink location=log.jsonl atomic=false {more}"
    )
    assert run_program(command_for(pipeline), preexec_fn=limit_files).status > 0
    ids = [json.loads(line)["order_id"] for line in lines_in("log.jsonl")]
    assert ids
    assert ids == [*range(1_000_000, 1_000_000 + len(ids))]
    assert Path("log.jsonl").read_text().endswith("\n")


@pytest.mark.parametrize(("first_departs", "warns"), [(4102444800, False), (1596240000, True)])
def test_one_wrong_date_does_not_set_off_the_max_trips_warning(first_departs, warns):
    departs = [first_departs, *(1596240000 + 1000 * (0 if warns else step) for step in range(9))]
    trips.write("in", [{"link_id": [1, 5, 2], "eta": 60, "depart": time} for time in departs])
    said = odmatch("match in --learn --neighbours past --max-age 1000 --max-trips 3").stderr
    assert ("has dropped a trip" in said) == warns


@pytest.mark.parametrize(
    "through", ["gdppay ! gdpdepay", "tripenc ! gdppay ! gdpdepay ! tripparse"]
)
def test_a_whole_input_is_written_after_gdp(through):
    if run_program(["gst-inspect-1.0", "gdppay"]).status != 0:
        pytest.skip("gdppay, of gstreamer1.0-plugins-bad, is not installed")
    # GDP garbles the type of any custom event, and GStreamer warns of that.
    succeed(
        f"triptestsrc trips=9 ! {through} ! msgpacksink location=out.msgpack", env={"G_DEBUG": ""}
    )
    assert len(trips.read()) == 9
