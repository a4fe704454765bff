"""Store engineers' assessments and work items, and what the ranking shows of each sensor."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.utils import timezone


def assess_again(apps: Any, schema_editor: Any) -> None:
    jobs = apps.get_model("dashboard", "Job").objects.using(schema_editor.connection.alias)
    jobs.filter(kind="assessment", state="queued").update(due_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0008_imports"),
    ]

    operations = [
        migrations.AddField(model_name="assessment", name="last_value", field=models.FloatField(null=True)),
        migrations.AddField(
            model_name="assessment",
            name="growth_1y",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="assessment",
            name="growth_5y",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="assessment",
            name="level_words",
            field=models.CharField(default="", max_length=100),
        ),
        migrations.AddField(
            model_name="assessment",
            name="mechanisms",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="assessment",
            name="percentile",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="assessment",
            name="verdicts",
            field=models.JSONField(default=list),
        ),
        migrations.CreateModel(
            name="SignedAssessment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("date", models.DateField()),
                (
                    "grade",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Normal"),
                            (2, "Check data"),
                            (3, "Watch"),
                            (4, "Investigate"),
                            (5, "Act now"),
                        ]
                    ),
                ),
                ("conclusion", models.TextField(max_length=5000)),
                (
                    "inspection",
                    models.TextField(blank=True, max_length=5000, verbose_name="inspection findings"),
                ),
                (
                    "found",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("loose_bars", "Loose bars"),
                            ("worn_coating", "Worn slot coating or stress grading"),
                            ("worn_grading", "Worn stress grading"),
                            ("delamination", "Thermal delamination"),
                            ("voids", "Voids or delamination in the insulation"),
                            ("conductor", "Delamination at the conductor"),
                            ("contamination", "Contamination of the end windings"),
                            ("spacing", "Too little clearance between bars or leads"),
                            ("nothing", "Nothing wrong"),
                        ],
                        help_text="It then counts for or against the likely mechanism.",
                        max_length=16,
                        verbose_name="the inspection found",
                    ),
                ),
                ("author", models.CharField(editable=False, max_length=200)),
                ("signed_at", models.DateTimeField(auto_now_add=True)),
                (
                    "automatic_grade",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Normal"),
                            (1, "Too early to tell"),
                            (2, "Check data"),
                            (3, "Watch"),
                            (4, "Investigate"),
                            (5, "Act now"),
                        ],
                        editable=False,
                    ),
                ),
                ("evidence", models.JSONField(default=dict, editable=False)),
                ("lapse", models.TextField(editable=False)),
                ("last_inspection", models.JSONField(default=dict, editable=False)),
                ("is_latest", models.BooleanField(default=False, editable=False)),
                (
                    "generator",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="signed_assessments",
                        to="dashboard.generator",
                    ),
                ),
            ],
            options={
                "verbose_name": "assessment",
                "ordering": ["-date", "-pk"],
            },
        ),
        migrations.CreateModel(
            name="Photograph",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("original", models.BinaryField()),
                ("shown", models.BinaryField()),
                (
                    "assessment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="photographs",
                        to="dashboard.signedassessment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WorkItem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=300, verbose_name="work")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("inspection", "Inspection"),
                            ("cleaning", "Cleaning"),
                            ("repair", "Repair"),
                            ("rewedge", "Re-wedging"),
                            ("rewind", "Rewind"),
                            ("new_sensor", "Sensor replacement"),
                            ("other", "Other"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "phase",
                    models.CharField(blank=True, choices=[("A", "A"), ("B", "B"), ("C", "C")], max_length=1),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("proposed", "Proposed"),
                            ("accepted", "Accepted"),
                            ("declined", "Declined"),
                            ("done", "Done"),
                        ],
                        default="proposed",
                        max_length=8,
                    ),
                ),
                ("note", models.TextField(blank=True, max_length=5000)),
                ("proposed_by", models.CharField(editable=False, max_length=200)),
                ("decided_by", models.CharField(editable=False, max_length=200)),
                ("changed_at", models.DateTimeField(auto_now=True)),
                ("topic", models.CharField(editable=False, max_length=40)),
                (
                    "grade",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Normal"),
                            (1, "Too early to tell"),
                            (2, "Check data"),
                            (3, "Watch"),
                            (4, "Investigate"),
                            (5, "Act now"),
                        ],
                        default=0,
                        editable=False,
                    ),
                ),
                (
                    "event",
                    models.OneToOneField(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="dashboard.maintenanceevent",
                    ),
                ),
                (
                    "generator",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="work_items",
                        to="dashboard.generator",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.RunPython(assess_again, migrations.RunPython.noop),
    ]
