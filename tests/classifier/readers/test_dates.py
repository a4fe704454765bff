"""Dates in cells, in file names and in folders."""

from datetime import datetime

import pytest

from classifier.readers import AmbiguousError, ReadOptions, names
from classifier.readers.parsing import dates


def moment(iso):
    return iso and datetime.fromisoformat(iso)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("08-ago-2016 12:56:22.720", "2016-08-08 12:56:22.720"),
        ("3 de março de 2021", "2021-03-03"),
        ("3 de marc\u0327o de 2021 às 14:05", "2021-03-03 14:05"),
        ("14. März 2016 um 9:30 Uhr", "2016-03-14 09:30"),
        ("14 MRZ 16", "2016-03-14"),
        ("1er janv. 2020 10h30", "2020-01-01 10:30"),
        ("mardi 4 aout 2020 à 9 h", "2020-08-04 09:00"),
        ("mar. 5 juil. 2022", "2022-07-05"),
        ("1º de dic. de 2019, 2:30 p. m.", "2019-12-01 14:30"),
        ("05-gen-99 00:10", "1999-01-05 00:10"),
        ("7/out/2021", "2021-10-07"),
        ("08AUG2016:12:56:22", "2016-08-08 12:56:22"),
        ("March 3rd, 2021 2:30 PM", "2021-03-03 14:30"),
        ("2021-Okt-03 10:00 UTC", "2021-10-03 10:00Z"),
        ("3 Mar 2021 10:00 GMT+2", "2021-03-03 10:00+02:00"),
        ("Mon Mar 25 14:30:00 2024", "2024-03-25 14:30"),
        ("25/03/2024 10h30", "2024-03-25 10:30"),
        ("25/03/2024 10:30 h", "2024-03-25 10:30"),
        ("5 jui 2022", None),
        ("31 févr. 2020", None),
        ("mars 2020", None),
        ("March 2020", None),
    ],
)
def test_months_are_read_in_six_languages(text, expected):
    assert dates.parse(text, day_first=True) == moment(expected)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("G1 2025-01-10 02-30-00 PM.csv", "2025-01-10 14:30"),
        ("2025-01-10 2-30 pm.csv", "2025-01-10 14:30"),
        ("2025-01-10 at 2.30PM.csv", "2025-01-10 14:30"),
        ("2025-01-10_12 AM.csv", "2025-01-10 00:00"),
        ("20250110_1215pm.csv", "2025-01-10 12:15"),
        ("1-25-2025 11-05-09 PM.csv", "2025-01-25 23:05:09"),
        ("2025-01-10_1230_amplitudes.csv", "2025-01-10 12:30"),
        ("20250110143005.csv", "2025-01-10 14:30:05"),
        ("G1_10-janv-2025_9h30.csv", "2025-01-10 09:30"),
        ("G2 March 3, 2021.csv", "2021-03-03"),
        ("Unit 3 March 2021.csv", None),
        ("G1 March 2021.csv", None),
        ("Gen 2 2021.csv", None),
        ("2025-01-10/G1/A/pulses.csv", "2025-01-10"),
        ("2025/01/10/G1/pulses.csv", "2025-01-10"),
        ("2025-01/10/pulses.csv", "2025-01-10"),
        ("2025/März/7/pulses.csv", "2025-03-07"),
        ("a.zip/10 janv 2025\\G1\\pulses.csv", "2025-01-10"),
        ("2024-12-01/2025-01-10/a.csv", "2025-01-10"),
        ("2024-12-01/2025-01-10.csv", "2025-01-10"),
        ("2025-01-10/G1_14-30-05.csv", "2025-01-10 14:30:05"),
        ("2025-01-10/G1_1430.csv", "2025-01-10 14:30"),
        ("2025-01-10/2.30 PM/a.csv", "2025-01-10 14:30"),
        ("2025-01-10/run_0012.csv", "2025-01-10"),
        ("2025-01-10/1500 V.csv", "2025-01-10"),
        ("2025-01-10/survey 2025.csv", "2025-01-10"),
        ("export 2025-01-10.zip/G1/a.csv", None),
        ("2025/01/a.csv", None),
        ("2025/01/G1/10/a.csv", None),
        ("janvier 2025/14-30.csv", None),
    ],
)
def test_a_path_gives_the_time_of_its_name_or_nearest_dated_folder(path, expected):
    assert names.measured_in(path, ReadOptions()) == moment(expected)


def test_an_unclear_date_in_a_folder_is_not_guessed():
    with pytest.raises(AmbiguousError):
        names.measured_in("03-04-2026/a.csv", ReadOptions())
