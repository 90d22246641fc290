"""Validation of the arrays that make up a graph."""

from collections.abc import Mapping
from copy import copy
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._utils import group_of_row, make_offsets

type MatrixLike = ArrayLike | sparse.sparray | sparse.spmatrix
type EdgeValues = MatrixLike | Mapping[tuple[int, int], object]

_ROUNDING = 1e-6  # A few times the precision of float32.


@lru_cache(maxsize=256)
def _blank_csr(n_nodes: int) -> sparse.csr_array:
    blank = sparse.csr_array((n_nodes, n_nodes))
    # Otherwise scipy notes this on first use, which would change the graph's hash.
    blank.has_canonical_format = True
    return blank


def make_csr(
    weights: np.ndarray, indices: np.ndarray, indptr: np.ndarray
) -> sparse.csr_array:
    """Wrap canonical CSR arrays; the constructor's checks cost many times more."""
    matrix = copy(_blank_csr(len(indptr) - 1))
    matrix.data, matrix.indices, matrix.indptr = weights, indices, indptr
    return matrix


def row_offsets(rows: np.ndarray, n_rows: int) -> np.ndarray:
    """The CSR `indptr` of entries that lie in `rows`."""
    return make_offsets(np.bincount(rows, minlength=n_rows))


def as_array(values: Any) -> Any:
    """Undo what NumPy would fail on or overlook: a tensor's ties, and a mask.

    A masked value becomes None. Anything else is returned as it is.
    """
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        tensor = tensor.double() if tensor.is_floating_point() else tensor
        if "sparse" not in str(tensor.layout) or tensor.ndim != 2:
            return tensor.to_dense().numpy()
        entries = tensor.to_sparse_coo().coalesce()
        ends = tuple(entries.indices().numpy())
        return sparse.coo_array((entries.values().numpy(), ends), tuple(tensor.shape))
    if np.ma.is_masked(values):
        return np.where(values.mask, np.array(None), values.data)
    first = values[0] if isinstance(values, list | tuple) and values else None
    if hasattr(first, "detach") or np.ma.isMaskedArray(first):
        return list(map(as_array, values))
    return values


def _as_table(values: np.ndarray, name: str) -> np.ndarray:
    if values.ndim == 1:
        return values[:, None]
    if values.ndim == 3 and values.shape[1] == 1:  # as OpenCV lists points
        return values[:, 0]
    if values.ndim != 2:
        raise ValueError(f"{name} must have 1 or 2 dimensions; got {values.shape}.")
    return values


def real_table(values: Any, name: str) -> np.ndarray:
    """Copy `values` into a finite float64 matrix; a vector becomes a column."""
    if sparse.issparse(values := as_array(values)):
        values = values.toarray()
    try:
        if np.iscomplexobj(values := np.asarray(values)):
            raise TypeError("complex numbers are not supported")
        table = np.array(values, dtype=np.float64, order="C")
    except (OverflowError, TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be real numbers, in rows of equal length ({error})."
        ) from None
    table = _as_table(table, name)
    if not np.isfinite(table).all():
        row = np.argwhere(~np.isfinite(table))[0, 0]
        raise ValueError(
            f"{name} has NaN, infinity or a masked value in row {row}; fill or drop it."
        )
    return table


def _plain_label(value: Any, name: str) -> int | float | str:
    """A label as a Python number or string, so that it sorts and pickles anywhere."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in (int, str, bool):
        return value
    if isinstance(value, float) and np.isfinite(value):
        return value
    if value is None or isinstance(value, float) or str(value) in ("<NA>", "NaT"):
        raise ValueError(f"{name} has the missing value {value}; fill or drop it.")
    if isinstance(value, list | np.ndarray):
        raise ValueError(f"{name} must have rows of equal length.")
    return str(value)


def label_table(values: Any, name: str) -> np.ndarray:
    """Copy `values` into a matrix of int64 or, failing that, of Python objects."""
    values = as_array(values)
    if not (isinstance(values, np.ndarray) and values.dtype.kind in "iu"):
        values = np.array(values, dtype=object)
        plain = values.ravel().tolist()
        if not (types := set(map(type, plain))) <= {int, str, bool}:
            plain = [_plain_label(value, name) for value in plain]
            values = np.array(plain, dtype=object).reshape(values.shape)
            types = set(map(type, plain))
        if types - {int} or (plain and max(max(plain), -min(plain)) >= 2**63):
            return _as_table(np.ascontiguousarray(values), name)
    return _as_table(np.array(values, dtype=np.int64, order="C"), name)


def adjacency_matrix(adjacency: Any) -> sparse.csr_array:
    """Copy dense or sparse weights into a canonical ``csr_array``."""
    is_masked = np.ma.is_masked(adjacency)
    adjacency = adjacency.filled(0) if is_masked else as_array(adjacency)
    if not sparse.issparse(adjacency):
        adjacency = real_table(adjacency, "adjacency")
        adjacency = adjacency if len(adjacency) else np.zeros((0, 0))
    shape = adjacency.shape
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            f"adjacency must be square; got shape {shape}. Pass points as "
            "Graph(positions=array), node vectors as Graph(features=array), and an "
            "edge list as networkx.Graph(edges)."
        )
    if sparse.issparse(adjacency):
        matrix = adjacency.copy()
        if hasattr(matrix, "check_format"):  # SciPy's conversions trust the indices.
            matrix.check_format()
        matrix = matrix.tocsr()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        if np.iscomplexobj(matrix.data) or not np.isfinite(matrix.data).all():
            raise ValueError("adjacency has NaN, infinity or complex numbers.")
        weights, columns, indptr = matrix.data, matrix.indices, matrix.indptr
    else:
        rows, columns = np.nonzero(adjacency)
        weights, indptr = adjacency[rows, columns], row_offsets(rows, shape[0])
    return make_csr(
        weights.astype(np.float64), columns.astype(np.int32), indptr.astype(np.int32)
    )


def are_rounded(
    forward: np.ndarray, backward: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> bool:
    """Whether rounding explains how the two directions of all edges differ.

    `forward` and `backward` have a row for each edge, from `rows` to `columns`. A small
    value may be what is left of a sum of large ones. But those would show at both ends
    of its edge, and would not leave a whole number.
    """
    sizes = np.maximum(abs(forward), abs(backward))
    largest = np.zeros((max(rows.max(), columns.max()) + 1, sizes.shape[1]))
    np.maximum.at(largest, rows, sizes)
    np.maximum.at(largest, columns, sizes)
    are_exact = (forward == np.rint(forward)) & (backward == np.rint(backward))
    scale = np.where(are_exact, sizes, np.minimum(largest[rows], largest[columns]))
    return bool((abs(forward - backward) <= _ROUNDING * scale).all())


def symmetrised(adjacency: sparse.csr_array) -> sparse.csr_array | None:
    """The exactly symmetric form of `adjacency`, or None if it is far from one."""
    rows, columns = group_of_row(adjacency.indptr), adjacency.indices
    mirror = np.argsort(columns, kind="stable")
    weights = adjacency.data
    if (rows[mirror] == columns).all() and (weights[mirror] == weights).all():
        return adjacency
    backward = adjacency[columns, rows]
    if not are_rounded(weights[:, None], backward[:, None], rows, columns):
        return None
    return adjacency_matrix((adjacency + adjacency.T) / 2)


def per_entry(
    values: Any, adjacency: sparse.csr_array, directed: bool, name: str
) -> Any:
    """Rearrange an edge attribute to have a row for each entry of `adjacency`."""
    rows, columns = group_of_row(adjacency.indptr), adjacency.indices
    if isinstance(values, Mapping):
        if not directed:
            values = {**{(v, u): x for (u, v), x in values.items()}, **values}
        try:
            return [
                values[e] for e in zip(rows.tolist(), columns.tolist(), strict=True)
            ]
        except KeyError as error:
            raise ValueError(f"{name} has no value for the edge {error}.") from None
    if sparse.issparse(values := as_array(values)):
        values = values.toarray()
    values = np.atleast_1d(
        values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    )
    n_upper = np.count_nonzero(rows <= columns)
    if values.shape[:2] == adjacency.shape:
        # A table of edges can have this shape too; a matrix is blank off the edges.
        could_be_table = len(values) == len(rows) or len(values) == n_upper
        if not could_be_table or not any(values[adjacency.toarray() == 0].ravel()):
            return values[rows, columns]
    if len(values) == len(rows):
        return values
    if not directed and len(values) == n_upper:
        low, high = np.minimum(rows, columns), np.maximum(rows, columns)
        keys = low.astype(np.int64) * adjacency.shape[0] + high
        return values[np.searchsorted(keys[rows <= columns], keys)]
    raise ValueError(
        f"{name} has shape {values.shape}. It needs a row for each of the "
        f"{len(rows) if directed else n_upper} edges, or the adjacency's shape "
        f"{adjacency.shape}."
    )
