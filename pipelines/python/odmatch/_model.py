"""Models, and what turns neighbours or a model into estimates."""

from __future__ import annotations

import os
import pathlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa

from odmatch import _arguments, _core
from odmatch._arguments import Columns, Ends, Fields, Moment, Path
from odmatch._export import export
from odmatch._reports import Warnings
from odmatch._trips import Reading, Trips, refuse_to_overwrite

Column: TypeAlias = Literal["estimate", "p10", "p50", "p90", "mean"]
Place: TypeAlias = tuple[float, float] | int | str | Mapping[str, Any]


def _as_record(place: Any) -> object:
    if isinstance(place, Mapping):
        return place
    if not isinstance(place, tuple | list | np.ndarray):
        return {"id": place}
    if len(place) != 2:
        raise _arguments.wrong_type("a place", place, "an id, a (lat, lon) or a dict")
    return {"lat": place[0], "lon": place[1]}


def read_places(places: object, warnings: list[str], **optional: object) -> Iterator[_core.Batch]:
    """A place that was left out would shift every row after it, so reading is strict."""
    if isinstance(places, list | tuple | range | np.ndarray):
        places = [_as_record(place) for place in places]
    return Reading.checked(warnings, True, 1, "places", **optional).read("places", places)


class Model:
    """A trained model, from a file that `train`, etatrain or `odmatch train` wrote.

    It never changes, so threads may share it. It can be pickled.
    """

    __module__ = "odmatch"

    def __init__(self, location: Path) -> None:
        self._handle = _core.model_open(_arguments.path("location", location))

    @property
    def inputs(self) -> list[str]:
        """The other columns that it learnt from, and reads from the queries."""
        return list(filter(None, _core.model_describe(self._handle)[2].split(",")))

    def _place(
        self, departs: Iterable[object], timezone: str | None
    ) -> tuple[_core.Model, list[float]]:
        """The model as that zone sees it, and the times in Unix seconds."""
        zone = _arguments.given(timezone=timezone).get("timezone")
        placed = _core.model_place_in_zone(self._handle, zone)
        typed = [_arguments.moment("depart", time) for time in departs]
        return placed, [_core.model_parse_depart(placed, time, zone) for time in typed]

    def estimate(
        self,
        queries: Trips,
        *,
        adapt: bool = False,
        prefix: str = "",
        columns: Columns = None,
        keep: Columns = None,
        fields: Fields = None,
        header: Columns = None,
        timezone: str | None = None,
        strict: bool = False,
        threads: int = 0,
    ) -> pa.Table:
        """A row for each query, in order: order_id, estimate, basis, p10 and p90.

        `columns` may also name p50, mean and metres. With `adapt`, each row is corrected by the
        rows before it that have an eta, and had ended when it departed. `timezone` defaults to the
        model's.
        """
        estimator = Estimator.checked(self, timezone, prefix=prefix, adapt=adapt)
        with Warnings() as warnings:
            reading = Reading.checked(
                warnings,
                strict,
                threads,
                keep=keep,
                fields=fields,
                header=header,
                timezone=estimator.timezone,
            )
            reading.model = self._handle
            reading.prepare_to_give(names := _arguments.columns(columns), prefix=prefix)
            return estimator.run(reading.read("queries", queries), names, reading.threads, warnings)

    def matrix(
        self,
        places: Trips | Iterable[Place],
        depart: Moment | Iterable[Moment],
        *,
        column: Column = "mean",
        fields: Fields = None,
        header: Columns = None,
        timezone: str | None = None,
        threads: int = 0,
    ) -> pa.Table:
        """Seconds between all places: a row for each time, origin and destination, in that order.

        `places` is a file or a table with lat and lon, or with an id for a model of zones or links;
        or a list of (lat, lon) or of ids. A time without a zone is in the model's, or `timezone`.
        """
        each = depart if isinstance(depart, Iterable) and not isinstance(depart, str) else [depart]
        placed, departs = self._place(each, timezone)
        if not departs:
            raise ValueError("depart is empty, but takes at least one time")
        threads = _arguments.settings(threads=threads)["threads"]
        name = _arguments.text("column", column)
        with Warnings() as warnings:
            listed = read_places(places, warnings, fields=fields, header=header)
            times = _core.matrix(placed, name, listed, departs, threads, warnings)
            return export(times, f"origin,destination,depart,{name}", threads=threads)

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
            self._handle = _core.model_open(os.fsencode(path))


def train(
    trips: Trips,
    location: Path | None = None,
    *,
    inputs: Columns = None,
    ends: Ends = "auto",
    fields: Fields = None,
    header: Columns = None,
    timezone: str | None = None,
    strict: bool = False,
    threads: int = 0,
) -> Model:
    """Trains a model on finished trips, and saves it if `location` is given.

    There is nothing to tune, and the same trips give the same model. Give the city's `timezone`, so
    that it learns local hours. `inputs` names other columns to learn from, which must be known at
    departure.
    """
    with Warnings() as warnings:
        reading = Reading.checked(
            warnings,
            strict,
            threads,
            inputs=inputs,
            ends=ends,
            fields=fields,
            header=header,
            timezone=timezone,
        )
        reading.trains = True
        path = None if location is None else _arguments.path("location", location)
        # Opened first, so that a path that cannot be written does not waste the training.
        output = None if path is None else _core.output_new(path)
        try:
            trainer = _core.trainer_new(reading.settings, warnings)
            for batch in reading.read("trips", trips):
                _core.trainer_add(trainer, batch)
            if path is not None:
                refuse_to_overwrite(path, reading.files)
            model = Model.__new__(Model)
            model._handle = _core.trainer_fit(trainer)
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
        return cls(_arguments.settings(**settings) | zone, model, ends)

    @property
    def timezone(self) -> str | None:
        return self.settings.get("timezone")

    @property
    def handle(self) -> _core.Model | None:
        return self.model._handle if self.model else None

    def run(
        self, batches: Iterable[_core.Batch], columns: str | None, threads: int, warnings: list[str]
    ) -> pa.Table:
        settings = self.settings | {"threads": threads, "columns": columns}
        reducer = _core.reducer_new(settings, self.handle, warnings)
        return export(batches, columns, threads=threads, reducer=reducer)
