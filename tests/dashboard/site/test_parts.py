"""What many pages share: long lists, long selects and the vendored files."""

import gzip

import pytest
from django import forms
from django.test.html import parse_html
from django.urls import reverse

from dashboard.site.models import AuditEntry
from dashboard.site.widgets import LongSelect


def test_the_pages_of_a_long_list_hold_each_row_once_and_in_order(admin_client):
    entries = AuditEntry.objects.bulk_create(AuditEntry(kind="edit") for _ in range(170))
    pages = [admin_client.get(reverse("access_audit"), {"page": at}).context["page"] for at in range(1, 5)]
    assert [each for page in pages for each in page] == entries[::-1]


@pytest.mark.parametrize("chosen", [None, 2, "3"])
def test_a_long_select_is_what_django_would_write(chosen):
    choices = [("", "Choose"), ('<b>"Plant"', [(1, "<i>G1"), (2, "G2 & G3")]), (3, "Other")]
    ours, theirs = (
        parse_html(widget({"class": "wide"}, choices).render("sensor", chosen, {"required": True}))
        for widget in (LongSelect, forms.Select)
    )
    assert ours == theirs


@pytest.mark.parametrize("name", ["plotly/plotly-cartesian.min.js", "bootstrap/bootstrap.min.css"])
def test_a_vendored_file_travels_compressed_and_unchanged(name, client, db):
    """After an upgrade, renew the copy with `gzip -9nkf`."""

    def fetch(encoding):
        return client.get(f"/static/vendor/{name}", headers={"Accept-Encoding": encoding}).getvalue()

    assert gzip.decompress(fetch("gzip")) == fetch("identity")
