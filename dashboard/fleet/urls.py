from django.urls import path

from dashboard.fleet import views

urlpatterns = [
    path("plants/", views.plants, name="plants"),
    path("plants/add/", views.add_plant, name="plant_add"),
    path("plants/<int:pk>/edit/", views.edit_plant, name="plant_edit"),
    path("plants/<int:pk>/add-generator/", views.add_generator, name="plant_add_generator"),
    path("generators/<int:pk>/edit/", views.edit_generator, name="generator_edit"),
    path("generators/<int:pk>/add-sensor/", views.add_sensor, name="generator_add_sensor"),
    path("generators/<int:pk>/add-maintenance/", views.add_event, name="generator_add_event"),
    path("maintenance/<int:pk>/edit/", views.edit_event, name="generator_event_edit"),
    path("sensors/<int:pk>/edit/", views.edit_sensor, name="sensor_edit"),
]
