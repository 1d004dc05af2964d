"""Whatever holds trips -> batches."""

from __future__ import annotations

import atexit
import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import pyarrow as pa

from odmatch import _arguments, _core, _records, _tables
from odmatch._arguments import Columns, DateOrder, Fields, Path, Units
from odmatch._export import export
from odmatch._files import TableFile
from odmatch._reports import Warnings

_WANTED = (
    "a path, a pandas, Polars or Arrow table, a list of dicts with one dict a trip, "
    "or a list of those"
)
_RECORDS_AT_ONCE = 4096

_core.use_pyarrow(TableFile)


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Trips: TypeAlias = "Path | ArrowStream | Iterable[Mapping[str, Any]] | Iterable[Trips]"


@dataclass
class Table:
    """One input that the core cannot open by itself."""

    name: str
    parts: Iterable[_tables.Part]


# A string is the path of one file that the core can read.
Input: TypeAlias = str | Table


def _inputs_among(name: str, items: Iterable[object], how: _core._Reading) -> Iterator[Input]:
    rest = iter(items)
    first = list(itertools.islice(rest, 1))
    rest = itertools.chain(first, rest)
    if first and isinstance(first[0], Mapping):
        yield Table(name, iter(lambda: list(itertools.islice(rest, _RECORDS_AT_ONCE)), []))
    else:
        for number, item in enumerate(rest):
            yield from inputs_of(f"{name}[{number}]", item, how)


def inputs_of(name: str, trips: object, how: _core._Reading) -> Iterator[Input]:
    if isinstance(trips, str | os.PathLike):
        yield from _core.expand_location(_arguments.path(name, trips))
    elif (parts := _tables.parts_of_table(name, trips, how)) is not None:
        yield Table(name, parts)
    elif isinstance(trips, Iterable) and not (
        isinstance(trips, Mapping | bytes | bytearray)
        or hasattr(trips, "dtype")
        or hasattr(trips, "read")
    ):
        yield from _inputs_among(name, trips, how)
    else:
        raise _arguments.wrong_type(name, trips, _WANTED)


def file_id(path: str | bytes) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def refuse_to_overwrite(path: bytes, files: set[tuple[int, int] | None]) -> None:
    if file_id(path) in files - {None}:
        raise ValueError(f"{os.fsdecode(path)}: the trips came from this file; save to another")


@dataclass
class Reading:
    """How trips are read, and what has been read so far."""

    warnings: list[str]
    settings: dict[str, Any] = field(default_factory=dict)  # of a source, and its matcher
    needs: tuple[int, bool] = (0, False)  # of a history's trips
    rule: dict[str, Any] = field(default_factory=dict)  # under which the trips become neighbours
    model: _core.Model | None = None  # that will answer them
    trains: bool = False
    records: _core._Records = "trips"
    takes_ends: bool = False
    is_trickle: bool = False  # a table may be one bad trip, which must not stop a live loop
    n_records: int = 0
    files: set[tuple[int, int] | None] = field(default_factory=set)

    @classmethod
    def checked(
        cls,
        warnings: list[str],
        strict: object,
        threads: object,
        records: _core._Records = "trips",
        **optional: object,
    ) -> Reading:
        settings = _arguments.settings(strict=strict, threads=threads) | _arguments.given(
            **optional
        )
        reading = cls(warnings, settings, records=records)
        _core.batch_new_empty(reading.for_core)  # for what it raises
        return reading

    @property
    def threads(self) -> int:
        return int(self.settings.get("threads", 0))

    @property
    def for_core(self) -> _core._Reading:
        settings = self.rule | self.settings
        steps = self.needs, self.model, self.trains
        return settings, *steps, self.records, self.n_records, self.warnings

    def prepare_to_give(self, columns: str | None, *, matches: bool = False, **job: object) -> None:
        """Keeps those of the columns that only the input can have. For a job that only `matches`,
        keeps only as much of a route as that needs."""
        settings = self.rule | self.settings | job | {"columns": columns}
        self.settings["keep"], reach = _core.plan_source(settings)
        self.settings["route_ends"] = reach if matches else 0

    def _read_files(self, paths: list[str]) -> Iterator[_core.Batch]:
        self.files.update(map(file_id, paths))
        reader = _core.reader_new([os.fsencode(path) for path in paths], self.for_core)
        atexit.register(close := functools.partial(_core.reader_close, reader))
        try:
            while (batch := _core.reader_next(reader)) is not None:
                yield batch
            self.n_records += _core.reader_count_records(reader)
        finally:
            atexit.unregister(close)
            close()

    def open_table(self, name: str) -> _core.Importer:
        return _core.importer_new(os.fsencode(name), self.for_core, self.takes_ends)

    def _read_table(self, table: Table) -> Iterator[_core.Batch]:
        importer = self.open_table(table.name)
        simplify = functools.partial(_records.simplify, table.name)

        def read_part(part: _tables.Part) -> list[_core.Batch]:
            if isinstance(part, list):
                return _core.importer_read_records(importer, part, simplify, _records.to_json)
            return _core.importer_read_arrow(importer, part.__arrow_c_array__())

        n_rows, parts = 0, iter(table.parts)
        while (part := next(parts, None)) is not None:
            n_rows += len(part)
            try:
                batches = read_part(part)
            except ValueError as error:
                if getattr(error, "_code", None) != _core.DATE_ORDER:
                    raise
                parts, later_parts = itertools.tee(parts)
                while not _core.importer_look_ahead(importer, True):
                    if (later := next(later_parts, None)) is None:
                        raise
                    read_part(later)
                del later_parts  # or it would hold all that follow
                _core.importer_look_ahead(importer, False)
                batches = read_part(part)
            yield from batches
        try:
            self.n_records += _core.importer_end(importer)
        except ValueError as error:
            # The other fault, a key of `fields` that no trip has, is the caller's mistake.
            is_unusable = getattr(error, "_code", None) == _core.NO_USABLE_RECORD
            if not self.is_trickle or not is_unusable:
                raise
            self.warnings.append(str(error))
            self.n_records += n_rows

    def _read_inputs(self, inputs: Iterable[Input]) -> Iterator[_core.Batch]:
        for _, alike in itertools.groupby(inputs, type):
            paths = []
            for one in alike:
                if isinstance(one, Table):
                    yield from self._read_table(one)
                else:
                    paths.append(one)
            if paths:
                yield from self._read_files(paths)

    def read_inputs(self, inputs: Iterable[Input]) -> Iterator[_core.Batch]:
        """At least one batch, so that even no trips have their columns."""
        batches = self._read_inputs(inputs)
        first = next(batches, None)
        yield _core.batch_new_empty(self.for_core) if first is None else first
        yield from batches

    def read(self, name: str, trips: object) -> Iterator[_core.Batch]:
        return self.read_inputs(inputs_of(name, trips, self.for_core))


def read(
    trips: Trips,
    *,
    columns: Columns = None,
    keep: Columns = None,
    fields: Fields = None,
    header: Columns = None,
    units: Units = None,
    date_order: DateOrder = None,
    timezone: str | None = None,
    strict: bool = False,
    threads: int = 0,
) -> pa.Table:
    """Reads trips into a table of order_id, their ends, eta, simple_eta, dist and depart.

    Times are seconds, and links that have names become 64-bit hashes. A bad record keeps its row,
    without its ends. `columns` may also name the origin and destination of a route, and the four
    coordinates of a track.
    """
    with Warnings() as warnings:
        reading = Reading.checked(
            warnings,
            strict,
            threads,
            fields=fields,
            header=header,
            units=units,
            date_order=date_order,
            keep=keep,
            timezone=timezone,
        )
        reading.prepare_to_give(names := _arguments.columns(columns))
        return export(reading.read("trips", trips), names, _core.IDS_OR_NULLS, reading.threads)
