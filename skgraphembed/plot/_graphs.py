"""Drawings of graphs, matchings and supergraphs."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orthogonal_procrustes
from scipy.sparse.csgraph import minimum_spanning_tree

from .._utils import check_number, require
from ..graph import Graph, GraphLike, read_graphs
from ..matching import Matching
from ._canvas import axes, layout, literal, stress_layout
from ._labels import LabelStyle, label_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..supergraph import Supergraph, TreeUnion


_EDGE_COLOUR = "0.6"
_NODE_SIZE = 70
_RAREST_LENGTH = 2.0  # Of an edge in a layout, beside one that is certain.


def _read(graph: GraphLike, name: str) -> Graph:
    return read_graphs([graph], name=[name])[0][0]


def _node_size(n_nodes: int) -> float:
    return _NODE_SIZE * min(1, 40 / max(n_nodes, 1)) ** 0.7


def _draw_lines(ax: "Axes", starts: np.ndarray, ends: np.ndarray, **style: Any) -> None:
    if len(starts):
        collections = require("matplotlib.collections", "plot")
        segments = np.stack([starts, ends], axis=1)
        ax.add_collection(collections.LineCollection(segments, zorder=1, **style))


def _draw_edges(
    ax: "Axes", graph: Graph, points: np.ndarray, strength: bool = False
) -> None:
    """Lines or arrows; with `strength`, the weights set their width and opacity."""
    edges = graph.adjacency.tocoo()
    drawn = edges.row != edges.col if graph.directed else edges.row < edges.col
    starts, ends = points[edges.row[drawn]], points[edges.col[drawn]]
    style: dict[str, Any] = {"colors": _EDGE_COLOUR, "linewidths": 1}
    if strength:
        weights = edges.data[drawn]
        style = {"colors": "0.15", "linewidths": 0.5 + 2 * weights, "alpha": weights}
    _draw_lines(ax, starts, ends, **style)
    if graph.directed and len(starts):
        steps = ends - starts
        ax.quiver(
            *(starts + 0.55 * steps).T,
            *(0.2 * steps).T,
            angles="xy",
            scale_units="xy",
            scale=1,
            width=0.004,
            headwidth=5,
            color=style["colors"],
            alpha=style.get("alpha"),
        )


def _draw_nodes(ax: "Axes", points: np.ndarray, **style: Any) -> Any:
    style.setdefault("s", _node_size(len(points)))
    # Limits that give way, not the box, keep a flat graph's nodes inside the axes.
    is_shared = len(ax.get_shared_x_axes().get_siblings(ax)) > 1
    ax.set_aspect("equal", adjustable="box" if is_shared or ax.images else "datalim")
    ax.set_axis_off()
    ax.margins(0.08)
    return ax.scatter(*points.T, linewidths=0.5, zorder=2, clip_on=False, **style)


def _show_labels(
    ax: "Axes",
    nodes: Any,
    graph: Graph,
    names: Sequence[Hashable],
    column: int | str | None,
    colors: Mapping[Hashable, Any] | None,
    legend: bool,
) -> None:
    """Style the `nodes` by the labels of `graph`, whose columns may have `names`."""
    if graph.labels is not None and graph.n_nodes:
        style = LabelStyle(label_rows(graph.labels, list(names), column), colors or {})
        style.apply(nodes)
        if legend:
            style.add_legend(ax)


def plot_graph(
    graph: GraphLike,
    values: ArrayLike | None = None,
    *,
    positions: ArrayLike | None = None,
    colorbar: str | None = None,
    label_column: int | str | None = None,
    colors: Mapping[Hashable, Any] | None = None,
    legend: bool = True,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a graph, with its nodes coloured by `values` or else by label.

    Parameters
    ----------
    graph : graph
        Anything that can be a sample. Self-loops are not drawn.
    values : array-like of shape (n_nodes,), optional
        A number for each node, such as its importance or its posterior for a class.
        Values of both signs get a scale centred on zero.
    positions : array-like of shape (n_nodes, n_dimensions), optional
        Where to draw the nodes. By default the graph's own positions, or else a
        layout of its edges.
    colorbar : str, optional
        The title of a colour bar for `values`. By default there is none.
    label_column : int or str, optional
        The column of the labels to show, by index or name. By default all of them
        together, but for a molecule its elements.
    colors : mapping, optional
        The colours of some labels; a tuple stands for several columns. Any other
        label has a colour of its own, which is the same in every drawing.
    legend : bool, default=True
        Whether to name the labels, if there are at most 20.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed.plot import plot_graph
    >>> ax = plot_graph(nx.path_graph(3), [0.1, 0.9, 0.1], colorbar="importance")
    """
    graph = _read(graph, "graph")
    points = layout(graph, positions)
    style: dict[str, Any] = {"color": "C0"}
    if values is not None:
        values = np.asarray(values, dtype=float)
        if values.shape != (graph.n_nodes,):
            raise ValueError(
                f"values has shape {values.shape}, but the graph has {graph.n_nodes} "
                "nodes. Pass one number for each node."
            )
        style = {"c": values}
        if (values < 0).any() and (values > 0).any():
            reach = abs(values).max()
            style.update(cmap="coolwarm", vmin=-reach, vmax=reach)

    ax = axes(ax)
    _draw_edges(ax, graph, points)
    nodes = _draw_nodes(ax, points, edgecolors="0.2", **style)
    if values is None:
        names = (graph.column_names or {}).get("labels", ())
        _show_labels(ax, nodes, graph, names, label_column, colors, legend)
    elif colorbar is not None:
        ax.figure.colorbar(nodes, ax=ax, label=literal(colorbar), shrink=0.8)
    return ax


def _standardised(points: np.ndarray) -> np.ndarray:
    """Centred, and within the unit disc."""
    if not len(points):
        return points
    centred = points - points.mean(axis=0)
    return centred / (np.linalg.norm(centred, axis=1).max() or 1)


def plot_matching(
    source: GraphLike,
    target: GraphLike,
    matching: Matching,
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw two graphs side by side, with a line between matched nodes.

    Matched nodes share a colour, a line's opacity is its confidence, and unmatched
    nodes are grey crosses.

    Parameters
    ----------
    source, target : graph
        The graphs that were matched.
    matching : Matching
        Their correspondence.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed.matching import match
    >>> from skgraphembed.plot import plot_matching
    >>> source, target = nx.path_graph(4), nx.path_graph(5)
    >>> ax = plot_matching(source, target, match(source, target))
    """
    source, target = _read(source, "source"), _read(target, "target")
    left, right = _standardised(layout(source)), _standardised(layout(target))
    ours, theirs = matching.index_pairs.T
    if (ours >= source.n_nodes).any() or (theirs >= target.n_nodes).any():
        raise ValueError(
            f"matching names nodes that source ({source.n_nodes} nodes) or target "
            f"({target.n_nodes} nodes) lacks. Pass the graphs that were matched."
        )
    if target.positions is None and len(ours):
        # A layout has no orientation of its own, so turn it to face its partner.
        right = right @ orthogonal_procrustes(right[theirs], left[ours])[0]
    right = right + np.array([2.3, 0])

    ax = axes(ax)
    rank = left[ours, 1].argsort().argsort() / max(len(ours), 1)
    colours = require("matplotlib", "plot").colormaps["turbo"](0.05 + 0.9 * rank)
    opacity = 0.1 + 0.5 * matching.confidence
    _draw_lines(
        ax, left[ours], right[theirs], colors=colours, linewidths=0.8, alpha=opacity
    )
    size = _node_size(source.n_nodes + target.n_nodes)
    for graph, points, matched in (source, left, ours), (target, right, theirs):
        _draw_edges(ax, graph, points)
        _draw_nodes(ax, points[matched], c=colours, edgecolors="0.2", s=size)
        _draw_nodes(ax, np.delete(points, matched, 0), color="0.3", marker="X", s=size)
    return ax


def _edge_lengths(probability: np.ndarray) -> np.ndarray:
    """The edges that lay a supergraph out; rare ones would crumple the picture.

    They are each node's likelier edges, and a spanning tree, so that no piece drifts
    off. The less likely an edge, the longer it is.
    """
    lengths = np.where(probability > 0, _RAREST_LENGTH ** (1 - probability), 0)
    likelier = probability > probability.max(axis=1, initial=0, keepdims=True) / 2
    spanning = minimum_spanning_tree(lengths).toarray() > 0 if len(lengths) else False
    return lengths * (likelier | spanning)


def plot_supergraph(
    supergraph: "Supergraph | TreeUnion",
    *,
    threshold: float = 0.1,
    label_column: int | str | None = None,
    colors: Mapping[Hashable, Any] | None = None,
    legend: bool = True,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a supergraph, with size and opacity for probability, and colour for label.

    Parameters
    ----------
    supergraph : Supergraph or TreeUnion
        A fitted model, such as one of a classifier's ``supergraphs_``.
    threshold : float, default=0.1
        Nodes and edges that occur less often than this are left out.
    label_column, colors, legend
        As in :func:`plot_graph`, for each node's most probable labels.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed import Supergraph
    >>> from skgraphembed.plot import plot_supergraph
    >>> ax = plot_supergraph(Supergraph().fit([nx.cycle_graph(5), nx.path_graph(5)]))
    """
    if not hasattr(supergraph, "edge_probability_"):
        raise TypeError(
            "supergraph must be a fitted Supergraph, or one of a model's supergraphs_; "
            f"got {supergraph!r}."
        )
    check_number("threshold", threshold, low=0, high=1)
    prototype = supergraph.to_graph(threshold)
    shown = np.flatnonzero(supergraph.node_probability_ >= threshold)
    if hasattr(supergraph, "parents_"):  # A tree's prototype starts at its root.
        shown = np.array(prototype.node_ids or (), int)
    nodes = supergraph.node_probability_[shown]
    edges = supergraph.edge_probability_[np.ix_(shown, shown)]
    edges = edges * np.minimum.outer(nodes, nodes)
    graph = Graph(np.where(edges >= threshold, edges, 0))
    # The means of positions that told nothing all lie in the middle.
    if "positions" in getattr(supergraph, "guides_", ()):
        points = layout(graph, prototype.positions)
    else:
        points = stress_layout(_edge_lengths(edges))

    ax = axes(ax)
    _draw_edges(ax, graph, points, strength=True)
    size = 2 * _node_size(len(nodes)) * nodes
    opacity = 0.2 + 0.8 * nodes if len(nodes) else None
    dots = _draw_nodes(ax, points, color="C0", edgecolors="0.2", s=size, alpha=opacity)
    roles = supergraph.schema_.roles
    names = (roles.labels or ()) if roles else ()
    _show_labels(ax, dots, prototype, names, label_column, colors, legend)
    return ax
