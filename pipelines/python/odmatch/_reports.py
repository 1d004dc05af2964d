"""The core's warnings, as Python gives them."""

import sys
import warnings
from types import FrameType


class OdmatchWarning(UserWarning):
    """Something in the trips was skipped, or is likely a mistake."""

    __module__ = "odmatch"


def _depth_of_caller() -> int:
    frame: FrameType | None = sys._getframe(1)
    depth = 1
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in ("odmatch", "contextlib"):
        frame, depth = frame.f_back, depth + 1
    return depth


class Warnings(list[str]):
    """Gathers messages from any thread, and raises them in the caller's when a block ends well."""

    def __enter__(self) -> "Warnings":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        messages = [] if failure else self.copy()
        self.clear()
        for message in messages:
            warnings.warn(message, OdmatchWarning, stacklevel=_depth_of_caller())
