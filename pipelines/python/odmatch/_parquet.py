"""Parquet files through pyarrow, as the Arrow module reads them through Arrow's C++."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

# Each batch takes the GIL a few times, but a large one would leave the core's cache.
_BATCH_ROWS = 8192

_ITEM_SIZE = 12  # a list's item, with its two levels
_FOOTER_ITEM_SIZE = 1024
_USUAL_ROW_SIZE = 4096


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
    def __init__(self, source: pa.NativeFile, most_bytes: int) -> None:
        self._source, self._most_bytes = source, most_bytes
        most_items = min(most_bytes // _FOOTER_ITEM_SIZE, 1_000_000)
        self._metadata = pq.ParquetFile(source, thrift_container_size_limit=most_items).metadata
        self._unit, self._int96_types = _find_int96_types(self._metadata)
        schema = self._open().schema_arrow
        self._leaves: list[range] = []  # by column
        for field in schema:
            first = self._leaves[-1].stop if self._leaves else 0
            self._leaves.append(range(first, first + len(_leaves_of(field.type))))
        self.schema = self._correct_all(schema, list(range(len(schema))))
        self.n_parts: int = self._metadata.num_row_groups

    def _open(self, as_dictionaries: list[int] | None = None) -> Any:
        return pq.ParquetFile(
            self._source,
            metadata=self._metadata,
            read_dictionary=as_dictionaries,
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
        if kind in (pa.binary(), pa.large_binary()):
            stored = self._metadata.schema.column(leaf).logical_type
            if stored.type in ("GEOMETRY", "GEOGRAPHY"):
                name, facts = "ARROW:extension:name", "ARROW:extension:metadata"
                return field.with_metadata({name: "geoarrow.wkb", facts: stored.to_json()})
        return field

    def _correct_all(self, schema: pa.Schema, places: list[int]) -> pa.Schema:
        leaves = (self._leaves[place].start for place in places)
        return pa.schema(map(self._correct, schema, leaves), schema.metadata)

    def count_rows(self, part: int) -> int:
        return int(self._metadata.row_group(part).num_rows)

    def _may_swell(self, part: int, leaf: int) -> bool:
        """Whether the texts of a batch could be too many copies of a long one in a dictionary."""
        group = self._metadata.row_group(part)
        chunk = group.column(leaf)
        if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
            return False
        if any(encoding.startswith("DELTA") for encoding in chunk.encodings):
            return False  # pyarrow cannot read those as a dictionary
        if chunk.num_values > group.num_rows:
            return True  # one row may have nearly all items
        room = self._most_bytes // 8 // _BATCH_ROWS
        if chunk.total_uncompressed_size <= room or group.num_rows == 0:
            return False
        texts = next(self._open([leaf]).reader.iter_batches(1, [part], [leaf], False))[0]
        if not pa.types.is_dictionary(texts.type) or len(texts.dictionary) == 0:
            return True
        return bool(pc.max(pc.binary_length(texts.dictionary)).as_py() > room)

    def _choose_batch_rows(self, part: int, leaves: list[int]) -> int:
        """pyarrow's memory cannot be limited, so this goes by what the footer says. Whatever the
        rows hold beyond the usual could all be in one of them."""
        group, part_size, row_size = self._metadata.row_group(part), 0, 1
        for leaf in leaves:
            chunk, size = group.column(leaf), max(self._metadata.schema.column(leaf).length, 0)
            n_more_items = max(chunk.num_values - group.num_rows, 0)
            part_size += chunk.total_uncompressed_size + n_more_items * (_ITEM_SIZE + size)
            row_size += size
        room = self._most_bytes - max(part_size - group.num_rows * _USUAL_ROW_SIZE, 0)
        if room < row_size:
            raise OverflowError
        return min(_BATCH_ROWS, room // row_size)

    def read(self, part: int, places: list[int]) -> Iterator[tuple[pa.Schema, pa.RecordBatch]]:
        leaves = [leaf for place in places for leaf in self._leaves[place]]
        n_rows, schema = self._choose_batch_rows(part, leaves), None
        file = self._open([leaf for leaf in leaves if self._may_swell(part, leaf)])
        n_left = self.count_rows(part)
        for batch in file.reader.iter_batches(n_rows, [part], leaves, False):
            schema = schema or self._correct_all(batch.schema, places)
            n_left -= len(batch)
            yield schema, batch
        if n_left != 0:
            raise ValueError("a row group lacks some of its rows")
