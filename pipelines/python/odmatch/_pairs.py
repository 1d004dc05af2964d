"""What match_pairs asks and answers."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from odmatch._arrays import Arrays

# In the order in which the core takes tensors.
ASKED = ("origin", "destination", "order_id", "depart", "simple_eta")
ANSWERS = {
    "estimate": "float64",
    "matches": "int64",
    "eta_z": "float64",
    "trajlen": "int64",
    "spread": "float64",
}

# A struct of both stands for the route, under a name that suits the core's messages.
ENDS = "origin or destination"


def parts(pairs: Arrays, are_links: bool) -> Iterator[pa.RecordBatch]:
    for part in pairs.parts():
        if are_links:
            ends = [part.pop("origin"), part.pop("destination")]
            part[ENDS] = pa.StructArray.from_arrays(ends, ["0", "1"])
        yield pa.record_batch(part)
