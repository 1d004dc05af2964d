"""odmatch serve under load, over reloads, and after kills."""

import contextlib
import itertools
import json
import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import towns
import trips
from launching import odmatch, wait_until
from serving import ask, serving, train
from trips import FIRST_DEPARTURE, HOUR

ASKED = [
    trip | {"eta": None}
    for trip in towns.invent_traffic(2000, 2, start=FIRST_DEPARTURE + 100 * HOUR)
]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Each one's path, and its estimates by order_id."""
    folder, found = tmp_path_factory.mktemp("running"), {}
    trips.write(folder / "asked", ASKED)
    for slowdown in (1, 2):
        path = train(folder / f"{slowdown}.model", slowdown=slowdown)
        rows = map(json.loads, odmatch(f"match {folder}/asked --model {path}").stdout.splitlines())
        found[path] = {row["order_id"]: row["estimate"] for row in rows}
    return found


def put(source, path):
    shutil.copy(source, "new")
    Path("new").rename(path)


def call(service, models, seed, must_stop):
    """Each answer must be its own trip's, by one of the models. Returns how many it asked."""
    dice, count = random.Random(seed), 0
    with service.connect() as connection:
        while not must_stop.is_set():
            asked = dice.sample(ASKED, dice.choices([1, 3, 1200], [60, 10, 1])[0])
            status, rows = ask(connection, "/trips", asked)
            assert (status, [row["order_id"] for row in rows]) == (
                200,
                [trip["order_id"] for trip in asked],
            )
            for row in rows:
                assert row["estimate"] in [
                    estimates[row["order_id"]] for estimates in models.values()
                ]
            count += 1
    return count


def misbehave(service, must_stop):
    body = json.dumps(ASKED[:700]).encode()
    whole = b"POST /trips HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (
        len(body),
        body,
    )
    for sent in itertools.cycle([whole, whole[:20], whole[:999], b"", b"junk\r\n\r\n"]):
        if must_stop.is_set():
            return
        with service.open_socket() as peer:
            peer.sendall(sent)
        assert service.ask("/trips", body[:-9])[0] == 400


@contextlib.contextmanager
def under_load(service, models):
    must_stop = threading.Event()
    with ThreadPoolExecutor(9) as pool, service.open_socket() as stalled:
        stalled.sendall(b"POST /trips HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        callers = [pool.submit(call, service, models, seed, must_stop) for seed in range(8)]
        nuisance = pool.submit(misbehave, service, must_stop)
        try:
            yield
        finally:
            must_stop.set()
        nuisance.result()
        assert all(caller.result() > 0 for caller in callers)


def test_reloads_and_bad_clients_cost_no_answer_and_no_memory(models):
    first, second = models
    put(first, "city.model")
    trips.write("days/1", towns.invent_traffic(2000, 3))
    with serving("--model city.model --history days --learn") as service:
        at_rest, sizes = service.count_descriptors(), []
        for _ in range(3):
            with under_load(service, models):
                for model in (first, second) * 8:
                    put(model, "city.model")
                    service.reload()
            wait_until(lambda: service.count_descriptors() <= at_rest, service.process)
            sizes.append(service.resident_megabytes())
        assert sizes[2] < sizes[0] + 25
        assert (
            service.ask("/trips", ASKED[0])[1][0]["estimate"]
            == models[second][ASKED[0]["order_id"]]
        )
        assert service.metric("queue_depth") == 0


def test_requests_that_arrive_together_share_a_batch_and_pass_a_large_one(models):
    def post(peer, asked):
        body = json.dumps(asked).encode()
        peer.sendall(b"POST /trips HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    with serving(f"--model {next(iter(models))}") as service, contextlib.ExitStack() as stack:
        peers = [stack.enter_context(service.open_socket()) for _ in range(300)]
        post(large := stack.enter_context(service.open_socket()), ASKED * 45)
        while service.metric("batches_total") == 0:
            pass
        assert service.ask("/trips", ASKED[0])[0] == 200
        assert service.metric('rows_total{basis="model"}') < 90_000
        for peer, trip in zip(peers, ASKED, strict=False):
            post(peer, trip)
        assert all(peer.recv(999).startswith(b"HTTP/1.0 200") for peer in [*peers, large])
        assert service.metric("batches_total") < 90_000 / 512 + len(peers)


def test_a_reload_keeps_what_was_learnt_and_what_it_cannot_replace(models):
    pair = {"origin": 1, "destination": 2}
    put(train(Path("zones.model"), "zones", count=300), "city.model")
    trips.write("days/1", [pair | {"eta": 300}])
    with serving("--model city.model --history days --learn") as service:
        service.ask("/trips", pair | {"eta": 400})
        trips.write("days/2", [pair | {"eta": 500}])
        service.reload()
        before = service.ask("/trips", pair)
        assert before[1][0]["matches"] == 3
        Path("days/3").write_bytes(b"\x93\x81")
        Path("city.model").write_bytes(b"half a model")
        service.reload("the history was not reloaded")
        put(next(iter(models)), "city.model")
        service.reload("such a change needs a restart")
        assert "it is not a model" in service.log
        assert service.ask("/trips", pair) == before


def test_the_state_survives_a_stop_and_twenty_kills():
    pair, dice, n_saved = {"origin": 1, "destination": 2}, random.Random(1), 0
    for _ in range(20):
        with serving("--learn --state state --save-every 0.02") as service:
            n_held = service.ask("/trips", pair)[1][0]["matches"]
            assert n_saved <= n_held <= n_saved + 40
            service.ask("/trips", [pair | {"eta": 300}] * 5)
            n_saved = n_held + 5
            wait_until(
                lambda n=n_saved: (
                    f" {n}\n" in odmatch("info state").stdout.decode()
                    if Path("state/learnt.odm").exists()
                    else False
                ),
                service.process,
            )
            for _ in range(dice.randrange(40)):
                service.ask("/trips", pair | {"eta": 300})
            time.sleep(dice.uniform(0, 0.03))
    with serving("--learn --state state") as service:
        n_held = service.ask("/trips", pair | {"eta": 301})[1][0]["matches"] + 1
        assert (
            "another service is using it"
            in odmatch("serve --learn --state state --listen 127.0.0.1:0", status=1).stderr
        )
        assert service.stop() == 0
    with serving("--learn --state state") as service:
        assert service.ask("/trips", pair)[1][0]["matches"] == n_held
        assert service.metric("last_save_timestamp_seconds") == pytest.approx(time.time(), abs=60)
    assert [path.name for path in Path("state").iterdir()] == ["learnt.odm"]


def test_a_start_removes_the_file_of_a_killed_save_but_only_once_the_state_is_its_own():
    left, users = Path("state/.odmatch-86fd4e2f.tmp"), Path("state/.notes.tmp")
    with serving("--learn --state state"):
        left.touch()
        users.touch()
        odmatch("serve --learn --state state --listen 127.0.0.1:0", status=1)
        assert left.exists()
    with serving("--learn --state state"):
        assert list(Path("state").glob(".*")) == [users]


def test_a_stop_answers_what_it_has_begun(models):
    with serving(f"--model {next(iter(models))}") as service, service.connect() as connection:
        connection.request("POST", "/trips", json.dumps(ASKED * 40))
        wait_until(lambda: service.metric('rows_total{basis="model"}') > 0, service.process)
        service.process.terminate()
        assert len(json.load(connection.getresponse())) == 80_000
        assert service.stop() == 0
