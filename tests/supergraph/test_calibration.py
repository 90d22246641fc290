"""The calibrator, on scores whose true probabilities are known."""

import networkx as nx
import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from skgraphembed import as_graphs
from skgraphembed.supergraph._calibration import Calibrator, summarize


def test_overconfident_and_biased_scores_get_their_true_probabilities():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (4000, 3))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    scores, summaries = 5 * logits + [3, 0, -3], np.ones((4000, 2))
    calibrator = Calibrator.raw(3).add(summaries, y).learn(scores, summaries, y)
    found = softmax(calibrator.logits(scores, summaries), axis=1)
    assert np.abs(found - softmax(logits, axis=1)).mean() < 0.015


def test_a_summary_is_the_log_size_and_the_log_links_for_each_node():
    summary = summarize(as_graphs([nx.cycle_graph(9), nx.empty_graph(0)]))
    assert_allclose(np.exp(summary), [[10, 19 / 10], [1, 1]])


def test_biases_fade_by_the_share_of_a_model_that_is_new():
    calibrator = Calibrator.raw(2).add(np.ones((40, 2)), np.arange(40) // 30)
    calibrator = calibrator._replace(biases=np.array([2.0, -2.0]))
    assert_allclose(calibrator.outdate(np.arange(20) % 2).biases, [1, -1])
