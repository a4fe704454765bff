"""Keep what models and labels.csv call each generator.

A model lists the generators that trained it, to keep them out of every later test set. So a generator has
a name of its own that never changes, and keeps any other that imported labels or models knew it by.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from django.utils.text import slugify

from classifier.model import Model
from dashboard.fleet.models import Generator
from dashboard.learning.models import TrainingName


def own_names() -> dict[int, str]:
    """Return the names by generator id. The random part sets apart the generators of two installations."""
    nameless = Generator.objects.exclude(training_names__own=True).select_related("plant")
    new = [
        TrainingName(
            generator=each,
            name=f"{slugify(each.plant.name)}/{slugify(each.name)}-{secrets.token_hex(3)}",
            own=True,
        )
        for each in nameless
    ]
    TrainingName.objects.bulk_create(new, ignore_conflicts=True)
    return dict(TrainingName.objects.filter(own=True).values_list("generator", "name"))


def generators_by_name() -> dict[str, set[int]]:
    """Return the generators by each name in lower case, the present one included. "g1" may mean several."""
    found = defaultdict(set)
    stored = TrainingName.objects.values_list("generator", "name")
    for pk, name in (*stored, *Generator.objects.values_list("pk", "name")):
        found[name.casefold()].add(pk)
    return found


def remember(pairs: Iterable[tuple[int, str]]) -> None:
    """Note that the generator of each id goes by that name too."""
    rows = [TrainingName(generator_id=pk, name=name) for pk, name in set(pairs)]
    TrainingName.objects.bulk_create(rows, ignore_conflicts=True)


def pin(names: Iterable[str]) -> None:
    """Tie these names to the generators that bear them today, in case those are renamed."""
    by_name = generators_by_name()
    remember((pk, name) for name in names for pk in by_name[name.casefold()])


def with_every_name(model: Model, names: Iterable[str]) -> Model:
    """Return the model, listing each of `names` that may mean a generator that trained it."""
    by_name, trained = generators_by_name(), {name.casefold() for name in model.generators}
    ids = {pk for name in trained for pk in by_name[name]}
    seen = (name for name in set(names) if name.casefold() in trained or by_name[name.casefold()] & ids)
    return replace(model, generators=tuple({*model.generators, *seen}))


def in_words(names: Iterable[str]) -> list[str]:
    """Name them as the generators are called today."""
    rows = TrainingName.objects.filter(own=True).select_related("generator__plant")
    today = {each.name: f"{each.generator.plant} {each.generator}" for each in rows}
    return sorted(today.get(name, name) for name in names)
