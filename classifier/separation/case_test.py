"""Which of the two kinds of superposition a cluster shows (Figure 10b and c)."""

from itertools import groupby

import numpy as np

from classifier.arrays import Floats

PROFILES = 20
LEAST_SIMILARITY = 0.85
EXTREMUM_REACH = 2  # A window of five.
DEEPEST_VALLEY = 0.01


def vertical_profiles(density: Floats) -> Floats:
    """Equally spaced columns of D, as [row, profile]."""
    return density[:, np.arange(PROFILES) * (density.shape[1] - 1) // (PROFILES - 1)]


def similarity(profiles: Floats) -> float:
    """S_vp: the mean Pearson correlation over all pairs of profiles, skipping those that are constant."""
    centred = profiles - profiles.mean(axis=0)
    lengths = np.sqrt((centred**2).sum(axis=0))
    varying = lengths > 1e-6
    if (count := int(varying.sum())) < 2:
        return 0.0
    # The square of a sum of unit vectors holds every pair's product twice, and each vector's own once.
    total = centred[:, varying] @ (1 / lengths[varying])
    return float((total @ total - count) / (count * (count - 1)))


def local_extrema(curve: list[float]) -> list[tuple[int, bool]]:
    """The place of each extremum, and whether it is a maximum. A plateau counts once."""
    marks = []
    for place, value in enumerate(curve):
        window = curve[max(place - EXTREMUM_REACH, 0) : place + EXTREMUM_REACH + 1]
        if (highest := value == max(window)) != (value == min(window)):
            marks.append((place, highest))
    plateaus = groupby(marks, lambda mark: (curve[mark[0]], mark[1]))
    return [next(plateau) for _, plateau in plateaus]


def case_1_valley(profiles: Floats) -> int | None:
    """The row of the valley between the clouds in case 1, where only noise links them. None in case 2."""
    if similarity(profiles) < LEAST_SIMILARITY:
        return None
    average = profiles.mean(axis=1).tolist()
    # The fading of the cluster at its two ends is no valley.
    ends = 0, len(average) - 1
    match [(row, highest) for row, highest in local_extrema(average) if highest or row not in ends]:
        case [(first, True), (valley, False), (_, True)] if average[valley] < DEEPEST_VALLEY * average[first]:
            return valley
    return None
