"""Terms: 64-bit words that say what a column of a fingerprint counts.

Saved models hold them, so a change to their layout is a change of format.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ..._utils import jit, make_offsets

# The bits of each field, from the top: the view; a depth or a number of hops; two parts
# whose meaning the view decides; and the rung of `LADDER` that the count has reached.
_WIDTHS = {"view": 4, "reach": 5, "first": 22, "second": 27, "rung": 6}
_SHIFTS = dict(zip(_WIDTHS, 64 - np.cumsum([*_WIDTHS.values()]), strict=True))
# Counts are told apart one by one up to 8, and then by factors of the root of 2.
LADDER = np.r_[1:8, np.ceil(8 * 2 ** (np.arange(57) / 2))].astype(np.int64)
_SORTED_TERMS = 2**21  # The most that are counted together.


def make_terms(**fields: int | np.ndarray) -> np.ndarray:
    """Pack fields into terms; a hash is cut to its field's width."""
    terms = np.zeros((), np.uint64)
    for name, values in fields.items():
        values = np.asarray(values).astype(np.uint64, copy=False) & _mask(name)
        terms = terms | values << np.uint64(_SHIFTS[name])
    return terms


def field(terms: np.ndarray, name: str) -> np.ndarray:
    """Unpack one field of some terms."""
    return (terms >> np.uint64(_SHIFTS[name]) & _mask(name)).astype(np.int64)


def _mask(name: str) -> np.uint64:
    return np.uint64(2 ** _WIDTHS[name] - 1)


@jit
def _slot(term: np.uint64, n_slots: int) -> int:
    """Where to start looking for a term, in a table whose size is a power of 2."""
    mixed = (term ^ term >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(mixed >> np.uint64(32)) & (n_slots - 1)  # type: ignore[return-value]


@jit
def _table_size(n_terms: int) -> int:
    n_slots = 1
    while n_slots <= 2 * n_terms:
        n_slots *= 2
    return n_slots


@jit
def unary_code(
    terms: np.ndarray, offsets: np.ndarray, ladder: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """List each group's terms once for every rung of `ladder` that their count reaches.

    Returns the terms, each with its rung, and their offsets.
    """
    coded, starts, n_coded = np.empty_like(terms), np.zeros_like(offsets), 0
    for group in range(len(offsets) - 1):
        n_slots = _table_size(offsets[group + 1] - offsets[group])
        seen, counts = np.empty(n_slots, np.uint64), np.zeros(n_slots, np.int32)
        rungs = np.zeros(n_slots, np.uint8)
        for term in terms[offsets[group] : offsets[group + 1]]:
            slot = _slot(term, n_slots)
            while counts[slot] and seen[slot] != term:
                slot = (slot + 1) & (n_slots - 1)
            seen[slot] = term
            counts[slot] += 1
            reached = counts[slot] == ladder[rungs[slot]]
            coded[n_coded] = term | rungs[slot]
            rungs[slot] += reached
            n_coded += reached
        starts[group + 1] = n_coded
    return coded[:n_coded], starts


@jit
def _fill_slots(known: np.ndarray) -> np.ndarray:
    slots = np.full(_table_size(len(known)), -1, np.int32)
    for column, term in enumerate(known):
        slot = _slot(term, len(slots))
        while slots[slot] >= 0:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = column
    return slots


@jit
def _look_up(known: np.ndarray, slots: np.ndarray, terms: np.ndarray) -> np.ndarray:
    columns = np.empty(len(terms), np.int32)
    for i, term in enumerate(terms):
        slot = _slot(term, len(slots))
        while slots[slot] >= 0 and known[slots[slot]] != term:
            slot = (slot + 1) & (len(slots) - 1)
        columns[i] = slots[slot]
    return columns


@jit
def _join_rows(
    columns: np.ndarray, values: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Make a CSR row of each graph's entries, which ``offsets[view]`` delimits."""
    data, indices = np.empty_like(values), np.empty_like(columns)
    indptr, n_kept = np.zeros(offsets.shape[1], np.int32), 0
    for graph in range(len(indptr) - 1):
        for view in range(len(offsets)):
            for entry in range(offsets[view, graph], offsets[view, graph + 1]):
                data[n_kept], indices[n_kept] = values[entry], columns[entry]
                n_kept += columns[entry] >= 0
        indptr[graph + 1] = n_kept
    return data[:n_kept], indices[:n_kept], indptr


class Entries(NamedTuple):
    """One view of some graphs; graph g owns ``offsets[g]:offsets[g + 1]``."""

    terms: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray | None = None  # float32; those of equal terms add up

    @property
    def values(self) -> np.ndarray:
        """The weights; without any, equal values that give each graph unit length."""
        if self.weights is not None:
            return self.weights
        sizes = self.offsets[1:] - self.offsets[:-1]
        return (np.maximum(sizes, 1) ** -0.5).astype(np.float32).repeat(sizes)


class Tally(NamedTuple):
    """The views of some graphs, held in little memory until the columns are known."""

    terms: np.ndarray  # distinct
    counts: np.ndarray  # of each term
    views: list[Entries]  # with places among `terms` for their terms

    @classmethod
    def of(cls, views: list[Entries]) -> Self:
        """Count the terms of the views."""
        found = np.concatenate([view.terms for view in views])
        terms, counts = np.unique(found, return_counts=True)
        local, small = Vocabulary.of(terms), np.min_scalar_type(len(terms))
        views = [x._replace(terms=local.columns(x.terms).astype(small)) for x in views]
        return cls(terms, counts.astype(np.float32), views)


class Vocabulary(NamedTuple):
    """The term of each column, and a hash table that finds the column of a term."""

    terms: np.ndarray
    slots: np.ndarray

    @classmethod
    def of(cls, terms: np.ndarray) -> Self:
        """Give distinct terms a column each, in their order."""
        return cls(terms, _fill_slots(terms))

    def columns(self, terms: np.ndarray) -> np.ndarray:
        """The column of each term, or -1."""
        return _look_up(self.terms, self.slots, terms)

    def table(self, views: list[Entries]) -> sparse.csr_array:
        """A row for each graph, whose columns are neither sorted nor distinct."""
        rows = _rows(views, self.columns(np.concatenate([x.terms for x in views])))
        return sparse.csr_array(rows, (len(views[0].offsets) - 1, len(self.terms)))

    def stacked_table(self, tallies: Sequence[Tally]) -> sparse.csr_array:
        """The same for many chunks of graphs, without holding their rows twice."""
        room = sum(len(view.terms) for tally in tallies for view in tally.views)
        index = np.int32 if room < 2**31 else np.int64
        data, indices = np.empty(room, np.float32), np.empty(room, index)
        indptr = [np.zeros(1, index)]
        for terms, _, views in tallies:
            columns = self.columns(terms)[np.concatenate([x.terms for x in views])]
            values, columns, offsets = _rows(views, columns)
            indptr.append(indptr[-1][-1] + offsets[1:].astype(index))
            filled = slice(indptr[-2][-1], indptr[-1][-1])
            data[filled], indices[filled] = values, columns
        arrays = data[: filled.stop], indices[: filled.stop], np.concatenate(indptr)
        return sparse.csr_array(arrays, (len(arrays[2]) - 1, len(self.terms)))

    def grown(self, tallies: Sequence[Tally], room: dict[int, int | None]) -> Self:
        """Add the commonest new terms of each view, as many as it has `room` for."""
        n_parts = sum(len(tally.terms) for tally in tallies) // _SORTED_TERMS + 1
        terms, counts = self.terms[:0], np.zeros(0)
        for part in range(n_parts):
            found, totals = _totals(tallies, part, n_parts)
            is_new = self.columns(found) < 0
            terms, counts = np.r_[terms, found[is_new]], np.r_[counts, totals[is_new]]
            kept = _commonest(terms, counts, room)
            terms, counts = terms[kept], counts[kept]
        return self.of(np.r_[self.terms, np.sort(terms)])


def _totals(
    tallies: Sequence[Tally], part: int, n_parts: int
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct terms that fall in one part, and how often each was found."""
    chosen = [field(tally.terms, "second") % n_parts == part for tally in tallies]
    pieces = [
        (x.terms[own], x.counts[own]) for x, own in zip(tallies, chosen, strict=True)
    ]
    found, counts = map(np.concatenate, zip(*pieces, strict=True))
    terms = np.unique(found, return_counts=True)[0]  # This form sorts, which is faster.
    return terms, np.bincount(Vocabulary.of(terms).columns(found), counts)


def _commonest(
    terms: np.ndarray, counts: np.ndarray, room: dict[int, int | None]
) -> np.ndarray:
    """The indices of the commonest terms of each view, as many as it has `room` for."""
    views, kept = field(terms, "view"), []
    for view, most in room.items():
        own = np.flatnonzero(views == view)
        if most is not None and len(own) > most:
            # Ties go by the last field, so as not to favour a depth or a kind of node.
            keys = terms[own], field(terms[own], "second"), -counts[own]
            own = own[np.lexsort(keys)[:most]]
        kept.append(own)
    return np.concatenate(kept)


def _rows(views: list[Entries], columns: np.ndarray) -> tuple[np.ndarray, ...]:
    """The CSR arrays of some views, given the column of each of their entries."""
    starts = make_offsets([len(view.terms) for view in views])[:-1, None]
    values = np.concatenate([view.values for view in views])
    return _join_rows(columns, values, np.array([x.offsets for x in views]) + starts)
