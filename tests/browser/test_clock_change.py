from datetime import UTC, datetime

from dashboard.measurements.models import Measurement


def test_the_upload_page_asks_which_of_two_times_is_meant(page, sign_in, technician, sensor, slot_file):
    sign_in(technician)
    page.goto(f"/upload/?sensor={sensor.pk}")
    file = {"name": "a.npz", "mimeType": "application/zip", "buffer": slot_file.data}
    page.locator("[name=files]").set_input_files(file)
    question = page.get_by_label("Which of the two times")
    for time, asks in (("2025-10-26T03:00", False), ("2025-03-30T02:30", False), ("2025-10-26T02:30", True)):
        page.get_by_label("Measured at").fill(time)
        assert question.is_visible() == asks
    question.select_option("second")
    with page.expect_navigation():
        page.locator("#send").click()
    assert Measurement.objects.get().measured_at == datetime(2025, 10, 26, 1, 30, tzinfo=UTC)
