"""The Django project: rows, access, ingest, the API and the pages. It queues work by task name."""
