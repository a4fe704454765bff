from collections.abc import Iterator
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

RECORD = ["kind", "options", "user_id", "created_at", "finished_at", "due_at", "state", "attempts"]
RECORD += ["share", "step", "error", "traceback"]


def move_jobs(apps: Any, schema_editor: Any) -> None:
    """Give a row of the job table to all that waits. What was running starts again."""

    def rows(model: str) -> Any:
        return apps.get_model("dashboard", model).objects.using(schema_editor.connection.alias).order_by("pk")

    rows("Job").bulk_create((rows("Job").model(**columns) for columns in old_jobs(rows)), 500)
    rows("Job").filter(state="running").update(state="queued")
    rows("Measurement").filter(due_at__isnull=False, status="running").update(status="queued")
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.connection.check_constraints()  # It alters no table that has checks pending.


def old_jobs(rows: Any) -> Iterator[dict[str, Any]]:
    now = django.utils.timezone.now()
    for job in rows("TrainingJob").values(*RECORD):
        yield job | {
            "queue": "analysis" if job["kind"] == "reanalysis" else "training",
            "due_at": job["due_at"] and now,
        }
    unfinished = rows("Measurement").filter(due_at__isnull=False)
    for pk, is_bulk, at, attempts in unfinished.values_list("pk", "priority", "queued_at", "attempts"):
        queue = "bulk" if is_bulk else "analysis"
        yield {
            "kind": "analysis",
            "key": pk,
            "queue": queue,
            "due_at": min(at or now, now),
            "attempts": attempts,
        }
    assessment = {"kind": "assessment", "queue": "health"}
    for pk, due_at, assessed_at in rows("Assessment").values_list("pk", "due_at", "assessed_at"):
        clock_was_ahead = assessed_at and assessed_at > now
        yield assessment | {"key": pk, "due_at": now if clock_was_ahead else due_at}
    for pk, since in rows("Change").order_by().values_list("sensor_id").annotate(models.Min("since")):
        yield assessment | {"key": pk, "since": since}
    for pk, due_at in rows("Recipient").filter(due_at__isnull=False).values_list("pk", "due_at"):
        yield {"kind": "notice", "key": pk, "queue": "notices", "due_at": due_at}


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0005_level_curves"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("analysis", "Analysis"),
                            ("assessment", "Assessment"),
                            ("notice", "Notice"),
                            ("reanalysis", "Re-analysis of history"),
                            ("retraining", "Retraining"),
                            ("comparison", "Comparison"),
                            ("ageing", "Training of an ageing network"),
                        ],
                        max_length=24,
                    ),
                ),
                ("key", models.BigIntegerField(default=0)),
                (
                    "queue",
                    models.CharField(
                        choices=[
                            ("analysis", "New measurements"),
                            ("bulk", "Batches and re-analysis"),
                            ("health", "Assessments of sensors"),
                            ("notices", "Notices of alerts"),
                            ("training", "Training"),
                        ],
                        max_length=16,
                    ),
                ),
                ("options", models.JSONField(default=dict)),
                ("since", models.DateTimeField(null=True)),
                ("parent_id", models.BigIntegerField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("cancelled", "Cancelled"),
                            ("rejected", "Rejected"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ("claimed_at", models.DateTimeField(null=True)),
                ("lease_until", models.DateTimeField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("share", models.FloatField(default=0)),
                ("step", models.TextField()),
                ("finished_at", models.DateTimeField(null=True)),
                ("error", models.TextField()),
                ("traceback", models.TextField()),
            ],
        ),
        migrations.AddField(
            model_name="job",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.RunPython(move_jobs, migrations.RunPython.noop),
        migrations.DeleteModel(
            name="Change",
        ),
        migrations.RemoveIndex(
            model_name="measurement",
            name="measurement_jobs",
        ),
        migrations.RemoveField(
            model_name="assessment",
            name="due_at",
        ),
        migrations.RemoveField(
            model_name="assessment",
            name="rests_until",
        ),
        migrations.RemoveField(
            model_name="measurement",
            name="attempts",
        ),
        migrations.RemoveField(
            model_name="measurement",
            name="claimed_at",
        ),
        migrations.RemoveField(
            model_name="measurement",
            name="due_at",
        ),
        migrations.RemoveField(
            model_name="measurement",
            name="priority",
        ),
        migrations.RemoveField(
            model_name="measurement",
            name="queued_at",
        ),
        migrations.RemoveField(
            model_name="recipient",
            name="due_at",
        ),
        migrations.AddField(
            model_name="process",
            name="moving",
            field=models.JSONField(default=list),
        ),
        migrations.AlterField(
            model_name="process",
            name="role",
            field=models.CharField(
                choices=[
                    ("analysis", "Analysis worker"),
                    ("notices", "Notice worker"),
                    ("training", "Training worker"),
                    ("feeds", "Feeds"),
                    ("scheduler", "Scheduler"),
                ],
                max_length=16,
            ),
        ),
        migrations.DeleteModel(
            name="TrainingJob",
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["queue", "due_at", "id"], name="job_queue"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["kind", "key"], name="job_key"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("due_at__isnull", False),
                    models.Q(
                        models.Q(("kind", "assessment"), _negated=True), ("state", "running"), _connector="OR"
                    ),
                ),
                fields=("kind", "key"),
                name="one_job_a_key",
            ),
        ),
    ]
