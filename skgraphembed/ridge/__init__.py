"""Ridge regression on the views of a fingerprint.

Only `GraphRegressor` is public. The other names serve `SubmersionEmbedder`.
"""

from .._utils import publish
from ._fingerprints import CORRESPONDENCES, start_fingerprint
from ._regressor import GraphRegressor
from ._ridge import Fit, Ridge, Rows, fit_ridge

__all__ = [
    "CORRESPONDENCES",
    "Fit",
    "GraphRegressor",
    "Ridge",
    "Rows",
    "fit_ridge",
    "start_fingerprint",
]

publish(__name__, top_level=["GraphRegressor"])
