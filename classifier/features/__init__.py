"""What the cascade reads of a decomposed pattern."""

from dataclasses import dataclass

import numpy as np

from classifier.arrays import Floats
from classifier.decomposition import Decomposition
from classifier.denoise.clusters import Cloud
from classifier.features.boxes import box_measures
from classifier.features.contour import contour_feature, outlines
from classifier.features.histogram import amplitude_histogram
from classifier.features.noise import noise_features


@dataclass(frozen=True, eq=False)
class Features:
    histogram: Floats  # 32 values, for ANN-1.
    contour: Floats  # 32 values of the positive cloud, for ANN-3.
    shared_contour: Floats  # The same of both clouds together, for ANN-2, which sees symmetric sources.
    noise: Floats  # 6 values, for ANN-0.
    boxes: np.ndarray  # A record of `boxes.MEASURES` for each N-ANGPD cloud, for the rules.


def extract(decomposition: Decomposition) -> Features:
    positive, negative = decomposition.main_counts
    positive_outlines = outlines(positive)
    return Features(
        amplitude_histogram(positive, negative),
        contour_feature(positive_outlines),
        contour_feature(positive_outlines + outlines(negative)),
        noise_features(decomposition),
        box_measures(map(Cloud, decomposition.clouds, decomposition.cloud_counts)),
    )
