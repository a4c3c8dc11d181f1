"""The built-in smoothers by name. A new one is one more entry in `SMOOTHERS`."""

from collections.abc import Callable

from numerics.smoothing.base import Smoother
from numerics.smoothing.local_linear.smoother import LocalLinear
from theory.core.arguments import validate_arguments
from theory.core.errors import InputError, suggest_name
from theory.model.definition import Model
from theory.model.kernels import Kernel

SMOOTHERS: dict[str, Callable[[Kernel | str], Smoother]] = {"local_linear": LocalLinear}
"""Each factory takes the kernel, which a smoother without one ignores."""


def resolve_smoother(smoother: object, kernel: Kernel | str = "epanechnikov") -> Smoother:
    """Return `smoother` if it is an instance, else the built-in one of that name. None means "local_linear"."""
    if isinstance(smoother, Smoother):
        return smoother
    if smoother is None:
        return LocalLinear(kernel)
    if not isinstance(smoother, str):
        raise InputError(f"smoother: expected a name or an instance of a subclass of Smoother, not {smoother!r}")
    if smoother not in SMOOTHERS:
        raise InputError(f"smoother: unknown smoother '{smoother}'. {suggest_name(smoother, SMOOTHERS)}")
    return SMOOTHERS[smoother](kernel)


@validate_arguments
def get_smoother(model: Model) -> Smoother:
    """Return the smoother that a model's curves are smoothed with.

    Parameters
    ----------
    model : Model

    Returns
    -------
    Smoother
        `model.smoother`, or else the local linear smoother with the model's kernel.

    Examples
    --------
    >>> from theory import load_model
    >>> type(get_smoother(load_model("regime_i"))).__name__
    'LocalLinear'
    """
    return resolve_smoother(model.smoother, model.kernel)
