"""Train a network and assess it as in the paper: curves, score array, confusion matrix, F1, feature maps."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from classifier.ageing.examples import Example, Origin, Split
from classifier.ageing.images import Image
from classifier.ageing.model import AgeingModel
from classifier.ageing.recipe import Epoch, Recipe, best_epoch
from classifier.arrays import Floats
from classifier.evaluation import ClassScores, Rate, class_scores
from classifier.model import ModelError
from classifier.training.preparation import require_pytorch

TILE, TILES_IN_ROW = 47, 16


@dataclass(frozen=True)
class Part:
    name: str
    images: int
    specimens: list[str]


@dataclass(frozen=True)
class FeatureMaps:
    """Of one test image. Each is a PNG, as a data: URL."""

    stage: str
    image: str
    layers: list[str]


@dataclass(frozen=True)
class Report:
    topology: str
    weights: int
    classes: list[str]
    origin: Origin
    parts: list[Part]  # Training, validation and test.
    curves: list[Epoch]
    # For each test image, ordered by its true class:
    names: list[str]
    truths: list[str]
    score_array: list[list[float]]  # The probability of each class.
    feature_maps: list[FeatureMaps]

    @property
    def kept_epoch(self) -> int:
        return best_epoch(self.curves)

    @property
    def answers(self) -> list[str]:
        return [self.classes[index] for index in np.argmax(self.score_array, axis=1)]

    @property
    def confusion(self) -> list[list[int]]:
        """[true class, predicted class]."""
        pairs = list(zip(self.truths, self.answers, strict=True))
        return [[pairs.count((true, said)) for said in self.classes] for true in self.classes]

    @property
    def accuracy(self) -> Rate:
        return Rate.from_counts(int(np.trace(self.confusion)), len(self.truths))

    @property
    def scores(self) -> dict[str, ClassScores]:
        said, true = ([{name} for name in names] for names in (self.answers, self.truths))
        return {name: class_scores(name, said, true) for name in self.classes}

    @property
    def f1(self) -> float:
        """The mean over classes. The paper's equation 8 is misprinted: it gives 2 for a perfect network."""
        return float(np.mean([each.f1.value for each in self.scores.values() if each.f1.value is not None]))

    @property
    def cautions(self) -> list[str]:
        training, _, test = self.parts
        untested = ", ".join(name for name in self.classes if name not in self.truths)
        cautions = {
            "It learnt from simulated patterns, so it says nothing about a real stator.": (
                self.origin == Origin.SIMULATION
            ),
            "It was tested on the specimen that trained it, so the scores say nothing about any other.": (
                test.specimens == training.specimens
            ),
            f"The test lacks these stages, so nothing shows that it finds them: {untested}.": untested,
            "It is no more accurate than always naming the test's commonest stage.": (
                self.accuracy.hits <= max(map(sum, self.confusion))
            ),
        }
        return [caution for caution, holds in cautions.items() if holds]


def train_and_assess(
    split: Split, recipe: Recipe, origin: Origin, progress: Callable[[float, str], None]
) -> tuple[AgeingModel, Report]:
    require_pytorch()
    if recipe.topology.outputs < len(split.classes):
        raise ModelError(f"There are {len(split.classes)} classes. End the topology with that number.")
    from classifier.ageing.training import Trainer, export

    trainer = Trainer(split, recipe)
    network = trainer.run(lambda done: progress(0.9 * done, "Training"))
    progress(0.9, "Testing")
    model = AgeingModel(str(recipe.topology), split.classes, origin, export(network))
    report = assess(model, split, trainer.curves, recipe.topology.weights)
    progress(1, "Done")
    return model, report


def assess(model: AgeingModel, split: Split, curves: list[Epoch], weights: int) -> Report:
    """On ONNX Runtime, so the scores are those of the file that users run."""
    test = sorted(split.test, key=lambda each: model.classes.index(each.stage))
    return Report(
        topology=model.topology,
        weights=weights,
        classes=list(model.classes),
        origin=model.origin,
        parts=[_part("Training", split.training), _part("Validation", split.validation), _part("Test", test)],
        curves=curves,
        names=[each.name for each in test],
        truths=[each.stage for each in test],
        score_array=[model.probabilities(each.image).tolist() for each in test],
        feature_maps=[
            FeatureMaps(stage, _png(image), [_png(_mosaic(maps)) for maps in model.feature_maps(image)])
            for stage, image in {each.stage: each.image for each in test}.items()
        ],
    )


def _part(name: str, examples: Sequence[Example]) -> Part:
    return Part(name, len(examples), list(dict.fromkeys(each.specimen for each in examples)))


def _mosaic(maps: Floats) -> Image:
    """A tile for each filter, each on a scale of its own."""
    scaled = np.rint(255 * maps / np.maximum(maps.max(axis=(1, 2), keepdims=True), 1e-6)).astype(np.uint8)
    method = cv2.INTER_AREA if maps.shape[1] > TILE else cv2.INTER_NEAREST
    mosaic = np.full((-(-len(maps) // TILES_IN_ROW), TILE + 1, TILES_IN_ROW, TILE + 1, 3), 255, np.uint8)
    for index, each in enumerate(scaled):
        tile = cv2.applyColorMap(cv2.resize(each, (TILE, TILE), interpolation=method), cv2.COLORMAP_VIRIDIS)
        mosaic[index // TILES_IN_ROW, :TILE, index % TILES_IN_ROW, :TILE] = tile[..., ::-1]
    return mosaic.reshape(-1, TILES_IN_ROW * (TILE + 1), 3)


def _png(image: Image) -> str:
    png = cv2.imencode(".png", image[..., ::-1], [cv2.IMWRITE_PNG_COMPRESSION, 6])[1]
    return f"data:image/png;base64,{base64.b64encode(png.tobytes()).decode()}"
