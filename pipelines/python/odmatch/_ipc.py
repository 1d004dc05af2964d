"""Arrow files through pyarrow. It unpacks whatever a buffer claims, and does not tell those sizes
beforehand, so they are taken from the file's flatbuffers: Arrow's File.fbs and Message.fbs."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

# The places of fields in their tables: of a Footer, a Message, a DictionaryBatch and a RecordBatch.
_DICTIONARIES, _RECORD_BATCHES = 2, 3
_HEADER = 2
_DATA = 1
_BUFFERS, _COMPRESSION = 2, 3


def _load(form: str, data: bytes, at: int) -> int:
    return int(struct.unpack_from(form, data, at)[0])


def _follow(data: bytes, table: int, field: int) -> int:
    """Where a field's table or vector lies, or 0 if it is absent."""
    places = table - _load("<i", data, table)
    slot = 4 + 2 * field
    offset = _load("<H", data, places + slot) if slot < _load("<H", data, places) else 0
    return offset and table + offset + _load("<I", data, table + offset)


def _list_structs(form: str, data: bytes, table: int, field: int) -> list[tuple[int, ...]]:
    at = _follow(data, table, field)
    size = at and _load("<I", data, at) * struct.calcsize(form)
    return list(struct.iter_unpack(form, data[at + 4 : at + 4 + size]))


class ArrowFile:
    def __init__(self, source: pa.NativeFile, most_bytes: int) -> None:
        self._source = source
        self._whole = pa.ipc.open_file(source)
        self._idle_readers: list[Any] = []
        self.schema = self._whole.schema
        self.n_parts: int = self._whole.num_record_batches

        end = source.size() - len(b"ARROW1") - 4
        size = _load("<i", source.read_at(4, end), 0)
        footer = source.read_at(size, end - size)
        dictionaries, self._blocks = (
            _list_structs("<qi4xq", footer, _load("<I", footer, 0), field)
            for field in (_DICTIONARIES, _RECORD_BATCHES)
        )
        self._room = most_bytes - sum(self._measure(block, True) for block in dictionaries)

    def _measure(self, block: tuple[int, ...], is_dictionary: bool) -> int:
        """What its compressed buffers unpack to. Each starts with that size."""
        start, size, _ = block
        message = self._source.read_at(min(size, self._source.size()), start)
        message = message[8:] if message.startswith(b"\xff" * 4) else message[4:]
        batch = _follow(message, _load("<I", message, 0), _HEADER)
        batch = _follow(message, batch, _DATA) if is_dictionary else batch
        if not _follow(message, batch, _COMPRESSION):
            return 0
        return sum(
            max(_load("<q", self._source.read_at(8, start + size + offset), 0), 0)
            for offset, length in _list_structs("<qq", message, batch, _BUFFERS)
            if length > 0
        )

    def _read_batch(self, reader: Any, part: int) -> pa.RecordBatch:
        if self._measure(self._blocks[part], False) > self._room:
            raise OverflowError
        return reader.get_batch(part)

    def count_rows(self, part: int) -> int:
        return len(self._read_batch(self._whole, part))

    def read(self, part: int, places: list[int]) -> Iterator[tuple[pa.Schema, pa.RecordBatch]]:
        try:
            reader = self._idle_readers.pop()
        except IndexError:
            options = pa.ipc.IpcReadOptions(included_fields=places, use_threads=False)
            reader = pa.ipc.open_file(self._source, options=options)
        batch = self._read_batch(reader, part)
        self._idle_readers.append(reader)
        yield batch.schema, batch
