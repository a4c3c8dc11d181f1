import zipfile
from itertools import permutations
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from numerics.data import dataset
from numerics.data.dataset import Layout
from numerics.data.readers.files import read_curves
from theory.core.errors import InputError

DATA = Path(__file__).parents[5] / "shared" / "data"

LABELS = ["boy", "boy", "girl", "girl"]
CURVES = [
    ([1, 1.5, 3], [8.5, 2, 4]),
    ([1, 3], [7.25, 5]),
    ([1, 1.5, 3], [6, -1, 3]),
    ([1, 1.5], [9, 0.5]),
]
WIDE = "label,1,1.5,3\nboy,8.5,2,4\nboy,7.25,,5\ngirl,6,-1,3\ngirl,9,0.5,NA\n"
ROWS = [line.split(",") for line in WIDE.splitlines()]
LONG = "id,label,t,y\n" + "".join(
    f"c{i},{LABELS[i]},{t},{y}\n" for i, curve in enumerate(CURVES) for t, y in zip(*curve, strict=True)
)


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def with_column(text, *cells):
    return "".join(f"{cell},{line}\n" for cell, line in zip(cells, text.splitlines(), strict=True))


def pairs(data):
    cuts = data.curves.offsets[1:-1]
    parts = zip(np.split(data.curves.t, cuts), np.split(data.curves.y, cuts), strict=True)
    return [(t.tolist(), y.tolist()) for t, y in parts]


@pytest.fixture
def read(tmp_path):
    def read(text, *, labelled=True, positions=None, **layout):
        (path := tmp_path / "curves.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_curves(path, Layout(**layout), labelled=labelled, positions=positions)

    return read


HABITS = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "no final line end": str.rstrip,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n") + "  \n,,,\n",
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: each_line(text, lambda x: '"' + x.replace(",", '","') + '"').replace(
        ".", ","
    ),
    "spaces": lambda text: text.replace(",,", ",NA,").replace(",", "  "),
    "spaces around cells": lambda text: text.replace(",", " , "),
    "quotes": lambda text: each_line(text, lambda line: '"' + line.replace(",", '","') + '"'),
    "trailing separator": lambda text: each_line(text, lambda line: line + ","),
    "leading separator": lambda text: each_line(text, lambda line: "," + line),
    "title": lambda text: "Growth study,,,\nExported,2024-05-01\n\n" + text,
    "separator line": lambda text: "sep=,\n" + text,
    "comment mark": lambda text: "# " + text,
    "units": lambda text: text.replace("\n", "\n-,-,[cm],[cm]\n", 1),
    "no-break spaces": lambda text: text.replace("boy", "boy\xa0", 1),
    "typeset minus": lambda text: text.replace("-", "−"),
    "columns reversed": lambda text: each_line(text, lambda line: ",".join(line.split(",")[::-1])),
    "capitals": lambda text: text.replace("label", "Class ").replace(",t,y", ",Time (s),VALUE"),
    "remarks": lambda text: each_line(text, lambda line: line + (",remark" if "label" in line else ",fine")),
}


@pytest.mark.parametrize("variant", HABITS)
@pytest.mark.parametrize("text", [WIDE, LONG], ids=["wide", "long"])
def test_file_variants_give_the_same_curves(read, text, variant):
    data = read(HABITS[variant](text))
    assert pairs(data) == CURVES
    assert data.labels.tolist() == LABELS


@pytest.mark.parametrize(
    "text",
    [
        WIDE.replace("1,1.5,3", "X1,X1.5,X3"),
        WIDE.replace("1,1.5,3", "1 nm,1.5 nm,3 nm"),
        WIDE.replace("1,1.5,3", "t-1,t-1.5,t-3"),
        WIDE.replace("label", "sex"),
        WIDE.replace("label", ""),
        with_column(WIDE, "", 0, 1, 2, 3),
        with_column(WIDE, "age", 31, 45, 27, 50),
        with_column(WIDE.replace("label", "sex"), "X", 1, 2, 3, 4),
        "t,boy,boy,girl,girl\n1,8.5,7.25,6,9\n1.5,2,,-1,0.5\n3,4,5,3,\n",
        "t,boy,boy,girl,girl\nyears,cm,cm,cm,cm\n1,8.5,7.25,6,9\n1.5,2,,-1,0.5\n3,4,5,3,\n",
        LONG.replace("id,label,t,y", "subject,sex,age,height"),
        LONG.replace("c0,boy,1.5", "c0,,1.5"),
        LONG.replace("c0,boy,1,8.5\n", "").replace("c3,girl,1,9\n", "c3,girl,1,9\nc0,boy,1,8.5\nc1,boy,2,\n"),
    ],
)
def test_other_headers_and_orders(read, text):
    data = read(text)
    assert (pairs(data), data.labels.tolist()) == (CURVES, LABELS)


def test_notes_report_everything_skipped_or_inferred(read):
    notes = " ".join(read("A title\n" + with_column(WIDE.replace("label", "sex"), "bmi", 1, 2, 3, 1)).notes)
    assert "above row 2" in notes
    assert "not used: 'bmi'" in notes
    assert "labels are taken from the column 'sex'" in notes
    assert "Skipped row 2" in read(HABITS["units"](LONG)).notes[0]
    assert "row 12" in read(LONG + "c1,boy,2,\n").notes[0]


def test_options_resolve_ambiguous_columns(read):
    text = with_column(WIDE.replace("label", "sex"), "site", "a", "b", "a", "b")
    with pytest.raises(InputError, match=r"'site', 'sex'.*--label"):
        read(text)
    assert read(text, label="Site").labels.tolist() == list("abab")
    text = LONG.replace("id,label,t,y", "who,kind,when,what")
    with pytest.raises(InputError, match="--id, --t, --y"):
        read(text)
    assert pairs(read(text, id="who", t="when", y="what")) == CURVES
    assert pairs(read(LONG.split("\n", 1)[1], id="1", label="2", t="3", y="4")) == CURVES
    with pytest.raises(InputError, match="Did you mean 'when'"):
        read(text, id="who", t="wehn", y="what")
    with pytest.raises(InputError, match="--sheet does not apply"):
        read(WIDE, sheet="data")


def test_the_ucr_layout(read):
    text = "  -1.0000000e+00   5.0e-01   1.5e+00  2\n   1.0000000e+00   2.5e-01   NaN  4\n"
    data = read(text)
    assert (pairs(data), data.labels.tolist()) == ([([1, 2, 3], [0.5, 1.5, 2]), ([1, 3], [0.25, 4])], ["-1", "1"])
    assert read(text, labelled=False, positions=3).labels.tolist() == ["-1", "1"]
    bare = read("0.5 1.5 2\n3 2 1\n", labelled=False, positions=3)
    assert (bare.labels, pairs(bare)[0]) == (None, ([1, 2, 3], [0.5, 1.5, 2]))
    with pytest.raises(InputError, match="training curves had 7"):
        read(text, labelled=False, positions=7)


def test_a_first_curve_is_never_taken_for_a_header_or_a_title(read):
    assert len(read("boy,1,2,3\ngirl,2,3,4\nboy,4,5,6\ngirl,1,1,1\n").curves) == 4
    assert len(read("boy,,,3\ngirl,2,3,4\nboy,4,5,6\ngirl,1,1,1\n").curves) == 4


def test_a_header_of_numbers_alone_is_never_taken_for_a_curve(read):
    text = "0,1,2,3,4,5\n" + "0,3,1,4,1,5\n1,9,2,6,5,3\n" * 2
    with pytest.raises(InputError, match=r"row 1: .*--header or --no-header"):
        read(text)
    assert read(text, header=True, label="0").labels.tolist() == list("0101")
    assert len(read(text, header=False).curves) == 5


def test_labels_in_the_last_column_never_shift_the_values(read):
    text = "0.5,1.5,2.5,1\n0.25,7,3,0\n0.1,7,4,1\n0.3,8,5,0\n"
    for data in (read(text), read(text, positions=3), read(text[:14], labelled=False, positions=3)):
        assert (data.labels[0], pairs(data)[0]) == ("1", ([1, 2, 3], [0.5, 1.5, 2.5]))
    with pytest.raises(InputError, match="4 values in each row, where the training curves had 3"):
        read("0.5,1.5,2.5,3.5\n", labelled=False, positions=3)


@pytest.mark.parametrize(
    "row", ["1,234.5;-2,000;0.25", "1.234,5;-2.000;0,25", "1\xa0234,5;-2\xa0000;0,25", "1'234.5;-2'000;0.25"]
)
def test_unambiguous_thousands_separators(read, row):
    assert pairs(read(f"label;1;2;3\na;{row}\n")) == [([1, 2, 3], [1234.5, -2000, 0.25])]


def test_white_space_in_labels_is_normalized(read):
    assert read("label,1,2\nlow fat,1,2\nlow\xa0fat,3,4\n").labels.tolist() == ["low fat"] * 2


def test_curves_without_labels(read):
    assert pairs(read(each_line(WIDE, lambda line: line.split(",", 1)[1]), labelled=False)) == CURVES
    assert pairs(read("m/z,intensity\n2,5\n1,4\n", labelled=False)) == [([1, 2], [4, 5])]
    with pytest.raises(InputError, match="--header or --no-header"):
        read("3,1,2\n4,5,6\n", labelled=False)
    assert pairs(read("3,1,2\n4,5,6\n", labelled=False, header=True)) == [([1, 2, 3], [5, 6, 4])]


def test_result_is_independent_of_long_row_order(read):
    rows = ["a,2,7", "a,-1,5", "b,0,1", "a,2,6", "b,-3,2"]
    for order in permutations(rows[1:]):
        data = read("\n".join(["id,t,y", rows[0], *order]), labelled=False)
        assert pairs(data) == [([-1, 2, 2], [5, 6, 7]), ([-3, 0], [2, 1])]


def test_repeated_points_and_names_that_look_like_numbers(read):
    assert pairs(read("label,1,1,2\na,3,4,5\n")) == [([1, 1, 2], [3, 4, 5])]
    data = read("id,label,t,y\n007,1,0,1\n7,1.0,0,2\n1.1,é,0,3\n1.10,e\u0301,0,4\n")
    assert (data.ids, data.labels.tolist()) == (["007", "7", "1.1", "1.10"], ["1", "1", "é", "é"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WIDE.replace("girl", "boy"), "only one class, 'boy'"),
        (WIDE + "other,1,2,3\n", "row 6: the class 'other' has only one curve"),
        (WIDE + "Boy,1,2,3\n", "row 6: the label 'Boy' looks like another spelling of 'boy'"),
        (WIDE + "Total,1,2,3\n", "row 6, column 'label': 'Total' is a summary"),
        (WIDE + ",1,2,3\n", "row 6: the label is missing"),
        (LONG.replace(",1.5,", ",2020-05-10,"), "row 3, column 't': '2020-05-10' is a date"),
        (WIDE.replace("7.25", "high"), "row 3, column '1': 'high' is text"),
        (WIDE.replace("\n", "\n\n").replace("7.25", "True"), "row 5, column '1': 'True' is text"),
        (WIDE.replace("7.25", '"1,007"'), "row 3, column '1': .*thousands"),
        (WIDE.replace("8.5,2,4", "n.d.,n.d.,n.d."), "row 2, column '1': 'n.d.' is text"),
        (WIDE.replace("-1", "-inf"), "row 4, column '1.5': the value is infinite"),
        (WIDE.replace("-1", "1e999"), "row 4, column '1.5': the value is infinite"),
        (WIDE.replace("-1", "1e200"), "row 4, column '1.5': .*past the limit"),
        (WIDE.replace("7.25,,5", ",,"), "row 3: the curve is empty"),
        (WIDE + "NA,NA,NA,NA\n", "row 6: the curve is empty"),
        (WIDE.replace("7.25,,5", "7.25,5"), r"row 3: 3 cell\(s\), but row 1 has 4"),
        (WIDE.replace("7.25", "7,25"), r"row 3: 5 cell\(s\)"),
        (WIDE + "boy,1,2,3\n" * 200 + "boy,1,2\n", r"row 206: 3 cell\(s\)"),
        (WIDE + "boy,1,2,3\n" * 200 + "boy,1,2,3,4\n", r"row 206: 5 cell\(s\)"),
        (WIDE.replace("1.5,3", "about 1.5,3"), "row 1, column 3: 'about 1.5' does not give a point"),
        (with_column(WIDE, "", 0.5, 1.5, 2.5, 3.5), "row 1, column 1: '' does not give a point"),
        ("label;1;2\na;1,234;2,500\nb;3,125;4,000\n", "decimals or thousands"),
        (LONG.replace("c1,boy,3", "c1,girl,3"), "row 6, column 'label': curve c1 has the label 'girl' here"),
        (LONG.replace("c1,boy,3", "c1,boy,"), "row 6, column 't': the number is missing"),
        (LONG.replace("c1,boy,3", ",boy,3"), "row 6, column 'id': the curve's id is missing"),
        (LONG + "c9,boy,1,\n", r"row 12 \(curve c9\): the curve is empty"),
        (WIDE.replace("girl", "fillé").encode("latin-1"), "row 4: not UTF-8"),
        ("label,1,2\n", "no rows of data"),
        ("", "the file is empty"),
    ],
)
def test_bad_input_names_the_file_the_row_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=r"curves\.csv.*" + message):
        read(text).get_training_labels()


@given(st.lists(st.lists(st.sampled_from(["", "1", "2.5", "a", "label", "id", "t", "y", '"', "NA", " "]), max_size=5)))
def test_any_table_gives_curves_or_a_message(tmp_path_factory, rows):
    (path := tmp_path_factory.mktemp("any") / "any.csv").write_text("\n".join(map(",".join, rows)))
    for labelled in (True, False):
        try:
            outcome = np.isfinite(read_curves(path, labelled=labelled).curves.y).all()
        except InputError as error:
            outcome = str(error).startswith(str(path))
        assert outcome


def workbook(path, **tables):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in tables.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([float(cell) if cell[-1:].isdigit() else cell or None for cell in row])
    book.save(path)
    return path


def test_workbooks(tmp_path):
    shifted = [[], *(["", *row] for row in ROWS)]
    assert pairs(read_curves(workbook(tmp_path / "a.XLSX", notes=[["About"]], data=shifted))) == CURVES
    path = workbook(tmp_path / "b.xlsx", first=ROWS[:3], second=ROWS)
    with pytest.raises(InputError, match=r"first, second.*--sheet"):
        read_curves(path)
    assert pairs(read_curves(path, Layout(sheet="second"))) == CURVES
    with pytest.raises(InputError, match=r"row 6, column '1': '#DIV/0!' is text"):
        read_curves(workbook(path, data=[*ROWS, ["boy", "#DIV/0!", "1", "2"]]))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("other", "")
    with pytest.raises(InputError, match="not a readable"):
        read_curves(path)


def test_directory_per_class(tmp_path):
    for i, (label, curve) in enumerate(zip(LABELS, CURVES, strict=True)):
        (tmp_path / label).mkdir(exist_ok=True)
        rows = "".join(f"{t},{y}\n" for t, y in zip(*curve, strict=True))
        (tmp_path / label / f"{i}.csv").write_text("M/Z,Intensity\n" * (i % 2) + rows)
    (tmp_path / "boy" / ".DS_Store").write_bytes(b"\0")
    (tmp_path / "boy" / "plot.png").write_bytes(b"\0")
    data = read_curves(tmp_path)
    assert (pairs(data), data.labels.tolist(), data.ids[0]) == (CURVES, LABELS, "boy/0.csv")
    assert data.notes == ("1 file(s) not read: boy/plot.png.",)
    assert pairs(read_curves(tmp_path / "girl", labelled=False)) == CURVES[2:]
    (tmp_path / "girl" / "9.csv").write_text("1,2\n2,oops\n3,4\n")
    with pytest.raises(InputError, match=r"9\.csv, row 2, column 2: 'oops' is text"):
        read_curves(tmp_path)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(dataset, "MAX_FILE_BYTES"), (dataset, "MAX_CELLS"), (dataset, "MAX_CURVES"), (dataset, "MAX_POINTS")],
)
@pytest.mark.parametrize("text", [WIDE, LONG], ids=["wide", "long"])
def test_limits(read, monkeypatch, module, limit, text):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match="limit of 2"):
        read(text)


@pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not distributed with the project")
@pytest.mark.parametrize(
    ("name", "values", "classes"),
    [
        ("ovarian_200_500.csv", 253 * 880, {"cancer": 162, "control": 91}),
        ("tecator.csv", 215 * 100, {"high_fat": 77, "low_fat": 138}),
        ("growth.csv", 93 * 31, {"boy": 39, "girl": 54}),
        ("bone_long.csv", 1003, {"female": 230, "male": 193}),
        ("dti_rcst.csv", 142 * 55 - 302, {"control": 42, "ms": 100}),
        ("ECG200_TRAIN.txt", 100 * 96, {"-1": 31, "1": 69}),
    ],
)
def test_public_data_sets(name, values, classes):
    data = read_curves(DATA / name)
    assert len(data.curves.y) == values
    assert dict(zip(*np.unique(data.get_training_labels(), return_counts=True), strict=True)) == classes


def test_a_column_may_be_given_as_an_integer():
    assert Layout(y=4, label=np.int64(2)) == Layout(y="4", label="2")


def test_units_below_points_that_have_a_prefix(tmp_path):
    (path := tmp_path / "a.csv").write_text("Spectra\nX850,X852,X854,label\n-,-,-,\n1,2,3,a\n4,5,6,b\n")
    data = read_curves(path)
    assert (data.labels.tolist(), data.curves.common_grid.tolist()) == (["a", "b"], [850, 852, 854])
    assert data.curves.y.tolist() == [1, 2, 3, 4, 5, 6]
