"""What it costs to insert, delete or change each node or edge of a collection."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from typing import Any
from zlib import crc32

import numpy as np

from .._utils import check_number, check_option

type Cost = float | Callable[..., float]
type Costs = Mapping[str, Cost] | None

OPERATIONS = (  # in an order in which they can be made
    "edge_deletion",
    "node_deletion",
    "node_substitution",
    "edge_substitution",
    "node_insertion",
    "edge_insertion",
)
_KEY_BITS = 24  # Single precision holds so many.


def check_costs(costs: Costs) -> dict[str, Cost]:
    """Return the cost of every operation, which is 1 unless given."""
    if not isinstance(costs, Mapping | None):
        raise ValueError(f"costs must be a dict with keys {OPERATIONS}; got {costs!r}.")
    for name, cost in (costs or {}).items():
        check_option("A key of costs", name, OPERATIONS)
        if not callable(cost):
            check_number(f"costs[{name!r}]", cost, low=0)
    return dict.fromkeys(OPERATIONS, 1.0) | dict(costs or {})


def are_symmetric(costs: Mapping[str, Cost]) -> bool:
    """Whether an edit is known to cost what its reverse does."""
    return not any(map(callable, costs.values())) and all(
        costs[f"{carrier}_insertion"] == costs[f"{carrier}_deletion"]
        for carrier in ("node", "edge")
    )


class Items:
    """The nodes, or the edges, of a collection. Those of one kind have equal labels.

    `codes` index the `categories` of label columns that have these `names`, and
    `numbers` are the measurements.
    """

    def __init__(
        self,
        carrier: str,
        codes: np.ndarray,
        categories: Sequence[Sequence[object]],
        names: Sequence[Hashable],
        numbers: np.ndarray,
        costs: Mapping[str, Cost],
    ) -> None:
        self.codes, self.kind = np.unique(codes, axis=0, return_inverse=True)
        self.numbers = numbers
        labels = [
            {
                name: known[code]
                for name, known, code in zip(names, categories, row, strict=True)
            }
            for row in self.codes.tolist()
        ]

        def price(edit: str, *kinds: int) -> float:
            cost = costs[name := f"{carrier}_{edit}"]
            if callable(cost):
                arguments = tuple(labels[kind] for kind in kinds)
                cost = cost(*arguments)
                cost = int(cost) if isinstance(cost, bool | np.bool_) else cost
                check_number(f"costs[{name!r}] of {arguments}", cost, low=0)
            return float(cost)

        self.insertion, self.deletion = (
            np.array([price(edit, kind) for kind in range(len(labels))])
            for edit in ("insertion", "deletion")
        )
        substitution = costs[f"{carrier}_substitution"]
        # What a changed label costs, and so a measurement that changes by its own size.
        self.unit = 1.0 if callable(substitution) else float(substitution)
        self._price: Any = price if callable(substitution) else None
        # Unlike the codes, these do not depend on what else is in the collection.
        keys = [crc32(str(list(own.values())).encode()) for own in labels]
        self.keys = (np.array(keys, int) % 2**_KEY_BITS)[self.kind]

    def relabelling(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """The cost of turning `old` kinds into `new` ones; the two are broadcast."""
        if self._price is None:
            return self.unit * (self.codes[old] != self.codes[new]).sum(axis=-1)
        price = cache(lambda a, b: a != b and self._price("substitution", a, b))
        return np.vectorize(price, otypes=[float])(old, new)
