"""odmatch serve and callers that break off, stall, leave, crowd in, or call it by another name."""

import contextlib
import gzip
import json
import resource
import socket
from pathlib import Path

import msgpack
import pytest

from launching import wait_until
from serving import head, post, serving, take_reply, train

PAIR = {"origin": 1, "destination": 2}
POINTS = {"origin_lat": 40.75, "origin_lon": -73.98}
POINTS |= {"destination_lat": 40.76, "destination_lon": -73.97}
CHUNKED = head("POST /trips", "Transfer-Encoding: chunked")
MIB = 1 << 20


def table_of(count):
    places = (f"{-74 + n % 40 / 1000:.3f},{40.73 + n // 40 / 1000:.3f}" for n in range(count))
    return "/table/v1/driving/" + ";".join(places)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(tmp_path_factory.mktemp("service") / "city.model", count=500)


@pytest.fixture(scope="module")
def service(model):
    with serving(f"--model {model} --allow-host Eta.example --allow-host a,b") as running_service:
        yield running_service


# ---- Requests that break off ----


@pytest.mark.parametrize(
    "whole",
    [
        post(b"origin,destination,eta\n1,2,1234"),
        CHUNKED + b"1d\r\norigin,destination,eta\n1,2,12\r\n2\r\n34\r\n0\r\n\r\n",
    ],
    ids=["length", "chunks"],
)
def test_a_request_that_is_cut_anywhere_is_told_so_and_teaches_nothing(whole):
    with serving("--learn --min-matches 1") as service:
        for size in range(1, len(whole) + 1):
            with service.send(whole[:size]) as peer:
                peer.shutdown(socket.SHUT_WR)
                status, reply = take_reply(peer)
            assert status == 200 if size == len(whole) else "broke off" in reply["message"], size
        row = service.ask("/trips", PAIR)[1][0]
        assert (row["matches"], row["estimate"]) == (1, pytest.approx(1234))


def test_only_chunks_of_their_stated_size_teach():
    start = CHUNKED + b"1D ;a=b\r\norigin,destination,eta\n1,2,12\r\n"
    whole = start + b"02\r\n34\r\n0\r\n\r\n"
    with serving("--learn --min-matches 1") as service:
        for size in (b"1", b"zz", b"", b"-2", b"0x", b"f" * 16):
            with service.send(start + size + b"\r\n34\r\n0\r\n\r\n") as peer:
                assert "size in bytes" in take_reply(peer)[1]["message"], size
        with service.open_socket() as peer:
            for sent in (whole, whole[:-2] + b"Trailer: a\r\n\r\n", b"\r\n" + whole):
                peer.sendall(sent)
                assert take_reply(peer)[0] == 200
            peer.sendall(head("GET /health") + whole * 2)
            peer.shutdown(socket.SHUT_WR)
            assert b"".join(iter(lambda: peer.recv(9999), b"")).count(b"HTTP/1.1 200") == 3
        row = service.ask("/trips", PAIR)[1][0]
        assert (row["matches"] > 0, row["estimate"]) == (True, pytest.approx(1234))


# ---- Sizes ----


@pytest.mark.parametrize(
    ("sent", "status", "words"),
    [
        (head("POST /trips", "Content-Length: 99999999999"), 413, "16 MiB"),
        (head("POST /trips", "Content-Length: " + "9" * 30), 413, "16 MiB"),
        (head("POST /trips", "Content-Length: -2"), 400, "one number"),
        (head("POST /trips", "Content-Length: 1", "Content-Length: 2"), 400, "one number"),
        (head("POST https://localhost/trips", "Content-Length: 99999999999"), 413, "16 MiB"),
        (CHUNKED + (b"100000\r\n" + bytes(MIB) + b"\r\n") * 17, 413, "16 MiB"),
        (CHUNKED + b"1" * 999, 400, "size in bytes"),
        (b"junk\r\n\r\n", 400, "HTTP/1.1"),
        (head("GET " + table_of(5000)), 414, "64 KiB"),
        (head("GET /" + "a" * 9 * MIB), 414, "64 KiB"),
        (head("GET /health", *["Cookie: " + "a" * 999] * 70), 431, "fewer headers"),
    ],
    ids=range(11),
)
@pytest.mark.parametrize("is_first", [True, False])
def test_what_cannot_be_read_gets_a_reply(service, sent, status, words, is_first):
    with service.open_socket() as peer:
        if not is_first:
            peer.sendall(head("GET /health"))
            assert take_reply(peer)[0] == 200
        peer.sendall(sent)
        found, reply = take_reply(peer)
    assert (found, words in reply["message"]) == (status, True), reply


def test_a_range_gets_the_whole_reply(service):
    assert service.ask("/health", Range="bytes=0-0,2-2,-999") == (200, {"code": "Ok"})


def test_small_chunks_take_no_more_memory_than_their_bytes():
    with serving("--learn") as service:
        before = service.resident_megabytes("VmHWM")
        with service.send(CHUNKED + b"1\r\n \r\n" * 500_000 + b"0\r\n\r\n") as peer:
            take_reply(peer)
        assert service.resident_megabytes("VmHWM") < before + 20


def test_a_packed_body_is_refused_while_it_is_read():
    body = gzip.compress(msgpack.packb({"link_id": [1] * 900_000})) * 70
    with serving("--learn") as service:
        assert service.ask("/trips", body)[0] == 413
        assert service.resident_megabytes("VmHWM") < 400


def test_what_bodies_unpack_to_counts_as_held():
    claim = head("POST /trips", f"Content-Length: {16 * MIB}")
    body = gzip.compress(msgpack.packb({"link_id": [1] * 900_000})) * 4
    with serving("--learn") as service, contextlib.ExitStack() as stack:
        assert service.ask("/trips", body)[0] == 200
        for _ in range(16):
            stack.enter_context(service.send(claim + bytes(15 * MIB)))
        wait_until(lambda: service.ask("/trips", body)[0] == 503, service.process)
        assert service.ask("/trips", [PAIR] * 999)[0] == 200


def test_uploads_hold_only_what_they_have_sent(model):
    claim = head("POST /trips", f"Content-Length: {16 * MIB}")
    with serving(f"--model {model}") as service, contextlib.ExitStack() as stack:
        peers = [stack.enter_context(service.send(claim)) for _ in range(40)]
        assert service.ask(table_of(12))[0] == service.ask("/trips", [POINTS] * 999)[0] == 200
        for peer in peers[:17]:
            peer.sendall(bytes(15 * MIB + MIB // 2))
        service.wait_for_replies("trips", 503)
        assert service.ask(table_of(12))[0] == service.ask("/trips", POINTS)[0] == 200


# ---- Callers that leave ----


def test_tables_are_made_only_for_callers_that_still_wait(service):
    start = service.count_cpu_ticks()
    with service.send(head("GET " + table_of(800))) as peer:
        peer.shutdown(socket.SHUT_WR)
        assert len(take_reply(peer)[1]["durations"]) == 800
        assert peer.recv(1) == b""
    one = service.count_cpu_ticks() - start
    for _ in range(14):
        service.send(head("GET " + table_of(800))).close()
    service.wait_for_replies("table", 499, 14)
    assert service.count_cpu_ticks() - start < 6 * one


@pytest.mark.parametrize(("trip", "count"), [(POINTS, 100_000), (POINTS | {"eta": 600}, 20_000)])
def test_trips_end_with_their_caller_unless_they_teach(model, trip, count):
    header, row = (",".join(map(str, cells)) + "\n" for cells in (trip, trip.values()))
    with serving(f"--model {model} --learn") as service:
        for _ in range(3):
            service.send(post((header + row * count).encode())).close()
        wait_until(
            lambda: service.metric('request_duration_seconds_count{route="trips"}') == 3,
            service.process,
        )
        if "eta" in trip:
            assert service.metric("history_trips") == 3 * count
        else:
            assert service.metric('rows_total{basis="model"}') < 3 * count


# ---- Crowds ----


def test_connections_are_limited_and_idle_ones_are_closed(model):
    with serving(f"--model {model} --timeout 3") as service, contextlib.ExitStack() as stack:
        at_rest = service.count_descriptors()
        peers = [stack.enter_context(service.open_socket()) for _ in range(512)]
        peers[0].sendall(b"GET /hea")
        peers[1].sendall(post(b"{}")[:-1])
        assert service.ask("/health") == (
            503,
            {"code": "Busy", "message": "there are 512 connections already; try again soon"},
        )
        wait_until(lambda: service.count_descriptors() == at_rest, service.process)
        assert [take_reply(peer)[0] for peer in peers[:2]] == [408, 408]
        assert peers[2].recv(1) == b""
        assert service.ask("/health")[0] == 200


def test_an_empty_line_after_a_request_is_no_request(model):
    with serving(f"--model {model}") as service, service.open_socket() as peer:
        peer.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert take_reply(peer)[0] == 200
        peer.sendall(b"\r\n")
        peer.shutdown(socket.SHUT_WR)
        assert peer.recv(1) == b""


def test_a_crowd_leaves_descriptors_for_the_state():
    with (
        serving("--learn --state state --save-every 0.02", limits="--nofile=64") as service,
        contextlib.ExitStack() as stack,
    ):
        peers = [stack.enter_context(service.open_socket()) for _ in range(80)]
        assert "32 connections" in take_reply(peers[-1])[1]["message"]
        peers[0].sendall(post(json.dumps(PAIR | {"eta": 300}).encode()))
        wait_until(Path("state/learnt.odm").exists, service.process)
        assert "warning" not in service.log


def test_without_descriptors_callers_wait_and_it_complains_once():
    with serving("--learn") as service, contextlib.ExitStack() as stack:
        most = service.count_descriptors() + 3
        resource.prlimit(service.process.pid, resource.RLIMIT_NOFILE, (most, most))
        peers = [stack.enter_context(service.send(head("GET /health"))) for _ in range(12)]
        service.wait_for("new callers have to wait")
        for peer in peers:
            assert take_reply(peer)[0] == 200
            peer.close()
        assert service.log.count("warning") == 1


# ---- Names ----


@pytest.mark.parametrize("path", ["/", "/map/places", "/health", "/metrics", "/trips", table_of(2)])
def test_a_foreign_host_is_refused_on_loopback(service, path):
    body = POINTS if path == "/trips" else None
    for host in ("localhost", "LOCALHOST.:9", "127.0.0.1:1", "[::1]:80", "eta.example:443", "b"):
        assert service.ask(path, body, Host=host)[0] == 200
    for host in ("rebound.example", "localhost.example", "127.0.0.1.example", "192.0.2.1"):
        status, reply = service.ask(path, body, Host=host)
        assert (status, "--allow-host" in reply["message"]) == (403, True)
