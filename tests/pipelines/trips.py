"""Invents trips, and reads and writes their files."""

import ctypes
import io
import random
from pathlib import Path

import msgpack

FIRST_DEPARTURE = 1_596_240_000
HOUR = 3600


def invent(count, seed):
    """Trips over four hours, on so few links that many match, and that links repeat in a route."""
    dice = random.Random(seed)

    def link():
        # Link 0 is the busiest, and every third id needs more than 32 bits.
        number = int(dice.expovariate(1 / 25))
        return number << 33 if number % 3 == 1 else number

    return [
        {
            "order_id": seed * 1_000_000 + number,
            "link_id": [link() for _ in range(dice.choice([1, 2, 5, 10, 11, 20, 33, 70]))],
            # Whole minutes, so that many ages fall exactly on a limit.
            "eta": 60.0 * dice.randint(1, 60),
            "simple_eta": dice.uniform(30, 3000),
            "dist": dice.uniform(100, 20_000),
            "depart": FIRST_DEPARTURE + 60.0 * dice.randrange(240),
        }
        for number in range(count)
    ]


def without(trip, key):
    return {name: value for name, value in trip.items() if name != key}


def as_events(finished):
    """Starts and ends in time order, ends first at equal times. Each has its trip's number."""
    starts = [(trip["depart"], 1, n, without(trip, "eta")) for n, trip in enumerate(finished)]
    ends = [(trip["depart"] + trip["eta"], 0, n, trip) for n, trip in enumerate(finished)]
    return [event[2:] for event in sorted(starts + ends, key=lambda event: event[:3])]


def write(path, trips):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(msgpack.packb(trips))


def read(path="out.msgpack"):
    return msgpack.unpackb(Path(path).read_bytes())


def pack_stream(trips):
    return b"".join(map(msgpack.packb, trips))


def unpack_stream(data):
    return list(msgpack.Unpacker(io.BytesIO(data)))


def _call_zstd(name, data, room, *more):
    # The plugin needs the library, so it is present even where the zstd program is not.
    function = getattr(ctypes.CDLL("libzstd.so.1"), name)
    function.restype = ctypes.c_size_t
    result = ctypes.create_string_buffer(room)
    size = function(result, ctypes.c_size_t(room), data, ctypes.c_size_t(len(data)), *more)
    assert size <= room, f"{name} failed"
    return ctypes.string_at(result, size)


def compress(data):
    return _call_zstd("ZSTD_compress", data, 2 * len(data) + 1024, 3)


def decompress(data):
    return _call_zstd("ZSTD_decompress", data, 20 * len(data))
