"""Checks of parameters, limits and optional dependencies."""

import math
from collections.abc import Collection
from importlib import import_module
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

RandomStateLike = int | np.random.RandomState | None

LARGEST_VALUE = 1e36  # It fits single precision, and its eighth power fits double.


def are_in_range(values: np.ndarray) -> bool:
    """Whether no value is NaN, or beyond `LARGEST_VALUE` on either side."""
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    return low >= -LARGEST_VALUE and high <= LARGEST_VALUE


def check_number(
    name: str,
    value: object,
    *,
    integer: bool = False,
    low: float = -math.inf,
    high: float = math.inf,
    exclusive: bool = False,
    also: Collection[object] = (),
) -> None:
    """Require a finite number from `low` to `high`, or one of the values in `also`.

    With `exclusive`, `low` itself is refused.
    """
    if (value is None or isinstance(value, str)) and value in also:
        return
    if (
        isinstance(value, Integral if integer else Real)
        and not isinstance(value, bool)
        and math.isfinite(number := float(value))
        and (low < number if exclusive else low <= number)
        and number <= high
    ):
        return
    bounds = [f" {'>' if exclusive else '>='} {low}"] if low > -math.inf else []
    bounds += [f" <= {high}"] if high < math.inf else []
    wanted = ("an integer" if integer else "a finite number") + " and".join(bounds)
    choices = " or ".join([wanted, *map(repr, also)])
    raise ValueError(f"{name} must be {choices}; got {value!r}.")


def check_option(name: str, value: object, options: Collection[object]) -> None:
    """Require one of `options`."""
    if not any(isinstance(value, type(o)) and value == o for o in options):
        choices = ", ".join(map(repr, options))
        raise ValueError(f"{name} must be one of {choices}; got {value!r}.")


def check_limit(subject: str, size: int, unit: str, name: str, limit: int) -> None:
    """Refuse a `subject` (say ``"X[3]"``) that is past the parameter `name`."""
    check_number(name, limit, integer=True, low=1)
    if size > limit:
        raise ValueError(
            f"{subject} has {size:,} {unit}, which is past the limit {name}={limit:,}. "
            f"Raise {name} if there is time and memory for it."
        )


def check_sample_weight(sample_weight: ArrayLike | None, n_samples: int) -> np.ndarray:
    """Return a weight for each sample; by default ones, as integers."""
    if sample_weight is None:
        return np.ones(n_samples, dtype=int)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_samples, sample_weight)
    weights: np.ndarray = check_array(
        sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight"
    )
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {n_samples} samples."
        )
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, nor all zero.")
    return weights


def require(module: str, extra: str) -> Any:
    """Import an optional module, or say how to install the extra that has it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, from skgraphembed's {extra!r} "
            f'extra. In a clone of skgraphembed, run: pip install ".[{extra}]"'
        ) from error
