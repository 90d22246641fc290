"""Graphs of other libraries, read with a choice of attributes."""

from collections.abc import Sequence

from ..graph import Graph, Graphs, GraphTransformer, Roles, read_graphs

Choice = str | Sequence[str] | None


def chosen_roles(**choices: Choice) -> Roles:
    """Turn the attribute parameters of `GraphConverter` into `Roles`."""
    roles = {}
    for part, choice in choices.items():
        keys = [choice] if isinstance(choice, str) else [] if choice is None else choice
        if not isinstance(keys, list | tuple):
            raise ValueError(
                f"{part} must be 'auto', None, an attribute's name or a list of "
                f"names; got {choice!r}."
            )
        roles[part] = None if choice == "auto" else tuple(map(str, keys))
    return Roles(**roles)


class GraphConverter(GraphTransformer):
    """Read the graphs of other libraries, choosing among their attributes.

    Every estimator reads such graphs by itself, as ``GraphConverter()`` does. Put this
    step first to choose otherwise. Each parameter is an attribute's name, a list of
    names (whose columns are joined in that order), None for none, or "auto".

    Parameters
    ----------
    features : str, list of str or None, default="auto"
        Real node attributes. "auto" takes numbers and vectors.
    labels : str, list of str or None, default="auto"
        Categorical node attributes. "auto" takes ``label``, strings that are not
        names, booleans, enums, whole numbers with at most 64 distinct values, and the
        one-hot blocks of vectors. ``"x[2]"`` is a column of the vector ``x``, and
        ``"x[0:7]"`` a one-hot block.
    positions : str, list of str or None, default="auto"
        Coordinates. "auto" takes ``pos``.
    weight : str or None, default="auto"
        The edge weight, 1 where absent. "auto" takes ``weight``.
    edge_labels : str, list of str or None, default="auto"
        As `labels`, for edges.
    edge_features : str, list of str or None, default="auto"
        As `features`, for edges.

    Attributes
    ----------
    schema_ : Schema
        What the graphs carry; ``schema_.roles`` names the attributes of each part.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed.preprocessing import GraphConverter
    >>> road = nx.Graph()
    >>> road.add_nodes_from([("a", {"x": 0.0, "y": 1.0}), ("b", {"x": 3.0, "y": 5.0})])
    >>> road.add_edge("a", "b", km=5.0)
    >>> GraphConverter(positions=["x", "y"], weight="km").fit_transform([road])[0]
    Graph(2 nodes, 1 edges, positions)
    """

    def __init__(
        self,
        *,
        features: Choice = "auto",
        labels: Choice = "auto",
        positions: Choice = "auto",
        weight: Choice = "auto",
        edge_labels: Choice = "auto",
        edge_features: Choice = "auto",
    ) -> None:
        self.features = features
        self.labels = labels
        self.positions = positions
        self.weight = weight
        self.edge_labels = edge_labels
        self.edge_features = edge_features

    def _read(self, X: Graphs, *, reset: bool) -> list[Graph]:
        if not reset:
            return super()._read(X, reset=False)
        roles = chosen_roles(**self.get_params())
        graphs, self.schema_ = read_graphs(X, roles=roles)
        return graphs

    def _transform(self, samples: list[Graph]) -> list[Graph]:
        return samples
