"""Decodes Parquet and Arrow files for the core, which calls this from its own threads."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from odmatch._ipc import ArrowFile


class TableFile:
    """As `open` in common/io/arrow-library.h. Its parts are row groups or record batches.
    An OverflowError says that one is past the limit."""

    def __init__(self, path: bytes, is_parquet: bool, most_bytes: int) -> None:
        from odmatch._parquet import ParquetFile  # slow to import

        self._file = (ParquetFile if is_parquet else ArrowFile)(pa.OSFile(path), most_bytes)
        self.count_rows = self._file.count_rows

    def describe(self) -> tuple[object, int]:
        return self._file.schema.__arrow_c_schema__(), self._file.n_parts

    def read(self, part: int, columns: bytes) -> Iterator[tuple[object, object]]:
        for schema, batch in self._file.read(part, memoryview(columns).cast("i").tolist()):
            batch.validate(full=True)  # the core trusts every offset
            yield schema.__arrow_c_schema__(), batch.__arrow_c_array__()[1]
