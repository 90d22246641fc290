"""The state of EM: which supergraph has each graph, and where its nodes lie."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln

from .._utils import chunk_slices
from ._alignment import (
    Aligned,
    Aligner,
    Perturbation,
    all_pairs,
    pointers,
    registered_positions,
)
from ._description import Code, Description, describe, simplification
from ._encoding import CONSTANT, NODES, Batch, Encoding, ranks, spans
from ._model import estimate, fit_prior
from ._statistics import Statistics, tally

# A supergraph's graphs are left out in this many groups: one by one, if they are few.
_N_FOLDS = 12
# The most numbers in the edge tables of the models that are built at one time.
_MODEL_CELLS = 4_000_000


class Options(NamedTuple):
    """The settings of a fit."""

    n_components: int | str
    clustering: bool  # whether the components matter in themselves
    solver: str
    init: str
    code: Code
    max_iter: int
    tol: float
    n_jobs: int | None


class Training:
    """Some supergraphs, and the alignment to them of the graphs of one batch.

    `base` holds what earlier batches left. A graph is in the supergraph ``owner[g]``,
    or in none if that is -1, and its node i is the supergraph's ``slots[i]``.
    """

    def __init__(
        self,
        batch: Batch,
        encoding: Encoding,
        options: Options,
        rng: np.random.Generator,
        base: Statistics | None = None,
    ) -> None:
        self.batch, self.encoding, self.options, self.rng = (
            batch,
            encoding,
            options,
            rng,
        )
        self.base = base or Statistics.zeros(encoding, 0)
        self.owner = np.full(len(batch.sizes), -1)
        self.slots = np.full(len(batch.nodes), -1)
        # The batch as it is counted: registered, and charged for its alignments.
        self.counted = batch._replace(totals=batch.totals.copy())
        if encoding.n_registered:
            self.counted = self.counted._replace(nodes=batch.nodes.copy())
        # Each graph's log-likelihood under its supergraph, learned without it.
        self.held_out = batch.unstructured.copy()
        self._count()

    def snapshot(self) -> Self:
        """A copy that later steps leave as it is."""
        other = copy(self)
        other.owner, other.slots = self.owner.copy(), self.slots.copy()
        other.held_out = self.held_out.copy()
        other.counted = self.counted._replace(totals=self.counted.totals.copy())
        if self.encoding.n_registered:
            other.counted = other.counted._replace(nodes=self.counted.nodes.copy())
        return other

    @property
    def n_models(self) -> int:
        """The number of supergraphs."""
        return len(self.base.totals)

    @property
    def members(self) -> np.ndarray:
        """The graphs that are in a supergraph."""
        return np.flatnonzero(self.owner >= 0)

    @property
    def is_rugged(self) -> bool:
        """Whether EM is apt to stall: only edges guide it, and graphs are not tiny."""
        return bool(self.encoding.effort == "full" and self.batch.sizes.mean() >= 12)

    def nodes_of(self, graphs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nodes of `graphs`, and the supergraph that owns each."""
        owners = self.owner[graphs].repeat(self.batch.sizes[graphs])
        return spans(self.batch.offsets, graphs), owners

    def _canonical(self, graphs: np.ndarray) -> np.ndarray:
        """The nodes of `graphs` in an order that does not depend on the given one."""
        batch = self.batch
        order = batch.bank.order[spans(batch.offsets, graphs)]
        return batch.offsets[graphs].repeat(batch.sizes[graphs]) + order

    def _count(self, new_prior: bool = True) -> None:
        """The M-step: sum the statistics, and learn the prior from them."""
        members = self.members
        m = max(self.slots.max(initial=-1) + 1, self.encoding.n_fixed, 1)
        self.statistics = Statistics.stack([self.base], m)
        self._tally(self.statistics, members, self.owner[members], 1.0)
        if new_prior:
            self.prior = fit_prior(self.statistics, self.encoding)

    def _tally(
        self,
        statistics: Statistics,
        graphs: np.ndarray,
        models: np.ndarray,
        sign: float,
    ) -> None:
        directed = self.encoding.schema.directed
        tally(statistics, self.counted, self.slots, graphs, models, directed, sign)

    def aligner(
        self,
        statistics: Statistics | None = None,
        perturbation: Perturbation | None = None,
    ) -> Aligner:
        """What aligns to the supergraphs, or to those of other `statistics`."""
        model = estimate(statistics or self.statistics, self.prior, self.encoding)
        return Aligner(self.batch, model, self.encoding, perturbation)

    def solve(self, problems: np.ndarray) -> Aligned:
        """Align graphs to supergraphs that do not hold them."""
        return self.aligner().align(
            problems, self.encoding.effort, n_jobs=self.options.n_jobs
        )

    def seed(self, graphs: np.ndarray, owners: np.ndarray) -> None:
        """Put `graphs` in supergraphs, which may be new, by their given keys alone."""
        n_new = max(owners.max() + 1 - self.n_models, 0)
        self.base = Statistics.stack(
            [self.base, Statistics.zeros(self.encoding, n_new)]
        )
        slots = self.batch.keys[spans(self.batch.offsets, graphs)]
        sizes, d = self.batch.sizes[graphs], self.encoding.n_registered
        charge = gammaln(sizes + 1) * (self.encoding.correspondence == "search")
        identity = np.tile(np.eye(d, d + 1), (len(graphs), 1, 1))
        aligned = Aligned(
            pointers(sizes), slots, self.held_out[graphs], charge, identity
        )
        self.attach(graphs, owners, aligned)

    def place(self, graphs: np.ndarray, owners: np.ndarray, slots: np.ndarray) -> None:
        """Put `graphs` in the supergraphs `owners`, with their nodes at `slots`."""
        problems = np.column_stack([graphs, owners])
        self.attach(graphs, owners, self.aligner().align(problems, "score", slots))

    def attach(self, graphs: np.ndarray, owners: np.ndarray, aligned: Aligned) -> None:
        """Put `graphs` in the supergraphs `owners`, as they were `aligned` to them."""
        self._record(graphs, owners, aligned)
        self._grow(graphs)

    def _record(self, graphs: np.ndarray, owners: np.ndarray, aligned: Aligned) -> None:
        batch, counted = self.batch, self.counted
        nodes = spans(batch.offsets, graphs)
        self.owner[graphs], self.slots[nodes] = owners, aligned.slots
        self.held_out[graphs] = aligned.log_likelihood
        constant = batch.totals[graphs, CONSTANT] - aligned.charge
        if self.encoding.n_registered:
            first, second = self.encoding.registered
            moved = registered_positions(
                batch, self.encoding, graphs, aligned.transform
            )
            counted.nodes[nodes, first], counted.nodes[nodes, second] = moved, moved**2
            # The background moves with them.
            change = (batch.nodes[nodes, second] - moved**2).sum(axis=1) / 2
            constant += np.diff(np.append(0, change.cumsum())[aligned.offsets])
        counted.totals[graphs, CONSTANT] = constant

    def _grow(self, graphs: np.ndarray, new_prior: bool = True) -> None:
        """Drop the nodes that nothing lies on, and add those that `graphs` lack."""
        batch, members, n_models = self.batch, self.members, self.n_models
        nodes, owners = self.nodes_of(members)
        m = max(self.statistics.m, self.base.m)
        cells = owners * (m + 1) + self.slots[nodes] + 1
        hits = np.bincount(cells, minlength=n_models * (m + 1))
        count = hits.reshape(n_models, m + 1)[:, 1:].astype(float)
        count[:, : self.base.m] += self.base.node_count
        alive = (count > 0) | (np.arange(m) < self.encoding.n_fixed)
        self._move(np.where(alive, alive.cumsum(axis=1) - 1, -1))

        if self.encoding.correspondence in ("search", "auto"):
            # There is room for the largest graph, and for one graph's worth of nodes
            # that were seen only once.
            sizes, largest = batch.sizes[members], np.zeros(n_models)
            np.maximum.at(largest, self.owner[members], sizes)
            n_nodes = (
                np.bincount(owners, minlength=n_models) + self.base.totals[:, NODES]
            )
            n_graphs = (
                np.bincount(self.owner[members], minlength=n_models)
                + self.base.n_graphs
            )
            mean = n_nodes / np.maximum(n_graphs, 1)
            capacity = np.maximum(
                np.minimum((count > 1).sum(axis=1) + mean, 4 * mean), largest
            )

            nodes, owners = self._canonical(graphs), self.nodes_of(graphs)[1]
            unmatched = self.slots[nodes] < 0
            nodes, owners = nodes[unmatched], owners[unmatched]
            slots = alive.sum(axis=1)[owners] + ranks(owners)
            self.slots[nodes] = np.where(slots < capacity[owners], slots, -1)
        self._count(new_prior)

    def _move(self, targets: np.ndarray) -> None:
        """Renumber the nodes as `Statistics.regroup` does."""
        nodes, owners = self.nodes_of(self.members)
        slots = self.slots[nodes]
        self.slots[nodes] = np.where(slots < 0, -1, targets[owners, slots])
        if self.base.m:
            self.base = self.base.regroup(targets[:, : self.base.m])

    def absorb(self, graphs: np.ndarray) -> None:
        """Put `graphs` in the supergraphs that suit them best."""
        if len(graphs):
            aligned = self.solve(all_pairs(graphs, self.n_models))
            best = aligned.log_likelihood.reshape(-1, len(graphs)).argmax(axis=0)
            self.attach(
                graphs, best, aligned.take(best * len(graphs) + np.arange(len(graphs)))
            )

    def realign(
        self, effort: str | None = None, noise: np.ndarray | None = None
    ) -> None:
        """The E-step: align each graph to its supergraph, learned without that graph.

        Half of them move at a time, since two graphs that move together can trade
        places for ever. Each node has a random row of `noise` added to its gains.
        """
        perturbation = None
        if noise is not None:
            rows = np.empty(len(self.slots), dtype=np.intp)
            rows[self._canonical(np.arange(len(self.owner)))] = self.rng.integers(
                len(noise), size=len(rows)
            )
            perturbation = noise, rows
        members = self.rng.permutation(self.members)
        members = members[self.statistics.n_graphs[self.owner[members]] > 1]
        fold = ranks(self.owner[members]) % _N_FOLDS
        group = self.owner[members] * _N_FOLDS + fold
        for half in (0, 1):
            chosen = np.flatnonzero(fold % 2 == half)
            chosen = chosen[np.argsort(group[chosen], kind="stable")]
            groups, index = np.unique(group[chosen], return_inverse=True)
            step = _MODEL_CELLS // self.statistics.edge_sum[0].size + 1
            outcomes = []
            for part in chunk_slices(len(groups), step):
                inside = slice(*np.searchsorted(index, [part.start, part.stop]))
                graphs, models = members[chosen[inside]], index[inside] - part.start
                rest = self.statistics.take(groups[part] // _N_FOLDS)
                self._tally(rest, graphs, models, -1.0)
                start = self.slots[spans(self.batch.offsets, graphs)]
                start[
                    rest.node_count[models.repeat(self.batch.sizes[graphs]), start] == 0
                ] = -1
                aligned = self.aligner(rest, perturbation).align(
                    np.column_stack([graphs, models]),
                    effort or self.encoding.effort,
                    start,
                    self.options.n_jobs,
                )
                outcomes.append((graphs, self.owner[graphs], aligned))
            for outcome in outcomes:
                self._record(*outcome)
            if outcomes:
                self._grow(members[chosen], new_prior=half == 1)

    def simplify(self) -> None:
        """Prune and merge nodes while the description shortens."""
        for _ in range(3):
            targets = simplification(
                self.statistics, self.prior, self.encoding, self.options.code
            )
            if (targets == np.arange(targets.shape[1])).all():
                break
            self._move(targets)
            self._grow(self.members[:0], new_prior=False)

    def describe(self) -> Description:
        """The likelihood, entropy and description length of each supergraph."""
        model = estimate(self.statistics, self.prior, self.encoding)
        return describe(self.statistics, model, self.encoding, self.options.code)
