"""A history of finished trips, and the queries that it answers."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import threading
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn, TypedDict

import pyarrow as pa

from odmatch import _arguments, _core, _pairs
from odmatch._arguments import (
    Columns,
    DateOrder,
    Ends,
    Fields,
    Neighbours,
    Path,
    Rule,
    Seconds,
    Units,
)
from odmatch._arrays import Arrays
from odmatch._export import export
from odmatch._model import Estimator, Model
from odmatch._reports import Warnings
from odmatch._trips import Input, Reading, Table, Trips, inputs_of, refuse_to_overwrite


class Stats(TypedDict):
    device: str
    device_name: str
    reason: str
    history_trips: int
    bad_history_records: int
    duplicate_trips: int
    dropped_trips: int
    bytes_held: int
    rows: int
    matched_rows: int
    bad_rows: int
    ends: str
    ends_settled: bool


def _split_off_location(inputs: Iterator[Input]) -> tuple[bytes, Iterator[Input]]:
    """The matcher opens the leading files itself, since only it can open a saved history."""
    paths: list[str] = []
    for one in inputs:
        # A location's list has no way to quote these, but a lone path is taken literally.
        if isinstance(one, Table) or (paths and (one == "-" or set(one + paths[0]) & set("{,}"))):
            inputs = itertools.chain([one], inputs)
            break
        paths.append(one)
        if one == "-":
            break
    return os.fsencode("{" + ",".join(paths) + "}" if paths[1:] else "".join(paths)), inputs


class History:
    """Finished trips, indexed by where they start and end.

    `trips` is a path, a folder or a glob; a pandas, Polars or Arrow table; a list of dicts; or a
    list of those. The keywords are the properties of odmatchgpu. `neighbours`, the ages,
    `list_matches` and `learn` are only defaults, which each match may override. `cell` (250),
    `same` and `timezone` default to those of a saved history.

    Threads may share a history, and take turns at it.
    """

    __module__ = "odmatch"

    def __init__(
        self,
        trips: Trips = (),
        *,
        window: int = 10,
        ends: Ends = "auto",
        cell: float | None = None,
        same: Columns = None,
        device: str = "auto",
        neighbours: Neighbours = "others",
        min_age: Seconds = 0,
        max_age: Seconds | None = None,
        list_matches: int = 0,
        learn: bool = False,
        max_trips: int = 0,
        unique: bool = False,
        table_memory: int = -1,
        fields: Fields = None,
        header: Columns = None,
        units: Units = None,
        date_order: DateOrder = None,
        timezone: str | None = None,
        strict: bool = False,
        threads: int = 0,
    ) -> None:
        self._rule = Rule().changed(
            neighbours=neighbours,
            min_age=min_age,
            max_age=max_age,
            list_matches=list_matches,
            learn=learn,
        )
        settings = _arguments.settings(
            window=window,
            device=device,
            max_trips=max_trips,
            unique=unique,
            table_memory=table_memory,
        ) | _arguments.given(cell=cell)
        self._window: int = settings["window"]
        self._device: str = settings["device"]
        self._warnings = Warnings()
        self._reading = reading = Reading.checked(
            self._warnings,
            strict,
            threads,
            ends=ends,
            same=same,
            fields=fields,
            header=header,
            units=units,
            date_order=date_order,
            timezone=timezone,
        )
        reading.needs, reading.rule = self._rule.needs(self._window), vars(self._rule)
        self._lock, self._is_busy, self._process = threading.RLock(), False, os.getpid()
        self._n_unseen_records, self._is_flushed = 0, True
        location, rest = _split_off_location(inputs_of("trips", trips, reading.for_core))
        with self._warnings:
            settings |= vars(self._rule) | reading.settings | {"history": location}
            self._matcher = _core.matcher_new(settings, self._warnings)
            reading.settings |= _core.matcher_get_settings(self._matcher)
            # A saved history in UTC fits any zone, so a model's comes first.
            own_zone = reading.settings["timezone"]
            self._timezone = timezone if own_zone == "UTC" else own_zone
            _core.matcher_load(self._matcher)
            self._add(reading, reading.read_inputs(rest))
            self._flush()

    def _add(self, reading: Reading, batches: Iterable[_core.Batch]) -> None:
        self._is_flushed = False
        n_rows = _core.matcher_add(self._matcher, batches, reading.threads)
        self._n_unseen_records += reading.n_records - n_rows  # the bad ones of files
        self._reading.files |= reading.files

    def _flush(self) -> None:
        """The next query would index the new trips too, but Ctrl-C could not stop that."""
        if not self._is_flushed:
            _core.matcher_flush(self._matcher)
            self._is_flushed = True

    def _check_process(self) -> None:
        if self._process != os.getpid():
            raise RuntimeError(
                "this History was made before the process forked, and its threads stayed behind; "
                "save it and open it in each process, or match before forking"
            )

    @contextlib.contextmanager
    def _using(
        self, rule: Rule, model_ends: str = "auto", timezone: str | None = None
    ) -> Iterator[None]:
        self._check_process()
        with self._lock:
            if self._is_busy:
                raise RuntimeError("this History is in use by the call that is reading these trips")
            with self._warnings:
                try:
                    self._is_busy = True
                    more = {"ends": model_ends} | _arguments.given(timezone=timezone)
                    _core.matcher_set_rule(self._matcher, vars(rule) | more)
                    yield
                finally:
                    self._is_busy = False

    def _new_reading(self, strict: object = None, **optional: object) -> Reading:
        """It reads what the history is matched by, in its time zone unless another is given."""
        own, stats = self._reading.settings, self.stats
        ends = stats["ends"] if stats["ends_settled"] else "auto"
        usual = {"ends": ends, "same": own["same"], "timezone": own["timezone"]}
        given = usual | {name: value for name, value in optional.items() if value is not None}
        is_strict = own["strict"] if strict is None else strict
        return Reading.checked(self._warnings, is_strict, own["threads"], "trips", **given)

    def _find(self, queries: Iterable[_core.Batch]) -> Iterator[_core.Batch]:
        self._flush()
        for batch in queries:
            yield _core.matcher_answer(self._matcher, batch)
        _core.matcher_end_stream(self._matcher)

    def _answer(
        self, queries: Iterable[_core.Batch], rule: Rule, estimator: Estimator, columns: str | None
    ) -> pa.Table:
        with self._using(rule, estimator.ends, estimator.timezone):
            found = self._find(queries)
            return estimator.run(found, columns, self._reading.threads, self._warnings)

    def _answer_tensors(
        self, rule: Rule, estimator: Estimator, tensors: tuple[int, list[object]]
    ) -> bool:
        with self._using(rule):
            self._flush()
            is_answered = _core.matcher_answer_tensors(self._matcher, estimator.settings, tensors)
            _core.matcher_end_stream(self._matcher)
            return is_answered

    def _sum_neighbours(self, queries: pa.RecordBatch) -> pa.Table:
        """For Spark, which adds up the sums of many histories. One's warnings would mislead."""
        with self._using(self._rule):
            found = self._find(
                self._new_reading(False, fields=self._reading.settings.get("fields")).read(
                    "queries", queries
                )
            )
            sums = export(found, "matches,log_sum,log_squares_low,log_squares_high")
            self._warnings.clear()
            return sums

    def match(
        self,
        queries: Trips,
        *,
        neighbours: Neighbours | None = None,
        min_age: Seconds | None = None,
        max_age: Seconds | None = None,
        list_matches: int | None = None,
        learn: bool | None = None,
        min_matches: int = 2,
        eta_mean: float = _arguments.ETA_MEAN,
        eta_std: float = _arguments.ETA_STD,
        simple_mean: float = _arguments.SIMPLE_MEAN,
        simple_std: float = _arguments.SIMPLE_STD,
        prefix: str = "",
        model: Model | Path | None = None,
        adapt: bool = False,
        columns: Columns = None,
        keep: Columns = None,
        fields: Fields = None,
        header: Columns = None,
        units: Units = None,
        date_order: DateOrder = None,
        timezone: str | None = None,
        strict: bool | None = None,
    ) -> pa.Table:
        """A row for each query, in order: order_id, estimate, basis, matches, eta_z and trajlen.

        `queries` is anything that `trips` may be. The keywords are the properties of odmatchgpu,
        etareduce and msgpacksink, and those of msgpacksrc say how they are read.
        """
        rule = self._rule.changed(
            neighbours=neighbours,
            min_age=min_age,
            max_age=max_age,
            list_matches=list_matches,
            learn=learn,
        )
        names = _arguments.columns(columns)
        estimator = Estimator.checked(
            model,
            self._timezone if timezone is None else timezone,
            self._reading.settings["timezone"],
            adapt=adapt,
            device=self._device,
            min_matches=min_matches,
            prefix=prefix,
            eta_mean=eta_mean,
            eta_std=eta_std,
            simple_mean=simple_mean,
            simple_std=simple_std,
        )
        reading = self._new_reading(
            strict,
            keep=keep,
            fields=fields,
            header=header,
            units=units,
            date_order=date_order,
            timezone=estimator.timezone,
        )
        reading.model = estimator.handle
        if rule.learn:
            reading.rule = vars(rule)
            reading.files = self._reading.files  # which save must not replace
        reading.prepare_to_give(
            names, matches=not estimator.model, prefix=prefix, window=self._window
        )
        return self._answer(reading.read("queries", queries), rule, estimator, names)

    def match_pairs(
        self,
        origin: Any,
        destination: Any,
        *,
        depart: Any = None,
        order_id: Any = None,
        simple_eta: Any = None,
        neighbours: Neighbours | None = None,
        min_age: Seconds | None = None,
        max_age: Seconds | None = None,
        min_matches: int = 2,
        eta_mean: float = _arguments.ETA_MEAN,
        eta_std: float = _arguments.ETA_STD,
        simple_mean: float = _arguments.SIMPLE_MEAN,
        simple_std: float = _arguments.SIMPLE_STD,
    ) -> dict[str, Any]:
        """Answers pairs of links or zones, given as NumPy arrays or PyTorch tensors that broadcast.

        Gives estimate, matches, eta_z, trajlen and spread, in that shape and kind and on that
        device. A missing value is NaN. "past" needs `depart`. Under "others", a pair is no trip
        of the history unless it has that trip's `order_id`.
        CUDA tensors are answered on their GPU, in PyTorch's current stream.
        """
        rule = self._rule.changed(
            neighbours=neighbours, min_age=min_age, max_age=max_age, list_matches=0, learn=False
        )
        estimator = Estimator.checked(
            None,
            min_matches=min_matches,
            eta_mean=eta_mean,
            eta_std=eta_std,
            simple_mean=simple_mean,
            simple_std=simple_std,
        )
        optional = {"depart": depart, "order_id": order_id, "simple_eta": simple_eta}
        given = {name: value for name, value in optional.items() if value is not None}
        if rule.neighbours == "past" and depart is None:
            raise TypeError('depart is None, but neighbours="past" needs it')
        pairs = Arrays({"origin": origin, "destination": destination, **given})
        answer = functools.partial(self._answer_tensors, rule, estimator)
        on_gpu = pairs.answer_on_gpu(_pairs.ASKED, list(_pairs.ANSWERS), _pairs.ANSWERS, answer)
        if on_gpu is not None:
            return on_gpu
        are_links = self.stats["ends"] in ("auto", "links")
        reading = self._new_reading(fields={"link_id": _pairs.ENDS} if are_links else None)
        reading.takes_ends = are_links
        queries = reading.read_inputs([Table("pairs", _pairs.parts(pairs, are_links))])
        return pairs.answer_in_kind(
            self._answer(queries, rule, estimator, ",".join(_pairs.ANSWERS))
        )

    def add(
        self,
        trips: Trips,
        *,
        fields: Fields = None,
        header: Columns = None,
        units: Units = None,
        date_order: DateOrder = None,
        timezone: str | None = None,
        strict: bool | None = None,
    ) -> None:
        """Adds finished trips. If reading them fails, none is added.

        The keywords default to the history's.
        """
        own = self._reading.settings
        reading = self._new_reading(
            strict,
            fields=own.get("fields") if fields is None else fields,
            header=own.get("header") if header is None else header,
            units=own.get("units") if units is None else units,
            date_order=own.get("date_order") if date_order is None else date_order,
            timezone=timezone,
        )
        reading.needs, reading.is_trickle = self._reading.needs, True
        with self._using(self._rule, timezone=timezone):
            self._add(reading, list(reading.read("trips", trips)))

    def save(self, location: Path) -> None:
        """Writes a saved history, which opens without parsing. It appears whole or not at all."""
        path = _arguments.path("location", location)
        with self._using(self._rule):
            refuse_to_overwrite(path, self._reading.files)
            _core.matcher_save(self._matcher, path)

    @property
    def stats(self) -> Stats:
        """The device and why, the history's size, and the queries so far."""
        self._check_process()
        stats = _core.matcher_get_stats(self._matcher)
        stats["bad_history_records"] += self._n_unseen_records
        return stats

    def __len__(self) -> int:
        return self.stats["history_trips"]

    def __repr__(self) -> str:
        ends = self.stats["ends"]
        matched_by = f"window={self._window}" if ends in ("auto", "links") else f"ends={ends!r}"
        return f"<odmatch.History of {len(self):,} trips, {matched_by}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a History cannot be pickled or copied; save it, and open the file")
