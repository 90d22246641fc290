"""Models saved in every format so far still give the outputs stored with them."""

import joblib
import pytest

from skgraphembed._utils import FORMAT_VERSION
from tests.contract.registry import assert_same, outputs
from tests.contract.stored import MODELS, NEW_MOLECULES, SAVED, molecules


def stored(pattern="*"):
    paths = sorted(SAVED.glob(f"*/{pattern}.joblib"))
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}-{path.stem}"
    )


# Format 1 kept a Pipeline for point sets, which notes the release of scikit-learn.
pytestmark = pytest.mark.filterwarnings(
    "error", "ignore:Trying to unpickle estimator Pipeline"
)


@stored()
def test_a_stored_model_gives_its_stored_outputs(path):
    model, X, expected = joblib.load(path)
    assert_same(outputs(model, X), expected, 1e-4)


@stored("*-rdkit")
def test_a_model_of_molecules_reads_new_ones_as_it_did(path):
    pytest.importorskip("rdkit")
    model, _, expected = joblib.load(path)
    assert_same(outputs(model, molecules(NEW_MOLECULES)), expected, 1e-4)


def test_every_model_is_stored_in_the_current_format():
    stems = {path.stem for path in (SAVED / f"format-{FORMAT_VERSION}").iterdir()}
    assert stems == set(MODELS)
