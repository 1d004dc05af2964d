"""GPS fixes -> trips."""

from __future__ import annotations

import pyarrow as pa

from odmatch import _arguments, _core
from odmatch._arguments import Columns, DateOrder, Fields, Seconds
from odmatch._export import export
from odmatch._reports import Warnings
from odmatch._trips import Reading, Trips


def cut_trips(
    fixes: Trips,
    *,
    max_gap: Seconds = 300,
    max_speed: float = 60,
    stop_radius: float = 100,
    stop_time: Seconds = 300,
    min_time: Seconds = 60,
    reorder: Seconds = -1,
    columns: Columns = None,
    fields: Fields = None,
    header: Columns = None,
    date_order: DateOrder = None,
    timezone: str | None = None,
    strict: bool = False,
    threads: int = 0,
) -> pa.Table:
    """Cuts a GPS log into a table of order_id, vehicle, depart, eta, dist, track, times and driven.

    A fix has a time, a place and, among several, a vehicle. If it also has `occupied`, each
    occupied run is a trip, and if not, each move between two stops. The keywords are the
    properties of tripcut, except that the fixes may come in any order by default.
    """
    settings = _arguments.settings(
        max_gap=max_gap,
        max_speed=max_speed,
        stop_radius=stop_radius,
        stop_time=stop_time,
        min_time=min_time,
        reorder=reorder,
        threads=threads,
    )
    names = _arguments.columns(columns)
    with Warnings() as warnings:
        reading = Reading.checked(
            warnings,
            strict,
            threads,
            "fixes",
            fields=fields,
            header=header,
            date_order=date_order,
            timezone=timezone,
        )
        trips = _core.cut(settings, reading.read("fixes", fixes), warnings)
        return export(trips, names, threads=reading.threads)
