"""Add and edit plants, generators, sensors and maintenance events."""

from itertools import count
from typing import Any, TypeVar

from django import forms
from django.db.models import QuerySet
from django.utils.text import slugify

from dashboard.fleet.models import Generator, MaintenanceEvent, Plant, Sensor, note_asset

DATE = forms.DateInput({"type": "date"}, format="%Y-%m-%d")
Asset = TypeVar("Asset", Plant, Generator, Sensor)


def named(rows: QuerySet[Asset], column: str, name: str) -> Asset | None:
    """Return the row with this name, or else one that differs only in case. SQLite folds only ASCII."""
    alike = [row for row in rows if getattr(row, column).casefold() == name.casefold()]
    return min(alike, key=lambda row: getattr(row, column) != name, default=None)


class AssetForm(forms.ModelForm):
    def _is_taken(self, siblings: QuerySet[Any], column: str) -> bool:
        return bool(named(siblings.exclude(pk=self.instance.pk), column, self.cleaned_data[column]))

    def _changes(self, *fields: str) -> bool:
        """Say whether these are new. Stored names may differ only in case, and such rows stay editable."""
        return not self.instance.pk or any(name in self.changed_data for name in fields)

    def save(self, commit: bool = True) -> Any:
        note_asset(asset := super().save())
        return asset


class PlantForm(AssetForm):
    class Meta:
        model = Plant
        fields = ["name", "time_zone", "line_hz"]

    def clean_name(self) -> str:
        if self._changes("name") and self._is_taken(Plant.objects.all(), "name"):
            raise forms.ValidationError("There is already a plant of that name.")
        return self.cleaned_data["name"]

    def save(self, commit: bool = True) -> Plant:
        # Tokens and scripts name a plant by its slug, so a new name leaves it alone.
        self.instance.slug = self.instance.slug or free_slug(self.instance.name)
        return super().save(commit)


def free_slug(name: str) -> str:
    stem = slugify(name)[:90] or "plant"
    slugs = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(slug for slug in slugs if not Plant.objects.filter(slug=slug).exists())


class GeneratorForm(AssetForm):
    class Meta:
        model = Generator
        fields = [
            "name",
            "rating_mva",
            "voltage_kv",
            "cooling",
            "insulation",
            "winding_year",
            "manufacturer",
            "criticality",
            "next_outage",
        ]
        widgets = {"next_outage": DATE}

    def clean_name(self) -> str:
        if self._changes("name") and self._is_taken(self.instance.plant.generators, "name"):
            raise forms.ValidationError("This plant already has a generator of that name.")
        return self.cleaned_data["name"]


class NewGeneratorForm(GeneratorForm):
    with_sensors = forms.BooleanField(
        label="Add a sensor on each of phases A, B and C", required=False, initial=True
    )

    def save(self, commit: bool = True) -> Generator:
        generator = super().save()
        if self.cleaned_data["with_sensors"]:
            Sensor.objects.bulk_create(Sensor(generator=generator, phase=phase) for phase in Sensor.Phase)
        return generator


class SensorForm(AssetForm):
    class Meta:
        model = Sensor
        fields = [
            "phase",
            "position",
            "kind",
            "stated_role",
            "interval_days",
            "phase_offset_deg",
            "phase_confirmed",
        ]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["stated_role"].widget.choices = [("", "Inferred from the name"), *Sensor.Role.choices]

    def clean_position(self) -> str:
        on_phase = self.instance.generator.sensors.filter(phase=self.cleaned_data.get("phase"))
        if self._changes("phase", "position") and self._is_taken(on_phase, "position"):
            raise forms.ValidationError("This phase already has a sensor there. Give another position.")
        return self.cleaned_data["position"]


class EventForm(AssetForm):
    class Meta:
        model = MaintenanceEvent
        fields = ["date", "kind", "phase", "note"]
        widgets = {"date": DATE, "note": forms.Textarea({"rows": 3})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["phase"].widget.choices = [("", "All phases"), *Sensor.Phase.choices]
