import json
from html.parser import HTMLParser

import numpy as np
import pytest

from reports.document import Document, Formula, Heading, Plot, StatusText, Table, format_with_uncertainty
from reports.files import to_json
from reports.renderers.html import write_report
from theory.core.estimates import Estimate

HOSTILE = '"><script>alert(1)</script> & $x$'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.addresses = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text.append(data)


def draw_line(figure):
    figure.subplots().plot([0, 1])


def test_page_escapes_text_and_is_self_contained(tmp_path):
    table = Table([HOSTILE], [[HOSTILE], [StatusText(HOSTILE, "bad")]], HOSTILE)
    blocks = [
        HOSTILE,
        StatusText(HOSTILE, "good"),
        Heading(HOSTILE),
        table,
        Formula("h^2", HOSTILE),
        Plot("p", HOSTILE, draw_line),
    ]
    page = Page(write_report(Document(HOSTILE, blocks), tmp_path))
    assert page.text.count(HOSTILE) == 10
    assert 'class="banner good"' in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not page.tags & {"script", "link"}
    assert [address[:5] for address in page.addresses] == ["data:"] * 2
    assert (tmp_path / "figures" / "p.pdf").read_bytes().startswith(b"%PDF")


def test_json_is_strict():
    numbers = {"a": np.array([1.5, np.nan]), "b": (Estimate(2.0, 0.1),), "c": np.int64(3)}
    assert json.loads(to_json(numbers)) == {"a": [1.5, None], "b": [2.0], "c": 3}


@pytest.mark.parametrize(
    ("value", "uncertainty", "text"),
    [(0.123456, 0.0021, "0.1235 ± 0.0021"), (-1e-9, 0.5, "-1e-09 ± 0.5"), (0.188283, 1e-7, "0.188283 ± 1.0e-07")],
)
def test_a_value_shows_the_digits_that_its_uncertainty_supports(value, uncertainty, text):
    assert format_with_uncertainty(value, uncertainty) == text
