from django.urls import path

from dashboard.site import audit, views

urlpatterns = [
    path("accounts/password/", audit.slow(views.ChangePassword.as_view()), name="password_change"),
    path("access/audit/", views.audit_log, name="access_audit"),
]
