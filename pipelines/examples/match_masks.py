"""Turns match_list into each query's n x 20 mask, and prints one JSON line a query.

    gst-launch-1.0 msgpacksrc location=today.msgpack ! odmatchgpu history=days list-matches=100 \\
        ! msgpacksink location=matches.msgpack
    python3 match_masks.py matches.msgpack [WINDOW]
"""

import json
import sys
from pathlib import Path
from typing import Any

import msgpack


def mask_of(row: dict[str, Any], window: int = 10) -> list[list[int]]:
    """One row of 2 x window flags for each match, or one row of zeros if nothing matched."""
    return [match["mask"] for match in row["match_list"] or []] or [[0] * (2 * window)]


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit("usage: match_masks.py MATCHES [WINDOW]")
    for row in msgpack.unpackb(Path(sys.argv[1]).read_bytes()):
        print(json.dumps(mask_of(row, *map(int, sys.argv[2:]))))
