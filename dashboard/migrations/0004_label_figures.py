from typing import Any

from django.db import migrations
from django.db.models import F, Q
from django.utils import timezone

BULK = 1


def queue_overruled(apps: Any, schema_editor: Any) -> None:
    """Queue the measurements whose label disagrees with the model, so that their figures follow it."""
    agrees = (
        Q(label__kind="sources", label__sources=F("sources"))
        | Q(label__kind__in=["und", "interference", "bad_measurement"], verdict="und")
        | Q(label__kind__in=["phase_to_phase", "other_pd"], verdict="unrecognised")
    )
    rows = apps.get_model("dashboard", "Measurement").objects.using(schema_editor.connection.alias)
    labelled = rows.filter(label__isnull=False, pattern__isnull=False, due_at=None)
    now = timezone.now()
    job = {"status": "queued", "priority": BULK, "queued_at": now, "due_at": now}
    labelled.exclude(agrees).update(**job, claimed_at=None, attempts=0, error="", traceback="")


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0003_visits_and_roles")]

    operations = [migrations.RunPython(queue_overruled, migrations.RunPython.noop)]
