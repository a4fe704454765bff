"""Readings that arrive unattended. docs/feeds.md describes each way.

`push`, `arrivals` and `routing` run on a plant's PC, so they import no Django.
"""
