"""Drawings of graphs, matchings and supergraphs."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orthogonal_procrustes

from .._utils import check_number, require
from ..graph import Graph, GraphLike, read_graphs
from ..matching import Matching
from ._canvas import axes, layout, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..supergraph import Supergraph, TreeUnion


_EDGE_COLOUR = "0.6"
_NODE_SIZE = 70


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
    ax.set_aspect("equal")
    ax.set_axis_off()
    ax.margins(0.08)
    return ax.scatter(*points.T, linewidths=0.5, zorder=2, **style)


def plot_graph(
    graph: GraphLike,
    values: ArrayLike | None = None,
    *,
    positions: ArrayLike | None = None,
    colorbar: str | None = None,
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
    elif graph.labels is not None:
        _, kinds = np.unique(graph.labels.astype(str), axis=0, return_inverse=True)
        style = {"c": [f"C{kind}" for kind in kinds.ravel()]}

    ax = axes(ax)
    _draw_edges(ax, graph, points)
    nodes = _draw_nodes(ax, points, edgecolors="0.2", **style)
    if values is not None and colorbar is not None:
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


def plot_supergraph(
    supergraph: "Supergraph | TreeUnion",
    *,
    threshold: float = 0.1,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a supergraph, with size and opacity for probability.

    Parameters
    ----------
    supergraph : Supergraph or TreeUnion
        A fitted model, such as one of a classifier's ``supergraphs_``.
    threshold : float, default=0.1
        Nodes and edges that occur less often than this are left out.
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
    shown = np.flatnonzero(supergraph.node_probability_ >= threshold)
    nodes = supergraph.node_probability_[shown]
    edges = supergraph.edge_probability_[np.ix_(shown, shown)]
    edges = edges * np.minimum.outer(nodes, nodes)
    graph = Graph(np.where(edges >= threshold, edges, 0))
    if (positions := getattr(supergraph, "position_mean_", None)) is not None:
        points = layout(graph, positions[shown])
    else:
        # Each node's likelier edges shape the picture; rare ones would crumple it.
        likelier = edges > 0.5 * edges.max(axis=1, initial=0, keepdims=True)
        points = layout(Graph(likelier))

    ax = axes(ax)
    _draw_edges(ax, graph, points, strength=True)
    size = 2 * _node_size(len(nodes)) * nodes
    opacity = 0.2 + 0.8 * nodes if len(nodes) else None
    _draw_nodes(ax, points, color="C0", edgecolors="0.2", s=size, alpha=opacity)
    return ax
