"""Labelled images from a folder: of measurements with labels.csv, or of pictures for each class."""

import io
import re
import warnings
from pathlib import Path

import numpy as np
from PIL import Image as Picture
from PIL import ImageOps

from classifier.ageing.examples import MOST_IMAGES, Example
from classifier.ageing.images import SIDE, Image, draw
from classifier.ageing.stages import Stage
from classifier.readers import File, ReadError, ReadOptions, attachments, limits, read_labels, unpack
from classifier.readers.batch import walk
from classifier.readers.errors import only_read_errors, quoted, within
from classifier.training.labelled import with_patterns


def read_measurements(folder: Path, options: ReadOptions, phase_offset_deg: float) -> list[Example]:
    """The rows of labels.csv that have a stage, in its order. Its generators are the specimens."""
    table = File("labels.csv", (folder / "labels.csv").read_bytes())
    labels, stages = [label for label in read_labels(table) if label.stage], ", ".join(Stage)
    if not labels:
        raise ReadError(f"No row of labels.csv has a stage. Add a column stage, with {stages}.")
    _check_count(len(labels))
    for label in labels:
        if str(label.stage).casefold() not in list(Stage):
            raise ReadError(
                f"Row {label.row} of labels.csv: {quoted(label.stage)} is no stage. Write one of {stages}."
            )
    found = with_patterns(labels, unpack([folder], options), folder, options, phase_offset_deg)
    examples = []
    for label, each in zip(labels, found, strict=True):
        image = draw(each.pattern, each.phase_offset_deg)
        examples.append(Example(each.name, image, str(label.stage).casefold(), each.generator.casefold()))
    return examples


def read_pictures(folder: Path, one_specimen: bool = False) -> list[Example]:
    """FOLDER/class/specimen/picture or, for one specimen, FOLDER/class/picture, in order of name."""
    paths = [path.relative_to(folder) for path in files_in(folder) if path.parent != folder]
    if not paths:
        raise ReadError(f"{folder} has neither labels.csv nor a folder of pictures for each class.")
    _check_count(len(paths))
    if not one_specimen and (loose := next((path for path in paths if len(path.parts) < 3), None)):
        raise ReadError(
            f"Nothing says which specimen {loose} shows, and near copies on both sides of the split would "
            f"flatter the scores. Put pictures in {loose.parent}/SPECIMEN/, or give --one-specimen."
        )
    examples = []
    for path in paths:
        with within(path.name):
            image = read_picture(folder / path)
        specimen = "the only one" if one_specimen else path.parts[1].casefold()
        examples.append(Example(path.as_posix(), image, path.parts[0].casefold(), specimen))
    return examples


def files_in(folder: Path) -> list[Path]:
    """At any depth, with 2.png before 10.png."""
    return sorted(
        walk(folder), key=lambda path: re.sub("[0-9]+", lambda digits: digits[0].zfill(20), str(path))
    )


def read_picture(path: Path) -> Image:
    """Resized as in the paper. What is transparent turns white, as a viewer shows it."""
    limits.check_file_size(path.stat().st_size)
    file = File(path.name, path.read_bytes())
    kind, _, image_format = (attachments.media_type(file) or "").partition("/")
    if kind != "image":
        raise ReadError(
            "This is no PNG, JPEG, GIF, BMP, TIFF or WebP picture, and this network takes only those."
        )
    with only_read_errors(), warnings.catch_warnings(action="ignore"):
        attachments.check_pixels(file, image_format.upper())
        picture = ImageOps.exif_transpose(Picture.open(io.BytesIO(file.data), formats=[image_format.upper()]))
        if picture.mode.startswith("I;16"):  # Converting would clip it.
            picture = Picture.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        flat = Picture.alpha_composite(Picture.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
        return np.asarray(flat.convert("RGB").resize((SIDE, SIDE), Picture.Resampling.BOX))


def _check_count(images: int) -> None:
    limits.check(images, MOST_IMAGES, "images", "Keep every second one: neighbours in time add little.")
