import re
import shlex
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from typer.main import get_command

from theory.model.file.loading import build_model
from verify.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = get_command(app).commands


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def model_files(page):
    return [text for text in blocks(page, "toml") if "[[population]]" in text and "interval" in text]


def command_lines(page):
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", " ")
    found = re.findall(r"(?:^|/)smoothcheck (\w.*)", lines, re.M)
    return [shlex.split(re.split(r" [>|&]", line)[0], comments=True) for line in found]


def pages_with(find):
    return pytest.mark.parametrize("page", [page for page in PAGES if find(page)], ids=lambda page: page.name)


@pages_with(lambda page: blocks(page, "python"))
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for number, code in enumerate(blocks(page, "python"), 1):
        exec(compile(code, f"{page.name}, example {number}", "exec"), namespace)
    assert len(namespace) > 2


@pages_with(model_files)
def test_model_files_load(page):
    for text in model_files(page):
        assert len(build_model(**tomllib.loads(text)).populations) == 2


@pages_with(command_lines)
def test_command_lines_parse(page):
    for name, *arguments in command_lines(page):
        assert not COMMANDS[name].make_context(name, arguments).args


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+\.\w+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("package", ["theory", "numerics", "reports", "verify"])
def test_public_names_exist_and_are_in_the_manual(package):
    module, manual = import_module(package), (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for name in module.__all__:
        assert callable(getattr(module, name)), name
        assert f"`{name}" in manual, name


def test_every_command_and_option_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    for name, command in COMMANDS.items():
        assert f"`{name}" in (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
        for option in (x for parameter in command.params for x in parameter.opts if x.startswith("--")):
            assert re.search(rf"{option}\b(?!-)", manual), f"{name} {option}"
