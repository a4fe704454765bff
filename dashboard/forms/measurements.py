"""Where, when and under what conditions a measurement was made."""

from datetime import datetime
from typing import Any

from django import forms
from django.db.models import Field
from django.forms.models import fields_for_model

from classifier.readers import Conditions
from dashboard.forms.widgets import LongSelect
from dashboard.models import CONDITIONS, Measurement, Role, Sensor, Who


class PlantTimeField(forms.DateTimeField):
    """It stays without a zone, since only the chosen sensor's plant can give it one."""

    widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")

    def to_python(self, value: Any) -> datetime | None:
        if value in self.empty_values or isinstance(value, datetime):
            return value or None
        try:
            return datetime.fromisoformat(value.strip())
        except ValueError:
            raise forms.ValidationError("Give a date and a time, such as 2026-03-04 12:00.") from None


def _with_limits(column: Field, **options: Any) -> forms.Field | None:
    """The browser then refuses a slip itself. A refusal by the server would clear the chosen files."""
    bounds = {each.code: each.limit_value for each in column.validators}  # type: ignore[attr-defined]
    return column.formfield(**options, **bounds)


class FilingForm(forms.Form):
    sensor = forms.TypedChoiceField(coerce=int, widget=LongSelect)
    measured_at = PlantTimeField(help_text="In the plant's time zone.")

    def __init__(self, who: Who, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        allowed = Sensor.objects.visible_to(who, Role.TECHNICIAN).with_plant()
        in_order = allowed.order_by("generator__plant__name", "generator__name", "phase", "position")
        self.sensors = {sensor.pk: sensor for sensor in in_order}
        self.fields["sensor"].choices = [("", "Choose a sensor"), *self._sensors_by_plant()]  # type: ignore[attr-defined]
        self.fields.update(fields_for_model(Measurement, CONDITIONS, formfield_callback=_with_limits))

    def _sensors_by_plant(self) -> list[tuple[str, list[tuple[int, str]]]]:
        groups: dict[str, list[tuple[int, str]]] = {}
        for pk, sensor in self.sensors.items():
            groups.setdefault(sensor.plant.name, []).append((pk, f"{sensor.generator} · {sensor}"))
        return list(groups.items())

    def clean_sensor(self) -> Sensor | None:
        return self.sensors.get(self.cleaned_data["sensor"])

    @property
    def condition_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in CONDITIONS]

    @property
    def conditions(self) -> Conditions:
        return Conditions(**{name: self.cleaned_data[name] for name in CONDITIONS})

    @property
    def new_time(self) -> datetime | None:
        """None if it was left alone: the field has no seconds, and must not drop the stored ones."""
        moment = self.cleaned_data["measured_at"]
        return None if moment == self.initial.get("measured_at") else moment


def form_time(measurement: Measurement) -> datetime | None:
    if moment := measurement.measured_at:
        return moment.astimezone(measurement.sensor.plant.zone).replace(tzinfo=None, second=0, microsecond=0)
    return None


class CorrectionForm(FilingForm):
    def __init__(self, who: Who, measurement: Measurement, data: Any = None) -> None:
        initial = {name: getattr(measurement, name) for name in CONDITIONS}
        initial |= {"sensor": measurement.sensor_id, "measured_at": form_time(measurement)}
        super().__init__(who, data, initial=initial)
