"""Partial discharge science on NumPy arrays. Imports neither Django nor Celery."""
