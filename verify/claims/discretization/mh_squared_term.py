from numerics.classifiers.centroid import CENTROID
from reports.document import format_estimate
from theory.model.file.loading import load_model
from verify.audit.claim import Claim, Finding, Lab
from verify.core.decisions import equals, evaluate_existence
from verify.experiments.fixed_points_per_bandwidth import EXPERIMENT, GRID_SPACINGS, measure_discretization_gap
from verify.experiments.model_variants import build_model_variant


def _run_experiment(lab: Lab) -> Finding:
    designs = [(load_model(name), GRID_SPACINGS) for name in ("three_cosines", "wrong_regime")]
    # Here c < 0, so the terms in h² and 1/m have the same sign, and their sum follows a single power law.
    random_design_model = build_model_variant(
        "regime_iv", "regime_iv on random points", design={"kind": "random", "points": 200}
    )
    designs.append((random_design_model.resized(curves=3), 10))
    gaps = {model.name: lab.once(measure_discretization_gap, model, CENTROID, spacings) for model, spacings in designs}
    upper_bounds = {
        name: max(abs(w.value) + w.bound for w in gap.compute_coefficients(2)) for name, gap in gaps.items()
    }
    exponents = {name: gap.exponent for name, gap in gaps.items()}
    return Finding(
        evaluate_existence(equals(p, 0, resolution=0.1) for p in exponents.values()),
        "With mh fixed, such a term would keep the effect of h from vanishing. It goes as m^p, with "
        + "; ".join(
            f"p = {format_estimate(p)} and |w| < {upper_bounds[name]:.1e} in {name}" for name, p in exponents.items()
        )
        + ".",
        {f"exponent in {name}": p for name, p in exponents.items()}
        | {f"largest |w| in {name}": w for name, w in upper_bounds.items()},
        [gap.build_table(name) for name, gap in gaps.items()],
    )


CLAIM = Claim(
    id="mh-squared-term",
    section="3.1.1",
    where="Section 3.1.1, on h",
    printed=True,
    statement="The centroid's error has a term w/(mh)², of either sign, whose balance with h² decides the best h.",
    experiment=f"{EXPERIMENT} The verdict is on the models tried."
    " As a bound on the remainder, O{(mh)⁻²} is not in doubt.",
    run=_run_experiment,
)
