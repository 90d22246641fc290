"""Colours that depend on a label alone, so that they agree between drawings."""

from collections.abc import Hashable, Mapping
from colorsys import hls_to_rgb
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils import check_option, require
from ._canvas import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LISTED = 20  # A longer legend would be larger than the drawing.
# The fractions of the golden ratio and of the root of 2, times 2**64. Their multiples
# keep near numbers, such as those of single letters, far apart.
_HUE_STEP, _LIGHTNESS_STEP = 0x9E3779B97F4A7C15, 0x6A09E667F3BCC909
_LIGHTNESS, _SATURATION = (0.3, 0.75), 0.7
_ELEMENTS = {  # as chemists colour them
    "H": "white",
    "C": "0.55",
    "N": "royalblue",
    "O": "red",
    "F": "lightgreen",
    "P": "darkorange",
    "S": "gold",
    "Cl": "green",
    "Br": "brown",
    "I": "purple",
}
# Labels whose colours are nearer than this, in RGB, are told apart by their markers.
_ALIKE, _MARKERS = 0.3, "osD^vP"

Row = tuple[Any, ...]


def label_rows(
    labels: np.ndarray, names: list[Hashable], column: int | str | None
) -> list[Row]:
    """Each node's labels, or its entry in one `column` of those with these `names`."""
    width = labels.shape[1]
    names = names if len(names) == width else []
    if column is None and "element" in names:
        column = "element"
    check_option("label_column", column, [None, *range(width), *names])
    if column is not None:
        labels = labels[:, [names.index(column) if isinstance(column, str) else column]]
    return [tuple(row) for row in labels.tolist()]


def _colour(text: str) -> Any:
    """The usual colours for small whole numbers and elements, and else a hash."""
    usual = require("matplotlib", "plot").colormaps["tab20"].colors
    small = dict(zip(map(str, range(20)), usual[::2] + usual[1::2], strict=True))
    if colour := (small | _ELEMENTS).get(text):
        return colour
    number = int.from_bytes(text.encode(errors="replace")) % (2**61 - 1)
    hue, shade = (
        number * step % 2**64 / 2**64 for step in (_HUE_STEP, _LIGHTNESS_STEP)
    )
    return hls_to_rgb(hue, float(np.interp(shade, (0, 1), _LIGHTNESS)), _SATURATION)


class LabelStyle:
    """A colour and a marker for each distinct one of some `rows` of labels."""

    def __init__(self, rows: list[Row], chosen: Mapping[Hashable, Any]) -> None:
        self.kinds = sorted(
            set(rows), key=lambda r: [(isinstance(x, str), x) for x in r]
        )
        index = {row: k for k, row in enumerate(self.kinds)}
        self.kind_of_node = [index[row] for row in rows]
        self.colours = require("matplotlib.colors", "plot").to_rgba_array(
            [
                chosen.get(
                    row if row[1:] else row[0], _colour(", ".join(map(str, row)))
                )
                for row in self.kinds
            ]
        )
        self.markers = ["o"] * len(self.kinds)
        for k in range(len(self.kinds) if len(self.kinds) <= _MOST_LISTED else 0):
            gaps = np.linalg.norm(self.colours[:k] - self.colours[k], axis=1)
            taken = {self.markers[near] for near in np.flatnonzero(gaps < _ALIKE)}
            self.markers[k] = next((x for x in _MARKERS if x not in taken), "o")

    def apply(self, nodes: Any) -> None:
        """Restyle the points of a scatter plot, one for each row."""
        styles = map(require("matplotlib.markers", "plot").MarkerStyle, self.markers)
        paths = [x.get_path().transformed(x.get_transform()) for x in styles]
        nodes.set_paths([paths[k] for k in self.kind_of_node])
        nodes.set_facecolor(self.colours[self.kind_of_node])

    def add_legend(self, ax: "Axes") -> None:
        """Name the kinds beside `ax`, by the columns that tell them apart."""
        if len(self.kinds) > _MOST_LISTED:
            return
        varies = [len(set(column)) > 1 for column in zip(*self.kinds, strict=True)]
        shown = np.flatnonzero(varies) if any(varies) else range(len(varies))
        line = require("matplotlib.lines", "plot").Line2D
        dots = [
            line(
                [], [], linestyle="", marker=marker, color=colour, markeredgecolor="0.2"
            )
            for colour, marker in zip(self.colours, self.markers, strict=True)
        ]
        legend = ax.legend(
            dots,
            ["-"] * len(dots),
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
            fontsize="small",
        )
        # Matplotlib would skip a name that starts with an underscore.
        for text, row in zip(legend.get_texts(), self.kinds, strict=True):
            text.set_text(literal(", ".join(str(row[k]) for k in shown)))
