"""The six attributes that tell valid ANGPD clouds from noisy ones (section 3.7)."""

import numpy as np

from classifier.arrays import Floats
from classifier.decomposition import Decomposition
from classifier.denoise.contours import rough_contour, smooth_contour
from classifier.denoise.interference import ADJACENT_ROWS, Signal
from classifier.denoise.phases import dominant_columns

HEIGHT_G, DENSITY_G = 3, 10  # The paper's 0.0117A and 0.0391A.
HEIGHT_PERCENTILE = 0.8
LEAST_DENSITY = 0.01


def noise_features(parts: Decomposition) -> Floats:
    """H, D_ty, H/W, var, SNR_H and SNR_Dty, each the larger of the two clouds'. The ratios are logarithms."""
    signal = parts.signal
    tight, loose = (
        smooth_contour(np.maximum(rough_contour(parts.grid, g, signal.hidden) - signal.gap, 0))
        for g in (HEIGHT_G, DENSITY_G)
    )
    # The noise floor is no longer in the image, but it is part of what the other phases hold.
    floor_height = signal.ground - signal.gap - ADJACENT_ROWS
    other_height = max(height(tight[~dominant_columns((parts.positive, parts.negative))]), floor_height)
    both = [
        cloud_attributes(cloud, tight[bounds.columns], loose[bounds.columns], other_height, signal)
        for bounds, cloud in zip((parts.positive, parts.negative), parts.main_counts, strict=True)
    ]
    return np.maximum(*both, dtype=np.float32)


def cloud_attributes(
    cloud: Floats, tight: Floats, loose: Floats, other_height: float, signal: Signal
) -> Floats:
    """The six attributes of one cloud, from its counts and its smooth contours at the two values of g."""
    tall, width = height(tight), len(tight)
    density = np.count_nonzero(cloud) / (loose.sum() + width) + LEAST_DENSITY
    noise = signal.level[signal.gap : signal.gap + int(loose.max()) + 1]
    other_density = -np.expm1(-noise).sum() / max(len(noise), 1) + LEAST_DENSITY
    shape, snr_density = np.log([(tall + 1) / width, density / other_density])
    return np.array(
        [tall, np.log(density), shape, scaled_variance(loose), tall - other_height, snr_density], np.float32
    )


def height(contour: Floats) -> float:
    """The height of PD over some phases: the 80th percentile of the smooth contour there."""
    return float(np.sort(contour)[int(HEIGHT_PERCENTILE * (len(contour) - 1))]) if len(contour) else 0.0


def scaled_variance(contour: Floats) -> float:
    """`var`: the variance of the contour once it is scaled to [0, 1]."""
    span = float(contour.max() - contour.min())
    return float(contour.var()) / span**2 if span > 1e-3 else 0.0
