"""Models, and what turns neighbours or a model into estimates."""

from __future__ import annotations

import os
import pathlib
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from odmatch import _arguments, _core
from odmatch._arguments import Columns, Fields, Path
from odmatch._export import export
from odmatch._reports import Warnings
from odmatch._trips import Reading, Trips, refuse_to_overwrite


class Model:
    """A trained model, from a file that `train`, etatrain or `odmatch train` wrote.

    It never changes, so threads may share it. It can be pickled.
    """

    __module__ = "odmatch"

    def __init__(self, location: Path) -> None:
        self._handle = _core.model_open(_arguments.path("location", location))

    def estimate(
        self,
        queries: Trips,
        *,
        prefix: str = "",
        columns: Columns = None,
        keep: Columns = None,
        fields: Fields = None,
        header: Columns = None,
        timezone: str | None = None,
        strict: bool = False,
        threads: int = 0,
    ) -> pa.Table:
        """A row for each query, in order: order_id, estimate, basis, p10 and p90."""
        with Warnings() as warnings:
            reading = Reading.checked(
                warnings,
                strict,
                threads,
                keep=keep,
                fields=fields,
                header=header,
                timezone=timezone,
            )
            estimator = Estimator.checked(self, prefix=prefix)
            reading.prepare_to_give(names := _arguments.columns(columns), prefix)
            return estimator.run(reading.read("queries", queries), names, reading.threads, warnings)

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
    fields: Fields = None,
    header: Columns = None,
    timezone: str | None = None,
    strict: bool = False,
    threads: int = 0,
) -> Model:
    """Trains a model on finished trips, and saves it if `location` is given.

    There is nothing to tune, and the same trips give the same model.
    """
    with Warnings() as warnings:
        reading = Reading.checked(
            warnings, strict, threads, fields=fields, header=header, timezone=timezone
        )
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

    @classmethod
    def checked(cls, model: object, **settings: object) -> Estimator:
        if not (model is None or isinstance(model, Model)):
            model = Model(os.fsdecode(_arguments.path("model", model, "a Model or its path")))
        return cls(_arguments.settings(**settings), model)

    def run(
        self, batches: Iterable[_core.Batch], columns: str | None, threads: int, warnings: list[str]
    ) -> pa.Table:
        model = self.model._handle if self.model else None
        reducer = _core.reducer_new(self.settings | {"threads": threads}, model, warnings)
        return export(batches, columns, threads=threads, reducer=reducer)
