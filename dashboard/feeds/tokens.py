"""Issue, list and revoke the tokens with which gateways and scripts use the API."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import F, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from dashboard.feeds.models import Feed
from dashboard.fleet.models import Plant
from dashboard.fleet.users import EVERY_PLANT, roles_in_words, scope_name, scopes
from dashboard.site import exports
from dashboard.site.models import Role, Token, Who
from dashboard.site.pages import find, posted, require_anywhere


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it, such as gateway-1.")
    role = forms.TypedChoiceField(
        choices=[
            (Role.TECHNICIAN.value, "Technician: reads and uploads"),
            (Role.VIEWER.value, "Viewer: only reads"),
            (Role.ANALYST.value, "Analyst: also handles alerts, assessments and work"),
        ],
        coerce=lambda value: Role(int(value)),
    )
    plants = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple)

    def __init__(self, admin: Who, data: Any) -> None:
        super().__init__(data)
        self.scopes = scopes(admin)
        choices = [(key, scope_name(plant)) for key, plant in self.scopes.items()]
        self.fields["plants"].choices = choices  # type: ignore[attr-defined]

    def issue(self) -> str:
        keys = self.cleaned_data["plants"]
        plants = None if EVERY_PLANT in keys else Plant.objects.filter(pk__in=keys)
        return Token.issue(self.cleaned_data["name"], plants, self.cleaned_data["role"])


@never_cache
def tokens(request: HttpRequest) -> HttpResponse:
    require_anywhere(request, Role.ADMIN)
    form, secret = TokenForm(request.user, posted(request)), None
    if form.is_valid():
        # In this answer only: a redirect would carry the secret through a cookie or the session.
        form, secret = TokenForm(request.user, None), form.issue()
    listed = (
        Token.objects.visible_to(request.user, Role.ADMIN)
        .filter(Q(feed=None) | Q(feed__kind=Feed.Kind.API))
        .prefetch_related("grants__plant")
        .order_by(F("revoked_at").desc(nulls_first=True), "-pk")
    )
    rows = [(token, roles_in_words(token.grants.all())) for token in listed]
    if exports.wanted(request) and not secret:
        columns = ["Token", "Roles", "Created", "Last used", "Revoked"]
        cells = (
            [each.name, roles, each.created_at, each.last_used_at, each.revoked_at] for each, roles in rows
        )
        return exports.download(request, exports.Table("tokens", columns, cells))
    return render(request, "feeds/tokens.html", {"form": form, "secret": secret, "rows": rows})


@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    token = find(request, Token.objects.all(), pk, Role.ADMIN)
    Token.objects.filter(pk=pk, revoked_at=None).update(revoked_at=timezone.now())
    messages.success(request, f"Revoked: {token}.")
    return redirect("access_tokens")
