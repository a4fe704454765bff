from django.urls import path

from dashboard.site import views

urlpatterns = [
    path("accounts/password/", views.ChangePassword.as_view(), name="password_change"),
    path("access/users/", views.users, name="access_users"),
    path("access/users/add/", views.add_user, name="access_user_add"),
    path("access/users/<int:pk>/", views.edit_user, name="access_user_edit"),
    path("access/tokens/", views.tokens, name="access_tokens"),
    path("access/tokens/<int:pk>/revoke/", views.revoke_token, name="access_token_revoke"),
    path("access/audit/", views.audit_log, name="access_audit"),
]
