"""Real networks, matched by their edges, beside a convex start followed by FAQ.

python -m benchmarks.networks [--quick] [--seed N] [cases] [large] [--files FILE ...]

The files are edge lists, which take the place of the protocol's cases.
"""

import argparse
import time
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks._common import print_table, process_megabytes
from benchmarks.matching_cases import (
    NETWORKS,
    edges_kept,
    network_pair,
    precision_and_recall,
)
from skgraphembed.matching import match

FILE_LEVELS = 10, 20  # The % of edges moved.


def ours(source, target):
    return match(source, target).index_pairs


def measure(method, source, target, truth):
    """The % of nodes right, the edges kept as a % of the true map's, and the time."""
    start = time.process_time()
    pairs = method(source, target)
    seconds = time.process_time() - start
    kept = edges_kept(source, target, pairs) / edges_kept(source, target, truth)
    return 100 * precision_and_recall(pairs, truth)[1], 100 * kept, seconds


def cases(options):
    # The peers' libraries would count towards the peak of `large`.
    from benchmarks.matching_peers import convex_faq

    chosen, rows = NETWORKS[3:4] if options.quick else NETWORKS, []
    chosen = list(product(options.files, FILE_LEVELS)) or chosen
    for name, level in chosen:
        pair = network_pair(name, level, options.seed)
        rows.append([*measure(ours, *pair), *measure(convex_faq, *pair)])
        rows[-1].append(rows[-1][5] / rows[-1][2])
    names = [*(f"{name}, {level}%" for name, level in chosen), "mean"]
    columns = ["% right", "% kept", "seconds"]
    print_table(
        "Networks",
        ["", *columns, *(f"peer's {column}" for column in columns), "times faster"],
        [
            [name, *row]
            for name, row in zip(names, [*rows, np.mean(rows, axis=0)], strict=True)
        ],
    )


def large(options):
    name = "arenas" if options.quick else "grqc"
    row = measure(ours, *network_pair(name, 10, options.seed))
    peak = process_megabytes()
    header = ["% right", "% kept", "seconds", "the process's peak, MB"]
    print_table(f"{name}, 10%", header, [[*row, peak]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["large", "cases"])
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--files", nargs="+", type=Path, default=[])
    arguments = parser.parse_args()
    ours(*network_pair("netscience", 10)[:2])  # Compiles the kernels.
    for part in arguments.parts:
        {"cases": cases, "large": large}[part](arguments)
