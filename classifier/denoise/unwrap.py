"""Clouds wrap in phase. Cutting the cycle at its quietest column lets later steps work on a plain image."""

import numpy as np

from classifier.arrays import Floats, Mask
from classifier.canonical import COLUMNS
from classifier.denoise.clusters import Cloud
from classifier.images import moving_mean

GRID_STEP = 4  # The cut keeps every grid's cells whole.
DOMINANT_COST = 30
SEAM_REACH = 6


def quietest_column(counts: Floats, dominant_columns: Mask) -> int:
    cost = moving_mean(np.minimum(counts, 1).sum(axis=0) + DOMINANT_COST * dominant_columns, 9)
    return int(cost[::GRID_STEP].argmin()) * GRID_STEP


def rejoin_at_cut(clouds: list[Cloud]) -> list[Cloud]:
    """Put together any cloud that the cut went through. Its box then ends past the last column."""
    whole = [cloud for cloud in clouds if not _only_at_start(cloud)]
    for start in filter(_only_at_start, clouds):
        later = Cloud(start.box.moved(0, COLUMNS), start.counts)
        reach = later.box._replace(left=later.box.left - SEAM_REACH)
        for index, cloud in enumerate(whole):
            if start.box.right <= cloud.box.left and cloud.box.overlaps(reach):
                whole[index] = cloud.joined(later)
                break
        else:
            whole.append(start)
    return whole


def _only_at_start(cloud: Cloud) -> bool:
    return cloud.box.left < SEAM_REACH and cloud.box.right < COLUMNS - SEAM_REACH
