import json

import numpy as np
import pytest

from numerics.classifiers.fitted import FittedClassifier
from numerics.data.curves import Curves
from numerics.model_selection.config import TrainingConfig
from numerics.model_selection.training import train_classifier
from theory.core.errors import InputError

CURVES = Curves.from_matrix(np.arange(12), np.random.default_rng(0).normal(size=(18, 12)))
LABELS = np.arange(18) % 3


@pytest.mark.parametrize(("name", "h"), [("centroid", "none"), ("scaled", "plug-in"), ("qda", 2.5)])
def test_serialization_preserves_the_scores(name, h):
    rule = train_classifier(CURVES, LABELS, TrainingConfig(classifier=name, h=h)).rule
    restored = FittedClassifier.deserialize(json.loads(json.dumps(rule.serialize())))
    np.testing.assert_allclose(restored.compute_scores(CURVES), rule.compute_scores(CURVES), rtol=1e-13)


@pytest.mark.parametrize("key", ["t", "quadrature", "mean", "weight", "directions", "offset", "h", "kernel"])
def test_damaged_entry_is_rejected(key):
    content = train_classifier(
        CURVES, LABELS, TrainingConfig(classifier="qda", components=2, h=2, h1=2)
    ).rule.serialize()
    for value in np.nan, "text", None, [], [[1], [1, 2]], {}, np.full(np.shape(content[key]), np.inf):
        with pytest.raises(InputError, match=key):
            FittedClassifier.deserialize({**content, key: value})
    del content[key]
    with pytest.raises(InputError, match=f"{key}: missing"):
        FittedClassifier.deserialize(content)
