"""Ask where, when and under what conditions a measurement was made."""

from datetime import date, datetime
from typing import Any, NamedTuple

from django import forms
from django.db.models import Field, QuerySet
from django.forms.models import fields_for_model

from classifier.readers import Conditions, visits
from dashboard.fleet.forms import DATE
from dashboard.fleet.models import Sensor, sensor_name
from dashboard.measurements.models import CONDITIONS, Measurement, OperatingPoint
from dashboard.site.models import Role, Who
from dashboard.site.widgets import LongSelect
from dashboard.uploads.corrections import Stated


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
    """Give a field its column's limits.

    The browser then refuses a slip itself. A refusal by the server would clear the chosen files.
    """
    bounds = {each.code: each.limit_value for each in column.validators}  # type: ignore[attr-defined]
    return column.formfield(**options, **bounds)


class ListedSensor(NamedTuple):
    """A fleet has too many sensors to make a model of each for every form."""

    pk: int
    plant: str
    generator: str
    phase: str
    position: str
    time_zone: str
    simulated: bool


def _listed(sensors: QuerySet[Sensor]) -> list[ListedSensor]:
    names = ("generator__plant__name", "generator__name", "phase", "position")
    of_plant = ("generator__plant__time_zone", "generator__plant__simulated")
    return [ListedSensor(*row) for row in sensors.order_by(*names).values_list("pk", *names, *of_plant)]


class FilingForm(forms.Form):
    NO_SENSOR = "Choose a sensor"

    sensor = forms.TypedChoiceField(coerce=int, widget=LongSelect)
    measured_at = PlantTimeField(help_text="In the plant's time zone.")

    def __init__(self, who: Who, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._allowed = Sensor.objects.visible_to(who, Role.TECHNICIAN)
        self.sensors = _listed(self._allowed)
        self.fields["sensor"].choices = [("", self.NO_SENSOR), *self._sensors_by_plant()]  # type: ignore[attr-defined]
        self.fields.update(fields_for_model(Measurement, CONDITIONS, formfield_callback=_with_limits))

    def _sensors_by_plant(self) -> list[tuple[str, list[tuple[int, str]]]]:
        groups: dict[str, list[tuple[int, str]]] = {}
        for sensor in self.sensors:
            label = f"{sensor.generator} · {sensor_name(sensor.phase, sensor.position)}"
            groups.setdefault(sensor.plant, []).append((sensor.pk, label))
        return list(groups.items())

    def clean_sensor(self) -> Sensor | None:
        chosen = self.cleaned_data["sensor"]
        return self._allowed.with_plant().filter(pk=chosen).first() if chosen else None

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
    operating_point = forms.ChoiceField(choices=[("", "Inferred"), *OperatingPoint.choices], required=False)
    visit_date = forms.DateField(label="Day of the visit", required=False, widget=DATE)
    full_scale = forms.FloatField(label="Top of the gain range", required=False)

    def __init__(self, who: Who, measurement: Measurement, data: Any = None) -> None:
        initial = {name: getattr(measurement, name) for name in (*CONDITIONS, *Stated.__annotations__)}
        initial |= {"sensor": measurement.sensor_id, "measured_at": form_time(measurement)}
        super().__init__(who, data, initial=initial)
        if measurement.unit:
            self.fields["full_scale"].label = f"Top of the gain range ({measurement.unit})"

    def clean_visit_date(self) -> date | None:
        """Refuse a distant day. A slip in the year would move the measurement along its trend."""
        day, moment = self.cleaned_data["visit_date"], self.cleaned_data.get("measured_at")
        if day and moment and abs(day - moment.date()) > visits.LONGEST_VISIT:
            raise forms.ValidationError(
                f"Give a day within {visits.LONGEST_VISIT.days} days of the measurement, or leave it empty."
            )
        return day

    @property
    def stated_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in Stated.__annotations__]

    @property
    def stated(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in Stated.__annotations__ if name in self.data}
