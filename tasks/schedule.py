"""Daily housekeeping. Jobs need no scheduler: their rows say when they are due."""

from pathlib import Path

from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from dashboard.site import backup
from dashboard.site.backup.saving import UNFINISHED

DAILY = "statorwatch-daily-{}.zip"
ANY_DAY = DAILY.format("????-??-??")


def run_due(folder: Path, keep: int) -> Path | None:
    """Take today's backup (UTC) unless it is there. Older ones go only once the new one has been checked."""
    today = folder / DAILY.format(timezone.now().date())
    if today.exists():
        return None
    folder.mkdir(parents=True, exist_ok=True)
    for abandoned in folder.glob(f"{ANY_DAY}.*{UNFINISHED}"):
        abandoned.unlink()
    SessionStore.clear_expired()
    backup.save(today)
    try:
        backup.check(today)
    except backup.BackupError:
        today.unlink()
        raise
    # A clock that was once ahead must not cost today's.
    for old in sorted(path for path in folder.glob(ANY_DAY) if path <= today)[:-keep]:
        old.unlink()
    return today
