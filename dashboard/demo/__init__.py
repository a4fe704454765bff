"""Simulate a fleet for `serve --demo`. Its files go through the same ingest and pipeline as a user's."""

from dashboard.demo.filling import populate

__all__ = ["populate"]
