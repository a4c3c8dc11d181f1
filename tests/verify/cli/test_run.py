from contextlib import suppress
from pathlib import Path

import pytest

from numerics.execution import checkpoints
from reports.document import Document
from verify.cli.options import OutputOptions, RunOptions
from verify.cli.run import Run


@pytest.fixture(autouse=True)
def _isolate_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(checkpoints, "SAVE_INTERVAL", 0)


def count_resumed_tasks(*, is_written, checkpoint=None):
    with suppress(OSError), Run(RunOptions(jobs=1, checkpoint=checkpoint), OutputOptions(as_json=True)) as run:
        with run.start_runner() as runner:
            assert runner.map(abs, [-1, -2], label="Working") == [1, 2]
        if not is_written:
            raise OSError("The disk is full")
        run.write_output({}, Document("Done", []))
    return runner.checkpoint.resumed_count


def test_default_checkpoint_is_kept_until_the_output_is_written():
    assert [count_resumed_tasks(is_written=is_written) for is_written in (False, True, True)] == [0, 2, 0]


def test_a_named_checkpoint_is_kept(tmp_path):
    assert [count_resumed_tasks(is_written=True, checkpoint=tmp_path / "mine") for _ in range(2)] == [0, 2]


def test_run_continues_without_a_cache_directory(tmp_path, capsys):
    (tmp_path / "cache").write_text("a file in the way")
    assert count_resumed_tasks(is_written=True) == 0
    assert capsys.readouterr().err.count("cannot be resumed") == 1


def write_results(out=None, **inputs):
    with Run(RunOptions(jobs=1), OutputOptions(out, as_json=True)) as run:
        directory = run.choose_output_directory("default", **inputs)
        run.write_output({}, Document("Done", []))
    return directory.name


def test_default_directory_depends_on_the_input_and_not_on_its_spelling(temporary_working_directory, tmp_path, capsys):
    assert write_results(train=Path("a/train.csv")) == "default"
    assert write_results(train=tmp_path / "b/../a/train.csv", sheet=None) == "default"
    assert not capsys.readouterr().err
    assert write_results(train=Path("b/train.csv")) == "default-2"
    assert "these go to default-2" in capsys.readouterr().err
    assert write_results(train=Path("a/train.csv"), sheet="2") == "default-3"


def test_explicit_directory_is_replaced_and_records_its_new_input(temporary_working_directory):
    assert write_results(train=Path("a.csv")) == "default"
    assert write_results(Path("default"), train=Path("b.csv")) == "default"
    assert write_results(train=Path("a.csv")) == "default-2"
