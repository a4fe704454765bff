from django.urls import path

from dashboard.fleet import users, views

urlpatterns = [
    path("plants/", views.plants, name="plants"),
    path("plants/add/", views.add_plant, name="plant_add"),
    path("plants/<int:pk>/edit/", views.edit_plant, name="plant_edit"),
    path("plants/<int:pk>/add-generator/", views.add_generator, name="plant_add_generator"),
    path("generators/<int:pk>/edit/", views.edit_generator, name="generator_edit"),
    path("generators/<int:pk>/add-sensor/", views.add_sensor, name="generator_add_sensor"),
    path("generators/<int:pk>/add-maintenance/", views.add_event, name="generator_add_event"),
    path("maintenance/<int:pk>/edit/", views.edit_event, name="generator_event_edit"),
    path("access/users/", users.users, name="access_users"),
    path("access/users/add/", users.add_user, name="access_user_add"),
    path("access/users/<int:pk>/", users.edit_user, name="access_user_edit"),
]
