"""Runs odmatch serve on a loopback port of its own choice."""

import contextlib
import http.client
import json
import re
import shlex
import signal
import socket
import tempfile
from pathlib import Path

import towns
import trips
from launching import COMMAND, TIMEOUT, odmatch, running, wait_until


def train(path, ends="points", slowdown=1, count=3000):
    history = [
        trip | {"eta": slowdown * trip["eta"]} for trip in towns.invent_traffic(count, 1, ends)
    ]
    trips.write(f"{path}.trips", history)
    odmatch(f"train {path}.trips --timezone {towns.NEW_YORK} -o {path}")
    return path


class Service:
    def __init__(self, process, log):
        self.process, self._log = process, log
        self.wait_for("serving at")
        self.port = int(re.search(r"serving at http://\S+:(\d+)/", self.log)[1])
        self.url = f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return self._log.read_text()

    def wait_for(self, words, count=1):
        wait_until(lambda: self.log.count(words) >= count, self.process)

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, TIMEOUT))

    def open_socket(self):
        return socket.create_connection(("127.0.0.1", self.port), TIMEOUT)

    def ask(self, path, body=None, **headers):
        with self.connect() as connection:
            return ask(connection, path, body, **headers)

    def send(self, data):
        peer = self.open_socket()
        peer.sendall(data)
        return peer

    def metric(self, name):
        """0 if it has no sample."""
        found = re.search(rf"^odmatch_{re.escape(name)} (.*)", self.ask("/metrics")[1], re.M)
        return float(found[1]) if found else 0

    def wait_for_replies(self, route, status, count=1):
        name = f'requests_total{{route="{route}",code="{status}"}}'
        wait_until(lambda: self.metric(name) == count, self.process)

    def reload(self, outcome=": reloaded"):
        count = self.log.count(outcome)
        self.process.send_signal(signal.SIGHUP)
        self.wait_for(outcome, count + 1)

    def stop(self):
        self.process.terminate()
        return self.process.wait(TIMEOUT)

    def count_descriptors(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    def resident_megabytes(self, figure="VmRSS"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{figure}:\s*(\d+)", status)[1]) / 1024

    def count_cpu_ticks(self):
        return sum(map(int, Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]))


def head(line, *headers):
    return "\r\n".join([f"{line} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def post(body):
    return head("POST /trips", f"Content-Length: {len(body)}") + body


def take_reply(peer):
    """The status, and the reply's JSON or text."""
    with contextlib.closing(http.client.HTTPResponse(peer)) as reply:
        reply.begin()
        return _read(reply)


def _read(reply):
    text = reply.read().decode()
    is_json = "json" in reply.headers.get("Content-Type", "")
    return reply.status, json.loads(text) if is_json else text


def ask(connection, path, body=None, **headers):
    """The status, and the reply's JSON or text."""
    sent = json.dumps(body) if isinstance(body, dict | list) else body
    connection.request("GET" if body is None else "POST", path, sent, headers)
    return _read(connection.getresponse())


@contextlib.contextmanager
def serving(options, command=COMMAND, limits=""):
    """`limits` are options of prlimit."""
    with tempfile.NamedTemporaryFile() as log:
        words = [command, "serve", "--listen", "127.0.0.1:0", *shlex.split(options)]
        with running(["prlimit", *limits.split(), *words], stderr=log) as process:
            service = Service(process, Path(log.name))
            yield service
            assert not re.search(r"CRITICAL|WARNING", service.log), service.log
