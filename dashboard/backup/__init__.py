"""Backups of the whole database, in one format for SQLite and PostgreSQL. See docs/reference/backup.md."""

from dashboard.backup.restoring import check, restore
from dashboard.backup.saving import save
from dashboard.backup.tables import BackupError

__all__ = ["BackupError", "check", "restore", "save"]
