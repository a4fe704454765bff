from django.urls import path

from dashboard.reports import views

urlpatterns = [
    path("report.pdf", views.fleet, name="fleet_report"),
    path("plants/<int:pk>/report.pdf", views.plant, name="plant_report"),
    path("generators/<int:pk>/report.pdf", views.generator, name="generator_report"),
    path("generators/<int:pk>/reports/", views.reports, name="generator_reports"),
    path("generators/<int:pk>/reports/issue/", views.issue, name="generator_issue_report"),
    path("reports/<int:pk>.pdf", views.issued, name="issued_report"),
]
