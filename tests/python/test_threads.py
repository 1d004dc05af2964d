"""Other threads run, Ctrl-C stops a call, and sharing a history is safe or refused."""

import itertools
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import odmatch
import trips
from launching import BUILD, TIMEOUT, run_program

WAITING_CALLS = {
    "History": "odmatch.History('pipe')",
    "match": "held.match('pipe')",
    "add": "held.add('pipe')",
    "read": "odmatch.read('pipe')",
    "train": "odmatch.train('pipe', 'city.model')",
}


def start_python(code):
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("call", WAITING_CALLS.values(), ids=WAITING_CALLS)
def test_ctrl_c_stops_a_call_that_waits_for_input(call, history):
    os.mkfifo("pipe")
    code = (
        "import odmatch, os\nheld = odmatch.History('history.msgpack')\n"
        f"try: {call}\n"
        "except KeyboardInterrupt:\n"
        "    print(len(held.match_pairs([0], [0])['matches']), len(held), *sorted(os.listdir()))"
    )
    with start_python(code) as process, open("pipe", "wb", buffering=0) as pipe:
        try:
            # More than a pipe holds, so the call is under way once this returns.
            pipe.write(trips.pack_stream(trips.invent(3000, seed=3)))
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=TIMEOUT)[0] == "1 600 history.msgpack pipe\n"
        finally:
            process.kill()


def test_ctrl_c_stops_a_match_between_batches(history):
    code = """
import numpy as np, odmatch, os, signal, threading
held = odmatch.History('history.msgpack')
def interrupt():
    while held.stats['rows'] == 0: pass
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
try: held.match_pairs(np.arange(10_000)[:, None], np.arange(5_000))
except KeyboardInterrupt: print(held.stats['rows'] < 50_000_000)
"""
    with start_python(code) as process:
        assert process.communicate(timeout=TIMEOUT)[0] == "True\n"


def test_python_runs_while_a_history_loads(history):
    """With the GIL held, nobody could write to the pipe."""
    os.mkfifo("pipe")
    code = """
import odmatch, pathlib, threading
data = pathlib.Path('history.msgpack').read_bytes()
threading.Thread(target=lambda: pathlib.Path('pipe').write_bytes(data)).start()
print(len(odmatch.History('pipe')))
"""
    with start_python(code) as process:
        try:
            assert process.communicate(timeout=TIMEOUT)[0] == "600\n"
        finally:
            process.kill()


def test_python_runs_while_a_table_is_matched(history):
    """The interval is so long that only a call that lets go of the GIL gives a turn."""
    held, table = odmatch.History(history), pa.table({"link_id": [[0, 0]] * 200_000})
    counts, done = set(), threading.Event()

    def watch():
        while not done.wait(0.0001):
            counts.add(held.stats["rows"])

    interval, watcher = sys.getswitchinterval(), threading.Thread(target=watch)
    sys.setswitchinterval(TIMEOUT)
    try:
        watcher.start()
        while not any(count % 200_000 for count in counts.copy()):
            held.match(table)
            assert held.stats["rows"] < 100 * 200_000
    finally:
        done.set()
        watcher.join()
        sys.setswitchinterval(interval)


def test_threads_may_share_a_history(history, queries):
    held, rules = odmatch.History(history), ["all", "past"] * 20
    wanted = {rule: held.match(queries, neighbours=rule) for rule in rules[:2]}
    elsewhere = [{"order_id": 0, "link_id": [-1], "eta": 5, "depart": 0}]

    def work(rule):
        held.add(elsewhere)
        return held.match(queries, neighbours=rule).equals(wanted[rule])

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, rules))
    assert len(held) == len(history) + len(rules)


def many_batches(n_batches):
    return (pa.Table.from_pylist(trips.invent(50, seed=seed)) for seed in range(n_batches))


@pytest.mark.filterwarnings("ignore::odmatch.OdmatchWarning")
def test_batches_keep_their_order_on_any_number_of_threads():
    found = []
    for threads in (1, 3):
        held = odmatch.History(many_batches(40), threads=threads)
        held.save("saved")
        found.append((Path("saved").read_bytes(), held.match(many_batches(40), list_matches=2)))
    assert found[0] == found[1]
    assert len(found[0][1]) == 2000


@pytest.mark.filterwarnings("ignore::odmatch.OdmatchWarning")
def test_a_failure_among_many_batches_leaves_the_history_usable(history, queries):
    def failing():
        yield from many_batches(30)
        raise KeyError("of the caller")

    held = odmatch.History(history, threads=3)
    wanted = held.match(queries)
    for call in (held.match, odmatch.History, odmatch.read):
        with pytest.raises(KeyError, match="of the caller"):
            call(failing())
    assert held.match(queries).equals(wanted)


def test_a_call_from_inside_another_is_refused(history, queries):
    held = odmatch.History(history)
    with pytest.raises(RuntimeError, match="in use"):
        held.match(held.add([query]) or query for query in queries)
    assert len(held.match(queries)) == len(queries)


def test_a_forked_child_is_told_why_and_can_exit(history):
    code = """
import numpy as np, odmatch, os
held = odmatch.History('history.msgpack')
if os.fork() == 0:
    try: held.match_pairs(np.arange(5000), 0)
    except RuntimeError as error: print(error)
    held = odmatch.History('history.msgpack')
    print(len(held.match_pairs(np.arange(5000), 0)['matches']))
else: os.wait()
"""
    with start_python(code) as process:
        lines = process.communicate(timeout=TIMEOUT)[0].splitlines()
    assert "before the process forked" in lines[0]
    assert lines[1:] == ["5000"]


def test_a_child_that_a_generator_forks_is_told_why_it_cannot_go_on():
    code = """
import odmatch, os
def tables():
    yield from [[{'link_id': [1]}], 'one.jsonl', [{'link_id': [2]}]] * 3
    if os.fork() > 0: os.wait()
    yield [{'link_id': [3]}]
try: print(len(odmatch.read(tables(), threads=2)), flush=True)
except RuntimeError as error: print(error, flush=True)
"""
    Path("one.jsonl").write_text('{"link_id": [5]}')
    with start_python(code) as process:
        child, parent = process.communicate(timeout=TIMEOUT)[0].splitlines()
    assert ("the process forked while" in child, parent) == (True, "10")


def test_warnings_come_in_the_same_order_on_any_threads():
    good = pa.table({"order_id": [1], "link_id": [[1]], "eta": [60]})
    parts = [good, good.drop(["order_id"]), pa.table({"link_id": [[1], []], "eta": [5, 5]})]
    for threads in (1, *[2] * 20):
        with pytest.warns(odmatch.OdmatchWarning) as caught:
            odmatch.History([*parts, good], unique=True, threads=threads)
        assert ["cannot be told apart" in str(warning.message) for warning in caught] == [
            False,
            True,
        ]


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan keeps freed memory")
def test_calls_leak_neither_memory_nor_references(history, queries):
    table, route = pa.Table.from_pylist(queries * 50), np.array([1, 2])
    records = [{"order_id": "name", "link_id": route, "eta": 5}]

    def work(rounds):
        for _ in range(rounds):
            odmatch.History([history, records]).match(table, columns="link_id,matches")
        return resident_bytes(), sys.getrefcount(route), threading.active_count()

    before, after = work(10), work(60)  # a round's answers alone take 1.6 MB
    assert after[0] - before[0] < 40e6
    assert after[1:] == before[1:]


def test_without_threads_a_call_raises_or_works_alone():
    code = """
import odmatch, os
parts = [[{'link_id': [1, 2], 'eta': 60}]] * 20
wanted, model = odmatch.read(parts), odmatch.train(parts)
os.environ['ODM_TEST_THREADS'] = '0'
print(odmatch.read(parts, threads=4) == wanted)
try: model.save('model')
except MemoryError as error: print(error, os.listdir())
"""
    preload = f"{os.environ.get('LD_PRELOAD', '')} {BUILD}/tests/support/libfew-threads.so"
    outcome = run_program([sys.executable, "-c", code], env={"LD_PRELOAD": preload})
    assert re.fullmatch(rb"True\ncannot start a thread .* \[\]\n", outcome.stdout), outcome.stderr


def test_the_cores_failure_among_many_batches_is_raised():
    named, bad = {"link_id": [1], "eta": 60, "order_id": 1}, {"link_id": [1], "eta": -1}
    for threads in (1, 3):
        parts = itertools.chain([[named]] * 20, [[bad]], itertools.repeat([named]))
        with pytest.raises(ValueError, match="not a number of seconds above 0"):
            odmatch.History(learn=True, strict=True, threads=threads).match(parts)


def test_a_child_can_open_its_own_history_while_its_parent_reads(history):
    code = """
import odmatch, os, signal, threading
def read():
    while True: odmatch.read('history.msgpack')
for _ in range(2): threading.Thread(target=read, daemon=True).start()
odmatch.History('history.msgpack')
statuses = set()
for _ in range(300):
    if os.fork() == 0:
        signal.alarm(20)
        os._exit(len(odmatch.History('history.msgpack')) != 600)
    statuses.add(os.wait()[1])
print(statuses, flush=True)
os._exit(0)
"""
    if "asan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("ASan's own allocator does not survive such a fork")
    assert run_program([sys.executable, "-c", code]).stdout == b"{0}\n"


@pytest.mark.parametrize("megabytes", [150, 250, 400])
def test_too_little_memory_raises_memory_error(megabytes):
    code = f"""
import numpy as np, odmatch, pyarrow as pa, resource
count = 50_000
links = pa.FixedSizeListArray.from_arrays(np.arange(20 * count) % 9973, 20)
def table(turn):
    ids = np.arange(count) + turn * count
    return pa.table(dict(order_id=ids, link_id=links, eta=np.full(count, 600)))
held = odmatch.History(table(0), unique=True, device='cpu', threads=2)
used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + {megabytes}_000_000, -1))
try:
    for turn in range(1, 1000): held.add(table(turn))
except MemoryError as error: print(error)
"""
    if "asan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("ASan needs unlimited addresses")
    outcome = run_program([sys.executable, "-c", code])
    assert (outcome.status, b"out of memory" in outcome.stdout) == (0, True), outcome.stderr
