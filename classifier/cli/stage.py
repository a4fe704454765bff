"""`statorwatch stage`"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from classifier.ageing import folders
from classifier.ageing.examples import Origin
from classifier.ageing.images import Image, draw
from classifier.ageing.model import AgeingModel
from classifier.cli import common
from classifier.readers import ReadError, unpack
from classifier.text import printable

Found = Iterator[tuple[str, Image | ReadError]]


def add_arguments(parser: ArgumentParser) -> None:
    about = "Measurements or, for a network that learnt from pictures, pictures."
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=about)
    # No default: the shipped network knows only simulation.
    parser.add_argument("--model", type=Path, required=True, metavar="DIR", help="What train_ageing wrote.")
    parser.add_argument("--json", action="store_true", help="Print one JSON object a line.")
    common.add_reader_flags(parser)


def run(arguments: Namespace) -> int:
    model, status = AgeingModel.load(arguments.model), 0
    for name, image in (_pictures if model.origin == Origin.PICTURES else _patterns)(arguments):
        if isinstance(image, ReadError):
            status, outcome, words = 1, dict[str, Any](error=str(image)), str(image)
        else:
            stage, probability = model.stage_of(image)
            outcome = {"stage": stage, "probability": probability, "learnt_from": model.origin}
            words = f"{stage} ({probability:.0%})"
        print(json.dumps({"file": name} | outcome) if arguments.json else printable(f"{name}: {words}"))
    if model.origin == Origin.SIMULATION and not arguments.json:
        print("This network learnt from simulation, so its stages say nothing about a real stator.")
    return status


def _patterns(arguments: Namespace) -> Found:
    options = common.read_options(arguments)
    for record in unpack(arguments.paths, options):
        try:
            recordings = record.read(options)
        except ReadError as error:
            yield record.name, error
        else:
            yield from ((each.name, draw(each.pattern, arguments.phase_offset)) for each in recordings)


def _pictures(arguments: Namespace) -> Found:
    for given in arguments.paths:
        for path in folders.files_in(given) if given.is_dir() else [given]:
            try:
                yield str(path), folders.read_picture(path)
            except (ReadError, OSError) as error:
                yield str(path), ReadError(str(error))
