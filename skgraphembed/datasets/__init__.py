"""Loaders of graph and image files, public data sets, and generators."""

from ._digits import load_digit_graphs
from ._fetch import fetch_coil20, fetch_mnist, fetch_mpeg7, fetch_tu
from ._gxl import load_gxl
from ._images import load_images
from ._pairs import make_graph_pair
from ._synthetic import make_graph_classes
from ._tu import load_tu

__all__ = [
    "fetch_coil20",
    "fetch_mnist",
    "fetch_mpeg7",
    "fetch_tu",
    "load_digit_graphs",
    "load_gxl",
    "load_images",
    "load_tu",
    "make_graph_classes",
    "make_graph_pair",
]
