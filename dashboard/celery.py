"""The Celery app. A message carries only a row's id, so losing or repeating one costs nothing."""

from celery import Celery
from django.conf import settings

# Celery's Django fix-up would put the working folder first on `sys.path`, where a user's own tasks.py
# would hide our package, and would reconnect to the database for every task.
app = Celery("statorwatch", fixups=[])
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_transport_options=(
        {"socket_keepalive": True, "socket_connect_timeout": 1, "socket_timeout": 5, "max_retries": 0}
        if settings.REDIS_URL
        else {"polling_interval": 0.02}
    ),
    broker_connection_max_retries=None,
    task_ignore_result=True,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=1,
)
