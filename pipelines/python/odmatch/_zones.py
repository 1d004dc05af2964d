"""The zones' shapes, for training."""

from __future__ import annotations

import contextlib
import pathlib
import tempfile
from collections.abc import Iterator
from typing import Any, Protocol, TypeAlias, runtime_checkable

from odmatch import _arguments
from odmatch._arguments import Path


@runtime_checkable
class GeoFrame(Protocol):
    """A GeoDataFrame of GeoPandas."""

    crs: Any

    def to_crs(self, crs: Any) -> Any: ...


Zones: TypeAlias = Path | GeoFrame | None


@contextlib.contextmanager
def zone_settings(zones: Zones, ids: str | None, names: str | None) -> Iterator[dict[str, Any]]:
    """A frame is in a file for as long as they are good."""
    settings = _arguments.given(zone_id=ids, zone_name=names)
    if not isinstance(zones, GeoFrame):
        wanted = "a path or a GeoDataFrame"
        yield settings | (
            {} if zones is None else {"zones": _arguments.path("zones", zones, wanted)}
        )
        return
    frame: Any = zones if zones.crs is None else zones.to_crs(4326)
    frame = frame.reset_index(drop=not any(frame.index.names))
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "zones")
        path.write_text(frame.to_json(drop_id=True, default=str))
        yield settings | {"zones": bytes(path)}
