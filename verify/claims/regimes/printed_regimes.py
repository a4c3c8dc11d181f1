from collections import Counter
from functools import partial

from scipy.stats import binomtest

from reports.document import Table, format_estimate
from theory.predictions.centroid.constants import centroid_constants
from theory.random_models import FAMILY
from verify.audit.claim import Claim, Finding, Lab
from verify.checks.spot_checks import run_spot_check
from verify.core.verdicts import Verdict
from verify.experiments.model_variants import draw_model

MODEL_COUNT = 200
_SPOT_CHECK_COUNT = 3
_REGIMES = ("i", "ii", "iii", "iv")


def _predict_regimes(seed: int, index: int) -> tuple[str, str]:
    model = draw_model(seed, index)
    return centroid_constants(model).regime.name, centroid_constants(model, printed=True).regime.name


def _run_experiment(lab: Lab) -> Finding:
    pairs = lab.runner.map(partial(_predict_regimes, lab.seed), range(MODEL_COUNT), label="Comparing the regimes")
    mismatches = [index for index, (corrected, printed) in enumerate(pairs) if corrected != printed]
    low, high = binomtest(len(mismatches), MODEL_COUNT).proportion_ci()
    spot_checks = {
        i: run_spot_check(draw_model(lab.seed, i), {}, pairs[i][1], runner=lab.runner)
        for i in mismatches[:_SPOT_CHECK_COUNT] or [0]
    }
    confirmed_count = sum(spot.possible == (pairs[i][0],) for i, spot in spot_checks.items())
    counts = Counter(pairs)
    rows = [
        [str(i), *pairs[i], " or ".join(x.possible), format_estimate(x.c1), format_estimate(x.d)]
        for i, x in spot_checks.items()
    ]
    return Finding(
        Verdict.combine(spot.verdict for spot in spot_checks.values()),
        f"The printed constants name another regime than the corrected ones in {len(mismatches)} of {MODEL_COUNT}"
        f" random models: {len(mismatches) / MODEL_COUNT:.0%}, with a 95% interval of {low:.0%} to {high:.0%}. The"
        f" actual error was measured in {len(spot_checks)}, and shows the corrected regime in {confirmed_count}.",
        {
            "models": MODEL_COUNT,
            "wrong": len(mismatches),
            "share": len(mismatches) / MODEL_COUNT,
            "interval": (low, high),
        },
        [
            Table(
                ["corrected", *(f"printed ({name})" for name in _REGIMES)],
                [[f"({row})", *(str(counts[row, column]) for column in _REGIMES)] for row in _REGIMES],
                "Numbers of models.",
            ),
            Table(["model", "corrected", "printed", "measured", "c1", "d"], rows, text_columns=4),
        ],
    )


CLAIM = Claim(
    id="printed-regimes",
    section="3.1.1",
    where="Section 3.1.1, below (3.10)",
    printed=True,
    statement="The signs of c1 and d, as printed, tell which of the four cases a model is in.",
    experiment="Both readings are computed for random models, and the first few on which they differ are settled by"
    f" measuring the signs from the exact error. {FAMILY}",
    run=_run_experiment,
)
