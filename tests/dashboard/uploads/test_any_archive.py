"""Seeded properties: no layout misfiles a value, and to take an import back is never to have sent it."""

import random
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db import transaction

from classifier.readers import File
from dashboard.fleet.models import Generator, Plant, Sensor
from dashboard.measurements.models import CONDITIONS, Measurement
from dashboard.site.models import Token
from dashboard.uploads import historian
from dashboard.uploads.delivery import deliver
from dashboard.uploads.models import Contribution
from dashboard.uploads.sending import Sending
from tests.dashboard.uploads.layouts import PLANTS, Style, archive

VALUES = archive()
TRUTH = {
    (
        each.plant,
        f"G{each.unit}",
        "ABC"[each.phase],
        each.at.replace(tzinfo=ZoneInfo(PLANTS[each.plant])),
        each.qm,
        each.qm + 1000,
    )
    for each in VALUES
}


@pytest.fixture
def sensors(db):
    for number, (name, zone) in enumerate(PLANTS.items()):
        plant = Plant.objects.create(name=name, slug=f"plant-{number}", time_zone=zone)
        for unit in (1, 2, 3):
            generator = plant.generators.create(name=f"G{unit}")
            Sensor.objects.bulk_create(Sensor(generator=generator, phase=phase) for phase in "ABC")
    return list(Sensor.objects.with_plant().order_by("pk"))


def stored():
    place = "sensor__generator__plant__name", "sensor__generator__name", "sensor__phase"
    return list(Measurement.objects.values_list(*place, "measured_at", "qm_positive", "qm_negative"))


def send_all(files, plants=None, sensor=None):
    token = Token.find(Token.issue("gateway", plants))
    return deliver(Sending(token, sensor), [File(name, data) for name, data in files.items()])


@pytest.mark.parametrize("seed", range(25))
def test_an_archive_in_any_layout_and_language_goes_in_whole_and_unasked(seed, sensors):
    lines = send_all(Style(random.Random(seed), VALUES).files())
    assert {line.message for line in lines if line.outcome != "accepted"} == set()
    assert sorted(stored()) == sorted(TRUTH)


@pytest.mark.parametrize("seed", range(100, 115))
def test_no_value_is_misfiled_for_a_wrong_chosen_sensor_or_a_plant_that_the_sender_cannot_see(seed, sensors):
    rng = random.Random(seed)
    chosen = rng.choice(sensors)
    lines = send_all(Style(rng, VALUES).files(), [chosen.plant], chosen)
    assert set(stored()) <= {each for each in TRUTH if each[0] == chosen.plant.name}
    assert "held" in {line.outcome for line in lines}


@pytest.mark.parametrize("suffix", ["ods", "xls"])
def test_an_archive_that_libreoffice_has_saved_goes_in_the_same(suffix, sensors, require, tmp_path):
    office = require(shutil.which("soffice"), "needs LibreOffice on PATH")
    styles = (Style(random.Random(f"{suffix} {seed}"), VALUES) for seed in range(99))
    archives = [each.files() for each in styles if each.is_workbook and "name" not in each.where.values()][:3]
    paths = {
        (number, name): tmp_path / f"{number}-{at}.xlsx"
        for number, files in enumerate(archives)
        for at, name in enumerate(files)
    }
    for (number, name), path in paths.items():
        path.write_bytes(archives[number][name])
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [office, profile, "--headless", "--convert-to", suffix, "--outdir", tmp_path, *paths.values()]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    for number, files in enumerate(archives):
        send_all(
            {
                name.replace("xlsx", suffix): paths[number, name].with_suffix(f".{suffix}").read_bytes()
                for name in files
            }
        )
        assert sorted(stored()) == sorted(TRUTH)
        assert Contribution.objects.count() == len(TRUTH) * (number + 1) * bool(number)


def random_file(rng):
    """A table, a log or a pattern, from so few values that the files overlap."""
    times = [datetime(2024, 3, 4, 10) + timedelta(minutes=20 * step) for step in rng.sample(range(6), 3)]
    if (kind := rng.random()) < 0.15:
        return File(
            f"Ponte Alta/G1/A/{times[0]:%Y-%m-%d} {rng.choice(['0900', '1000'])}.csv",
            b"phase_deg,amplitude_mV\n10,5\n200,7\n",
        )
    if kind < 0.4:
        columns = {
            "load_MW": lambda at: rng.choice([70, 80]),
            "humidity_percent": lambda at: rng.choice([40, 50]),
        }
    elif kind < 0.5:
        cells = f"{rng.choice([90, 100])},{rng.choice(['air', 'water', ''])}"
        return File(
            "assets.csv",
            f"plant,generator,rating_MVA,cooling\nPonte Alta,G{rng.choice([1, 9])},{cells}".encode(),
        )
    else:
        columns = {
            "Qm- (mV)": lambda at: at.minute + 2,
            "range": lambda at: "20-340",
            "comments": lambda at: f"At {at:%M}",
            "kV": lambda at: 13.8,
        }
    columns = dict(rng.sample(sorted(columns.items()), rng.randint(1, len(columns))))
    if kind >= 0.5:
        columns |= {
            "phase": lambda at: rng.choice("AB"),
            "Qm+ (mV)": lambda at: at.minute + rng.choice([1, 1, 1, 500]),
        }
    rows = [
        ["date", "plant", "generator", *columns],
        *([at, "Ponte Alta", "G1", *(cell(at) for cell in columns.values())] for at in times),
    ]
    return File("table.csv", "\n".join(",".join(map(str, row)) for row in rows).encode())


def everything():
    given = (
        "sensor",
        "measured_at",
        "qm_positive",
        "qm_negative",
        "qm_positive_state",
        "full_scale",
        "comment",
        "status",
        *CONDITIONS,
    )
    log = historian.log_between(
        Generator.objects.get(plant__name="Ponte Alta", name="G1"),
        datetime(2024, 1, 1, tzinfo=UTC),
        datetime(2025, 1, 1, tzinfo=UTC),
    )
    assets = Generator.objects.order_by("plant", "name").values_list("name", "rating_mva", "cooling")
    return sorted(map(repr, Measurement.objects.values_list(*given))), log, list(assets)


@pytest.mark.parametrize("seed", range(15))
def test_any_order_of_imports_and_take_backs_equals_never_having_sent_those(
    seed, sensors, admin_user, take_back, run_jobs
):
    rng, standing = random.Random(seed), []
    files = [random_file(rng) for _ in range(6)]
    with transaction.atomic():
        for _ in range(14):
            if standing and rng.random() < 0.4:
                take_back(standing.pop(rng.randrange(len(standing)))[1], admin_user)
            else:
                standing.append((file := rng.choice(files), *deliver(Sending(admin_user), [file])))
        run_jobs()
        after = everything()
        transaction.set_rollback(True)
    for file, _ in standing:
        deliver(Sending(admin_user), [file])
    run_jobs()
    assert after == everything()
