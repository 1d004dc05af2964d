"""Stores a model of each kind of ends in tests/data/, with some of its answers.

    ninja -C build && python3 tests/release/make_models.py build/pipelines/cli/odmatch

Run it only for a format that no release has written. Between them the models have every encoding.
To keep them small, only two of their networks are stored.
"""

import ctypes
import json
import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[1] / "data"
MEMBERS = 2
INPUTS = {"points": "driver,rain", "zones": "driver", "routes": "link_time,link_status"}
INPUTS["shapes"] = "driver"


def invent(kind: str, dice: random.Random, day: float) -> dict[str, Any]:
    size, driver, rain = dice.randint(2, 6), dice.choice([6, 7, "c"]), round(dice.random(), 2)
    # A model reads the date only if the weeks differ. The second day has a storm.
    pace = 220 if 1 < day <= 2 else 100 if day < 3 else 60
    eta = round(pace * size * (1.4 if driver == 6 else 1) * (1 + rain) * dice.uniform(0.9, 1.1))
    trip = {"depart": 1_596_240_000 + round(day * 86400), "eta": eta, "driver": driver}
    if kind == "zones":
        origin = dice.randrange(6)
        return trip | {"origin": origin, "destination": origin + size, "simple_eta": 50 * size}
    if kind == "shapes":
        return trip | {"origin": (origin := dice.randrange(3)), "destination": origin + size}
    if kind == "routes":
        links = list(range(first := dice.randrange(6), first + size))
        times = [round(dice.uniform(20, 90), 1) for _ in links]
        statuses = dice.choices(range(3), k=size)
        along = {"link_id": links, "link_time": times, "link_status": statuses}
        return trip | along | {"dist": 300 * size + dice.randrange(99)}
    east, north = dice.choice([(1, 0), (0, 1), (-1, 1)])
    track = [
        [round(-73.98 + east * n / 1e3, 3), round(40.75 + north * n / 1e3, 3)] for n in (0, 1, size)
    ]
    return trip | {"rain": rain, "track": track, "times": [0, eta // size, eta]}


def invent_shapes() -> dict[str, Any]:
    """Small squares in a row. The trips' zone 4 has none, and 9 is a station that no trip uses."""

    def square(west: float, side: float) -> list[list[float]]:
        corners = (-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)
        return [[west + x * side, 40.75 + y * side] for x, y in corners]

    def feature(zone: int) -> dict[str, Any]:
        lon = -73.98 + zone / 1e3
        polygon = {"type": "Polygon", "coordinates": [square(lon, 5e-4), square(lon, 1e-4)]}
        geometry = polygon if zone < 9 else {"type": "Point", "coordinates": [lon, 40.75]}
        columns = {"id": zone, "name": f"Zone {zone}"}
        return {"type": "Feature", "properties": columns, "geometry": geometry}

    return {"type": "FeatureCollection", "features": [feature(n) for n in range(10) if n != 4]}


def checksum(data: bytes) -> bytes:
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.argtypes, function.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    return struct.pack("<Q", function(data, len(data)))


def keep_members(data: bytes, members: int, n_rows: int) -> bytes:
    step = len(data) // n_rows
    return b"".join(data[at : at + step // members * MEMBERS] for at in range(0, len(data), step))


def cut_down(file: bytes) -> bytes:
    """Keeps the first members, as docs/model-format.md lays them out."""
    headings, tensors, at = {}, {}, 128
    while at < len(file):
        heading, size = struct.unpack_from("<56sQ", file, at)
        name = heading.split(b"\0")[0].decode()
        headings[name], tensors[name] = heading, file[at + 64 : at + 64 + size]
        at += 64 + size + -size % 8
    members = int.from_bytes(tensors["members"], "little")
    tensors |= {
        "members": struct.pack("<Q", MEMBERS),
        "embeddings": keep_members(tensors["embeddings"], members, len(tensors["rows.keys"]) // 8),
        "layers": keep_members(tensors["layers"], members, 1),
    }
    body = b"".join(
        struct.pack("<56sQ", headings[name], len(data)) + data + bytes(-len(data) % 8)
        for name, data in tensors.items()
    )
    header = file[:16] + struct.pack("<Q", len(body)) + checksum(body) + file[32:120]
    return header + checksum(header) + body


def lines_of(rows: list[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def store(command: str, kind: str) -> None:
    def run(rows: list[dict[str, Any]], *words: str) -> bytes:
        line = [command, *words]
        return subprocess.run(line, input=lines_of(rows), stdout=subprocess.PIPE, check=True).stdout

    path = DATA / f"model-v3{'' if kind == 'points' else '-' + kind}.model"
    dice = random.Random(1)
    # Only at midnight and noon, so that the clock has few rows.
    history = [invent(kind, dice, number // 20 / 2) for number in range(400)]
    options = ["--inputs", INPUTS[kind], "--timezone", "America/New_York", "-o", str(path)]
    with tempfile.NamedTemporaryFile("w") as zones:
        print(json.dumps(invent_shapes()), file=zones, flush=True)
        run(history, "train", "-", *options, *["--zones", zones.name] * (kind == "shapes"))
    path.write_bytes(cut_down(path.read_bytes()))

    asked = [invent(kind, dice, 10 + number / 4) for number in range(10)]
    asked[1] |= {"driver": "new", "moving": kind == "points"}
    asked[2] |= {"depart": None}
    asked[3] |= {"rain": None, "simple_eta": None, "dist": None, "link_time": None}
    unknown: dict[str, dict[str, Any]] = {
        "points": {"track": [[-73.98, 40.75], [-75, 40]], "times": None},
        "zones": {"destination": 99},
        "shapes": {"destination": 99},
        "routes": {"link_id": [98, 99]},
    }
    asked[4] |= unknown[kind]
    asked[5] = invent(kind, dice, 1.5)
    for number, lon in enumerate([-73.9797, -73.977, -73.971, -75] * (kind == "shapes"), 6):
        asked[number] |= {"origin": None, "destination": None}
        asked[number] |= {"track": [[-73.9802, 40.7503], [lon, 40.75]]}
    columns = "estimate,p10,p50,p90,mean" + ",metres" * (kind == "points")
    said = run(asked, "match", "-", "--model", str(path), "--columns", columns)
    rows = [trip | json.loads(line) for trip, line in zip(asked, said.splitlines(), strict=True)]
    path.with_suffix(".jsonl").write_bytes(lines_of(rows))


if __name__ == "__main__":
    for each_kind in INPUTS:
        store(sys.argv[1], each_kind)
