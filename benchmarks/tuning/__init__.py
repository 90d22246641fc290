"""Choosing tuned numbers, on data that their benchmarks do not score.

An area has `DATA`, as in `benchmarks.ablation`, and `GRID`, which gives the values to
try for each module and name in it.
"""
