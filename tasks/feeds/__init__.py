"""Measurements that arrive unattended. docs/reference/feeds.md describes each way.

`push` runs on a plant's PC, so neither it nor what it imports needs Django.
"""
