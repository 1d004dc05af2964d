"""The constant that gives a peer's estimates their least percentage error."""

from typing import Any

import numpy as np


def best_factor(truths_over_estimates: Any) -> float:
    """A trip's error is |factor - ratio| / ratio, so the best factor is a weighted median."""
    ratios = np.sort(truths_over_estimates)
    weights = np.cumsum(1 / ratios)
    return float(ratios[np.searchsorted(weights, weights[-1] / 2)])
