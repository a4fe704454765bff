"""Every route of the pages, as each role and as an outsider."""

from datetime import date

import pytest
from django.urls import reverse

from dashboard.models import Role
from dashboard.views.urls import urlpatterns

UNSCOPED = {"fleet", "guide", "upload", "plants", "plant_add"}
# By route: the row that it names, and the least role that may use it.
SCOPED = {
    "plant_edit": ("plant", Role.ADMIN),
    "plant_add_generator": ("plant", Role.ADMIN),
    "generator": ("generator", Role.VIEWER),
    "generator_edit": ("generator", Role.ADMIN),
    "generator_add_sensor": ("generator", Role.ADMIN),
    "generator_add_event": ("generator", Role.TECHNICIAN),
    "generator_event_edit": ("event", Role.TECHNICIAN),
    "sensor": ("sensor", Role.VIEWER),
    "sensor_edit": ("sensor", Role.ADMIN),
    "measurement": ("measurement", Role.VIEWER),
    "measurement_edit": ("measurement", Role.TECHNICIAN),
    "measurement_read_again": ("measurement", Role.TECHNICIAN),
    "measurement_original": ("original", Role.VIEWER),
    "measurement_label": ("measurement", Role.ANALYST),
    "measurement_withdraw_label": ("measurement", Role.ANALYST),
    "measurement_reference": ("measurement", Role.ANALYST),
}


def test_every_route_is_listed_here():
    assert {route.name for route in urlpatterns} == UNSCOPED | SCOPED.keys()


@pytest.mark.parametrize("route", SCOPED)
def test_a_route_takes_its_role_at_its_plant(route, client, slot_measurement, make_user, outsider):
    sensor, (kind, least) = slot_measurement.sensor, SCOPED[route]
    ids = {
        "plant": [sensor.plant.pk],
        "generator": [sensor.generator_id],
        "event": [sensor.generator.events.create(date=date(2026, 1, 1), kind="repair").pk],
        "sensor": [sensor.pk],
        "measurement": [slot_measurement.pk],
        "original": [slot_measurement.pk, slot_measurement.originals().get().pk],
    }

    def status(user):
        client.force_login(user)
        return client.post(reverse(route, args=ids[kind]), {"phase_offset_deg": 0}).status_code

    assert client.get(reverse(route, args=ids[kind])).url.startswith("/accounts/login/")
    assert status(outsider) == 404
    if least > Role.VIEWER:
        assert status(make_user(Role(least - 1), sensor.plant)) == 403
    assert status(make_user(least, sensor.plant)) in (200, 302)


@pytest.mark.parametrize("route", ["fleet", "upload", "plants"])
def test_lists_hold_only_the_users_plants(route, client, sensor, outsider):
    client.force_login(outsider)
    page = client.get(reverse(route)).text
    assert "Hilltop" in page
    assert "Riverside" not in page


def test_only_an_admin_of_every_plant_adds_one(client, outsider):
    client.force_login(outsider)
    assert client.post(reverse("plant_add"), {"name": "New", "time_zone": "UTC"}).status_code == 403


def test_a_file_is_served_only_with_its_own_measurement(
    client, slot_measurement, measure, other_sensor, viewer
):
    foreign = measure(sensor=other_sensor).originals().get()
    client.force_login(viewer)
    assert (
        client.get(reverse("measurement_original", args=[slot_measurement.pk, foreign.pk])).status_code == 404
    )


def test_a_measurement_cannot_be_moved_to_anothers_plant(client, slot_measurement, other_sensor, technician):
    client.force_login(technician)
    form = {"sensor": other_sensor.pk, "measured_at": "2026-03-04T13:00"}
    response = client.post(reverse("measurement_edit", args=[slot_measurement.pk]), form)
    assert "sensor" in response.context["form"].errors
    assert not other_sensor.measurements.exists()
