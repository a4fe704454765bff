"""Serve the dashboard: one package a feature, each importing only those below it."""
