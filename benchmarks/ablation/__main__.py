"""Switch off each heuristic in turn, and compare with the defaults trial by trial.

python -m benchmarks.ablation [--quick] [--seed N] [--all] [--only WORD ...] [AREA ...]
"""

import argparse
import time
import warnings
from importlib import import_module
from unittest.mock import patch

import numpy as np
from tqdm import tqdm

from benchmarks._common import print_table

AREAS = ["matching", "supergraphs", "submersions"]
STANDARD_ERRORS = 2  # A change within so many is noise.


def run(trials):
    """Each trial's score in points, and the processor time of them all."""
    start = time.process_time()
    scores = np.array([100.0 * trial() for trial in trials])
    return scores, time.process_time() - start


def compare(scores, defaults):
    """The mean change and its standard error, as text, and whether it is no noise."""
    change = scores - defaults
    error = change.std(ddof=1) / np.sqrt(len(change))
    text = f"{change.mean():+.1f} ± {error:.1f}"
    return text, abs(change.mean()) > STANDARD_ERRORS * error + 0.05


def ablate(area, arguments):
    module = import_module(f"benchmarks.ablation.{area}")
    cut = slice(2 if arguments.quick else None)
    words = arguments.only or [""]
    switches = {k: x for k, x in module.SWITCHES.items() if any(w in k for w in words)}
    needed = {kind for kinds, *_ in switches.values() for kind in kinds}
    data = {
        k: list(make(arguments.seed))[cut]
        for k, make in module.DATA.items()
        if k in needed
    }
    for trials in data.values():
        trials[0]()  # Compiles the kernels.
    defaults = {kind: run(trials) for kind, trials in data.items()}
    rows = [
        [kind, len(x), x.mean(), seconds] for kind, (x, seconds) in defaults.items()
    ]
    print_table(f"{area}, defaults", ["data", "trials", "score", "seconds"], rows)

    rows = []
    for name, (kinds, *switch) in tqdm(switches.items(), area, disable=None):
        with patch.object(*switch):
            results = {kind: run(data[kind]) for kind in kinds}
        pooled = [
            np.hstack([each[k][0] for k in kinds]) for each in (results, defaults)
        ]
        tests = {k: compare(results[k][0], defaults[k][0]) for k in kinds}
        changes = [
            f"{k} {text}" for k, (text, real) in tests.items() if real or arguments.all
        ]
        ratios = [seconds / defaults[kind][1] for kind, (_, seconds) in results.items()]
        span = f"{min(ratios):.2f} to {max(ratios):.2f}"
        rows.append([name, compare(*pooled)[0], "; ".join(changes) or "none", span])
    header = ["without", "all trials", "changes beyond noise", "relative time"]
    print_table(area, header, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {AREAS}; by default all")
    parser.add_argument("--quick", action="store_true", help="two trials of each kind")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--all", action="store_true", help="show noise too")
    parser.add_argument("--only", nargs="*", help="words in the switches' names")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for area in arguments.areas or AREAS:
        ablate(area, arguments)
