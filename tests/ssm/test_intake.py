"""Long tables, as people save and type them."""

import re
from datetime import date, timedelta

import pytest

from undercurrent.errors import InputError, Question
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.intake.reading import read_cohort
from undercurrent.tables.reading import read_table

CLEAN = """patient,week,EASI,sex,TARC
Åse,0,20.5,f,1200.5
Åse,2,12.25,f,1200.5
Åse,6,8,f,1200.5
P2,0,31,m,80
P2,4,0,m,80
P10,0,7.5,f,
P10,2,9,f,
"""
VISITS = [
    ["P2", 0, 31], ["P2", 4, 0], ["P10", 0, 7.5], ["P10", 2, 9],
    ["Åse", 0, 20.5], ["Åse", 2, 12.25], ["Åse", 6, 8],
]  # fmt: skip
HEADER, *ROWS = CLEAN.splitlines()


def read(text, name="visits.csv", **mapping):
    data = text if isinstance(text, bytes) else text.encode()
    return read_cohort(read_table(data, name), Mapping(**mapping))


def visits(text, **mapping):
    return read(text, **mapping).cohort.visits.values.tolist()


def with_times(header, spell):
    cells = [row.split(",") for row in ROWS]
    rows = [",".join([patient, spell(int(week)), *rest]) for patient, week, *rest in cells]
    return "\n".join([HEADER.replace("week", header), *rows])


def dated(pattern):
    return with_times(
        "visit date", lambda week: f'"{date(2021, 3, 15) + timedelta(weeks=week):{pattern}}"'
    )


RESAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "a thousands mark": CLEAN.replace("1200.5", '"1,200.5"'),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "a title": "Eczema study\nExported,2021-05-01\n\n" + CLEAN,
    "a padded title": "Eczema study,,,,\n,,,,\n" + CLEAN,
    "a separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\nP2", "\n\n,,,,\nP2") + ",,,,\n\n",
    "empty columns": "\n".join(f",{line},," for line in CLEAN.splitlines()),
    "row names": "\n".join([f",{HEADER}", *(f"{i},{row}" for i, row in enumerate(ROWS))]),
    "R's row numbers": "\n".join([HEADER, *(f"{i},{row}" for i, row in enumerate(ROWS, 1))]),
    "rows of means": CLEAN + "Mean,0,19.7,,\nSD,0,9,,",
    "named visits": with_times(
        "visit", lambda week: f"V{week} (Week {week})" if week else "Baseline (Day 1)"
    ),
    "hyphens": with_times("visit", lambda week: f"week-{week}"),
    "a screening label": with_times("visit", lambda week: f"Week {week}") + "\nP2,Week-2,40,m,80",
    "a footnote": CLEAN + "\nScores by the study nurse\n",
    "the header again": CLEAN.replace("P10,0", f"{HEADER}\nP10,0"),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", "\u00a0\n"),
    "other letter case": CLEAN.replace(HEADER, HEADER.swapcase()).replace("Åse,6,8,f", "åse,6,8,F"),
    "shuffled rows": "\n".join([HEADER, *ROWS[::-2], *ROWS[1::2]]),
    "missed visits": CLEAN + "P2,2,NA,m,80\nP2,6,,m,80\nP10,4,n/a,f,.\nP10,6,#N/A,f,-\n",
    "a repeated row": CLEAN + ROWS[0],
    "a screening visit": CLEAN + "P2,-2,40,m,80",
    "labels": with_times("visit", lambda week: f"Week {week}" if week else "Baseline"),
    "short labels": with_times("timepoint", lambda week: f"W{week:02}"),
    "mixed labels": with_times("visit", lambda week: "Day 14" if week == 2 else f"{week} weeks"),
    "iso dates": dated("%Y-%m-%d"),
    "dates with a time": dated("%Y-%m-%d 09:30:00"),
    "day-first dates": dated("%d.%m.%Y"),
    "month-first dates": dated("%m/%d/%Y"),
    "two-digit years": dated("%d/%m/%y"),
    "named months": dated("%d-%b-%Y"),
    "written dates": dated("%B %d, %Y"),
    "compact dates": dated("%Y%m%d"),
    "spreadsheet day numbers": with_times("date", lambda week: str(44270 + 7 * week)),
}


@pytest.mark.parametrize("form", ["clean", *RESAVED])
def test_a_resaved_file_gives_the_same_cohort(form):
    cohort = read(RESAVED.get(form, CLEAN), covariates=["sex", "TARC"]).cohort
    assert cohort.visits.values.tolist() == VISITS
    assert cohort.baseline.fillna(-1).values.tolist() == [["m", 80], ["f", -1], ["f", 1200.5]]
    assert (cohort.study.scale.name, cohort.study.step, cohort.study.time_unit) == (
        "EASI",
        2,
        "week",
    )


@pytest.mark.parametrize(
    ("text", "message", "answer", "expected"),
    [
        ("id,date,EASI\na,01/02/2024,5\na,01/03/2024,4", "01/02/2024 in row 2", {"dates": "mdy"},
         [["a", 0, 5], ["a", 0.142857143, 4]]),
        ("id;week;score\na;0;1,250\na;1;900", "1,250 in row 2", {"decimal": "point"},
         [["a", 0, 1250], ["a", 1, 900]]),
        ("id,week,EASI\na,0,5\na,0,7\na,1,3", "5, 7 in rows 2, 3", {"repeats": "mean"},
         [["a", 0, 6], ["a", 1, 3]]),
        ("id,week,EASI\na,0,5\na,1,999.0", "999.0 in row 3, outside", {"missing": ["999"]},
         [["a", 0, 5]]),
        ("id,week,pain\na,0,5\na,1,-99\na,2,3", "-99 in row 3, far from", {"missing": ["-99"]},
         [["a", 0, 5], ["a", 2, 3]]),
        ("id,week,EASI\na,0,5\na,1,ill", "ill in row 3, which is not a", {"missing": ["ILL"]},
         [["a", 0, 5]]),
        ("id,week,EASI\na,0,5\n,1,4", "no id in row 3", {"unnamed": "above"},
         [["a", 0, 5], ["a", 1, 4]]),
        ("id,week,EASI,EASI\na,0,5,9", r"EASI, EASI \(2\)", {"score": "EASI"}, [["a", 0, 5]]),
        ("id;week;score\na;0;1.250\na;1;900", "1.250 in row 2", {"decimal": "comma"},
         [["a", 0, 1250], ["a", 1, 900]]),
        ("id,week,test,value\na,0,EASI,5\na,0,POEM,9", "several measures", {"where": ["test=POEM"]},
         [["a", 0, 9]]),
        ("id,visit,EASI\na,Day 0,5\na,Cycle 2 Day 8,9", "Cycle 2", {"at": ["Cycle 2 Day 8=day 29"]},
         [["a", 0, 5], ["a", 29, 9]]),
        ("id,visit,EASI\na,Week 0,5\na,Week 4,3\na,Follow-up week 2,9", "Follow-up",
         {"at": ["follow-up week 2=6"]}, [["a", 0, 5], ["a", 4, 3], ["a", 6, 9]]),
        ("id,IL4,IL13\na,5,9", "IL4, IL13 times", {"score": "IL"}, [["a", 4, 5], ["a", 13, 9]]),
        ("id,week,EASI,POEM\na,0,5,9", "EASI, POEM", {"score": "poem"}, [["a", 0, 9]]),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)  # fmt: skip
def test_an_ambiguous_file_asks_and_then_loads(text, message, answer, expected):
    with pytest.raises(Question, match=message) as asked:
        read(text)
    assert [asked.value.setting] == list(answer)
    assert visits(text, **answer) == expected


def test_an_unknown_score_takes_the_range_that_is_given():
    text = "id,week,itch\na,0,5\na,1,4"
    scale = read(text, range=(1, 7), better="higher").cohort.study.scale
    assert (scale.low, scale.high, scale.best) == (1, 7, 7)


def test_identifiers_stay_as_they_were_written():
    assert read("id,week,EASI\n007,0,5\n7,0,4\nNA,0,3\n1e3,0,1").cohort.patients == [
        "1e3",
        "007",
        "7",
        "NA",
    ]


def test_what_was_left_out_is_told_with_its_rows():
    notes = read("Title\nid,visit,EASI\na,Week 0,5\n\na,Week 2,\na,Unscheduled,3").notes
    assert [str(note) for note in notes] == [
        "Skipped what stands above the header (row 1).",
        "Left out rows with no score (row 5).",
        "Left out visits with no fixed time: Unscheduled (row 6).",
    ]


def test_a_code_within_the_range_is_asked_about_and_may_be_real():
    text = "id,week,SCORAD\na,0,40.5\na,2,99\na,4,12"
    with pytest.raises(Question, match="99 in row 3") as asked:
        read(text)
    assert [len(visits(text, missing=[answer])) for answer in asked.value.choices] == [2, 3]


def test_a_mistyped_year_is_pointed_out():
    rows = [f"{who},2024-01-{day},5" for who in "abc" for day in (10, 17, 24)]
    notes = read("\n".join(["id,date,EASI", *rows, "c,2023-01-31,4"])).notes
    assert str(notes[-1]).startswith("Check the times of c,")


def test_a_missed_baseline_keeps_the_studys_clock():
    assert visits("id,week,EASI\na,0,5\na,2,4\nb,2,3\nb,4,2")[2:] == [["b", 2, 3], ["b", 4, 2]]


def test_a_dated_visit_with_no_score_is_still_the_baseline():
    text = "id,date,EASI\na,2024-01-01,5\na,2024-01-15,4\nb,2024-03-01,\nb,2024-03-15,3"
    assert visits(text)[-1] == ["b", 2, 3]


def test_a_study_with_no_day_0_starts_on_day_1():
    assert visits("id,day,EASI\na,-7,9\na,1,8\na,15,6") == [["a", 1, 8], ["a", 15, 6]]


def test_staggered_starts_each_get_their_own_baseline():
    text = "id,day,EASI\na,10,5\na,24,4\nb,200,3\nb,215,2\nc,400,1\nc,414,1"
    assert [time for _, time, _ in visits(text)] == [0, 14, 0, 15, 0, 14]
    assert read(text).cohort.study.step == 14


def test_a_column_that_changes_is_not_offered_and_gives_only_its_baseline_value():
    text = "id,week,EASI,dose,age\na,0,5,1,30\na,2,4,9,\nb,0,3,,40\nb,2,3,8,40"
    assert read(text).offered == ["age"]
    assert read(text, covariates=["dose"]).cohort.baseline["dose"].fillna(-1).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of data"),
        ("id,week,EASI\n", "no rows of data"),
        ('id,week,EASI\na,0,"5\nb,0,4\n', "quote left open"),
        ("id,week,EASI\na,0,9,5\na,2,8", "more cells than headings in row 2"),
        (bytes(range(256)) * 9, "not a text file"),
        ("id,week,EASI\na,0,5\na,1,4\na,4?,1", "4\\? in row 4, which does not say when"),
        ("id,date,EASI\na,2024-01-05,5\na,2024-02-31,4", "2024-02-31 in row 3, not a date"),
        ("id,week,EASI\na,0,5\na,1,4\na,2,4\na,99999,1", "The limit for this many patients"),
    ],
    ids=range(8),
)
def test_bad_input_gets_a_clear_error(text, message):
    with pytest.raises(InputError, match=message):
        read(text)
