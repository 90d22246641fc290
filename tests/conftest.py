import os
from pathlib import Path

import pytest
from hypothesis import Phase, settings

os.environ["MPLBACKEND"] = "Agg"  # No test may open a window.

settings.register_profile(
    "quick",
    max_examples=25,
    deadline=None,
    derandomize=True,
    database=None,
    phases=[Phase.generate],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets; a test that asks for it is skipped without one."""
    if "SKGRAPHEMBED_DATA" not in os.environ:
        pytest.skip("SKGRAPHEMBED_DATA is not set")
    return Path(os.environ["SKGRAPHEMBED_DATA"])
