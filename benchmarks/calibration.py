"""Coverage of the measured uncertainties, and error rates of the verdict, on `benchmarks.calibration_corpus`.

    python -m benchmarks.calibration DIRECTORY [SEED]

Each model's comparisons are stored in DIRECTORY, so an interrupted run resumes. The tables are in docs/validation.md.
"""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.calibration_corpus import FAMILIES, draw_case, generate_cells
from numerics.execution.runner import Runner
from theory.core.estimates import Estimate
from theory.model.designs import DESIGNS
from verify.checks.comparison import CONSTANT_PATHS, Comparison, compare_measurements, select_decisive_comparisons
from verify.checks.model_check import evaluate_remainders, measure_designs
from verify.core.theory_selection import predict_constants
from verify.core.verdicts import Verdict

VALIDATION_SEEDS = {"centroid": 1, "scaled": 2, "qda": 2}
"""The models of each classifier's lower seeds were used to design the measurement."""
PLANTED_ERROR = 0.03
LEADING_FRACTION = 0.1
"""A leading constant is at least this fraction of the largest of its kind."""


@dataclass(frozen=True)
class CaseResult:
    """The comparisons of one model with its reference constants: on the grid, simulated, and those that decide.

    `remainder` is the verdict on the remainder, which is tested for the models on a grid.
    """

    labels: tuple[str, ...]
    exact: list[Comparison]
    simulated: list[Comparison]
    decisive: list[Comparison]
    remainder: Verdict | None

    @property
    def verdict(self) -> Verdict:
        return Verdict.combine(row.verdict for row in self.decisive)


def run_case(directory: Path, seed: int, cell: tuple[str, str, str]) -> CaseResult:
    """Measure one model, or load its stored comparisons."""
    path = directory / f"{seed} {' '.join(cell).replace('/', '_')}.json"
    if not path.exists():
        case = draw_case(seed, *cell)
        measurements = measure_designs(case.model, case.classifier, seed=seed, runner=Runner(jobs=1))
        reference = predict_constants(case.model, classifier=case.classifier)
        *simulated, exact = compare_measurements(measurements, reference)
        groups = [exact, simulated[0] if simulated else [], select_decisive_comparisons(measurements, reference)]
        remainder = None
        if case.model.design.is_common:
            remainder = evaluate_remainders(case.model, case.classifier, measurements[-1], 1, Runner(jobs=1))[False]
        record = {
            "comparisons": [[asdict(row) for row in group] for group in groups],
            "remainder": remainder and remainder.verdict,
        }
        path.write_text(json.dumps(record), encoding="utf-8")
    record = json.loads(path.read_text(encoding="utf-8"))
    groups = [[_deserialize_comparison(row) for row in group] for group in record["comparisons"]]
    return CaseResult(cell, *groups, remainder=record["remainder"] and Verdict(record["remainder"]))


def _deserialize_comparison(row: dict) -> Comparison:
    return Comparison(row["name"], Estimate(**row["measured"]), Estimate(**row["predicted"]), row["tolerance"])


def plant_errors(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Return the comparisons of the leading constants, with each reference value raised and lowered by 3%."""
    largest: dict[str, float] = {}
    for row in comparisons:
        kind, _ = CONSTANT_PATHS[row.name]
        largest[kind] = max(largest.get(kind, 0), abs(row.predicted.value))
    return [
        replace(row, predicted=Estimate(factor * row.predicted.value, row.predicted.bound))
        for row in comparisons
        if row.predicted.sign and abs(row.predicted.value) >= LEADING_FRACTION * largest[CONSTANT_PATHS[row.name][0]]
        for factor in (1 - PLANTED_ERROR, 1 + PLANTED_ERROR)
    ]


def format_row(label: str, results: Sequence[CaseResult]) -> str:
    def format_count(outcomes: list[bool]) -> str:
        return f"{sum(outcomes):,} of {len(outcomes):,}" if outcomes else "–"

    cells = [
        label,
        format_count([row.agrees for result in results for row in result.exact]),
        format_count([row.agrees for result in results for row in result.simulated]),
        format_count([result.verdict == Verdict.CONFIRMED for result in results]),
        str(sum(result.verdict == Verdict.REFUTED for result in results)),
        format_count([row.verdict == Verdict.REFUTED for result in results for row in plant_errors(result.exact)]),
    ]
    return f"| {' | '.join(cells)} |"


def format_report(results: Sequence[CaseResult]) -> str:
    lines = [
        "| Models | Covered, exact | Covered, simulated | Confirmed | Refuted | 3% errors refuted |",
        "|---|---|---|---|---|---|",
        format_row("All", results),
    ]
    for label in ("centroid", "scaled", "qda", *DESIGNS, *FAMILIES):
        lines.append(format_row(label, [result for result in results if label in result.labels]))
    exact = [row for result in results for row in result.exact]
    covered_alone = sum(row.gap <= row.measured.bound for row in exact)
    median, upper = np.quantile([row.measured.bound / row.tolerance for row in exact], [0.5, 0.95])
    remainders = Counter(str(result.remainder) for result in results if result.remainder)
    lines += [
        "",
        f"Remainders: {', '.join(f'{count} {verdict}' for verdict, count in remainders.items())}.",
        f"Exact constants covered without the reference's bound: {covered_alone:,} of {len(exact):,}.",
        f"Exact uncertainty over tolerance: median {median:.2g}, 95th percentile {upper:.2g}.",
    ]
    return "\n".join(lines)


def main(directory: Path, seed: int | None) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    results = []
    for cell in generate_cells():
        results.append(run_case(directory, VALIDATION_SEEDS[cell[1]] if seed is None else seed, cell))
        print(format_row(", ".join(cell), results[-1:]), file=sys.stderr)
    print(format_report(results))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else None)
