"""Train an ageing network on the stages that people have assigned."""

from numpy.random import default_rng

from classifier.ageing.examples import Example, Origin, split_by_specimen
from classifier.ageing.recipe import Recipe
from classifier.ageing.report import train_and_assess
from classifier.ageing.topology import Topology
from classifier.training.preparation import require_pytorch
from dashboard.jobs.models import Job
from dashboard.learning import versions
from dashboard.learning.ageing import periods
from tasks.runner import Progress, Store, recorded

# Shared equally, so that a generator with an hourly monitor cannot drown the others.
MOST_MEASUREMENTS, MOST_OF_A_KIND = 4000, 250
LOADING_SHARE = 0.1


@recorded
def train_from_stages(job: Job, progress: Progress) -> Store:
    require_pytorch()
    staged = periods.staged()
    periods.check_trainable(staged)
    most = min(max(MOST_MEASUREMENTS // len(staged), 10), MOST_OF_A_KIND)
    examples, origin = [], Origin.PATTERNS
    for done, ((stage, generator), ids) in enumerate(staged.items()):
        progress(LOADING_SHARE * done / len(staged), "Drawing the images")
        measurements, specimen = (
            periods.by_id(periods.evenly(ids, most)),
            f"{generator} ({generator.plant.slug})",
        )
        for each, image in zip(measurements, periods.images(measurements), strict=True):
            examples.append(Example(f"{specimen}, measurement {each.pk}", image, stage, specimen))
            origin = Origin.SIMULATION if each.simulated else origin
    # A fixed seed holds out the same generators while the stages stay, so two topologies can be compared.
    model, report = train_and_assess(
        split_by_specimen(examples, default_rng(0)),
        Recipe(Topology.parse(job.options["topology"]), job.options["epochs"]),
        origin,
        lambda share, step: progress(LOADING_SHARE + (1 - LOADING_SHARE) * share, step),
    )
    return lambda: versions.store(model, report, job.user)
