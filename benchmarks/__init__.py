"""Accuracy and speed beside the peers. Run each as ``python -m benchmarks.NAME``."""

import numpy as np
from numpy.exceptions import ComplexWarning

# GraKeL 0.1.10, the last release that installs on this Python, imports it from there.
ComplexWarning = np.exceptions.ComplexWarning
