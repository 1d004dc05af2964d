"""What the values in a trip's dict mean, where they are not of a built-in type."""

import json
import numbers
import sys
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import numpy as np

from odmatch import _core
from odmatch._arguments import describe, has_one_length
from odmatch._tables import is_a

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_SECOND = timedelta(seconds=1)
_NUMPY_SECOND = np.timedelta64(1, "s")


# Both take the whole seconds out first, so as to round as Arrow's timestamps do.
def _unix_time(moment: date) -> float:
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    whole, rest = divmod(
        (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)) - _EPOCH, _SECOND
    )
    return whole + rest / _SECOND


def _numpy_unix_time(moment: np.datetime64) -> float:
    whole = moment.astype("datetime64[s]")
    if np.datetime_data(moment.dtype)[0] in "YM":
        moment = whole
    return float(whole.astype(np.int64) + (moment - whole) / _NUMPY_SECOND)


def _simplify_numpy(
    value: np.generic | np.ndarray[tuple[int, ...], np.dtype[np.generic]],
) -> object:
    if isinstance(value, np.ndarray):
        if value.ndim == 0:
            return _simplify_numpy(value[()]) if value.dtype != object else NotImplemented
        # As Python's floats, narrow ones would pass for ids that they cannot tell apart.
        keeps_meaning = value.dtype.kind in "iuOSU" or value.dtype == np.float64
        return value.tolist() if keeps_meaning else list(value)
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else (_core.LOCAL_TIME, _numpy_unix_time(value))
    if isinstance(value, np.timedelta64):
        if not has_one_length(value):
            return NotImplemented
        return None if np.isnat(value) else (_core.DURATION, float(value / _NUMPY_SECOND))
    if isinstance(value, np.float32):
        return _core.FLOAT32, float(value)
    return value.item() if value.dtype.kind in "biuSU" or value.dtype == float else NotImplemented


def _simplify(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return _simplify_numpy(value)
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, date):
        has_zone = getattr(value, "tzinfo", None) is not None
        return _core.TIMESTAMP if has_zone else _core.LOCAL_TIME, _unix_time(value)
    if isinstance(value, time):
        return value.isoformat()
    if is_a(value, "shapely", "Geometry"):
        return value.wkb  # type: ignore[attr-defined]
    if isinstance(value, timedelta):
        return _core.DURATION, value / _SECOND
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value == value.to_integral_value()
        return int(value) if is_whole else float(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, range) else NotImplemented


def to_json(geometry: object) -> str:
    return json.dumps(geometry, default=lambda value: getattr(value, "tolist", value.__str__)())


def simplify(name: str, value: object, is_in_list: bool) -> object:
    """A built-in value, or a pair of a kind of number and the number."""
    if isinstance(value, UUID):
        return value.bytes if is_in_list else str(value)  # saved links are keyed by their bytes
    simple = _simplify(value)
    if simple is NotImplemented:
        raise TypeError(
            f"{name} holds {describe(value)}, but a trip's fields take numbers, strings, times "
            "and durations, and a route takes a list or an array"
        )
    return simple
