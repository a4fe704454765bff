from django.urls import path

from dashboard.feeds import views

urlpatterns = [
    path("feeds/", views.feeds, name="feeds"),
    path("feeds/<int:pk>/messages/", views.kept_messages, name="feeds_messages"),
    path("feeds/<int:pk>/messages/<int:message_pk>/", views.kept_message, name="feeds_message"),
]
