"""A mixture of Gaussian lumps, strung from the base up to points along the cloud's rim."""

import numpy as np
from numpy.random import Generator

from classifier.arrays import Floats
from classifier.simulate.families.shape import Cloud, Shape


def standing(rng: Generator, shape: Shape) -> Cloud:
    spokes, tiers = rng.integers(9, 26), rng.integers(4, 9)
    turn = (np.arange(spokes) + rng.uniform(0.3, 0.7, spokes)) / spokes * 2 - 1
    if shape.triangular:
        turn[np.abs(turn).argmin()] = 0
        across, up = turn, 1 - np.abs(turn)
    else:
        across, up = np.sin(turn * np.pi / 2), np.cos(turn * np.pi / 2) ** rng.uniform(1, 1.9)
    across = across * np.where(across < 0, shape.apex, 1 - shape.apex)
    reach = ((np.arange(tiers) + 0.5) / (tiers - 0.5))[:, None]
    # The strings either stand upright or fan out from under the apex.
    fan = rng.uniform(0, 0.6)
    x = shape.apex + across * (1 - fan + fan * reach)
    y = up * reach * rng.normal(1, 0.025, spokes)
    weights = (
        (up + 0.3) * np.exp(-rng.uniform(0.5, 4) * reach) * rng.lognormal(0, rng.uniform(0, 0.4), y.shape)
    )
    sigma_x = np.full(y.shape, rng.uniform(0.5, 0.8) / spokes)
    sigma_y = np.broadcast_to((up + 0.1) * rng.uniform(0.4, 0.7) / tiers, y.shape)
    return _lumps(rng, x.ravel(), y.ravel(), sigma_x.ravel(), sigma_y.ravel(), weights.ravel())


def floating(rng: Generator) -> Cloud:
    side = int(rng.integers(2, 5))
    x, y = (
        (np.indices((side, side)).reshape(2, -1) + rng.uniform(0.3, 0.7, (2, side**2))) / side - 0.5
    ) * 0.8 + 0.5
    sigma = np.full(side**2, rng.uniform(0.3, 0.45) / side)
    return _lumps(rng, x, y, sigma, sigma, rng.dirichlet(np.full(side**2, 4)))


def _lumps(rng: Generator, x: Floats, y: Floats, sigma_x: Floats, sigma_y: Floats, weights: Floats) -> Cloud:
    def draw(count: int) -> tuple[Floats, Floats]:
        lump = np.repeat(np.arange(len(x)), rng.multinomial(count, weights / weights.sum()))
        return rng.normal(x[lump], sigma_x[lump]), np.abs(rng.normal(y[lump], sigma_y[lump]))

    return draw
