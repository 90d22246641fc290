"""Learning a mixture of supergraphs: the start, then EM under description length."""

from typing import NamedTuple

import numpy as np

from .._utils import progress
from ._model import Prior
from ._partition import partition
from ._slides import merge_by_relaxation, realign_by_svd
from ._statistics import Statistics
from ._training import Training


class Learned(NamedTuple):
    """A mixture of supergraphs."""

    statistics: Statistics
    prior: Prior
    history: np.ndarray  # (n_iterations + 1, 3, n_models), as in `Description`
    converged: bool


def _uses_relaxation(state: Training) -> bool:
    return (
        state.options.init == "relaxation" and state.encoding.correspondence == "search"
    )


def initialise(state: Training, graphs: np.ndarray) -> Training:
    """Build the initial supergraphs from `graphs`."""
    encoding, options, base = state.encoding, state.options, state.base
    if _uses_relaxation(state) and options.n_components == 1:
        merge_by_relaxation(state, graphs, np.zeros_like(graphs))
        return state

    # Young supergraphs are too vague to overrule a given correspondence.
    if encoding.correspondence == "auto":
        state.encoding = encoding._replace(correspondence="ids")
    state = partition(state, graphs)
    state.encoding = encoding
    if _uses_relaxation(state):
        graphs = graphs[np.argsort(state.owner[graphs], kind="stable")]
        owners = state.owner[graphs]
        state = Training(state.batch, encoding, options, state.rng, base)
        merge_by_relaxation(state, graphs, owners)
    return state


def extend(state: Training, graphs: np.ndarray) -> None:
    """Merge more `graphs` into the initial supergraphs."""
    if _uses_relaxation(state) and state.n_models == 1:
        merge_by_relaxation(state, graphs, np.zeros_like(graphs))
    else:
        state.absorb(graphs)


def refine(state: Training, verbose: int = 0) -> Learned:
    """Realign, re-estimate, prune and merge while the description shortens."""
    options = state.options
    share = state.statistics.n_graphs / state.statistics.n_graphs.sum()
    enough = options.tol * max(state.batch.sizes.mean(), 1)
    history, converged = [state.describe()], False
    for _ in progress(range(options.max_iter), verbose, "EM"):
        trial = state.snapshot()
        if options.solver == "svd" and state.encoding.correspondence == "search":
            realign_by_svd(trial)
        else:
            trial.realign()
        trial.simplify()
        description = trial.describe()
        saving = share @ (
            history[-1].description_length - description.description_length
        )
        if saving > 0:
            state = trial
        history.append(description if saving > 0 else history[-1])
        if converged := bool(saving <= enough):
            break
    return Learned(state.statistics, state.prior, np.array(history), converged)
