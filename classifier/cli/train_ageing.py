"""`statorwatch train_ageing`"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from numpy.random import default_rng

from classifier.ageing import folders, page
from classifier.ageing.examples import Origin, Split, simulated_split, split_by_specimen, split_in_order
from classifier.ageing.model import FILE_NAMES
from classifier.ageing.recipe import BATCH, MOST_EPOCHS, Recipe
from classifier.ageing.report import train_and_assess
from classifier.ageing.topology import DEFAULT, PAPER, Topology
from classifier.cli import common
from classifier.model import ModelError, write_files
from classifier.text import printable
from classifier.training.preparation import require_pytorch


def add_arguments(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    about = "Measurements and labels.csv with a stage column, or pictures in CLASS/SPECIMEN/ folders."
    source.add_argument("folder", nargs="?", type=Path, metavar="FOLDER", help=about)
    source.add_argument("--simulate", action="store_true", help="Train on simulated ageing runs.")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="Where to write the network.")
    parser.add_argument("--report", type=Path, metavar="FILE", help="By default, report.html in DIR.")
    parser.add_argument("--topology", default=DEFAULT, help=f'Such as "{PAPER}". By default "{DEFAULT}".')
    parser.add_argument("--epochs", type=_within(int, 1, MOST_EPOCHS), help="By default, 10 to 200.")
    parser.add_argument("--batch", type=_within(int, 4, 1024), default=BATCH, help="Images in one step.")
    parser.add_argument("--learning-rate", type=_within(float, 1e-6, 1), help="At its peak.")
    parser.add_argument("--one-specimen", action="store_true", help="Split each class by order instead.")
    parser.add_argument("--replace", action="store_true", help="Replace a network and report that exist.")
    common.add_seed_flag(parser)
    common.add_reader_flags(parser)


def run(arguments: Namespace) -> int:
    topology = Topology.parse(arguments.topology)
    report_file = arguments.report or arguments.out / "report.html"
    require_pytorch()
    for path in (report_file, *(arguments.out / name for name in FILE_NAMES)):
        if path.exists() and not arguments.replace:
            raise ModelError(f"{path} exists already. Choose another place, or give --replace.")
    split, origin = _split(arguments)
    for folder in (arguments.out, report_file.parent):
        folder.mkdir(parents=True, exist_ok=True)
    recipe = Recipe(
        topology, arguments.epochs, arguments.batch, arguments.learning_rate, arguments.seed % 2**63
    )
    model, report = train_and_assess(split, recipe, origin, common.show_progress)
    write_files(arguments.out, model.to_files())
    report_file.write_text(page.html(report), encoding="utf-8", errors="replace")
    print(*map(printable, page.summary(report)), sep="\n")
    print(f"Wrote the network to {arguments.out}, and the report to {report_file}.")
    return 0


def _split(arguments: Namespace) -> tuple[Split, Origin]:
    if arguments.simulate:
        return simulated_split(arguments.seed), Origin.SIMULATION
    if (arguments.folder / "labels.csv").is_file():
        options, origin = common.read_options(arguments), Origin.PATTERNS
        examples = folders.read_measurements(arguments.folder, options, arguments.phase_offset)
    else:
        examples, origin = folders.read_pictures(arguments.folder, arguments.one_specimen), Origin.PICTURES
    if arguments.one_specimen:
        return split_in_order(examples), origin
    return split_by_specimen(examples, default_rng(arguments.seed)), origin


def _within(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= kind(text) <= high:
            raise ArgumentTypeError(f"{text} is not between {low:g} and {high:g}")
        return kind(text)

    return number
