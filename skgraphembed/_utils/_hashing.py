"""Hashing, and the colour refinement that is built on it.

Saved models hold these hashes, so a change to them is a change of format.
"""

import numpy as np

_INCREMENT = np.array(0x9E3779B97F4A7C15, np.uint64)
_FACTORS = [np.array(x, np.uint64) for x in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)]
_SHIFTS = [np.array(x, np.uint64) for x in (30, 27, 31)]


def splitmix(words: np.ndarray) -> np.ndarray:
    """Scramble 64-bit words one to one, as the SplitMix64 generator does."""
    words = words + _INCREMENT
    words ^= words >> _SHIFTS[0]
    words *= _FACTORS[0]
    words ^= words >> _SHIFTS[1]
    words *= _FACTORS[1]
    words ^= words >> _SHIFTS[2]
    return words


def refine_colors(
    colors: np.ndarray, receivers: np.ndarray, messages: np.ndarray
) -> np.ndarray:
    """Hash each node's colour with the messages it receives (Weisfeiler and Lehman)."""
    # A sum of scrambled messages ignores their order, and so needs no sorting.
    totals = colors.copy()
    np.add.at(totals, receivers, splitmix(messages))
    return splitmix(totals)
