"""Models, and what turns neighbours or a model into estimates."""

from __future__ import annotations

import contextlib
import functools
import os
import pathlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from odmatch import _arguments, _core, _estimates
from odmatch._arguments import Columns, DateOrder, Ends, Fields, Moment, Path, Units
from odmatch._arrays import is_tensor
from odmatch._export import export
from odmatch._matrix import Column, Matrix, Place, read_places, unpack_departs
from odmatch._reports import Warnings
from odmatch._runners import Runners, device_for
from odmatch._trips import Reading, Table, Trips, file_id, refuse_to_overwrite
from odmatch._zones import Zones, zone_settings


class Model:
    """A trained model, from a file that `train`, etatrain or `odmatch train` wrote.

    It never changes, so threads may share it. It can be pickled.
    """

    __module__ = "odmatch"

    def __init__(self, location: Path) -> None:
        self._adopt(_core.model_open(_arguments.path("location", location)))

    def _adopt(self, handle: _core.Model) -> None:
        self._handle, self._runners = handle, Runners(handle)

    @property
    def inputs(self) -> list[str]:
        """The other columns that it learnt from, and reads from the queries."""
        return list(filter(None, _core.model_describe(self._handle)[2].split(",")))

    def estimate(
        self,
        queries: Trips | Mapping[str, Any],
        *,
        adapt: bool = False,
        device: str = "auto",
        prefix: str = "",
        columns: Columns = None,
        keep: Columns = None,
        fields: Fields = None,
        header: Columns = None,
        units: Units = None,
        date_order: DateOrder = None,
        timezone: str | None = None,
        strict: bool = False,
        threads: int = 0,
    ) -> Any:
        """A row for each query, in order: order_id, estimate, basis, p10 and p90.

        `columns` may also name p50, mean and metres. With `adapt`, each row is corrected by the
        rows before it that have an eta, and had ended when it departed. `timezone` defaults to the
        model's.

        A dict of NumPy arrays or PyTorch tensors that broadcast gives such a dict, in that shape
        and on that device, of estimate, p10, p90 and extrapolated. A missing value is NaN. CUDA
        tensors are answered on their GPU, in PyTorch's current stream.
        """
        estimator = Estimator.checked(self, timezone, prefix=prefix, adapt=adapt, device=device)
        with Warnings() as warnings:
            reading = Reading.checked(
                warnings,
                strict,
                threads,
                keep=keep,
                fields=fields,
                header=header,
                units=units,
                date_order=date_order,
                timezone=estimator.timezone,
            )
            reading.model = self._handle
            names = _arguments.columns(columns)
            if _estimates.are_arrays(queries):
                return estimator.run_on_arrays(queries, names, reading)
            reading.prepare_to_give(names, prefix=prefix)
            return estimator.run(reading.read("queries", queries), names, reading.threads, warnings)

    def matrix(
        self,
        places: Trips | Iterable[Place],
        depart: Moment | Iterable[Moment],
        *,
        column: Column = "mean",
        array: bool = False,
        device: str = "auto",
        fields: Fields = None,
        header: Columns = None,
        timezone: str | None = None,
        threads: int = 0,
    ) -> Any:
        """Seconds between all places: a row for each time, origin and destination, in that order.

        `places` is a file or a table with lat and lon, or with an id for a model of zones or links;
        or a list, an array or a tensor of (lat, lon) or of ids. A model with the zones' shapes
        takes both. A time without a zone is in the model's, or `timezone`.

        With `array` it gives float32 of shape (places, places), or (times, places, places) for a
        list of times. Places in a tensor always give that, as a tensor on their device.
        """
        estimator = Estimator.checked(self, timezone, device=device)
        each: Any = unpack_departs(depart)
        are_many = isinstance(each, Iterable) and not isinstance(each, str)
        typed = [_arguments.moment("depart", time) for time in (each if are_many else [each])]
        if not typed:
            raise ValueError("depart is empty, but takes at least one time")
        threads = _arguments.settings(threads=threads)["threads"]
        name, is_array = _arguments.text("column", column), _arguments.flag("array", array)
        home = places.device if is_tensor(places) else None  # type: ignore[union-attr]
        on_gpu = device_for(device, home)
        with (
            Warnings() as warnings,
            self._runners.using(on_gpu or device, estimator.timezone, threads) as runner,
        ):
            departs = [_core.runner_parse_depart(runner, t, estimator.timezone) for t in typed]
            listed = read_places(places, warnings, fields=fields, header=header)
            matrix = Matrix(*_core.matrix_new(runner, name, listed, warnings), departs, threads)
            if home is None and not is_array:
                return matrix.to_table(name)
            seconds = matrix.to_array() if home is None else matrix.to_tensor(home, bool(on_gpu))
            return seconds if are_many else seconds[0]

    def save(self, location: Path) -> None:
        """The file appears whole or not at all."""
        _core.model_save(self._handle, _core.output_new(_arguments.path("location", location)))

    def __getstate__(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := pathlib.Path(folder, "model"))
            return path.read_bytes()

    def __setstate__(self, saved: bytes) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (path := pathlib.Path(folder, "model")).write_bytes(saved)
            self._adopt(_core.model_open(os.fsencode(path)))


def train(
    trips: Trips,
    location: Path | None = None,
    *,
    inputs: Columns = None,
    zones: Zones = None,
    zone_id: str | None = None,
    zone_name: str | None = None,
    ends: Ends = "auto",
    device: str = "auto",
    fields: Fields = None,
    header: Columns = None,
    units: Units = None,
    date_order: DateOrder = None,
    timezone: str | None = None,
    strict: bool = False,
    threads: int = 0,
) -> Model:
    """Trains a model on finished trips, and saves it if `location` is given.

    There is nothing to tune, and the same trips give the same model on any `device`. Give the
    city's `timezone`, so that it learns local hours. `inputs` names other columns to learn from,
    which must be known at departure. `zones` is a GIS file or a GeoDataFrame of the zones' shapes,
    with which the model also answers points; `zone_id` and `zone_name` choose its columns.
    """
    with Warnings() as warnings, zone_settings(zones, zone_id, zone_name) as shapes:
        reading = Reading.checked(
            warnings,
            strict,
            threads,
            inputs=inputs,
            ends=ends,
            fields=fields,
            header=header,
            units=units,
            date_order=date_order,
            timezone=timezone,
        )
        reading.trains = True
        reading.settings |= shapes
        path = None if location is None else _arguments.path("location", location)
        # Opened first, so that a path that cannot be written does not waste the training.
        output = None if path is None else _core.output_new(path)
        try:
            settings = reading.settings | _arguments.settings(device=device)
            trainer = _core.trainer_new(settings, warnings)
            for batch in reading.read("trips", trips):
                _core.trainer_add(trainer, batch)
            if path is not None:
                refuse_to_overwrite(path, reading.files | {file_id(shapes.get("zones", b""))})
            model = Model.__new__(Model)
            model._adopt(_core.trainer_fit(trainer))
            if output is not None:
                _core.model_save(model._handle, output)
            return model
        finally:
            del output  # a notebook keeps the traceback, and with it the unfinished file


@dataclass(frozen=True)
class Estimator:
    """The properties of etareduce."""

    settings: dict[str, Any]
    model: Model | None
    ends: str = "auto"  # the model's

    @classmethod
    def checked(
        cls, model: object, timezone: object = None, last_zone: object = None, **settings: object
    ) -> Estimator:
        """An unset zone yields to the model's, and without that to `last_zone`."""
        if not (model is None or isinstance(model, Model)):
            model = Model(os.fsdecode(_arguments.path("model", model, "a Model or its path")))
        ends, own = _core.model_describe(model._handle)[:2] if model else ("auto", None)
        zone = _arguments.given(timezone=(own or last_zone) if timezone is None else timezone)
        return cls({"device": "auto"} | _arguments.settings(**settings) | zone, model, ends)

    @property
    def timezone(self) -> str | None:
        return self.settings.get("timezone")

    @property
    def handle(self) -> _core.Model | None:
        return self.model._handle if self.model else None

    def on(self, device: str) -> Estimator:
        return replace(self, settings=self.settings | {"device": device})

    @contextlib.contextmanager
    def _running(
        self, columns: str | None, threads: int, warnings: list[str]
    ) -> Iterator[tuple[_core.Reducer, Any]]:
        """A reducer, and its runner if there is a model."""
        settings: dict[str, Any] = self.settings | {"threads": threads, "columns": columns}
        with (
            self.model._runners.using(settings["device"], self.timezone, threads)
            if self.model
            else contextlib.nullcontext()
        ) as runner:
            yield _core.reducer_new(settings, runner, warnings), runner

    def run(
        self, batches: Iterable[_core.Batch], columns: str | None, threads: int, warnings: list[str]
    ) -> pa.Table:
        with self._running(columns, threads, warnings) as (reducer, _):
            return export(batches, columns, threads=threads, reducer=reducer)

    def run_on_arrays(
        self, queries: Mapping[str, Any], columns: str | None, reading: Reading
    ) -> dict[str, Any]:
        if "keep" in reading.settings:
            raise ValueError("keep is for tables; arrays are answered in their own order and shape")
        device, prefix = self.settings["device"], self.settings["prefix"]
        arrays, kinds = _estimates.broadcast(queries), _estimates.choose_answers(columns, prefix)
        names = ",".join(_estimates.name_in_table(name, prefix) for name in kinds)
        on_gpu = device_for(device, arrays.device)
        running = self.on(on_gpu or device)._running(names, reading.threads, reading.warnings)
        with running as (reducer, runner):
            if (
                on_gpu
                and not self.settings["adapt"]
                and not {"fields", "units"} & reading.settings.keys()
            ):
                answer = functools.partial(_core.runner_answer_tensors, runner, reading.warnings)
                answered = [prefix + name for name in _estimates.ANSWERS]
                if found := arrays.answer_on_gpu(_estimates.ASKED, answered, kinds, answer):
                    return found
            reading.prepare_to_give(names, prefix=prefix)
            batches = reading.read_inputs([Table("queries", map(pa.record_batch, arrays.parts()))])
            table = export(batches, names, threads=reading.threads, reducer=reducer)
        return arrays.answer_in_kind(_estimates.from_table(table, kinds, prefix))
