from django.urls import path

from dashboard.measurements.views import measurements, patterns

urlpatterns = [
    path("generators/<int:pk>/phases/", patterns.three_phases, name="generator_phases"),
    path("sensors/<int:pk>/patterns/", patterns.player, name="sensor_patterns"),
    path("sensors/<int:pk>/patterns/frames/", patterns.frames, name="sensor_frames"),
    path("measurements/<int:pk>/compare/", patterns.compare, name="measurement_compare"),
    path("measurements/<int:pk>/", measurements.measurement, name="measurement"),
    path("measurements/<int:pk>/edit/", measurements.edit, name="measurement_edit"),
    path("measurements/<int:pk>/files/<int:file_pk>/", measurements.original, name="measurement_original"),
]
