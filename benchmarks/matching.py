"""Graph matching beside pygmtools, SciPy and POT.

    python -m benchmarks.matching [--quick] [part ...]

core      edges only, on the core cases of the Pairs protocol
house     the CMU House landmarks
landmarks Willow's, or those of --table, alone and among outliers
overlap   point sets that share half of their points
study     deletion and noise, as in the submersion paper's figures 5 and 6, with plots
speed     time for one pair
large     2,000 nodes: accuracy, time and memory

Every method gets the same pairs. RRWM and IPFP hold an affinity matrix of n^4 entries,
so they stop at 100 nodes, and larger sizes have fewer pairs: the tables say how many.
"""

import argparse
import tracemalloc
from functools import partial
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from joblib import Memory

from benchmarks._common import data_path, print_table, timed
from benchmarks.matching_cases import (
    CORE,
    HOUSE,
    LEVELS,
    bare_points,
    half_overlap,
    house_frames,
    house_pairs,
    landmark_images,
    precision_and_recall,
    random_pairs,
    synthetic_pairs,
)
from benchmarks.matching_peers import PEERS, UPRIGHT_PEERS, run_peer
from skgraphembed import SubmersionEmbedder
from skgraphembed.datasets import make_graph_pair
from skgraphembed.features import DistanceHistogram
from skgraphembed.matching import match

OURS = ["auto", "graduated", "relaxation", "seriation", "svd", "nearest"]
KINDS = {"Delaunay edges only": False, "complete with positions": True}


def peers_for(n_nodes):
    return [name for name in PEERS if n_nodes <= 100 or name not in ("RRWM", "IPFP")]


def evaluate(method, pairs, options):
    """Mean precision and recall. Recall is the share of true pairs found: accuracy."""

    def find(source, target):
        if method not in OURS:
            return options.run_peer(method, source, target)
        return match(source, target, method=method).index_pairs

    return 100 * np.mean(
        [precision_and_recall(find(*pair), truth) for *pair, truth in pairs], axis=0
    )


def evaluate_submersion(pairs):
    """The paper's method: a class for each undamaged graph, on 10-bin histograms."""
    histograms = DistanceHistogram(n_bins=10)
    model = SubmersionEmbedder(features=histograms, random_state=0)
    model.fit([source for source, *_ in pairs], range(len(pairs)))
    found = [model.match(*pair[:2], label=k) for k, pair in enumerate(pairs)]
    return 100 * np.mean(
        [
            precision_and_recall(result.index_pairs, truth)[1]
            for result, (*_, truth) in zip(found, pairs, strict=True)
        ]
    )


def core(options):
    for n_nodes, n_pairs in ({50: 2} if options.quick else {50: 20, 100: 6}).items():
        cases = [synthetic_pairs(n_nodes, *c, False, range(n_pairs)) for c in CORE]
        rows = []
        for method in [*OURS, *PEERS]:
            accuracy = [evaluate(method, pairs, options)[1] for pairs in cases]
            rows.append([method, *accuracy, np.mean(accuracy)])
        print_table(
            f"Edges only, {n_nodes} nodes, {n_pairs} pairs a case: % of nodes right",
            ["method", *(f"{d:.0%} deleted, jitter {j}" for d, j in CORE), "mean"],
            rows,
        )


def house(options):
    frames, per_gap = house_frames(), 1 if options.quick else 6
    cases = [house_pairs(frames, *damage, per_gap) for damage in HOUSE.values()]
    print_table(
        f"CMU House, {len(cases[0])} pairs a case: precision / recall, %",
        ["method", *HOUSE],
        [
            [method]
            + ["{:.1f} / {:.1f}".format(*evaluate(method, c, options)) for c in cases]
            for method in [*OURS, *PEERS]
        ],
    )


def landmarks(options):
    n_pairs, rows = 4 if options.quick else 60, []
    objects = landmark_images(options.table or data_path("willow.csv"))
    for n_outliers in 0, 10:
        graphs = [random_pairs(x, n_pairs, n_outliers) for x in objects.values()]
        points = list(map(bare_points, graphs))
        for method in ["auto", "Delaunay", *UPRIGHT_PEERS, *["FGW"] * (not n_outliers)]:
            name, cases = ("auto", graphs) if method == "Delaunay" else (method, points)
            scores = [evaluate(name, pairs, options)[1] for pairs in cases]
            rows.append([n_outliers, method, *scores])
    print_table(
        f"{n_pairs} pairs of each object: % of landmarks right",
        ["outliers", "method", *objects],
        rows,
    )


def overlap(options):
    rows, seeds = [], range(2 if options.quick else 20)
    for d, shift in product([2, 3], [0, 1]):
        scores = [evaluate("auto", [half_overlap(d, shift, s)], options) for s in seeds]
        rows.append([d, bool(shift), *np.min(scores, axis=0)])
    print_table(
        f"Half-overlapping sets of 80 points: the worst of {len(seeds)} seeds, %",
        ["dimensions", "shifted", "precision", "recall"],
        rows,
    )


def study(options):
    sizes = {50: 2} if options.quick else {50: 6, 100: 2, 150: 2, 200: 2}
    for figure, damage in enumerate(["deletion", "jitter"]):
        _, axes = plt.subplots(
            2, len(sizes), figsize=(3.2 * len(sizes) + 1.5, 6), sharey=True,
            squeeze=False, layout="constrained",
        )  # fmt: skip
        for row, (kind, positions) in zip(axes, KINDS.items(), strict=True):
            for ax, (n_nodes, n_pairs) in zip(row, sizes.items(), strict=True):
                grid = [(level, 0.0)[:: 1 - 2 * figure] for level in LEVELS]
                cases = [
                    synthetic_pairs(n_nodes, *point, positions, range(n_pairs))
                    for point in grid
                ]
                curves = {
                    method: [evaluate(method, pairs, options)[1] for pairs in cases]
                    for method in [*OURS, *peers_for(n_nodes)]
                }
                if positions:
                    curves["submersion"] = list(map(evaluate_submersion, cases))
                print_table(
                    f"{kind}, {n_nodes} nodes, {n_pairs} pairs a point: % right",
                    [damage, *LEVELS],
                    [[method, *curve] for method, curve in curves.items()],
                )
                draw(ax, curves)
                ax.set(xlabel=damage)
                ax.set_title(f"{kind}, n = {n_nodes}", fontsize=10)
            row[0].set_ylabel("% of nodes right")
        plt.figlegend(*axes[1, 0].get_legend_handles_labels(), loc="outside right")
        plt.savefig(options.plots / f"matching_{damage}.png", dpi=80)


def draw(ax, curves):
    for method, curve in curves.items():
        index = [*OURS, *PEERS, "submersion"].index(method)
        ax.plot(
            LEVELS,
            curve,
            "--" if method in PEERS else "-",
            color=["black", *plt.cm.tab10.colors, "navy"][index],
            linewidth=1.2 if index else 2.5,
            label=method,
        )


def speed(options):
    methods, rows = [match, *(partial(run_peer, name) for name in PEERS)], []
    for n_nodes, n_pairs in ({50: 1} if options.quick else {50: 20, 100: 1}).items():
        for kind, positions in KINDS.items():
            pairs = [
                pair[:2]
                for case in CORE
                for pair in synthetic_pairs(n_nodes, *case, positions, range(n_pairs))
            ]
            match(*pairs[0])  # Compiling is timed apart, in benchmarks.speed.
            # They take turns on each pair, so that a slow spell hits all alike.
            times = [[timed(method, *p)[1] for method in methods] for p in pairs]
            ours, *peers = np.transpose(times)
            ratios = np.median(peers / ours, axis=1)
            rows.append([f"{kind}, {n_nodes}", 1000 * np.median(ours), *ratios])
    print_table(
        "Medians over the core cases: each peer's time over ours",
        ["graphs", "our ms", *PEERS],
        rows,
    )


def large(options):
    rows = []
    for positions, jitter in [(True, 0.0), (True, 0.1), (False, 0.0)]:
        *pair, truth = make_graph_pair(
            500 if options.quick else 2000,
            deletion=0.1,
            jitter=jitter,
            keep_positions=positions,
            random_state=0,
        )
        match(*make_graph_pair(deletion=0.1, keep_positions=positions)[:2])
        tracemalloc.start()
        result, seconds = timed(match, *pair)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        accuracy = 100 * precision_and_recall(result.index_pairs, truth)[1]
        rows.append([pair[0].n_nodes, positions, jitter, accuracy, seconds, peak])
    print_table(
        "Large Delaunay graphs, 10% deleted",
        ["nodes", "positions", "jitter", "% right", "seconds", "peak MB"],
        rows,
    )


PARTS = core, house, landmarks, overlap, study, speed, large


def main():
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--plots", type=Path, default=Path(), help="folder for plots")
    parser.add_argument("--table", help="CSV: object, image, landmark, x, y and any z")
    parser.add_argument("--cache", help="folder that keeps the peers' matchings")
    options = parser.parse_args()
    options.run_peer = Memory(options.cache, verbose=0).cache(run_peer)
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
