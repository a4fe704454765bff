"""Add and edit plants, generators, sensors and maintenance events."""

from itertools import count
from typing import Any

from django import forms
from django.utils.text import slugify

from dashboard.fleet.models import Generator, MaintenanceEvent, Plant, Sensor, note_asset

DATE = forms.DateInput({"type": "date"}, format="%Y-%m-%d")


class AssetForm(forms.ModelForm):
    def save(self, commit: bool = True) -> Any:
        note_asset(asset := super().save())
        return asset


class PlantForm(AssetForm):
    class Meta:
        model = Plant
        fields = ["name", "time_zone", "line_hz"]

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if Plant.objects.filter(name__iexact=name).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("There is already a plant of that name.")
        return name

    def save(self, commit: bool = True) -> Plant:
        # Tokens and scripts name a plant by its slug, so a new name leaves it alone.
        self.instance.slug = self.instance.slug or free_slug(self.instance.name)
        return super().save(commit)


def free_slug(name: str) -> str:
    stem = slugify(name)[:90] or "plant"
    slugs = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(slug for slug in slugs if not Plant.objects.filter(slug=slug).exists())


class ChildForm(AssetForm):
    """For a row whose parent comes from the URL. Django skips constraints on fields that a form lacks."""

    parent: str

    def _get_validation_exclusions(self) -> set[str]:
        return super()._get_validation_exclusions() - {self.parent, "position"}  # type: ignore[misc]


class GeneratorForm(ChildForm):
    parent = "plant"

    class Meta:
        model = Generator
        fields = ["name", "rating_mva", "voltage_kv", "cooling", "insulation", "next_outage"]
        widgets = {"next_outage": DATE}


class NewGeneratorForm(GeneratorForm):
    with_sensors = forms.BooleanField(
        label="Add a sensor on each of phases A, B and C", required=False, initial=True
    )

    def save(self, commit: bool = True) -> Generator:
        generator = super().save()
        if self.cleaned_data["with_sensors"]:
            Sensor.objects.bulk_create(Sensor(generator=generator, phase=phase) for phase in Sensor.Phase)
        return generator


class SensorForm(ChildForm):
    parent = "generator"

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


class EventForm(AssetForm):
    class Meta:
        model = MaintenanceEvent
        fields = ["date", "kind", "phase", "note"]
        widgets = {"date": DATE, "note": forms.Textarea({"rows": 3})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["phase"].widget.choices = [("", "All phases"), *Sensor.Phase.choices]
