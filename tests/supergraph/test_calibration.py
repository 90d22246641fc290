"""The calibrator, on scores whose true probabilities are known."""

import networkx as nx
import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from skgraphembed import as_graphs
from skgraphembed.supergraph._calibration import Calibrator, summarize


def learned(calibrator, scores, summaries, y, weights):
    return calibrator.learn(calibrator.evidence(scores, summaries), y, weights)


def test_overconfident_and_biased_scores_get_their_true_probabilities():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (4000, 3))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    scores, summaries = 5 * logits + [3, 0, -3], np.ones((4000, 2))
    seen = summaries, y, np.ones(4000)
    calibrator = learned(Calibrator.untested(3).add(*seen), scores, *seen)
    found = softmax(calibrator.logits(scores, summaries), axis=1)
    assert np.abs(found - softmax(logits, axis=1)).mean() < 0.015


def test_a_summary_is_the_log_size_and_the_log_links_for_each_node():
    summary = summarize(as_graphs([nx.cycle_graph(9), nx.empty_graph(0)]))
    assert_allclose(np.exp(summary), [[10, 19 / 10], [1, 1]])


def test_one_class_alone_revises_the_weights_and_fades_the_biases():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    summaries, noise = np.ones((400, 2)), rng.normal(size=(2, 400, 2))
    calibrator = Calibrator.untested(2).add(summaries, y, ones := np.ones(400))
    young = learned(
        calibrator, noise[0, :20] + [1, 0], summaries[:20], y[:20], ones[:20]
    )
    grown = learned(young, noise[1] + [0, 2], summaries, ones.astype(int), ones)
    before, after = (
        softmax(each.logits(np.array([[0, 2]]), summaries[:1]))[0, 1]
        for each in (young, grown)
    )
    assert before < 0.7 < 0.85 < after
    assert abs(grown.biases[0]) < abs(young.biases[0]) / 5
