"""Ask where, when and under what conditions a measurement was made."""

from datetime import date, datetime, timezone
from typing import Any, NamedTuple

from django import forms
from django.db.models import Field, QuerySet
from django.forms.models import fields_for_model
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from classifier.readers import Conditions, visits
from dashboard.fleet.forms import DATE
from dashboard.fleet.models import Sensor, sensor_name
from dashboard.measurements.models import CONDITIONS, Measurement, OperatingPoint
from dashboard.site.models import Role, Who
from dashboard.site.widgets import LongSelect
from dashboard.uploads.corrections import Stated

_OCCURRENCES = ("first", "second")  # By a datetime's `fold`.


class PlantTimeInput(forms.DateTimeInput):
    """Ask for a time, and for which one is meant if the clocks showed it twice."""

    zones = ""  # For clock-change.js, which shows the second question as the time is typed.
    occurrence: str | None = None  # "first", "second", or "" for no answer. None hides the question.

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        question = render_to_string("parts/occurrence.html", {"widget": self})
        return super().render(name, value, attrs, renderer) + question


class PlantTimeField(forms.DateTimeField):
    """It stays without a zone, since only the chosen sensor's plant can give it one."""

    widget = PlantTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")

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
        self._time_input = self.fields["measured_at"].widget
        self._time_input.zones = " ".join(sorted({sensor.time_zone for sensor in self.sensors}))

    def _sensors_by_plant(self) -> list[tuple[str, list[tuple[int, str]]]]:
        groups: dict[str, list[tuple[int, str]]] = {}
        for sensor in self.sensors:
            label = f"{sensor.generator} · {sensor_name(sensor.phase, sensor.position)}"
            groups.setdefault(sensor.plant, []).append((sensor.pk, label))
        return list(groups.items())

    def clean_sensor(self) -> Sensor | None:
        chosen = self.cleaned_data["sensor"]
        return self._allowed.with_plant().filter(pk=chosen).first() if chosen else None

    def clean_measured_at(self) -> datetime | None:
        """Give its offset from UTC to a time that the plant's clocks showed twice."""
        moment, sensor = self.cleaned_data["measured_at"], self.cleaned_data.get("sensor")
        self._keeps_time = self._is_initial(moment)
        if not (moment and sensor) or moment.tzinfo:
            return moment
        first, second = _offsets(moment, sensor)
        if first == second:
            return moment
        if first < second:
            raise forms.ValidationError("The plant's clocks skipped that time, as they went forward.")
        chosen = self._time_input.occurrence = self.data.get("occurrence", "")
        if chosen in _OCCURRENCES:
            fold = _OCCURRENCES.index(chosen)
            self._keeps_time = self._keeps_time and fold == self.initial["measured_at"].fold
            return moment.replace(tzinfo=timezone((first, second)[fold]))
        if not self._keeps_time:
            raise forms.ValidationError("The plant's clocks showed that time twice. Choose which is meant.")
        return moment

    def _is_initial(self, moment: datetime | None) -> bool:
        return moment == self.initial.get("measured_at")

    @property
    def condition_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in CONDITIONS]

    @property
    def conditions(self) -> Conditions:
        return Conditions(**{name: self.cleaned_data[name] for name in CONDITIONS})

    @property
    def new_time(self) -> datetime | None:
        """None if it was left alone: the field has no seconds, and must not drop the stored ones."""
        return None if self._keeps_time else self.cleaned_data["measured_at"]


def _offsets(moment: datetime, sensor: Sensor) -> list[Any]:
    """Return the plant's offsets from UTC at this time's first and second occurrence."""
    return [moment.replace(tzinfo=sensor.plant.zone, fold=fold).utcoffset() for fold in (0, 1)]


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
        self._measurement = measurement
        if (moment := initial["measured_at"]) and len(set(_offsets(moment, measurement.sensor))) > 1:
            self._time_input.occurrence = _OCCURRENCES[moment.fold]
        if measurement.unit:
            self.fields["full_scale"].label = f"Top of the gain range ({measurement.unit})"

    def _is_initial(self, moment: datetime | None) -> bool:
        """Take the same time at a plant in another zone for a new one."""
        sensor = self.cleaned_data.get("sensor") or self._measurement.sensor
        return super()._is_initial(moment) and sensor.plant.zone == self._measurement.sensor.plant.zone

    @property
    def new_time(self) -> datetime | None:
        """Keep the stored seconds too where only the zone or the occurrence changes."""
        moment, stored = super().new_time, self._measurement.measured_at
        if moment and stored and moment.replace(tzinfo=None) == self.initial["measured_at"]:
            return moment.replace(second=stored.second, microsecond=stored.microsecond)
        return moment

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
