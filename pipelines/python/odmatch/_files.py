"""Decodes Parquet and Arrow files for the core, which calls this from its own threads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow as pa


class _ArrowFile:
    def __init__(self, source: pa.NativeFile) -> None:
        self._source = source
        self._whole = pa.ipc.open_file(source)
        self._idle_readers: list[Any] = []
        self.schema = self._whole.schema
        self.n_parts: int = self._whole.num_record_batches

    def count_rows(self, part: int) -> int:
        return len(self._whole.get_batch(part))

    def read(self, part: int, places: list[int]) -> Iterator[tuple[pa.Schema, pa.RecordBatch]]:
        try:
            reader = self._idle_readers.pop()
        except IndexError:
            options = pa.ipc.IpcReadOptions(included_fields=places, use_threads=False)
            reader = pa.ipc.open_file(self._source, options=options)
        batch = reader.get_batch(part)
        self._idle_readers.append(reader)
        yield batch.schema, batch


class TableFile:
    """As `open` in common/io/arrow-library.h. Its parts are row groups or record batches."""

    def __init__(self, path: bytes, is_parquet: bool) -> None:
        from odmatch._parquet import ParquetFile  # slow to import

        source = pa.OSFile(path)
        self._file = ParquetFile(source) if is_parquet else _ArrowFile(source)
        self.count_rows = self._file.count_rows

    def describe(self) -> tuple[object, int]:
        return self._file.schema.__arrow_c_schema__(), self._file.n_parts

    def read(self, part: int, columns: bytes) -> Iterator[tuple[object, object]]:
        for schema, batch in self._file.read(part, memoryview(columns).cast("i").tolist()):
            batch.validate(full=True)  # the core trusts every offset
            yield schema.__arrow_c_schema__(), batch.__arrow_c_array__()[1]
