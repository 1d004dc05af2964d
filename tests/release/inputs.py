"""Invents the files that the pinned jobs read. A change here needs every release recorded again."""

import gzip
import json
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgpack

Trip = dict[str, Any]

FIRST_DEPARTURE = 1_596_240_000
FIELDS = ["order_id", "link_id", "eta", "simple_eta", "dist", "depart"]


def invent(count: int, seed: int) -> list[Trip]:
    """Trips over a day, on so few links that most of them match."""
    dice = random.Random(seed)

    def below(limit: int) -> int:
        return int(dice.random() * limit)  # only random() is the same in every version of Python

    def trip(number: int) -> Trip:
        first, length = below(60), [1, 2, 5, 10, 11, 20, 33, 70][below(8)]
        links = [(first + step + below(3)) % 90 for step in range(length)]
        return {
            "order_id": seed * 1_000_000 + number,
            "link_id": [link << 33 if link % 7 == 1 else link for link in links],
            "eta": 30.0 * (length + 1 + below(length + 3)),
            "simple_eta": 40 * length + below(800) / 8,
            "dist": 300 * length + below(2000) / 4,
            "depart": FIRST_DEPARTURE + 60 * (number * 1440 // count + below(20)),
        }

    return [trip(number) for number in range(count)]


def lines(texts: Iterable[str]) -> bytes:
    return "".join(text + "\n" for text in texts).encode()


def as_json_lines(trips: Iterable[Any]) -> bytes:
    return lines(map(json.dumps, trips))


def as_csv(trips: list[Trip], separator: str = ",", decimal_mark: str = ".") -> bytes:
    def cell(value: object) -> str:
        return f'"{value}"' if isinstance(value, list) else str(value).replace(".", decimal_mark)

    rows = [FIELDS, *([cell(trip.get(name, "")) for name in FIELDS] for trip in trips)]
    return lines(map(separator.join, rows))


def as_contest_text(trips: list[Trip]) -> bytes:
    def line(trip: Trip) -> str:
        slice_id = (trip["depart"] - FIRST_DEPARTURE) // 300 % 288
        head = f"{trip['order_id']} {trip['eta']} {trip['dist']} {trip['simple_eta']} 7 {slice_id}"
        return head + ";;" + " ".join(f"{link}:4.5,1.0,1,0" for link in trip["link_id"]) + ";;"

    return lines(map(line, trips))


def as_zstd(data: bytes) -> bytes:
    """A frame of raw blocks (RFC 8878), which takes no library."""
    frame = bytes.fromhex("28b52ffd0038")
    for start in range(0, len(data), 4096):
        block, is_last = data[start : start + 4096], start + 4096 >= len(data)
        frame += (len(block) << 3 | is_last).to_bytes(3, "little") + block
    return frame


def forms_of(trips: list[Trip]) -> dict[str, bytes]:
    """The same trips in every format, shape and compression."""
    shapes = {
        "array": trips,
        "wrapper": {"city": "x", "trips": trips},
        "keyed": {str(trip["order_id"]): without(trip, "order_id") for trip in trips},
        "columns": {name: [trip[name] for trip in trips] for name in FIELDS},
    }
    plain = {
        "stream.msgpack": b"".join(map(msgpack.packb, trips)),
        "lines.jsonl": as_json_lines(trips),
        "commas.csv": as_csv(trips),
        "20200801.txt": as_contest_text(trips),
    }
    return {
        **plain,
        **{f"{name}.gz": gzip.compress(data, mtime=0) for name, data in plain.items()},
        **{f"{name}.zst": as_zstd(data) for name, data in plain.items()},
        **{f"{name}.msgpack": msgpack.packb(shape) for name, shape in shapes.items()},
        **{f"{name}.json": json.dumps(shape, indent=1).encode() for name, shape in shapes.items()},
        "semicolons.csv": b"An export\r\n" + as_csv(trips, ";", ",").replace(b"\n", b"\r\n"),
        "utf16.csv": as_csv(trips, "\t").decode().encode("utf-16"),
        "utf16.jsonl": as_json_lines(trips).decode().encode("utf-16"),
        "names.jsonl": as_json_lines(map(with_other_names, trips)),
    }


def without(trip: Trip, key: str) -> Trip:
    return {name: value for name, value in trip.items() if name != key}


def with_other_names(trip: Trip) -> Trip:
    hour, minute = divmod((trip["depart"] - FIRST_DEPARTURE) // 60 % 1440, 60)
    return {
        "Trip_ID": f"trip-{trip['order_id']}",
        " links ": [f"road {link}" if link % 2 else str(link) for link in trip["link_id"]],
        "unknown": {"nested": [1, {"eta": 2}]},
        "duration": trip["eta"],
        "start_time": f"2020-08-01T{hour:02}:{minute:02}:00+02:00",
    }


def faulty_forms_of(trips: list[Trip]) -> dict[str, bytes]:
    changes: list[Trip] = [
        {"link_id": []},
        {"link_id": [1, 2.5]},
        {"eta": -1},
        {"eta": "soon"},
        {"depart": "01/08/2020"},
        {"order_id": "=1+1"},
    ]
    changed = [trip | change for trip, change in zip(trips, changes, strict=False)]
    records = [trips[6], *changed, 7, without(trips[7], "link_id"), without(trips[8], "depart")]
    return {
        "records.msgpack": msgpack.packb(records),
        "records.jsonl": as_json_lines(record for record in records if record != 7),
        "records.csv": as_csv([trips[6], *changed]),
        "line.jsonl": as_json_lines(trips[:2]) + b'{"link_id": [1,\n' + as_json_lines(trips[2:4]),
        "cut.msgpack": msgpack.packb(trips[:9])[:-5],
        "cut.json": json.dumps(trips[:9]).encode()[:-30],
        "cut.txt": as_contest_text(trips[:3]) + b"7 60 100\n",
        "cut.msgpack.zst": as_zstd(msgpack.packb(trips))[:-5],
        "cells.csv": as_csv(trips[:3]) + b"1,2\n" + as_csv(trips[3:5]),
        "no-links.csv": b"order_id,eta\n1,60\n",
        "two-etas.jsonl": as_json_lines([trips[0] | {"ata": 5}]),
        "nested.json": json.dumps({"data": {"trips": trips[:3]}}).encode(),
        "unequal.json": b'{"eta": [60, 90, 30], "link_id": [[1, 2], [3]]}',
        "empty.json": b"[]",
        "page.html": b"<!DOCTYPE html><html></html>",
        "trips.pickle": b"\x80\x04\x95\x05\0\0\0\0\0\0\0]\x94.",
    }


def files() -> dict[str, bytes]:
    first, second, queries = invent(1500, seed=1), invent(1500, seed=2), invent(300, seed=3)
    renamed = ({"path": trip["link_id"], "secs": trip["eta"]} for trip in first)
    return {
        "days/1.msgpack": msgpack.packb(first),
        "days/2.msgpack": msgpack.packb(second),
        "query.msgpack": msgpack.packb(queries),
        "repeats.msgpack": msgpack.packb(first[:700] + first[500:]),
        "renamed.jsonl": as_json_lines(renamed),
        # Large enough for several threads to parse one file, and for a history of many segments.
        "large.msgpack": msgpack.packb((first + second) * 15),
        "large.jsonl": as_json_lines(first + second) * 10,
        **{f"forms/{name}": data for name, data in forms_of(queries).items()},
        **{f"faulty/{name}": data for name, data in faulty_forms_of(queries).items()},
    }


def write(folder: Path) -> None:
    for name, data in files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
