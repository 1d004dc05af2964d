"""Travel times from past trips that started and ended in the same places.

history = odmatch.History("days/*.msgpack")
answers = history.match(queries, neighbours="past")  # a pyarrow.Table
"""

from typing import TYPE_CHECKING

from odmatch import _load  # noqa: F401

# isort: split
from odmatch import _core
from odmatch._cut import cut_trips
from odmatch._features import features
from odmatch._history import History
from odmatch._model import Model, train
from odmatch._plots import plot_scores, plot_times
from odmatch._reports import OdmatchWarning
from odmatch._scores import backtest, score
from odmatch._trips import read

__all__ = [
    "History",
    "Model",
    "OdmatchWarning",
    "backtest",
    "cut_trips",
    "features",
    "plot_scores",
    "plot_times",
    "read",
    "score",
    "train",
]
__version__ = _core.VERSION

if not TYPE_CHECKING:  # or a misspelt name would pass a type check

    def __getattr__(name: str) -> object:
        """odmatch.spark is imported on first use, since it needs PySpark."""
        if name != "spark":
            raise AttributeError(f"module 'odmatch' has no attribute {name!r}")
        from importlib import import_module

        return import_module("odmatch.spark")
