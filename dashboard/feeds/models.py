"""Store what sends measurements unattended: a watched folder, an MQTT broker, or a client of the API."""

from typing import Self

from django.db import models, transaction
from django.utils import timezone

from dashboard.site.models import Role, Token, Who

ERRORS_KEPT = 50


class FeedQuerySet(models.QuerySet["Feed"]):
    def visible_to(self, who: Who, role: Role = Role.VIEWER) -> Self:
        """Filter by access. Its errors name files, so a feed is only for those who have all of its plants."""
        return self.filter(token__in=Token.objects.visible_to(who, role))

    def active(self) -> Self:
        return self.filter(token__revoked_at=None).select_related("token")

    def configured(self) -> Self:
        """Return those that StatorWatch runs itself."""
        return self.active().exclude(kind=Feed.Kind.API)

    def count_for(self, token: Token, repeated: bool) -> None:
        """Count one request that got through. A client of the API becomes a feed with its first."""
        if not self.filter(token=token).add_one("repeated" if repeated else "stored"):
            self.get_or_create(token=token)[0].count(repeated)

    def add_one(self, counter: str) -> int:
        return self.update(last_contact_at=timezone.now(), **{counter: models.F(counter) + 1})


class Feed(models.Model):
    class Kind(models.TextChoices):
        API = "api", "API"
        FOLDER = "folder", "Watched folder"
        MQTT = "mqtt", "MQTT"

    # It gives the feed its name and plants, and marks its uploads. Nobody knows a configured feed's secret.
    token = models.OneToOneField(Token, models.CASCADE, related_name="feed")
    kind = models.CharField(max_length=8, choices=Kind, default=Kind.API)
    location = models.TextField(blank=True)  # A folder's path, or a broker's URL.
    options = models.JSONField(default=dict)

    last_contact_at = models.DateTimeField(null=True)
    stored = models.PositiveBigIntegerField(default=0)
    repeated = models.PositiveBigIntegerField(default=0)
    refused = models.PositiveBigIntegerField(default=0)
    problem = models.TextField(blank=True)  # What keeps it from working now.

    # One process at a time runs a feed: see tasks/feeds/runner.py.
    runner = models.CharField(max_length=32, blank=True)
    lease_end = models.DateTimeField(null=True)

    objects = FeedQuerySet.as_manager()

    def __str__(self) -> str:
        return self.token.name

    @property
    def is_running(self) -> bool:
        return self.lease_end is not None and self.lease_end > timezone.now()

    def count(self, repeated: bool) -> None:
        """Count one file, message or request that got through."""
        Feed.objects.filter(pk=self.pk).add_one("repeated" if repeated else "stored")

    @transaction.atomic
    def refuse(
        self, subject: str, reason: str, message: bytes | None = None, fields: dict[str, str] | None = None
    ) -> None:
        """Count and log a refusal. One with a `message` holds the only copy, so it is never pruned."""
        Feed.objects.filter(pk=self.pk).add_one("refused")
        self.errors.create(subject=subject, reason=reason, message=message, fields=fields or {})
        mere_notes = self.errors.filter(message=None).order_by("-pk")
        self.errors.filter(pk__in=list(mere_notes.values_list("pk", flat=True)[ERRORS_KEPT:])).delete()

    def report(self, problem: str) -> None:
        """Store a problem. An empty `problem` says that the feed works again."""
        if problem != self.problem:
            Feed.objects.filter(pk=self.pk).update(problem=problem)
            self.problem = problem


class FeedError(models.Model):
    feed = models.ForeignKey(Feed, models.CASCADE, "errors")
    at = models.DateTimeField(auto_now_add=True)
    subject = models.TextField()  # A file's name, or a message's topic.
    reason = models.TextField()
    message = models.BinaryField(null=True)  # An MQTT payload, as it came.
    fields = models.JSONField(default=dict)  # Its user properties.

    def __str__(self) -> str:
        return self.subject
