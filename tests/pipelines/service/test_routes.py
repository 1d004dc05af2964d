"""What each route of odmatch serve answers and refuses."""

import gzip
import json
import os
import socket
import time
from pathlib import Path

import pytest

import towns
import trips
from launching import COMMAND, odmatch, running, wait_until
from serving import serving, train
from trips import FIRST_DEPARTURE, HOUR

LATER = FIRST_DEPARTURE + 100 * HOUR
PLACES = "-73.98,40.75;-73.97,40.76;-73.99,40.74"
TABLE = f"/table/v1/driving/{PLACES}"
TOKEN = "a-token-of-some-length"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(tmp_path_factory.mktemp("service") / "city.model")


@pytest.fixture(scope="module")
def service(model):
    with serving(f"--model {model}") as running_service:
        yield running_service


def matched(line):
    return list(map(json.loads, odmatch(f"match {line}").stdout.splitlines()))


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.msgpack", "a.parquet", "a.arrow", "a.gz"])
@pytest.mark.parametrize("count", [1, 1300])
def test_trips_in_any_format_get_the_commands_answers(service, model, name, count):
    trips.write("asked", towns.invent_traffic(count, 2, start=LATER))
    columns = ",".join(["order_id", "depart", *towns.COORDINATES])
    odmatch(f"match asked --model {model} --columns {columns} -o {name.replace('.gz', '.csv')}")
    body = gzip.compress(Path("a.csv").read_bytes()) if name == "a.gz" else Path(name).read_bytes()
    assert service.ask("/trips", body) == (200, matched(f"asked --model {model}"))


def test_a_history_answers_as_the_command_does(queries, history):
    options = (
        "--history history.msgpack --neighbours past --window 3 --columns order_id,matches,spread"
    )
    with serving(options) as service:
        assert service.ask("/trips", queries) == (200, matched(f"query.msgpack {options}"))
        assert service.ask(TABLE)[1]["code"] == "NoTable"
        assert service.ask("/trips", towns.invent(3, 1))[0] == 400
        assert service.metric("history_trips") == len(history)
        assert service.metric("newest_trip_age_seconds") > 0


def test_a_bad_record_keeps_its_row_and_is_explained(service):
    good = towns.invent_traffic(1, 2, start=LATER)[0]
    with service.connect() as connection:
        connection.request("POST", "/trips", json.dumps([good | {"origin_lat": 99}, good]))
        reply = connection.getresponse()
        assert [row["basis"] for row in json.load(reply)] == ["none", "model"]
        assert "latitude" in reply.headers["Odmatch-Warning"]


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/trips", b"", 400, "empty"),
        ("/trips", b'{"origin_lat": 4', 400, "unreadable"),
        ("/trips", b"a,b\n1,2\n", 400, "the columns are a, b"),
        ("/trips", b"PAR1" + bytes(99), 400, "cannot be read"),
        ("/trips", b'{"link_id": [1, 2]}', 400, "learnt from points"),
        ("/trips", b'{"link_id": [1]}\n' * 100_001, 413, "100,000 trips"),
        ("/trips", gzip.compress(b" " * (70 << 20)), 400, "64 MiB"),
        ("/trips", bytes((16 << 20) + 1), 413, "16 MiB"),
        ("/trips", None, 405, "POST"),
        ("/health", b"x", 405, "GET"),
        ("/elsewhere", None, 404, "/trips"),
        ("/map/../../x", None, 404, "/trips"),
        ("/map/times?hour=168", None, 400, "167"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_told_why(service, path, body, status, words):
    found, reply = service.ask(path, body)
    assert (found, words in reply["message"]) == (status, True), reply
    assert service.ask("/health") == (200, {"code": "Ok"})


def test_health_waits_for_the_history(history):
    os.mkfifo("slow")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()

    def status():
        try:
            with socket.create_connection(address) as peer:
                peer.sendall(b"GET /health HTTP/1.0\r\n\r\n")
                return int(peer.recv(999).split()[1])
        except ConnectionRefusedError:
            return None

    with running(
        [COMMAND, "serve", "--history", "slow", "--listen", f"127.0.0.1:{address[1]}"]
    ) as process:
        wait_until(status, process)
        assert status() == 503
        Path("slow").write_bytes(Path("history.msgpack").read_bytes())
        wait_until(lambda: status() == 200, process)


# ---- The table ----


def test_sources_and_destinations_pick_from_the_table(service):
    whole = service.ask(f"{TABLE}?depart=2020-08-04T08:00")[1]
    part = service.ask(f"{TABLE}.json?depart=1596542400&sources=2;0&destinations=1&scale_factor=2")[
        1
    ]
    assert part["durations"] == [
        [pytest.approx(2 * whole["durations"][row][1], abs=0.2)] for row in (2, 0)
    ]
    assert [waypoint["location"] for waypoint in part["sources"]] == [
        [-73.99, 40.74],
        [-73.98, 40.75],
    ]
    assert "no distances" in service.ask(f"{TABLE}?annotations=duration,distance")[1]["message"]


def test_places_may_be_a_polyline(service):
    reply = service.ask("/table/v1/car/polyline(o~uwF~epbMo%7D%40o%7D%40)")[1]
    assert [waypoint["location"] for waypoint in reply["sources"]] == [
        [-73.98, 40.75],
        [-73.97, 40.76],
    ]


@pytest.mark.parametrize(
    "places",
    [
        "polyline(o~uwF~epbM?_%7CB)?",
        "polyline(o~uwF~epbM?_|B).json?",
        "polyline%28o~uwF~epbM?_%7CB%29&",
        "polyline(o~uwF~epbM%3F_%7CB)?",
        "polyline6(_zdvlA~dkblC?_af@)?",
    ],
)
def test_a_polyline_may_hold_a_question_mark(service, places):
    wanted = service.ask(f"/table/v1/car/-73.98,40.75;-73.96,40.75?sources=1&depart={LATER}")
    assert service.ask(f"/table/v1/car/{places}sources=1&depart={LATER}") == wanted
    assert len(service.ask(f"/table/v1/car/{places[:-1]}")[1]["durations"]) == 2


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("/table/v1/driving", "InvalidUrl"),
        (f"/table/v2/driving/{PLACES}", "InvalidVersion"),
        (f"/route/v1/driving/{PLACES}", "InvalidService"),
        ("/table/v1/driving/1;2", "InvalidQuery"),
        ("/table/v1/driving/polyline(o)", "InvalidQuery"),
        ("/table/v1/driving/%00", "InvalidQuery"),
        ("/table/v1/driving/37,-122;37,-121", "InvalidValue"),
        ("/table/v1/driving/nan,1;1,2", "InvalidQuery"),
        ("/table/v1/driving/-0x49,0x28;-73,40", "InvalidQuery"),
        ("/table/v1/driving/-73,1e999;-73,40", "InvalidQuery"),
        (f"{TABLE}?scale_factor=1e30", "InvalidOptions"),
        (f"{TABLE}?scale_factor=0x2", "InvalidOptions"),
        ("/table/v1/driving/40.75,-73.98;40.76,-73.97", "NoSegment"),
        (TABLE + ";-74,40" * 998, "TooBig"),
        (f"{TABLE}?sources=3", "InvalidOptions"),
        (f"{TABLE}?sources=a", "InvalidQuery"),
        (f"{TABLE}?column=p99", "InvalidOptions"),
        (f"{TABLE}?depart=soon", "InvalidValue"),
        (f"{TABLE}?depart=1e30", "InvalidValue"),
        (f"{TABLE}?departure=now", "InvalidQuery"),
        (f"{TABLE}?annotations=distance", "NotImplemented"),
    ],
    ids=lambda value: value[-30:],
)
def test_the_table_gives_osrms_codes(service, path, code):
    status, reply = service.ask(path)
    assert (status, reply["code"]) == (400, code)


def test_the_table_follows_the_traffic_as_trips_do(model):
    slow = [
        trip | {"eta": 1.5 * trip["eta"]}
        for trip in towns.invent_traffic(500, 2, start=LATER, hours=1)
    ]
    asked = dict(
        zip(towns.COORDINATES, (40.75, -73.98, 40.76, -73.97), strict=True), depart=LATER + HOUR
    )
    with serving(f"--model {model} --adapt --columns mean") as service:
        before = service.ask(f"{TABLE}?depart={LATER + HOUR}")[1]["durations"][0][1]
        service.ask("/trips", slow)
        after = service.ask(f"{TABLE}?depart={LATER + HOUR}")[1]["durations"][0][1]
        assert after == pytest.approx(service.ask("/trips", asked)[1][0]["mean"], abs=0.06)
        assert after > 1.3 * before


def test_without_depart_a_query_leaves_now_and_a_finished_trip_keeps_none(model):
    asked = dict(zip(towns.COORDINATES, (40.75, -73.98, 40.76, -73.97), strict=True))
    start = int(time.time())
    with serving(f"--model {model} --adapt --columns depart,mean") as service:
        usual = service.ask("/trips", asked)[1][0]["mean"]
        slow = asked | {"eta": 1.8 * usual}
        service.ask("/trips", [slow | {"depart": start - 2 * usual - n} for n in range(200)])
        body = [asked, slow, asked | {"depart": LATER}, asked | {"depart": None}] * 200
        with service.connect() as connection:
            connection.request("POST", "/trips", json.dumps(body))
            reply = connection.getresponse()
            rows = json.load(reply)
        now = rows[0]["depart"]
        assert start <= now <= time.time()
        assert [row["depart"] for row in rows] == [now, None, LATER, now] * 200
        assert "an eta but no depart" in reply.headers["Odmatch-Warning"]
        table = service.ask(f"{TABLE}?depart={now}")[1]["durations"]
        assert rows[0]["mean"] == pytest.approx(table[0][1], abs=0.06)
        assert rows[0]["mean"] > 1.3 * usual


def test_without_depart_the_past_ends_now():
    pair, now = {"origin": 1, "destination": 2}, time.time()
    with serving("--learn --neighbours past --max-age 3600") as service:
        service.ask(
            "/trips", [pair | {"depart": now + age, "eta": 60} for age in (-9000, -900, 900)]
        )
        assert service.ask("/trips", pair)[1][0]["matches"] == 1


# ---- Who may teach it ----


@pytest.mark.parametrize(
    ("options", "headers", "status"),
    [
        ("", {}, 200),
        ("", {"Origin": "https://example.invalid"}, 403),
        ("--token-file token", {}, 401),
        ("--token-file token", {"Authorization": f"Bearer {TOKEN}x"}, 401),
        ("--token-file token", {"Authorization": f"Bearer {TOKEN}"}, 200),
    ],
)
def test_who_may_teach(options, headers, status):
    Path("token").write_text(TOKEN + "\n")
    query = {"origin": 1, "destination": 2}
    with serving(f"--learn {options}") as service:
        assert service.ask("/trips", [query] * 600 + [query | {"eta": 300}], **headers)[0] == status
        assert service.ask("/trips", query, **headers)[1][0]["matches"] == (status == 200)
        assert service.metric("history_trips") == (status == 200)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("", 2, "nothing to answer from"),
        ("--learn --listen 0.0.0.0:0", 2, "--token-file"),
        ("--learn --listen 8750", 2, "an IP address and a port"),
        ("--learn --token-file /dev/null", 2, "16 characters"),
        ("--learn --allow-host a:80", 2, "without a port"),
        ("--history a --state b", 2, "--learn"),
        ("--model absent --listen 127.0.0.1:0", 1, "absent: cannot be opened"),
        ("--learn --columns nosuch --listen 127.0.0.1:0", 1, "nosuch"),
    ],
)
def test_it_does_not_start_with(options, status, words):
    assert words in odmatch(f"serve {options}", status=status).stderr
