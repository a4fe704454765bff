from django.urls import path

from dashboard.feeds import tokens, views

urlpatterns = [
    path("feeds/", views.feeds, name="feeds"),
    path("feeds/<int:pk>/messages/", views.kept_messages, name="feeds_messages"),
    path("feeds/<int:pk>/messages/<int:message_pk>/", views.kept_message, name="feeds_message"),
    path("access/tokens/", tokens.tokens, name="access_tokens"),
    path("access/tokens/<int:pk>/revoke/", tokens.revoke_token, name="access_token_revoke"),
]
