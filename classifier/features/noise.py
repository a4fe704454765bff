"""The six attributes that tell valid ANGPD clouds from noisy ones (section 3.7)."""

import numpy as np

from classifier.arrays import Floats
from classifier.decomposition import Decomposition
from classifier.denoise.contours import rough_contour, smooth_contour


def noise_features(parts: Decomposition) -> Floats:
    smooth = smooth_contour(rough_contour(parts.grid, 3, parts.signal.hidden))
    both = []
    for bounds, own in zip((parts.positive, parts.negative), parts.main_counts):
        inside = np.sort(smooth[bounds.columns])
        height = inside[int(0.8 * len(inside))]
        pulses = own.sum()
        both.append(
            [
                height,
                np.log1p(pulses / (inside.sum() + 1)),
                np.log1p(height / bounds.width),
                (inside / (inside[-1] + 1)).var(),
                height - np.median(smooth),
                np.log1p(pulses),
            ]
        )
    return np.max(both, axis=0).astype(np.float32)
