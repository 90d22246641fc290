"""Log-likelihoods of new graphs under mixtures, skipping hopeless components."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._utils import map_chunks
from ..graph import Graph
from ._alignment import CHUNK_CELLS, Aligner, even_chunk_size, pointers
from ._encoding import Batch, Encoding
from ._model import Model, Prior, estimate
from ._statistics import Statistics


def graphs_per_chunk(
    graphs: Sequence[Graph], n_model_nodes: float, encoding: Encoding
) -> int:
    """How many graphs make a few tenths of a second of alignment."""
    cells = np.mean([graph.n_nodes + 1 for graph in graphs]) * (n_model_nodes + 1)
    size = np.clip(8 * CHUNK_CELLS[encoding.effort] / cells, 1, 512)
    return even_chunk_size(len(graphs), int(np.ceil(len(graphs) / size)))


def _node_bounds(batch: Batch, model: Model) -> np.ndarray:
    """The log-likelihoods if edges told nothing and each node had its best match."""
    owner = np.arange(len(batch.sizes)).repeat(batch.sizes)
    bounds = model.total_gain @ batch.totals.T
    for bound, gain, m in zip(bounds, model.node_gain, model.sizes, strict=True):
        best = (gain[:m] @ batch.nodes.T).max(axis=0, initial=0)
        bound += np.bincount(owner, best, minlength=len(bound))
    return bounds


class Scorer(NamedTuple):
    """Mixtures that share an encoding, with their components laid end to end."""

    encoding: Encoding
    models: list[Model]
    log_weights: np.ndarray  # (n_components,)
    offsets: np.ndarray  # (n_mixtures + 1,)

    @classmethod
    def of(
        cls, mixtures: Sequence[tuple[Statistics, Prior]], encoding: Encoding
    ) -> "Scorer":
        """Estimate the models of `mixtures`."""
        counts = [statistics.n_graphs for statistics, _ in mixtures]
        return cls(
            encoding,
            [estimate(statistics, prior, encoding) for statistics, prior in mixtures],
            np.concatenate([np.log(count / count.sum()) for count in counts]),
            pointers(np.array([len(count) for count in counts])),
        )

    def components(
        self,
        graphs: Sequence[Graph],
        n_candidates: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> np.ndarray:
        """The log of weight times likelihood, of shape (n_graphs, n_components).

        A graph is aligned only to the `n_candidates` components with the best bounds.
        The others are put below all of those, in the order of their bounds.
        """
        sizes = np.concatenate([model.sizes for model in self.models])
        n_aligned = min(n_candidates or len(sizes), len(sizes))
        chunks = map_chunks(
            self._components,
            graphs,
            n_aligned,
            chunk_size=graphs_per_chunk(
                graphs, n_aligned * sizes.mean(), self.encoding
            ),
            n_jobs=n_jobs,
            verbose=verbose,
            label="Aligning",
            prefer="processes",
        )
        return np.concatenate(chunks)

    def mixtures(self, components: np.ndarray) -> np.ndarray:
        """The log-likelihoods, of shape (n_graphs, n_mixtures), from `components`."""
        return np.logaddexp.reduceat(components, self.offsets[:-1], axis=1)

    def candidates_needed(self, graphs: Sequence[Graph], components: np.ndarray) -> int:
        """The worst place of a graph's best component, in the order of the bounds."""
        bounds = self._bounds(self.encoding.encode(graphs))
        best = bounds[components.argmax(axis=1), np.arange(len(graphs))]
        return int((bounds >= best).sum(axis=0).max())

    def _bounds(self, batch: Batch) -> np.ndarray:
        bounds = [_node_bounds(batch, model) for model in self.models]
        return np.concatenate(bounds) + self.log_weights[:, None]

    def _components(self, graphs: Sequence[Graph], n_aligned: int) -> np.ndarray:
        batch, effort = self.encoding.encode(graphs), self.encoding.effort
        scores = np.zeros((len(self.log_weights), len(graphs)))
        shortfall = scores.copy()
        if n_aligned < len(scores):
            bounds = self._bounds(batch)
            shortfall = np.partition(bounds, -n_aligned, axis=0)[-n_aligned] - bounds
        chosen = shortfall <= 0
        for model, start, stop in zip(
            self.models, self.offsets, self.offsets[1:], strict=False
        ):
            problems = np.argwhere(chosen[start:stop])[:, ::-1]
            if len(problems):
                aligned = Aligner(batch, model, self.encoding).align(problems, effort)
                scores[start:stop][chosen[start:stop]] = aligned.log_likelihood
        scores += self.log_weights[:, None]
        floor = scores.min(axis=0, where=chosen, initial=np.inf)
        return np.where(chosen, scores, floor - shortfall).T
