"""The core's warnings and errors, as Python gives them."""

import re
import sys
import warnings
from types import FrameType

from odmatch import _core

_SAVED_HISTORY = (
    "which only History opens, before any other kind of trips, and only as a plain file; "
    "pass it first, as in History([saved, more])"
)

# The core speaks of settings as a launch line writes them.
_REWORDINGS = [
    (re.escape(f" (byte {_core.NO_BYTE:,})"), ""),
    (r"(?<![\w/-])(min|max|list|eta|simple)-(age|matches|trips|mean|std)(?![\w./-])", r"\1_\2"),
    (r"\b(strict|learn|unique)=true\b", r"\1=True"),
    (r"\b(strict|learn|unique)=false\b", r"\1=False"),
    (r"\b(neighbours|device)=(all|others|past|auto|cpu|cuda(?::\d+)?)\b", r'\1="\2"'),
    (r"\bfields=(\w+)=KEY\b", r'fields={"\1": KEY}'),
    (r"set fields on the source", "pass fields to match"),
    (r"put odmatchgpu list_matches=N before this element", "set list_matches"),
    (r"put etareduce model=\S+ before this element", "set model"),
    (r"put \w+ before this element, or use one of", "the columns are"),
    (r"which only history= opens.*", _SAVED_HISTORY),
]


class OdmatchWarning(UserWarning):
    """Something in the trips was skipped, or is likely a mistake."""

    __module__ = "odmatch"


def reword(message: str) -> str:
    for pattern, replacement in _REWORDINGS:
        message = re.sub(pattern, replacement, message)
    return message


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
            warnings.warn(reword(message), OdmatchWarning, stacklevel=_depth_of_caller())
