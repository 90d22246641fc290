"""Models saved in every format so far still give the outputs stored with them.

Run as a module, this stores a small model of each estimator in the current format.
"""

from pathlib import Path

import joblib
import pytest

from skgraphembed import as_graphs
from skgraphembed._utils import FORMAT_VERSION
from tests.contract.registry import ESTIMATORS, assert_same, make, outputs, samples

SAVED = Path(__file__).with_name("saved")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("*/*.joblib")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_a_stored_model_gives_its_stored_outputs(path):
    model, X, expected = joblib.load(path)
    assert_same(outputs(model, X), expected, 1e-4)


def test_every_estimator_is_stored_in_the_current_format():
    stored = {path.stem for path in (SAVED / f"format-{FORMAT_VERSION}").iterdir()}
    assert stored == set(ESTIMATORS)


if __name__ == "__main__":
    folder = SAVED / f"format-{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name in ESTIMATORS:
        if not (path := folder / f"{name}.joblib").exists():
            X, y = samples(name)
            new = samples(name, seed=1)[0][:2]
            if hasattr(new[0], "nodes"):  # networkx's own pickles are not ours to keep
                X, new = as_graphs(X), as_graphs(new)
            model = make(name).fit(X, y)
            joblib.dump((model, new, outputs(model, new)), path, compress=9)
