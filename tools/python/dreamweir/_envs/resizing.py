"""Resizes images as the published agents' preprocessing does."""

import functools

import numpy as np
from PIL import Image

from dreamweir._arrays import Array

_PILLOW = {"box": Image.Resampling.BOX, "bilinear": Image.Resampling.BILINEAR}


def resize(image: Array, height: int, width: int, method: str) -> Array:
    """`image` is bytes or float32, [height, width, channels]. `method` is one of env.resize."""
    if method == "area":
        rows = _coverage(image.shape[0], height) @ image.reshape(len(image), -1).astype(np.float32)
        resized = _coverage(image.shape[1], width) @ rows.reshape(height, *image.shape[1:])
        return np.asarray(resized.round() if image.dtype == np.uint8 else resized, image.dtype)
    is_rgb = image.shape[2] == 3 and image.dtype == np.uint8
    planes = [image] if is_rgb else list(np.moveaxis(image, -1, 0))
    pictures = (Image.fromarray(one).resize((width, height), _PILLOW[method]) for one in planes)
    return np.dstack([np.asarray(one) for one in pictures])


@functools.cache
def _coverage(old: int, new: int) -> Array:
    """[new, old]: the share of each new pixel that each old one covers, as in INTER_AREA."""
    edges = np.linspace(0, old, new + 1)[:, None]
    return np.asarray(np.diff((edges - np.arange(old)).clip(0, 1), axis=0) * new / old, np.float32)
