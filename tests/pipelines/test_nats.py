"""The NATS example against a real server: no crash loses an answer, changes one or learns twice."""

import contextlib
import json
import random
import signal
import time
from collections import Counter
from pathlib import Path

import msgpack
import pytest

import jetstream
import reference
import trips
from launching import TIMEOUT, job, run_program, running, succeed, wait_until
from reference import identity_of

KILLS = 20
QUICKLY = ["--save-seconds=0.01", "--max-ack-pending=64"]


@pytest.fixture
def program(build_folder):
    path = build_folder / "pipelines" / "examples" / "nats-ingest"
    if not path.exists():
        pytest.skip("libnats or gstreamer-app-1.0 was not found, so nats-ingest was not built")
    return path


@pytest.fixture
def server():
    if not jetstream.PROGRAM:
        pytest.skip("nats-server is not installed")
    started = jetstream.Server()
    started.make_stream("trips")
    yield started
    started.stop()


@pytest.fixture
def service(program, server):
    """Runs it until the block ends, and then kills it."""

    @contextlib.contextmanager
    def start(*arguments, folder="state"):
        command = [program, server.url, folder, "device=cpu", *arguments]
        with Path("log").open("w") as log, running(command, stderr=log) as process:
            yield process

    return start


def log():
    return Path("log").read_text()


def stop(process, number=signal.SIGTERM):
    # Until it has set its handlers, a signal simply kills it.
    wait_until(lambda: "serving after" in log(), process)
    process.send_signal(number)
    assert process.wait(TIMEOUT) == 0, log()


def checkpoint(folder="state"):
    """The newest one's sequence and rows."""
    places = [tuple(map(int, path.stem.split("-"))) for path in Path(folder).glob("*.odmh")]
    return max(places, default=(0, 0))


def invent_messages(count):
    """Each with the records that it holds, where None is one that cannot be read."""
    dice = random.Random(count)
    fresh = iter(trips.invent(5 * count, seed=1))
    messages = []
    while len(messages) < count:
        trip, kind = next(fresh), dice.randrange(12)
        if kind == 0:
            junk = [b"", b"junk", dice.randbytes(30) + b"\xc1", msgpack.packb([trip] * 3)[:-9]]
            messages.append((b"\xc1" * (dice.random() < 0.1) + dice.choice(junk), [None]))
        elif kind == 1 and messages:
            messages.append(dice.choice(messages[-400:]))
        elif kind == 2:
            records = [next(fresh) for _ in range(dice.randrange(5))]
            messages.append((msgpack.packb(records), records))
        elif kind == 3:
            nameless = trips.without(trip, "order_id")
            messages.append((msgpack.packb(nameless), [nameless]))
        else:
            pack = dice.choice([msgpack.packb, lambda record: json.dumps(record).encode()])
            messages += [(pack(event), [event]) for event in (trips.without(trip, "eta"), trip)]
    return messages[:count]


def data_of(messages):
    return [data for data, _ in messages]


def records_of(messages):
    return [record for _, records in messages for record in records]


def learn(records, most_trips):
    """The matches of each record, and the history after the last."""
    held, matches = [], []
    for record in records:
        if not record:
            matches.append(None)
            continue
        first, last = record["link_id"][0], record["link_id"][-1]
        others = [t["link_id"] for t in held if identity_of(t) != identity_of(record)]
        matches.append(sum(first in route[:10] and last in route[-10:] for route in others))
        if "eta" in record and record not in held:
            held = [*held, record][-most_trips:]
    return matches, held


def rows_of(messages, records):
    """A row number that stands in for an id counts from the service's last start."""
    for headers, data in messages:
        row, answer = int(headers["Odmatch-Row"]), json.loads(data)
        yield row, answer if "order_id" in (records[row] or {}) else answer | {"order_id": None}


def assert_history_is(held, folder="state"):
    (path,) = Path(folder).glob("*.odmh")
    trips.write("query.msgpack", held)
    outcome = succeed(
        "-m " + job(history=path, match=f"neighbours=all list-matches={2 * len(held)}")
    )
    assert outcome.stats["history-trips"] == len(held)
    named = {trip["order_id"] for trip in held if "order_id" in trip}
    for row, matches in zip(trips.read(), reference.matches_of(held, held, 10), strict=True):
        assert [m["eta"] for m in row["match_list"]] == [trip["eta"] for trip in matches]
        counts = Counter(m["order_id"] for m in row["match_list"] if m["order_id"] in named)
        assert set(counts.values()) <= {1}


def finish(process, server, n_messages, consumer="odmatch"):
    wait_until(lambda: server.acknowledged(consumer) == n_messages, process)
    stop(process)


@pytest.mark.parametrize("most_trips", [0, 150])
def test_kills_change_no_answer(service, server, most_trips):
    messages = invent_messages(100 * KILLS)
    records, rule = records_of(messages), f"max-trips={most_trips}"
    dice = random.Random()
    server.listen("answers")
    places = set()
    for life in range(KILLS):
        news = data_of(messages[:-1][100 * life : 100 * life + 100])
        server.publish("trips", news[:50])
        n_seen = server.count("answers")
        with service(rule, *QUICKLY) as process:
            # Most kills wait for the service to be at work, however slow the machine is.
            if life % 5:
                wait_until(lambda n_seen=n_seen: server.count("answers") > n_seen, process)
            server.publish("trips", news[50:])
            time.sleep(dice.uniform(0, 0.04) * dice.random())
            assert process.poll() is None, log()
        sequence, n_rows = checkpoint()
        assert server.acknowledged() <= sequence
        assert n_rows == len(records_of(messages[:sequence])) <= server.count("answers")
        places.add(sequence)
    # The last life may have saved all that it got, which would leave nothing to acknowledge.
    server.publish("trips", data_of(messages[-1:]))
    with service(rule, *QUICKLY) as process:
        finish(process, server, len(messages))
    with service(rule, "--consumer=calm", "--answers=calm", folder="calm") as process:
        wait_until(lambda: server.count("calm") == len(records), process)
        stop(process)

    unbroken = dict(rows_of(server.stored("calm"), records))
    matches, held = learn(records, most_trips)
    assert [unbroken[row]["matches"] or 0 for row in range(len(records))] == [
        count or 0 for count in matches
    ]
    assert [row for row in unbroken if unbroken[row]["basis"] == "none"] == [
        row for row, record in enumerate(records) if not record
    ]
    assert dict(rows_of(server.stored("answers"), records)) == unbroken
    # These include the repeats that the stream dropped.
    sent = list(rows_of(server.received["answers"], records))
    assert [(row, answer) for row, answer in sent if answer != unbroken[row]] == []
    assert len(sent) > len(records), "no kill came between an answer and its checkpoint"
    assert len(places) > 1
    assert_history_is(held)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_saves_and_a_start_repeats_nothing(service, server, number):
    messages = [*invent_messages(60), (b"[]", [])]
    n_rows = len(records_of(messages))
    server.listen("answers")
    server.publish("trips", data_of(messages))
    with service("--save-seconds=1000") as process:
        info = "CONSUMER.INFO.trips.odmatch"
        wait_until(lambda: server.count("answers") == n_rows, process)
        wait_until(lambda: server.order(info)["num_ack_pending"] == len(messages), process)
        assert (checkpoint(), server.acknowledged()) == ((0, 0), 0)
        stop(process, number)
    assert (checkpoint(), server.acknowledged()) == ((61, n_rows), 61)

    # As after a crash between the checkpoint and what follows it.
    server.order("CONSUMER.DELETE.trips.odmatch")
    Path("state/7-7.odmh").write_text("an older one")
    for name in (".odmatch-86fd4e2f.tmp", ".time.A1B2C3"):
        Path("state", name).touch()
    server.publish("trips", [b"junk"])
    with service(*QUICKLY) as process:
        finish(process, server, 62)
    assert sorted(path.name for path in Path("state").iterdir()) == [
        ".time",
        f"62-{n_rows + 1}.odmh",
    ]
    assert [int(h["Odmatch-Row"]) for h, _ in server.received["answers"]] == [*range(n_rows + 1)]


def test_a_backlog_survives_pauses(service, server):
    """Each pause outlasts a fetch, with more messages on their way than one fetch takes."""
    count = 8000
    server.publish("trips", [b'{"id": %d, "links": [1]}' % number for number in range(count)])
    with service("--columns=order_id", "--save-seconds=0.1") as process:
        wait_until(lambda: server.count("answers") > 0, process)
        for paused in [server.process, process] * 2:
            paused.send_signal(signal.SIGSTOP)
            time.sleep(0.15)
            paused.send_signal(signal.SIGCONT)
            time.sleep(0.01)
        finish(process, server, count)
    assert [json.loads(data)["order_id"] for _, data in server.stored("answers")] == [*range(count)]


def test_messages_without_trips_never_fill_the_window(service, server):
    server.publish("trips", [b"[]"] * 20)
    with service("--save-seconds=1000", "--max-ack-pending=1") as process:
        finish(process, server, 20)
    server.publish("trips", [b'{"links": [1]}'])
    with service(*QUICKLY) as process:
        finish(process, server, 21)
    assert checkpoint() == (21, 1)


def test_the_first_history_is_read_once(service, server):
    trip = {"link_id": [1, 2], "eta": 50}
    trips.write('my "old" days', [trip] * 2)
    for count in (1, 2):
        server.publish("trips", [msgpack.packb(trip)])
        with service(
            'history=my "old" days', "neighbours=all", "--columns=matches", *QUICKLY
        ) as process:
            finish(process, server, count)
    assert [data for _, data in server.stored("answers")] == [b'{"matches":2}', b'{"matches":3}']


def test_an_answer_too_large_to_publish_stops_nothing(service, server):
    huge = {"order_id": "\x01" * 500_000, "link_id": [1]}
    server.publish("trips", [msgpack.packb(huge), b'{"id": 5, "links": [1]}'])
    with service("--columns=order_id", *QUICKLY) as process:
        finish(process, server, 2)
    assert "row 0 is too large" in log()
    assert [data for _, data in server.stored("answers")] == [
        b'{"basis":"none"}',
        b'{"order_id":5}',
    ]


def test_it_outlives_a_restart_of_the_server(service, server):
    messages = invent_messages(300)
    records = records_of(messages)
    server.publish("trips", data_of(messages[:200]))
    with service(f"--retry-seconds={TIMEOUT}", *QUICKLY) as process:
        wait_until(lambda: server.count("answers") > 0, process)
        server.stop()
        wait_until(lambda: "cannot connect" in log(), process)
        server.start()
        server.publish("trips", data_of(messages[200:]))
        finish(process, server, 300)
    matches, held = learn(records, 0)
    answers = dict(rows_of(server.stored("answers"), records))
    assert [answers[row]["matches"] or 0 for row in range(len(records))] == [
        count or 0 for count in matches
    ]
    assert_history_is(held)


def failure_of(service, *arguments):
    with service(*arguments) as process:
        assert process.wait(TIMEOUT) == 1
    return log().splitlines()[-1]


def test_it_gives_up_on_a_server_that_stays_away(service, server):
    with service("--retry-seconds=0.2") as process:
        wait_until(lambda: "serving" in log(), process)
        server.stop()
        assert process.wait(TIMEOUT) == 1
    assert "nats-ingest: cannot connect" in log()
    assert "cannot connect" in failure_of(service)


def test_an_answer_that_is_refused_is_not_acknowledged(service, server):
    server.make_stream("answers", max_msgs=2, discard="new")
    server.publish("trips", [b'{"links": [1]}'] * 3)
    assert "the server refused an answer" in failure_of(service, "--retry-seconds=0", *QUICKLY)
    assert server.acknowledged() <= checkpoint()[0] <= 2


def test_a_checkpoint_waits_until_its_answers_are_confirmed(service, server):
    server.listen("answers")
    with service("--save-seconds=1000") as process:
        server.publish("trips", [b'{"links": [1]}'])
        wait_until(lambda: server.count("answers") == 1, process)
        # Only this test hears the next answer, so nobody confirms or refuses it.
        server.order("STREAM.DELETE.answers")
        server.publish("trips", [b'{"links": [1]}'])
        server.take("answers", 2)
        process.terminate()  # makes it save both rows
        wait_until(lambda: any(Path("state").glob("[!.]*")), process)
        server.stop()
        assert process.wait(TIMEOUT) == 1
    server.start()
    assert (checkpoint(), server.acknowledged()) == ((0, 0), 0)


def test_a_save_that_fails_is_not_acknowledged(service, server):
    with service(*QUICKLY) as process:
        server.publish("trips", [b'{"links": [1], "eta": 5}'])
        wait_until(lambda: server.acknowledged() == 1, process)
        Path("state/draft.tmp").mkdir()
        server.publish("trips", [b'{"links": [1], "eta": 6}'])
        assert process.wait(TIMEOUT) == 1
    assert "draft.tmp: cannot be written" in log()
    assert (checkpoint(), server.acknowledged()) == ((1, 1), 1)


def test_it_outlives_the_loss_of_its_consumer(service, server):
    with service(*QUICKLY) as process:
        server.publish("trips", [b'{"links": [1]}'])
        wait_until(lambda: server.acknowledged() == 1, process)
        # When the stream is quiet, the service asks whether its consumer is still there.
        server.listen(question := "$JS.API.CONSUMER.INFO.trips.odmatch")
        server.take(question, 1)
        server.publish("trips", [b'{"links": [1]}'])
        wait_until(lambda: server.acknowledged() == 2, process)
        assert "trying again" not in log(), "a quiet stream was taken for trouble"
        server.order("CONSUMER.DELETE.trips.odmatch")
        server.publish("trips", [b'{"links": [1]}'])
        finish(process, server, 3)


def test_it_warns_of_messages_that_the_stream_has_dropped(service, server):
    server.publish("trips", [b'{"links": [1]}'])
    with service(*QUICKLY) as process:
        finish(process, server, 1)
    server.publish("trips", [b'{"links": [1]}'] * 3)
    server.order("STREAM.PURGE.trips", {"keep": 1})
    with service(*QUICKLY) as process:
        finish(process, server, 4)
    assert "has dropped messages 2 to 3" in log()
    assert checkpoint() == (4, 2)


def test_mistakes_are_named(service, server):
    server.make_stream("queue", retention="workqueue")
    assert "retention policy 'limits'" in failure_of(service, "--trips=queue")
    assert "absent: cannot be opened" in failure_of(service, "history=absent")
    assert "window" in failure_of(service, "window=99")
    assert "colour" in failure_of(service, "colour=red")
    with service() as process:
        wait_until(lambda: "serving" in log(), process)
        assert "is another service using it" in failure_of(service)
    Path("state/5-5.odmh").touch()
    assert "covers message 5, which the stream 'trips' has not reached" in failure_of(service)


@pytest.mark.parametrize("arguments", [[], ["state"]])
def test_there_is_no_default_server(program, arguments):
    outcome = run_program([program, *arguments])
    assert outcome.status == 2
    assert "the server's URL and a folder for checkpoints are required" in outcome.stderr


@pytest.mark.parametrize("trips", ["w.out", "w.*", "w.>", ">"])
def test_it_will_not_answer_its_own_answers(program, server, trips):
    outcome = run_program([program, server.url, "state", f"--trips={trips}", "--answers=w.out"])
    assert (outcome.status, "its own answers" in outcome.stderr) == (2, True)


def test_fields_name_the_keys_of_messages(service, server):
    server.publish("trips", [b'{"links": [1], "secs": 5}', b'{"links": [1], "secs": 6}'])
    with service("fields=eta=secs", *QUICKLY) as process:
        finish(process, server, 2)
    assert [row["matches"] for _, row in rows_of(server.stored("answers"), [{}, {}])] == [0, 1]
    assert "fields applies" not in log()


def test_a_stream_that_was_made_anew_is_refused(service, server):
    server.publish("trips", [b'{"links": [1]}'] * 2)
    with service(*QUICKLY) as process:
        finish(process, server, 2)
    server.order("STREAM.DELETE.trips")
    server.make_stream("trips")
    server.publish("trips", [b'{"links": [1]}'] * 5)
    assert "has been made anew" in failure_of(service)


@pytest.mark.parametrize("others", [[], ["other"]])
def test_it_warns_of_messages_that_are_dropped_while_it_runs(service, server, others):
    server.order("STREAM.UPDATE.trips", {"name": "trips", "subjects": ["trips", *others]})
    for subject in ["trips", *others, "trips"]:
        server.publish(subject, [b'{"links": [1]}'])
    last = 2 + len(others)
    with service("--max-ack-pending=1", "--save-seconds=0") as process:
        wait_until(lambda: server.acknowledged() == last, process)
        assert "dropped" not in log()
        process.send_signal(signal.SIGSTOP)
        server.publish("trips", [b'{"links": [1]}'] * 10)
        server.order("STREAM.PURGE.trips", {"keep": 1})
        process.send_signal(signal.SIGCONT)
        finish(process, server, last + 10)
    assert f"to {last + 9}, which no checkpoint covers" in log()


def test_it_catches_up_on_large_messages(service, server):
    count, note = 1200, b"x" * 100_000
    server.publish(
        "trips", [b'{"id": %d, "links": [1], "x": "%s"}' % (n, note) for n in range(count)]
    )
    with service("--columns=order_id", "--retry-seconds=0", "--save-seconds=0.1") as process:
        finish(process, server, count)
    assert [json.loads(data)["order_id"] for _, data in server.stored("answers")] == [*range(count)]


def test_it_heeds_the_largest_message_of_the_answers_stream(service, server):
    server.make_stream("answers", max_msg_size=200)
    sizes = range(100, 130)
    server.publish("trips", [msgpack.packb({"id": "x" * size, "links": [1]}) for size in sizes])
    with service("--columns=order_id", "--retry-seconds=0", *QUICKLY) as process:
        finish(process, server, len(sizes))
    fits = [b"order_id" in data for _, data in server.stored("answers")]
    assert (len(fits), fits[0], fits[-1]) == (len(sizes), True, False)


def test_it_heeds_the_largest_batch_that_the_server_allows(service, server):
    server.stop()
    server.start("jetstream { limits { max_request_batch: 7 } }")
    server.publish("trips", [b'{"links": [1]}'] * 50)
    with service("--retry-seconds=0", *QUICKLY) as process:
        finish(process, server, 50)
    assert server.order("CONSUMER.INFO.trips.odmatch")["config"]["max_batch"] == 7


def test_a_message_of_many_trips_is_answered_in_parts(service, server):
    server.publish("trips", [msgpack.packb([{"links": [1]}] * 20_000)])
    with service("--columns=matches", "--retry-seconds=0", *QUICKLY) as process:
        finish(process, server, 1)
    assert server.count("answers") == 20_000
