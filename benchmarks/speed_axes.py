"""How time grows along each axis of the input, other than the number of graphs."""

import time
from functools import partial

import numpy as np

import skgraphembed as ours
from benchmarks._common import fit_and_use, permute, print_table
from skgraphembed import features

BASE = {"nodes": 24, "degree": 2, "features": 4, "labels": 4, "classes": 2}
GROWTH, OUTSIZED = 10, 40  # One graph then has 960 nodes, within every limit.
# With the number of graphs that each gets.
ESTIMATORS = [
    (ours.SubmersionEmbedder(), 400),
    (ours.SubmersionNeighbors(), 400),
    (ours.GraphRegressor(), 400),
    (features.GraphFingerprint(), 400),
    (features.NeighborhoodFeatures(), 400),
    (features.SubtreeHistogram(), 400),
    (features.HeatKernelEmbedding(), 400),
    (ours.Supergraph(random_state=0), 40),
    (ours.SupergraphClassifier(random_state=0), 40),
    (ours.SupergraphMixture(random_state=0), 20),
    (ours.GraphOutlierDetector(random_state=0), 20),
]


def noisy_copies(n_graphs, nodes, degree, features, labels, classes):
    """Random attributed graphs: a prototype for each class, with a tenth redrawn."""
    rng, y = np.random.default_rng(0), np.arange(n_graphs) % classes

    def draw():
        edges = np.triu(rng.random((nodes, nodes)) < degree / (nodes - 1), 1)
        return (
            edges,
            rng.integers(labels, size=nodes),
            rng.normal(size=(nodes, features)),
        )

    prototypes, X = [draw() for _ in range(classes)], []
    for label in y:
        edges, kinds, values = (
            np.where(rng.random(kept.shape) < 0.1, fresh, kept)
            for kept, fresh in zip(prototypes[label], draw(), strict=True)
        )
        values = values + rng.normal(scale=0.3, size=values.shape)
        graph = ours.Graph(edges | edges.T, labels=kinds, features=values)
        X.append(permute(graph, rng.permutation(nodes)))
    return X, y


def as_networkx(n_graphs, **shape):
    X, y = noisy_copies(n_graphs, **shape)
    return [graph.to_networkx() for graph in X], y


def peptides(n_graphs, nodes, classes, **_):
    """Chains of residues from RDKit, which have about eight atoms each."""
    from rdkit import Chem

    rng, y = np.random.default_rng(0), np.arange(n_graphs) % classes
    codes = list("ACDEFGHIKLMNPQRSTVWY")
    prototypes = rng.choice(codes, (classes, nodes // 8))[y]
    mutated = rng.random(prototypes.shape) < 0.2
    chains = np.where(mutated, rng.choice(codes, prototypes.shape), prototypes)
    return [Chem.MolFromSequence("".join(chain)) for chain in chains], y


def seconds(estimator, X, y):
    start = time.process_time()
    fit_and_use(estimator, X, y, X[: len(X) // 4])
    return time.process_time() - start


def axes(quick):
    makers = {"Graph": noisy_copies, "networkx": as_networkx, "RDKit": peptides}
    for name, make in makers.items():
        rows, grown = [], ["nodes", "classes"] if make is peptides else list(BASE)
        for estimator, n_graphs in ESTIMATORS[:1] if quick else ESTIMATORS:
            X, y = make(n_graphs, **BASE)
            # The first call compiles.
            base = min(seconds(estimator, X, y) for _ in range(2))
            sets = [make(n_graphs, **BASE | {a: GROWTH * BASE[a]}) for a in grown]
            (large,), _ = make(1, **BASE | {"nodes": OUTSIZED * BASE["nodes"]})
            sets.append(([*X[:-1], large], y))
            ratios = [seconds(estimator, *data) / base for data in sets]
            rows.append([type(estimator).__name__, base, *ratios])
        header = ["", "seconds", *grown, "one outsized"]
        print_table(
            f"From {name}: time after tenfold growth, over before", header, rows
        )


def blobs(n_rows, classes, width=50):
    rng, y = np.random.default_rng(0), np.arange(n_rows) % classes
    centers = rng.normal(scale=0.7, size=(classes, width))
    return centers[y] + rng.normal(size=(n_rows, width)), y


def classes(quick):
    """The embedder on ever more classes, of as many samples in all."""
    counts, n_samples = ((3, 12), 60) if quick else ((12, 100, 500), 3000)
    makers = {
        "graphs of 10 nodes": partial(noisy_copies, **BASE | {"nodes": 10}),
        "50 columns": blobs,
        "300 columns": partial(blobs, width=300),
    }
    rows, model = [], ours.SubmersionEmbedder()
    for name, make in makers.items():
        seconds(model, *make(60, classes=3))  # This compiles.
        times = [seconds(model, *make(n_samples, classes=count)) for count in counts]
        rows.append([name, *times, times[-1] / times[0]])
    header = ["", *counts, f"growth, of {counts[-1] / counts[0]:.0f} if linear"]
    print_table(f"Seconds for {n_samples} samples, by their classes", header, rows)
