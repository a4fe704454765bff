from django.urls import path

from dashboard.measurements import phase_reference, views

urlpatterns = [
    path("generators/<int:pk>/phases/", views.three_phases, name="generator_phases"),
    path("sensors/<int:pk>/patterns/", views.player, name="sensor_patterns"),
    path("sensors/<int:pk>/patterns/frames/", views.frames, name="sensor_frames"),
    path("measurements/<int:pk>/compare/", views.compare, name="measurement_compare"),
    path("sensors/<int:pk>/edit/", phase_reference.edit_sensor, name="sensor_edit"),
    path(
        "measurements/<int:pk>/phase-reference/",
        phase_reference.set_phase_reference,
        name="measurement_reference",
    ),
]
