"""The settings of a training run, and the rules behind "auto"."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from .._utils import check_number, check_option
from ._votes import VOTES


class Settings(NamedTuple):
    """The embedder's training parameters, with every "auto" resolved."""

    n_components: int
    a: float
    penalty: str
    solver: str
    init: str
    bandwidth: float
    temperature: float
    max_iter: int
    tol: float
    random_state: np.random.RandomState
    verbose: int


def check_parameters(embedder: Any) -> None:
    """Refuse any parameter of a `SubmersionEmbedder` that is out of its range."""
    for name in ("n_components", "max_train_nodes"):
        check_number(name, getattr(embedder, name), integer=True, low=1, also=["auto"])
    for name in ("bandwidth", "temperature"):
        check_number(
            name, getattr(embedder, name), low=0, exclusive=True, also=["auto"]
        )
    check_number("a", embedder.a, low=0)
    check_number("tol", embedder.tol, low=0)
    check_number("max_iter", embedder.max_iter, integer=True, low=0, also=["auto"])
    check_option("penalty", embedder.penalty, ("init", "l2", "l1"))
    check_option("vote", embedder.vote, VOTES)
    check_option("solver", embedder.solver, ("lbfgs", "lm"))
    check_option("init", embedder.init, ("shared", "per_class"))
    if not hasattr(embedder.features, "transform"):
        check_option("features", embedder.features, ("auto", "passthrough"))


def resolve_settings(embedder: Any, class_sizes: np.ndarray, width: int) -> Settings:
    """Fill in "auto" from the number of nodes in each class, and of columns."""
    n_classes = len(class_sizes)
    values = {name: getattr(embedder, name) for name in Settings._fields}
    if values["max_iter"] == "auto":
        values["max_iter"] = 30
    if values["n_components"] == "auto":
        values["n_components"] = min(max(20, min(n_classes - 1, width)), 128)
    # Classes that outnumber the columns overlap in every direction. They need fine
    # densities, and their posteriors are in no danger of saturating.
    room = min(width / n_classes, 1)
    if values["bandwidth"] == "auto":
        typical_size = 1 / np.mean(1 / class_sizes[class_sizes > 0])
        scott = typical_size ** (-1 / (width + 4))
        values["bandwidth"] = scott * room**0.5
    if values["temperature"] == "auto":
        values["temperature"] = max(values["n_components"] ** 0.5 * room, 1)
    # As Python floats, which leave float32 arithmetic in float32.
    values |= {name: float(values[name]) for name in ("a", "bandwidth", "temperature")}
    values["random_state"] = check_random_state(embedder.random_state or 0)
    return Settings(**values)
