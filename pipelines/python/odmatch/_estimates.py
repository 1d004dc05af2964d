"""What Model.estimate asks and answers when the queries are a dict of arrays or tensors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeGuard

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odmatch import _arguments
from odmatch._arrays import POINTS, Arrays, is_tensor

# In the order in which the core takes tensors.
ASKED = (*POINTS, "origin", "destination", "depart", "dist", "simple_eta")
ANSWERS = dict.fromkeys(("estimate", "p10", "p50", "p90", "mean", "metres"), "float64") | {
    "extrapolated": "bool"
}
_USUAL = ("estimate", "p10", "p90", "extrapolated")


def are_arrays(queries: object) -> TypeGuard[Mapping[Any, Any]]:
    return isinstance(queries, Mapping) and any(
        is_tensor(value) or isinstance(value, np.ndarray) for value in queries.values()
    )


def broadcast(queries: Mapping[Any, Any]) -> Arrays:
    return Arrays({_arguments.text("a key of queries", key): queries[key] for key in queries})


def choose_answers(columns: str | None, prefix: str) -> dict[str, str]:
    """Their dtypes by their names, which have the prefix."""
    kinds = {prefix + name: kind for name, kind in ANSWERS.items()}
    names = [prefix + name for name in _USUAL] if columns is None else columns.split(",")
    if others := [name for name in names if name.strip() not in kinds]:
        raise ValueError(f"columns names {others[0]}, but arrays give only {', '.join(kinds)}")
    return {name.strip(): kinds[name.strip()] for name in names}


def name_in_table(name: str, prefix: str) -> str:
    """No tensor holds the words of `basis`."""
    return prefix + "basis" if name == prefix + "extrapolated" else name


def from_table(table: pa.Table, kinds: Mapping[str, str], prefix: str) -> pa.Table:
    columns = {name: table[name_in_table(name, prefix)].chunk(0) for name in kinds}
    for name in (name for name, kind in kinds.items() if kind == "bool"):
        columns[name] = pc.equal(columns[name], "extrapolated")
    return pa.table(columns)
