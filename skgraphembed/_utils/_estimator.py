"""What every estimator shares: its tags, its pickle and an all-or-nothing fit."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from ._blas import one_blas_thread
from ._persistence import Persistent


class Estimator(Persistent, BaseEstimator):
    """An estimator whose samples are not table rows."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def atomic[Method: Callable[..., Any]](fit: Method) -> Method:
    """Put the estimator's attributes back if `fit` fails or is interrupted.

    The method must rebind fitted attributes, never change them in place. It runs with
    one BLAS thread.
    """

    @wraps(fit)
    def fit_or_restore(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = vars(self).copy()
        try:
            with one_blas_thread():
                return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, fit_or_restore)
