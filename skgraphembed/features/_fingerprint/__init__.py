"""`GraphFingerprint`, and what the estimators that regress on it need to know."""

from ._chunk import Chunk
from ._transformer import ADDITIVE_VIEWS, SCALED_VIEWS, GraphFingerprint

__all__ = ["ADDITIVE_VIEWS", "SCALED_VIEWS", "Chunk", "GraphFingerprint"]
