"""Decodes Parquet and Arrow files for the core, which calls this from its own threads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

# Each batch takes the GIL a few times, but a large one would leave the core's cache.
_BATCH_ROWS = 8192


class TableFile:
    """As `open` in common/io/arrow-library.h. Its parts are row groups or record batches."""

    def __init__(self, path: bytes, is_parquet: bool) -> None:
        self._source = pa.OSFile(path)
        self._metadata = None
        self._idle_readers: list[Any] = []
        if is_parquet:
            file = self._open_parquet()
            self._metadata, self._schema = file.metadata, file.schema_arrow
            self._n_parts: int = file.num_row_groups
        else:
            self._whole = pa.ipc.open_file(self._source)
            self._schema, self._n_parts = self._whole.schema, self._whole.num_record_batches

    def _open_parquet(self) -> Any:
        import pyarrow.parquet

        return pyarrow.parquet.ParquetFile(
            self._source,
            metadata=self._metadata,
            buffer_size=1 << 18,
            pre_buffer=False,
            page_checksum_verification=True,
        )

    def describe(self) -> tuple[object, int]:
        return self._schema.__arrow_c_schema__(), self._n_parts

    def count_rows(self, part: int) -> int:
        if self._metadata is None:
            return len(self._whole.get_batch(part))
        return int(self._metadata.row_group(part).num_rows)

    def _read_record_batch(self, part: int, places: list[int]) -> pa.RecordBatch:
        try:
            reader = self._idle_readers.pop()
        except IndexError:
            options = pa.ipc.IpcReadOptions(included_fields=places, use_threads=False)
            reader = pa.ipc.open_file(self._source, options=options)
        batch = reader.get_batch(part)
        self._idle_readers.append(reader)
        return batch

    def read(self, part: int, columns: bytes) -> Iterator[tuple[object, object]]:
        places = memoryview(columns).cast("i").tolist()
        if self._metadata is None:
            batches = [self._read_record_batch(part, places)]
        else:
            names = [self._schema.names[place] for place in places]
            batches = self._open_parquet().iter_batches(
                _BATCH_ROWS, [part], names, use_threads=False
            )
        for batch in batches:
            batch.validate(full=True)  # the core trusts every offset
            yield batch.__arrow_c_array__()
