import numpy as np
import pytest

from skgraphembed._utils import group_of_row
from skgraphembed.matching._engine import _layout


@pytest.fixture
def no_canonical_order(monkeypatch):
    """Order nodes at random, since a canonical order by itself matches copies."""

    def random_order(offsets, *_):
        return np.lexsort(
            (np.random.default_rng(1).random(offsets[-1]), group_of_row(offsets))
        )

    monkeypatch.setattr(_layout, "canonical_order", random_order)
