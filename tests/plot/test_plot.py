import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from skgraphembed import Graph, SubmersionEmbedder, Supergraph, TreeUnionMixture, plot
from skgraphembed.matching import Matching, match

CORNERS = np.array([[0.0, 0], [1, 0], [1, 2]])
PATH = Graph(nx.to_numpy_array(nx.path_graph(3)), positions=CORNERS)


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    figure.canvas.draw()
    plt.close("all")


def test_a_graph_is_drawn_at_its_positions_with_a_centred_scale(ax):
    assert plot.plot_graph(PATH, [-1, 0, 3], colorbar="effect", ax=ax) is ax
    edges, nodes = ax.collections
    assert_array_equal(edges.get_segments(), [CORNERS[:2], CORNERS[1:]])
    assert_array_equal(nodes.get_offsets(), CORNERS)
    assert nodes.get_clim() == (-3, 3)


def test_a_layout_keeps_hop_counts_and_parts_twins(ax):
    points = plot.plot_graph(nx.path_graph(4), ax=ax).collections[-1].get_offsets()
    assert_allclose(pdist(points), [1, 2, 3, 1, 2, 1], atol=0.05)
    points = plot.plot_graph(nx.star_graph(8), ax=ax).collections[-1].get_offsets()
    assert pdist(points).min() > 0.5


@pytest.mark.parametrize(
    "graph", [nx.Graph(), nx.empty_graph(1), nx.empty_graph(3), nx.DiGraph([(0, 1)])]
)
def test_tiny_graphs_are_drawn(graph, ax):
    assert len(plot.plot_graph(graph, ax=ax).collections[-1].get_offsets()) == len(
        graph
    )
    plot.plot_matching(graph, graph, match(graph, graph), ax=ax)


def test_a_matching_has_a_line_for_each_pair(ax):
    matching = Matching.from_assignment(
        PATH, PATH, [2, -1, 0], confidence=[1, 0, 0.5], score=0
    )
    plot.plot_matching(PATH, PATH, matching, ax=ax)
    lines, _, left, unmatched, _, right, _ = ax.collections
    assert_allclose([s[0] for s in lines.get_segments()], left.get_offsets())
    assert_allclose([s[1] for s in lines.get_segments()], right.get_offsets())
    assert len(unmatched.get_offsets()) == 1
    with pytest.raises(ValueError, match="graphs that were matched"):
        plot.plot_matching(PATH, nx.path_graph(2), matching, ax=ax)


@pytest.mark.parametrize("trees", [False, True])
def test_a_supergraph_shows_probability_as_size(trees, ax):
    graphs = [nx.star_graph(3), nx.star_graph(4)] * 8
    model = (TreeUnionMixture(1) if trees else Supergraph()).fit(graphs)
    model = model.supergraphs_[0] if trees else model
    sizes = plot.plot_supergraph(model, ax=ax).collections[-1].get_sizes()
    assert_allclose(sizes / sizes.max(), model.node_probability_)


def test_class_names_stay_text(ax):
    names = ["$5 to $\\frac", "_other"]
    plot.plot_embedding(np.eye(4), names * 2, ax=ax)
    shown = [text.get_text() for text in ax.get_legend().get_texts()]
    assert [text.replace("\\$", "$") for text in shown] == names


def test_a_history_is_the_fitted_curve(ax):
    embedder = SubmersionEmbedder().fit(
        np.arange(8.0)[:, None], [0, 0, 1, 0, 1, 0, 1, 1]
    )
    supergraph = Supergraph().fit([nx.path_graph(4), nx.cycle_graph(4)])
    plot.plot_history(embedder, ax=ax)
    plot.plot_history(supergraph, "entropy", ax=ax)
    assert_array_equal(ax.lines[0].get_ydata(), embedder.loss_curve_)
    assert_array_equal(ax.lines[1].get_ydata(), supergraph.history_["entropy"])
    with pytest.raises(ValueError, match="quantity must be one of 'loss'"):
        plot.plot_history(embedder, "entropy", ax=ax)
