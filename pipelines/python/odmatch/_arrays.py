"""NumPy arrays and PyTorch tensors -> a table of queries, and its answers back."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from odmatch._arguments import describe, wrong_type
from odmatch._tables import PART_ROWS, to_arrow

# NumPy's kinds of dtype.
_IDS = ("iufSUTO", "integers or strings")
_DEGREES = ("iuf", "degrees")
POINTS = ("origin_lat", "origin_lon", "destination_lat", "destination_lon")
_WANTED = dict.fromkeys(POINTS, _DEGREES) | {
    "origin": _IDS,
    "destination": _IDS,
    "order_id": _IDS,
    "depart": ("iufMUTO", "Unix times or datetime64"),
    "dist": ("iuf", "metres"),
    "simple_eta": ("iufm", "seconds or timedelta64"),
}
_OTHER = ("biufmMSUTO", "numbers, strings or times")
_LONG_UNITS = ("Y", "M", "W", "D", "h", "m")

# Takes a stream and DLPack capsules, and says whether it has answered.
OnGpu: TypeAlias = Callable[[tuple[int, list[object]]], bool]


def is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _is_plain(name: str, dtype: str) -> bool:
    """Whether the values mean what they are, so that no rule of the host's has to read them."""
    floats = ["float64"] if name == "depart" else ["float32", "float64"]
    floats = [] if _WANTED.get(name) is _IDS else floats
    return dtype in ["uint8", "int8", "int16", "int32", "int64", *floats]


def _suits_gpu(name: str, value: Any) -> bool:
    return (
        is_tensor(value)
        and value.is_cuda
        and value.layout == sys.modules["torch"].strided
        and _is_plain(name, str(value.dtype).removeprefix("torch."))
    )


def _in_arrow_units(array: NDArray[Any]) -> NDArray[Any]:
    """Arrow has no unit above seconds and none like 10ms, and knows one byte order."""
    if array.dtype.kind in "Mm":
        unit = np.datetime_data(array.dtype)[0]
        return array.astype(
            f"{array.dtype.kind}8[{'s' if unit in _LONG_UNITS else unit}]", copy=False
        )
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _to_numpy(name: str, value: Any) -> NDArray[Any]:
    kinds, items = _WANTED.get(name, _OTHER)
    wanted = f"a NumPy array or a PyTorch tensor of {items}"
    try:
        array = value.numpy(force=True) if is_tensor(value) else np.asarray(value)
    except (TypeError, ValueError) as error:
        raise wrong_type(name, value, f"{wanted} ({error})") from None
    is_one_object = array.dtype == object and array.ndim == 0 and name != "depart"
    if array.dtype.kind not in kinds or array.dtype == np.float16 or is_one_object:
        raise wrong_type(name, value, wanted)
    if name == "depart" and array.dtype == np.float32:
        raise wrong_type(name, value, "float64 or integers: float32 rounds Unix times to minutes")
    if isinstance(value, np.ma.MaskedArray) and np.any(value.mask):
        raise wrong_type(name, value, f"{wanted}, without a mask")
    return _in_arrow_units(array)


def _to_arrow(name: str, array: NDArray[Any]) -> pa.Array:
    kinds, items = _WANTED.get(name, _OTHER)
    try:
        column = to_arrow(array.astype(object) if array.dtype.kind == "T" else array)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise TypeError(f"{name} takes {items}, all of one type ({error})") from None
    if pa.types.is_nested(column.type) or (pa.types.is_boolean(column.type) and "b" not in kinds):
        raise TypeError(f"{name} holds items of {column.type}, but takes {items}")
    return column


def for_core(tensors: Sequence[Any], device: Any) -> tuple[int, list[object]]:
    """A GPU's current stream, and capsules of its contiguous tensors, of which some may be None."""
    torch = sys.modules["torch"]
    flat = [None if one is None else one.view(-1) for one in tensors]
    flat = [t.view(torch.uint8) if t is not None and t.dtype == torch.bool else t for t in flat]
    capsules = [None if one is None else torch.to_dlpack(one) for one in flat]
    return torch.cuda.current_stream(device).cuda_stream, capsules


class Arrays:
    """The columns of some queries, broadcast to one shape."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        tensors = {name: value for name, value in arguments.items() if is_tensor(value)}
        # As in PyTorch, a single number on the host goes with any device.
        devices = {
            name: tensor.device
            for name, tensor in tensors.items()
            if tensor.ndim > 0 or tensor.device.type != "cpu"
        }
        if len(set(devices.values())) > 1:
            places = ", ".join(f"{name} on {device}" for name, device in devices.items())
            raise ValueError(f"the tensors must be on one device, but there is {places}")
        self.device = next(iter(devices.values()), "cpu") if tensors else None
        self._given = {
            name: value.detach() if _suits_gpu(name, value) else _to_numpy(name, value)
            for name, value in arguments.items()
        }
        try:
            self._shape = np.broadcast_shapes(*(array.shape for array in self._given.values()))
        except ValueError:
            shapes = " and ".join(f"{name} is {describe(a)}" for name, a in self._given.items())
            raise ValueError(f"{shapes}, but they take shapes that broadcast to one") from None

    def _flat_on_gpu(self, name: str) -> Any:
        torch = sys.modules["torch"]
        value: Any = self._given[name]
        kind = "int64" if _WANTED[name] is _IDS else "float64"
        if not is_tensor(value):
            value = torch.from_numpy(np.array(value, kind, order="C"))
        value = value.to(self.device, getattr(torch, kind))
        return value.expand(self._shape).contiguous().view(-1)

    def answer_on_gpu(
        self, asked: Sequence[str], answered: Sequence[str], kinds: Mapping[str, str], answer: OnGpu
    ) -> dict[str, Any] | None:
        """None if the host has to answer. The core takes the columns `asked` and then `answered`.
        Of the latter, `kinds` has the dtypes of those that are wanted."""
        if not any(map(is_tensor, self._given.values())) or 0 in self._shape:
            return None
        if not all(
            name in asked and (is_tensor(array) or _is_plain(name, array.dtype.name))
            for name, array in self._given.items()
        ):
            return None
        torch = sys.modules["torch"]
        given = [self._flat_on_gpu(name) if name in self._given else None for name in asked]
        answers = {
            name: torch.empty(self._shape, dtype=getattr(torch, kind), device=self.device)
            for name, kind in kinds.items()
        }
        tensors = for_core([*given, *map(answers.get, answered)], self.device)
        return answers if answer(tensors) else None

    def parts(self) -> Iterator[dict[str, pa.Array]]:
        spread = {
            name: np.broadcast_to(_to_numpy(name, value), self._shape)
            for name, value in self._given.items()
        }
        flat = {
            name: a.reshape(-1) if a.flags.c_contiguous else a.flat for name, a in spread.items()
        }
        for first in range(0, int(np.prod(self._shape)), PART_ROWS):
            yield {name: _to_arrow(name, a[first : first + PART_ROWS]) for name, a in flat.items()}

    def _like_arguments(self, column: pa.ChunkedArray) -> Any:
        array = column.chunk(0).to_numpy(zero_copy_only=False, writable=True).reshape(self._shape)
        if self.device is None:
            return array
        return sys.modules["torch"].from_numpy(array).to(self.device)

    def answer_in_kind(self, answers: pa.Table) -> dict[str, Any]:
        return {name: self._like_arguments(answers[name]) for name in answers.column_names}
