"""A call of every public class and function, each beside a peer or a baseline."""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from grakel import kernels
from scipy import ndimage, sparse
from scipy.spatial import KDTree
from skimage import feature, measure
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import skgraphembed as ours
from benchmarks import matching_peers
from benchmarks._tu_peer import labelled
from benchmarks.preprocessing import library_histograms, library_triangulations
from skgraphembed import Graph, features, matching, preprocessing
from skgraphembed.datasets import make_graph_classes, make_graph_pair
from skgraphembed.inspection import node_importance


def point_graphs(n_graphs, n_nodes, n_classes=4):
    return make_graph_classes(
        n_graphs,
        n_classes=n_classes,
        n_nodes=n_nodes,
        keep_positions=True,
        random_state=7,
    )


def labelled_graphs(n_graphs, n_nodes):
    """Delaunay edges, with each node labelled by the quarter that it lies in."""
    X, y = point_graphs(n_graphs, n_nodes)
    return [Graph(g.adjacency, labels=(g.positions > 0.5) @ [1, 2]) for g in X], y


def blobs(n_images, size):
    """Smooth random shapes with some texture."""
    rng = np.random.default_rng(7)
    centre = np.hypot(*np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j])
    noise = ndimage.gaussian_filter(rng.normal(size=(n_images, size, size)), (0, 2, 2))
    return (centre + noise < 0.6) * (0.8 + noise)


def trees(n_trees, n_nodes):
    """Two random trees, each less a few of its last nodes."""
    rng = np.random.default_rng(7)
    parents = rng.integers(np.arange(1, n_nodes), size=(2, n_nodes - 1)).tolist()
    return ours.as_graphs(
        nx.Graph(zip(parents[i % 2], range(1, n_nodes - i % 5), strict=False))
        for i in range(n_trees)
    )


def _each(function, items):
    return lambda: [function(item) for item in items]


def _step(step, X):
    return partial(step.fit_transform, X)


def _subtree_svc():
    return make_pipeline(kernels.WeisfeilerLehman(n_iter=3), SVC(kernel="precomputed"))


def _readers(n_graphs, n_nodes):
    graphs, _ = labelled_graphs(n_graphs, n_nodes)
    networks = [graph.to_networkx() for graph in graphs]
    matrices = [graph.adjacency.toarray() for graph in graphs]
    edges = pd.concat(
        nx.to_pandas_edgelist(network).assign(graph=i)
        for i, network in enumerate(networks)
    )
    to_sparse = "networkx to sparse", _each(nx.to_scipy_sparse_array, networks)
    to_csr = "csr_array", _each(sparse.csr_array, matrices)
    yield "Graph", _each(Graph, matrices), *to_csr
    yield "as_graphs, arrays", partial(ours.as_graphs, matrices), *to_csr
    yield "as_graphs, networkx", partial(ours.as_graphs, networks), *to_sparse
    yield "GraphConverter", _step(preprocessing.GraphConverter(), networks), *to_sparse
    yield (
        "Graph.to_networkx",
        _each(Graph.to_networkx, graphs),
        "networkx from sparse",
        _each(nx.from_scipy_sparse_array, [graph.adjacency for graph in graphs]),
    )
    yield (
        "graphs_from_tables",
        partial(preprocessing.graphs_from_tables, None, edges, order=range(n_graphs)),
        "networkx from pandas",
        lambda: [
            nx.from_pandas_edgelist(t, edge_attr=True)
            for _, t in edges.groupby("graph")
        ],
    )


def _geometry(n_graphs, n_nodes):
    points = [graph.positions for graph in point_graphs(n_graphs, n_nodes)[0]]
    distances = "pdist and bincount", partial(library_histograms, points)
    triangles = "Delaunay", partial(library_triangulations, points)
    yield "make_graph_classes", partial(point_graphs, n_graphs, n_nodes), *triangles
    yield "ProximityGraph", _step(preprocessing.ProximityGraph(), points), *triangles
    yield "DistanceHistogram", _step(features.DistanceHistogram(), points), *distances
    yield "ShapeContext", _step(features.ShapeContext(), points), *distances
    yield (
        "NeighborDistances",
        _step(features.NeighborDistances(), points),
        "KDTree",
        _each(lambda p: KDTree(p).query(p, 6), points),
    )
    bags = features.DistanceHistogram().fit_transform(points)
    rows = np.vstack([bag.features for bag in bags])
    yield (
        "Codebook",
        _step(features.Codebook(50, random_state=0), bags),
        "KMeans",
        partial(KMeans(50, random_state=0).fit_predict, rows),
    )


def _images(n_images, size):
    images = blobs(n_images, size)
    hog = "skimage hog", _each(feature.hog, images)
    contours = "skimage find_contours", _each(measure.find_contours, images)
    yield "ContourGraph", _step(preprocessing.ContourGraph(), images), *contours
    yield "OrientationHistogram", _step(features.OrientationHistogram(), images), *hog
    yield "ProjectionHistogram", _step(features.ProjectionHistogram(), images), *hog
    outlines = preprocessing.ContourGraph().fit_transform(images)
    yield "ContourFragments", _step(features.ContourFragments(), outlines), *contours
    yield (
        "KeypointGraph",
        _step(preprocessing.KeypointGraph(), images[:4]),
        "skimage SIFT",
        _each(lambda image: feature.SIFT().detect_and_extract(image), images[:4]),
    )


def _structure(n_graphs, n_nodes):
    graphs, y = labelled_graphs(n_graphs, n_nodes)
    theirs = labelled(graphs)
    subtrees = "GraKeL WL", _step(kernels.WeisfeilerLehman(n_iter=3), theirs)
    yield "SubtreeHistogram", _step(features.SubtreeHistogram(), graphs), *subtrees
    yield (
        "NeighborhoodFeatures",
        _step(features.NeighborhoodFeatures(), graphs),
        *subtrees,
    )
    yield "GraphFingerprint", _step(features.GraphFingerprint(), graphs), *subtrees
    yield (
        "HeatKernelEmbedding",
        _step(features.HeatKernelEmbedding(), graphs),
        "eigh",
        _each(lambda graph: np.linalg.eigh(graph.adjacency.toarray()), graphs),
    )

    peer, name = _subtree_svc().fit(theirs, y), "GraKeL WL + SVC"
    fit_peer = name, partial(_subtree_svc().fit, theirs, y)
    model = ours.SubmersionEmbedder(random_state=0)
    yield "SubmersionEmbedder.fit", partial(model.fit, graphs, y), *fit_peer
    regressor = ours.GraphRegressor()
    yield "GraphRegressor.fit", partial(regressor.fit, graphs, y), *fit_peer
    yield (
        "GraphRegressor.predict",
        partial(regressor.predict, graphs),
        name,
        partial(peer.predict, theirs),
    )
    forms = {"Graph": graphs, "networkx": [graph.to_networkx() for graph in graphs]}
    for form, X in forms.items():
        for size, part in ("one", slice(1)), ("all", slice(None)):
            yield (
                f"SubmersionEmbedder.predict, {size}, {form}",
                partial(model.predict, X[part]),
                name,
                partial(peer.predict, theirs[part]),
            )
    search = GridSearchCV(model, {"a": [0.01, 1]}, cv=2)
    peer_search = GridSearchCV(_subtree_svc(), {"svc__C": [1, 10]}, cv=2)
    yield (
        "SubmersionEmbedder in GridSearchCV",
        partial(search.fit, graphs, y),
        name,
        partial(peer_search.fit, theirs, y),
    )
    neighbors = ours.SubmersionNeighbors(model).fit(graphs, y)
    yield (
        "SubmersionNeighbors.predict",
        partial(neighbors.predict, graphs),
        name,
        partial(peer.predict, theirs),
    )
    yield (
        "node_importance, one graph",
        partial(node_importance, model, graphs[:1]),
        "a predict for each node",
        _each(model.predict, [graphs[:1]] * graphs[0].n_nodes),
    )


def _alignments(n_graphs, n_nodes):
    fgw = matching_peers.fused_gromov_wasserstein
    for kind, keep in ("edges", False), ("positions", True):
        *pair, _ = make_graph_pair(
            n_nodes, deletion=0.1, keep_positions=keep, random_state=7
        )
        yield (
            f"match, {kind}",
            partial(matching.match, *pair),
            "POT FGW",
            partial(fgw, *pair),
        )
    for method in "graduated", "relaxation", "seriation", "svd", "nearest":
        call = partial(matching.match, *pair, method=method)
        yield f"match, {method}", call, "POT FGW", partial(fgw, *pair)

    X, y = point_graphs(n_graphs, n_nodes)
    all_pairs = (
        "POT FGW on each pair",
        lambda: [fgw(X[i], b) for i in range(8) for b in X[:i]],
    )
    yield "pairwise_distances", partial(matching.pairwise_distances, X[:8]), *all_pairs
    yield "median_graph", partial(matching.median_graph, X[:8]), *all_pairs

    def passes(graphs, n_models):
        """The cost of comparing each graph with each prototype once."""
        return "one POT FGW pass", _each(partial(fgw, X[0]), list(graphs) * n_models)

    one = X[y == 0]
    model = ours.Supergraph(random_state=0)
    yield "Supergraph.fit", partial(model.fit, one), *passes(one, 1)
    for method in "score_samples", "align", "transform":
        yield (
            f"Supergraph.{method}",
            partial(getattr(model, method), one),
            *passes(one, 1),
        )
    yield (
        "Supergraph.sample",
        partial(model.sample, len(one)),
        "make_graph_classes",
        partial(point_graphs, len(one), n_nodes),
    )
    detector = ours.GraphOutlierDetector(random_state=0)
    yield "GraphOutlierDetector.fit", partial(detector.fit, one), *passes(one, 1)
    mixture = ours.SupergraphMixture(4, random_state=0)
    yield "SupergraphMixture.fit", partial(mixture.fit, X), *passes(X, 4)
    classifier = ours.SupergraphClassifier(random_state=0)
    yield "SupergraphClassifier.fit", partial(classifier.fit, X, y), *passes(X, 4)
    networks = [graph.to_networkx() for graph in X]
    for name, batch in ("one", X[:1]), ("all", X), ("all, networkx", networks):
        call = partial(classifier.predict, batch)
        yield f"SupergraphClassifier.predict, {name}", call, *passes(X[: len(batch)], 4)

    forest = trees(n_graphs // 2, min(n_nodes, 40))
    yield (
        "TreeUnionMixture.fit",
        partial(ours.TreeUnionMixture(2, random_state=0).fit, forest),
        "one POT FGW pass",
        _each(partial(fgw, forest[0]), list(forest) * 2),
    )


def cases(large):
    """Yield (feature, our call, the baseline's name, its call), to be run in order."""
    n_graphs, n_nodes = (1000, 100) if large else (100, 20)
    yield from _readers(n_graphs, n_nodes)
    yield from _geometry(n_graphs, n_nodes)
    yield from _images(*((100, 256) if large else (100, 48)))
    yield from _structure(n_graphs, n_nodes)
    yield from _alignments(80, n_nodes)
