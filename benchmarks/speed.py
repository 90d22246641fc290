"""Time and memory of every feature: python -m benchmarks.speed [--quick] [PART ...]

Kernels are compiled before anything is timed, except in the part "startup".
"""

import argparse
import warnings

from benchmarks import speed_axes, speed_features, speed_limits, speed_system
from benchmarks._common import peak_megabytes, print_table, timed


def features(quick):
    for large in [False] if quick else [False, True]:
        rows = []
        for name, call, baseline, baseline_call in speed_features.cases(large):
            if not large:
                call()
            ours, theirs = (
                timed(f, repeat=1 if large else 3)[1] for f in (call, baseline_call)
            )
            rows.append(
                [name, 1000 * ours, peak_megabytes(call), baseline, theirs / ours]
            )
        header = ["feature", "ms", "peak MB", "baseline", "its time / ours"]
        print_table(f"{'Large' if large else 'Small'} inputs", header, rows)


PARTS = {
    "features": features,
    "growth": speed_system.growth,
    "axes": speed_axes.axes,
    "classes": speed_axes.classes,
    "limits": speed_limits.limits,
    "volume": speed_system.volume,
    "workers": speed_system.workers,
    "startup": speed_system.startup,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--quick", action="store_true", help="smaller inputs")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in options.parts or PARTS:
        PARTS[part](options.quick)
