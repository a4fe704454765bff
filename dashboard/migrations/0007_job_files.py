from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0006_one_job_table"),
    ]

    operations = [
        migrations.CreateModel(
            name="FilePart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("job_id", models.BigIntegerField(db_index=True)),
                ("data", models.BinaryField()),
            ],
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
                    ("table_import", "Import of a table"),
                    ("reanalysis", "Re-analysis of history"),
                    ("retraining", "Retraining"),
                    ("comparison", "Comparison"),
                    ("ageing", "Training of an ageing network"),
                ],
                max_length=24,
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="queue",
            field=models.CharField(
                choices=[
                    ("analysis", "New measurements"),
                    ("bulk", "Batches and re-analysis"),
                    ("health", "Assessments of sensors"),
                    ("notices", "Notices of alerts"),
                    ("files", "Imports, exports and reports"),
                    ("training", "Training"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="process",
            name="role",
            field=models.CharField(
                choices=[
                    ("analysis", "Analysis worker"),
                    ("notices", "Notice worker"),
                    ("files", "Import and export worker"),
                    ("training", "Training worker"),
                    ("feeds", "Feeds"),
                    ("scheduler", "Scheduler"),
                ],
                max_length=16,
            ),
        ),
    ]
