from pathlib import Path

import pytest

from reports.output_directory import MANIFEST_NAME, reserve_directory, write_directory

pytestmark = pytest.mark.usefixtures("temporary_working_directory")


def write_results(source):
    with reserve_directory("out", {"source": source}) as directory:
        write_directory(directory, {"results": source}, {"source": source})
    return directory.name


def test_each_input_keeps_its_own_directory():
    assert [write_results(source) for source in "abcba"] == ["out", "out-2", "out-3", "out-2", "out"]
    assert [Path(name, "results").read_text() for name in ("out", "out-2", "out-3")] == ["a", "b", "c"]


def test_concurrent_runs_get_different_directories():
    with reserve_directory("out", {"source": "a"}):
        assert write_results("b") == "out-2"


@pytest.mark.parametrize("manifest", [None, "", "[]", '{"inputs": {"source": "a"}, "sha256": 1}'])
def test_directory_of_unknown_origin_is_not_reused(manifest):
    Path("out").mkdir()
    Path("out/results").write_text("unknown")
    Path("out-2").write_text("a file")
    if manifest is not None:
        Path("out", MANIFEST_NAME).write_text(manifest)
    assert write_results("a") == "out-3"
    assert Path("out/results").read_text() == "unknown"


def test_failed_run_removes_its_reservation_but_no_results():
    write_results("a")
    for source in "ab":
        with pytest.raises(KeyboardInterrupt), reserve_directory("out", {"source": source}):
            raise KeyboardInterrupt
    assert sorted(path.as_posix() for path in Path().rglob("*")) == ["out", f"out/{MANIFEST_NAME}", "out/results"]


def test_only_unmodified_files_of_earlier_runs_are_deleted():
    write_directory(Path(), {"stale": "1", "edited": "1", "missing": "1"})
    write_directory(Path(), {"other_command": "1"})
    Path("edited").write_text("2")
    Path("foreign").write_text("1")
    Path("missing").unlink()
    write_directory(Path(), dict.fromkeys(["stale", "edited", "missing", "foreign"]))
    assert {path.name for path in Path().iterdir()} == {MANIFEST_NAME, "edited", "foreign", "other_command"}
