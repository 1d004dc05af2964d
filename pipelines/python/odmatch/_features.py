"""Training features that cannot leak."""

from __future__ import annotations

from collections.abc import Iterable

import pyarrow as pa

from odmatch import _arguments, _core
from odmatch._arguments import Columns, DateOrder, Ends, Fields, Seconds, Units
from odmatch._export import export_in_chunks
from odmatch._reports import Warnings
from odmatch._trips import Reading, Trips

_UNITS = {"d": 86400, "h": 3600, "m": 60}


def _spell(age: object) -> str:
    """An age names its columns: a string as it is, and any other in its largest whole unit."""
    if isinstance(age, str):
        return _arguments.text("ages", age)
    seconds = _arguments.seconds("an item of ages", age)
    unit = next((unit for unit, length in _UNITS.items() if seconds and seconds % length == 0), "s")
    return repr(seconds / _UNITS.get(unit, 1)).removesuffix(".0") + unit


def features(
    trips: Trips,
    *,
    ages: Seconds | Iterable[Seconds],
    min_age: Seconds = 0,
    window: int = 10,
    ends: Ends = "auto",
    cell: float = 250,
    same: Columns = None,
    device: str = "auto",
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
    """Answers each trip from those that had finished when it departed, once for each age.

    There is a row for each trip, in order. For ages=["1h", "7d"] it has order_id, and the columns
    of History.match twice, starting with past_1h_ and past_7d_.
    """
    each = ages if isinstance(ages, Iterable) and not isinstance(ages, str) else [ages]
    settings = _arguments.settings(
        ages=",".join(map(_spell, each)),
        min_age=min_age,
        window=window,
        cell=cell,
        device=device,
        threads=threads,
    )
    names = _arguments.columns(columns)
    with Warnings() as warnings:
        reading = Reading.checked(
            warnings,
            strict,
            threads,
            ends=ends,
            same=same,
            keep=keep,
            fields=fields,
            header=header,
            units=units,
            date_order=date_order,
            timezone=timezone,
        )
        reading.rule = dict(settings)
        reading.prepare_to_give(names, matches=True)
        settings |= {} if names is None else {"columns": names}
        answers = _core.self_join(
            reading.settings | settings, reading.read("trips", trips), warnings
        )
        return export_in_chunks(answers, names)
