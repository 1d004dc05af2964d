"""Invents requests with odd numbers, times, sizes and framing, for every route."""

import gzip
import json
from urllib.parse import quote

import msgpack

from serving import head, post
from trips import FIRST_DEPARTURE

EDGES = [0, 1, 90, 180, 167, 168, 1e5, 2**31, 2**32, 2**53, 2**63, 2**64, 1e11, 253402300799]
NUMBERS = [0.0, 1e-320, 1e-9, 0.5, 1e15, 1e18, 1e19, 1e30, 3.5e38, 1.7e308]
NUMBERS += [float("inf"), float("nan")]
TIMES = ["now", "0000-00-00", "0001-01-01T00:00+14:00", "9999-12-31T23:59:60-12:00", "0800"]
TIMES += ["2020-02-30", "2020-03-08 02:30", "2020-11-01T01:30", "2020-08-04T24:00Z", "20200804"]
TIMES += ["99999999", "PT1e30S", "99999999999 days 00:00:00", "-00:10:00", "1 Aug 99999"]
WORDS = ["", " ", "0x10", "1e999", "9" * 400, "1,5", "--1", "1e", "\0", "\xe9" * 99, '"\\', "all"]
OPTIONS = ["depart", "depart", "scale_factor", "sources", "destinations", "column", "annotations"]
MORE_FIELDS = ["order_id", "depart", "eta", "eta", "arrive", "dist", "simple_eta", "slice_id"]
MORE_FIELDS += ["link_id", "track", "lats", "lons", "origin", "destination", "origin_lat"]
HEADERS = ["Content-Length", "Content-Type", "Transfer-Encoding", "Range", "Expect", "Host"]
HEADERS += ["Authorization", "Origin", "Connection", "Upgrade"]
VALUES = ["100-continue", "chunked", "close", "bytes=-99999", "bytes=1-0", ";", "Bearer ", "[::"]


def odd_value(dice):
    sign = dice.choice([1, 1, -1])
    return dice.choice(
        [
            sign * (dice.choice(EDGES) + dice.choice([-1, 0, 1])),
            sign * dice.choice(NUMBERS),
            sign * 10 ** dice.uniform(-5, 25),
            dice.choice(TIMES),
            dice.choice(WORDS),
        ]
    )


def odd_text(dice):
    return quote(str(odd_value(dice)))


def odd_cell(dice):
    value = odd_value(dice)
    return dice.choices(
        [value, None, [value] * dice.choice([0, 1, 3]), [[value, 1]] * 2], [9, 1, 1, 1]
    )[0]


def place(dice, ends, oddness):
    usual = [dice.uniform(-74, -73.96), dice.uniform(40.73, 40.77)]
    parts = usual if ends == "points" else [dice.randrange(12)]
    return ",".join(odd_text(dice) if dice.random() < oddness else str(part) for part in parts)


def table(dice, ends):
    count = dice.choices([0, 1, 2, 3, 30, 1001, 9000], [1, 2, 20, 20, 5, 1, 1])[0]
    oddness = dice.choice([0, 0, 0.2])
    places = ";".join(place(dice, ends, oddness) for _ in range(count))
    if dice.random() < 0.15:
        letters = "".join(dice.choices("??@AB_~|\\{", k=dice.randrange(30)))
        places = f"polyline{dice.choice(['', '6'])}(o~uwF~epbM{letters}{dice.choice(')))?')}"
    options = [
        f"{name}={odd_text(dice)}" for name in dice.sample(OPTIONS, dice.choice([0, 1, 1, 2]))
    ]
    return head(f"GET /table/v1/car/{places}?{'&'.join(options)}")


def map_part(dice, ends):
    hour = dice.choice([dice.randrange(168), odd_text(dice)])
    query = f"hour={hour}&from={place(dice, ends, 0.3)}&to={place(dice, ends, 0.1)}"
    part = dice.choice(["places", "times", "times", "week", odd_text(dice)])
    return head(f"GET /map/{part}?{query}")


def other(dice, _):
    method = dice.choice(["GET", "GET", "GET", "POST", "OPTIONS", "CONNECT", "get"])
    path = dice.choice(["/", "/health", "/metrics", "/trips", "/table", "*", "//", "ftp://a"])
    return head(f"{method} {path}{dice.choice(['', '', '?%', '?a=' + odd_text(dice)])}")


def trip(dice, ends):
    usual = {"depart": FIRST_DEPARTURE + dice.randrange(400_000), "eta": dice.randrange(200, 900)}
    found = {name: value for name, value in usual.items() if dice.random() < 0.7}
    for end in ("origin", "destination"):
        names = [f"{end}_lon", f"{end}_lat"] if ends == "points" else [end]
        found |= zip(names, json.loads(f"[{place(dice, ends, 0)}]"), strict=True)
    for name in dice.sample([*found, *MORE_FIELDS], dice.choice([0, 1, 1, 2])):
        found[name] = odd_cell(dice)
    return found


def encode(dice, rows):
    form = dice.choice(["array", "lines", "csv", "msgpack"])
    if form == "msgpack":
        return b"".join(msgpack.packb(row, default=float) for row in rows)
    if form == "csv":
        lines = [rows[0], *([row.get(name, "") for name in rows[0]] for row in rows)]
        return "".join(",".join(f'"{cell}"' for cell in line) + "\n" for line in lines).encode()
    return "\n".join(map(json.dumps, [rows] if form == "array" else rows)).encode()


def spoil(dice, data):
    at = dice.randrange(len(data))
    return data[:at] + dice.choice([b"", dice.randbytes(1) + data[at + 1 :]])


def trips(dice, ends, tables):
    rows = [trip(dice, ends) for _ in range(dice.choice([1, 1, 1, 2, 9]))]
    body = encode(dice, rows * dice.choices([1, 70, 600], [40, 3, 1])[0])
    body = dice.choices([body, gzip.compress(body, 1, mtime=0), dice.choice(tables)], [12, 1, 1])[0]
    body = spoil(dice, body) if dice.random() < 0.15 else body
    if dice.random() < 0.8:
        return post(body)
    size = dice.choice([f"{len(body):x}"] * 3 + [odd_text(dice), "f" * dice.randrange(20)])
    return head("POST /trips", "Transfer-Encoding: chunked") + b"%s\r\n%s\r\n0\r\n\r\n" % (
        size.encode(),
        body,
    )


def invent(dice, ends, tables):
    """The bytes that one connection sends. `tables` are bodies in Parquet and Arrow."""
    make = dice.choices([table, map_part, other, None], [5, 2, 1, 8])[0]
    sent = make(dice, ends) if make else trips(dice, ends, tables)
    if dice.random() < 0.12:
        value = dice.choice([odd_text(dice), dice.choice(VALUES), "a" * dice.randrange(99_000)])
        sent = sent.replace(b"\r\n\r\n", f"\r\n{dice.choice(HEADERS)}: {value}\r\n\r\n".encode(), 1)
    return dice.choices([sent, spoil(dice, sent), sent * 2], [20, 3, 1])[0]
