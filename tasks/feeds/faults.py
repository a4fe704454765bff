import logging

from django.db import InterfaceError, OperationalError

from dashboard.feeds.models import Feed

logger = logging.getLogger(__name__)


def report_bug(feed: Feed, error: Exception) -> str:
    """Log a bug, and return the reason to set its measurement aside with, so that it holds up no other.

    A database that is away comes back, so its error is raised again, and the measurement waits.
    """
    if isinstance(error, OperationalError | InterfaceError):
        raise error
    logger.error("Feed %s could not store a measurement.", feed, exc_info=error)
    return "StatorWatch is at fault, and its log has the traceback. Try again after an update."
