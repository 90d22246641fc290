"""Choose each tuned number in turn: the value with the best mean score wins.

python -m benchmarks.tuning [--quick] [--only NAME ...] AREA ...

The numbers still to come have their values from the source, which get no other favour.
"""

import argparse
import warnings
from importlib import import_module

import numpy as np

from benchmarks._common import print_table
from benchmarks.ablation.__main__ import compare, run

AREAS = ["networks", "points", "confidence", "clusters"]
FIRST_SEED = 5000  # Clear of the benchmarks' seeds.


def tune(area, arguments):
    plan = import_module(f"benchmarks.tuning.{area}")
    cut = slice(1 if arguments.quick else None)
    trials = [x for make in plan.DATA.values() for x in list(make(FIRST_SEED))[cut]]
    best, rows = run(trials)[0], []
    for (module, name), values in plan.GRID.items():
        if arguments.only and name not in arguments.only:
            continue
        present, scores = getattr(module, name), {}
        for value in values:
            setattr(module, name, value)
            scores[value] = best if value == present else run(trials)[0]
        chosen = max(values, key=lambda value: np.mean(scores[value]))
        setattr(module, name, chosen)
        best = scores.pop(chosen)
        others = [f"{value}: {compare(x, best)[0]}" for value, x in scores.items()]
        rows.append([name, str(present), str(chosen), best.mean(), "; ".join(others)])
        print(*rows[-1], flush=True)
    header = ["", "in the source", "chosen", "score", "the others"]
    print_table(f"{area}, {len(trials)} trials", header, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="+", choices=AREAS)
    parser.add_argument("--quick", action="store_true", help="one trial of each kind")
    parser.add_argument("--only", nargs="*", help="the names to choose")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for area in arguments.areas:
        tune(area, arguments)
