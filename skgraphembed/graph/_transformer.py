"""The base of the steps that return graphs."""

from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._utils import Estimator, atomic, check_option, one_blas_thread
from ._graph import Graph, object_array
from ._read import Dense, read_graphs
from ._types import Graphs


class GraphTransformer(TransformerMixin, Estimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A step that returns graphs.

    A subclass defines `_transform`, and `_fit` if it has parameters to check or
    something to learn. `_dense` says what a dense sample is; a step whose samples are
    not graphs overrides `_read` instead.
    """

    _dense: ClassVar[Dense] = "adjacency"

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(auto_wrap_output_keys=None, **kwargs)

    def _read(self, X: Graphs, *, reset: bool) -> list[Any]:
        if reset:
            graphs, self.schema_ = read_graphs(X, dense=self._dense)
            return graphs
        return read_graphs(X, schema=self.schema_)[0]

    def _fit(self, samples: list[Any]) -> None:
        """Check the parameters, and learn from the samples."""

    def _transform(self, samples: list[Any]) -> Iterable[Graph]:
        raise NotImplementedError

    def _output(self, graphs: Iterable[Graph], X: Any) -> Any:
        """An array; or for pandas output a frame, to hand the index of `X` on."""
        array = object_array(graphs)
        own = getattr(self, "_sklearn_output_config", {})
        wanted = own.get("transform", get_config()["transform_output"])
        if wanted != "pandas" or not hasattr(X, "iloc"):
            return array
        from pandas import DataFrame

        return DataFrame(array, X.index, self.get_feature_names_out())

    @atomic
    def fit(self, X: Graphs, y: ArrayLike | None = None) -> Self:
        """Learn what the step needs from the training samples.

        Parameters
        ----------
        X : iterable
            The samples.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted step.
        """
        self._fit(self._read(X, reset=True))
        return self

    @one_blas_thread()
    def transform(self, X: Graphs) -> np.ndarray:
        """Make a graph of each sample.

        Parameters
        ----------
        X : iterable
            The samples.

        Returns
        -------
        ndarray of Graph, of shape (n_samples,)
            New graphs; the input is not changed.
        """
        check_is_fitted(self)
        return self._output(self._transform(self._read(X, reset=False)), X)

    @atomic
    def fit_transform(self, X: Graphs, y: ArrayLike | None = None) -> np.ndarray:
        """Fit, and make a graph of each sample, reading the samples once.

        Parameters
        ----------
        X : iterable
            The samples.
        y : None
            Ignored.

        Returns
        -------
        ndarray of Graph, of shape (n_samples,)
            The same as ``fit(X).transform(X)``.
        """
        samples = self._read(X, reset=True)
        self._fit(samples)
        return self._output(self._transform(samples), X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Say whether the index of pandas input is handed on to the next step.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            With "pandas", a Series or data frame gives a frame with its index and the
            one column "graph". Anything else gives an array.

        Returns
        -------
        self : object
            This step.
        """
        check_option("transform", transform, (None, "default", "pandas", "polars"))
        if transform is not None:  # scikit-learn's clone copies this attribute.
            self._sklearn_output_config = {"transform": transform}
        return self

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """Name the output, so that a whole Pipeline can name its columns.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            The one name "graph".
        """
        return np.array(["graph"], dtype=object)
