"""Time against GraKeL on TU sets: whole jobs, reading, and one prediction."""

import tempfile
import zipfile
from contextlib import chdir

import networkx as nx
from grakel import graph_from_networkx, kernels
from grakel.datasets.base import read_data
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from skgraphembed import SubmersionEmbedder, SupergraphClassifier, as_graphs
from skgraphembed.datasets import load_tu
from skgraphembed.features import SubtreeHistogram

from ._common import data_path, print_table, timed
from ._tu_peer import OUTER, labelled, load


def labelled_networkx(graph):
    """Only what GraKeL's kernels can use: the edges and the node labels."""
    result = nx.from_scipy_sparse_array(graph.adjacency)
    nx.set_node_attributes(
        result, dict(enumerate(graph.labels[:, 0].tolist())), "label"
    )
    for *_, attributes in result.edges(data=True):
        attributes.clear()
    return result


def whole_job(name, kernel, C, histogram):
    """From networkx graphs to cross-validated predictions, with the same kernel."""
    graphs, y = load(name)
    X = [labelled_networkx(graph) for graph in graphs]

    def grakel():
        gram = kernel.fit_transform(list(graph_from_networkx(X, "label")))
        return cross_val_predict(SVC(C=C, kernel="precomputed"), gram, y, cv=OUTER)

    svc = LinearSVC(C=C / 2, tol=0.1, random_state=0)
    pipeline = make_pipeline(histogram, svc)
    jobs = {
        f"GraKeL {type(kernel).__name__}, one Gram matrix": grakel,
        "SubtreeHistogram + SubmersionEmbedder, one table": lambda: cross_val_predict(
            SubmersionEmbedder(), histogram.fit_transform(X), y, cv=OUTER
        ),
        "SubtreeHistogram + LinearSVC, one table": lambda: cross_val_predict(
            svc, histogram.fit_transform(X), y, cv=OUTER
        ),
        "SubtreeHistogram + LinearSVC, refitted in each fold": lambda: (
            cross_val_predict(pipeline, as_graphs(X), y, cv=OUTER)
        ),
    }
    results = {job: timed(function) for job, function in jobs.items()}
    peer_time = next(iter(results.values()))[1]
    print_table(
        f"{name}: networkx graphs to 10-fold predictions",
        ["method", "accuracy (%)", "seconds", "times faster"],
        [
            [job, 100 * (predicted == y).mean(), seconds, peer_time / seconds]
            for job, (predicted, seconds) in results.items()
        ],
    )


def reading(names):
    rows = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            with zipfile.ZipFile(data_path("tu", f"{name}.zip")) as archive:
                archive.extractall()
            # GraKeL reads node labels or attributes, where load_tu reads both.
            theirs = timed(read_data, name, prefer_attr_nodes=True, repeat=3)[1]
            ours = timed(load_tu, name, repeat=3)[1]
        rows.append([name, 1e3 * theirs, 1e3 * ours, theirs / ours])
    header = ["set", "GraKeL (ms)", "load_tu (ms)", "times faster"]
    print_table("Reading a folder of TU files", header, rows)


def one_prediction():
    graphs, y = load("MUTAG")

    def milliseconds(model, X):
        model.fit(X, y)
        times = [timed(model.predict, [x], repeat=5)[1] for x in X[::10]]
        return 1e3 * sum(times) / len(times)

    kernel = kernels.WeisfeilerLehman(n_iter=5, normalize=True)
    peer = make_pipeline(kernel, SVC(kernel="precomputed"))
    peer_time = milliseconds(peer, labelled(graphs))
    rows = [["GraKeL WL + SVC", "its own lists", peer_time, 1]]
    inputs = {"Graph": graphs, "networkx": [graph.to_networkx() for graph in graphs]}
    for name, model in {
        "SubmersionEmbedder": SubmersionEmbedder(random_state=0),
        "SupergraphClassifier": SupergraphClassifier(random_state=0),
        "SubtreeHistogram + LinearSVC": make_pipeline(
            SubtreeHistogram(5, normalize=True), LinearSVC()
        ),
    }.items():
        for form, X in inputs.items():
            time = milliseconds(model, X)
            rows.append([name, form, time, peer_time / time])
    header = ["model", "input", "ms", "times faster"]
    print_table("Predicting one MUTAG graph", header, rows)


def print_timings(quick):
    reading(
        ["MUTAG"] if quick else ["MUTAG", "PROTEINS", "ENZYMES", "NCI1", "IMDB-BINARY"]
    )
    one_prediction()
    whole_job(
        "MUTAG" if quick else "NCI1",
        kernels.WeisfeilerLehman(n_iter=5, normalize=True),
        10,
        SubtreeHistogram(5, normalize=True),
    )
    whole_job(
        "MUTAG" if quick else "PROTEINS",
        kernels.WeisfeilerLehmanOptimalAssignment(n_iter=3, normalize=True),
        1,
        SubtreeHistogram(3, encoding="unary", normalize=True),
    )
