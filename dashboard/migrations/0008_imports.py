from typing import Any

import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models
from django.db.models import OuterRef, Subquery, Sum
from django.db.models.functions import Coalesce

# By what an error's sentence holds. The first that fits counts.
CODES = {
    "This repeats measurement": "repeat",
    "does not say when it was measured": "no_time",
    "could have the day or the month first": "date_order",
    "does not single out": "unplaced",
    "The file does not say which": "unplaced",
    "Its manifest cannot be read": "manifest",
    "kept as an attachment": "attachment",
    "": "unreadable",
}


def convert(apps: Any, editor: Any) -> None:
    """Move what a batch's sender said to its lines, and give each batch its plants and each error a code."""
    names = ("Batch", "BatchLine", "Measurement", "OriginalFile", "Job")
    batches, lines, measurements, files, jobs = (apps.get_model("dashboard", name).objects for name in names)
    lines.filter(message="You took this import back.").update(outcome="taken_back")
    for words, code in CODES.items():
        measurements.filter(status="rejected", error_code="", error__contains=words).update(error_code=code)
        lines.filter(outcome="rejected", code="", message__contains=words).update(code=code)
    own_files = files.filter(upload=OuterRef("upload"), record=OuterRef("record")).values("upload")
    lines.update(size=Coalesce(Subquery(own_files.annotate(total=Sum("size")).values("total")), 0))
    waiting = jobs.filter(kind="table_import", due_at__isnull=False)
    lines.filter(pk__in=waiting.values("key")).update(outcome="held", code="", message="")
    jobs.filter(kind="table_import").delete()
    for batch in list(batches.all()):
        conditions = {name: value for name, value in batch.conditions.items() if value is not None}
        said = {
            "sensor": batch.sensor_id,
            "measured_at": batch.measured_at,
            "conditions": conditions,
            "options": batch.read_options,
        }
        batch.lines.update(said={name: value for name, value in said.items() if value})
        _add_plants(apps, batch)
    editor.connection.check_constraints()  # PostgreSQL alters no table that has checks pending.


def _add_plants(apps: Any, batch: Any) -> None:
    stored = batch.lines.filter(outcome="accepted")
    for model, path, owner in (
        ("Measurement", "sensor__generator__plant", {"upload__in": stored.values("upload")}),
        ("LoggedConditions", "generator__plant", {"line__in": stored}),
        ("Attachment", "generator__plant", {"original__upload__in": stored.values("upload")}),
    ):
        rows = apps.get_model("dashboard", model).objects.filter(**owner).order_by()
        batch.plants.add(*rows.values_list(path, flat=True).distinct())
    sender = batch.lines.filter(upload__token__isnull=False, outcome="accepted").first()
    if sender and not batch.user_id:
        batch.token_id = sender.upload.token_id
        batch.save(update_fields=["token"])


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0007_job_files"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Answer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32)),
                ("value", models.TextField()),
                ("question", models.TextField()),
                ("reply", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Contribution",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("record", models.PositiveIntegerField()),
                ("values", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="OfflineResult",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("read_in_zone", models.CharField(default="", max_length=64)),
                ("phase", models.CharField(default="", max_length=1)),
                ("comment", models.TextField(null=True)),
                ("inception_kv", models.FloatField(null=True)),
                ("extinction_kv", models.FloatField(null=True)),
                ("resistance_mohm", models.FloatField(null=True)),
                ("polarisation_index", models.FloatField(null=True)),
                ("tip_up_percent", models.FloatField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.RemoveConstraint(
            model_name="loggedconditions",
            name="one_log_row_a_moment",
        ),
        migrations.AddField(
            model_name="batch",
            name="answers",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="batch",
            name="day",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="batch",
            name="moves",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="batch",
            name="plants",
            field=models.ManyToManyField(related_name="+", to="dashboard.plant"),
        ),
        migrations.AddField(
            model_name="batch",
            name="shown",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="batch",
            name="token",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="dashboard.token",
            ),
        ),
        migrations.AddField(
            model_name="batch",
            name="version",
            field=models.PositiveSmallIntegerField(default=1),
        ),
        migrations.AddField(
            model_name="batchline",
            name="assets",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="batchline",
            name="code",
            field=models.CharField(default="", max_length=24),
        ),
        migrations.AddField(
            model_name="batchline",
            name="said",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="batchline",
            name="size",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="batchline",
            name="stated",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="generator",
            name="criticality",
            field=models.CharField(blank=True, help_text="In your own terms, such as high.", max_length=100),
        ),
        migrations.AddField(
            model_name="generator",
            name="manufacturer",
            field=models.CharField(blank=True, max_length=100, verbose_name="maker"),
        ),
        migrations.AddField(
            model_name="generator",
            name="winding_year",
            field=models.PositiveSmallIntegerField(
                blank=True,
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1880),
                    django.core.validators.MaxValueValidator(2100),
                ],
                verbose_name="year of the winding",
            ),
        ),
        migrations.AddField(
            model_name="loggedconditions",
            name="read_in_zone",
            field=models.CharField(default="", max_length=64),
        ),
        migrations.AddField(
            model_name="measurement",
            name="comment",
            field=models.TextField(default="", editable=False),
        ),
        migrations.AddField(
            model_name="measurement",
            name="error_code",
            field=models.CharField(default="", editable=False, max_length=24),
        ),
        migrations.AddField(
            model_name="measurement",
            name="read_in_zone",
            field=models.CharField(default="", editable=False, max_length=64),
        ),
        migrations.AlterField(
            model_name="batchline",
            name="digest",
            field=models.CharField(max_length=64),
        ),
        migrations.AlterField(
            model_name="batchline",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("held", "Held"),
                    ("accepted", "Accepted"),
                    ("repeated", "Repeated"),
                    ("rejected", "Rejected"),
                    ("taken_back", "Taken Back"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="batchline",
            name="upload",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="dashboard.upload",
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="kind",
            field=models.CharField(
                choices=[
                    ("analysis", "Analysis"),
                    ("assessment", "Assessment"),
                    ("notice", "Notice"),
                    ("download", "Export or report"),
                    ("label_import", "Import of a labelled set"),
                    ("import", "Import"),
                    ("reanalysis", "Re-analysis of history"),
                    ("retraining", "Retraining"),
                    ("comparison", "Comparison"),
                    ("ageing", "Training of an ageing network"),
                ],
                max_length=24,
            ),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(fields=["token", "day"], name="batch_of_day"),
        ),
        migrations.AddIndex(
            model_name="batchline",
            index=models.Index(fields=["upload", "record"], name="line_of_record"),
        ),
        migrations.AddIndex(
            model_name="batchline",
            index=models.Index(
                condition=models.Q(("outcome", "held")), fields=["outcome", "batch"], name="line_held"
            ),
        ),
        migrations.AddIndex(
            model_name="batchline",
            index=models.Index(
                condition=models.Q(("assets__isnull", False)), fields=["id"], name="line_with_assets"
            ),
        ),
        migrations.AddIndex(
            model_name="loggedconditions",
            index=models.Index(fields=["generator", "at"], name="log_of_generator"),
        ),
        migrations.AddField(
            model_name="answer",
            name="batch",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="dashboard.batch"
            ),
        ),
        migrations.AddField(
            model_name="answer",
            name="plant",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="dashboard.plant",
            ),
        ),
        migrations.AddField(
            model_name="contribution",
            name="measurement",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="contributions",
                to="dashboard.measurement",
            ),
        ),
        migrations.AddField(
            model_name="contribution",
            name="upload",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="contributions",
                to="dashboard.upload",
            ),
        ),
        migrations.AddField(
            model_name="offlineresult",
            name="generator",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="offline_results",
                to="dashboard.generator",
            ),
        ),
        migrations.AddField(
            model_name="offlineresult",
            name="line",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="offline_results",
                to="dashboard.batchline",
            ),
        ),
        migrations.AddConstraint(
            model_name="answer",
            constraint=models.UniqueConstraint(fields=("plant", "key"), name="one_answer_a_plant"),
        ),
        migrations.AddField(
            model_name="batchline", name="fingerprint", field=models.CharField(default="", max_length=64)
        ),
        migrations.AddIndex(
            model_name="batchline",
            index=models.Index(
                condition=models.Q(("fingerprint__gt", "")), fields=["fingerprint"], name="line_fingerprint"
            ),
        ),
        migrations.RunPython(convert, migrations.RunPython.noop),
        migrations.RemoveField(
            model_name="batch",
            name="conditions",
        ),
        migrations.RemoveField(
            model_name="batch",
            name="measured_at",
        ),
        migrations.RemoveField(
            model_name="batch",
            name="read_options",
        ),
        migrations.RemoveField(
            model_name="batch",
            name="sensor",
        ),
    ]
