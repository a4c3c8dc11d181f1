import os
import stat
from itertools import count
from pathlib import Path

import pytest

from reports.files import write_files_atomically
from theory.core.errors import InputError

pytestmark = pytest.mark.usefixtures("temporary_working_directory")

OLD_FILES = {"replaced": "old", "deleted": "old", "last": "old"}
CHANGES = {Path("replaced"): "new", Path("deleted"): None, Path("created"): "new", Path("last"): "new"}


@pytest.fixture
def old_files(temporary_working_directory):
    for name, text in OLD_FILES.items():
        Path(name).write_text(text)


def read_files():
    return {path.name: path.read_text() for path in Path().iterdir() if path.is_file()}


def fail_renames(monkeypatch, indices, error, *, after_rename=False):
    replace = os.replace
    counter = count()

    def replace_or_fail(source, target):
        fails = next(counter) in indices
        if after_rename or not fails:
            replace(source, target)
        if fails:
            raise error

    monkeypatch.setattr(os, "replace", replace_or_fail)


def test_all_changes_are_applied_and_no_temporary_file_remains(old_files):
    write_files_atomically(CHANGES)
    assert read_files() == {"replaced": "new", "created": "new", "last": "new"}


@pytest.mark.parametrize(("index", "name"), list(enumerate(["replaced", "created", "last"])))
def test_failed_rename_restores_every_file(old_files, monkeypatch, index, name):
    fail_renames(monkeypatch, [index], PermissionError(13, "Access is denied"))
    with pytest.raises(InputError, match=f"{name}: cannot write this file: Access is denied"):
        write_files_atomically(CHANGES)
    assert read_files() == OLD_FILES


@pytest.mark.parametrize("index", range(3))
@pytest.mark.parametrize("after_rename", [False, True])
def test_interrupt_restores_every_file(old_files, monkeypatch, index, after_rename):
    fail_renames(monkeypatch, [index], KeyboardInterrupt, after_rename=after_rename)
    with pytest.raises(KeyboardInterrupt):
        write_files_atomically(CHANGES)
    assert read_files() == OLD_FILES


def test_failed_rollback_keeps_and_names_the_backup(old_files, monkeypatch):
    fail_renames(monkeypatch, range(1, 10), OSError(5, "Input/output error"))
    with pytest.raises(InputError, match="replaced: cannot undo a failed write") as error:
        write_files_atomically(CHANGES)
    assert Path(str(error.value).partition("content is in ")[2]).read_text() == "old"


@pytest.mark.parametrize("target", ["directory", "last/figure.svg"])
def test_unwritable_target_changes_nothing(old_files, target):
    Path("directory").mkdir()
    with pytest.raises(InputError, match=Path(target).parts[0]):
        write_files_atomically({Path("replaced"): "new", Path(target): "new"})
    assert read_files() == OLD_FILES


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions, links and pipes")
def test_permissions_links_and_pipes_are_preserved(old_files):
    Path("last").chmod(0o600)
    Path("link").symlink_to("replaced")
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        write_files_atomically(dict.fromkeys(map(Path, ["last", "link", "pipe"]), "new"))
        assert pipe.read() == "new"
    assert stat.S_IMODE(Path("last").stat().st_mode) == 0o600
    assert Path("link").is_symlink()
    assert Path("replaced").read_text() == "new"
