import logging

from django.db import InterfaceError, OperationalError

from dashboard.feeds.models import Feed

logger = logging.getLogger(__name__)


def own_up(feed: Feed, error: Exception) -> str:
    """The reason to set a measurement aside with, since a bug would hold up all those behind it for ever.

    A database that is away comes back, so its error is raised again, and the measurement waits.
    """
    if isinstance(error, OperationalError | InterfaceError):
        raise error
    logger.error("Feed %s could not store a measurement.", feed, exc_info=error)
    return "StatorWatch is at fault, and its log has the traceback. Try again after an update."
