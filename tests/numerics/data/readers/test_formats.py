"""R's tables, the formats of the time series archives, encodings, and the limits."""

import gzip
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from numerics.data import dataset
from numerics.data.dataset import Layout
from numerics.data.readers import archive
from numerics.data.readers.files import read_curves
from tests.curve_files import FILES, LABELS, format_long, format_rows, format_wide, list_expected_pairs, list_pairs
from theory.core.errors import InputError

R_HEADER = ['"label"', *(f'"X{t}"' for t in range(1, 7))]


@pytest.mark.parametrize("delimiter", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("quote", ['"', ""])
@pytest.mark.parametrize("row_name", ["{}", "mouse_{}"])
def test_r_tables_with_row_names(read_text, delimiter, quote, row_name):
    names = [row_name.format(index + 1) for index in range(12)]
    wide = format_wide(delimiter.join(R_HEADER), lambda i, v: [f'"{names[i]}"', f'"{LABELS[i]}"', *v], delimiter)
    long = format_long(
        delimiter.join(['"id"', '"label"', '"time"', '"value"']),
        lambda i, t, y: [f'"{row_name.format(6 * i + t)}"', i, f'"{LABELS[i]}"', t, y],
        delimiter,
    )
    for text in (wide, long):
        data = read_text(text.replace('"', quote))
        assert list_pairs(data) == list_expected_pairs()
        assert data.labels.tolist() == LABELS
    assert read_text(wide).ids == names


def test_r_table_with_decimal_commas_and_delimiters_in_labels(read_text):
    text = format_wide(" ".join(R_HEADER), lambda i, values: [f'"{i + 1}"', f'"{LABELS[i]}; 1"', *values], " ")
    data = read_text(text.replace(".", ","))
    assert list_pairs(data) == list_expected_pairs()
    assert data.labels[0] == "a; 1"


def test_header_that_lacks_its_last_name_is_not_taken_for_row_names(read_text):
    with pytest.raises(InputError, match=r"row 2: 7 cell\(s\), but row 1 has 6"):
        read_text(format_wide("id,1,2,3,4,5", lambda i, values: [f"s{i}", *values]), labelled=False)


@pytest.mark.parametrize(
    ("name", "shape", "first_curve", "classes"),
    [
        ("r_write_table.txt", (8, 3), [0.01, 0.3, 1], {"a", "b"}),
        ("toy.ts", (8, 4), [-0.86, 1.13, -0.61, 1.04], {"1", "2"}),
        ("toy.arff", (6, 10), [1.0, 0.9, 0.9, 0.5, 1.4, 1.2, 0.9, 1.2, 1.1, 0.9], {"1", "2"}),
    ],
)
def test_reference_files(name, shape, first_curve, classes):
    data = read_curves(FILES / name)
    assert len(data) == shape[0]
    assert data.curves.common_grid.tolist() == list(range(1, shape[1] + 1))
    assert list_pairs(data)[0][1] == first_curve
    assert set(data.labels) == classes


TS = "# About\n@problemName x\n@TimeStamps false\n@equalLength false\n@classLabel true Up 02\n@DATA\n"
TIMESTAMPED = "@timeStamps true\n@classLabel true a\n@data\n"
ARFF = (
    "% About\n@RELATION x\n@attribute 'the kind' {'low fat', 02}\n"
    "@attribute a NUMERIC\n@attribute b real\n@attribute c numeric\n@data\n"
)


def test_ts_with_unequal_lengths_and_missing_values(read_text):
    data = read_text(TS + "1,?,3,NaN,5:Up\r\n\r\n6, 7 :02\r\n", name="a.TS")
    assert list_pairs(data) == [([1, 3, 5], [1, 3, 5]), ([1, 2], [6, 7])]
    assert data.labels.tolist() == ["Up", "02"]
    assert data.positions == 5


def test_ts_with_timestamps_or_without_labels(read_text):
    assert list_pairs(read_text(TIMESTAMPED + "(2,1.5),(0.5,3),(4,?):a\n", name="a.ts")) == [([0.5, 2], [3, 1.5])]
    dated = read_text(TIMESTAMPED + "(1970-01-02 12:00:00,1),(1970-01-03 00:00:00,2):a\n", name="a.ts")
    assert list_pairs(dated) == [([1.5, 2], [1, 2])]
    assert read_text("@classLabel false\n@data\n1,2\n", name="a.ts", labelled=False).labels is None


def test_arff_with_padding_comments_and_quotes(read_text):
    data = read_text(ARFF + "'low fat',1,2,?\n% remark\n\n02, 3,?,?\n", name="a.arff", labelled=False)
    assert list_pairs(data) == [([1, 2], [1, 2]), ([1], [3])]
    assert data.labels.tolist() == ["low fat", "02"]
    assert data.positions == 3


def test_arff_attribute_names_give_the_points(read_text):
    text = "@attribute 850 real\n@attribute 852 real\n@attribute target {1,2}\n@data\n3,4,1\n5,6,2\n"
    data = read_text(text, name="a.arff")
    assert list_pairs(data)[1] == ([850, 852], [5, 6])
    assert data.positions is None


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ts", TS + "1,2:3,4:Up\n", "row 7: 2 channels; multichannel"),
        ("a.ts", TIMESTAMPED + "(1,2):(1,3):a\n", "row 4: 2 channels"),
        ("a.ts", TS + "1,2:Up\n1,x:Up\n", "row 8, value 2: 'x' is text"),
        ("a.ts", TS + "1,inf:Up\n", "row 7, value 2: the value is infinite"),
        ("a.ts", TS + "1,2\n", "row 7: expected a colon and the label"),
        ("a.ts", TS + "?,?:Up\n", "row 7: the curve is empty"),
        ("a.ts", TIMESTAMPED + "1,2:a\n", "row 4: .*expected pairs"),
        ("a.ts", "1,2:Up\n", "no @data line"),
        ("a.ts", TS, "no curves"),
        ("a.txt", TS + "1,2:Up\n", r"suggests a \.ts or \.arff file"),
        ("a.arff", "@attribute channels relational\n@data\n", "multichannel"),
        ("a.arff", ARFF + "{0 02, 2 5}\n", "sparse"),
        ("a.arff", ARFF + "02,1,2,3\n02,1,x,3\n", "row 9, column .*'x' is text"),
        ("a.arff", ARFF + "02,1,2,3\n02,1,3\n", r"row 9: 3 cell\(s\)"),
        ("a.arff", ARFF + "02,1,2,3,4\n", r"row 8: 5 cell\(s\)"),
        ("a.csv.gz", gzip.compress(b"label,1,2\n", mtime=0), "compressed"),
        ("a.csv", gzip.compress(b"label,1,2\n", mtime=0), "compressed"),
        ("a.zip", b"PK\x03\x04", "extract it"),
        ("a.RData", gzip.compress(b"RDX3\n", mtime=0), "R data file.*write.csv"),
        ("a.rds", b"", "R data file"),
        ("a.mat", b"", "binary format"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_unsupported_content_is_named(read_text, name, content, message):
    with pytest.raises(InputError, match=message):
        read_text(content, name=name)


def test_encoding_is_an_option_that_the_rejection_names(read_text):
    with pytest.raises(InputError, match=r"row 1: not UTF-8.*--encoding cp1252"):
        read_curves(FILES / "cp1252.csv")
    assert read_curves(FILES / "cp1252.csv", Layout(encoding="cp1252")).schema.columns["y"] == "'temp (°C)'"
    text = "label\t1\t2\r\nété\t3\t4\r\n"
    assert read_text(text.encode("utf-16"), encoding="utf-16").labels.tolist() == ["été"]
    with pytest.raises(InputError, match="--encoding utf-16"):
        read_text("label,1,2\na,3,4\n".encode("utf-16-le"))
    for encoding in ("unknown", "hex"):
        with pytest.raises(InputError, match="is not a text encoding"):
            read_text(text, encoding=encoding)


def test_directory_files_follow_the_rules_of_long_tables(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "1.txt").write_text('"time" "height"\n"1" 1 0.5\n"2" 2 0.7\n')
    assert list_pairs(read_curves(tmp_path)) == [([1, 2], [0.5, 0.7])]
    (tmp_path / "a" / "2.csv").write_text("1,5\n2,6\n3,7\n1,8\n2,9\n3,4\n")
    with pytest.raises(InputError, match=r"2\.csv, row 4: .*--repeats"):
        read_curves(tmp_path)
    assert read_curves(tmp_path, Layout(repeats="split")).ids == ["a/1.txt", "a/2.csv", "a/2.csv"]


@pytest.mark.parametrize(
    ("limit", "name", "text", "options"),
    [
        ("MAX_POINTS", "a.csv", format_wide("label,1,2,3,4,5,6"), {}),
        ("MAX_POINTS", "a.csv", format_wide(None), {}),
        ("MAX_POINTS", "a.csv", format_wide(None, lambda i, values: values), {"labelled": False, "positions": 3}),
        ("MAX_CURVES", "a.csv", format_wide("label,1,2,3,4,5,6"), {}),
        ("MAX_CURVES", "a.csv", format_wide(None), {}),
        ("MAX_CELLS", "a.csv", format_long("id,label,t,y"), {}),
        ("MAX_POINTS", "a.ts", TS + "1,2,3,4,5,6:Up\n", {}),
        ("MAX_CURVES", "a.ts", TS + "1,2:Up\n" * 6, {}),
        ("MAX_CELLS", "a.ts", TS + "1,2:Up\n" * 3, {}),
        ("MAX_CURVES", "a.arff", ARFF + "02,1,2,3\n" * 6, {}),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_limit_is_checked_before_the_values_are_parsed(read_text, monkeypatch, limit, name, text, options):
    monkeypatch.setattr(dataset, limit, 5)
    monkeypatch.delattr(pd, "read_csv")
    monkeypatch.delattr(archive, "_parse_values")
    with pytest.raises(InputError, match="limit of 5"):
        read_text(text, name=name, **options)


def test_input_at_the_limits_is_accepted(read_text, monkeypatch):
    monkeypatch.setattr(dataset, "MAX_POINTS", 6)
    monkeypatch.setattr(dataset, "MAX_CURVES", 12)
    for text in (
        format_wide("id,label,1,2,3,4,5,6", lambda i, values: [i, LABELS[i], *values]) + "\n\n",
        format_wide(None),
        format_long("id,label,t,y"),
    ):
        assert list_pairs(read_text(text)) == list_expected_pairs()


CELLS = [
    "",
    "0",
    "1",
    "2",
    "3",
    "2.5",
    "inf",
    "a",
    "b",
    "label",
    "id",
    "t",
    "y",
    "x",
    "s1",
    "s2",
    '"',
    "NA",
    "2024-01-31",
]
OPTIONS = [{}, {"header": True}, {"header": False}, {"repeats": "split"}, {"label": 1}, {"id": "none"}, {"t": 1}]
OPTIONS += [{"kind": kind} for kind in ("wide", "long", "columns")]


@given(
    rows=st.integers(1, 5).flatmap(
        lambda width: st.lists(st.lists(st.sampled_from(CELLS), min_size=width, max_size=width), max_size=6)
    ),
    options=st.sampled_from(OPTIONS),
    labelled=st.booleans(),
    positions=st.sampled_from([None, 2, 3]),
)
def test_any_table_and_options_give_curves_or_an_input_error(tmp_path_factory, rows, options, labelled, positions):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(format_rows(rows))
    try:
        with warnings.catch_warnings(action="error"):
            curves = read_curves(path, Layout(**options), labelled=labelled, positions=positions).curves
        is_valid = np.isfinite(curves.t).all() and np.isfinite(curves.y).all() and np.diff(curves.offsets).all()
    except InputError as error:
        is_valid = str(error).startswith(str(path))
    assert is_valid
