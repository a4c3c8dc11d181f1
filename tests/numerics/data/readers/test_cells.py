"""Labels and ids stay text, and no cell is dropped, shifted or parsed twice."""

import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pytest

from numerics.data.readers.files import read_curves
from tests.curve_files import (
    FILES,
    LABELS,
    VALUES,
    format_columns,
    format_long,
    format_rows,
    format_wide,
    list_expected_pairs,
    list_pairs,
)
from theory.core.errors import InputError

POINTS = "1,2,3,4,5,6"

LABEL_LAYOUTS = {
    "named": lambda names: format_wide(f"label,{POINTS}", lambda i, values: [names[i // 6], *values]),
    "inferred": lambda names: format_wide(f"dose,{POINTS}", lambda i, values: [names[i // 6], *values]),
    "first": lambda names: format_wide(None, lambda i, values: [names[i // 6], *values]),
    "last": lambda names: format_wide(None, lambda i, values: [*values, names[i // 6]]),
    "after an index": lambda names: format_wide(None, lambda i, values: [i, names[i // 6], *values]),
    "long": lambda names: format_long("id,dose,t,y", lambda i, t, y: [i, names[i // 6], t, y]),
    "columns": lambda names: format_columns("t," + ",".join(names[i // 6] for i in range(12))),
}


@pytest.mark.parametrize("layout", LABEL_LAYOUTS)
@pytest.mark.parametrize(
    "names", [("FALSE", "TRUE"), ("01", "1"), ("1.1", "1.10"), ("1", '"1,000"'), ("1", "1.000"), ("+1", "1e0")]
)
def test_labels_keep_their_spelling(read_text, layout, names):
    data = read_text(LABEL_LAYOUTS[layout](names), label=2 if layout in ("after an index", "long") else None)
    assert data.labels.tolist() == [names[index // 6].strip('"') for index in range(12)]
    assert list_pairs(data) == list_expected_pairs()


def test_spellings_beyond_one_decimal_are_merged_with_a_note(read_text):
    assert read_text("label,1,2\n1,3,4\n1.0,5,6\n").notes == ()
    data = read_text("label,1,2\n1,3,4\n1.00e+00,5,6\n")
    assert data.labels.tolist() == ["1", "1"]
    assert "'1', '1.00e+00' are read as one" in data.notes[0]


def test_ids_keep_their_spelling(read_text):
    ids = ["007", "7", "7.0", "1e3", "1.10", "TRUE", "12345678901234567890", "8", "9", "10", "11", "12"]
    for name in ("id", "code"):
        assert read_text(format_wide(f"{name},label,{POINTS}", lambda i, v: [ids[i], LABELS[i], *v]), id=1).ids == ids
    with pytest.raises(InputError, match=r"'7' and '7\.0' may be one curve"):
        read_text(format_long("id,label,t,y", lambda i, t, y: [ids[i], LABELS[i], t, y]))


def test_dose_labels_are_three_classes():
    assert set(read_curves(FILES / "dose_labels.csv").labels) == {"1", "10", "1,000"}


@pytest.mark.parametrize("prefix", ["", "\ufeff"])
@pytest.mark.parametrize("text", [format_wide(f"label,{POINTS}"), format_long("id,label,t,y")], ids=["wide", "long"])
def test_repeated_header_is_skipped_with_a_note(read_text, text, prefix):
    lines = text.splitlines(keepends=True)
    data = read_text("".join([*lines[:7], prefix + lines[0], *lines[7:]]))
    assert list_pairs(data) == list_expected_pairs()
    assert "repetition(s) of the header, the first in row 8" in data.notes[0]


def test_second_header_with_other_points_is_rejected(read_text):
    with pytest.raises(InputError, match=r"row 14, column 'label': 'label' is also the column's name"):
        read_text(format_wide(f"label,{POINTS}") + format_wide("label,2,4,6,8,10,12"))


def test_carriage_returns_do_not_shift_a_leading_empty_cell():
    assert list_pairs(read_curves(FILES / "carriage_returns.csv", labelled=False))[0] == ([2, 3, 4], [2.5, 3.5, 4.5])


@pytest.mark.parametrize("padding", ["NaN", ""])
@pytest.mark.parametrize("has_labels", [True, False])
def test_padding_column_does_not_shift_the_values(read_text, padding, has_labels):
    text = format_wide(None, lambda i, values: [*[i // 6] * has_labels, *values, padding])
    data = read_text(text, labelled=False, positions=7)
    assert list_pairs(data) == list_expected_pairs()
    assert (data.labels is not None) == has_labels


def test_leading_column_of_missing_values_keeps_its_point(read_text):
    data = read_text(format_wide(None, lambda i, values: ["NaN", *values]), labelled=False, positions=7)
    assert list_pairs(data) == list_expected_pairs(range(2, 8))


def test_label_does_not_replace_a_missing_column(read_text):
    with pytest.raises(InputError, match="6 values in each row, where the training curves had 7"):
        read_text(format_wide(None, lambda i, values: [i // 6, *values]), labelled=False, positions=7)
    with pytest.raises(InputError, match="--label 1 or --label none"):
        read_text(format_wide(None, lambda i, values: [1, *values, ""]), labelled=False, positions=7)


def test_stray_quotes_do_not_swallow_rows(read_text):
    def build_row(remarks):
        return lambda i, values: [LABELS[i], *values, remarks.get(i, "fine")]

    with pytest.raises(InputError, match=r"row 4: .*quote left open"):
        read_text(format_wide(f"label,{POINTS},remark", build_row({2: '"', 4: '"'})))
    data = read_text(
        '"A title\non two lines"\n' + format_wide(f"label,{POINTS},remark", build_row({2: '"two\nlines"'}))
    )
    assert list_pairs(data) == list_expected_pairs()


DAYS = [19752, 19753, 19754, 19755, 19756, 19757]  # from 2024-01-30
DATES = np.array(DAYS, dtype="datetime64[D]").astype(datetime)


@pytest.mark.parametrize(
    "date_format",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%y", "%B %d %Y"),
        *("%Y-%m-%dT01:00:00+01:00", "%d/%m/%Y 00:00"),
    ],
)
def test_unambiguous_dates_become_days(read_text, date_format):
    dates = [date.strftime(date_format) for date in DATES]
    for text in (
        format_wide(",".join(["label", *dates])),
        format_long("id,label,visited,y", lambda i, t, y: [i, LABELS[i], dates[t - 1], y]),
        format_columns("date," + ",".join(LABELS), dates),
    ):
        data = read_text(text)
        assert list_pairs(data) == list_expected_pairs(DAYS)
        assert data.schema.has_dates


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([f"0{day}/02/2024" for day in range(1, 7)], "order of day and month in dates such as '01/02/2024'"),
        (["29.01", "30.01", "31.01", "01.02", "02.02", "03.02"], "dates without a year"),
        (["29.1", "30.1", "31.1", "1.2", "2.2", "3.2"], "dates without a year"),
        (["01.29", "01.30", "01.31", "02.01", "02.02", "02.03"], "dates without a year"),
        (["29/01", "30/01", "31/01", "01/02", "02/02", "03/02"], "dates or times, but they are incomplete"),
        (["29-Jan", "30-Jan", "31-Jan", "1-Feb", "2-Feb", "3-Feb"], "dates or times, but they are incomplete"),
        ([f"0{hour}:30" for hour in range(6)], "dates or times, but they are incomplete"),
        ([f"2023-02-{day}" for day in range(25, 31)], "invalid"),
    ],
)
def test_ambiguous_dates_are_named_as_the_cause(read_text, points, message):
    for text in (
        format_wide(",".join(["label", *points])),
        format_long("id,label,t,y", lambda i, t, y: [i, LABELS[i], points[t - 1], y]),
    ):
        with pytest.raises(InputError, match=message):
            read_text(text)


@pytest.mark.parametrize("separator", ["", ".", "-"])
def test_months_across_a_new_year_become_days(read_text, separator):
    months = np.arange("2023-10", "2024-04", dtype="datetime64[M]")
    data = read_text(format_wide(",".join(["label", *(str(month).replace("-", separator) for month in months)])))
    assert list_pairs(data) == list_expected_pairs(months.astype("datetime64[D]").astype(int).tolist())


def test_decimals_that_resemble_dates_stay_numbers(read_text):
    with pytest.raises(InputError, match=r"row 1: .*dates.*--decimal"):
        read_curves(FILES / "day_month.csv")
    assert read_text((FILES / "day_month.csv").read_bytes(), decimal=".").curves.t[0] == 1.02
    points = [1.1, 1.2, 1.5, 2.1, 2.5, 3.1]
    assert list_pairs(read_text(format_wide(format_rows([["label", *points]]).strip()))) == list_expected_pairs(points)


def write_workbook(path, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)
    return path


def replace_in_worksheet(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>").replace(old, new))


def test_numeric_workbook_cells_are_not_parsed_again(tmp_path):
    assert list_pairs(read_curves(FILES / "mixed_decimals.xlsx"))[0][1] == [1.234, 1234.5, 3.5, 2.5]
    path = write_workbook(tmp_path / "a.xlsx", [["label", 1.125, 2.125], ["a", "1.234,5", "2,5"]])
    assert list_pairs(read_curves(path)) == [([1.125, 2.125], [1234.5, 2.5])]


def test_workbook_dates_and_truth_values(tmp_path):
    rows = [["sick", *DATES], *([index >= 6, *values] for index, values in enumerate(VALUES.tolist()))]
    data = read_curves(write_workbook(tmp_path / "a.xlsx", rows))
    assert list_pairs(data) == list_expected_pairs(DAYS)
    assert data.labels.tolist() == ["FALSE"] * 6 + ["TRUE"] * 6


def test_workbook_value_beyond_the_header_is_rejected(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", [["label", 1, 2], ["a", 0.5, 1.5], ["b", None, 2.5, 3]])
    with pytest.raises(InputError, match="column 4: '' does not give a point"):
        read_curves(path)


def test_formulas_need_stored_values(tmp_path):
    with pytest.raises(InputError, match=r"cell D2: 6 formula\(s\) have no stored value"):
        read_curves(FILES / "uncalculated.xlsx")

    def read_with_stored_value(old, new):
        path = write_workbook(tmp_path / "a.xlsx", [["label", 1, 2, 3], ["a", 1.5, "=B2*2", 4]])
        replace_in_worksheet(path, old, new)
        return list_pairs(read_curves(path))

    assert read_with_stored_value(b"<v></v>", b"<v>3</v>") == [([1, 2, 3], [1.5, 3, 4])]
    assert read_with_stored_value(b'<c r="C2">', b'<c r="C2" t="str">') == [([1, 3], [1.5, 4])]
    with pytest.raises(InputError, match="cell C2"):  # the placeholder of XlsxWriter
        read_with_stored_value(b"<v></v>", b"<v>0</v>")
