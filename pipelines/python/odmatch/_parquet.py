"""Parquet files through pyarrow, as arrow/parquet.cpp reads them through Arrow's C++."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

# Each batch takes the GIL a few times, but a large one would leave the core's cache.
_BATCH_ROWS = 8192


def _leaves_of(kind: pa.DataType) -> list[pa.DataType]:
    if isinstance(kind, pa.BaseExtensionType):
        return _leaves_of(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return _leaves_of(kind.value_type)
    children = [kind.field(place).type for place in range(kind.num_fields)]
    return [leaf for child in children for leaf in _leaves_of(child)] or [kind]


def _find_int96_types(metadata: pq.FileMetaData) -> tuple[str, dict[int, pa.DataType]]:
    """The unit, and the types by leaf. Such times are instants, unless Arrow wrote them without a
    zone. Nanoseconds only span the years 1678 to 2261, so they are for times that began as such."""
    written = []
    if message := (metadata.metadata or {}).get(b"ARROW:schema"):
        written = _leaves_of(pa.struct(pa.ipc.read_schema(pa.py_buffer(base64.b64decode(message)))))
    times = {
        leaf: written[leaf]
        if len(written) == metadata.num_columns and pa.types.is_timestamp(written[leaf])
        else pa.timestamp("us", "UTC")
        for leaf in range(metadata.num_columns)
        if metadata.schema.column(leaf).physical_type == "INT96"
    }
    unit = "ns" if all(time.unit == "ns" for time in times.values()) else "us"
    return unit, {leaf: pa.timestamp(unit, time.tz) for leaf, time in times.items()}


class ParquetFile:
    def __init__(self, source: pa.NativeFile) -> None:
        self._source = source
        self._metadata = pq.read_metadata(source)
        self._unit, self._int96_types = _find_int96_types(self._metadata)
        schema = self._open().schema_arrow
        self._leaves: list[range] = []  # by column
        for field in schema:
            first = self._leaves[-1].stop if self._leaves else 0
            self._leaves.append(range(first, first + len(_leaves_of(field.type))))
        self.schema = self._correct_all(schema, list(range(len(schema))))
        self.n_parts: int = self._metadata.num_row_groups

    def _open(self) -> Any:
        return pq.ParquetFile(
            self._source,
            metadata=self._metadata,
            buffer_size=1 << 18,
            pre_buffer=False,
            coerce_int96_timestamp_unit=self._unit,
            page_checksum_verification=True,
        )

    def _correct(self, field: pa.Field, leaf: int) -> pa.Field:
        """Gives its leaves, from this one on, the meaning that pyarrow drops."""
        kind, children = field.type, []
        for place in range(kind.num_fields):
            children.append(self._correct(kind.field(place), leaf))
            leaf += len(_leaves_of(kind.field(place).type))
        if pa.types.is_struct(kind):
            return field.with_type(pa.struct(children))
        if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
            return field.with_type(pa.list_(children[0], getattr(kind, "list_size", -1)))
        if pa.types.is_large_list(kind):
            return field.with_type(pa.large_list(children[0]))
        if pa.types.is_timestamp(kind):
            return field.with_type(self._int96_types.get(leaf, kind))
        if kind == pa.binary(16) and self._metadata.schema.column(leaf).logical_type.type == "UUID":
            return field.with_metadata({"ARROW:extension:name": "arrow.uuid"})
        return field

    def _correct_all(self, schema: pa.Schema, places: list[int]) -> pa.Schema:
        leaves = (self._leaves[place].start for place in places)
        return pa.schema(map(self._correct, schema, leaves), schema.metadata)

    def count_rows(self, part: int) -> int:
        return int(self._metadata.row_group(part).num_rows)

    def read(self, part: int, places: list[int]) -> Iterator[tuple[pa.Schema, pa.RecordBatch]]:
        leaves = [leaf for place in places for leaf in self._leaves[place]]
        schema = None
        for batch in self._open().reader.iter_batches(_BATCH_ROWS, [part], leaves, False):
            schema = schema or self._correct_all(batch.schema, places)
            yield schema, batch
