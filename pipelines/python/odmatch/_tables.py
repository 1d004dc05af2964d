"""Tables in memory, of any make, -> Arrow record batches of the columns that are read."""

from __future__ import annotations

import contextlib
import itertools
import numbers
import sys
from collections.abc import Callable, Iterator, Sequence, Set
from datetime import datetime, timedelta
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from odmatch import _core
from odmatch._arguments import wrong_type

# Some rows: a record batch, or a list of dicts.
Part: TypeAlias = Any

PART_ROWS = 65_536
HEAD_ROWS = 200


def judge_columns(
    name: str, names: list[str], how: _core._Reading, head: Sequence[Any]
) -> tuple[list[int], str]:
    """The places of those that are read, and their kinds of ends, as their first rows show."""
    arrays = [
        cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells for cells in head
    ]
    return _core.choose_columns(
        how, name, names, pa.record_batch(arrays, names).__arrow_c_array__()
    )


def choose_columns(
    name: str, columns: Sequence[object], how: _core._Reading, head: Callable[[], Sequence[Any]]
) -> list[int]:
    """The places of those that hold a field or are kept. Where their names leave doubt, the first
    rows show what structs hold, and which columns to suggest."""
    names = list(map(str, columns))
    with contextlib.suppress(ValueError):
        return _core.choose_columns(how, name, names)[0]
    return judge_columns(name, names, how, head())[0]


def _is_read(column: object, how: _core._Reading) -> bool:
    return isinstance(column, str) and _core.wants_column(how, column)


def _cut(batch: pa.RecordBatch) -> Iterator[Part]:
    return (batch.slice(first, PART_ROWS) for first in range(0, batch.num_rows, PART_ROWS))


def is_a(value: object, module: str, kind: str) -> bool:
    """Nobody can hold an instance of a module that was never imported."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], kind))


def _family_of(kind: type) -> type:
    """Arrow holds the members of one family side by side without changing their meaning."""
    families = (bool, np.timedelta64, numbers.Integral, float, str, bytes, datetime, timedelta)
    return next((family for family in families if issubclass(kind, family)), kind)


def to_arrow(cells: Any) -> pa.Array:
    """From NumPy or pandas. Raises where pyarrow would guess: it takes a number among times for
    microseconds, True among numbers for 1, a time among dates for its midnight, ten seconds of
    NumPy's for one, a set for a list in some order, and a masked link for a real one."""
    array = pa.array(cells, from_pandas=True)
    if cells.dtype != object:
        return array
    kinds = set(map(type, np.asarray(cells)[np.asarray(array.is_valid())]))
    is_mixed = len(set(map(_family_of, kinds))) > 1 and not pa.types.is_nested(array.type)
    misread = (Set, np.ma.MaskedArray, np.datetime64, np.timedelta64)
    if is_mixed or any(issubclass(kind, misread) for kind in kinds):
        raise TypeError("it holds " + " and ".join(sorted(kind.__name__ for kind in kinds)))
    return array


def with_index_as_columns(frame: Any, how: _core._Reading) -> Any:
    levels = [key for key in frame.index.names if _is_read(key, how) and key not in frame]
    return frame.reset_index(levels) if levels else frame


def _geometry_as_wkb(frame: Any) -> Any:
    """In degrees. The active column is also `geometry`, as in a file, unless another is."""
    if not any(str(kind) == "geometry" for kind in frame.dtypes):
        return frame
    active = getattr(frame, "active_geometry_name", None)
    plain = sys.modules["pandas"].DataFrame(frame, copy=False).copy(deep=False)
    for place, (_, series) in enumerate(frame.items()):
        if str(series.dtype) == "geometry":
            shapes = series.array if series.array.crs is None else series.array.to_crs(4326)
            plain.isetitem(place, sys.modules["shapely"].to_wkb(np.asarray(shapes)))
    return plain if active is None or "geometry" in plain else plain.assign(geometry=plain[active])


def _head_of(columns: Iterator[Any]) -> list[pa.Array]:
    """A column that Arrow cannot hold tells nothing."""
    head = []
    for series in columns:
        try:
            head.append(to_arrow(series))
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            head.append(pa.nulls(len(series)))
    return head


def _pandas_parts(name: str, frame: Any, how: _core._Reading) -> Iterator[Part]:
    frame = _geometry_as_wkb(with_index_as_columns(frame, how))
    head = (series for _, series in frame.iloc[:HEAD_ROWS].items())
    frame = frame.iloc[:, choose_columns(name, list(frame.columns), how, lambda: _head_of(head))]
    for first in range(0, len(frame), PART_ROWS):
        rows = frame.iloc[first : first + PART_ROWS]
        names, columns = list(map(str, rows.columns)), [series for _, series in rows.items()]
        try:
            table = pa.table([to_arrow(series) for series in columns], names)
        except (pa.ArrowException, OverflowError, TypeError):
            # A column of mixed types, which no Arrow column can be.
            cells = zip(*(series.array for series in columns), strict=True)
            yield [dict(zip(names, row, strict=True)) for row in cells]
        else:
            yield from table.to_batches()


def _is_beyond_arrow(kind: Any) -> bool:
    """Polars would hand over an object's address, and 128-bit integers in a format of its own."""
    if (inner := getattr(kind, "inner", None)) is not None:
        return _is_beyond_arrow(inner)
    return str(kind) in ("Object", "Int128", "UInt128")


def _polars_head(frame: Any) -> list[pa.Array]:
    return [
        pa.nulls(len(series)) if _is_beyond_arrow(series.dtype) else series.to_arrow()
        for series in frame.head(HEAD_ROWS)
    ]


def _polars_parts(name: str, frame: Any, how: _core._Reading) -> Iterator[Part]:
    frame = frame[:, choose_columns(name, frame.columns, how, lambda: _polars_head(frame))]
    if any(map(_is_beyond_arrow, frame.dtypes)):
        yield from (rows.to_dicts() for rows in frame.iter_slices(PART_ROWS))
    else:
        yield from _stream_parts(name, frame, how)


def _stream_parts(name: str, table: Any, how: _core._Reading) -> Iterator[Part]:
    try:
        reader = pa.RecordBatchReader.from_stream(table)
    except pa.ArrowInvalid as error:
        raise wrong_type(name, table, f"a table that Arrow can read ({error})") from None
    first = list(itertools.islice(reader, 1))
    head = pa.Table.from_batches(first, reader.schema).slice(0, HEAD_ROWS)
    places = choose_columns(name, reader.schema.names, how, lambda: head.columns)
    for batch in itertools.chain(first, reader):
        yield from _cut(batch.select(places))


def _dataset_parts(name: str, dataset: Any, how: _core._Reading) -> Iterator[Part]:
    names = dataset.schema.names
    wanted = [
        names[place]
        for place in choose_columns(name, names, how, lambda: dataset.head(HEAD_ROWS).columns)
    ]
    yield from dataset.to_batches(columns=wanted, batch_size=PART_ROWS)


def _is_blank(table: Any) -> bool:
    is_frame = is_a(table, "pandas", "DataFrame") or is_a(table, "polars", "DataFrame")
    return (is_frame or isinstance(table, pa.Table | pa.RecordBatch)) and table.shape == (0, 0)


def parts_of_table(name: str, table: object, how: _core._Reading) -> Iterator[Part] | None:
    """None if it is no table."""
    if _is_blank(table):
        return iter(())  # what an empty list of dicts becomes
    if is_a(table, "pandas", "DataFrame"):
        return _pandas_parts(name, table, how)
    if is_a(table, "polars", "DataFrame"):
        return _polars_parts(name, table, how)
    if is_a(table, "pyarrow.dataset", "Dataset"):
        return _dataset_parts(name, table, how)
    return _stream_parts(name, table, how) if hasattr(table, "__arrow_c_stream__") else None
