"""No input reaches a kernel that could index out of bounds with it.

CI runs the suite with ``NUMBA_BOUNDSCHECK=1``, which makes such an index an IndexError.
"""

import copy
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from skgraphembed import Graph, SubmersionEmbedder, as_graphs
from skgraphembed._utils import LARGEST_VALUE
from skgraphembed.graph import read_graphs
from skgraphembed.matching import edit_path, match
from skgraphembed.submersion._kde import interpolate
from tests.contract.registry import (
    ON_GRAPHS,
    assert_finite,
    fitted,
    make,
    outputs,
    samples,
)
from tests.matching.pairs import METHODS

PARTS = ["weights", "features", "positions", "edge_features"]
EXTREMES = st.sampled_from([LARGEST_VALUE, 1e20, 1e9, 1e-46, 1e-170, 5e-324, 0.0])
SIGNS = st.sampled_from([1, -1])
CHANGES = st.tuples(st.sampled_from(PARTS), EXTREMES, SIGNS, st.booleans())


def array_of(graph, part):
    return graph.adjacency.data if part == "weights" else getattr(graph, part)


def changed(graph, part, size, sign, as_unit):
    """A copy with an extreme unit for one part, or an extreme value at one node."""
    graph = copy.deepcopy(graph)
    if (values := array_of(graph, part)) is not None:
        entries = graph.adjacency.tocoo()
        at_node = (entries.row == 0) | (entries.col == 0)
        if as_unit:
            values *= sign * size / 4
        else:
            values[0 if part in ("features", "positions") else at_node] = sign * size
    return graph


@pytest.fixture(autouse=True)
def arithmetic_warnings_are_errors():
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        yield


@pytest.mark.parametrize("name", ON_GRAPHS)
@given(change=CHANGES)
def test_extreme_new_graphs_give_finite_results(name, change):
    X = [changed(graph, *change) for graph in as_graphs(samples(name)[0][:2])]
    assert_finite(outputs(fitted(name), X))


@pytest.mark.parametrize("name", ON_GRAPHS)
@settings(max_examples=8)
@given(change=CHANGES, step=st.sampled_from([1, 7]))
def test_extreme_training_graphs_give_finite_results(name, change, step):
    X, y = samples(name)
    plain, X = as_graphs(X[:2]), list(as_graphs(X))
    X[::step] = [changed(graph, *change) for graph in X[::step]]
    assert_finite(outputs(make(name).fit(X, y), [*X[:2], *plain]))


@pytest.mark.parametrize("method", METHODS)
@given(change=CHANGES, both=st.booleans())
def test_extreme_graphs_are_matched(method, change, both):
    source, target = as_graphs(samples("Supergraph")[0][:2])
    pair = changed(source, *change), changed(target, *change) if both else target
    result = match(*pair, method=method)
    assert np.isfinite([result.score, *result.confidence]).all()


@given(change=CHANGES, both=st.booleans())
def test_extreme_graphs_have_an_edit_distance(change, both):
    source, target = as_graphs(samples("Supergraph")[0][:2])
    pair = changed(source, *change), changed(target, *change) if both else target
    assert np.isfinite(edit_path(*pair).distance)


@pytest.mark.parametrize("value", [np.nan, np.inf, np.nan_to_num(-np.inf), 1e37])
@pytest.mark.parametrize("part", PARTS)
def test_a_value_out_of_range_is_refused_with_its_graph_and_part(part, value):
    X = as_graphs(samples("SubmersionEmbedder")[0])
    array_of(X[3], part)[0] = value
    with pytest.raises(ValueError, match=rf"X\[3\] has {part} that are NaN, or beyond"):
        read_graphs(X)


@pytest.mark.parametrize("name", ON_GRAPHS)
def test_every_estimator_checks_again_what_was_written_into_a_graph(name):
    X, y = samples(name)
    X = as_graphs(X)
    X[1].adjacency.data[0] = np.nan
    for use in lambda: make(name).fit(X, y), lambda: outputs(fitted(name), X):
        with pytest.raises(ValueError, match=r"X\[1\] has weights that are NaN"):
            use()


def add_an_edge(matrix):
    matrix[0, 2] = matrix[2, 0] = 1


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize(
    "damage",
    [
        add_an_edge,  # which has no label
        lambda matrix: matrix.indices.put(0, 3),
        lambda matrix: matrix.indices.put(0, -1),
        lambda matrix: matrix.indices.put(0, 2),  # one way only
        lambda matrix: matrix.indices.put([1, 2], [2, 0]),
        lambda matrix: matrix.indptr.put(1, 4),
        lambda matrix: matrix.indptr.put(3, 9),
    ],
)
def test_an_adjacency_that_was_changed_in_place_is_refused(damage):
    X = [Graph([[0, 1, 0], [1, 0, 1], [0, 1, 0]], edge_labels=[1, 2]) for _ in range(3)]
    damage(X[1].adjacency)
    with pytest.raises(
        ValueError, match=r"X\[1\] has an adjacency .* changed in place"
    ):
        read_graphs(X)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
def test_a_sparse_matrix_with_an_index_past_its_shape_is_refused(kind):
    with pytest.raises(ValueError, match="indices must be < 2"):
        Graph(kind(([1.0], [10**9], [0, 1, 1]), shape=(2, 2)))


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_a_table_with_a_value_out_of_range_is_refused_with_its_row(kind):
    X = np.eye(4)
    X[2, 0] = 1e300
    with pytest.raises(ValueError, match=r"X\[2\] .* a value beyond 1e\+36"):
        SubmersionEmbedder().fit(kind(X), [0, 1, 0, 1])


def test_a_position_that_is_no_number_is_read_at_the_edge_of_its_table():
    positions = np.array([[[np.nan, -np.inf, np.inf]]])
    found = interpolate(positions, np.zeros((1, 1)), np.arange(6.0).reshape(1, 1, 6))
    assert found.tolist() == [[1, 1, 4]]
