"""Denoising and decomposition of a pattern into its two sub-patterns (Figure 6 of the 2022 paper)."""

from dataclasses import dataclass

import numpy as np

from classifier.arrays import Floats, Ints, Mask
from classifier.canonical import COLUMNS, ROWS, Canonical
from classifier.denoise.clusters import Box, cluster
from classifier.denoise.contours import rough_contour, smooth_contour
from classifier.denoise.filters import grid_filter, noise_gap, pixel_submatrix_filter
from classifier.denoise.images import rolled
from classifier.denoise.interference import remove_stripes, remove_uniform_noise, stripe_columns
from classifier.denoise.phases import PhaseBounds, delimit_phases, remove_non_dominant


@dataclass(frozen=True, eq=False)
class Decomposition:
    main: Mask  # The ANGPD sub-pattern.
    floating: Mask  # The N-ANGPD sub-pattern.
    positive: PhaseBounds
    negative: PhaseBounds
    clouds: tuple[Box, ...]  # The N-ANGPD clouds. `right` passes COLUMNS where a cloud wraps in phase.
    cloud_labels: Ints  # 1 + the index into `clouds` of each floating pixel, and 0 elsewhere.
    # What the features are measured on:
    main_counts: Floats
    cloud_counts: tuple[Floats, ...]
    grid: Mask
    hidden: Mask
    counts: Floats


def decompose(canonical: Canonical, separate: bool = True) -> Decomposition:
    signal = remove_uniform_noise(remove_stripes(canonical.counts, stripe_columns(canonical.counts)))
    hidden = (np.arange(ROWS) < noise_gap(canonical.counts)) | (signal.level > 0.3)
    m2 = pixel_submatrix_filter(signal.counts)
    grid = grid_filter(signal.counts)
    positive, negative = delimit_phases(
        smooth_contour(rough_contour(grid, 3, hidden)), canonical.positive_columns
    )
    dominant = np.zeros(COLUMNS, bool)
    dominant[positive.columns] = dominant[negative.columns] = True
    rough = rough_contour(grid, 5, hidden)
    kept = remove_non_dominant(m2, rough, dominant)
    cut = int((kept.sum(axis=0) + ROWS * dominant).argmin())
    labels, boxes = cluster(rolled(kept, cut), 13)
    counts = rolled(signal.counts, cut)
    clouds, cloud_counts, numbers = [], [], np.zeros(len(boxes) + 1, np.uint8)
    for label, box in enumerate(boxes, 1):
        own = counts[box.pixels] * (labels[box.pixels] == label)
        if (~hidden[: box.bottom]).sum() > 5 and own.sum() >= 20 and len(clouds) < 255:
            left = (box.left + cut) % COLUMNS
            clouds.append(Box(box.bottom, box.top, left, left + box.width))
            cloud_counts.append(own)
            numbers[label] = len(clouds)
    cloud_labels = rolled(numbers[labels], -cut) * (canonical.counts > 0)
    main = kept & dominant & (cloud_labels == 0) & (canonical.counts > 0)
    return Decomposition(
        main,
        cloud_labels > 0,
        positive,
        negative,
        tuple(clouds),
        cloud_labels,
        signal.counts * main,
        tuple(cloud_counts),
        grid,
        hidden,
        canonical.counts,
    )
