"""Checks arguments. The core's table of settings gives each one's type and range."""

import functools
import math
import numbers
import os
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any, Literal, TypeAlias

import numpy as np

from odmatch import _core

Path: TypeAlias = str | os.PathLike[str]
Fields: TypeAlias = Mapping[str, str | None] | str | None
Units: TypeAlias = Mapping[str, str] | str | None
DateOrder: TypeAlias = Literal["auto", "dmy", "mdy"] | None
Columns: TypeAlias = Sequence[str] | str | None
Seconds: TypeAlias = float | str | timedelta | np.timedelta64
Moment: TypeAlias = float | str | date | np.datetime64
Ends: TypeAlias = Literal["auto", "links", "zones", "points"]
Neighbours: TypeAlias = Literal["all", "others", "past"]

NO_LIMIT = -1.0
ETA_MEAN, ETA_STD, SIMPLE_MEAN, SIMPLE_STD = (
    float(_core.setting_describe(name)[1])
    for name in ("eta_mean", "eta_std", "simple_mean", "simple_std")
)


def describe(value: object) -> str:
    kind = type(value)
    if value is None:
        return "None"
    if kind.__module__ == "builtins":
        return f"the {kind.__name__} {reprlib.repr(value)}"
    name = f"a {kind.__module__.split('.')[0]}.{kind.__name__}"
    if hasattr(kind, "dtype") and hasattr(kind, "shape"):
        return f"{name} of {value.dtype} with shape {tuple(value.shape)}"  # type: ignore[attr-defined]
    return name


def wrong_type(name: str, value: object, wanted: str) -> TypeError:
    return TypeError(f"{name} is {describe(value)}, but takes {wanted}")


def integer(name: str, value: object, bits: int = 32) -> int:
    if isinstance(value, bool | np.timedelta64) or not isinstance(value, numbers.Integral):
        raise wrong_type(name, value, "an integer")
    if abs(int(value)) >= 1 << (bits - 1):
        raise ValueError(f"{name}={value} is far out of range")
    return int(value)


def number(name: str, value: object, wanted: str = "a number") -> float:
    if isinstance(value, bool | np.timedelta64) or not isinstance(value, numbers.Real):
        raise wrong_type(name, value, wanted)
    return float(value)


def has_one_length(duration: np.timedelta64) -> bool:
    return np.datetime_data(duration.dtype)[0] not in ("Y", "M")


def seconds(name: str, value: object) -> float:
    if isinstance(value, str) and value[-1:].isalpha():
        if (age := _core.parse_age(text(name, value))) is None:
            raise ValueError(
                f'{name} is {value!r}, but takes an age like "90s", "5m", "1h" or "7d"'
            )
        return age
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, np.timedelta64) and has_one_length(value):
        return float(value / np.timedelta64(1, "s"))
    return number(name, value, "a number of seconds or a timedelta")


def moment(name: str, value: object) -> str:
    """As a user would type it."""
    if not isinstance(value, str | date | np.datetime64):
        value = repr(number(name, value, "a datetime, a string or Unix seconds"))
    return text(name, str(value))


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise wrong_type(name, value, "True or False")
    return bool(value)


def text(name: str, value: object, wanted: str = "a string") -> str:
    if not isinstance(value, str):
        raise wrong_type(name, value, wanted)
    if "\0" in value:
        raise ValueError(f"{name} is {describe(value)}, but takes no null character")
    return value


def path(name: str, value: object, wanted: str = "a path") -> bytes:
    found = text(name, os.fsdecode(value) if isinstance(value, os.PathLike) else value, wanted)
    if not found:
        raise ValueError(f"{name} is an empty string, but takes {wanted}")
    return os.fsencode(os.path.expanduser(found))


def choice(name: str, value: object) -> str:
    *others, last = names = _core.setting_describe(name)[2].split("|")
    wanted = ", ".join(f'"{other}"' for other in others) + f' or "{last}"'
    if (found := text(name, value, wanted)) not in names:
        raise ValueError(f"{name} is {found!r}, but takes {wanted}")
    return found


def _list_with_commas(name: str, items: Iterable[object], wanted: str) -> str:
    checked = [text(f"an item of {name}", item, wanted) for item in items]
    if faulty := [item for item in checked if "," in item]:
        raise ValueError(f"{name} holds {faulty[0]!r}, but takes no name with a comma; rename it")
    return ",".join(checked)


def _by_field(name: str, value: object, example: str) -> str:
    if not isinstance(value, Mapping):
        return text(name, value, f'a dict like {{"eta": "{example}"}}')
    pairs = [
        f"{field}={'' if key is None else text(f'{name}[{field!r}]', key)}"
        for field, key in value.items()
    ]
    return _list_with_commas(name, pairs, "a string")


def _names(name: str, value: object) -> str:
    if isinstance(value, str):
        return text(name, value)
    if isinstance(value, Iterable):
        return _list_with_commas(name, value, "a column's name")
    raise wrong_type(name, value, "a list of names")


def columns(value: object) -> str | None:
    if value is None:
        return None
    if not (names := _names("columns", value)):
        raise ValueError("columns is empty, but takes at least one name, or None for the usual")
    return names


# By a setting's keyword if it has a check of its own, and else by its type.
_CHECKS: dict[str, Callable[[str, object], object]] = {
    "device": functools.partial(text, wanted='"auto", "cpu", "cuda" or "cuda:N"'),
    "fields": functools.partial(_by_field, example="secs"),
    "units": functools.partial(_by_field, example="min"),
    "header": _names,
    "inputs": _names,
    "keep": _names,
    "same": _names,
    "flag": flag,
    "int": integer,
    "int64": functools.partial(integer, bits=64),
    "number": number,
    "seconds": seconds,
    "text": text,
    "choice": choice,
}


def settings(**values: object) -> dict[str, Any]:
    """The values as the core takes them, once their types and ranges are checked."""
    checked = {
        name: (_CHECKS.get(name) or _CHECKS[_core.setting_describe(name)[0]])(name, value)
        for name, value in values.items()
    }
    _core.settings_check(checked)
    return checked


def given(**values: object) -> dict[str, Any]:
    """The same without those that are None, which the core may then take from elsewhere."""
    return settings(**{name: value for name, value in values.items() if value is not None})


@dataclass(frozen=True)
class Rule:
    """What may change from one match to the next."""

    neighbours: Neighbours = "others"
    min_age: float = 0.0
    max_age: float = NO_LIMIT
    list_matches: int = 0
    learn: bool = False

    def changed(self, **values: object) -> "Rule":
        """None keeps a setting, but ages go with the `neighbours` that they were set for."""
        new = given(**values)
        if new.get("neighbours", self.neighbours) != self.neighbours:
            new = {"min_age": Rule.min_age, "max_age": Rule.max_age} | new
        if new.get("max_age") == math.inf:
            new["max_age"] = NO_LIMIT
        return replace(self, **new)

    def needs(self, window: int) -> tuple[int, bool]:
        """What a history needs of each trip."""
        return window, self.neighbours == "past"
