"""Record an engineer's assessment, and let it lapse when the evidence gets worse."""

import io
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from classifier.readers import File, limits
from classifier.text import printable
from dashboard.fleet.models import Generator, note_asset
from dashboard.health.condition import GeneratorCondition, condition_of
from dashboard.health.findings import Kind, risen
from dashboard.health.models import Cause, Grade, Photograph, SignedAssessment
from dashboard.measurements.values import day_of
from dashboard.site.models import Token, Who

WORSE = 0.58  # In doublings: by half.
MOST_PHOTOGRAPHS, MOST_BYTES, SHOWN_PIXELS = 12, 25 * limits.MB, 1600
EVIDENCE_VERSION = 1


def name_of(who: Who) -> str:
    return printable(
        f"{who} (token)" if isinstance(who, Token) else getattr(who, "get_full_name", str)() or str(who)
    )


def photograph(file: File) -> Photograph:
    """Return it unsaved, or raise `ValidationError`. Pages show only a copy that is made here."""
    from PIL import Image, ImageOps

    name = printable(file.name[-255:])
    if len(file.data) > MOST_BYTES:
        raise ValidationError(f"{name} is over {MOST_BYTES // limits.MB} MB. Save a smaller copy.")
    try:
        with Image.open(io.BytesIO(file.data), formats=["JPEG", "PNG", "WEBP", "TIFF", "BMP"]) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise Image.DecompressionBombError
            image.thumbnail((SHOWN_PIXELS, SHOWN_PIXELS))
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ValidationError(
            f"{name} has over {limits.IMAGE_PIXELS:,} pixels. Save a smaller copy."
        ) from error
    except (OSError, ValueError, SyntaxError) as error:
        raise ValidationError(f"{name} is no picture that can be read. Save it as JPEG or PNG.") from error
    flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    flat.save(shown := io.BytesIO(), "JPEG", quality=85)
    return Photograph(name=name, original=file.data, shown=shown.getvalue())


@transaction.atomic
def sign(new: SignedAssessment, by: Who, photographs: Sequence[Photograph] = ()) -> SignedAssessment:
    """Store an assessment with the evidence as it stands. The same one sent twice is stored once."""
    generator = Generator.objects.select_for_update(no_key=True).get(pk=new.generator_id)
    if new.date > timezone.now().astimezone(generator.plant.zone).date():
        raise ValidationError("An assessment cannot be dated in the future.")
    if len(photographs) > MOST_PHOTOGRAPHS:
        raise ValidationError(f"An assessment takes up to {MOST_PHOTOGRAPHS} photographs.")
    new.author, condition = name_of(by), condition_of(generator)
    said = {
        name: getattr(new, name) for name in ("date", "grade", "conclusion", "inspection", "found", "author")
    }
    same = generator.signed_assessments.filter(**said, is_latest=True, lapse="").first()
    if same and same.photographs.count() == len(photographs):
        return same
    new.automatic_grade, new.evidence = condition.grade, _evidence(condition)
    new.lapse = _later_alert(new, condition)
    new.save()
    for each in photographs:
        each.assessment = new
        each.save()
    mark_latest(generator)
    return new


def mark_latest(generator: Generator) -> None:
    """Call it in the transaction that adds or removes an assessment."""
    latest = generator.signed_assessments.values_list("pk", flat=True).first()
    generator.signed_assessments.exclude(pk=latest or 0).update(is_latest=False)
    generator.signed_assessments.filter(pk=latest or 0).update(is_latest=True)
    note_asset(generator)  # An inspection bears on the work that is proposed.


def _evidence(condition: GeneratorCondition) -> dict[str, Any]:
    windings = condition.of_windings
    return {
        "version": EVIDENCE_VERSION,
        "sensors": {str(each.pk): [each.grade, each.level, each.unit] for each in windings},
        "causes": sorted({each.cause for each in condition.mechanisms if each.grade >= Grade.WATCH}),
        "failed": sorted(
            {each["date"] for each in condition.verdicts if each["kind"] == Kind.REPAIR_NOT_EFFECTIVE}
        ),
    }


def _later_alert(signed: SignedAssessment, condition: GeneratorCondition) -> str:
    """An assessment that is entered late cannot have weighed what was first shown after its date."""
    end = day_of(datetime.combine(signed.date + timedelta(days=1), time(), signed.generator.plant.zone))
    later = (each for each in condition.findings if (each["alert_since"] or 0) > end)
    return next((f"This was first shown after its date: {each['summary']}" for each in later), "")


def note_lapse(condition: GeneratorCondition) -> None:
    """Mark the standing assessment for review if the evidence is worse than when it was signed."""
    if (signed := condition.signed) and not signed.lapse and (worse := next(_worse(signed, condition), "")):
        SignedAssessment.objects.filter(pk=signed.pk).update(lapse=worse)


def _worse(signed: SignedAssessment, condition: GeneratorCondition) -> Iterator[str]:
    then, now = signed.evidence, _evidence(condition)
    if condition.grade > max(signed.automatic_grade, Grade.BASELINE):
        was = Grade(signed.automatic_grade).label
        yield f"The automatic grade has gone from {was} to {condition.grade.label}."
    for each in condition.of_windings:
        grade, level, unit = then["sensors"].get(str(each.pk), (Grade.NORMAL, None, ""))
        if each.grade > max(grade, Grade.BASELINE):
            yield each.reason
        has_levels = each.level is not None and level is not None and each.unit == unit
        if has_levels and each.grade > Grade.BASELINE and each.level - level >= WORSE:
            yield f"PD on {each.sensor} has {risen(each.level - level)} since."
    for cause in sorted(set(now["causes"]) - set(then["causes"]) - {signed.found}):
        yield f"The evidence now points to this too: {Cause(cause).label.lower()}."
    if set(now["failed"]) - set(then["failed"]):
        yield "A repair has not brought PD down."
