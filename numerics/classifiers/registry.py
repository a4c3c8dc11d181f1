"""The classifiers that can be selected by name."""

from collections.abc import Mapping, Sequence
from typing import Any

from numerics.classifiers.base import Classifier, parse_numbers
from numerics.classifiers.centroid import Centroid
from numerics.classifiers.leave_one_out import Indices
from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from theory.core.errors import InputError, suggest_name

CLASSIFIERS: dict[str, type[Classifier]] = {cls.name: cls for cls in (Centroid, ScaledCentroid, QDA)}
"""Simplest first, as a tie in cross-validation goes to the first."""

type ClassifierSpec = str | Classifier | type[Classifier]
"""An instance is one candidate. A name or a class stands for its `generate_candidates`, and "auto" for all names."""


def is_builtin(classifier: Classifier) -> bool:
    """Return whether results derived from (2.13)–(2.15) apply. False for subclasses, which may override the score."""
    return type(classifier) in (Centroid, ScaledCentroid, QDA)


def choose_classifier(
    name: str,
    *,
    components: int | None = None,
    scale: str | None = None,
    priors: str | Sequence[float] | None = None,
) -> Classifier:
    """Return the classifier for a name and options as a user types them."""
    if name not in CLASSIFIERS:
        raise InputError(f"classifier: unknown classifier '{name}'. {suggest_name(name, CLASSIFIERS)}")
    if priors is not None:
        priors = parse_numbers("priors", priors) if isinstance(priors, str) else tuple(priors)
    options = {"components": components, "scale": scale, "priors": priors}
    _reject_unused_options(CLASSIFIERS[name], options)
    return CLASSIFIERS[name].from_options(**_select_options(CLASSIFIERS[name], options))


def resolve_candidates(
    spec: ClassifierSpec, class_sizes: Indices, node_count: int, priors: tuple[float, ...] | None, **options: Any
) -> list[Classifier]:
    """Return the candidates for cross-validation. `priors` are passed only to the classes that take them."""
    if isinstance(spec, Classifier):
        for option, value in options.items():
            if value is not None:
                raise InputError(f"{option}: does not apply to a Classifier instance; pass it to the constructor.")
        return [spec]
    if isinstance(spec, type) and issubclass(spec, Classifier):
        classes = [spec]
    elif spec in (names := ("auto", *CLASSIFIERS)):
        classes = [cls for name, cls in CLASSIFIERS.items() if spec in ("auto", name)]
    else:
        raise InputError(f"classifier: unknown classifier '{spec}'. {suggest_name(str(spec), names)}")
    if len(classes) == 1:
        _reject_unused_options(classes[0], options)
    options["priors"] = priors
    return [
        candidate
        for cls in classes
        for candidate in cls.generate_candidates(class_sizes, node_count, **_select_options(cls, options))
    ]


def _select_options(cls: type[Classifier], options: Mapping[str, Any]) -> dict[str, Any]:
    return {option: value for option, value in options.items() if option in cls.option_names and value is not None}


def _reject_unused_options(cls: type[Classifier], options: Mapping[str, Any]) -> None:
    for option, value in options.items():
        if value is not None and option not in cls.option_names:
            names = " or ".join(name for name, other in CLASSIFIERS.items() if option in other.option_names)
            raise InputError(f"{option}: applies only to the classifier {names}, not to {cls.name}")
