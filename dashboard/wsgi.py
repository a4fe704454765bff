import os

from django.core.wsgi import get_wsgi_application
from django.db import connection

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
application = get_wsgi_application()

from dashboard.site import setup  # noqa: E402

setup.refuse_newer_database()
connection.close()  # A server that forks must not share it.
