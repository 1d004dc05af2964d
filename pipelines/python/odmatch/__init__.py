"""Travel times from past trips that started and ended in the same places.

history = odmatch.History("days/*.msgpack")
answers = history.match(queries, neighbours="past")  # a pyarrow.Table
"""

from odmatch import _core
from odmatch._history import History
from odmatch._model import Model, train
from odmatch._reports import OdmatchWarning
from odmatch._scores import plot_scores, score
from odmatch._trips import read

__all__ = ["History", "Model", "OdmatchWarning", "plot_scores", "read", "score", "train"]
__version__ = _core.VERSION
