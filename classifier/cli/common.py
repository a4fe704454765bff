"""The flags that several commands share."""

import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from classifier.fusion import Recognizer
from classifier.model import Model, starter_model
from classifier.readers import OPTIONS, ReadOptions


def add_model_flag(parser: ArgumentParser, about: str) -> None:
    parser.add_argument("--model", type=Path, metavar="DIR", help=f"{about} The starter model by default.")


def add_recognizer_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--recognizer",
        choices=[each.value for each in Recognizer],
        default="both",
        help="Who names the sources.",
    )


def add_reader_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("how to read the files")
    group.add_argument(
        "--phase-offset", type=_degrees, default=0.0, metavar="DEG", help="Added to every measured phase."
    )
    for option in OPTIONS:
        choices = f" One of: {', '.join(option.choices)}." if option.choices else ""
        group.add_argument(option.flag, dest=option.name, help=(option.help + choices).replace("%", "%%"))


def add_folder(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="Measurement files and labels.csv.")
    add_reader_flags(parser)


def add_seed_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=lambda text: abs(int(text)), default=0, help="For every random choice."
    )


def chosen_model(arguments: Namespace) -> Model:
    return Model.load(arguments.model) if arguments.model else starter_model()


def read_options(arguments: Namespace) -> ReadOptions:
    return ReadOptions.from_dict(vars(arguments))


def show_progress(share: float, step: str) -> None:
    if sys.stderr.isatty():
        print(f"\r{share:4.0%} {step:60}", end="\n" if share == 1 else "", file=sys.stderr)


def _degrees(text: str) -> float:
    try:
        if math.isfinite(degrees := float(text)):
            return degrees % 360
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a number of degrees")
