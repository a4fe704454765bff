from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0002_lists_and_counts"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="measurement",
            name="measurement_review",
        ),
        migrations.AddField(
            model_name="measurement",
            name="best_range_id",
            field=models.BigIntegerField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="measurement",
            name="full_scale",
            field=models.FloatField(blank=True, null=True, verbose_name="top of the gain range"),
        ),
        migrations.AddField(
            model_name="measurement",
            name="operating_point",
            field=models.CharField(
                blank=True,
                choices=[
                    ("FLH", "Full load, hot"),
                    ("FLC", "Full load, cold"),
                    ("PLH", "Part load, hot"),
                    ("PLC", "Part load, cold"),
                    ("NLH", "No load, hot"),
                    ("NLC", "No load, cold"),
                ],
                max_length=3,
            ),
        ),
        migrations.AddField(
            model_name="measurement",
            name="visit_date",
            field=models.DateField(blank=True, null=True, verbose_name="day of the visit"),
        ),
        migrations.AddField(
            model_name="sensor",
            name="stated_role",
            field=models.CharField(
                blank=True,
                choices=[("winding", "Winding"), ("system", "System")],
                help_text="A system sensor sees the bus and the grid, and stays out of the winding's grade.",
                max_length=8,
                verbose_name="role",
            ),
        ),
        migrations.AddIndex(
            model_name="measurement",
            index=models.Index(
                condition=models.Q(
                    ("best_range_id", None),
                    ("label", None),
                    models.Q(("needs_review", True), ("disputed", True), _connector="OR"),
                ),
                fields=["sensor", "confidence", "label", "needs_review", "disputed", "best_range_id"],
                name="measurement_review",
            ),
        ),
    ]
