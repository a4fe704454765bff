"""Receive files and tables, store them, correct them and take them back. Start at ingest.py."""
