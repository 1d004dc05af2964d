"""A nats-server on loopback that a test owns, and as much of its protocol as tests need."""

import json
import shutil
import socket
import subprocess
from pathlib import Path

from launching import TIMEOUT, wait_until

PROGRAM = shutil.which("nats-server") or shutil.which("nats-server", path="/usr/sbin")


class Server:
    def __init__(self):
        self.port = -1  # any that is free
        self.start()

    def start(self, configuration=""):
        """Again on the same port, with what it had stored."""
        folder = Path("server").resolve()
        folder.mkdir(exist_ok=True)
        where = ["--addr", "127.0.0.1", "--port", str(self.port), "--ports_file_dir", folder]
        store = ["--jetstream", "--store_dir", folder, "--log", folder / "log"]
        (folder / "conf").write_text(f"debug: false\n{configuration}\n")
        self.process = subprocess.Popen([PROGRAM, "--config", folder / "conf", *where, *store])
        ports = folder / f"nats-server_{self.process.pid}.ports"
        wait_until(lambda: ports.exists() and ports.stat().st_size, self.process)
        (self.url,) = json.loads(ports.read_text())["nats"]
        self.port = int(self.url.rpartition(":")[2])
        self.socket = socket.create_connection(("127.0.0.1", self.port), TIMEOUT)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.incoming = self.socket.makefile("rb")
        self.received = {}
        self.socket.sendall(b'CONNECT {"verbose": false, "headers": true}\r\n')
        self.listen("reply")

    def stop(self):
        self.incoming.close()
        self.socket.close()
        self.process.terminate()
        self.process.wait(TIMEOUT)

    def listen(self, subject):
        """From now on, received[subject] gains the headers and the data of each message."""
        self.received[subject] = []
        self.socket.sendall(f"SUB {subject} {subject}\r\n".encode())

    def _read(self):
        line = self.incoming.readline().decode()
        verb, *words = line.split() or ["closed"]
        assert verb not in ("closed", "-ERR"), line
        if verb == "PING":
            self.socket.sendall(b"PONG\r\n")
        elif verb in ("MSG", "HMSG"):
            body = self.incoming.read(int(words[-1]) + 2)[:-2]
            size = int(words[-2]) if verb == "HMSG" else 0
            headers = body[:size].decode().split("\r\n")[1:-2]
            self.received[words[1]].append((dict(h.split(": ") for h in headers), body[size:]))

    def take(self, subject, count):
        """Waits for so many messages on a subject that is listened to."""
        while len(self.received[subject]) < count:
            self._read()
        taken, self.received[subject] = self.received[subject], []
        return taken

    def publish(self, subject, messages):
        """Returns the replies."""
        for data in messages:
            self.socket.sendall(b"PUB %s reply %d\r\n%s\r\n" % (subject.encode(), len(data), data))
        return [json.loads(data) for _, data in self.take("reply", len(messages))]

    def ask(self, topic, request=None):
        (reply,) = self.publish(
            f"$JS.API.{topic}", [json.dumps(request).encode() if request else b""]
        )
        return reply

    def order(self, topic, request=None):
        reply = self.ask(topic, request)
        assert "error" not in reply, reply
        return reply

    def make_stream(self, name, **settings):
        self.order(f"STREAM.CREATE.{name}", {"name": name, "subjects": [name], **settings})

    def count(self, stream):
        return self.ask(f"STREAM.INFO.{stream}").get("state", {}).get("messages", 0)

    def acknowledged(self, consumer="odmatch"):
        return self.ask(f"CONSUMER.INFO.trips.{consumer}").get("ack_floor", {}).get("stream_seq", 0)

    def stored(self, stream):
        inbox = f"stored{len(self.received)}"
        count = self.count(stream)
        self.listen(inbox)
        config = {"deliver_subject": inbox, "ack_policy": "none"}
        self.order(f"CONSUMER.CREATE.{stream}", {"stream_name": stream, "config": config})
        return self.take(inbox, count)
