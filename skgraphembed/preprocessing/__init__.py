"""Points, images, tables and foreign graphs to graphs."""

from ._converter import GraphConverter
from ._tables import graphs_from_tables

__all__ = ["GraphConverter", "graphs_from_tables"]
