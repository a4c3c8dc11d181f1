from concurrent.futures import ThreadPoolExecutor

import mpmath
import pytest
import sympy as sp

from theory.core.vectorization import t
from theory.model.file.expressions import parse_expression
from theory.model.smoothness import find_first_discontinuity

KINK = sp.Abs(t - sp.Rational(1, 3)) ** 3


def test_mpmath_precision_is_thread_safe():
    before = mpmath.mp.prec

    def find_discontinuity(_):
        sp.erf(sp.Rational(1, 3)).evalf(20)
        return find_first_discontinuity("mean", KINK * sp.exp(t) + sp.sin(t), t, (0.0, 1.0), 2)

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(find_discontinuity, range(200))) == {None}
    assert mpmath.mp.prec == before


@pytest.mark.parametrize("name", ["sqrt", "log", "tan", "asin", "tanh", "asinh", "erf", "erfc", "gamma", "pnorm"])
def test_functions_are_evaluated_at_full_precision(name):
    smooth = parse_expression(f"{name}(t/pi + 1/7) * exp(1)", {"t": t})
    assert find_first_discontinuity("mean", KINK + smooth, t, (0.0, 1.0), 2) is None
    assert find_first_discontinuity("mean", KINK + smooth, t, (0.0, 1.0), 3).order == 3
