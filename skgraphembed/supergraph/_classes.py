"""The work that a classifier does for each class, before and after calibration."""

from typing import Any

import numpy as np

from ._encoding import Encoding, ranks
from ._learning import Learned, extend, initialise, refine
from ._training import Options, Training

_N_CALIBRATING = 450


def by_class(scores: np.ndarray, classes: list[int], n_classes: int) -> np.ndarray:
    """Widen the `scores` of some `classes`; one without a model ties with the worst."""
    table = scores.min(axis=1, keepdims=True).repeat(n_classes, axis=1)
    table[:, classes] = scores
    return table


def held_out(y: np.ndarray, has_model: np.ndarray) -> np.ndarray:
    """Which graphs are scored before they are learned from."""
    counts = np.bincount(y, minlength=len(has_model))
    spare = np.where(has_model, counts, (counts + 2) // 4 * (counts >= 6))
    if np.count_nonzero(spare) < 2:
        return np.zeros(len(y), dtype=bool)
    return (
        ranks(y)
        < np.minimum(spare, max(_N_CALIBRATING // int(np.count_nonzero(spare)), 2))[y]
    )


def begin(tasks: list[Any], encoding: Encoding, options: Options) -> Training:
    """Start a class on its graphs that are not held out, unless it has a model."""
    ((graphs, held, base, rng),) = tasks
    state = Training(encoding.encode(graphs), encoding, options, rng, base)
    return initialise(state, np.flatnonzero(~held)) if base is None else state


def finish(states: list[Training]) -> Learned:
    """Add the rest of a class's graphs, and run EM."""
    state = states[0].snapshot()
    extend(state, np.flatnonzero(state.owner < 0))
    return refine(state)
