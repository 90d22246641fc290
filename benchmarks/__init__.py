"""Accuracy and speed beside the peers. Run each as ``python -m benchmarks.NAME``."""

import numpy as np

# GraKeL 0.1.10, the last release that installs on this Python, imports it from there.
np.ComplexWarning = np.exceptions.ComplexWarning  # noqa: NPY201
