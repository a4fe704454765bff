"""Explain each grade, source, verdict and flag."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.health.models import Grade
from dashboard.measurements import wording

# Worst first: each grade in brief, and in full.
GRADES = {
    Grade.ACT: (
        "rose fast, or too high",
        "PD has doubled within a year and stayed up, or is over your action limit. Have a specialist look, "
        "and consider an earlier outage. It stands until the level has lastingly fallen, or a repair has "
        "lowered it.",
    ),
    Grade.INVESTIGATE: (
        "grown, high or risky",
        "PD has about tripled over the years, has doubled in two measurements running, is over your warning"
        " limit, is many times that of its peers, or comes from a source of high risk. Find out why.",
    ),
    Grade.WATCH: (
        "keep an eye on",
        "PD is growing slowly, has doubled at a level far under its peers', is well over theirs, or jumped "
        "in one measurement. Or a source is new or of medium risk, or the figures point to loose bars.",
    ),
    Grade.CHECK: (
        "missing or in doubt",
        "Measurements are missing, late, faulty, noisy or misdated, or the level jumped as the instrument "
        "or the conditions changed. This is no all-clear.",
    ),
    Grade.BASELINE: (
        "needs more history",
        "Nothing is wrong so far, but it takes three visits over five months or more to show that the level"
        " is not rising. The generator's page says what would settle it. This is no all-clear.",
    ),
    Grade.NORMAL: (
        "shown not to rise",
        "Recent, sound measurements and enough history show no marked rise, and nothing above applies.",
    ),
}


def guide(request: HttpRequest) -> HttpResponse:
    context = {
        "grades": [(grade, meaning) for grade, (_, meaning) in GRADES.items()],
        "sources": [*wording.SOURCES.values(), wording.VOIDS_OR_DELAMINATION],
        "verdicts": [*wording.VERDICTS.values(), wording.INCONCLUSIVE, wording.STOPPED],
        "flags": wording.FLAGS.values(),
    }
    return render(request, "health/fleet/guide.html", context)
