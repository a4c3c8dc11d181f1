"""Every public name has a numpydoc docstring whose example runs, and every field of a result a description."""

import ast
import dataclasses
import doctest
import inspect
import re
import textwrap
import typing
from importlib import import_module
from itertools import pairwise

import pytest

PACKAGES = ("theory", "numerics", "reports", "verify")
PUBLIC = {
    f"{package}.{name}": getattr(module, name)
    for package in PACKAGES
    for module in [import_module(package)]
    for name in module.__all__
}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if not inspect.isclass(value)}
SLOW_EXAMPLES = {
    "verify.check_model",
    "verify.check_page",
    "verify.bandwidth_rates",
    "verify.reproduce_table",
    "verify.measure_constants",
}


def get_section(docstring, title):
    match = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", docstring, re.M | re.S)
    return match[1] if match else ""


def list_entries(section):
    """The names that a Parameters or Attributes section describes."""
    lines = re.findall(r"^[^\s:][^:\n]*", section, re.M)
    return {name.strip(" *") for line in lines for name in line.split(",")}


def collect_results(annotation, results):
    """The project's dataclasses that an annotation leads to."""
    if dataclasses.is_dataclass(annotation) and annotation.__module__.startswith(PACKAGES):
        results[annotation.__name__] = annotation
    for argument in typing.get_args(annotation):
        collect_results(argument, results)


def list_results():
    results = {}
    for value in PUBLIC.values():
        collect_results(value if inspect.isclass(value) else inspect.signature(value).return_annotation, results)
    return results


def list_described_fields(result):
    names = set()
    for base in filter(dataclasses.is_dataclass, result.__mro__):
        docstring = inspect.getdoc(base)
        names |= list_entries(get_section(docstring, "Attributes") + get_section(docstring, "Parameters"))
        for field, following in pairwise(ast.parse(textwrap.dedent(inspect.getsource(base))).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr):
                names.add(field.target.id)
    return names


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_describes_its_parameters_and_its_result(name):
    docstring = inspect.getdoc(FUNCTIONS[name])
    signature = inspect.signature(FUNCTIONS[name])
    assert set(signature.parameters) <= list_entries(get_section(docstring, "Parameters"))
    assert signature.return_annotation is None or get_section(docstring, "Returns") or get_section(docstring, "Yields")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW_EXAMPLES)) for name in PUBLIC]
)
def test_the_example_of_a_public_name_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    value = PUBLIC[name]
    namespace = {value.__name__: value}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(value), namespace, name, None, None)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert attempted > 0
    assert failed == 0


@pytest.mark.parametrize("result", list_results().values(), ids=lambda result: result.__name__)
def test_every_field_of_a_result_is_described(result):
    fields = {field.name for field in dataclasses.fields(result) if not field.name.startswith("_")}
    assert fields - list_described_fields(result) == set()
