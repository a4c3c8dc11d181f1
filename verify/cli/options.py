"""The options that commands share. A parameter annotated with a group's dataclass receives all of its options."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from verify.cli.parsing import parse_assignments, parse_class_sizes
lazy from numerics.classifiers.base import Classifier
lazy from numerics.classifiers.registry import choose_classifier
lazy from numerics.data.dataset import Layout
lazy from theory.model.definition import Model
lazy from theory.model.file.loading import build_model_reader
lazy from verify.checks.regime_map import Family

ModelName = Annotated[str, Argument(metavar="MODEL", help="A model file, or the name of a built-in example.")]
Printed = Annotated[bool, Option("--printed", help="Use the formulas as the paper prints them.")]
Growth = Annotated[float, Option(metavar="G", help="Give the rates for n growing as m^G, from 0.1 to 3.")]


class Only:
    """Selects some of a group's options, as in `Annotated[RunOptions, Only("seed")]`. The rest keep their defaults."""

    def __init__(self, *names: str) -> None:
        self.names = names


@dataclass(frozen=True)
class ModelOptions:
    """Overrides of a model's parameters and sample sizes."""

    settings: Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Override a parameter.")] = None
    points: Annotated[int | None, Option(metavar="M", help="Points per curve, in place of the model's.")] = None
    curves: Annotated[str | None, Option(metavar="N", help="Training curves per class, as N or N0,N1.")] = None

    def load_model(self, name: str) -> Model:
        return self.load_family(name)({})

    def load_family(self, name: str) -> Family:
        """Return a picklable function from parameter values to a model."""
        read_model = build_model_reader(name)
        settings = parse_assignments("--set", self.settings)
        return partial(_build_family_member, read_model, settings, self.points, parse_class_sizes(self.curves))


def _build_family_member(
    read_model: Callable[[Mapping[str, str]], Model],
    settings: dict[str, str],
    points: int | None,
    curves: tuple[int, int] | None,
    values: Mapping[str, float],
) -> Model:
    model = read_model(settings | {name: str(value) for name, value in values.items()})
    return model.resized(points=points, curves=curves)


@dataclass(frozen=True)
class ClassifierOptions:
    """The classifier and its parameters."""

    classifier: Annotated[str, Option("--classifier", metavar="NAME", help="centroid, scaled or qda.")] = "centroid"
    components: Annotated[int | None, Option(metavar="P", help="Principal components per class, for qda.")] = None
    scale: Annotated[
        str | None,
        Option(
            metavar="RULE",
            help="s² of the scaled centroid: trace (default), two numbers A,B, or a function of t to project on.",
        ),
    ] = None
    priors: Annotated[
        str | None, Option(metavar="A,B", help="Let these priors enter the rule of scaled or qda; by default 1/2 each.")
    ] = None

    def build_classifier(self) -> Classifier:
        return choose_classifier(self.classifier, components=self.components, scale=self.scale, priors=self.priors)


ClassifierParameters = Annotated[ClassifierOptions, Only("components", "scale")]


@dataclass(frozen=True)
class LayoutOptions:
    """The layout of a file of curves."""

    label: Annotated[str | None, Option("--label", metavar="COLUMN", help="The column of class labels, or none.")] = (
        None
    )
    id: Annotated[str | None, Option("--id", metavar="COLUMN", help="The column that names each curve, or none.")] = (
        None
    )
    t: Annotated[str | None, Option("--t", metavar="COLUMN", help="The column of points, with one value per row.")] = (
        None
    )
    y: Annotated[str | None, Option("--y", metavar="COLUMN", help="The column of values, with one value per row.")] = (
        None
    )
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first row is a header.")] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    encoding: Annotated[
        str, Option("--encoding", metavar="NAME", help="The encoding of a text file, such as cp1252.")
    ] = "utf-8"
    kind: Annotated[
        str | None,
        Option(
            "--layout",
            metavar="KIND",
            help="wide: a curve per row; long: a value per row; columns: a curve per column.",
        ),
    ] = None
    repeats: Annotated[
        str | None,
        Option(
            metavar="MODE", help="Where an id's points repeat. pool: replicates in one curve; split: separate curves."
        ),
    ] = None

    def build_layout(self) -> Layout:
        return Layout(**vars(self))


@dataclass(frozen=True)
class RunOptions:
    """The seed, and where a long job runs and saves its tasks."""

    seed: Annotated[int, Option(min=0, help="Seed of the random numbers.")] = 0
    jobs: Annotated[
        int | None, Option(min=1, help="Workers; by default one per core. Results do not depend on it.")
    ] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster whose scheduler is at tcp://HOST:PORT.")
    ] = None
    checkpoint: Annotated[
        Path | None,
        Option(
            "--checkpoint",
            metavar="DIR",
            help="Save finished tasks here and keep them. By default they are cached until the run ends.",
        ),
    ] = None


@dataclass(frozen=True)
class OutputOptions:
    """Where the results go, and in which format."""

    out: Annotated[
        Path | None, Option(metavar="DIR", help="Directory for the report, its figures and its numbers.")
    ] = None
    as_json: Annotated[bool, Option("--json", help="Write one JSON object to standard output, and nothing else.")] = (
        False
    )


JsonOutput = Annotated[OutputOptions, Only("as_json")]
