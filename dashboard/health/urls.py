from django.urls import path

from dashboard.health.views import alert_settings, alerts, fleet, generators, guide, quality, sensors

urlpatterns = [
    path("", fleet.fleet, name="fleet"),
    path("quality/", quality.fleet, name="quality"),
    path("guide/", guide.guide, name="guide"),
    path("plants/<int:pk>/", fleet.plant, name="plant"),
    path("alerts/", alerts.alerts, name="alerts"),
    path("alerts/<int:pk>/", alerts.alert, name="alert"),
    path("alerts/<int:pk>/act/", alerts.act, name="alert_act"),
    path("limits/", alert_settings.limits, name="alert_limits"),
    path("limits/add/", alert_settings.add_limit, name="alert_limit_add"),
    path("limits/<int:pk>/edit/", alert_settings.edit_limit, name="alert_limit_edit"),
    path("recipients/", alert_settings.recipients, name="alert_recipients"),
    path("recipients/add/", alert_settings.add_recipient, name="alert_recipient_add"),
    path("recipients/<int:pk>/edit/", alert_settings.edit_recipient, name="alert_recipient_edit"),
    path("recipients/<int:pk>/test/", alert_settings.try_recipient, name="alert_recipient_test"),
    path("plants/<int:pk>/quality/", quality.plant, name="quality_of_plant"),
    path("generators/<int:pk>/", generators.generator, name="generator"),
    path("generators/<int:pk>/quality/", quality.generator, name="generator_quality"),
    path("sensors/<int:pk>/", sensors.sensor, name="sensor"),
    path("sensors/<int:pk>/charts/<slug:group>/", sensors.charts, name="sensor_charts"),
    path("sensors/<int:pk>/quality/", quality.sensor, name="sensor_quality"),
]
