"""From measurements to grades and alerts. docs/method/health.md states the rules in words.

`history` loads measurements, `visits` reduces them to values, `curves` smooths those, and `grading` reads
the findings off the curves. `assessing` runs these for one sensor and stores the outcome.
"""
