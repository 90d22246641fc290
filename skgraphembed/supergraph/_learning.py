"""Learning a mixture of supergraphs: the start, then EM under description length."""

from typing import NamedTuple

import numpy as np

from .._utils import progress
from ._description import Description
from ._model import Prior
from ._partition import partition, pool_size, reassign, sprout
from ._slides import merge_by_relaxation, realign_by_svd
from ._statistics import Statistics
from ._training import Training

_TEMPERATURES = np.linspace(1.5, 0.7, 20)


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
    """Build the initial supergraphs on a pool of `graphs`, which the rest then join."""
    encoding, options, blank = state.encoding, state.options, state.snapshot()
    graphs = state.rng.permutation(graphs)
    if _uses_relaxation(state) and options.n_components == 1:
        merge_by_relaxation(state, graphs, np.zeros_like(graphs))
        return state

    # Young supergraphs are too vague to overrule a given correspondence.
    if encoding.correspondence == "auto":
        state.encoding = encoding._replace(correspondence="ids")
    state = _learn_from_pool(state, graphs)
    state.absorb(graphs[state.owner[graphs] < 0])
    if options.clustering and state.n_models > 1:
        _settle(state)
    state.encoding = encoding
    if _uses_relaxation(state):
        graphs = graphs[np.argsort(state.owner[graphs], kind="stable")]
        merge_by_relaxation(blank, graphs, state.owner[graphs])
        return blank
    return state


def _learn_from_pool(blank: Training, graphs: np.ndarray) -> Training:
    """Make supergraphs of the first few `graphs`, or failing that of larger ones."""
    options, size = blank.options, pool_size(blank)
    state = partition(blank, graphs[:size])
    clusters = options.clustering and state.n_models > 1
    if not (state.is_rugged and options.solver == "search"):
        return state
    if len(graphs) > size or clusters:
        state = _descend(state)[0]

    # Noisy edges can hide the structure from one pool. Large graphs lack fewest nodes.
    spare = graphs[size : 7 * size]
    spare = spare[np.argsort(-blank.batch.sizes[spare], kind="stable")]
    for start in range(0, len(spare) // 2 - size + 1, size):
        if clusters or not options.max_iter or _structure(state) > 0.3:
            break
        other = _descend(partition(blank, spare[start : start + size]))[0]
        state = max(state, other, key=_structure)
    return state


def _structure(state: Training) -> float:
    """The nats per node by which held-out graphs fit better than random graphs."""
    members = state.members
    excess = (state.held_out - state.batch.unstructured)[members].sum()
    return float(excess / max(state.batch.sizes[members].sum(), 1))


def _settle(state: Training) -> None:
    """Let graphs change supergraphs, until none wants to."""
    for _ in range(min(state.options.max_iter, 3)):
        if state.is_rugged:
            _anneal(state)
        state.realign()
        if not reassign(state):
            break


def extend(state: Training, graphs: np.ndarray) -> None:
    """Merge more `graphs` into the supergraphs."""
    if _uses_relaxation(state) and state.n_models == 1:
        merge_by_relaxation(state, graphs, np.zeros_like(graphs))
    else:
        state.absorb(graphs if len(state.members) else sprout(state, graphs))


def _anneal(state: Training) -> None:
    """Realign under falling noise, which melts the regions where graphs disagree.

    Matches are also taxed, or a node that the supergraph lacks would always squeeze
    into a wrong place rather than start its own.
    """
    # Weak structure would melt altogether.
    strength = np.clip(_structure(state) / 2.5, 0, 1)
    tax, heat = 5 * strength, (1 + strength) / 2
    for step, temperature in enumerate(_TEMPERATURES):
        noise = state.rng.gumbel(size=(512, state.statistics.m)) - np.euler_gamma
        state.realign("polish", heat * temperature * noise - tax)
        if step % 4 == 3:
            state.simplify()


def _length(state: Training, description: Description) -> float:
    """The whole mixture's description length."""
    share = state.statistics.n_graphs / state.statistics.n_graphs.sum()
    return float(share @ (description.description_length - np.log(share)))


def _descend(
    state: Training, verbose: int = 0
) -> tuple[Training, list[Description], bool]:
    """Run EM; return its best state, its history, and whether it converged."""
    options = state.options
    enough = options.tol * max(state.batch.sizes.mean(), 1)
    by_svd = options.solver == "svd" and state.encoding.correspondence == "search"
    annealing = state.is_rugged and not by_svd
    history = [state.describe()]
    for iteration in progress(range(options.max_iter), verbose, "EM"):
        trial = state.snapshot()
        if by_svd:
            realign_by_svd(trial)
        else:
            if annealing and iteration:
                _anneal(trial)
            trial.realign()
            # Among many graphs a new node is pruned, unless it attracts others first.
            if state.statistics.n_graphs.max() >= 12:
                trial.realign("polish")
        trial.simplify()
        description = trial.describe()
        saving = _length(state, history[-1]) - _length(trial, description)
        if saving > 0:
            state = trial
        history.append(description if saving > 0 else history[-1])
        if saving <= enough:
            if not annealing:
                return state, history, True
            annealing = not iteration
    return state, history, False


def refine(state: Training, verbose: int = 0) -> Learned:
    """Realign, re-estimate, prune and merge while the description shortens."""
    state, history, converged = _descend(state, verbose)
    return Learned(state.statistics, state.prior, np.array(history), converged)
