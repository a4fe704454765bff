"""How long and how fast to train, and what each epoch gave."""

from dataclasses import dataclass

from classifier.ageing.topology import Kind, Topology

BATCH, IMAGES_SHOWN = 32, 40_000
MOST_EPOCHS = 1000


@dataclass(frozen=True)
class Recipe:
    topology: Topology
    epochs: int | None = None
    batch: int = BATCH
    learning_rate: float | None = None
    seed: int = 0

    def epochs_for(self, images: int) -> int:
        """By default, about as many steps for any number of images, within the paper's 10–200 epochs."""
        return self.epochs or min(max(IMAGES_SHOWN // images, 10), 200)

    @property
    def peak_rate(self) -> float:
        """Without batch normalisation, as in all of Table 1, a high rate kills the ReLUs."""
        normalised = any(layer.kind == Kind.BATCH_NORM for layer in self.topology.features)
        return self.learning_rate or (5e-3 if normalised else 5e-4)


@dataclass(frozen=True)
class Epoch:
    """Training figures are over the epoch's distorted images, with dropout on."""

    loss: float
    accuracy: float
    validation_loss: float
    validation_accuracy: float


def best_epoch(curves: list[Epoch]) -> int:
    """Counted from 1: the most accurate on the validation specimens, and of those the latest."""
    return max((each.validation_accuracy, number) for number, each in enumerate(curves, 1))[1]
