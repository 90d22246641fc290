"""scikit-learn's handwritten digits, as graphs."""

import numpy as np

from .._utils import check_number
from ..graph import object_array, unpack
from ._files import Dataset, deliver

_MAX_GREY = 16
_MIN_INK = 0.75


def load_digit_graphs(*, n_class: int = 10, return_X_y: bool = False) -> Dataset:
    """Load scikit-learn's 1,797 handwritten digits as small graphs, offline.

    Each 8 x 8 image is cut into cells of 2 x 2 pixels. A cell with ink is a node, and
    an edge joins two that share a side. A node's position is its ink's centre, with y
    pointing up. Its 34 features are the pixels, from 0 to 1, of the two rows and the
    two columns that cross there, and then that position again: estimators that see
    positions only through distances could not otherwise tell up from down.

    The images are by Alpaydin and Kaynak, from the UCI repository.

    Parameters
    ----------
    n_class : int, default=10
        Keep the digits below this number.
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.

    Returns
    -------
    Bunch
        ``data``, an object array of :class:`~skgraphembed.Graph`; ``target``, the
        digits; and ``images``, of shape (n_graphs, 8, 8).

    Examples
    --------
    >>> from skgraphembed.datasets import load_digit_graphs
    >>> X, y = load_digit_graphs(return_X_y=True)
    >>> len(X), X[7], y[7].item()
    (1797, Graph(... nodes, ... edges, features, positions), 7)
    """
    from sklearn.datasets import load_digits

    check_number("n_class", n_class, integer=True, low=1, high=10)
    digits = load_digits(n_class=n_class)
    images = digits.images / _MAX_GREY
    cells = images.reshape(-1, 4, 2, 4, 2).swapaxes(2, 3)
    inked = cells.sum(axis=(3, 4)) >= _MIN_INK
    image, row, column = np.nonzero(inked)
    rows = images.reshape(-1, 4, 16)[image, row]
    columns = images.swapaxes(1, 2).reshape(-1, 4, 16)[image, column]

    cells = cells[inked]
    ink = cells.sum(axis=(1, 2))
    x = 2 * column + cells[:, :, 1].sum(axis=1) / ink
    y = 7 - (2 * row + cells[:, 1].sum(axis=1) / ink)
    positions = np.column_stack([x, y])

    node = inked.cumsum().reshape(inked.shape) - 1
    across, down = inked[..., :-1] & inked[..., 1:], inked[:, :-1] & inked[:, 1:]
    graphs = unpack(
        np.concatenate([[0], inked.sum(axis=(1, 2)).cumsum()]),
        np.concatenate([node[..., :-1][across], node[:, :-1][down]]),
        np.concatenate([node[..., 1:][across], node[:, 1:][down]]),
        features=np.column_stack([rows, columns, positions]),
        positions=positions,
    )
    return deliver(
        return_X_y, object_array(graphs), digits.target, images=digits.images
    )
