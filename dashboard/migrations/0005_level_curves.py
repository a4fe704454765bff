import datetime
from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.utils import timezone

CHECK = 2


def assess_again(apps: Any, schema_editor: Any) -> None:
    """No old grade counts as earned. A bad one stays on show until its sensor has been assessed again."""
    assessments = apps.get_model("dashboard", "Assessment").objects.using(schema_editor.connection.alias)
    assessments.filter(grade__lte=CHECK).update(grade=CHECK, reason="")
    assessments.update(due_at=timezone.now(), assessed_at=None, level=None, peers="", spark=[])


def note_sensors(apps: Any, schema_editor: Any) -> None:
    """Each alert learns of the others for its defect, so that merging them is no news."""
    alert, alias = apps.get_model("dashboard", "Alert"), schema_editor.connection.alias
    rows = list(
        alert.objects.using(alias).values_list("pk", "sensor", "holds", "sensor__generator", "defect")
    )
    standing: dict[tuple[int, str], set[int]] = {}
    for _, sensor, holds, generator, defect in rows:
        if holds:
            standing.setdefault((generator, defect), set()).add(sensor)
    alert.sensors.through.objects.using(alias).bulk_create(
        alert.sensors.through(alert_id=pk, sensor_id=each)
        for pk, sensor, holds, generator, defect in rows
        for each in (standing[generator, defect] if holds else [sensor])
    )


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0004_label_figures"),
    ]

    operations = [
        migrations.CreateModel(
            name="ValuePage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("made_with", models.CharField(max_length=255)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="alert",
            name="one_alert_a_defect",
        ),
        migrations.RemoveField(
            model_name="assessment",
            name="advice",
        ),
        migrations.RemoveField(
            model_name="assessment",
            name="outage_work",
        ),
        migrations.RemoveField(
            model_name="assessment",
            name="percentile",
        ),
        migrations.RemoveField(
            model_name="assessment",
            name="provisional",
        ),
        migrations.RemoveField(
            model_name="assessment",
            name="remarks",
        ),
        migrations.RemoveField(
            model_name="assessment",
            name="sources",
        ),
        migrations.RemoveField(
            model_name="change",
            name="month",
        ),
        migrations.AddField(
            model_name="alert",
            name="sensors",
            field=models.ManyToManyField(related_name="+", to="dashboard.sensor"),
        ),
        migrations.AddField(
            model_name="assessment",
            name="findings",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="assessment",
            name="noise",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="assessment",
            name="overdue_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="assessment",
            name="peers_level",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="assessment",
            name="qm_method",
            field=models.CharField(default="", max_length=100),
        ),
        migrations.AddField(
            model_name="assessment",
            name="values_stale_from",
            field=models.DateTimeField(
                default=datetime.datetime(1900, 1, 1, 0, 0, tzinfo=datetime.UTC), null=True
            ),
        ),
        migrations.AddField(
            model_name="change",
            name="since",
            field=models.DateTimeField(default=datetime.datetime(1900, 1, 1, 0, 0, tzinfo=datetime.UTC)),
        ),
        migrations.AlterField(
            model_name="alert",
            name="grade",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (0, "Normal"),
                    (1, "Too early to tell"),
                    (2, "Check data"),
                    (3, "Watch"),
                    (4, "Investigate"),
                    (5, "Act now"),
                ]
            ),
        ),
        migrations.AlterField(
            model_name="alert",
            name="kind",
            field=models.CharField(
                choices=[
                    ("silent_sensor", "Silent sensor"),
                    ("new_source", "New source"),
                    ("high_level", "High level"),
                    ("fast_rise", "Fast rise"),
                    ("slow_rise", "Slow rise"),
                    ("system_activity", "System activity"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="alert",
            name="raised_grade",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (0, "Normal"),
                    (1, "Too early to tell"),
                    (2, "Check data"),
                    (3, "Watch"),
                    (4, "Investigate"),
                    (5, "Act now"),
                ]
            ),
        ),
        migrations.AlterField(
            model_name="alert",
            name="sensor",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="alerts", to="dashboard.sensor"
            ),
        ),
        migrations.AlterField(
            model_name="assessment",
            name="grade",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (0, "Normal"),
                    (1, "Too early to tell"),
                    (2, "Check data"),
                    (3, "Watch"),
                    (4, "Investigate"),
                    (5, "Act now"),
                ],
                default=2,
            ),
        ),
        migrations.AlterField(
            model_name="recipient",
            name="least_grade",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (0, "Normal"),
                    (1, "Too early to tell"),
                    (2, "Check data"),
                    (3, "Watch"),
                    (4, "Investigate"),
                    (5, "Act now"),
                ],
                default=2,
                verbose_name="tell of",
            ),
        ),
        migrations.AddField(
            model_name="valuepage",
            name="sensor",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="dashboard.sensor",
            ),
        ),
        migrations.AddConstraint(
            model_name="valuepage",
            constraint=models.UniqueConstraint(fields=("sensor", "number"), name="one_page_a_number"),
        ),
        migrations.RunPython(assess_again, migrations.RunPython.noop),
        migrations.RunPython(note_sensors, migrations.RunPython.noop),
    ]
