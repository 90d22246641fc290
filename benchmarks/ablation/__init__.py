"""What each heuristic buys, found by switching it off on several kinds of data.

An area has `DATA`, whose functions take a first seed and give trials, and `SWITCHES`.
A trial is a function that returns a score from 0 to 1. A switch is a module, the name
of something in it, and what to put in its place.
"""
