from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.urls import include, path

from dashboard.models import Plant


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        Plant.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "database unavailable"}, status=503)
    return JsonResponse({"status": "ok"})


urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("accounts/login/", LoginView.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("api/v1/", include(("dashboard.api.urls", "api"))),
    path("", include("dashboard.views.urls")),
]
