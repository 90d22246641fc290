"""Settings for the tests and the doctests alike."""

import os

# No test may open a window.
os.environ["MPLBACKEND"] = "Agg"
