"""A model's runners, kept so that a GPU is opened, and the model sent to it, only once."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from odmatch import _core


def device_for(setting: str, tensors_device: Any) -> str | None:
    """The setting under which the model runs on the GPU that holds some tensors, if it may."""
    if getattr(tensors_device, "type", None) != "cuda":
        return None
    kind = setting.partition(":")[0]
    if kind not in ("auto", "cuda") or setting not in (kind, f"{kind}:{tensors_device.index}"):
        return None
    return kind if tensors_device.index == 0 else f"{kind}:{tensors_device.index}"


class Runners:
    """It has no lock, which a fork could inherit. Threads that race make a runner too many."""

    def __init__(self, model: _core.Model) -> None:
        self._model = model
        self._kept: dict[tuple[int, str, str | None, int], _core.Runner] = {}

    @contextlib.contextmanager
    def using(self, device: str, timezone: str | None, threads: int) -> Iterator[_core.Runner]:
        # A forked child has neither the threads nor the GPU of its parent's.
        key = os.getpid(), device, timezone, threads
        if (runner := self._kept.get(key)) is None:
            settings = {"device": device, "timezone": timezone, "threads": threads}
            runner = self._kept.setdefault(key, _core.runner_new(self._model, settings))
        try:
            yield runner
        except (RuntimeError, MemoryError):
            self._kept.pop(key, None)  # it has given up its GPU, which the next call may try again
            raise
        if _core.runner_has_lost_gpu(runner):
            self._kept.pop(key, None)
