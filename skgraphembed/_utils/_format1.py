"""Opening pickles of format 1, which name private modules and classes.

Nothing else knows that format, and this module imports nothing from the package.
"""

import sys
from collections import namedtuple
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

# The public classes, by the modules that format 1 expects them in.
PUBLIC_CLASSES = {
    "features._codebook": "Codebook",
    "features._fragments": "ContourFragments",
    "features._geometry": "DistanceHistogram NeighborDistances ShapeContext",
    "features._heat": "HeatKernelEmbedding",
    "features._image_histograms": "OrientationHistogram ProjectionHistogram",
    "features._neighborhood": "NeighborhoodFeatures",
    "features._subtrees": "SubtreeHistogram",
    "graph._graph": "Graph",
    "graph._schema": "Schema",
    "matching._result": "Matching",
    "preprocessing._contour": "ContourGraph",
    "preprocessing._converter": "GraphConverter",
    "preprocessing._keypoints": "KeypointGraph",
    "preprocessing._proximity": "ProximityGraph",
    "submersion._embedder": "SubmersionEmbedder",
    "submersion._neighbors": "SubmersionNeighbors",
    "supergraph._classifier": "SupergraphClassifier",
    "supergraph._mixture": "SupergraphMixture",
    "supergraph._outliers": "GraphOutlierDetector",
    "supergraph._supergraph": "Supergraph",
    "supergraph._trees": "TreeUnion TreeUnionMixture",
}
# The private tuples, with the name that format 2 gives each of their positions.
RECORDS = {
    "graph._records.Roles": (
        "features labels positions weight edge_labels edge_features ignored "
        "ignored_edges"
    ),
    "submersion._atlas.Atlas": (
        "ranges basis maps center origins tables prior bandwidth temperature background"
    ),
    "submersion._nodes.Nodes": "vectors graphs labels weights",
    "submersion._scaling.Ranges": "scale low high outer_low outer_high",
    "submersion._streaming.Memory": "nodes is_complete",
    "supergraph._calibration.Calibration": "moments n_empty weights biases n_scored",
    "supergraph._columns.Columns": "frequencies low high center scale varies guess",
    "supergraph._columns.Spread": "label_strength variance variance_strength",
    "supergraph._encoding.Encoding": (
        "schema nodes edges loop_shift registration correspondence n_fixed ids"
    ),
    "supergraph._model.Prior": "discount closure edge_strength nodes edges",
    "supergraph._statistics.Statistics": "totals node_sum pair_count edge_sum",
    "supergraph._tree_union.Background": "node_cost label_probability",
    "supergraph._tree_union.Union": "above node_count label_count n_trees",
    "supergraph._typicality.SizeTrend": "coefficients smallest largest",
    "supergraph._typicality.Typicality": (
        "score_trend score_spread edge_trend edge_spread"
    ),
}
_RENAMED_ATTRIBUTES = {
    "_atlas": "_model",
    "_calibration": "_calibrator",
    "_encoding": "_encoder",
}
# An embedder of format 1 has no fingerprint, and gives the shares of the vote.
_NEW_PARAMETERS = {"calibrate": True, "correspondence": "auto"}
_ABSENT_PARTS = dict.fromkeys(["fingerprint_", "_ridge", "_calibrator"])


class _FixedNodeFeatures:
    """Receives the attributes of the one private estimator."""


def register_old_paths(package: ModuleType) -> None:
    """Let pickle find what format 1 looks for in a package that has been imported."""
    stand_ins: dict[str, type] = {
        "submersion._fixed.FixedNodeFeatures": _FixedNodeFeatures
    }
    root, _, own = package.__name__.partition(".")
    for path, fields in RECORDS.items():
        if path.startswith(f"{own}."):
            stand_ins[path] = namedtuple("Record", fields)
    for module, names in PUBLIC_CLASSES.items():
        if module.startswith(f"{own}."):
            stand_ins |= {f"{module}.{n}": getattr(package, n) for n in names.split()}
    for path, stand_in in stand_ins.items():
        if path.startswith(f"{own}."):
            module, _, name = f"{root}.{path}".rpartition(".")
            home = sys.modules.setdefault(module, ModuleType(module))
            vars(home).setdefault(name, stand_in)


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    """Turn the state of an object in format 1 into that of format 2."""
    state = {_RENAMED_ATTRIBUTES.get(k, k): _plain(v) for k, v in state.items()}
    features = state.get("features_")
    if isinstance(features, BaseEstimator) and state["features"] == "auto":
        state["features_"] = getattr(features, "steps", features)
    if "label_categories" in state:  # a schema
        state |= {"roles": _roles(state), "count_labels": (), "literal_molecules": True}
    if "min_graphs" in state:  # a histogram of subtrees
        state["sparse_output"] = True
    if "max_keypoints" in state:  # Images were never shrunk.
        state["max_pixels"] = None
    if "mixtures_" in state:  # The supergraph classifier had no sample weights.
        state["_weight_units"] = np.ones(len(state["classes_"]))
    if "_encoder" in state:  # Every attribute guided a supergraph's search.
        state["_encoder"]["roughness"] = 0.0
        for part in "nodes", "edges":
            columns = state["_encoder"][part]
            columns["label_hurdle"] = np.zeros(len(columns["frequencies"]))
            columns["hurdle"], columns["floor"] = np.zeros((2, len(columns["guess"])))
            if "_prior" in state:
                spread = state["_prior"][part]
                spread["least_variance"] = np.zeros_like(spread["variance"])
                spread["relevance"] = np.ones_like(spread["variance"])
    if "_prior" in state or ("weights_" in state and "_encoder" not in state):
        state["_support"] = None  # Supergraphs and tree unions sampled without one.
    if "vote" in state:  # an embedder, fitted or not
        state |= _NEW_PARAMETERS | (_ABSENT_PARTS if "_model" in state else {})
    return state


def _roles(schema: dict[str, Any]) -> dict[str, Any] | None:
    """A schema's roles, which it lacked if the graphs had been read beforehand."""
    if (roles := schema["roles"]) and None not in roles.values():
        parts = {part: keys for part, keys in roles.items() if "ignored" not in part}
        return parts | ({} if schema["weighted"] else {"weight": ()})
    tags = schema["label_categories"][1:2]
    if len(schema["label_categories"]) != 3 or schema["n_features"] != 2:
        return None
    if not all(str(tag).startswith("CHI_") for tag in tags[0]):
        return None
    return {  # Molecules have more attributes now, so these must be told by name.
        "features": ("charge", "hydrogens"),
        "labels": ("aromatic", "chirality", "element"),
        "positions": ("pos",) if schema["n_dimensions"] else (),
        "weight": (),
        "edge_labels": ("bond", "stereo") if schema["has_edges"] else (),
        "edge_features": (),
    }


def _plain(value: Any) -> Any:
    if isinstance(value, _FixedNodeFeatures):
        return {name: part for name, part in vars(value).items() if name[-1] == "_"}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return {name: _plain(part) for name, part in value._asdict().items()}
    return value
