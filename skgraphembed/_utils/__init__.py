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
    spread_nodes,
    trimmed_range,
)
from ._blas import borrow_blas_threads, one_blas_thread
from ._blending import blending
from ._checks import (
    LARGEST_VALUE,
    RandomStateLike,
    are_in_range,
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
from ._parallel import (
    CHUNK_BYTES,
    bounded_slices,
    chunk_slices,
    map_chunks,
    progress,
)
from ._persistence import FORMAT_VERSION, Persistent, State, publish

__all__ = [
    "CHUNK_BYTES",
    "FORMAT_VERSION",
    "LARGEST_VALUE",
    "ClassWeight",
    "Estimator",
    "Persistent",
    "RandomStateLike",
    "State",
    "Table",
    "are_in_range",
    "atomic",
    "blending",
    "borrow_blas_threads",
    "bounded_slices",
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
    "one_blas_thread",
    "one_hot",
    "progress",
    "publish",
    "rank_in_group",
    "refine_colors",
    "require",
    "rows_of_groups",
    "splitmix",
    "spread_nodes",
    "trimmed_range",
]
