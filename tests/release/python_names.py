"""Prints the package's public names and their parameters, one a line."""

import importlib
import inspect
from collections.abc import Iterator
from typing import Any


def parameters_of(name: str, function: Any) -> Iterator[str]:
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if parameter.kind == parameter.KEYWORD_ONLY else f"argument {position}"
        yield f"{name} {place}: {parameter.name}"
        if parameter.default is not parameter.empty:
            yield f"{name} needs no {parameter.name}"


def facts_of(name: str, thing: Any) -> Iterator[str]:
    yield name
    if inspect.isfunction(thing):
        yield from parameters_of(name, thing)
    elif inspect.isclass(thing):
        yield from (f"{name} is a {base.__name__}" for base in thing.__mro__[1:-1])
        for member, value in vars(thing).items():
            if not member.startswith("_") or (member.endswith("__") and inspect.isfunction(value)):
                yield from facts_of(f"{name}.{member}", value)


if __name__ == "__main__":
    for module in map(importlib.import_module, ("odmatch", "odmatch.spark")):
        for public in module.__all__:
            print(*facts_of(f"{module.__name__}.{public}", getattr(module, public)), sep="\n")
