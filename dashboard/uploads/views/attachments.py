"""Serve and edit a generator's screenshots and PDFs."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from dashboard.fleet.forms import DATE
from dashboard.site import exports
from dashboard.site.models import Role
from dashboard.site.pages import find, posted, saved
from dashboard.uploads.models import Attachment

AttachmentForm = forms.modelform_factory(Attachment, fields=["date"], widgets={"date": DATE})


def attachment(request: HttpRequest, pk: int) -> HttpResponse:
    return exports.original(find(request, Attachment.objects.all(), pk).original.load())


def edit(request: HttpRequest, pk: int) -> HttpResponse:
    row = find(request, Attachment.objects.all(), pk, Role.TECHNICIAN)
    back = reverse("generator", args=[row.generator_id])
    if "remove" in request.POST:
        row.original.delete()  # The attachment goes with it.
        messages.success(request, f"Removed: {row}.")
        return redirect(back)
    form = AttachmentForm(posted(request), instance=row)
    if saved(request, form):
        return redirect(back)
    context = {"form": form, "heading": f"Edit {row}", "back": back, "noun": "attachment"}
    return render(request, "form.html", context)
