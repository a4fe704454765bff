from django.http import HttpResponse
from django.utils.http import content_disposition_header

from classifier.readers import File


def download(file: File) -> HttpResponse:
    """Never inline, and never as its own type: a user's file may hold a script."""
    disposition = content_disposition_header(as_attachment=True, filename=file.path.name or "original")
    headers = {"Content-Disposition": disposition}
    return HttpResponse(file.data, content_type="application/octet-stream", headers=headers)
