"""Helpers that know nothing about graphs."""

from ._arrays import (
    Table,
    deal_folds,
    effective_weights,
    fair_quota,
    fair_sample,
    group_of_row,
    make_offsets,
    n_trimmed,
    one_hot,
    rank_in_group,
    rows_of_groups,
    trimmed_range,
)
from ._blending import blending
from ._checks import (
    RandomStateLike,
    check_limit,
    check_number,
    check_option,
    check_sample_weight,
    require,
)
from ._classes import ClassWeight, check_target, class_weights, encode_classes
from ._estimator import Estimator, atomic
from ._hashing import refine_colors, splitmix
from ._jit import jit
from ._logit import conditional_logit
from ._parallel import borrow_blas_threads, chunk_slices, map_chunks, progress
from ._persistence import FORMAT_VERSION, Persistent, State, publish

__all__ = [
    "FORMAT_VERSION",
    "ClassWeight",
    "Estimator",
    "Persistent",
    "RandomStateLike",
    "State",
    "Table",
    "atomic",
    "blending",
    "borrow_blas_threads",
    "check_limit",
    "check_number",
    "check_option",
    "check_sample_weight",
    "check_target",
    "chunk_slices",
    "class_weights",
    "conditional_logit",
    "deal_folds",
    "effective_weights",
    "encode_classes",
    "fair_quota",
    "fair_sample",
    "group_of_row",
    "jit",
    "make_offsets",
    "map_chunks",
    "n_trimmed",
    "one_hot",
    "progress",
    "publish",
    "rank_in_group",
    "refine_colors",
    "require",
    "rows_of_groups",
    "splitmix",
    "trimmed_range",
]
