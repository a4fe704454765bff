from datetime import UTC, datetime, timedelta

import numpy as np

from classifier.ageing.examples import Split, simulate_specimens
from classifier.ageing.model import shipped_model
from classifier.ageing.recipe import Epoch
from classifier.ageing.report import assess
from classifier.readers import File, native
from classifier.simulate.ageing import ageing_run
from dashboard.fleet.models import Plant
from dashboard.learning import versions
from dashboard.site.models import Role
from dashboard.uploads.delivery import ingest


def test_an_admin_reads_a_report_activates_it_and_assigns_a_stage(
    page, sign_in, make_user, charts_drawn, sensor, run_jobs
):
    Plant.objects.update(simulated=True)
    for month, (_, pattern) in enumerate(ageing_run(np.random.default_rng(1), 3)):
        at = datetime(2025, 1, 15, tzinfo=UTC) + timedelta(30 * month)
        ingest(sensor, [File(f"{month}.npz", native.to_npz(pattern))], at, simulated=True)
    run_jobs()
    split = Split(*(simulate_specimens(5, range(number, number + 1), 3) for number in range(3)))
    curves = [Epoch(1, 0.5, 1.2, 0.4), Epoch(0.3, 0.9, 0.5, 0.8)]
    version = versions.store(shipped_model(), assess(shipped_model(), split, curves, weights=1), None)

    sign_in(make_user(Role.ADMIN))
    page.get_by_role("link", name="Models").click()
    page.get_by_role("link", name="Ageing networks").click()
    page.get_by_role("link", name=str(version)).click()
    assert charts_drawn() == 4
    page.get_by_role("button", name="Activate").click()
    page.get_by_role("button", name="Deactivate").wait_for()

    page.goto(f"/generators/{sensor.generator_id}/stages/")
    page.get_by_label("Stage", exact=True).select_option("start")
    page.get_by_label("From", exact=True).fill("2025-01-01")
    page.get_by_label("To", exact=True).fill("2025-03-31")
    page.get_by_role("button", name="Assign").click()
    page.get_by_role("cell", name="3", exact=True).wait_for()
    page.get_by_role("link", name="Condition").click()
    charts_drawn()
    assert page.get_by_role("figure", name="stage of ageing").locator(".scatterlayer .point").count() == 12
    page.locator("section", has_text="Stage of ageing").get_by_text("Details").click()
    page.get_by_text(f"{version} chooses among").wait_for()
