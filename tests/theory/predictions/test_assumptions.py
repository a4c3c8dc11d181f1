import pytest

from tests.two_classes import SMOOTH, two_classes
from theory.core.errors import InputError
from theory.model.file.loading import load_model
from theory.predictions.assumptions import check_assumptions

WAVES = [(2, "sin(2*pi*t)"), (1, "cos(2*pi*t)")]
LINES = [(3, "1"), (1, "t")]


def describe_assumption(label, model, **options):
    equation = label[1:].partition(")")[0]
    (result,) = (x for x in check_assumptions(model, [equation], **options) if x.id == label)
    return f"{result.status}: {result.reason}"


def test_valid_model_leaves_only_assumptions_on_sequences_undecided():
    assumptions = check_assumptions(load_model("three_cosines"))
    assert len(assumptions) == 15
    assert {x.id: x.status for x in assumptions if x.status != "holds"} == {
        "(3.7)(a)": "undecided",
        "(3.7)(c)": "undecided",
    }


@pytest.mark.parametrize(
    ("mean", "expected"),
    [
        ("abs(t - 0.3)^3", "holds"),
        ("t^2.5", "holds"),
        ("max(t - 0.3, 0)^2", "fails: population[1].mean: its second derivative jumps at t = 0.3"),
        ("t^1.5", "fails: population[1].mean: its second derivative is unbounded at t = 0"),
        ("abs(t - 0.3)", "fails: population[1].mean: its slope jumps at t = 0.3"),
        ("sqrt(1 - cos(4*pi*t))", "fails: population[1].mean: its slope jumps at t = 0.5"),
        ("atan(1/(t - 0.3001))", "fails: population[1].mean: jumps at t = 0.3001"),
    ],
)
def test_smoothness_of_a_mean(mean, expected):
    assert describe_assumption("(3.6)(b)", two_classes(("0", mean))).startswith(expected)


@pytest.mark.parametrize(
    ("covariance", "expected"),
    [
        ("min(s, t)", "its slope jumps at t = s"),
        ("(1 + abs(s - t))*exp(-abs(s - t))", "its third derivative jumps at t = s"),
        ("(1 + abs(s - t) + (s - t)^2/3)*exp(-abs(s - t))", "holds"),
        ("1 + abs(s - 0.5)*abs(t - 0.5)", "its slope jumps at t = 0.5"),
    ],
)
def test_smoothness_of_a_covariance(covariance, expected):
    assert expected in describe_assumption("(3.6)(b)", two_classes(("0", "t"), (covariance, SMOOTH[1])))


@pytest.mark.parametrize("density", ["t", "sin(pi*t)", "sqrt(1 - t)", "(t - 0.3141)^2"])
def test_vanishing_density_is_rejected_with_its_assumption(density):
    with pytest.raises(InputError, match=r"\(3.5\)\(c\)"):
        two_classes(("0", "t"), density=density)


@pytest.mark.parametrize(
    ("label", "keys", "expected"),
    [
        ("(3.5)(c)", {"density": "1 + abs(t - 0.5)"}, "fails: design.density: its slope jumps at t = 0.5"),
        ("(3.7)(b)", {"kernel": "gaussian"}, "fails: kernel: gaussian has no compact support"),
        ("(3.7)(b)", {"kernel": "uniform"}, "fails: kernel: jumps at u = -1"),
        ("(3.7)(b)", {"kernel": "triangular"}, "holds"),
        ("(3.6)(a)", {"covariances": ([(1, "t - 2/3")], LINES)}, "fails: population[0].components: τ_0 = 0"),
        ("(3.12)(a)", {"covariances": ("cos(2*pi*(s - t))", LINES)}, "fails: Eigenvalues 1 and 2 of class 0 are tied"),
        ("(3.12)(a)", {}, "undecided"),
        ("(3.12)(b)", {}, "fails"),
        ("(3.12)(b)", {"covariances": ("(1 + s*t)^2", "cos(s - t)")}, "holds: Class 0 has rank 3. Class 1 has rank 2"),
        ("(3.12)(d)", {"covariances": (WAVES, LINES)}, "holds"),
        ("(3.12)(d)", {"covariances": (LINES, WAVES)}, "fails: The part of μ_1 outside the span"),
        ("(3.12)(e)", {"covariances": (WAVES, [(1.5, 1)])}, "fails: Both are 1.5"),
        ("(3.13)(a)", {"covariances": (WAVES, [(1, 1)])}, "fails: Class 1 has only 1 eigenvalues"),
        ("(3.13)(b)", {"covariances": ("min(s, t)", "2*min(s, t)")}, "fails"),
    ],
)
def test_each_assumption_can_fail_or_be_undecided(label, keys, expected):
    assert describe_assumption(label, two_classes(("0", "t"), **keys)).startswith(expected)


def test_uniform_scores_are_not_gaussian():
    assert describe_assumption("(3.6)(a)", load_model("case_a")).startswith(
        "fails: population[0].scores: the distribution is uniform"
    )


def test_unknown_assumption_is_rejected():
    with pytest.raises(InputError, match=r"unknown assumption '3\.8'"):
        check_assumptions(load_model("regime_i"), ["3.8"])
