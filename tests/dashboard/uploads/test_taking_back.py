"""Taking an import back, moving it, and correcting the zone that its times were read in."""

from datetime import UTC, datetime

import pytest
from django.urls import reverse

from dashboard.fleet.models import Generator, Plant, Sensor
from dashboard.measurements.models import Measurement
from dashboard.site.models import AuditEntry, Role, Token
from dashboard.uploads import corrections, historian
from dashboard.uploads.models import Attachment, Contribution

PULSES = b"phase_deg,amplitude_mV\n10,5\n200,7\n"
HEADER = "Date,Generator,Phase,Qm+ (mV)\n"
ALWAYS = datetime(2000, 1, 1, tzinfo=UTC), datetime(2030, 1, 1, tzinfo=UTC)


def years(*which, place="G1,A"):
    return HEADER + "".join(f"{year}-03-04 10:30,{place},{year - 2000}\n" for year in which)


def levels(sensor):
    return sorted(sensor.measurements.values_list("qm_positive", flat=True))


@pytest.fixture
def phase_b(generator):
    return generator.sensors.create(phase="B")


@pytest.fixture
def move(client, technician):
    def post(line, by=technician, state=0, **moves):
        client.force_login(by)
        form = {name.replace("_", "-"): target.pk for name, target in moves.items()}
        return client.post(reverse("upload_move", args=[line.batch_id]), form | {"state": state})

    return post


def test_rows_that_two_tables_hold_stay_until_both_are_taken_back(send, take_back, sensor):
    short, long = send(years(2020, 2021)), send(years(2020, 2021, 2022))
    take_back(short)
    assert levels(sensor) == [20, 21, 22]
    assert {each.originals().get().load().data.decode() for each in sensor.measurements.all()} == {
        years(2020, 2021, 2022)
    }
    take_back(long)
    assert (levels(sensor), Contribution.objects.count()) == ([], 0)


def test_a_column_that_only_one_table_gave_goes_with_it_and_a_correction_stays(send, take_back, sensor):
    send(years(2020))
    fuller = send("Date,Qm+ (mV),Qm- (mV)\n2020-03-04 10:30,20,15\n", sensor=sensor)
    corrections.correct(Measurement.objects.get(), operating_point="NLC")
    take_back(fuller)
    assert Measurement.objects.values_list("qm_positive", "qm_negative", "operating_point").get() == (
        20,
        None,
        "NLC",
    )


def test_a_table_sent_again_does_not_bring_back_a_row_that_a_person_moved(send, sensor, phase_b):
    send(years(2020, 2021))
    corrections.correct(
        Measurement.objects.get(qm_positive=20), sensor=phase_b, measured_at=datetime(2020, 3, 5)
    )
    send(years(2020, 2021, 2022))
    assert (levels(sensor), levels(phase_b)) == ([21, 22], [20])


def test_taking_back_one_log_leaves_the_columns_of_another(send, take_back, sensor):
    send("time,load_MW\n2024-03-04 10:00,80\n", sensor=sensor)
    take_back(send("time,stator temp (°C)\n2024-03-04 10:00,70\n", sensor=sensor))
    assert list(historian.log_between(sensor.generator, *ALWAYS).values()) == [{"load_mw": 80}]


@pytest.mark.parametrize("name", ["2024-03-04.csv", "copy of 2024-03-04.csv"])
def test_a_pattern_that_came_twice_stays_until_both_are_taken_back(name, send, take_back, sensor, run_jobs):
    lines = []
    for each in ("2024-03-04.csv", name):
        lines.append(send(PULSES, each, sensor=sensor))
        run_jobs()
    for line, left in zip(lines, (1, 0), strict=True):
        take_back(line)
        run_jobs()
        assert Measurement.objects.with_results().count() == left


def test_what_was_taken_back_can_be_planned_again(send, take_back, client, technician, sensor):
    take_back(line := send(b"%PDF-1.7", "G1 2024-03-04.pdf", keep_attachments=True))
    assert not Attachment.objects.exists()
    client.force_login(technician)
    client.post(reverse("upload_again", args=[line.batch_id]))
    client.post(reverse("upload_answer", args=[line.batch_id]), {"confirm": ""})
    assert Attachment.objects.get().generator == sensor.generator


def test_assets_go_unless_they_are_in_use_or_have_been_edited(send, take_back, admin_user, sensor):
    line = send(
        "plant,generator,phase,rating_MVA,cooling\nRiverside,G1,A,99,air\nNew,N1,A,,\nNew,N2,A,,\nGone,X1,A,,\n",
        by=admin_user,
    )
    later = send(f"Plant,{HEADER}New,2024-03-04,N1,A,5\n", by=admin_user)
    Generator.objects.filter(name="G1").update(cooling="water")
    take_back(line, admin_user)
    assert list(Generator.objects.values_list("name", "rating_mva", "cooling")) == [
        ("G1", 120, "water"),
        ("N1", None, ""),
    ]
    assert Plant.objects.count() == 2
    take_back(later, admin_user)
    assert Plant.objects.count() == 1


def test_a_plants_admin_takes_back_its_part_of_any_import_and_sees_no_other(
    send, client, make_user, admin_user, sensor, other_sensor
):
    line = send(years(2020) + "2020-03-04,H1,B,7\n", "secret.csv", by=admin_user)
    client.force_login(make_user(Role.ADMIN, sensor.plant))
    pages = [
        client.get(url).text
        for url in (
            reverse("upload_batches"),
            reverse("upload_batch", args=[line.batch_id]),
            reverse("upload_move", args=[line.batch_id]),
        )
    ]
    assert all("Riverside" in page and "Hilltop" not in page and "secret" not in page for page in pages)
    assert client.get(reverse("upload_original", args=[line.pk, line.files[0].pk])).status_code == 404
    client.post(reverse("upload_take_back", args=[line.batch_id]))
    assert (levels(sensor), levels(other_sensor)) == ([], [7])


def test_an_admin_takes_back_a_feeds_patterns_and_it_is_audited(
    send, client, make_user, sensor, outsider, viewer
):
    token = Token.find(Token.issue("gateway", [sensor.plant]))
    url = reverse("upload_take_back", args=[send(PULSES, "2024-03-04.csv", by=token, sensor=sensor).batch_id])
    for user, status, left in (
        (outsider, 404, 1),
        (viewer, 404, 1),
        (make_user(Role.ADMIN, sensor.plant), 302, 0),
    ):
        client.force_login(user)
        assert (client.post(url).status_code, Measurement.objects.count()) == (status, left)
    assert (
        AuditEntry.objects.filter(summary__startswith="Took back import", plant_id=sensor.plant.pk).count()
        == 1
    )


def test_two_phases_swap_once_even_where_their_figures_are_equal(send, move, sensor, phase_b):
    line = send(years(2020, 2021) + years(2020, 2022, place="G1,B").removeprefix(HEADER))
    for _ in range(2):
        move(line, **{f"sensor_{sensor.pk}": phase_b, f"sensor_{phase_b.pk}": sensor})
    assert (levels(sensor), levels(phase_b)) == ([20, 22], [20, 21])


def test_a_move_takes_only_what_the_import_gave_and_doubles_nothing(send, move, take_back, sensor, phase_b):
    send(years(2020))
    send(years(2021, place="G1,B"))
    line = send(years(2020, 2021, 2022))
    move(line, **{f"sensor_{sensor.pk}": phase_b})
    assert (levels(sensor), levels(phase_b)) == ([20], [20, 21, 22])
    take_back(line)
    assert (levels(sensor), levels(phase_b)) == ([20], [21])


def test_a_move_to_another_plant_keeps_the_clock_and_needs_access_there(
    send, move, admin_user, sensor, other_sensor, run_jobs
):
    lines = (
        send(years(2020)),
        send(PULSES, "2020-03-05 1030.csv", sensor=sensor),
        send("time,load_MW\n2020-03-04 10:30,80\n", sensor=sensor),
    )
    run_jobs()
    moves = {f"sensor_{sensor.pk}": other_sensor, f"generator_{sensor.generator_id}": other_sensor.generator}
    move(lines[0], **moves)
    assert sensor.measurements.count() == 2
    for line in lines:
        move(line, admin_user, **moves)
    moved = other_sensor.measurements.order_by("measured_at").values_list("measured_at", "load_mw")
    assert list(moved) == [
        (datetime(2020, 3, 4, 10, 30, tzinfo=UTC), 80),
        (datetime(2020, 3, 5, 10, 30, tzinfo=UTC), None),
    ]


@pytest.mark.parametrize("is_sent_again_first", [False, True])
def test_a_corrected_zone_corrects_the_times_that_were_read_in_it(
    is_sent_again_first, send, admin_client, sensor, run_jobs
):
    table = years(2020) + "2020-07-04 10:30,G1,A,7\n2021-03-04T10:30Z,G1,A,21\n"
    send(table)
    send(PULSES, "2022-03-04 1030.csv", sensor=sensor)
    send("time,load_MW\n2020-03-04 10:30,80\n", sensor=sensor)
    run_jobs()
    form = {"name": "Riverside", "time_zone": "America/Toronto"}
    offer = admin_client.post(reverse("plant_edit", args=[sensor.plant.pk]), form, follow=True)
    assert "4 times read in Europe/Oslo" in offer.text
    if is_sent_again_first:
        send(table)
    for _ in range(2):
        admin_client.post(offer.redirect_chain[-1][0], {"zone": "Europe/Oslo"})
    assert send(table).outcome == "repeated"
    stored = Sensor.objects.get().measurements.order_by("measured_at").values_list("measured_at", "load_mw")
    assert [(f"{at:%H:%M}", load) for at, load in stored] == [
        ("15:30", 80),
        ("14:30", None),
        ("10:30", None),
        ("15:30", None),
    ]
