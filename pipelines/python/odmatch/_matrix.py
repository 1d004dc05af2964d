"""Places of any make -> the core's matrix, and its seconds as an array or a tensor."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from odmatch import _arguments, _core
from odmatch._arrays import for_core, is_tensor
from odmatch._export import export_in_chunks
from odmatch._trips import Reading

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


def _as_arrow(numbers: NDArray[Any]) -> pa.Array:
    """pa.array would first import pandas, which takes longer than a large matrix."""
    plain = np.ascontiguousarray(numbers, numbers.dtype.newbyteorder("="))
    kind = pa.from_numpy_dtype(plain.dtype)
    return pa.Array.from_buffers(kind, len(plain), [None, pa.py_buffer(plain)])


def _as_columns(places: Any) -> pa.Table | None:
    """Plain numbers need no object for each place."""
    if type(places) is not np.ndarray or places.dtype.kind not in "iuf":
        return None
    is_odd_float = places.dtype.kind == "f" and places.itemsize not in (4, 8)
    if places.ndim == 0 or places.shape[1:] not in ((), (2,)) or is_odd_float:
        wanted = "n ids or n x 2 of (lat, lon), as integers, float32 or float64"
        raise _arguments.wrong_type("places", places, wanted)
    columns = {"id": places} if places.ndim == 1 else {"lat": places[:, 0], "lon": places[:, 1]}
    return pa.Table.from_arrays(list(map(_as_arrow, columns.values())), list(columns))


def unpack_departs(depart: Any) -> Any:
    """Plain times, for a tensor or for an array of one time."""
    is_array = is_tensor(depart) or isinstance(depart, np.ndarray)
    if is_array and str(depart.dtype).endswith(("float16", "float32")):
        wanted = "float64 or integers: float32 rounds Unix times to minutes"
        raise _arguments.wrong_type("depart", depart, wanted)
    if is_tensor(depart):
        return depart.tolist()
    return depart[()] if is_array else depart


def read_places(places: Any, warnings: list[str], **optional: object) -> Iterator[_core.Batch]:
    """A place that was left out would shift every row after it, so reading is strict."""
    if is_tensor(places):
        try:
            places = places.numpy(force=True)
        except TypeError as error:
            wanted = f"a dense tensor of integers, float32 or float64 ({error})"
            raise _arguments.wrong_type("places", places, wanted) from None
    if isinstance(places, np.ma.MaskedArray):
        if np.any(places.mask):
            raise _arguments.wrong_type("places", places, "an array without a mask")
        places = places.data
    if (columns := _as_columns(places)) is not None:
        places = columns
    elif isinstance(places, list | tuple | range | np.ndarray):
        places = [_as_record(place) for place in places]
    return Reading.checked(warnings, True, 1, "places", **optional).read("places", places)


@dataclass(frozen=True)
class Matrix:
    handle: _core.Matrix
    n_places: int
    departs: Sequence[float]
    threads: int

    @property
    def _shape(self) -> tuple[int, int, int]:
        return len(self.departs), self.n_places, self.n_places

    def to_table(self, column: str) -> pa.Table:
        blocks = [_core.matrix_list(self.handle, depart, self.threads) for depart in self.departs]
        batches = [batch for each in blocks for batch in each]
        return export_in_chunks(batches, f"origin,destination,depart,{column}")

    def to_array(self) -> NDArray[np.float32]:
        seconds = np.empty(self._shape, np.float32)
        for depart, one in zip(self.departs, seconds, strict=True):
            _core.matrix_fill(self.handle, depart, self.threads, (0, [one.ravel().__dlpack__()]))
        return seconds

    def _fill_on_gpu(self, device: Any) -> Any:
        torch = sys.modules["torch"]
        seconds = torch.empty(self._shape, dtype=torch.float32, device=device)
        try:
            for depart, one in zip(self.departs, seconds, strict=True):
                _core.matrix_fill(self.handle, depart, self.threads, for_core([one], device))
        except (RuntimeError, MemoryError):
            return None  # the host's way fails too, if a GPU was asked for and is at fault
        return seconds

    def to_tensor(self, device: Any, may_use_it: bool) -> Any:
        if may_use_it and (seconds := self._fill_on_gpu(device)) is not None:
            return seconds
        return sys.modules["torch"].from_numpy(self.to_array()).to(device)
