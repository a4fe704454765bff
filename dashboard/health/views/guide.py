"""What each grade, source, verdict and flag means."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.measurements import wording


def guide(request: HttpRequest) -> HttpResponse:
    context = {
        "grades": [(grade, meaning) for grade, (_, meaning) in wording.GRADES.items()],
        "sources": [*wording.SOURCES.values(), wording.VOIDS_OR_DELAMINATION],
        "verdicts": [*wording.VERDICTS.values(), wording.INCONCLUSIVE, wording.STOPPED],
        "flags": wording.FLAGS.values(),
    }
    return render(request, "health/fleet/guide.html", context)
