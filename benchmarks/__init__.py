"""Accuracy and speed beside the peers. Run each as ``python -m benchmarks.NAME``."""
