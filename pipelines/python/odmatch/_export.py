"""Batches -> a pyarrow table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from odmatch import _core


@dataclass
class _Exported:
    capsules: tuple[object, object]

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.capsules


def export(
    batches: Iterable[_core.Batch],
    columns: str | None,
    id_style: int = _core.IDS_OR_ROW_NUMBERS,
    threads: int = 1,
    reducer: _core.Reducer | None = None,
) -> pa.Table:
    """Needs at least one batch, which may be empty. A reducer first adds its estimates to each."""
    exporter = _core.exporter_new(columns, id_style)
    if reducer is None:
        _core.exporter_add(exporter, batches, threads)
    else:
        _core.reducer_export(reducer, exporter, batches, threads)
    return pa.Table.from_batches([pa.record_batch(_Exported(_core.exporter_take(exporter)))])


def export_in_chunks(batches: Sequence[_core.Batch], columns: str | None) -> pa.Table:
    """The same table, but mostly without a copy. It has one chunk if the batches' types differ."""
    exporter = _core.exporter_new(columns, _core.IDS_OR_ROW_NUMBERS)
    chunks = [pa.record_batch(_Exported(_core.exporter_take_batch(exporter, b))) for b in batches]
    if all(chunk.schema == chunks[0].schema for chunk in chunks):
        return pa.Table.from_batches(chunks)
    del chunks
    return export(batches, columns)
