import csv
import io
import math

import numpy as np

from reports.document import StatusText, Table
from reports.renderers.latex import escape_latex, format_latex_table
from reports.renderers.spreadsheet import format_csv


def test_csv_keeps_digits_and_text_but_no_formula():
    texts = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "\t=1", "-1", 'a,"b"\nc']
    text = format_csv(["=name", "x"], [(x, np.float64(0.1) + 0.2) for x in texts] + [(None, math.nan), (-3, True)])
    header, *rows = csv.reader(io.StringIO(text))
    assert header == ["'=name", "x"]
    assert [row[0] for row in rows[:-2]] == ["'=1+1", "'@SUM(A1)", "'-2+3", "'+cmd", "'\t=1", "-1", 'a,"b"\nc']
    assert float(rows[0][1]) == 0.1 + 0.2
    assert rows[-2:] == [["", ""], ["-3", "True"]]


def test_csv_leaves_signs_and_signed_numbers_unescaped():
    labels = ["+", "-", "+/-", "++", "-1e-3", "-.5"]
    assert format_csv(["label"], ([label] for label in labels)).split() == ["label", *labels]


def test_latex_keeps_text_as_text():
    assert escape_latex(r"\input{x} 5% a_b & $c$ #1") == r"\textbackslash{}input\{x\} 5\% a\_b \& \$c\$ \#1"
    assert escape_latex("γ = −1 ± 2").isascii()


def test_a_latex_table_has_a_column_for_each_cell():
    lines = format_latex_table(Table(["a&b", "x"], [["[1]", StatusText("*2", "bad")]], "100%")).splitlines()
    assert {r"\begin{tabular}{lr}", r"a\&b & x \\", r"{[}1{]} & {*}2 \\", r"\caption{100\%}"} <= set(lines)
