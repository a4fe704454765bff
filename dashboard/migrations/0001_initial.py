import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import dashboard.models.assets


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Analysis",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField(max_length=100)),
                ("pipeline", models.PositiveSmallIntegerField()),
                ("phase_offset_deg", models.FloatField()),
                ("result", models.JSONField()),
                ("analysed_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="Generator",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "rating_mva",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(5000),
                        ],
                        verbose_name="rating (MVA)",
                    ),
                ),
                (
                    "voltage_kv",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(500),
                        ],
                        verbose_name="rated voltage (kV)",
                    ),
                ),
                (
                    "cooling",
                    models.CharField(
                        blank=True,
                        choices=[("air", "Air"), ("hydrogen", "Hydrogen"), ("water", "Water")],
                        max_length=16,
                    ),
                ),
                ("insulation", models.CharField(blank=True, help_text="Such as epoxy-mica.", max_length=100)),
                ("next_outage", models.DateField(blank=True, null=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Plant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("slug", models.SlugField(max_length=100, unique=True)),
                (
                    "time_zone",
                    models.CharField(
                        choices=dashboard.models.assets.time_zones,
                        default="UTC",
                        help_text="A time that is given without a zone is taken to be in this one.",
                        max_length=64,
                    ),
                ),
                (
                    "line_hz",
                    models.FloatField(
                        blank=True,
                        help_text="For files that count cycles and state no frequency.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="line frequency (Hz)",
                    ),
                ),
                ("simulated", models.BooleanField(default=False, editable=False)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="StoredPattern",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Label",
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
                            ("sources", "Sources"),
                            ("und", "No valid PD"),
                            ("phase_to_phase", "Phase-to-phase discharge"),
                            ("other_pd", "Other PD"),
                            ("interference", "Interference"),
                            ("bad_measurement", "Bad measurement"),
                        ],
                        max_length=16,
                    ),
                ),
                ("sources", models.CharField(blank=True, max_length=40)),
                ("note", models.TextField(blank=True)),
                ("labelled_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MaintenanceEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("date", models.DateField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("inspection", "Inspection"),
                            ("cleaning", "Cleaning"),
                            ("repair", "Repair"),
                            ("rewedge", "Re-wedging"),
                            ("rewind", "Rewind"),
                            ("other", "Other"),
                        ],
                        max_length=16,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                (
                    "generator",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="dashboard.generator",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["date"],
            },
        ),
        migrations.CreateModel(
            name="Measurement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("measured_at", models.DateTimeField(null=True)),
                ("simulated", models.BooleanField(default=False, editable=False)),
                ("online", models.BooleanField(blank=True, null=True, verbose_name="on-line")),
                (
                    "voltage_kv",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(500),
                        ],
                        verbose_name="voltage (kV)",
                    ),
                ),
                (
                    "load_mw",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-5000),
                            django.core.validators.MaxValueValidator(5000),
                        ],
                        verbose_name="load (MW)",
                    ),
                ),
                (
                    "reactive_mvar",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-5000),
                            django.core.validators.MaxValueValidator(5000),
                        ],
                        verbose_name="reactive power (Mvar)",
                    ),
                ),
                (
                    "winding_temperature_c",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-60),
                            django.core.validators.MaxValueValidator(300),
                        ],
                        verbose_name="winding temperature (°C)",
                    ),
                ),
                (
                    "humidity_percent",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="relative humidity (%)",
                    ),
                ),
                (
                    "gas_pressure_kpa",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(5000),
                        ],
                        verbose_name="gas pressure (kPa)",
                    ),
                ),
                ("record", models.PositiveIntegerField(default=0, editable=False)),
                ("digest", models.CharField(editable=False, max_length=64)),
                ("delivery", models.CharField(editable=False, max_length=64)),
                ("name", models.CharField(editable=False, max_length=255)),
                ("channel", models.CharField(editable=False, max_length=255)),
                ("read_options", models.JSONField(default=dict, editable=False)),
                ("manifest", models.JSONField(default=list, editable=False)),
                ("sensor_settled", models.BooleanField(default=False, editable=False)),
                ("notes", models.JSONField(default=list, editable=False)),
                ("duration_s", models.FloatField(editable=False, null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("rejected", "Rejected"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        editable=False,
                        max_length=8,
                    ),
                ),
                (
                    "priority",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Fresh"), (1, "Bulk")], default=0, editable=False
                    ),
                ),
                ("due_at", models.DateTimeField(editable=False, null=True)),
                ("claimed_at", models.DateTimeField(editable=False, null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0, editable=False)),
                ("error", models.TextField(editable=False)),
                ("traceback", models.TextField(editable=False)),
                ("has_result", models.BooleanField(default=False, editable=False)),
                ("verdict", models.CharField(editable=False, max_length=16)),
                ("sources", models.CharField(editable=False, max_length=40)),
                ("flags", models.CharField(editable=False, max_length=255)),
                ("confidence", models.FloatField(editable=False, null=True)),
                ("needs_review", models.BooleanField(default=False, editable=False)),
                ("unit", models.CharField(editable=False, max_length=16)),
                ("qm_positive", models.FloatField(editable=False, null=True)),
                ("qm_negative", models.FloatField(editable=False, null=True)),
                ("qm_positive_state", models.CharField(editable=False, max_length=16)),
                ("qm_negative_state", models.CharField(editable=False, max_length=16)),
                ("qm_method", models.CharField(editable=False, max_length=100)),
                ("nqn_positive", models.FloatField(editable=False, null=True)),
                ("nqn_negative", models.FloatField(editable=False, null=True)),
                ("pulses_per_s", models.FloatField(editable=False, null=True)),
                ("noise_rejection", models.FloatField(editable=False, null=True)),
                ("model", models.CharField(editable=False, max_length=100)),
                ("pipeline", models.PositiveSmallIntegerField(editable=False, null=True)),
                (
                    "analysis",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="dashboard.analysis",
                    ),
                ),
                (
                    "label",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="dashboard.label",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="label",
            name="measurement",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="labels", to="dashboard.measurement"
            ),
        ),
        migrations.AddField(
            model_name="analysis",
            name="measurement",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="analyses",
                to="dashboard.measurement",
            ),
        ),
        migrations.AddField(
            model_name="generator",
            name="plant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="generators", to="dashboard.plant"
            ),
        ),
        migrations.CreateModel(
            name="Sensor",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "phase",
                    models.CharField(
                        choices=[("A", "A"), ("B", "B"), ("C", "C")],
                        max_length=1,
                        verbose_name="stator phase",
                    ),
                ),
                (
                    "position",
                    models.CharField(
                        blank=True,
                        help_text="Tells apart several sensors on one phase, such as line end.",
                        max_length=100,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("coupler", "Capacitive coupler"),
                            ("slot_coupler", "Stator slot coupler"),
                            ("hfct", "High-frequency current transformer"),
                            ("uhf", "UHF antenna"),
                            ("other", "Other"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "interval_days",
                    models.FloatField(
                        blank=True,
                        help_text="How often this sensor should be read.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.0001),
                            django.core.validators.MaxValueValidator(3660),
                        ],
                        verbose_name="expected interval (days)",
                    ),
                ),
                (
                    "phase_offset_deg",
                    models.FloatField(
                        default=0,
                        help_text="Added to each pulse's phase, so that 0° is the rising zero crossing of this phase.",
                        validators=[
                            django.core.validators.MinValueValidator(-360),
                            django.core.validators.MaxValueValidator(360),
                        ],
                        verbose_name="phase offset (°)",
                    ),
                ),
                (
                    "phase_confirmed",
                    models.BooleanField(
                        default=False,
                        help_text="A reference that is 180° out looks normal, so only a person can confirm it.",
                        verbose_name="phase reference confirmed",
                    ),
                ),
                ("nqn_spans", models.JSONField(default=dict, editable=False)),
                ("read_options", models.JSONField(blank=True, default=dict)),
                (
                    "generator",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sensors",
                        to="dashboard.generator",
                    ),
                ),
            ],
            options={
                "ordering": ["phase", "position"],
            },
        ),
        migrations.AddField(
            model_name="measurement",
            name="sensor",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="measurements",
                to="dashboard.sensor",
            ),
        ),
        migrations.CreateModel(
            name="SourceLevel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=8)),
                ("probability", models.FloatField()),
                ("qm_positive", models.FloatField(null=True)),
                ("qm_negative", models.FloatField(null=True)),
                ("nqn_positive", models.FloatField(null=True)),
                ("nqn_negative", models.FloatField(null=True)),
                ("pulses_per_s", models.FloatField(null=True)),
                ("magnitude_p95", models.FloatField(null=True)),
                (
                    "measurement",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="levels",
                        to="dashboard.measurement",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="measurement",
            name="pattern",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="dashboard.storedpattern",
            ),
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "Viewer"), (2, "Technician"), (3, "Analyst"), (4, "Admin")]
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "plant",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to="dashboard.plant",
                    ),
                ),
                (
                    "token",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to="dashboard.token",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("measured_at", models.DateTimeField(null=True)),
                ("received_at", models.DateTimeField(auto_now_add=True)),
                (
                    "token",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="dashboard.token",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="OriginalFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("record", models.PositiveIntegerField()),
                ("name", models.CharField(max_length=255)),
                ("size", models.PositiveBigIntegerField()),
                ("compressed", models.BinaryField()),
                (
                    "upload",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="dashboard.upload",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="measurement",
            name="upload",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="measurements",
                to="dashboard.upload",
            ),
        ),
        migrations.AddConstraint(
            model_name="analysis",
            constraint=models.UniqueConstraint(
                fields=("measurement", "model", "pipeline"), name="one_analysis_a_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="generator",
            constraint=models.UniqueConstraint(
                fields=("plant", "name"),
                name="generator_name_in_plant",
                violation_error_message="This plant already has a generator of that name.",
            ),
        ),
        migrations.AddConstraint(
            model_name="sensor",
            constraint=models.UniqueConstraint(
                fields=("generator", "phase", "position"),
                name="sensor_position_on_phase",
                violation_error_message="This phase already has a sensor there. Give another position.",
            ),
        ),
        migrations.AddConstraint(
            model_name="sourcelevel",
            constraint=models.UniqueConstraint(fields=("measurement", "source"), name="one_level_a_source"),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("token__isnull", False), ("user", None)),
                    models.Q(("token", None), ("user__isnull", False)),
                    _connector="OR",
                ),
                name="grant_has_one_holder",
            ),
        ),
        migrations.AddIndex(
            model_name="originalfile",
            index=models.Index(fields=["upload", "record"], name="original_of_record"),
        ),
        migrations.AddIndex(
            model_name="measurement",
            index=models.Index(fields=["sensor", "measured_at"], name="measurement_history"),
        ),
        migrations.AddIndex(
            model_name="measurement",
            index=models.Index(fields=["delivery"], name="measurement_repeats"),
        ),
        migrations.AddIndex(
            model_name="measurement",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)),
                fields=["priority", "due_at"],
                name="measurement_jobs",
            ),
        ),
    ]
