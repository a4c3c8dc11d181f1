"""A model that holds a user's smoother or noise model."""

import pickle
from dataclasses import dataclass, replace
from functools import cache

import pytest

from numerics.execution.fingerprints import compute_fingerprint
from theory import InputError, describe, load_model
from theory.model.definition import require_known_expansion
from theory.model.transformations import swap_classes

MODEL = load_model("regime_i")
each_field = pytest.mark.parametrize("field", ["smoother", "noise_model"])


@dataclass
class Unhashable:
    degree: int = 0


class AlwaysEqual:
    def __eq__(self, other):
        return True

    def __hash__(self):
        return 0


@each_field
def test_different_extensions_never_share_a_cache_entry(field):
    get_extension = cache(lambda model: getattr(model, field))
    for extension in (None, Unhashable(0), Unhashable(1), AlwaysEqual(), AlwaysEqual()):
        assert get_extension(replace(MODEL, **{field: extension})) is extension


@each_field
def test_new_model_with_a_mutated_extension_gets_a_new_cache_entry(field):
    get_degree = cache(lambda model: getattr(model, field).degree)
    extension = Unhashable(0)
    model = replace(MODEL, **{field: extension})
    assert get_degree(model) == 0
    extension.degree = 1
    assert get_degree(model) == 0
    assert get_degree(replace(MODEL, **{field: extension})) == 1


@each_field
def test_extension_survives_pickling_and_copying(field):
    model = replace(MODEL, **{field: Unhashable(3)})
    unpickled = pickle.loads(pickle.dumps(model))
    for copy in (unpickled, model.resized(points=9), model.replace_populations(curves=3), swap_classes(model)):
        assert getattr(copy, field) == Unhashable(3)
    assert replace(model, **{field: None}) == MODEL


@each_field
def test_checkpoint_fingerprint_depends_on_the_state_of_an_extension(field):
    first, same, other = (compute_fingerprint(replace(MODEL, **{field: Unhashable(degree)})) for degree in (0, 0, 1))
    assert first == same != other


@each_field
def test_theory_and_model_file_reject_an_extension(field):
    require_known_expansion(MODEL)
    model = replace(MODEL, **{field: Unhashable()})
    subject = f"the {field.replace('_', ' ')} Unhashable"
    with pytest.raises(InputError, match=f"no expansion is known for {subject}; its actual error is still available"):
        require_known_expansion(model)
    with pytest.raises(InputError, match=f"a model file cannot represent {subject}"):
        describe(model)
