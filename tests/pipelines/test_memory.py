"""Memory follows the history, and neither the number of queries nor the size of a file."""

import os
import sys
from pathlib import Path

import msgpack
import pytest

import towns
import trips
from launching import BUILD, COMMAND, TIMEOUT, command_for, run_program, succeed

# Linux counts the parent's size at the fork in a child's peak, so a small parent goes between.
MEASURE = f"""
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, timeout={0.9 * TIMEOUT})
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, file=sys.stderr)
"""


def measure(pipeline):
    """The peak resident bytes, and the matcher's stats."""
    outcome = run_program([sys.executable, "-S", "-c", MEASURE, *command_for("-m " + pipeline)])
    assert outcome.status == 0, outcome.stderr
    return int(outcome.stderr.split()[-1]), outcome.stats


def test_ten_times_the_queries_take_no_more_memory(device):
    most = int(os.environ.get("ODM_MEMORY_QUERIES", "20000000"))
    succeed("triptestsrc trips=100000 seed=1 ! msgpacksink location=history.msgpack")
    peaks = []
    for count in (most // 10, most):
        peak, stats = measure(
            f"triptestsrc trips={count} ! odmatchgpu history=history.msgpack device={device} "
            "threads=2 ! etareduce ! msgpacksink location=/dev/null"
        )
        assert stats["rows"] == count
        print(f"{count:,} queries on {device}: {peak / 1e6:.1f} MB")
        peaks.append(peak)
    assert peaks[1] <= 1.1 * peaks[0]


@pytest.fixture
def large_array():
    """A file that is one array of about 500 MB, and the number of its trips."""
    some = [trip | {"link_id": list(range(70_000, 71_000))} for trip in trips.invent(100, seed=1)]
    path, packed, repeats = Path("large.msgpack"), trips.pack_stream(some), 1000
    with path.open("wb") as file:
        file.write(msgpack.Packer().pack_array_header(len(some) * repeats))
        file.writelines([packed] * repeats)
    yield path, len(some) * repeats
    path.unlink()


@pytest.mark.usefixtures("history", "queries")
@pytest.mark.parametrize("counter", ["rows", "history-trips"])
def test_a_file_of_one_array_is_never_held_whole(large_array, counter):
    path, n_trips = large_array
    query, history = (path, "history.msgpack") if counter == "rows" else ("query.msgpack", path)
    peak, stats = measure(
        f"msgpacksrc location={query} threads=2 "
        f"! odmatchgpu history={history} threads=2 device=cpu ! fakesink"
    )
    print(f"{path.stat().st_size / 1e6:.0f} MB read in {peak / 1e6:.1f} MB")
    assert stats[counter] == n_trips
    assert peak < path.stat().st_size / 3


@pytest.mark.parametrize("window", [1, 10, 32])
def test_a_trip_of_history_stays_within_its_budget(window, device):
    n_trips = 100_000
    succeed(f"triptestsrc trips={n_trips} ! msgpacksink location=history.msgpack")
    match = f"triptestsrc trips=0 ! odmatchgpu history=history.msgpack window={window}"
    stats = succeed(f"-m {match} device={device} ! fakesink").stats
    succeed(f"{match} save-history=saved ! fakesink")
    budget = n_trips * (64 + 20 * window)
    assert 0 < stats["bytes-held"] <= budget
    assert Path("saved").stat().st_size <= budget


def test_long_match_lists_come_in_smaller_batches():
    trips.write("in", [{"link_id": [1, 5, 2], "eta": 60}] * 12_000)
    peak, _ = measure(
        "msgpacksrc location=in ! odmatchgpu history=in list-matches=400 device=cpu ! fakesink"
    )
    assert peak < 300e6


@pytest.mark.parametrize(
    "job",
    [
        "match in --learn --unique --neighbours past -o out.csv",
        "features in --ages 1h -o out.csv",
        "save in -o out.csv",
    ],
)
def test_too_little_memory_is_a_message(job):
    succeed("triptestsrc trips=400000 ! msgpacksink location=in")
    statuses = []
    for megabytes in (120, 200, 280, 360, 8000):
        line = f"ulimit -v {megabytes}000; exec {COMMAND} {job} --device cpu --threads 2"
        outcome = run_program(["bash", "-c", line])
        assert ("out of memory" in outcome.stderr) == (outcome.status == 1), outcome.stderr
        statuses.append(outcome.status)
    assert (statuses[0], statuses[-1], set(statuses)) == (1, 0, {0, 1})


def test_threads_reserve_no_arenas_under_a_limit():
    """With an arena for each thread, this job would need over 800 MB of addresses."""
    succeed("triptestsrc trips=400000 ! msgpacksink location=in")
    line = f"ulimit -v 500000; exec {COMMAND} save in -o saved --device cpu --threads 2"
    outcome = run_program(["bash", "-c", line])
    assert outcome.status == 0, outcome.stderr


def run_out_at_each_check(command):
    """The messages of the runs that found no room, at the first check, the second, and so on."""
    preload = str(BUILD / "tests" / "support" / "liblittle-memory.so")
    messages = []
    while True:
        env = {"LD_PRELOAD": preload, "ODM_TEST_CHECKS": str(len(messages))}
        outcome = run_program(command, env=env)
        if outcome.status == 0:
            return messages
        assert outcome.status in (1, 255), outcome.stderr
        assert "out of memory" in outcome.stderr
        messages.append(outcome.stderr)


@pytest.mark.parametrize("ends", ["links", "zones", "points"])
def test_memory_may_run_out_at_any_step_of_a_backtest(ends):
    trips.write("in", trips.invent(300, 1) if ends == "links" else towns.invent(300, 1, ends))
    command = [COMMAND, "backtest", "in", "--device", "cpu", "--threads", "2"]
    assert len(run_out_at_each_check(command)) > 10


def test_arrow_is_not_loaded_into_too_little_memory(build_folder):
    if not (build_folder / "common/modules/libodmatch-arrow.so").exists():
        pytest.skip("this build has no Arrow module")
    succeed("triptestsrc trips=10 ! msgpacksink location=in.parquet")
    for megabytes in range(70, 330, 4):
        line = f"ulimit -v {megabytes}000; exec {COMMAND} info in.parquet"
        outcome = run_program(["bash", "-c", line])
        assert (outcome.status, "out of memory" in outcome.stderr) in [(0, False), (1, True)]


def test_memory_may_run_out_while_a_table_is_written(build_folder):
    if not (build_folder / "common/modules/libodmatch-arrow.so").exists():
        pytest.skip("this build has no Arrow module")
    succeed("triptestsrc trips=2000 ! msgpacksink location=in")
    pipeline = "msgpacksrc location=in batch-size=100 ! msgpacksink location=out.parquet"
    messages = run_out_at_each_check(command_for(pipeline))
    assert sum("msgpacksink0: out of memory when" in message for message in messages) >= 20
    assert any("while encoding" in message for message in messages)
