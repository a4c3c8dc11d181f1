from reports.document import Table, format_estimate
from theory.core.estimates import Estimate
from theory.model.definition import Model
from theory.predictions.centroid.formulas import compute_overall_estimates
from verify.audit.claim import Claim, Finding, Lab
from verify.core.decisions import apply_precondition, equals
from verify.experiments.model_variants import build_model_variant
from verify.measurement.centroid import measure_constants


def _measure_overall_d(lab: Lab, model: Model) -> Estimate:
    measurement = lab.once(measure_constants, model)
    return compute_overall_estimates(measurement.c, measurement.c1, measurement.d, model.priors, model.nus).d


def _run_experiment(lab: Lab) -> Finding:
    # Equal priors would make d vanish for a second reason, whatever the noise.
    shared_keys = {"covariance": "exp(-8*(s-t)^2)", "noise_sd": 1}
    equal_noise_d, control_d = (
        _measure_overall_d(
            lab,
            build_model_variant(
                "wrong_regime", "alike", [shared_keys | {"prior": 0.7}, shared_keys | {"prior": 0.3} | change]
            ),
        )
        for change in ({}, {"noise_sd": 2})
    )
    return Finding(
        apply_precondition(control_d.sign != 0, equals(equal_noise_d, 0, resolution=0.01 * abs(control_d.value))),
        f"With priors 0.7 and 0.3, d is {format_estimate(equal_noise_d)}. With the noise of one class doubled, it is"
        f" {format_estimate(control_d)}.",
        {"d": equal_noise_d, "d with unequal noise": control_d},
        [
            Table(
                ["noise", "measured d"],
                [["equal", format_estimate(equal_noise_d)], ["doubled in class 1", format_estimate(control_d)]],
            )
        ],
    )


CLAIM = Claim(
    id="d-zero",
    section="3.1.1",
    where="Section 3.1.1, after the four cases",
    printed=True,
    statement="d⁰ = 0 if the covariance, the noise variance, m_kj and n_k are the same in both classes.",
    experiment="The d_kj are extrapolated from the exact error of such a model, and of a control with unequal noise.",
    run=_run_experiment,
)
