"""`statorwatch train`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from classifier.cli import common
from classifier.evaluation import describe
from classifier.model import ModelError, read_files, write_files
from classifier.training.comparison import compare, hold_out
from classifier.training.labelled import read_folder
from classifier.training.retraining import retrain


def add_arguments(parser: ArgumentParser) -> None:
    common.add_folder(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="Where to write the model.")
    common.add_model_flag(parser, "The model to start from, and to compare with.")
    parser.add_argument("--all", action="store_true", help="Hold out no generator, and so give no scores.")
    parser.add_argument(
        "--deep", action="store_true", help="Train the whole separator. Needs the deep extra."
    )
    parser.add_argument("--replace", action="store_true", help="Replace a model that is already in DIR.")
    common.add_seed_flag(parser)


def run(arguments: Namespace) -> int:
    if read_files(arguments.out) and not arguments.replace:
        raise ModelError(f"{arguments.out} already holds a model. Choose another folder, or give --replace.")
    base, rng = common.chosen_model(arguments), np.random.default_rng(arguments.seed)
    labelled = read_folder(arguments.folder, common.read_options(arguments), arguments.phase_offset)
    arguments.out.mkdir(parents=True, exist_ok=True)
    training, test = (labelled, []) if arguments.all else hold_out(labelled, base, rng)
    name = arguments.out.resolve().name
    candidate = retrain(name, training, base, rng, deep=arguments.deep, progress=common.show_progress)
    write_files(arguments.out, candidate.model.to_files())
    print(f"Wrote the model to {arguments.out}. {candidate.model.trained_on}")
    for block in candidate.blocks:
        print(f"{block.name}: δ {block.best_quarter} on its test folds")
    if not test:
        print("No generator was held out, so there are no scores. Run `statorwatch evaluate` on other ones.")
        return 0
    comparison = compare(candidate.model, base, test)
    print(f"\nOn {len(test)} patterns of {', '.join(comparison.generators)}, which trained neither model:")
    for model, side in ((candidate.model, comparison.candidate), (base, comparison.active)):
        print(f"\n## {model.name}\n\n{describe(side.scores)}")
    print(f"\nThe verdict changed on {len(comparison.changes)} patterns.")
    return 0
