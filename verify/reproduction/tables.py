"""Running the replicates of a table, and aggregating them into its cells."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np

from numerics.error_rates.monte_carlo import Replicates
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from theory.core.arguments import check_count, validate_arguments
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.model.file.loading import load_model
from verify.reproduction.directions import evaluate_directions, predict_moves
from verify.reproduction.protocols import TRAINING_SIZES, StudyProtocol, resolve_protocol
from verify.reproduction.published import get_published_accuracy
from verify.reproduction.samples import ADDED_NOISE_SD, ResampledSource, SimulatedSource, Source, Spectra
from verify.reproduction.table_results import TOLERANCE, Cell, Choices, Reproduction
from verify.reproduction.trial import COLUMNS, SMOOTHINGS, Trial, run_trial

CASES = {1: ("A", "B", "C"), 2: ("D", "E", "F")}
PAPER_REPLICATES = 200
MAX_REPLICATES = 20_000

type Setting = tuple[str, int]
"""A case and a noise version."""


@validate_arguments
def reproduce_table(
    table: int,
    *,
    spectra: Spectra | None = None,
    reading: StudyProtocol | str = "fitted",
    replicates: int = PAPER_REPLICATES,
    cases: Sequence[str] | None = None,
    seed: int = 0,
    runner: Runner = DEFAULT_RUNNER,
) -> Reproduction:
    """Recompute a table of section 4 of the paper, and compare each cell with the published one.

    Parameters
    ----------
    table : {1, 2, 3}
        Tables 1 and 2 are simulated; Table 3 needs `spectra`.
    spectra : Spectra, optional
        The result of `read_spectra`.
    reading : {"fitted", "plain"}, default "fitted"
        The protocol for the details that the paper does not state.
    replicates : int, default 200
        The number of replicates of each setting.
    cases : sequence of str, optional
        A subset of "A" to "C" for Table 1, or of "D" to "F" for Table 2.
    seed : int, default 0
        A replicate's random numbers depend only on the seed, its setting and its index.
    runner : Runner, optional
        Runs the replicates.

    Returns
    -------
    Reproduction
        The cells, and what cross-validation selected.

    Raises
    ------
    InputError
        If an argument is out of range, or does not apply to `table`.

    Examples
    --------
    >>> from numerics import Runner
    >>> result = reproduce_table(1, cases=["B"], replicates=1, runner=Runner(jobs=1))
    >>> len(result.cells), result.cells[0].smoothing
    (54, 'CV')
    """
    reading = resolve_protocol(reading)
    validate_request(table, spectra is not None, replicates, cases)
    simulated = {} if spectra else _build_simulated_sources(table, cases, reading)
    sources: dict[Setting, Source] = dict(simulated)
    if spectra:
        sources = {("ovarian", noise): ResampledSource(spectra, sd) for noise, sd in enumerate(ADDED_NOISE_SD)}
    tasks = list(product(sources, range(replicates)))
    trials = runner.map(partial(_run_replicate, sources, reading, seed), tasks, label=f"Table {table}", apart=True)
    by_setting = {setting: trials[i * replicates : (i + 1) * replicates] for i, setting in enumerate(sources)}
    choices = [
        choice
        for setting, setting_trials in by_setting.items()
        for choice in _generate_choices(setting, setting_trials)
    ]
    directions = []
    if simulated:
        settings = [(simulated[x.case, x.noise].kept_model, x) for x in choices]
        moves = runner.map(predict_moves, settings, label="Constants of the cases", apart=True)
        directions = evaluate_directions(choices, moves)
    cells = tuple(
        cell
        for setting, setting_trials in by_setting.items()
        for cell in _generate_cells(table, setting, setting_trials)
    )
    fallback = float(np.mean([trial.fallback for trial in trials]))
    return Reproduction(table, reading, replicates, seed, cells, tuple(choices), tuple(directions), fallback, spectra)


def validate_request(table: int, has_data: bool, replicates: int, cases: Sequence[str] | None) -> None:
    """Validate the arguments of `reproduce_table` before any data is read."""
    if table not in (1, 2, 3):
        raise InputError(f"table: the paper has Tables 1, 2 and 3, not {table}")
    if table == 3 and not has_data:
        raise InputError(
            "data: Table 3 needs the ovarian spectra (set 8-7-02), which are not distributed with smoothcheck; give"
            " --data with a wide CSV file, or a directory with a subdirectory of spectra for each class"
        )
    if table != 3 and has_data:
        raise InputError(f"data: applies only to Table 3; Table {table} is simulated")
    check_count("replicates", replicates, 1, MAX_REPLICATES)
    if cases and table == 3:
        raise InputError("case: applies only to Tables 1 and 2")
    for case in cases or ():
        if case.upper() not in CASES[table]:
            raise InputError(f"case: Table {table} has the cases {', '.join(CASES[table])}, not '{case}'")


def _build_simulated_sources(
    table: int, cases: Sequence[str] | None, protocol: StudyProtocol
) -> dict[Setting, SimulatedSource]:
    selected_cases = [case for case in CASES[table] if not cases or case in map(str.upper, cases)]
    return {
        (case, noise): SimulatedSource(
            load_model(f"case_{case.lower()}", parameters={"noise_version": noise}), protocol
        )
        for case, noise in product(selected_cases, (1, 2, 3))
    }


def _run_replicate(
    sources: Mapping[Setting, Source], protocol: StudyProtocol, seed: int, task: tuple[Setting, int]
) -> Trial:
    (case, noise), replicate_index = task
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(ord(case[0]), noise, replicate_index)))
    return run_trial(sources[case, noise], protocol, rng)


def _compute_mean_and_se(values: Sequence[Array], index: tuple[int, ...]) -> tuple[float, float]:
    replicates = Replicates(np.array([value[index] for value in values]))
    return float(replicates.mean), float(replicates.se) if len(replicates) > 1 else math.nan


def _generate_cells(table: int, setting: Setting, trials: Sequence[Trial]) -> Iterator[Cell]:
    positions = product(enumerate(TRAINING_SIZES), enumerate(COLUMNS), enumerate(SMOOTHINGS))
    for (i, n), (j, classifier), (s, smoothing) in positions:
        key = (*setting, n, classifier, smoothing)
        if (paper := get_published_accuracy(table).get(key)) is not None:  # Table 3 has no column without smoothing
            mean, se = _compute_mean_and_se([trial.percent_correct for trial in trials], (i, j, s))
            gap = round(mean - paper, 10)
            yield Cell(table, *key, mean, se, paper, gap, abs(gap) <= TOLERANCE)


def _generate_choices(setting: Setting, trials: Sequence[Trial]) -> Iterator[Choices]:
    plug_in = float(np.mean([trial.plug_in for trial in trials]))
    for (i, n), (j, classifier) in product(enumerate(TRAINING_SIZES), enumerate(COLUMNS)):
        index = (i, j, list(SMOOTHINGS).index("CV"))
        gamma = _compute_mean_and_se([trial.gamma for trial in trials], index)
        gamma1 = _compute_mean_and_se([trial.gamma1 for trial in trials], index)
        components = int(np.bincount([int(trial.components[index]) for trial in trials]).argmax())
        yield Choices(*setting, n, classifier, *gamma, *gamma1, components or None, plug_in)
