import hashlib
import zlib
from typing import Any

import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models
from django.db.models import Exists, OuterRef, Subquery, Sum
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
TAKEN_BACK = "You took this import back."
MIRROR = 2**31 - 1  # Less its number, this is the record of a table of several plants.


def convert(apps: Any, editor: Any) -> None:
    """Move what a batch's sender said to its lines, and give each batch its plants and each error a code."""
    names = ("Batch", "BatchLine", "Measurement", "OriginalFile", "Job")
    batches, lines, measurements, files, jobs = (apps.get_model("dashboard", name).objects for name in names)
    lines.filter(message=TAKEN_BACK).update(outcome="taken_back")
    for words, code in CODES.items():
        measurements.filter(status="rejected", error_code="", error__contains=words).update(error_code=code)
        lines.filter(outcome="rejected", code="", message__contains=words).update(code=code)
    own_files = files.filter(upload=OuterRef("upload"), record=OuterRef("record")).values("upload")
    lines.update(size=Coalesce(Subquery(own_files.annotate(total=Sum("size")).values("total")), 0))
    _add_digests(lines, measurements, files)
    waiting = jobs.filter(kind="table_import", due_at__isnull=False)
    lines.filter(pk__in=waiting.values("key")).update(outcome="held", code="", message="")
    jobs.filter(kind="table_import").delete()
    for batch in list(batches.all()):
        _move_said(batch)
        _add_plants(apps, batch)
        _add_token(batch)
    editor.connection.check_constraints()  # PostgreSQL alters no table that has checks pending.


def _add_digests(lines: Any, measurements: Any, files: Any) -> None:
    """A pattern's line had none. Without one, two that are stored again would pass for the same."""
    stored = measurements.filter(pk=OuterRef("measurement")).values("digest")
    lines.filter(digest="", measurement__isnull=False).update(digest=Subquery(stored))
    for line in list(lines.filter(digest="", upload__isnull=False).only("upload", "record")):
        own = files.filter(upload=line.upload_id, record=line.record).values_list("compressed", flat=True)
        if parts := sorted(hashlib.sha256(zlib.decompress(data)).digest() for data in own):
            lines.filter(pk=line.pk).update(digest=hashlib.sha256(b"".join(parts)).hexdigest())


def _move_said(batch: Any) -> None:
    said = {
        "sensor": batch.sensor_id,
        "measured_at": batch.measured_at,
        "conditions": {name: value for name, value in batch.conditions.items() if value is not None},
        "options": batch.read_options,
        "alone": batch.lines.count() == 1,
    }
    said = {name: value for name, value in said.items() if value}
    batch.lines.update(said=said)
    kept = batch.lines.filter(kind="attachment").exclude(outcome="rejected")
    kept.update(said=said | {"keep_attachments": True})


def _add_plants(apps: Any, batch: Any) -> None:
    """A repeat counts, since it inherits the rows whose marks it shares if their import is taken back."""
    stored = batch.lines.filter(outcome__in=("accepted", "repeated", "held"))
    for model, path, marks, record in (
        ("Measurement", "sensor__generator__plant", "", OuterRef("record")),
        ("Measurement", "sensor__generator__plant", "", MIRROR - OuterRef("record")),
        ("LoggedConditions", "generator__plant", "line__", OuterRef("line__record")),
        ("Attachment", "generator__plant", "original__", OuterRef("original__record")),
    ):
        is_own = Exists(stored.filter(upload=OuterRef(f"{marks}upload"), record=record))
        rows = apps.get_model("dashboard", model).objects.order_by()
        rows = rows.filter(is_own, **{f"{marks}upload__in": stored.values("upload")})
        batch.plants.add(*rows.values_list(path, flat=True).distinct())


def _add_token(batch: Any) -> None:
    own = batch.lines.exclude(kind="measurement")  # A repeated pattern may have another sender's upload.
    if not batch.user_id and (line := own.filter(upload__token__isnull=False).first()):
        batch.token_id = line.upload.token_id
        batch.save(update_fields=["token"])


def convert_back(apps: Any, editor: Any) -> None:
    """Give each batch what was said of its first line, and leave only what the earlier tables can hold."""
    names = ("Batch", "BatchLine", "Sensor", "LoggedConditions", "Job")
    batches, lines, sensors, log, jobs = (apps.get_model("dashboard", name).objects for name in names)
    lines.filter(outcome="taken_back").update(outcome="rejected", message=TAKEN_BACK)
    lines.filter(outcome="held").update(outcome="rejected", message="The import did not finish.")
    jobs.filter(kind="import").delete()
    for batch in list(batches.all()):
        said = batch.lines.order_by("pk").values_list("said", flat=True).first() or {}
        batch.sensor, batch.measured_at = (
            sensors.filter(pk=said.get("sensor")).first(),
            said.get("measured_at", ""),
        )
        batch.conditions, batch.read_options = said.get("conditions", {}), said.get("options", {})
        batch.save()
    _merge_log(log)
    editor.connection.check_constraints()


def _merge_log(log: Any) -> None:
    """Keep one row a moment. A later import's values outrank an earlier's."""
    moments = log.values("generator", "at").annotate(rows=models.Count("pk")).filter(rows__gt=1)
    for generator, at in list(moments.values_list("generator", "at")):
        rows, merged = log.filter(generator=generator, at=at), dict[str, Any]()
        for row in rows.order_by(models.F("line").asc(nulls_first=True), "pk").values():
            merged |= {name: value for name, value in row.items() if value is not None}
        rows.delete()
        log.create(**merged)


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
        migrations.RunPython(convert, convert_back),
        # Without a default, the reverse could not add the column to a table with rows.
        migrations.AlterField(
            model_name="batch", name="measured_at", field=models.CharField(default="", max_length=40)
        ),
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
