"""A layout or a role is inferred only where one interpretation fits, and an option decides the other cases."""

import numpy as np
import pytest

from numerics.data.dataset import Layout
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
SAMPLE_NAMES = ",".join(f"s{number}" for number in range(1, 13))
SHUFFLED = [31, 7, 52, 18, 44, 3, 60, 25, 39, 11, 48, 57]

UNAMBIGUOUS = {
    "row number, label last": format_wide(None, lambda i, values: [i, *values, LABELS[i]]),
    "row number, label second": format_wide(None, lambda i, values: [i + 1, LABELS[i], *values]),
    "text id without a header": format_wide(None, lambda i, values: [f"s{i}", LABELS[i], *values]),
    "constant covariate named like t": format_long(
        "id,label,age,scan,y", lambda i, t, y: [i, LABELS[i], SHUFFLED[i], t, y]
    ),
    "constant covariate named like y": format_long(
        "id,label,time,response,height", lambda i, t, y: [i, LABELS[i], t, SHUFFLED[i], y]
    ),
    "values named x": format_long("id,label,hour,x"),
    "points named x": format_long("id,label,x,y"),
    "only the values are named": format_long("id,label,scan,value"),
    "exact names beside another measurement": format_long("id,label,t,y,z", lambda i, t, y: [i, LABELS[i], t, y, -y]),
    "row number beside long rows": format_long(
        "X,id,label,time,value", lambda i, t, y: [6 * i + t, i, LABELS[i], t, y]
    ),
    "label that is a role's name": format_columns("t," + ",".join(LABELS)),
    "unnamed points before repeated labels": format_columns("shift," + ",".join(LABELS)),
    "points in the last column": format_rows(
        ([*row, t + 1] for t, row in enumerate(VALUES.T.tolist())), ",".join(LABELS) + ",t"
    ),
    "remarks beside curves in columns": format_rows(
        ([t + 1, *row, "fine"] for t, row in enumerate(VALUES.T.tolist())), f"t,{','.join(LABELS)},remark"
    ),
    "covariate named like t beside points": format_wide(
        "age,label,f1,f2,f3,f4,f5,f6", lambda i, values: [SHUFFLED[i], LABELS[i], *values]
    ),
}


@pytest.mark.parametrize("case", UNAMBIGUOUS)
def test_only_fitting_interpretation_is_inferred(read_text, case):
    data = read_text(UNAMBIGUOUS[case])
    assert list_pairs(data) == list_expected_pairs()
    assert data.labels.tolist() == LABELS


AMBIGUOUS = {
    "shuffled index": (format_wide(None, lambda i, v: [SHUFFLED[i], *v, LABELS[i]]), "--id 1", {"id": 1}),
    "id after the label": (format_wide(None, lambda i, v: [LABELS[i], 100 + i, *v]), "--id 2", {"id": 2}),
    "integer codes at both ends": (
        format_wide(None, lambda i, v: [i // 6, *v, i % 3]),
        "1, 8; name it with --label",
        {"label": 1, "id": 8},
    ),
    "long rows without a header": (
        format_long(None, lambda i, t, y: [i, i // 6, t, y]),
        "--id, --t and --y",
        {"id": 1, "label": 2, "t": 3, "y": 4},
    ),
    "two columns could be t": (
        format_long("id,label,time,scan,y", lambda i, t, y: [i, LABELS[i], t, 10 * t, y]),
        "'time', 'scan'.* --t$",
        {"t": "time"},
    ),
    "two columns could be y": (
        format_long("id,label,t,value,weight", lambda i, t, y: [i, LABELS[i], t, y, -y]),
        "'value', 'weight'.* --y$",
        {"y": "value"},
    ),
    "neither t nor y is named": (format_long("id,label,scan,x"), "--t and --y", {"t": "scan"}),
    "values are named like t": (format_long("id,label,trial,time"), "'trial' is ordered", {"t": "trial", "y": "time"}),
    "t is constant": (
        format_long("id,label,t,scan,y", lambda i, t, y: [i, LABELS[i], i % 2, t, y]),
        "'t' is constant.*--t",
        {"t": "scan"},
    ),
    "channels in columns": (
        format_long("id,label,t,y1,y2", lambda i, t, y: [i, LABELS[i], t, y, -y]),
        "Multichannel.*--t and --y",
        {"y": "y1"},
    ),
    "id numbers the rows": (
        format_long("id,subject,label,t,y", lambda i, t, y: [6 * i + t, i, LABELS[i], t, y]),
        "'id', 'subject'; name it with --id",
        {"id": "subject"},
    ),
    "unused column of subjects": (
        format_wide(f"label,mouse,{POINTS}", lambda i, v: [LABELS[i], f"m{i // 2}", *v]),
        "'mouse' may name subjects.*--id",
        {"id": "mouse"},
    ),
    "label column under a default name": (
        format_wide("V0,V1,V2,V3,V4,V5,V6", lambda i, v: [i // 6, *v]),
        "'V0' holds integers.*--label",
        {"label": "V0"},
    ),
    "row number under a default name": (
        format_wide("V0,V1,V2,V3,V4,V5,V6,label", lambda i, v: [i, *v, LABELS[i]]),
        "'V0' holds integers.*--id",
        {"id": "V0"},
    ),
    "channels in rows": (
        format_wide(f"id,label,side,{POINTS}", lambda i, v: [i // 2, LABELS[i], "LR"[i % 2], *v]),
        "repeats by the column 'side'.*--repeats split",
        {"repeats": "split"},
    ),
    "class named like its column": (format_wide(f"a,{POINTS}"), "--header or --no-header", {"header": True}),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_ambiguous_file_names_the_option_that_decides_it(read_text, case):
    text, message, options = AMBIGUOUS[case]
    with pytest.raises(InputError, match=message):
        read_text(text)
    assert list_pairs(read_text(text, **options)) == list_expected_pairs()


def test_option_none_keeps_an_integer_column_as_values(read_text):
    data = read_text(format_wide(None, lambda i, values: [i, *values, LABELS[i]]), id="none")
    assert list_pairs(data)[3][1] == [3, *VALUES[3]]


def test_integer_values_are_not_taken_for_labels(read_text):
    counts = np.random.default_rng(1).poisson(20, size=(40, 6))
    for rows in ([[i % 2, *row] for i, row in enumerate(counts)], [[*row, i % 2] for i, row in enumerate(counts)]):
        assert read_text(format_rows(rows)).curves.y.tolist() == counts.ravel().tolist()


@pytest.mark.parametrize("first_name", ["shift", "", "x"])
def test_unlabelled_curves_in_columns_need_a_name_of_t_or_an_option(read_text, first_name):
    text = format_columns(f"{first_name},{SAMPLE_NAMES}")
    with pytest.raises(InputError, match="--layout columns"):
        read_text(text, labelled=False)
    for data in (
        read_text(text, labelled=False, kind="columns"),
        read_text(format_columns(f"month,{SAMPLE_NAMES}"), labelled=False),
    ):
        assert list_pairs(data) == list_expected_pairs()
        assert data.labels is None
        assert data.ids[:2] == ["s1", "s2"]
    assert len(read_text(text, labelled=False, kind="wide", id=1)) == 6


@pytest.mark.parametrize("header", [f",{POINTS}", ",X1,X2,X3,X4,X5,X6", f"id,{POINTS}"])
def test_unlabelled_rows_with_an_index_stay_rows(read_text, header):
    data = read_text(format_wide(header, lambda i, values: [i + 1, *values]), labelled=False)
    assert list_pairs(data) == list_expected_pairs()


@pytest.mark.parametrize("ids", [["m1", "m2"], [1, 2]])
def test_unlabelled_curves_with_an_unknown_id_column_are_not_merged(read_text, ids):
    rows = [[t + index / 2, name, y] for index, name in enumerate(ids) for t, y in enumerate(VALUES[index])]
    with pytest.raises(InputError, match="mouse"):
        read_text(format_rows(rows, "t,mouse,y"), labelled=False)
    assert len(read_text(format_rows(rows, "t,mouse,y"), labelled=False, id="mouse")) == 2


REPEATS = {
    "visits in sequence": (format_long("id,label,t,y", lambda i, t, y: [i // 2, LABELS[i], t, y]), "start again"),
    "visits with a key": (
        format_long("id,label,visit,t,y", lambda i, t, y: [i // 2, LABELS[i], i % 2, t, y]),
        "repeat by the column 'visit'",
    ),
    "composite key": (
        format_long("id,label,side,scan,t,y", lambda i, t, y: [i // 6, LABELS[i], "LR"[i % 2], i % 3, t, y]),
        "repeat by the column 'side', 'scan'",
    ),
}


@pytest.mark.parametrize("case", REPEATS)
def test_repeated_points_are_split_or_pooled_only_on_request(read_text, case):
    text, message = REPEATS[case]
    with pytest.raises(InputError, match=f"{message}.*--repeats split.*--repeats pool"):
        read_text(text)
    split = read_text(text, repeats="split")
    assert list_pairs(split) == list_expected_pairs()
    assert split.labels.tolist() == LABELS
    assert len(read_text(text, repeats="pool")) == len(set(split.ids)) < 12


def test_channels_at_different_points_are_not_merged(read_text):
    text = format_long("id,label,lead,t,y", lambda i, t, y: [i // 2, LABELS[i], i % 2, t + i / 20, y])
    with pytest.raises(InputError, match="'lead'"):
        read_text(text)


def test_visits_at_different_points_are_not_merged(read_text):
    text = format_long("id,label,t,y", lambda i, t, y: [i // 2, LABELS[i], t + i / 20, y])
    with pytest.raises(InputError, match=r"row 8: .*start again"):
        read_text(text)
    assert read_text(text, repeats="split").curves.y.tolist() == VALUES.ravel().tolist()


def test_misplaced_row_is_not_a_second_visit(read_text):
    header, *lines = format_long("id,label,t,y").splitlines()
    lines.append(lines.pop(2))
    assert list_pairs(read_text("\n".join([header, *lines]))) == list_expected_pairs()


def test_channels_side_by_side_are_not_merged(read_text):
    with pytest.raises(InputError, match="channels"):
        read_text(format_wide("label,1,2,3,1,2,3"))
    with pytest.raises(InputError, match="multichannel"):
        read_text(format_wide("label,left1,left2,left3,right1,right2,right3"))


def test_adjacent_and_shuffled_replicates_are_pooled_with_a_note(read_text):
    rows = [[0, t // 2, y] for t, y in enumerate(VALUES.ravel())]
    for order in (range(len(rows)), np.random.default_rng(2).permutation(len(rows))):
        data = read_text(format_rows((rows[index] for index in order), "id,t,y"), labelled=False)
        assert len(data) == 1
        assert "36 row(s) repeat a point" in data.notes[0]
    with pytest.raises(InputError, match="cannot tell which rows"):
        read_text(format_rows(rows, "id,t,y"), labelled=False, repeats="split")


def test_schema_gives_the_role_of_every_column():
    schema = read_curves(FILES / "constant_covariate.csv").schema
    assert schema.layout == "long"
    assert schema.columns == {"id": "'id'", "label": "'label'", "t": "'month'", "y": "'y'", "unused": "'age'"}
    assert read_curves(FILES / "row_index.csv").schema.columns == {"id": "1", "label": "14", "y": "2 to 13"}


def test_reference_files_give_the_clean_curves():
    expected = list_pairs(read_curves(FILES / "clean.csv"))
    assert list_pairs(read_curves(FILES / "constant_covariate.csv")) == expected
    assert sorted(list_pairs(read_curves(FILES / "repeated_header.csv"))) == sorted(expected)
    visits = read_curves(FILES / "repeated_visits.csv", Layout(repeats="split"))
    assert list_pairs(visits) == expected
    assert len(set(visits.ids)) == 20
    assert read_curves(FILES / "x_is_value.csv").curves.common_grid.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("name", "message"), [("repeated_visits.csv", "row 14: .*--repeats"), ("two_channels.csv", "'channel'.*--repeats")]
)
def test_ambiguous_reference_files_are_rejected(name, message):
    with pytest.raises(InputError, match=message):
        read_curves(FILES / name)
