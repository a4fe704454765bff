"""Note each token's use, and the files of its that were refused, for the feeds page."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from classifier.text import printable
from dashboard.feeds import refusals
from dashboard.feeds.models import Feed
from dashboard.site.middleware import View
from dashboard.site.models import Token
from dashboard.uploads.validation import fit_name

PRECISION = timedelta(minutes=1)
LONGEST_REASON = 500


def note_contact(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if isinstance(token := getattr(request, "auth", None), Token) and response.status_code < 500:
            if token.last_used_at is None or timezone.now() - token.last_used_at > PRECISION:
                Token.objects.filter(pk=token.pk).update(last_used_at=timezone.now())
            if response.status_code >= 400 and "file" in request.FILES:
                _note_refusal(token, str(request.FILES["file"]), response)
        return response

    return middleware


def _note_refusal(token: Token, file_name: str, response: HttpResponse) -> None:
    feed, _ = Feed.objects.get_or_create(token=token)
    feed.refuse(fit_name(file_name), printable(refusals.reason(response.content)[:LONGEST_REASON]))
