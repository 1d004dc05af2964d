"""No request stops odmatch serve, or goes without a reply.

ODM_ODD_SEED and ODM_ODD_REQUESTS choose other requests, and more of them.
"""

import json
import os
import random
import socket
from pathlib import Path

import pytest

import odd_requests
import towns
import trips
from launching import odmatch, wait_until
from serving import head, serving, take_reply, train

SEED = int(os.environ.get("ODM_ODD_SEED", "1"))
COUNT = int(os.environ.get("ODM_ODD_REQUESTS", "1000"))
LIMITS = f"--data={1 << 30} --cpu={30 + COUNT // 20} --core=0"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """For each kind of ends: a model, its trips, and a few trips as Parquet and Arrow."""
    folder = tmp_path_factory.mktemp("odd")
    for ends in ("points", "zones"):
        model = train(folder / ends, ends, count=300)
        trips.write(folder / "few", towns.invent_traffic(5, 2, ends))
        columns = ",".join(
            ["depart", "eta", *(towns.ENDS if ends == "zones" else towns.COORDINATES)]
        )
        for form in ("parquet", "arrow"):
            odmatch(f"match {folder}/few --model {model} --columns {columns} -o {model}.{form}")
    return folder


def check_reply(service, sent):
    with service.send(sent) as peer:
        peer.shutdown(socket.SHUT_WR)
        if not sent:
            return None
        status, reply = take_reply(peer)
    assert status < 500
    json.dumps(reply, allow_nan=False)
    for row in reply.get("durations", []) if isinstance(reply, dict) else []:
        assert min(row) >= 0
    return status


@pytest.mark.parametrize(
    ("ends", "options"),
    [
        ("points", "--model {} --adapt"),
        ("points", "--model {} --history {}.trips --learn --state state"),
        ("zones", "--model {} --adapt --learn --max-trips 5000"),
        ("zones", "--history {}.trips --learn --neighbours past --same hour --timezone UTC"),
        ("points", "--learn --state state --neighbours past"),
    ],
)
def test_it_answers_after_each_odd_request(folder, ends, options):
    dice, statuses = random.Random(f"{SEED} {options}"), []
    tables = [Path(folder, f"{ends}.{form}").read_bytes() for form in ("parquet", "arrow")]
    options = options.replace("{}", str(folder / ends)) + " --threads 2 --device cpu"
    with serving(options, limits=LIMITS) as service:
        at_rest = service.count_descriptors()
        for number in range(COUNT):
            sent = odd_requests.invent(dice, ends, tables)
            try:
                if dice.random() < 0.1:
                    service.send(sent).close()
                else:
                    statuses.append(check_reply(service, sent))
                assert check_reply(service, head("GET /health")) == 200
            except Exception as error:
                raise AssertionError(
                    f"request {number}: {sent[:2000]}\n{service.log[-2000:]}"
                ) from error
        assert statuses.count(200) > COUNT / 10, "too few requests get past the first checks"
        wait_until(lambda: service.count_descriptors() <= at_rest, service.process)
        assert service.stop() == 0
        assert len(service.log.splitlines()) < 30, service.log
    if "--state" in options:
        with serving(options, limits=LIMITS) as service:
            assert service.metric("history_trips") > 0
