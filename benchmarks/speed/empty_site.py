"""The baseline for ingest: a Django view that only queues a Celery task, which does nothing.

python -m benchmarks.speed.empty_site PORT serves it, and without a port runs a worker.
"""

import os
import sys

import waitress
from celery import Celery
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpRequest, HttpResponse
from django.urls import path

app = Celery(broker=os.environ["REDIS_URL"], fixups=[])


@app.task(name="nothing", ignore_result=True)
def nothing() -> None:
    pass


def receive(request: HttpRequest) -> HttpResponse:
    nothing.delay()
    return HttpResponse(status=202, headers={"Content-Length": "0"})


urlpatterns = [path("api/v1/measurements", receive), path("healthz", lambda request: HttpResponse())]

if __name__ == "__main__":
    del os.environ["DJANGO_SETTINGS_MODULE"]
    logging = {"version": 1, "loggers": {"waitress.queue": {"level": "ERROR"}}}
    settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1"], LOGGING=logging)
    if sys.argv[1:]:
        waitress.serve(get_wsgi_application(), host="127.0.0.1", port=int(sys.argv[1]))
    else:
        app.WorkController(pool="solo", without_gossip=True, without_mingle=True).start()
