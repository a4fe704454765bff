"""The plan: what it shows, what it asks, and what it remembers."""

import io
from datetime import UTC, datetime

import pytest
import xlsxwriter
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from dashboard.fleet.models import Generator, Sensor
from dashboard.jobs.models import Job
from dashboard.measurements.models import Measurement, OriginalFile, Upload
from dashboard.site.models import Role, Token
from dashboard.uploads import actions, delivery
from dashboard.uploads.models import Answer, Batch, BatchLine, LoggedConditions
from tasks import runner

PULSES = b"phase_deg,amplitude_mV\n10,5\n200,7\n"
HEADER = "Date,Generator,Phase,Qm+ (mV)\n"
NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)


@pytest.fixture
def fleet(sensor):
    """G1 and G2, each with phases A, B and C."""
    for generator in (sensor.generator, sensor.plant.generators.create(name="G2")):
        for phase in "ABC":
            generator.sensors.get_or_create(phase=phase)


@pytest.fixture
def api(sensor):
    client = Client(headers={"Authorization": f"Bearer {Token.issue('gateway', [sensor.plant])}"})

    def post(name, data, route="uploads", **form):
        file = SimpleUploadedFile(name, data.encode() if isinstance(data, str) else data)
        return client.post(f"/api/v1/{route}", {"file": file} | form)

    post.get = client.get
    return post


def filed():
    return sorted(Measurement.objects.values_list("sensor__generator__name", "sensor__phase", "qm_positive"))


def workbook(sheets, hidden=()):
    with xlsxwriter.Workbook(saved := io.BytesIO(), {"strings_to_numbers": True}) as book:
        for name, text in sheets.items():
            sheet = book.add_worksheet(name)
            if name in hidden:
                sheet.hide()
            for number, row in enumerate(text.splitlines()):
                sheet.write_row(number, 0, row.split(","))
    return saved.getvalue()


def test_the_plan_shows_what_was_understood_and_stores_nothing_until_it_is_accepted(upload, answer, fleet):
    table = (
        "Date,Unit,Phase,Qm+ (mV),Tested by,Fan speed\n2019-03-04,2,V,120,AB,1.5\n2024-03-04,2,V,130,CD,2.5\n"
    )
    page = upload({"history.csv": table})
    [sheet] = page.plan["tables"][0]["sheets"]
    assert [each["role"]["reply"] for each in sheet["columns"]] == [
        "Date",
        "Generator",
        "Phase",
        "+Qm",
        "Comment",
        "Leave out",
    ]
    assert (sheet["first"], sheet["last"], sheet["zones"], sheet["left_out"]) == (
        "2019-03-04",
        "2024-03-04",
        ["Europe/Oslo"],
        ["Fan speed"],
    )
    [generator] = page.plan["names"][0]["below"]
    assert (generator["label"], generator["reply"], generator["rows"], page.asked, filed()) == (
        "2",
        "G2",
        2,
        {},
        [],
    )
    assert "Columns left out: Fan speed" in answer(page).text
    assert filed() == [("G2", "B", 120), ("G2", "B", 130)]
    assert Measurement.objects.earliest("measured_at").comment == "Tested by: AB"
    assert upload({"again.csv": table}).plan["tables"][0]["sheets"][0]["repeats"] == 2


def test_an_answer_is_remembered_for_the_plant_and_serves_a_feed_until_it_is_forgotten(
    upload, answer, api, client, fleet
):
    table = "Date,Machine,Level up\n2024-03-0{},Old Bertha,12{}\n"
    page = upload({"a.csv": table.format(1, 1)})
    page = answer(page, {"Column “Level up”": "+Qm"}, confirm=False)
    page = answer(page, {"Old Bertha": "G2", "The unit of column “Level up”": "mV"}, confirm=False)
    answer(page, {"No sensor named in a.csv": "Phase C"})
    assert filed() == [("G2", "C", 121)]
    assert api("G2 phase C.csv", table.format(2, 2)).status_code == 202
    assert (filed()[1], Measurement.objects.last().unit) == (("G2", "C", 122), "mV")
    client.post(reverse("upload_answers"), {"forget": Answer.objects.get(question="Old Bertha").pk})
    assert api("G2 phase C.csv", table.format(3, 3)).json()["code"] == "unplaced"


def test_an_answer_at_one_plant_is_not_taken_at_another(
    upload, answer, send, other_sensor, admin_user, sensor
):
    table = "Date,Plant,Phase,Qm+ (mV),Extra\n2024-03-01,{},{},120,7\n"
    answer(upload({"a.csv": table.format("Riverside", "A")}), {"Column “Extra”": "−Qm"})
    assert sensor.measurements.get().qm_negative == 7
    assert send(table.format("Hilltop", "B"), by=admin_user).outcome == "held"


@pytest.mark.parametrize(
    "name",
    [
        "G2_phA.csv",
        "G1 phase B.csv",
        "G2/A/x.csv",
        "Hilltop/G1/A/x.csv",
        "Hilltop_G1_phA.csv",
        "Lake Side_G1_phA.csv",
        "Elsewhere/G1/A/x.csv",
        "ELSEWHERE/G1/A/x.csv",
        "G2B_x.csv",
        "G1B.csv",
        "GT3 readings.csv",
        "Block A_L1.csv",
    ],
)
def test_a_chosen_sensor_does_not_take_a_file_that_names_another(name, send, sensor, fleet, other_sensor):
    line = send(PULSES, name, sensor=sensor, measured_at=NOON)
    assert (line.outcome, line.code, filed()) == ("held", "other_sensor", [])


def test_a_zip_for_several_sensors_goes_where_each_file_says_with_one_click(upload, answer, sensor, fleet):
    names = "all/G1/A/2024-03-04.csv", "all/G2/B/2024-03-04.csv", "all/2024-03-05.csv"
    page = upload(dict.fromkeys(names, PULSES), sensor=sensor.pk)
    assert page.asked == {"Files that say G2": "named"}
    answer(page)
    assert filed() == [("G1", "A", None), ("G1", "A", None), ("G2", "B", None)]


def test_nobody_is_asked_where_a_folders_notes_go(upload, answer, fleet):
    page = upload({"all/G1/A/2024-03-04.csv": PULSES, "all/notes.txt": "Ask the plant\nabout these\n"})
    assert (page.asked, [each["file"] for each in page.plan["unreadable"]]) == ({}, ["all/notes.txt"])
    assert answer(page).context["counts"][2] == ("rejected", 1)


def test_the_page_keeps_no_sensor_after_an_upload(upload, sensor):
    page = upload({"2024-03-04.csv": PULSES}, sensor=sensor.pk)
    assert (page.context["form"]["sensor"].value(), sensor.measurements.count()) == (None, 1)


@pytest.mark.parametrize("other", ["Hilltop", "Lake Side"])
def test_a_plant_that_the_sender_cannot_see_is_answered_like_one_that_is_not_there(
    other, api, fleet, other_sensor
):
    replies = (
        api("x.csv", PULSES, folder=f"{other}/G1/A"),
        api("x.csv", f"Plant,{HEADER}{other},2024-03-04,G1,A,1\n"),
    )
    assert [(each.status_code, each.json()["detail"].split(" It is held")[0]) for each in replies] == [
        (422, f"{name}: {other}: Nothing of this name is known.") for name in (f"{other}/G1/A/x.csv", "x.csv")
    ]
    assert not Measurement.objects.exists()


def test_coupler_numbers_are_no_ids_of_sensors(upload, answer, sensor, fleet):
    ids = list(Sensor.objects.filter(generator__name="G2").values_list("pk", flat=True))
    page = upload(
        {"a.csv": "Date,Coupler,Qm+ (mV)\n" + "".join(f"2024-03-04,{pk},{pk}\n" for pk in ids)},
        sensor=sensor.pk,
    )
    assert page.asked.keys() == {f"No. {pk}" for pk in ids}
    answer(page, {f"No. {pk}": f"Phase {phase}" for pk, phase in zip(ids, "ABC", strict=True)})
    assert filed() == [("G1", phase, pk) for pk, phase in zip(ids, "ABC", strict=True)]


def test_an_unexplained_column_that_separates_rows_of_one_time_is_asked_about(
    upload, answer, send, sensor, fleet
):
    table = "Date,Ref,Qm+ (mV)\n2024-03-04,north,1\n2024-03-04,south,2\n"
    assert (send(table, sensor=sensor).code, filed()) == ("unclear_column", [])
    page = upload({"a.csv": table}, sensor=sensor.pk)
    assert page.asked == {"Column “Ref”": ""}
    page = answer(page, {"Column “Ref”": "Generator"}, confirm=False)
    page = answer(page, {"north": "G1", "south": "G2"}, confirm=False)
    page = answer(page)
    assert (list(page.asked), filed()) == (["No sensor named in a.csv"], [])  # The chosen one is G1's.


@pytest.mark.parametrize(("names", "days"), [(("North", "South"), "45"), (("Sheet1", "Sheet2"), "44")])
def test_unexplained_sheets_that_would_share_a_sensor_are_asked_about(names, days, send, sensor, fleet):
    sheets = {
        name: f"Date,Qm+ (mV)\n2024-03-0{day},{1 + at}"
        for at, (name, day) in enumerate(zip(names, days, strict=True))
    }
    assert (send(workbook(sheets), "a.xlsx", sensor=sensor).outcome, filed()) == ("held", [])


def test_sheets_for_years_need_no_answer_and_a_hidden_one_is_left_out(send, sensor):
    sheets = {year: f"Date,Qm+ (mV)\n{year}-03-04,{year}" for year in ("2022", "2023", "2024")}
    line = send(workbook(sheets, hidden=["2024"]), "a.xlsx", sensor=sensor)
    assert (filed(), "Sheets left out: 2024" in line.message) == (
        [("G1", "A", 2022), ("G1", "A", 2023)],
        True,
    )


def test_only_an_admin_is_offered_to_add_what_a_table_names(upload, answer, client, make_user, sensor):
    table = {"a.csv": HEADER + "2024-03-04,G7,B,120\n"}
    assert "Add the generator" not in upload(table).text
    client.force_login(make_user(Role.ADMIN, sensor.plant))
    page = upload(table)
    assert (page.asked, Generator.objects.count()) == ({"G7": "new"}, 1)
    answer(page)
    assert filed() == [("G7", "B", 120)]


def test_an_answer_that_was_not_offered_counts_for_nothing(upload, client, sensor, other_sensor):
    page = upload({"a.csv": f"Plant,{HEADER}Elsewhere,2024-03-04,H1,B,120\n"})
    for value in ("=Hilltop", "new"):
        forged = {f"choice-{each['key']}": value for each in page.plan["questions"]}
        client.post(reverse("upload_answer", args=[Batch.objects.get().pk]), forged | {"confirm": ""})
    assert (filed(), BatchLine.objects.get().outcome) == ([], "held")


def test_rows_with_a_problem_are_left_out_knowingly_and_can_be_downloaded(upload, answer, client, sensor):
    page = upload({"a.csv": HEADER + "2024-03-04,G1,A,120\n2024-13-45,G1,A,130\n2024-03-06,G1,A,=1+2\n"})
    assert "2 rows with a problem will be left out" in page.text
    url = reverse("upload_problems", args=[BatchLine.objects.get().pk])
    assert url in answer(page).text
    heading, *rows = client.get(url, {"format": "csv"}).getvalue().decode("utf-8-sig").splitlines()
    assert (filed(), heading) == ([("G1", "A", 120)], f"{HEADER.strip()},Problem")
    assert [row.split(",")[:4] for row in rows] == [
        ["2024-13-45", "G1", "A", "130"],
        ["2024-03-06", "G1", "A", "'=1+2"],
    ]


def test_what_a_feed_leaves_open_is_held_in_one_place_and_settled_on_the_same_screen(
    api, answer, client, technician, fleet
):
    rows = "2024-03-04,G1,A,1\n2024-03-04,Big Red,A,2\n"
    first = api("a.csv", HEADER + rows)
    [other] = first.json()["others"]
    assert (first.status_code, other["outcome"], other["held"], other["code"]) == (
        202,
        "rejected",
        True,
        "unplaced",
    )
    for _ in range(2):
        assert api("b.csv", HEADER + "2024-03-05,Big Red,A,3\n").json()["batch"] == first.json()["batch"]
    client.force_login(technician)
    assert "1 import waits for answers" in client.get(reverse("feeds")).text
    page = client.get(reverse("upload_batch", args=[first.json()["batch"]]))
    page.plan = page.context["plan"]
    assert len(page.plan["tables"]) == 2
    answer(page, {"Big Red": "G2"})
    assert filed() == [("G1", "A", 1), ("G2", "A", 2), ("G2", "A", 3)]
    assert not Batch.objects.waiting_for(technician).exists()


def test_to_discard_what_is_held_keeps_the_rows_that_were_clear(api, client, technician, sensor):
    batch = api("a.csv", HEADER + "2024-03-04,G1,A,1\n2024-03-04,G9,A,2\n").json()["batch"]
    client.force_login(technician)
    client.post(reverse("upload_take_back", args=[batch]), {"line": "held"})
    assert (filed(), Batch.objects.waiting_for(technician).count()) == ([("G1", "A", 1)], 0)


def test_new_plants_in_another_script_stay_apart(send, admin_user):
    send("plant,generator,phase\n水口 1,G1,A\n龙滩 1,G1,A\n", by=admin_user)
    assert sorted(Sensor.objects.values_list("generator__plant__name", flat=True)) == ["水口 1", "龙滩 1"]


def test_an_answer_for_a_feeds_nameless_files_serves_the_later_ones_of_their_series(
    api, answer, client, technician, fleet
):
    for name in ("ch1_2024-03-04.csv", "ch2_2024-03-04.csv", "ch1_2024-03-05.csv"):
        batch = api(name, PULSES).json()["batch"]
    client.force_login(technician)
    page = client.get(reverse("upload_batch", args=[batch]))
    page.plan = page.context["plan"]
    page = answer(
        page,
        {f"No generator named in files like ch{number}_2024-03-04.csv": f"G{number}" for number in (1, 2)},
        False,
    )
    answer(page, {f"No sensor named in files like ch{number}_2024-03-04.csv": "Phase B" for number in (1, 2)})
    assert [api(f"ch{number}_2024-03-06.csv", PULSES).status_code for number in (2, 3)] == [202, 422]
    assert filed() == [("G1", "B", None)] * 2 + [("G2", "B", None)] * 2


def test_a_generator_under_two_spellings_of_its_plant_is_shown_once(upload, answer, fleet):
    page = upload({"a.csv": f"Plant,{HEADER}Riverside,2024-03-04,G1,A,1\nRiversyde,2024-03-05,G1,A,2\n"})
    assert page.text.count('aria-label="G1"') == 1
    answer(page, {"G1": "G2"})
    assert filed() == [("G2", "A", 1), ("G2", "A", 2)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("KT1/A/KT3_2024-03-04.csv", PULSES),
        ("KT1/A/2024-03-04_B.csv", PULSES),
        ("2024-03-04.csv", b"Asset: Riverside G2 phase B\n" + PULSES),
        ("a.csv", "KT1\nDate,Phase,Qm+ (mV)\n2024-03-04,A,1\n\nSteam turbine\n2024-03-05,A,2\n"),
        ("a.csv", HEADER + "2024-03-04,G1 & G2,A,1\n2024-03-04,G1-2,A,1\n2024-03-04,A-2,A,1\n"),
        ("a.csv", HEADER + "2024-03-04,G1,B,1\n2024-03-04,G1,V,2\n"),
    ],
)
def test_what_may_name_another_place_is_held(name, text, send, plant, fleet):
    plant.name = "Riverside à 2"
    plant.save()
    chosen = plant.generators.create(name="KT1").sensors.create(phase="A")
    assert (send(text, name, sensor=chosen).outcome, filed()) == ("held", [])


def test_neither_a_nameless_tables_place_nor_leaving_out_is_remembered_for_others(upload, answer, api, fleet):
    table = "Date,Phase,Qm+ (mV)\n2024-03-04,A,1\n"
    answer(upload({"releve.csv": table}), {"No generator named in releve.csv": "G2"})
    answer(upload({"a.csv": HEADER + "2024-03-05,G1,A,2\n2024-03-05,G9,A,3\n"}), {"G9": "Leave these out"})
    replies = api("releve.csv", table), api("a.csv", HEADER + "2024-03-06,G9,A,4\n")
    assert [each.json()["held"] for each in replies] == [True, True]


def test_a_feeds_own_plant_is_known_to_whoever_settles_it_and_part_can_be_left_open(
    api, admin_client, fleet, other_sensor
):
    for name in ("G9_A_2024-03-04.csv", "ch1_2024-03-04.csv"):
        batch = api(name, PULSES).json()["batch"]
    page = admin_client.get(reverse("upload_batch", args=[batch]))
    assert [each["label"] for each in page.context["plan"]["questions"]] == [
        "G9",
        "No generator named in files like ch1_2024-03-04.csv",
    ]
    admin_client.post(
        reverse("upload_answer", args=[batch]), {"confirm": "partly", "proposed": page.context["proposed"]}
    )
    assert (filed(), BatchLine.objects.filter(outcome="held").count()) == ([("G9", "A", None)], 1)


def test_an_instruments_own_unit_is_no_generator(send, plant, sensor):
    right = plant.generators.create(name="Unit 2").sensors.create(phase="A")
    plant.generators.create(name="Unit 1").sensors.create(phase="A")
    assert send(PULSES, "G2/A/unit1.1.csv", measured_at=NOON).measurement.sensor == right


def test_a_single_record_for_another_sensor_than_its_name_needs_force(api, sensor, fleet):
    said = {"route": "measurements", "sensor": sensor.pk, "measured_at": NOON.isoformat()}
    refused = api("G2_phB.csv", PULSES, **said)
    assert (refused.status_code, refused.json()["code"], filed()) == (409, "other_sensor", [])
    assert api("G2_phB.csv", PULSES, force_sensor="true", **said).status_code == 202
    assert filed() == [("G1", "A", None)]


def test_a_dry_run_answers_with_the_plan_and_stores_nothing(api, fleet):
    reply = api("a.csv", HEADER + "2024-03-04,G1,A,1\n2024-03-04,G9,A,2\n", dry_run="true")
    plan = reply.json()["plan"]
    assert (reply.status_code, [each["label"] for each in plan["questions"]]) == (200, ["G9"])
    assert plan["tables"][0]["sheets"][0]["rows"] == 2
    assert not any(model.objects.exists() for model in (Measurement, Batch, Upload, OriginalFile))


def test_a_historians_tags_name_the_generators(send, sensor, fleet):
    send(
        "Timestamp,Riverside.U1.GEN.MW,Riverside.U2.GEN.MW\n2024-03-04 10:00,80,Bad\n2024-03-04 11:00,81,61\n"
    )
    assert sorted(LoggedConditions.objects.values_list("generator__name", "load_mw")) == [
        ("G1", 80),
        ("G1", 81),
        ("G2", 61),
    ]


def test_off_line_results_are_kept_with_their_generator(send, client, technician, sensor):
    send("date,generator,phase,PDIV_kV,IR_Mohm\n2024-03-04,G1,A,4.6,2400\n")
    client.force_login(technician)
    shown = client.get(reverse("generator_offline", args=[sensor.generator_id])).text
    assert all(figure in shown for figure in ("Off-line tests", "4.6", "2,400"))
    assert not Measurement.objects.exists()


def test_off_line_steps_with_only_a_date_are_all_kept_in_their_order(send, sensor):
    steps = [(4, 0), (6, 300), (8, 900), (6, 300), (4, 120)]
    table = "date,generator,phase,online,voltage_kV,Qm+ (pC)\n"
    table += "".join(f"2024-03-04,G1,A,no,{kv},{qm}\n" for kv, qm in steps)
    for comment in ("", "\n"):
        send(table + comment)
        stored = Measurement.objects.order_by("measured_at").values_list("voltage_kv", "qm_positive")
        assert [(kv, qm or 0) for kv, qm in stored] == steps


@pytest.mark.parametrize(
    ("name", "note", "expected"),
    [
        ("log.csv", "Generator: G2", [("G2", "A", 120)]),
        ("G1 log.csv", "All of these were taken on G2", []),
        ("log.csv", "G2 was out of service", []),
        ("G1 log.csv", "Taken by the day shift", [("G1", "A", 120)]),
    ],
)
def test_a_note_below_a_table_counts_or_is_asked_about(name, note, expected, send, fleet):
    send(f"Date,Phase,Qm+ (mV)\n2024-03-04,A,120\n\n{note}\n", name)
    assert filed() == expected


def test_a_zone_far_below_a_table_is_asked_about(send, sensor):
    rows = "".join(f"2024-03-04 {at // 60:02}:{at % 60:02},G1,A,120\n" for at in range(600))
    assert "UTC+09:30" in send(f"{HEADER}{rows}\nAll times UTC+09:30\n").message
    assert not filed()


def test_an_answer_for_like_tables_does_not_overrule_a_stated_zone(upload, answer, send, sensor):
    answer(
        upload({"a.csv": HEADER + "2024-03-04 12:00,G1,A,120\n"}), {"The unit of column “Date”": "UTC+05:30"}
    )
    send(f"All times UTC+01:00\n{HEADER}2024-03-05 12:00,G1,A,130\n")
    times = Measurement.objects.order_by("measured_at").values_list("measured_at", flat=True)
    assert [f"{each:%H:%M}" for each in times] == ["06:30", "11:00"]


def test_a_large_table_is_planned_and_imported_by_jobs(upload, answer, client, sensor, monkeypatch):
    monkeypatch.setattr(actions, "MOST_TABLE_BYTES", 0)
    page = upload({"a.csv": HEADER + "2024-03-04,G1,A,120\n"})
    assert "Working out the plan" in page.text
    runner.run_due("files")
    page = client.get(reverse("upload_batch", args=[Batch.objects.get().pk]))
    page.plan = page.context["plan"]
    assert ("Importing" in answer(page).text, filed()) == (True, [])
    runner.run_due("files")
    assert (filed(), Job.objects.filter(kind="import", state="done").count()) == ([("G1", "A", 120)], 2)


def test_the_api_leaves_a_very_large_table_to_a_job_and_tells_how_it_went(api, sensor, monkeypatch):
    monkeypatch.setattr(delivery, "MOST_BYTES_UNATTENDED", 0)
    reply = api("a.csv", HEADER + "2024-03-04,G1,A,120\n")
    assert (reply.status_code, reply.json()["others"][0]["outcome"], filed()) == (202, "queued", [])
    runner.run_due("files")
    assert (
        api.get(f"/api/v1/uploads/batches/{reply.json()['batch']}").json()["others"][0]["outcome"]
        == "accepted"
    )
    assert filed() == [("G1", "A", 120)]
