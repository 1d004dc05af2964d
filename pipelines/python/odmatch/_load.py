"""Loads the C module, which must come before any other use of it."""

import importlib
import os

# Before 2.76, GLib has an allocator whose locks a forked child may inherit. It reads this variable
# once, as it is loaded.
_was_set = "G_SLICE" in os.environ
os.environ.setdefault("G_SLICE", "always-malloc")
try:
    importlib.import_module("odmatch._core")
finally:
    if not _was_set:
        del os.environ["G_SLICE"]
