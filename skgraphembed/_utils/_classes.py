"""The targets of classifiers: their checks, their indices and their weights."""

from collections.abc import Hashable, Mapping

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

ClassWeight = Mapping[Hashable, float] | str | None


def check_target(y: ArrayLike | None, n_samples: int) -> np.ndarray:
    """Return `y` as a vector of class labels, one for each sample."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    labels: np.ndarray = column_or_1d(y, warn=True)
    if len(labels) != n_samples:
        raise ValueError(
            "X and y have inconsistent numbers of samples: "
            f"X has {n_samples} and y has {len(labels)}."
        )
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels


def encode_classes(
    y: np.ndarray, classes: ArrayLike | None, known: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and the index among them of each entry of `y`.

    They are those `known` from earlier batches, or else the `classes` that the caller
    named, or else those of `y`.
    """
    if known is None:
        known = np.unique(y if classes is None else classes)
    elif classes is not None and not np.array_equal(np.unique(classes), known):
        raise ValueError(f"classes is {np.unique(classes)}, but it was {known} before.")
    if unknown := sorted(set(y.tolist()) - set(known.tolist())):
        raise ValueError(
            f"y has the classes {unknown}, which are not among {known.tolist()}. "
            "Pass all of them as classes in the first call to partial_fit."
        )
    return known, np.searchsorted(known, y)


def class_weights(
    class_weight: ClassWeight, classes: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The weight of each class, at most 1; the classes have `counts` samples."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        least = counts[counts > 0].min()
        return np.asarray(least / np.maximum(counts, least))
    weights = compute_class_weight(class_weight, classes=classes, y=classes)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError(
            "class_weight must be finite, not negative and not all zero; "
            f"got {class_weight!r}."
        )
    return weights / weights.max()
