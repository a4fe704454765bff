import pytest

from dashboard.measurements.models import CONDITIONS, Measurement
from dashboard.site.models import Role, Token


def test_the_api_reference_works_under_the_content_security_policy(page, sign_in, viewer):
    sign_in(viewer)
    page.goto("/api/v1/docs")
    page.get_by_role("button", name="/api/v1/plants List Plants").click()
    page.get_by_role("button", name="Try it out").wait_for()


@pytest.mark.parametrize("route", ["measurements", "uploads"])
def test_try_it_out_sends_only_what_was_entered(route, page, sign_in, viewer, sensor, slot_file):
    sign_in(viewer)
    page.goto("/api/v1/docs")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".auth-container input").fill(Token.issue("trial", None, Role.TECHNICIAN))
    page.get_by_role("button", name="Apply credentials").click()
    page.locator(".modal-ux .close-modal").click()
    page.locator(f".opblock-post [data-path='/api/v1/{route}']").click()
    page.get_by_role("button", name="Try it out").click()
    page.locator("[data-property-name=sensor] input[type=text]").fill(str(sensor.pk))
    file = {"name": "2026-03-04T12-00.npz", "mimeType": "application/zip", "buffer": slot_file.data}
    page.locator("[data-property-name=file] input[type=file]").set_input_files(file)
    with page.expect_response(f"**/api/v1/{route}") as sent:
        page.get_by_role("button", name="Execute").click()
    assert sent.value.status == 202, sent.value.text()
    assert Measurement.objects.values_list("read_options", *CONDITIONS).get() == (
        {},
        *[None] * len(CONDITIONS),
    )
