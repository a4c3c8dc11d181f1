import pytest

from numerics.data.dataset import Layout
from numerics.data.readers.files import read_curves


@pytest.fixture
def read_text(tmp_path):
    """Return a function that writes text or bytes to a file and reads its curves."""

    def write_and_read(content, *, name="curves.csv", labelled=True, positions=None, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_curves(path, Layout(**options), labelled=labelled, positions=positions)

    return write_and_read
