"""Models saved in every format so far still give the outputs stored with them."""

import copy
import io
import pickle
from importlib import import_module

import joblib
import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import make_pipeline

from skgraphembed import SubmersionEmbedder, as_graphs
from skgraphembed._utils import FORMAT_VERSION, _format1
from skgraphembed.features import DistanceHistogram
from skgraphembed.graph import Schema, read_graphs
from tests.contract.registry import assert_same, make, outputs, samples
from tests.contract.stored import MODELS, NEW_MOLECULES, SAVED, fixed_nodes, molecules
from tests.contract.test_safety import run_python
from tests.supergraph.test_trees import best_log_likelihood
from tests.test_package import OBJECTS


def stored(pattern="*"):
    paths = sorted(SAVED.glob(f"*/{pattern}.joblib"))
    paths = [x for x in paths if x.stem != "MoleculeGraph" or x.stem in MODELS]
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}-{path.stem}"
    )


# Format 1 kept a Pipeline for point sets, which notes the release of scikit-learn.
pytestmark = pytest.mark.filterwarnings(
    "error", "ignore:Trying to unpickle estimator Pipeline"
)


OLD_TREES = SAVED / "format-1" / "TreeUnionMixture.joblib"


def load(path):
    """A model, new samples and their outputs, with the one known error put right.

    The search of 0.1.0 missed the best map of a tree, which brute force finds.
    """
    model, X, expected = joblib.load(path)
    if path == OLD_TREES:
        fits = [best_log_likelihood(union, X[0]) for union in model.supergraphs_]
        score = logsumexp(fits, b=model.weights_)
        assert score > expected[0][-1]
        expected[0][-1] = score
    return model, X, expected


@stored()
def test_a_stored_model_gives_its_stored_outputs(path):
    model, X, expected = load(path)
    assert_same(outputs(model, X), expected, 1e-4)


@stored("*-rdkit")
def test_a_model_of_molecules_reads_new_ones_as_it_did(path):
    pytest.importorskip("rdkit")
    model, _, expected = joblib.load(path)
    assert_same(outputs(model, molecules(NEW_MOLECULES)), expected, 1e-4)


def test_format_1_reads_molecules_as_they_are_written():
    chem = pytest.importorskip("rdkit.Chem")
    old = joblib.load(SAVED / "format-1" / "SubtreeHistogram-rdkit.joblib")[0]
    (graph,), _ = read_graphs(molecules(["C[C@H](O)CC"]), schema=old.schema_)
    assert graph.labels[1].tolist() == [False, "CHI_TETRAHEDRAL_CCW", "C"]
    with pytest.warns(UserWarning, match="TETRAHEDRAL_CW"):  # It saw only the other.
        (graph,), _ = read_graphs(molecules(["O[C@@H](C)CC"]), schema=old.schema_)
    assert graph.labels[1].tolist() == [False, "CHI_TETRAHEDRAL_CW", "C"]
    with pytest.warns(UserWarning, match="'H'"):
        graphs, _ = read_graphs([chem.AddHs(*molecules(["CO"]))], schema=old.schema_)
    assert graphs[0].n_nodes == 6


def test_format_1_knows_molecules_that_were_read_before_the_fit():
    pytest.importorskip("rdkit")
    model, _, expected = joblib.load(
        SAVED / "format-1" / "SubtreeHistogram-rdkit.joblib"
    )
    schema = object.__new__(Schema)
    schema.__setstate__(vars(model.schema_) | {"roles": None})
    assert schema == model.schema_
    assert_same(outputs(model, as_graphs(molecules(NEW_MOLECULES))), expected)


def test_every_model_is_stored_in_the_current_format():
    stems = {path.stem for path in (SAVED / f"format-{FORMAT_VERSION}").iterdir()}
    assert stems == {*MODELS, "MoleculeGraph"}  # which needs RDKit


def outline(value):
    """The classes and attribute names of all that an object holds."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value), outline(value._asdict())
    if isinstance(value, dict):
        # What the training graphs obeyed is None in format 1, which did not note it.
        return {name: name == "_support" or outline(x) for name, x in value.items()}
    if isinstance(value, list):
        return [outline(part) for part in value[:1]]
    if isinstance(value, BaseEstimator) or type(value) in OBJECTS.values():
        return type(value), outline(vars(value))
    return np.ndim(value) if isinstance(value, np.ndarray) else None


# Its embedders have these too, but with other node vectors and without a fingerprint.
FILLED_OTHERWISE_IN_FORMAT_1 = (
    "features_",
    "fingerprint_",
    "_ridge",
    "_calibrator",
    "_memory",
)


@stored()
def test_a_stored_model_has_all_that_a_fresh_one_has(path):
    if path.stem.endswith("rdkit"):
        pytest.importorskip("rdkit")
    old, new = joblib.load(path)[0], MODELS[path.stem]()[0]
    if path.parent.name == "format-1":
        for model in old, new:
            embedder = getattr(model, "embedder_", model)
            if isinstance(embedder, SubmersionEmbedder):
                for name in FILLED_OTHERWISE_IN_FORMAT_1:
                    delattr(embedder, name)
                # It kept every column of a sparse table.
                embedder._model = embedder._model._replace(pooling=None)
    assert outline(old) == outline(new)


@stored("*-partial_fit")
def test_a_stored_model_goes_on_learning(path):
    model, X, before = joblib.load(path)
    fresh = MODELS[path.stem]()[0]
    for each in model, fresh:
        each.partial_fit(
            list(X) * 20, np.tile(samples(type(model).__name__)[1][1::-1], 20)
        )
    with pytest.raises(AssertionError):
        assert_same(outputs(model, X), before, 1e-4)
    if is_classifier(model):
        assert model.predict(X).tolist() == fresh.predict(X).tolist()


def classes_named(model):
    """The paths of the classes that a model's pickle asks for."""
    paths = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            paths.add(f"{module}.{name}")
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(model))).load()
    return {path for path in paths if not path.startswith(("numpy", "scipy"))}


PUBLIC_PATHS = {f"skgraphembed.{path}" for path in OBJECTS}


@stored()
def test_a_model_is_saved_again_under_public_names_alone(path):
    model, X, expected = load(path)
    assert f"{type(model).__module__}.{type(model).__name__}" in PUBLIC_PATHS
    assert classes_named((model, X)) <= PUBLIC_PATHS
    assert_same(outputs(copy.deepcopy(model), X), expected, 1e-4)


def test_a_fitted_step_that_is_passed_as_a_parameter_is_no_exception():
    X, y, new = fixed_nodes()
    path = SAVED / "format-1" / "SubmersionEmbedder-fixed_nodes.joblib"
    step = joblib.load(path)[0].features_
    model = make("SubmersionEmbedder", features=step).fit(X, y)
    assert classes_named(model) <= PUBLIC_PATHS
    assert_same(outputs(copy.deepcopy(model), new), outputs(model, new))


def test_a_pipeline_from_format_1_is_built_anew_unless_it_is_the_users_own():
    pipeline = make_pipeline(DistanceHistogram(), verbose=True)
    auto, own = ({"features": x, "features_": pipeline} for x in ("auto", pipeline))
    assert _format1.migrate(auto)["features_"] == pipeline.steps
    assert _format1.migrate(own)["features_"] is pipeline


def test_format_1_finds_its_own_records_and_never_a_class_of_today():
    for path in _format1.RECORDS:
        module, _, name = f"skgraphembed.{path}".rpartition(".")
        assert getattr(import_module(module), name).__module__ == _format1.__name__


@pytest.mark.parametrize("stem", ["SubmersionEmbedder-fixed_nodes", "TreeUnionMixture"])
def test_a_new_process_opens_format_1_without_importing_anything_first(stem, tmp_path):
    path = str(SAVED / "format-1" / f"{stem}.joblib")
    code = (
        f"import joblib; model, X, _ = joblib.load({path!r}); print(model.predict(X))"
    )
    model, X, _ = joblib.load(path)
    assert run_python(code, tmp_path).strip() == str(model.predict(X))
