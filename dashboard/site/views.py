"""The admin's pages for users, tokens and the audit log, and everyone's for their own password."""

from collections.abc import Iterable

from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.auth.views import PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.db.models import F, Prefetch, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from classifier.text import printable
from dashboard.feeds.models import Feed
from dashboard.site import exports
from dashboard.site.forms import TokenForm, UserForm, grants_under, users_under
from dashboard.site.models import AuditEntry, Grant, Role, Token
from dashboard.site.pages import find, long_page_of, posted, require_anywhere, saved


class ChangePassword(SuccessMessageMixin, PasswordChangeView):
    template_name = "site/password.html"
    success_url = reverse_lazy("fleet")
    success_message = "Your password is changed, and you are signed out everywhere else."


def users(request: HttpRequest) -> HttpResponse:
    require_anywhere(request, Role.ADMIN)
    grants = Prefetch("grants", grants_under(request.user).select_related("plant"))
    listed = users_under(request.user).prefetch_related(grants).order_by("-is_active", "username")
    rows = [
        (user, "Admin at every plant" if user.is_superuser else _roles(user.grants.all())) for user in listed
    ]
    if exports.wanted(request):
        columns = ["User", "E-mail", "Roles", "May sign in", "Last sign-in"]
        cells = ([user.username, user.email, roles, user.is_active, user.last_login] for user, roles in rows)
        return exports.download(request, exports.Table("users", columns, cells))
    return render(request, "site/users.html", {"rows": rows})


def add_user(request: HttpRequest) -> HttpResponse:
    require_anywhere(request, Role.ADMIN)
    return _user_page(request, User(), "Add a user")


def edit_user(request: HttpRequest, pk: int) -> HttpResponse:
    require_anywhere(request, Role.ADMIN)
    user = get_object_or_404(users_under(request.user), pk=pk)
    if user == request.user:  # So the last admin cannot be removed either.
        messages.warning(request, "Only another admin can change your own access.")
        return redirect("access_users")
    return _user_page(request, user, f"Edit {user}")


def _user_page(request: HttpRequest, user: User, heading: str) -> HttpResponse:
    form = UserForm(request.user, posted(request), user)
    if saved(request, form):
        return redirect("access_users")
    return render(request, "site/user.html", {"form": form, "heading": heading})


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
    rows = [(token, _roles(token.grants.all())) for token in listed]
    if exports.wanted(request) and not secret:
        columns = ["Token", "Roles", "Created", "Last used", "Revoked"]
        cells = (
            [each.name, roles, each.created_at, each.last_used_at, each.revoked_at] for each, roles in rows
        )
        return exports.download(request, exports.Table("tokens", columns, cells))
    return render(request, "site/tokens.html", {"form": form, "secret": secret, "rows": rows})


@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    token = find(request, Token.objects.all(), pk, Role.ADMIN)
    Token.objects.filter(pk=pk, revoked_at=None).update(revoked_at=timezone.now())
    messages.success(request, f"Revoked: {token}.")
    return redirect("access_tokens")


def audit_log(request: HttpRequest) -> HttpResponse:
    require_anywhere(request, Role.ADMIN)
    entries = AuditEntry.objects.visible_to(request.user, Role.ADMIN).order_by("-pk")
    if (kind := request.GET.get("kind")) in AuditEntry.Kind.values:
        entries = entries.filter(kind=kind)
    if words := printable(request.GET.get("q", "").strip()):
        entries = entries.filter(Q(actor__icontains=words) | Q(summary__icontains=words))
    if exports.wanted(request):
        columns = ["Time", "Who", "Kind", "Plant", "What", "Changes"]
        cells = map(_cells, entries.select_related("plant").iterator())
        return exports.download(request, exports.Table("audit-log", columns, cells))
    page = long_page_of(request, entries, AuditEntry.objects.select_related("plant"))
    return render(request, "site/audit.html", {"page": page, "kinds": AuditEntry.Kind.choices})


def _cells(entry: AuditEntry) -> list[exports.Cell]:
    changes = "; ".join(f"{name}: {old or '–'} → {new or '–'}" for name, old, new in entry.changes)
    return [
        entry.at,
        entry.actor,
        entry.kind,
        entry.plant.name if entry.plant else None,
        entry.summary,
        changes,
    ]


def _roles(grants: Iterable[Grant]) -> str:
    return ", ".join(f"{grant.get_role_display()} at {grant.plant or 'every plant'}" for grant in grants)
