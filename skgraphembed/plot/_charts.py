"""Charts of embeddings and of fits."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted

from .._utils import check_option, check_target
from ._canvas import axes, in_plane, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_MARKERS = "os^Dv<>P"
_MAX_LEGEND_ENTRIES = 20


def _legend(ax: "Axes", handles: list[Any], names: Any) -> None:
    if 1 < len(handles) <= _MAX_LEGEND_ENTRIES:
        # Names are set afterwards, or those that start with "_" would be dropped.
        blanks = [""] * len(handles)
        legend = ax.legend(handles, blanks, loc="center left", bbox_to_anchor=(1, 0.5))
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(literal(name))


def plot_embedding(
    embedding: ArrayLike, y: ArrayLike | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Scatter the rows of an embedding, coloured by class.

    Parameters
    ----------
    embedding : array-like of shape (n_samples, n_components)
        The output of a ``transform``. More than two columns are shown by their first
        two principal components.
    y : array-like of shape (n_samples,), optional
        The class of each row.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skgraphembed import SubmersionEmbedder
    >>> from skgraphembed.plot import plot_embedding
    >>> X, y = load_iris(return_X_y=True)
    >>> ax = plot_embedding(SubmersionEmbedder().fit_transform(X, y), y)
    """
    table = check_array(embedding, input_name="embedding")
    points = in_plane(table)
    labels = np.zeros(len(points)) if y is None else check_target(y, len(points))
    classes = np.unique(labels)

    ax = axes(ax)
    groups = [
        ax.scatter(
            points[labels == label, 0],
            points[labels == label, 1],
            s=14,
            alpha=0.8,
            linewidths=0,
            color=f"C{i}",
            marker=_MARKERS[i // 10 % len(_MARKERS)],
        )
        for i, label in enumerate(classes)
    ]
    _legend(ax, groups, classes)
    name = "principal component" if table.shape[1] > 2 else "component"
    ax.set(xlabel=f"{name} 1", ylabel=f"{name} 2")
    return ax


def plot_history(
    estimator: BaseEstimator, quantity: str | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Chart how a fit went, iteration by iteration.

    Parameters
    ----------
    estimator : SubmersionEmbedder, Supergraph, SupergraphMixture or \
SupergraphClassifier
        A fitted model. Several supergraphs get a line each.
    quantity : str, optional
        "loss" for a `SubmersionEmbedder`. For supergraphs, a key of ``history_``:
        "description_length" (the default), "log_likelihood" or "entropy".
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skgraphembed import SubmersionEmbedder
    >>> from skgraphembed.plot import plot_history
    >>> plot_history(SubmersionEmbedder().fit(*load_iris(return_X_y=True))).get_ylabel()
    'loss'
    """
    check_is_fitted(estimator)
    if hasattr(estimator, "loss_curve_"):
        default, histories = "loss", [{"loss": estimator.loss_curve_}]
    else:
        models = getattr(estimator, "supergraphs_", [estimator])
        if not hasattr(models[0], "history_"):
            raise TypeError(
                f"A {type(estimator).__name__} has no history. Pass a "
                "SubmersionEmbedder or a supergraph model; of a Pipeline, pipeline[-1]."
            )
        default, histories = "description_length", [m.history_ for m in models]
    quantity = default if quantity is None else quantity
    check_option("quantity", quantity, list(histories[0]))

    ax = axes(ax)
    lines = [ax.plot(history[quantity], marker=".")[0] for history in histories]
    _legend(ax, lines, getattr(estimator, "classes_", range(len(lines))))
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="iteration", ylabel=quantity.replace("_", " "))
    return ax
