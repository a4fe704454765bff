"""Draw a pattern as a small picture, for pages that show dozens."""

import base64
import io

import numpy as np
from PIL import Image, ImageOps

from classifier.pattern import Pattern

ROWS = 64


def data_url(pattern: Pattern, phase_offset_deg: float) -> str:
    """Log counts, over the pattern's own range."""
    counts, _ = pattern.to_matrix(ROWS)
    shades = np.log1p(np.roll(counts[::-1], round(phase_offset_deg * pattern.phase_bins / 360), axis=1))
    grey = np.where(shades > 0, 90 + 165 * shades / max(shades.max(), 1), 0).astype(np.uint8)
    png = io.BytesIO()
    ImageOps.colorize(Image.fromarray(grey), "#ffffff", "#111d31", "#4f8be8").save(
        png, "png", compress_level=1
    )
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
