"""Helpers that know nothing about graphs."""

from ._checks import check_limit, check_number, check_option, check_target, require
from ._estimator import Estimator, atomic
from ._jit import jit
from ._parallel import borrow_blas_threads, chunk_slices, map_chunks, progress
from ._persistence import FORMAT_VERSION, Persistent, State, publish

__all__ = [
    "FORMAT_VERSION",
    "Estimator",
    "Persistent",
    "State",
    "atomic",
    "borrow_blas_threads",
    "check_limit",
    "check_number",
    "check_option",
    "check_target",
    "chunk_slices",
    "jit",
    "map_chunks",
    "progress",
    "publish",
    "require",
]
