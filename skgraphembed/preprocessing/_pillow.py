"""The pixels of a Pillow image, as a viewer shows them."""

from typing import Any

import numpy as np

from .._utils import require

_ARRAY_MODES = ("1", "L", "I", "I;16", "I;16B", "F", "RGB", "RGBA")


def shown_pixels(image: Any) -> np.ndarray:
    """Upright grey levels or colours, and any opacity; never a palette's indices."""
    image = require("PIL.ImageOps", "image").exif_transpose(image)
    if image.mode in _ARRAY_MODES and "transparency" not in image.info:
        return np.array(image)
    pixels = np.array(image.convert("RGBA"))
    if pixels[..., 3].min() < 255:
        return pixels
    grey = pixels[..., 0]
    is_grey = (grey == pixels[..., 1]).all() and (grey == pixels[..., 2]).all()
    return np.ascontiguousarray(grey if is_grey else pixels[..., :3])
