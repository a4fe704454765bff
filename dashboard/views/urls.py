"""A route's name starts with its section, which is how the navigation knows where the user is."""

from django.urls import path

from dashboard.views import (
    assets,
    fleet,
    generators,
    labels,
    measurements,
    patterns,
    reports,
    sensors,
    trends,
    uploads,
)

urlpatterns = [
    path("", fleet.fleet, name="fleet"),
    path("report.pdf", reports.fleet, name="fleet_report"),
    path("guide/", fleet.guide, name="guide"),
    path("upload/", uploads.upload, name="upload"),
    path("plants/", assets.plants, name="plants"),
    path("plants/add/", assets.add_plant, name="plant_add"),
    path("plants/<int:pk>/report.pdf", reports.plant, name="plant_report"),
    path("plants/<int:pk>/edit/", assets.edit_plant, name="plant_edit"),
    path("plants/<int:pk>/add-generator/", assets.add_generator, name="plant_add_generator"),
    path("generators/<int:pk>/", generators.generator, name="generator"),
    path("generators/<int:pk>/edit/", assets.edit_generator, name="generator_edit"),
    path("generators/<int:pk>/add-sensor/", assets.add_sensor, name="generator_add_sensor"),
    path("generators/<int:pk>/add-maintenance/", assets.add_event, name="generator_add_event"),
    path("generators/<int:pk>/report.pdf", reports.generator, name="generator_report"),
    path("generators/<int:pk>/phases/", patterns.three_phases, name="generator_phases"),
    path("maintenance/<int:pk>/edit/", assets.edit_event, name="generator_event_edit"),
    path("sensors/<int:pk>/", sensors.sensor, name="sensor"),
    path("sensors/<int:pk>/edit/", assets.edit_sensor, name="sensor_edit"),
    path("sensors/<int:pk>/charts/<slug:group>/", trends.charts, name="sensor_charts"),
    path("sensors/<int:pk>/patterns/", patterns.player, name="sensor_patterns"),
    path("sensors/<int:pk>/patterns/frames/", patterns.frames, name="sensor_frames"),
    path("measurements/<int:pk>/compare/", patterns.compare, name="measurement_compare"),
    path("measurements/<int:pk>/", measurements.measurement, name="measurement"),
    path("measurements/<int:pk>/edit/", measurements.edit, name="measurement_edit"),
    path("measurements/<int:pk>/read-again/", measurements.read_again, name="measurement_read_again"),
    path("measurements/<int:pk>/files/<int:file_pk>/", measurements.original, name="measurement_original"),
    path("measurements/<int:pk>/label/", labels.label, name="measurement_label"),
    path("measurements/<int:pk>/withdraw-label/", labels.withdraw, name="measurement_withdraw_label"),
    path("measurements/<int:pk>/phase-reference/", sensors.set_phase_reference, name="measurement_reference"),
]
