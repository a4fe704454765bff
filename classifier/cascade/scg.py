"""Scaled conjugate gradient (Møller, 1993) with early stopping, for many networks at once (section 3.9)."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from classifier.arrays import Floats, Mask

PROBE = 1e-3  # Møller's σ, as large as single precision needs.
FIRST_DAMPING, DAMPING_RANGE = 1e-4, (1e-10, 1e10)  # Møller's λ.
TINY = 1e-20

Objective = Callable[[Floats], tuple[Floats, Floats]]  # Rows of weights to their losses and gradients.


@dataclass
class _Search:
    weights: Floats
    loss: Floats
    gradient: Floats
    direction: Floats
    damping: Floats

    def only(self, chosen: Mask) -> "_Search":
        return _Search(*(getattr(self, field.name)[chosen] for field in fields(self)))


def scaled_conjugate_gradient(
    weights: Floats,
    objective: Objective,
    validation_loss: Callable[[Floats], Floats],
    most_epochs: int,
    patience: int,
) -> Floats:
    """Train each row of `weights`, and return it as it was at its lowest validation loss.

    A network leaves the batch after `patience` epochs without a new lowest.
    """
    loss, gradient = objective(weights)
    search = _Search(weights.copy(), loss, gradient, -gradient, np.full_like(loss, FIRST_DAMPING))
    best, lowest = weights.copy(), validation_loss(weights)
    running, best_epoch = np.arange(len(weights)), np.zeros(len(weights), int)
    for epoch in range(1, most_epochs + 1):
        _step(search, objective)
        losses = validation_loss(search.weights)
        better = losses < lowest[running]
        improved = running[better]
        best[improved], lowest[improved], best_epoch[improved] = search.weights[better], losses[better], epoch
        going = epoch - best_epoch[running] < patience
        if not going.any():
            break
        if not going.all():
            search, running = search.only(going), running[going]
    return best


def _step(search: _Search, objective: Objective) -> None:
    """Go to the minimum of a damped quadratic model along the direction, if the loss agrees."""
    direction = search.direction
    length2 = np.vecdot(direction, direction) + TINY
    probe = PROBE / np.sqrt(length2)
    change = objective(search.weights + probe[:, None] * direction)[1] - search.gradient
    curvature = np.vecdot(direction, change) / probe / length2
    damping = np.where(curvature + search.damping <= 0, -2 * curvature, search.damping)
    damped = (curvature + damping) * length2 + TINY
    slope = -np.vecdot(direction, search.gradient)
    trial = search.weights + (slope / damped)[:, None] * direction
    loss, gradient = objective(trial)
    agreement = (2 * damped * (search.loss - loss) / (slope**2 + TINY)).clip(-100, 100)
    damping = np.where(agreement >= 0.75, damping / 4, damping)
    damping += (agreement < 0.25) * (curvature + damping) * (1 - agreement)
    search.damping = damping.clip(*DAMPING_RANGE)
    _accept(search, loss < search.loss, (trial, loss, gradient), slope)


def _accept(search: _Search, moved: Mask, trial: tuple[Floats, Floats, Floats], slope: Floats) -> None:
    weights, loss, gradient = (values[moved] for values in trial)
    # A negative β would undo progress, so the search restarts downhill instead.
    gain = np.vecdot(gradient, gradient - search.gradient[moved])
    beta = (gain / (np.abs(slope[moved]) + TINY)).clip(0, 10)
    search.direction[moved] = beta[:, None] * search.direction[moved] - gradient
    search.weights[moved], search.loss[moved], search.gradient[moved] = weights, loss, gradient
