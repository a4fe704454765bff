"""Take any mix of files: measurements go to `ingest`, and tables and attachments to the modules here."""

from dashboard.imports.delivery import deliver
from dashboard.imports.order import Order

__all__ = ["Order", "deliver"]
