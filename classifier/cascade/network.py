"""The feedforward networks of Table 2: tanh in the hidden layers and softmax at the output.

Many networks of one topology are held as one matrix, a row of weights each, and are run together.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from classifier.arrays import Floats, Ints

Sizes = tuple[int, ...]  # The neurons of each layer, from the inputs to the outputs.


@dataclass(frozen=True, eq=False)
class Ann:
    """One trained network, such as the paper's ANN-0."""

    sizes: Sizes
    weights: Floats
    input_mean: Floats
    input_scale: Floats

    def logits(self, inputs: Floats) -> Floats:
        """The outputs before softmax, for one vector or for a row each."""
        values = (inputs - self.input_mean) / self.input_scale
        for matrix, bias in self._layers[:-1]:
            values = np.tanh(values @ matrix + bias)
        matrix, bias = self._layers[-1]
        return values @ matrix + bias

    @cached_property
    def _layers(self) -> list[tuple[Floats, Floats]]:
        return [(matrix[0].T, bias[0, :, 0]) for matrix, bias in layers(self.weights[None], self.sizes)]


@dataclass(frozen=True, eq=False)
class Examples:
    inputs: Floats  # [input, example]
    targets: Floats  # [class, example], one-hot
    shares: Floats  # Of the loss. A class's weight does not depend on its size, as in δ.

    @classmethod
    def of(cls, inputs: Floats, classes: Ints, class_count: int, caution: float = 1) -> "Examples":
        members = np.bincount(classes, minlength=class_count)
        costs = np.array([caution] + [1] * (class_count - 1))
        return cls(
            np.ascontiguousarray(inputs.T, np.float32),
            np.eye(class_count, dtype=np.float32)[:, classes].copy(),
            (costs / costs.sum() / members)[classes].astype(np.float32),
        )


def layers(weights: Floats, sizes: Sizes) -> Iterator[tuple[Floats, Floats]]:
    """Views of each layer's matrices [network, output, input] and biases [network, output, 1]."""
    start = 0
    for inputs, outputs in pairwise(sizes):
        middle = start + inputs * outputs
        yield (
            weights[:, start:middle].reshape(-1, outputs, inputs),
            weights[:, middle : middle + outputs, None],
        )
        start = middle + outputs


def random_weights(rng: Generator, sizes: Sizes, networks: int) -> Floats:
    spreads = [np.full((inputs + 1) * outputs, inputs**-0.5) for inputs, outputs in pairwise(sizes)]
    spread = np.concatenate(spreads)
    return (spread * rng.standard_normal((networks, len(spread)))).astype(np.float32)


def softmax(logits: Floats, axis: int = -1) -> Floats:
    odds = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)


def forward(weights: Floats, sizes: Sizes, inputs: Floats) -> list[Floats]:
    """Every layer's values [network, neuron, example], from the inputs to the class probabilities."""
    values = [inputs]
    for depth, (matrix, bias) in enumerate(layers(weights, sizes), start=2):
        sums = matrix @ values[-1]
        sums += bias
        values.append(np.tanh(sums, out=sums) if depth < len(sizes) else softmax(sums, axis=1))
    return values


def cross_entropy(probabilities: Floats, examples: Examples) -> Floats:
    return -np.log((probabilities * examples.targets).sum(axis=1) + 1e-12) @ examples.shares


def loss_and_gradient(
    weights: Floats, sizes: Sizes, examples: Examples, decay: float
) -> tuple[Floats, Floats]:
    """Each network's cross-entropy plus weight decay, and its gradient by backpropagation."""
    *values, probabilities = forward(weights, sizes, examples.inputs)
    loss = cross_entropy(probabilities, examples) + decay / 2 * (weights**2).sum(axis=1)
    error = (probabilities - examples.targets) * examples.shares
    parts: list[Floats] = []
    for (matrix, _), below in reversed(list(zip(layers(weights, sizes), values, strict=True))):
        parts += [error.sum(axis=2), (error @ below.swapaxes(-1, -2)).reshape(len(weights), -1)]
        if below is not examples.inputs:
            error = matrix.swapaxes(1, 2) @ error
            error *= np.subtract(1, np.square(below, out=below), out=below)
    return loss, np.concatenate(parts[::-1], axis=1) + decay * weights
