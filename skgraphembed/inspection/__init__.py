"""Explanations of predictions."""

from ._importance import node_importance

__all__ = ["node_importance"]
