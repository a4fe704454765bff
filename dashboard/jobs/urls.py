from django.urls import path

from dashboard.jobs import views

urlpatterns = [
    path("jobs/<int:pk>/", views.show, name="job"),
    path("jobs/<int:pk>/cancel/", views.cancel, name="job_cancel"),
    path("jobs/<int:pk>/file/", views.download, name="job_file"),
]
