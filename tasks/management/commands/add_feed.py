"""Feeds are set up on the server, not on a page: a feed reads the server's files and opens connections."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from dashboard.feeds import mqtt
from dashboard.feeds.models import Feed
from dashboard.fleet.models import Plant, Sensor
from dashboard.management.commands.create_token import add_name_and_plants, plants_named
from dashboard.site import audit, setup
from dashboard.site.models import AuditEntry, Token
from tasks.feeds import broker
from tasks.feeds.options import add_options

OPTIONS_VERSION = 1
SECRET_FILES = {
    "password_file": "holds the password of the URL's user",
    "ca_file": "the authority of the broker's certificate (default: the system's)",
    "cert_file": "a client certificate",
    "key_file": "its key, without a passphrase",
}


class Command(BaseCommand):
    help = "Add a watched folder or an MQTT feed, or give a feed of that name new settings."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_name_and_plants(parser)
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("--folder", type=Path)
        source.add_argument("--mqtt", metavar="URL", help="such as mqtts://USER@HOST:8883")
        add_options(parser.add_argument_group("for a folder"), settle_s=60)
        for_broker = parser.add_argument_group("for a broker")
        for name, about in SECRET_FILES.items():
            for_broker.add_argument(f"--{name.replace('_', '-')}", type=Path, metavar="FILE", help=about)

    def handle(self, *, name: str, plant: list[str] | None, **options: Any) -> None:
        setup.migrate()
        with transaction.atomic(), audit.trail(audit.COMMAND_LINE):
            feed = _find_or_make(name, plants_named(plant))
            (_as_folder if options["folder"] else _as_broker)(feed, options)
            feed.options["version"] = OPTIONS_VERSION
            feed.runner, feed.lease_end, feed.problem = "", None, ""  # Whoever runs it starts afresh.
            feed.save()
            audit.record(audit.COMMAND_LINE, AuditEntry.Kind.ACCESS, f"Set feed {name} to {feed.location}")
        if feed.kind == Feed.Kind.MQTT:
            for sensor in Sensor.objects.visible_to(feed.token).with_plant().order_by("pk"):
                self.stdout.write(f"{mqtt.topic_of(sensor)}\t{sensor.generator}, {sensor}")
        self.stdout.write(
            f"{name} runs while `statorwatch {'feeds' if settings.REDIS_URL else 'serve'}` does."
        )


def _find_or_make(name: str, plants: list[Plant] | None) -> Feed:
    feed = Feed.objects.configured().filter(token__name=name).first()
    if feed is None:
        return Feed(token=Token.find(Token.issue(name, plants)))  # type: ignore[misc]
    if {grant.plant for grant in feed.token.grants.all()} != (set(plants) if plants else {None}):
        raise CommandError(f"Feed {name} is for other plants. Remove it first, or choose another name.")
    return feed


def _as_folder(feed: Feed, options: dict[str, Any]) -> None:
    folder = options["folder"].resolve()
    if not folder.is_dir():
        raise CommandError(f"{folder} is not a folder. Make or mount it first.")
    others = Feed.objects.configured().filter(kind=Feed.Kind.FOLDER).exclude(pk=feed.pk)
    taken = {Path(other.location): f"feed {other}" for other in others} | {settings.HOME: "the data folder"}
    for path, owner in taken.items():
        if path.is_relative_to(folder) or folder.is_relative_to(path):
            raise CommandError(f"{folder} overlaps {owner}, and its files would be moved. Choose another.")
    sensors = set(Sensor.objects.visible_to(feed.token).values_list("pk", flat=True))
    if unknown := {sensor_id for _, sensor_id in options["map"]} - sensors:
        raise CommandError(f"There is no sensor {min(unknown)} at this feed's plants.")
    feed.kind, feed.location = Feed.Kind.FOLDER, str(folder)
    feed.options = {"settle_s": options["settle"], "rules": options["map"]}


def _as_broker(feed: Feed, options: dict[str, Any]) -> None:
    if not _is_broker_url(options["mqtt"]):
        raise CommandError(
            "--mqtt must look like mqtts://USER@HOST:8883. A password goes in --password-file."
        )
    if options["mqtt"].startswith("mqtt:") and (options["ca_file"] or options["cert_file"]):
        raise CommandError("mqtt:// is not encrypted, and would ignore the certificates. Use mqtts://.")
    if missing := [options[name] for name in SECRET_FILES if options[name] and not options[name].is_file()]:
        raise CommandError(f"There is no file {missing[0]}.")
    feed.kind, feed.location = Feed.Kind.MQTT, options["mqtt"]
    feed.options = {name: options[name] and str(options[name].absolute()) for name in SECRET_FILES}
    try:
        broker.tls_context(feed.options)
    except OSError as error:
        raise CommandError(f"The certificates cannot be loaded: {error}. Give them as PEM.") from error


def _is_broker_url(text: str) -> bool:
    with suppress(ValueError):
        url = urlsplit(text)
        return url.scheme in broker.PORTS and bool(url.hostname) and url.port != 0 and url.password is None
    return False
