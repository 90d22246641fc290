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


def colours_by_name(ax):
    legend = ax.get_legend()
    pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): tuple(dot.get_color()) for text, dot in pairs}


@pytest.mark.parametrize(
    "names", [[3, 7, 12], ["C", "N", "O"], ["_x", "left", "right"]]
)
def test_a_label_has_one_colour_in_all_graphs_and_prototypes(names, ax):
    whole = Graph(PATH.adjacency, labels=names)
    colours = colours_by_name(plot.plot_graph(whole, ax=ax))
    assert list(colours) == list(map(str, names))
    assert len(set(colours.values())) == 3
    assert_allclose(ax.collections[-1].get_facecolors(), list(colours.values()))
    part = plot.plot_graph(Graph(labels=names[:0:-1]))
    assert_allclose(
        part.collections[-1].get_facecolors(), list(colours.values())[:0:-1]
    )
    for model in (
        Supergraph().fit([whole] * 3),
        TreeUnionMixture(1).fit([whole] * 3).supergraphs_[0],
    ):
        drawn = plot.plot_supergraph(model)
        assert colours_by_name(drawn) == colours
        expected = [colours[str(label)][:3] for label in model.to_graph().labels[:, 0]]
        assert_allclose(drawn.collections[-1].get_facecolors()[:, :3], expected)


def test_the_legend_names_the_columns_that_vary_or_the_one_asked_for(ax):
    graph = Graph(labels=[["a", "same", "x"], ["b", "same", "x"], ["b", "same", "y"]])
    assert list(colours_by_name(plot.plot_graph(graph, ax=ax))) == [
        "a, x",
        "b, x",
        "b, y",
    ]
    chosen = plot.plot_graph(graph, label_column=2, colors={"y": "black"})
    assert colours_by_name(chosen)["y"] == (0, 0, 0, 1)
    assert plot.plot_graph(graph, legend=False).get_legend() is None
    with pytest.raises(ValueError, match="label_column"):
        plot.plot_graph(graph, label_column=3)


def test_labels_of_like_colour_get_different_markers(ax):
    plot.plot_graph(Graph(labels=["a", "b"]), colors={"a": "red", "b": "red"}, ax=ax)
    assert [dot.get_marker() for dot in ax.get_legend().legend_handles] == ["o", "s"]


@pytest.mark.parametrize("positions", [CORNERS, CORNERS * [1, 0], CORNERS * [0, 1]])
def test_no_node_is_cut_off(positions, ax):
    nodes = plot.plot_graph(PATH, positions=positions, ax=ax).collections[-1]
    ax.figure.canvas.draw()
    radius = np.sqrt(nodes.get_sizes().max()) / 2 * ax.figure.dpi / 72
    centres, (low, high) = ax.transData.transform(positions), ax.bbox.get_points()
    assert ((centres - radius > low) & (centres + radius < high)).all()
