"""What every estimator shares: a stamped pickle and an all-or-nothing fit."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

FORMAT_VERSION = 1
_STAMP = "_skgraphembed_format"

Method = TypeVar("Method", bound=Callable[..., Any])


class Estimator(BaseEstimator):
    """An estimator whose samples are not table rows, and whose pickle is stamped."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), _STAMP: FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.pop(_STAMP)
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {version}, and this "
                f"release of skgraphembed reads formats up to {FORMAT_VERSION}. "
                "Upgrade skgraphembed to load it."
            )
        super().__setstate__(state)


def atomic(fit: Method) -> Method:
    """Put the estimator's attributes back if `fit` fails or is interrupted.

    The method must rebind fitted attributes, never change them in place.
    """

    @wraps(fit)
    def fit_or_restore(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = vars(self).copy()
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, fit_or_restore)
