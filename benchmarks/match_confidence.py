"""Whether `match` knows when it has failed: its scores, and its confidence.

python -m benchmarks.match_confidence [--quick] [--seed N]
"""

import argparse
from functools import partial
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks._common import print_table
from benchmarks.matching_cases import (
    CORE,
    HOUSE,
    LEVELS,
    NETWORKS,
    are_right,
    bare_points,
    half_overlap,
    house_frames,
    house_pairs,
    network_pair,
    random_pairs,
    synthetic_pairs,
    willow_images,
)
from skgraphembed import Graph
from skgraphembed.datasets import make_graph_pair
from skgraphembed.matching import match

GOOD = 0.8  # A good match has this share of the true pairs.
N_BINS = 10


def uniform_points(n, d, rng):
    return Graph(positions=rng.rand(n, d))


def delaunay(n, rng):
    return make_graph_pair(n, random_state=rng)[0]


UNRELATED = {
    "uniform random graphs": [
        partial(nx.gnp_random_graph, n, p)
        for n, p in [(20, 0.2), (50, 0.05), (50, 0.3), (100, 0.1), (200, 0.02)]
    ],
    "preferential random graphs": [
        partial(nx.barabasi_albert_graph, n, k)
        for n, k in [(20, 2), (50, 1), (50, 3), (100, 2), (200, 4)]
    ],
    "uniform points": [
        partial(uniform_points, n, d)
        for n, d in [(10, 2), (20, 2), (50, 2), (100, 2), (30, 3)]
    ],
    "Delaunay edges": [partial(delaunay, n) for n in (20, 30, 50, 70, 100)],
}


def related(count, seed):
    """Pairs from each protocol, hard ones too."""
    seeds, damage = (
        range(seed, seed + count),
        [*product(LEVELS, [0]), *product([0], LEVELS)],
    )
    frames = house_frames()
    willow = [
        pair
        for images, n_outliers in product(willow_images().values(), [0, 10])
        for pair in random_pairs(images, 2 * count, n_outliers, seed)
    ]
    return {
        "core": [p for c in CORE for p in synthetic_pairs(50, *c, False, seeds)],
        **{
            name: [
                p for c in damage for p in synthetic_pairs(50, *c, placed, seeds[::3])
            ]
            for name, placed in [("study, edges", False), ("study, points", True)]
        },
        "House": [
            p for c in HOUSE.values() for p in house_pairs(frames, *c, count // 10 + 1)
        ],
        "Willow": bare_points(willow),
        "overlap": [half_overlap(2 + s % 2, s // 2 % 2, s) for s in seeds],
        "networks": [network_pair(*c, seed) for c in NETWORKS[: count // 2]],
    }


def outcomes(kind, pairs):
    """A row for each match, and one for each pair of nodes that it returns."""
    matches, nodes = [], []
    for source, target, truth in pairs:
        result = match(source, target)
        right = are_right(result.index_pairs, truth)
        matches.append([kind, result.score, sum(right) >= GOOD * len(truth) > 0])
        nodes += [[kind, *row] for row in zip(result.confidence, right, strict=True)]
    return (
        pd.DataFrame(matches, columns=["kind", "score", "good"]),
        pd.DataFrame(nodes, columns=["kind", "confidence", "right"]),
    )


def main(count, seed):
    rng = np.random.RandomState(seed)
    cases = related(count, seed)
    for kind, makers in UNRELATED.items():
        cases[kind] = [(make(rng), make(rng), []) for make in makers * count]
    results = [outcomes(*case) for case in cases.items()]
    matches, nodes = map(pd.concat, zip(*results, strict=True))

    judged = matches[matches.good | matches.kind.isin(UNRELATED)]
    groups = [*judged.groupby("kind", sort=False), ("all good", matches[matches.good])]
    print_table(
        "Good matches and unrelated pairs",
        ["", "matches", "% that score above 0"],
        [[kind, len(own), 100 * (own.score > 0).mean()] for kind, own in groups],
    )
    nodes["bin"] = (nodes.confidence * N_BINS).clip(upper=N_BINS - 1) // 1 / N_BINS
    nodes["gap"] = nodes.right - nodes.confidence
    pools = {
        "alone": ~nodes.kind.isin(UNRELATED),
        "and unrelated pairs": nodes.bin >= 0,
    }
    for name, pool in pools.items():
        print_table(
            f"Confidence: the protocols' cases, failures included, {name}",
            ["from", "pairs", "mean confidence", "share right"],
            [
                [low, len(own), own.confidence.mean(), own.right.mean()]
                for low, own in nodes[pool].groupby("bin")
            ],
        )
    gaps = nodes.groupby(["kind", "bin"]).gap.sum().abs().groupby("kind").sum()
    print_table(
        "Each kind alone",
        ["", "expected calibration error"],
        list((gaps / nodes.groupby("kind").size()).items()),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    main(2 if options.quick else 20, options.seed)
