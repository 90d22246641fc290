"""What the point and image steps cost beside the plain library calls for the job."""

import argparse

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import Delaunay
from scipy.spatial.distance import pdist, squareform
from skimage.filters import threshold_otsu
from skimage.measure import find_contours

from benchmarks._common import print_table, timed
from skgraphembed.features import (
    DistanceHistogram,
)
from skgraphembed.preprocessing import ContourGraph, ProximityGraph


def blobs(n_images, size):
    rng = np.random.default_rng(0)
    rows, columns = np.indices((size, size)) / size - 0.5
    angle, distance = np.arctan2(rows, columns), np.hypot(rows, columns)
    return [
        np.uint8(255) * (distance < 0.3 + 0.1 * np.sin(lobes * angle + rng.random()))
        for lobes in rng.integers(2, 8, n_images)
    ]


def clouds(n_clouds, n_points, n_dimensions=2):
    return list(np.random.default_rng(0).random((n_clouds, n_points, n_dimensions)))


def library_contours(images):
    return [max(find_contours(x, threshold_otsu(x)), key=len) for x in images]


def library_triangulations(point_sets):
    neighbours = (Delaunay(points).vertex_neighbor_vertices for points in point_sets)
    return [csr_array((np.ones(len(ends)), ends, rows)) for rows, ends in neighbours]


def library_histograms(point_sets):
    histograms = []
    for points in point_sets:
        distances = squareform(pdist(points))
        bins = (distances * (10 / distances.max())).astype(int).clip(max=9)
        bins += 10 * np.arange(len(points))[:, None]
        histograms.append(np.bincount(bins.ravel(), minlength=10 * len(points)))
    return histograms


def overheads(share):
    rows = []
    for step, library, make, cases in [
        (ContourGraph(), library_contours, blobs, [(1000, 28), (100, 400)]),
        (
            ProximityGraph(),
            library_triangulations,
            clouds,
            [(1000, 30), (500, 100), (30, 2000)],
        ),
        (
            DistanceHistogram(),
            library_histograms,
            clouds,
            [(2000, 30), (500, 100), (10, 2000)],
        ),
    ]:
        for n_samples, size in cases:
            X = make(n_samples // share, size)
            _, ours = timed(step.fit_transform, X, repeat=3)
            _, theirs = timed(library, X, repeat=3)
            each = 1e6 / len(X)
            rows.append([step, size, ours * each, theirs * each, ours / theirs])
    print_table(
        "Beside scikit-image's and scipy's calls on raw arrays (target: 1.5 or less)",
        ["step", "side or points", "us a sample", "library us", "ratio"],
        rows,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a fifth of the samples")
    share = 5 if parser.parse_args().quick else 1
    overheads(share)
