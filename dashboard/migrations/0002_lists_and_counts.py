from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def copy_to_analyses(apps: Any, schema_editor: Any) -> None:
    own = apps.get_model("dashboard", "Measurement").objects.filter(pk=models.OuterRef("measurement"))
    copied = {name: models.Subquery(own.values(name)) for name in ("sensor", "measured_at")}
    apps.get_model("dashboard", "Analysis").objects.update(**copied)


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0001_initial"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="measurement",
            name="measurement_history",
        ),
        migrations.RemoveIndex(
            model_name="measurement",
            name="measurement_review",
        ),
        migrations.RemoveIndex(
            model_name="measurement",
            name="measurement_failures",
        ),
        migrations.AddField(
            model_name="analysis",
            name="measured_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="analysis",
            name="sensor",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="dashboard.sensor",
            ),
        ),
        migrations.AddField(
            model_name="assessment",
            name="counts_are_stale",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="assessment",
            name="counts_stale_from",
            field=models.CharField(default="", max_length=7),
        ),
        migrations.AddField(
            model_name="change",
            name="month",
            field=models.CharField(default="", max_length=7),
        ),
        migrations.RunPython(copy_to_analyses, migrations.RunPython.noop),
        migrations.AddIndex(
            model_name="analysis",
            index=models.Index(fields=["id", "sensor", "measured_at", "model"], name="analysis_list"),
        ),
        migrations.AddIndex(
            model_name="analysis",
            index=models.Index(fields=["sensor", "measured_at", "model", "id"], name="analysis_history"),
        ),
        migrations.AddIndex(
            model_name="measurement",
            index=models.Index(fields=["sensor", "measured_at", "id"], name="measurement_history"),
        ),
        migrations.AddIndex(
            model_name="measurement",
            index=models.Index(
                condition=models.Q(("label__isnull", False)),
                fields=["sensor", "label"],
                name="measurement_labelled",
            ),
        ),
        migrations.AddIndex(
            model_name="measurement",
            index=models.Index(
                condition=models.Q(("status", "rejected"), ("status", "failed"), _connector="OR"),
                fields=["status", "sensor", "upload"],
                name="measurement_unread",
            ),
        ),
        migrations.AddIndex(
            model_name="measurement",
            index=models.Index(
                condition=models.Q(("has_result", True), ("pattern", None)),
                fields=["pattern", "qm_method", "sensor", "has_result"],
                name="measurement_summaries",
            ),
        ),
        migrations.AddIndex(
            model_name="measurement",
            index=models.Index(
                fields=["id", "sensor", "measured_at", "status", "verdict", "sources", "label"],
                name="measurement_list",
            ),
        ),
        migrations.AddIndex(
            model_name="measurement",
            index=models.Index(
                condition=models.Q(("pipeline__isnull", False)),
                fields=["model", "pipeline"],
                name="measurement_versions",
            ),
        ),
        migrations.AddIndex(
            model_name="measurement",
            index=models.Index(
                condition=models.Q(
                    ("label", None), models.Q(("needs_review", True), ("disputed", True), _connector="OR")
                ),
                fields=["sensor", "confidence", "label", "needs_review", "disputed"],
                name="measurement_review",
            ),
        ),
    ]
