"""Expectation maximisation over the unknown node maps, under description length."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln

from .._utils import chunk_slices, make_offsets, progress, rank_in_group, rows_of_groups
from ..matching._engine import MEND, POLISH, SCORE, Budget
from ._alignment import Aligned, Aligner, Noise, all_pairs, registered_positions
from ._description_length import Description, EntropyPenalty, measure, shorter_nodes
from ._encoding import CONSTANT, NODES, EncodedGraphs, Encoder
from ._han_wilson_hancock import svd_update
from ._likelihood import Prior, estimate, fit_prior
from ._sufficient_statistics import Statistics, tally

_MODEL_CELLS = 4_000_000  # The most numbers in the edge tables built at one time.
_LARGEST_MODEL = 4  # In mean graphs. A larger supergraph is only memorising its graphs.
_PRUNING_ROUNDS = 3  # A round moves each node once; later iterations take what is left.
_TEMPERATURES = np.linspace(1.5, 0.7, 20)  # Around 1, where maps are posterior samples.
_SWEEPS_PER_PRUNING = 4  # Noise makes new nodes, which must not pile up.
_SVD_STEPS = 4  # The first can lengthen the code, as it unmatches what is in doubt.
_NOISE_ROWS = 512  # Nodes share rows of noise, which is cheaper than a table for each.
# Nats. Or a node that a supergraph lacks squeezes into a wrong place.
_MATCH_PENALTY = 5
_STRONG_STRUCTURE = 2.5  # Nats a node. Weaker structure gets less noise, or it is lost.


class Plan(NamedTuple):
    """How one mixture is fitted. `plan_fit` derives it from the data and parameters."""

    budget: Budget  # of each alignment
    penalty: EntropyPenalty
    max_iter: int
    tol: float
    n_jobs: int | None
    svd: bool  # whether the E-step is that of Han, Wilson and Hancock
    n_folds: int  # the groups in which graphs are left out, each of which costs a model
    anneal: bool  # whether EM would stall without annealing
    # The start.
    relax: bool  # whether it is that of Han, Wilson and Hancock
    pool_size: int  # the graphs that are matched pair by pair
    vote: bool  # whether their maps are made cycle-consistent
    doubtful: bool  # whether maps come from edges alone, so that many are wrong
    # The number of components.
    clustering: bool  # whether they are the result, and no mere means to a density
    n_components: int | None  # None if it is to be found
    slack: float  # what more components gain by luck, in nats a graph


class Learned(NamedTuple):
    """A mixture of supergraphs."""

    statistics: Statistics
    prior: Prior
    history: np.ndarray  # (n_iterations + 1, 3, n_models), as in `Description`
    converged: bool


def run_em(state: State, verbose: int = 0) -> tuple[State, Learned]:
    """Realign, re-estimate and prune while the description shortens."""
    plan, history = state.plan, [state.measure()]
    least_saving = plan.tol * max(state.data.sizes.mean(), 1)
    saving = np.inf
    for _ in progress(range(plan.max_iter), verbose, "EM"):
        trial = state.copy()
        if plan.svd:
            realign_by_svd(trial)
        elif plan.anneal:
            # No chance map fits so well, and a fresh search would only find it again.
            is_found = state.excess >= _STRONG_STRUCTURE * state.data.sizes
            anneal(trial)
            realign(trial, MEND, among=is_found)
            realign(trial, plan.budget, among=~is_found)
        else:
            realign(trial, plan.budget)
        prune(trial)
        description = trial.measure()
        saving = state.total_length(history[-1]) - trial.total_length(description)
        if saving > 0:  # Otherwise the iteration is undone.
            state = trial
        history.append(description if saving > 0 else history[-1])
        if saving <= least_saving:
            break
    converged = bool(saving <= least_saving)
    return state, Learned(state.statistics, state.prior, np.array(history), converged)


def realign(
    state: State,
    budget: Budget,
    noise: Noise | None = None,
    among: np.ndarray | None = None,
) -> None:
    """Take an E-step and an M-step for each half of the graphs in turn.

    Two graphs that moved together could trade places for ever. Only the graphs that
    `among` marks are moved.
    """
    graphs = state.rng.permutation(state.members)
    graphs = graphs if among is None else graphs[among[graphs]]
    graphs = graphs[state.statistics.n_graphs[state.component[graphs]] > 1]
    folds = rank_in_group(state.component[graphs]) % state.plan.n_folds
    for half in 0, 1:
        if (chosen := folds % 2 == half).any():
            moved, aligned = e_step(state, graphs[chosen], folds[chosen], budget, noise)
            state.record(moved, state.component[moved], aligned)
            state.add_nodes(moved)
            m_step(state, refit_prior=half == 1)


def e_step(
    state: State,
    graphs: np.ndarray,
    folds: np.ndarray,
    budget: Budget,
    noise: Noise | None,
) -> tuple[np.ndarray, Aligned]:
    """Align graphs to their supergraphs, each estimated without the graph's fold.

    Returns the graphs in the order of their alignments.
    """
    n_folds = state.plan.n_folds
    groups, group = np.unique(
        state.component[graphs] * n_folds + folds, return_inverse=True
    )
    order = np.argsort(group, kind="stable")
    graphs, group, parts = graphs[order], group[order], []
    n_at_once = _MODEL_CELLS // state.statistics.edge_sum[0].size + 1
    for chunk in chunk_slices(len(groups), n_at_once):
        rows = slice(*np.searchsorted(group, [chunk.start, chunk.stop]))
        pairs = np.column_stack([graphs[rows], group[rows] - chunk.start])
        rest = state.statistics.take(groups[chunk] // n_folds)
        tally(rest, state.counted, state.node_map, pairs, weights=-1.0)
        start = state.node_map[state.nodes_of(graphs[rows])]
        model_of_node = pairs[:, 1].repeat(state.data.sizes[graphs[rows]])
        start[rest.node_count[model_of_node, start] == 0] = -1  # Only the fold had it.
        aligner = state.aligner(rest, noise)
        parts.append(aligner.align(pairs, budget, start, state.plan.n_jobs))
    return graphs, Aligned(*map(np.concatenate, zip(*parts, strict=True)))


def m_step(state: State, refit_prior: bool = True) -> None:
    """Sum the statistics of the aligned graphs, and learn the prior from them."""
    m = max(state.node_map.max(initial=-1) + 1, state.encoder.n_fixed, 1)
    state.statistics = _add_members(state, state.base, m, 1.0)
    if refit_prior:
        state.prior = fit_prior(state.statistics, state.encoder)


def weighted_m_step(state: State, weights: np.ndarray, fading: float) -> Statistics:
    """Sum the statistics with a weight for each graph, and one for earlier batches."""
    base = Statistics(*(fading * part for part in state.base))
    return _add_members(state, base, state.statistics.m, weights[state.members])


def _add_members(
    state: State, base: Statistics, m: int, weights: float | np.ndarray
) -> Statistics:
    statistics = Statistics.stack([base], m)
    pairs = np.column_stack([state.members, state.component[state.members]])
    tally(statistics, state.counted, state.node_map, pairs, weights)
    return statistics


def prune(state: State) -> None:
    """Drop and merge nodes while the description shortens."""
    for _ in range(_PRUNING_ROUNDS):
        targets = shorter_nodes(
            state.statistics, state.prior, state.encoder, state.plan.penalty
        )
        if (targets == np.arange(targets.shape[1])).all():
            break
        state.renumber(targets)
        state.drop_unused_nodes()
        m_step(state, refit_prior=False)


def anneal(state: State) -> None:
    """Realign under falling Gumbel noise, which frees regions where graphs disagree."""
    strength = np.clip(state.structure() / _STRONG_STRUCTURE, 0, 1)
    nodes = state.nodes_of(np.arange(len(state.component)), canonical=True)
    for sweep, temperature in enumerate(_TEMPERATURES * ((1 + strength) / 2), start=1):
        gumbel = state.rng.gumbel(size=(_NOISE_ROWS, state.statistics.m))
        table = temperature * (gumbel - np.euler_gamma) - _MATCH_PENALTY * strength
        rows = np.empty_like(nodes)
        rows[nodes] = state.rng.integers(_NOISE_ROWS, size=len(nodes))
        realign(state, POLISH, Noise(table, rows))
        if sweep % _SWEEPS_PER_PRUNING == 0:
            prune(state)


def realign_by_svd(state: State) -> None:
    """Take a few steps of Han, Wilson and Hancock, pruning after each."""
    graphs = state.members
    components = state.component[graphs]
    for _ in range(_SVD_STEPS):
        model = estimate(state.statistics, state.prior, state.encoder)
        maps = [
            svd_update(state.data, graph, state.node_map, model, component)
            for graph, component in zip(graphs, components, strict=True)
        ]
        state.place(graphs, components, np.concatenate(maps))
        prune(state)


class State:
    """Some supergraphs, and the alignment to them of one batch of graphs.

    Graph g is in the supergraph ``component[g]``, or in none if that is -1, and node i
    lies on ``node_map[i]``. `base` holds what earlier batches left.
    """

    statistics: Statistics
    prior: Prior

    def __init__(
        self,
        data: EncodedGraphs,
        encoder: Encoder,
        plan: Plan,
        rng: np.random.Generator,
        base: Statistics | None = None,
    ) -> None:
        self.data, self.encoder, self.plan, self.rng = data, encoder, plan, rng
        self.base = base or Statistics.zeros(encoder, 0)
        self.component = np.full(len(data.sizes), -1)
        self.node_map = np.full(len(data.nodes), -1)
        # The graphs as they are counted: registered, and charged for their alignments.
        self.counted = data
        # Each graph's log-likelihood under its supergraph, learned without it.
        self.held_out = data.unstructured.copy()
        m_step(self)

    def copy(self) -> Self:
        """A copy that later steps leave as it is."""
        other = copy(self)
        other.component, other.node_map = self.component.copy(), self.node_map.copy()
        other.held_out = self.held_out.copy()
        return other

    @property
    def n_components(self) -> int:
        """The number of supergraphs."""
        return len(self.base.totals)

    @property
    def members(self) -> np.ndarray:
        """The graphs that are in a supergraph."""
        return np.flatnonzero(self.component >= 0)

    @property
    def excess(self) -> np.ndarray:
        """The nats by which each graph, held out, fits better than as a random one."""
        return self.held_out - self.data.unstructured

    def nodes_of(self, graphs: np.ndarray, canonical: bool = False) -> np.ndarray:
        """The nodes of `graphs`, in the given order or in one that ignores it."""
        nodes = rows_of_groups(self.data.offsets, graphs)
        if not canonical:
            return nodes
        first = self.data.offsets[graphs].repeat(self.data.sizes[graphs])
        return first + self.data.layout.order[nodes]

    def _component_of_nodes(self, graphs: np.ndarray) -> np.ndarray:
        return self.component[graphs].repeat(self.data.sizes[graphs])

    def measure(self) -> Description:
        """The likelihood, entropy and description length of each supergraph."""
        model = estimate(self.statistics, self.prior, self.encoder)
        return measure(self.statistics, model, self.encoder, self.plan.penalty)

    def total_length(self, description: Description) -> float:
        """The description length of the whole mixture."""
        share = self.statistics.n_graphs / self.statistics.n_graphs.sum()
        return float(share @ (description.description_length - np.log(share)))

    def structure(self) -> float:
        """The nats a node by which held-out graphs fit better than random graphs."""
        excess = self.excess[self.members].sum()
        return float(excess / max(self.data.sizes[self.members].sum(), 1))

    def aligner(self, statistics: Statistics, noise: Noise | None = None) -> Aligner:
        """What aligns the graphs to the supergraphs of `statistics`."""
        model = estimate(statistics, self.prior, self.encoder)
        return Aligner(self.data, model, self.encoder, noise)

    def align(self, pairs: np.ndarray) -> Aligned:
        """Align graphs to supergraphs that do not hold them."""
        return self.aligner(self.statistics).align(
            pairs, self.plan.budget, None, self.plan.n_jobs
        )

    def seed(self, graphs: np.ndarray, components: np.ndarray) -> None:
        """Put `graphs` in supergraphs, which may be new, by their given map alone."""
        n_new = max(components.max() + 1 - self.n_components, 0)
        self.base = Statistics.stack([self.base, Statistics.zeros(self.encoder, n_new)])
        sizes, d = self.data.sizes[graphs], self.encoder.n_registered
        searched = self.encoder.correspondence == "search"
        charge = gammaln(sizes + 1) if searched else np.zeros(len(graphs))
        identity = np.tile(np.eye(d, d + 1), (len(graphs), 1, 1))
        given = self.data.given_map[self.nodes_of(graphs)]
        self.attach(
            graphs,
            components,
            Aligned(given, sizes, self.held_out[graphs], charge, identity),
        )

    def place(
        self, graphs: np.ndarray, components: np.ndarray, node_map: np.ndarray
    ) -> None:
        """Put `graphs` in the supergraphs `components`, under `node_map`."""
        pairs = np.column_stack([graphs, components])
        self.attach(
            graphs,
            components,
            self.aligner(self.statistics).align(pairs, SCORE, node_map),
        )

    def move(self, graphs: np.ndarray, components: np.ndarray) -> None:
        """Put `graphs` in the supergraphs `components`, which do not hold them."""
        if len(graphs):
            order = components.argsort(kind="stable")
            pairs = np.column_stack([graphs, components])[order]
            self.attach(graphs[order], components[order], self.align(pairs))

    def best_fit(
        self, graphs: np.ndarray, allowed: np.ndarray | None = None
    ) -> tuple[np.ndarray, Aligned]:
        """The supergraph that suits each graph best, and the alignment to it.

        `allowed`, of shape (n_components, n_graphs), narrows the choice.
        """
        if allowed is None:
            allowed = np.ones((self.n_components, len(graphs)), bool)
        aligned = self.align(all_pairs(graphs, self.n_components)[allowed.ravel()])
        scores = np.full(allowed.shape, -np.inf)
        scores[allowed] = aligned.log_likelihood
        best, rows = scores.argmax(axis=0), allowed.cumsum().reshape(allowed.shape) - 1
        return best, aligned.take(rows[best, np.arange(len(graphs))])

    def absorb(self, graphs: np.ndarray, allowed: np.ndarray | None = None) -> None:
        """Put `graphs` in the supergraphs that suit them best."""
        if len(graphs):
            self.attach(graphs, *self.best_fit(graphs, allowed))

    def attach(
        self, graphs: np.ndarray, components: np.ndarray, aligned: Aligned
    ) -> None:
        """Put `graphs` in the supergraphs `components`, as they were `aligned`."""
        self.record(graphs, components, aligned)
        self.add_nodes(graphs)
        m_step(self)

    def record(
        self, graphs: np.ndarray, components: np.ndarray, aligned: Aligned
    ) -> None:
        """Note where `graphs` lie, without counting them there yet."""
        nodes, data = self.nodes_of(graphs), self.data
        self.component[graphs], self.node_map[nodes] = components, aligned.node_map
        self.held_out[graphs] = aligned.log_likelihood
        vectors, totals = self.counted.nodes, self.counted.totals.copy()
        totals[graphs, CONSTANT] = data.totals[graphs, CONSTANT] - aligned.charge
        if self.encoder.n_registered:
            (first, second), vectors = self.encoder.registered, vectors.copy()
            moved = registered_positions(data, self.encoder, graphs, aligned.transform)
            vectors[nodes, first], vectors[nodes, second] = moved, moved**2
            # The background moves with them.
            change = (data.nodes[nodes, second] - moved**2).sum(axis=1) / 2
            sums = np.append(0, change.cumsum())[make_offsets(aligned.sizes)]
            totals[graphs, CONSTANT] += np.diff(sums)
        self.counted = data._replace(nodes=vectors, totals=totals)

    def renumber(self, targets: np.ndarray) -> None:
        """Renumber the supergraphs' nodes as `Statistics.regroup` does."""
        nodes = self.nodes_of(self.members)
        components = self._component_of_nodes(self.members)
        old = self.node_map[nodes]
        self.node_map[nodes] = np.where(old < 0, -1, targets[components, old])
        if self.base.m:
            self.base = self.base.regroup(targets[:, : self.base.m])

    def dissolve(self, components: np.ndarray) -> np.ndarray:
        """Drop some supergraphs, and return their graphs, which are now in none."""
        freed = np.flatnonzero(np.isin(self.component, components))
        kept = np.delete(np.arange(self.n_components), components)
        self.component[freed], self.node_map[self.nodes_of(freed)] = -1, -1
        members = self.members
        self.component[members] = kept.searchsorted(self.component[members])
        self.base = self.base.take(kept)
        m_step(self, refit_prior=False)
        return freed

    def drop_unused_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Close the gaps; count each supergraph's nodes, and those that recur."""
        members, m = self.members, max(self.statistics.m, self.base.m)
        cells = self._component_of_nodes(members) * (m + 1)
        cells += self.node_map[self.nodes_of(members)] + 1
        count = np.bincount(cells, minlength=self.n_components * (m + 1))
        count = count.reshape(-1, m + 1)[:, 1:].astype(float)
        count[:, : self.base.m] += self.base.node_count
        used = (count > 0) | (np.arange(m) < self.encoder.n_fixed)
        self.renumber(np.where(used, used.cumsum(axis=1) - 1, -1))
        return used.sum(axis=1), (count > 1).sum(axis=1)

    def add_nodes(self, graphs: np.ndarray) -> None:
        """Give the unmatched nodes of `graphs` new supergraph nodes, if there is room.

        There is for the largest graph, and for a graph's worth of nodes seen only once.
        """
        n_used, n_recurring = self.drop_unused_nodes()
        if self.encoder.correspondence in ("index", "ids"):
            return
        components = self.component[self.members]
        sizes = self.data.sizes[self.members]
        largest = np.zeros(self.n_components)
        np.maximum.at(largest, components, sizes)
        n_nodes = (
            np.bincount(components, sizes, len(largest)) + self.base.totals[:, NODES]
        )
        n_graphs = np.bincount(components, minlength=len(largest)) + self.base.n_graphs
        mean = n_nodes / np.maximum(n_graphs, 1)
        room = np.maximum(
            np.minimum(n_recurring + mean, _LARGEST_MODEL * mean), largest
        )

        nodes = self.nodes_of(graphs, canonical=True)
        components = self._component_of_nodes(graphs)
        unmatched = self.node_map[nodes] < 0
        nodes, components = nodes[unmatched], components[unmatched]
        new = n_used[components] + rank_in_group(components)
        self.node_map[nodes] = np.where(new < room[components], new, -1)
