"""Arrays as colours and as PNG images. A browser's Python has no imaging library."""

import base64
import struct
import zlib

import numpy as np

from layerlab.formats.codec import Array

BLUE, ORANGE, RED, GREY = (59, 130, 246), (234, 120, 30), (225, 55, 60), (128, 134, 148)
_NOT_FINITE = (214, 51, 214, 255)


def reach(values: Array) -> float:
    """The largest finite size, or 1 if there is none."""
    return float(np.abs(values[np.isfinite(values)]).max(initial=0)) or 1.0


def tints(values: Array, scale: float) -> Array:
    """RGBA that fades out towards zero, so that it suits a light page and a dark one."""
    strength = np.clip(np.nan_to_num(np.abs(values) / scale), 0, 1)
    return _pixels(np.where(values[..., None] < 0, BLUE, ORANGE), 255 * strength, values)


def greys(values: Array, low: float, high: float) -> Array:
    shade = 255 * np.clip(np.nan_to_num((values - low) / ((high - low) or 1)), 0, 1)
    return _pixels(np.stack([shade] * 3, axis=-1), np.full(values.shape, 255), values)


def marks(wrong: Array) -> Array:
    return np.where(wrong[..., None], (*RED, 255), (*GREY, 40)).astype(np.uint8)


def landscape(heights: Array, levels: int = 12) -> str:
    """Bands like a map's contours, stronger where it is higher."""
    heights = np.nan_to_num(heights[::-1])
    bands = np.floor(levels * (heights - heights.min()) / (np.ptp(heights) or 1))
    return png(_pixels(np.broadcast_to(GREY, (*bands.shape, 3)), 130 * bands / levels, bands))


def png(rgba: Array) -> str:
    """Pixels (h, w, 4) as a data URL."""
    height, width, _ = rgba.shape
    # Each row starts with the number of its filter, here none.
    rows = np.pad(rgba.reshape(height, -1), ((0, 0), (1, 0)))
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0),
        b"IDAT" + zlib.compress(rows.tobytes()),
        b"IEND",
    ]
    body = b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    return "data:image/png;base64," + base64.b64encode(b"\x89PNG\r\n\x1a\n" + body).decode()


def _pixels(colours: Array, opacity: Array, values: Array) -> Array:
    pixels = np.concatenate([colours, opacity[..., None]], axis=-1)
    return np.where(np.isfinite(values)[..., None], pixels, _NOT_FINITE).round().astype(np.uint8)
