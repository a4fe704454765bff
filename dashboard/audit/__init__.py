"""The audit log. No view needs to call it: every request that may change something runs in a `trail`.

A trail notes each row that is looked up, saved or deleted, and at its end logs how those rows differ.
So a refused form or a transaction that was rolled back leaves no entry. A request that writes only in
bulk is logged under its route's name. For what deserves its own words, there is `record`:

    audit.record(request.user, AuditEntry.Kind.PROMOTION, f"Promoted model {version}")
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from axes.signals import user_locked_out
from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Model, signals
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse

from dashboard.audit import rows
from dashboard.middleware import View
from dashboard.models import AuditEntry, Plant, Token, Who

COMMAND_LINE = "Command line"
_WRITE = re.compile(r'(INSERT (OR \w+ )?INTO|UPDATE|DELETE FROM) "dashboard_')


@dataclass
class _Trail:
    by: Who | str
    before: dict[rows.Key, rows.State | None] = field(default_factory=dict)  # None for a new row.
    activity: str = ""  # What to log if something was written, and no row that was noted shows it.
    wrote: bool = False
    recorded: bool = False

    def notice_writes(self, execute: Callable[..., Any], sql: str, *more: Any) -> Any:
        self.wrote = self.wrote or bool(_WRITE.match(sql))
        return execute(sql, *more)

    def entries(self) -> list[AuditEntry]:
        found = [entry for key, before in self.before.items() for entry in rows.entries(key, before)]
        if found or self.recorded or not (self.wrote and self.activity):
            return found
        subject = next(filter(None, self.before.values()), None)
        summary = f"{self.activity}: {subject.name}" if subject else self.activity
        plant_id = subject.plant_id if subject else None
        return [AuditEntry(kind=AuditEntry.Kind.EDIT, summary=summary, plant_id=plant_id)]


_current: ContextVar[_Trail | None] = ContextVar("trail", default=None)


def record(by: Who | str, kind: AuditEntry.Kind, summary: str, plant: Plant | None = None) -> None:
    AuditEntry.objects.create(actor=_actor(by), kind=kind, summary=summary, plant=plant)
    if current := _current.get():
        current.recorded = True


@contextmanager
def trail(by: Who | str) -> Iterator[_Trail]:
    """Log what the block changes."""
    current = _Trail(by)
    outer = _current.set(current)
    try:
        with connection.execute_wrapper(current.notice_writes):
            yield current
    finally:
        _current.reset(outer)
    entries = current.entries()
    for entry in entries:
        entry.actor = _actor(current.by)
    AuditEntry.objects.bulk_create(entries)


def watch(row: Model) -> None:
    """Note how a row is stored now, in case it is about to change without `save`."""
    key = (row._meta.model, row.pk)
    if (current := _current.get()) and rows.is_audited(key[0]) and row.pk and key not in current.before:
        current.before[key] = rows.state(key)


def record_changes(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method in ("GET", "HEAD", "OPTIONS"):
            return get_response(request)
        with trail(request.user) as current:
            response = get_response(request)
            current.by = getattr(request, "auth", None) or request.user
            if response.status_code < 400 and request.resolver_match:
                current.activity = (request.resolver_match.url_name or "").replace("_", " ").capitalize()
        return response

    return middleware


def _actor(by: Who | str) -> str:
    return f"{by} (token {by.pk})" if isinstance(by, Token) else str(by)


def _about_to_change(instance: Model, **signalled: Any) -> None:
    watch(instance)


def _saved(sender: type[Model], instance: Model, created: bool, **signalled: Any) -> None:
    if created and (current := _current.get()) and not rows.is_part_of_upload(instance):
        current.before.setdefault((sender, instance.pk), None)


# By model, since Django loads every row that it deletes, blobs too, where a receiver might want it.
for _model in [model for model in apps.get_models() if rows.is_audited(model)]:
    signals.pre_save.connect(_about_to_change, _model)
    signals.pre_delete.connect(_about_to_change, _model)
    signals.post_save.connect(_saved, _model)


@receiver(user_locked_out)
def _locked_out(request: HttpRequest, username: str, ip_address: str, **signalled: Any) -> None:
    if getattr(request, "axes_failures_since_start", None) != settings.AXES_FAILURE_LIMIT:
        return  # A further attempt during the lockout.
    # A name that is nobody's may be a password, typed into the wrong field.
    if "\0" not in (username or "") and User.objects.filter(username=username).exists():
        record(f"Someone at {ip_address}", AuditEntry.Kind.ACCESS, f"Was locked out of user {username}")
