from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.urls import include, path
from django.views.generic import TemplateView

from dashboard.models import Plant
from dashboard.views import access, feeds, operations


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        Plant.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "database unavailable"}, status=503)
    return JsonResponse({"status": "ok"})


handler500 = operations.server_error
urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("accounts/login/", LoginView.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/password/", access.ChangePassword.as_view(), name="password_change"),
    path("api/v1/docs", TemplateView.as_view(template_name="feeds/api.html"), name="api_docs"),
    path("api/v1/", include(("dashboard.api.urls", "api"))),
    path("access/users/", access.users, name="access_users"),
    path("access/users/add/", access.add_user, name="access_user_add"),
    path("access/users/<int:pk>/", access.edit_user, name="access_user_edit"),
    path("access/tokens/", access.tokens, name="access_tokens"),
    path("access/tokens/<int:pk>/revoke/", access.revoke_token, name="access_token_revoke"),
    path("access/audit/", access.audit_log, name="access_audit"),
    path("feeds/", feeds.feeds, name="feeds"),
    path("feeds/<int:pk>/messages/", feeds.kept_messages, name="feeds_messages"),
    path("feeds/<int:pk>/messages/<int:message_pk>/", feeds.kept_message, name="feeds_message"),
    path("metrics", operations.metrics, name="metrics"),
    path("operations/", operations.overview, name="operations"),
    path("operations/retry/", operations.retry, name="operations_retry_all"),
    path("operations/retry/<int:pk>/", operations.retry, name="operations_retry"),
    path("operations/retry-training/<int:pk>/", operations.retry_training, name="operations_retry_training"),
    path("", include("dashboard.views.urls")),
    path("", include("dashboard.views.training_urls")),
]
