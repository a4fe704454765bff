"""Simulate a fleet for `serve --demo`. Its files and figures are stored and graded as a user's are."""

from dashboard.demo.filling import populate

__all__ = ["populate"]
