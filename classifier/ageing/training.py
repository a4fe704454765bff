"""Trains an ageing network with PyTorch."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from classifier.ageing.architecture import AgeingNetwork, WithFeatureMaps
from classifier.ageing.examples import Example, Split
from classifier.ageing.images import SIDE
from classifier.ageing.recipe import Epoch, Recipe, best_epoch
from classifier.model import ModelError
from classifier.network.export import to_onnx

WEIGHT_DECAY, WARM_UP_SHARE, LABEL_SMOOTHING = 0.05, 0.15, 0.05
MOST_ROLL, MOST_ZOOM = 6, 1.3  # Columns, and the factor on magnitudes.


class Trainer:
    """AdamW on one rise and fall of the learning rate. It keeps the weights that validate best."""

    def __init__(self, split: Split, recipe: Recipe) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.epochs = recipe, recipe.epochs_for(len(split.training))
        self.training = tensors(split.training, split.classes)
        self.validation = tensors(split.validation, split.classes)
        self.network = AgeingNetwork(recipe.topology, len(split.classes))
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        self.curves: list[Epoch] = []
        self.best: dict[str, Tensor] = {}
        # A rare stage counts as much as a common one.
        self.class_weights = 1 / self.training[1].bincount().float()

    def run(self, progress: Callable[[float], None]) -> AgeingNetwork:
        while len(self.curves) < self.epochs:
            self.run_epoch(progress)
        self.network.load_state_dict(self.best)
        return self.network.eval()

    def run_epoch(self, progress: Callable[[float], None]) -> None:
        images, labels = self.training
        batches = torch.randperm(len(labels)).tensor_split(-(-len(labels) // self.recipe.batch))
        totals = np.zeros(2)
        self.network.train()
        for index, batch in enumerate(batches):
            done = (len(self.curves) + (index + 0.5) / len(batches)) / self.epochs
            progress(done)
            logits = self._step(_distorted(images[batch]), labels[batch], done)
            totals += np.multiply(_loss_and_accuracy(logits, labels[batch]), len(batch) / len(labels))
        validation = _loss_and_accuracy(predict(self.network, self.validation[0]), self.validation[1])
        if not np.isfinite([*totals, *validation]).all():
            raise ModelError(
                "Training diverged. Use a lower learning rate, or add Bn after each convolution."
            )
        self.curves.append(Epoch(float(totals[0]), float(totals[1]), *validation))
        if best_epoch(self.curves) == len(self.curves):
            self.best = {name: value.clone() for name, value in self.network.state_dict().items()}

    def _step(self, images: Tensor, labels: Tensor, done: float) -> Tensor:
        rate = self.recipe.peak_rate * float(np.interp(done, (0, WARM_UP_SHARE, 1), (0, 1, 0)))
        self.optimiser.param_groups[0]["lr"] = rate
        logits = _logits(self.network, images)
        loss = functional.cross_entropy(logits, labels, self.class_weights, label_smoothing=LABEL_SMOOTHING)
        loss.backward()
        self.optimiser.step()
        self.optimiser.zero_grad()
        return logits.detach()


def export(network: AgeingNetwork) -> bytes:
    return to_onnx(WithFeatureMaps(network), torch.zeros(1, 3, SIDE, SIDE), "image")


def tensors(examples: Sequence[Example], classes: Sequence[str]) -> tuple[Tensor, Tensor]:
    images = torch.from_numpy(np.stack([each.image for each in examples]))
    return images, torch.tensor([classes.index(each.stage) for each in examples])


@torch.no_grad()
def predict(network: AgeingNetwork, images: Tensor) -> Tensor:
    return torch.cat([_logits(network.eval(), batch) for batch in images.split(50)])


def _logits(network: AgeingNetwork, images: Tensor) -> Tensor:
    # Where the processor has no bfloat16 of its own, emulating it is far slower than single precision.
    halved = torch.cpu._is_avx512_bf16_supported()
    with torch.autocast("cpu", torch.bfloat16, enabled=halved):
        return network(images.permute(0, 3, 1, 2).float().div_(255)).float()


def _loss_and_accuracy(logits: Tensor, labels: Tensor) -> tuple[float, float]:
    right = int((logits.argmax(1) == labels).sum())
    return functional.cross_entropy(logits, labels).item(), right / len(labels)


def _distorted(images: Tensor) -> Tensor:
    """Each image as another range and a slightly different phase reference would have shown it."""
    zoom = MOST_ZOOM ** (2 * torch.rand(len(images), 1) - 1)
    rows = (SIDE - (SIDE - 0.5 - torch.arange(SIDE)) * zoom).floor().long()
    zoomed = images[torch.arange(len(images))[:, None], rows.clamp(min=0)]
    zoomed[rows < 0] = 0
    rolls = torch.randint(-MOST_ROLL, MOST_ROLL + 1, (len(images),)).tolist()
    return torch.stack([image.roll(roll, 1) for image, roll in zip(zoomed, rolls, strict=True)])
