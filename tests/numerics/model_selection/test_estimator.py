import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from numerics.data.curves import Curves
from numerics.data.dataset import Dataset
from numerics.model_selection.estimator import CurveClassifier
from theory.core.errors import InputError

T = np.linspace(10, 30, 40)
NAMES = ["centroid", "scaled", "qda"]


def draw_values(n, t=T, classes=2, seed=0):
    """Classes that a sound classifier tells apart nearly always."""
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % classes
    signal = (labels[:, None] + 0.1 * rng.normal(size=(n, 1))) * np.sin(t / 2) + 0.1 * rng.normal(size=(n, 1))
    return signal + 0.3 * rng.normal(size=signal.shape), labels


def draw_pairs(n, seed):
    rng = np.random.default_rng(seed)
    t = rng.uniform(10, 30, size=(n, 60))
    values, labels = draw_values(n, t, seed=seed)
    return [(t[i, :m], values[i, :m]) for i, m in enumerate(rng.integers(30, 60, size=n))], labels


@parametrize_with_checks([CurveClassifier(), CurveClassifier("scaled", h="none", h1="plug-in")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", [*NAMES, "auto"])
@pytest.mark.parametrize(("h", "h1"), [("cv", "cv"), ("plug-in", "plug-in"), ("none", "none"), (1, [2.0, "none"])])
def test_three_named_classes_are_classified(name, h, h1):
    X, y = draw_values(90, classes=3)
    new, truth = draw_values(90, classes=3, seed=1)
    names = np.array(["c", "a", "b"])
    fitted = CurveClassifier(name, h=h, h1=h1, t=T).fit(X, names[y])
    assert fitted.score(new, names[truth]) > 0.9
    assert fitted.decision_function(new).shape == (90, 3)


def test_pipeline_and_grid_search():
    search = GridSearchCV(
        make_pipeline(StandardScaler(with_std=False), CurveClassifier("centroid", h1="none", t=T)),
        {"curveclassifier__h": [1000.0, 1.0]},
    ).fit(*draw_values(60))
    assert search.best_params_ == {"curveclassifier__h": 1.0}
    assert search.best_score_ > 0.95


def test_curves_on_their_own_points_can_be_split_by_scikit_learn():
    pairs, labels = draw_pairs(40, 0)
    scores = cross_val_score(CurveClassifier(), pairs, labels, cv=2)
    assert scores.min() > 0.9
    np.testing.assert_array_equal(cross_val_score(CurveClassifier(), Curves.from_pairs(pairs), labels, cv=2), scores)


def test_h_smooths_new_curves_and_h1_the_training_curves():
    X, y = draw_values(40)
    means = [
        CurveClassifier("centroid", h=h, h1=h1, t=T).fit(X, y).training_.rule.classes[0].mean
        for h, h1 in [(3, "none"), ("none", "none"), ("none", 3)]
    ]
    np.testing.assert_array_equal(means[0], means[1])
    assert np.abs(np.diff(means[2], 2)).sum() < np.abs(np.diff(means[1], 2)).sum() / 2


def test_constant_is_preserved_when_the_bandwidth_is_below_the_spacing():
    X = np.repeat([[5.0], [5], [0], [0]], 11, axis=1)
    fitted = CurveClassifier("centroid", h=1.5, h1=1.5, t=np.arange(0, 21, 2)).fit(X, [0, 0, 1, 1])
    between = [(np.arange(1, 20, 2), np.full(10, 5.0))]
    np.testing.assert_allclose([*fitted.decision_function(X[:1]), *fitted.decision_function(between)], -25 * 20)


@pytest.mark.parametrize("name", NAMES)
def test_one_missing_training_value_preserves_accuracy(name):
    X, y = draw_values(60)
    X[3, 7] = np.nan
    assert CurveClassifier(name, t=T).fit(X, y).score(*draw_values(100, seed=1)) > 0.95


@pytest.mark.parametrize("h", ["cv", "plug-in", "none"])
@pytest.mark.parametrize("t", [T, np.repeat(T[::2], 2)], ids=["distinct", "repeated"])
def test_result_is_invariant_to_point_order(h, t):
    X, y = draw_values(40, t)
    order = np.random.default_rng(0).permutation(40)
    plain = CurveClassifier(h=h, h1=h, t=t).fit(X, y)
    shuffled = CurveClassifier(h=h, h1=h, t=t[order]).fit(X[:, order], y)
    np.testing.assert_allclose(shuffled.decision_function(X[:, order]), plain.decision_function(X), rtol=1e-8)
    assert plain.score(*draw_values(100, t, seed=1)) > 0.95


@pytest.mark.parametrize("names", [T, [str(t) for t in T], [f"x{i}" for i in range(40)]], ids=["number", "text", "x"])
def test_a_data_frame_is_read_by_its_column_names(names):
    X, y = draw_values(40)
    frame = pd.DataFrame(X, columns=names)
    expected = CurveClassifier(t=None if names[0] == "x0" else T).fit(X, y).decision_function(X)
    fitted = CurveClassifier().fit(frame, pd.Series(y))
    np.testing.assert_allclose(fitted.decision_function(frame), expected)
    if names[0] == "x0":
        with pytest.raises(ValueError, match="same order"):
            fitted.predict(frame.iloc[:, ::-1])
    else:
        np.testing.assert_allclose(fitted.decision_function(frame.iloc[:, ::-1]), expected)
        assert fitted.score(frame.iloc[:, ::2], y) > 0.95


def test_column_names_may_repeat_or_be_dates():
    t = np.repeat(np.sort(np.random.default_rng(0).choice(60, 20, replace=False)), 2)
    X, y = draw_values(40, t)
    expected = CurveClassifier(t=t).fit(X, y).decision_function(X)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(t, unit="D")
    np.testing.assert_allclose(CurveClassifier(t=dates).fit(X, y).decision_function(X), expected, rtol=1e-6)
    for names in t, dates, dates.astype(str), dates.date, dates.tz_localize("UTC"), dates.to_period("D"):
        frame = pd.DataFrame(X, columns=names)
        np.testing.assert_allclose(CurveClassifier().fit(frame, y).decision_function(frame), expected, rtol=1e-6)


def test_result_is_invariant_to_date_resolution():
    X, y = draw_values(40)
    days = np.datetime64("2020-01-01") + np.arange(40)
    fitted = CurveClassifier().fit([(days.astype("M8[ns]"), x) for x in X], y)
    expected = CurveClassifier().fit(X, y).decision_function(X)
    np.testing.assert_allclose(fitted.decision_function([(days, x) for x in X]), expected, rtol=1e-6)


def test_series_are_read_by_their_index():
    pairs, labels = draw_pairs(40, 0)
    series = [pd.Series(y, index=t) for t, y in pairs]
    np.testing.assert_array_equal(
        CurveClassifier().fit(series, labels).decision_function(series),
        CurveClassifier().fit(pairs, labels).decision_function(pairs),
    )
    with pytest.raises(InputError, match="differ in length"):
        CurveClassifier().fit([y for _, y in pairs], labels)


def test_masked_values_are_missing():
    X, y = draw_values(40)
    mask = np.random.default_rng(0).random(X.shape) < 0.1
    masked = np.ma.array(np.where(mask, 9999, X), mask=mask)
    missing = np.where(mask, np.nan, X)
    expected = CurveClassifier(t=T).fit(missing, y).decision_function(missing)
    fitted = CurveClassifier(t=T).fit(masked, y)
    for new in masked, [(T, row) for row in masked]:
        np.testing.assert_array_equal(fitted.decision_function(new), expected)


@pytest.mark.parametrize("names", [T, T.astype(str)], ids=["number", "text"])
def test_id_column_among_the_points_is_rejected(names):
    X, y = draw_values(10)
    with pytest.raises(InputError, match="column 'id'"):
        CurveClassifier().fit(pd.DataFrame(X, columns=names).assign(id=range(10)), y)


def test_points_in_other_units_than_the_default_positions_are_rejected():
    X, y = draw_values(40)
    fitted = CurveClassifier().fit(X, y)
    assert fitted.score([(np.arange(0, 40, 2), x[::2]) for x in X], y) > 0.95
    for t in np.linspace(0, 1, 40), np.linspace(400, 700, 40):
        with pytest.raises(InputError, match="Give its points as t"):
            fitted.predict([(t, X[0])])


@pytest.mark.parametrize("name", ["scaled", "qda"])
def test_the_frequencies_enter_the_scores_unless_the_priors_are_equal(name):
    X = draw_values(40)[0]
    y = np.arange(40) % 4 == 0
    options = {"h": 2, "h1": 2, "components": 2 if name == "qda" else None}
    default, equal = (CurveClassifier(name, **options, **x).fit(X, y) for x in ({}, {"priors": "equal"}))
    np.testing.assert_allclose(default.decision_function(X), equal.decision_function(X) - 2 * np.log(3))


def test_priors_weigh_the_errors_of_the_centroid():
    X = [[0, 0], [1, 1], [1, 1], [9, 9], [10, 10], [10, 10]]  # only the fourth is mistaken
    y = [0, 0, 0, 0, 1, 1]
    for priors, error in ("frequencies", 1 / 6), ("equal", 1 / 8), ([0.2, 0.8], 0.2 / 4):
        validation = CurveClassifier("centroid", priors=priors).fit(X, y).training_.validation
        assert validation.best().error == pytest.approx(error)


def test_reordered_columns_with_explicit_t_are_matched_or_rejected():
    X, y = draw_values(40)
    named = pd.DataFrame(X, columns=T)
    numbered = pd.DataFrame(X, columns=np.arange(100, 140))
    from_array = CurveClassifier(t=T).fit(X, y)
    from_numbered = CurveClassifier(t=T).fit(numbered, y)
    expected = from_array.decision_function(X)
    np.testing.assert_allclose(from_array.decision_function(named.iloc[:, ::-1]), expected)
    np.testing.assert_allclose(from_numbered.decision_function(numbered), expected)
    with pytest.raises(InputError, match="columns"):
        from_numbered.predict(numbered.iloc[:, ::-1])


def test_values_whose_squares_underflow_are_rejected():
    X, y = draw_values(10)
    with pytest.raises(InputError, match="too small"):
        CurveClassifier().fit(1e-200 * X, y)


def test_integrals_on_an_uneven_grid_are_weighted():
    t = np.concatenate([np.linspace(0, 0.1, 50), np.linspace(0.11, 1, 30)])
    fitted = CurveClassifier("centroid", h="none", h1="none", t=t).fit([0 * t, 0 * t, t**0, t**0], [0, 0, 1, 1])
    assert fitted.decision_function([t**2])[0] == pytest.approx(2 / 3 - 1, abs=2 * np.diff(t).max() ** 2 / 6)


def test_the_interval_limits_the_integral():
    fitted = CurveClassifier("centroid", h=2, h1=2, t=T, interval=(12.3, 17)).fit(
        [0 * T, 0 * T, T**0, T**0], [0, 0, 1, 1]
    )
    assert fitted.decision_function([T])[0] == pytest.approx(17**2 - 12.3**2 - 4.7)


@pytest.mark.parametrize("name", NAMES)
def test_new_curves_on_other_points_are_classified_properly(name):
    assert CurveClassifier(name, t=T).fit(*draw_values(60)).score(*draw_pairs(100, 1)) > 0.9


def test_criterion_is_invariant_to_units_of_t_and_y():
    X, y = draw_values(40)
    plain = CurveClassifier(t=T).fit(X, y)
    moved = CurveClassifier(t=1e6 + 1e3 * T).fit(1e-9 * X, y)
    np.testing.assert_allclose(moved.training_.validation.criterion, plain.training_.validation.criterion, atol=1e-6)


def test_a_large_sample_finds_a_difference_beyond_the_tenth_component():
    rng = np.random.default_rng(0)
    y = np.arange(800) % 2
    scores = rng.normal(size=(800, 20)) / np.arange(1, 21)
    scores[:, 15] += y / 2  # eight standard deviations
    X = scores @ np.cos(np.pi * np.outer(np.arange(20), np.linspace(0, 1, 60)))
    fitted = CurveClassifier().fit(X[:400], y[:400])
    assert fitted.classifier_.components > 10
    assert fitted.score(X[400:], y[400:]) > 0.95


def test_pickling_keeps_the_decisions():
    X, y = draw_values(40)
    fitted = CurveClassifier().fit(X, y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).decision_function(X), fitted.decision_function(X))


@pytest.mark.parametrize(("n", "m"), [(20, 5000), pytest.param(100_000, 100, marks=pytest.mark.slow)])
def test_large_samples_fit_in_a_gigabyte(n, m):
    t = np.linspace(10, 30, m)
    tracemalloc.start()
    try:
        X, y = draw_values(n, t)
        accuracy = CurveClassifier(t=t).fit(X, y).score(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert accuracy > 0.95
    assert peak < 650e6  # the interpreter and its libraries take about 300 MB more


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"h": -1}, "h: a bandwidth must be positive"),
        ({"h1": [1, 0]}, "h1: a bandwidth must be positive"),
        ({"h": np.nan}, "positive and finite"),
        ({"h": []}, "empty"),
        ({"h": "plugin"}, "Did you mean 'plug-in'"),
        ({"classifier": "QDA"}, "Did you mean 'qda'"),
        ({"classifier": "centroid", "components": 2}, "applies only"),
        ({"classifier": "qda", "components": 25}, "beyond the sample"),
        ({"components": 25}, "beyond the sample"),
        ({"classifier": "qda", "components": 19}, "left out"),
        ({"kernel": "gauss"}, "Did you mean 'gaussian'"),
        ({"criterion": "smooth"}, "Did you mean 'smoothed'"),
        ({"t": [1, 2]}, "each of the 40 columns"),
        ({"interval": (5, 1)}, "increasing"),
        ({"interval": (50, 60)}, "outside the points"),
        ({"scale": "1, 2, 3"}, "3 numbers are given for 2"),
        ({"priors": [0.5, 0.6]}, "sum 1"),
        ({"classifier": "centroid", "priors": [-1, 2]}, "positive"),
        ({"priors": [0.2, 0.3, 0.5]}, "2 classes"),
    ],
)
def test_invalid_options_are_rejected(options, cause):
    with pytest.raises(InputError, match=cause):
        CurveClassifier(**options).fit(*draw_values(40))


@pytest.mark.parametrize(
    ("cells", "value", "cause"),
    [((3, 5), np.inf, "curve 3.*infinite"), (4, np.nan, "curve 4.*empty"), ((2, 1), 1e200, "curve 2.*large")],
)
def test_invalid_curves_are_rejected(cells, value, cause):
    X, y = draw_values(10)
    X[cells] = value
    with pytest.raises(InputError, match=cause):
        CurveClassifier().fit(X, y)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (["a"] * 6, "one class"),
        (["a"] * 5 + ["b"], "'b' has one curve"),
        ([0, 1] * 2, "each curve"),
        (["a", "b", None] * 2, "curve 2 is missing"),
    ],
)
def test_invalid_labels_are_rejected(y, cause):
    with pytest.raises(InputError, match=cause):
        CurveClassifier().fit(draw_values(6)[0], y)


@pytest.mark.parametrize("rare_class_size", [2, 3, 5])
def test_rare_class_does_not_limit_the_component_count(rare_class_size):
    def draw_spectra(sizes, seed):
        """The classes differ only beneath four larger sources of variation, which it takes p = 5 to see past."""
        rng = np.random.default_rng(seed)
        labels = np.repeat([0, 1, 2], sizes)
        scores = rng.normal(size=(len(labels), 5)) * [50, 40, 30, 20, 1] + 8 * np.outer(labels, np.eye(5)[4])
        return scores @ np.cos(np.outer(range(5), np.linspace(0, np.pi, 40))), labels

    fitted = CurveClassifier(h="none", h1="none").fit(*draw_spectra((40, 30, rare_class_size), 0))
    assert fitted.classifier_.components == 5
    assert fitted.score(*draw_spectra((100, 100, 100), 1)) > 0.95  # the best possible is 0.9999


def test_error_names_the_class_by_its_label():
    X, y = draw_values(20)
    with pytest.raises(InputError, match="class 'beef'"):
        CurveClassifier("qda", components=15).fit(X, np.array(["beef", "pork"])[y])


@pytest.mark.parametrize(("names", "points"), [("X{:g}", T), ("{:g} nm", T**2), ("V{:g}", np.arange(40) + 1)])
def test_points_within_column_names_are_read_as_in_a_file(names, points):
    X, y = draw_values(30)
    points = points.round(2)
    frame = pd.DataFrame(X, columns=[names.format(x) for x in points])
    named = CurveClassifier(h=3, h1=3).fit(frame, y)
    plain = CurveClassifier(h=3, h1=3, t=points).fit(X, y)
    np.testing.assert_allclose(named.decision_function(frame), plain.decision_function(X))
    np.testing.assert_allclose(named.t_, points - names.startswith("V"))


def test_single_pair_is_not_parsed_as_two_curves():
    X, y = draw_values(20)
    with pytest.raises(InputError, match="put it in a list"):
        CurveClassifier("centroid", t=T).fit(X, y).predict((T, X[0]))


@pytest.mark.filterwarnings("error")
def test_columns_named_by_points_are_feature_names():
    X, y = draw_values(20)
    frame = pd.DataFrame(X, columns=[f"{400 + 2.5 * index}" for index in range(len(T))])
    fitted = CurveClassifier("centroid", h="none", h1="none").fit(frame, y)
    assert fitted.feature_names_in_.tolist() == frame.columns.tolist()
    assert fitted.feature_names_in_.dtype == object
    for same_curves in (X, frame.iloc[:, ::-1], frame.rename(columns=float)):
        assert fitted.decision_function(same_curves) == pytest.approx(fitted.decision_function(frame))
    with pytest.raises(ValueError, match="39 features"):
        fitted.predict(X[:, 1:])
    assert not hasattr(fitted.fit(frame.rename(columns=float), y), "feature_names_in_")


def test_scikit_learn_splits_a_dataset():
    pairs, labels = draw_pairs(24, seed=0)
    data = Dataset.of(Curves.from_pairs(pairs), labels)
    estimator = CurveClassifier("centroid", h="none", h1="none")
    expected = cross_val_score(estimator, pairs, labels, cv=3)
    np.testing.assert_array_equal(cross_val_score(estimator, data, data.labels, cv=3, error_score="raise"), expected)
    _, test, _, test_labels = train_test_split(data, data.labels, random_state=0)
    np.testing.assert_array_equal(test.labels, test_labels)
    np.testing.assert_array_equal(test.curves.y, data.curves[list(map(int, test.ids))].y)
