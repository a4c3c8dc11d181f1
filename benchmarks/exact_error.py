"""The exact error on a grid, beside a dense eigendecomposition and Imhof's integral."""

from collections.abc import Iterator

from benchmarks.timing import Row, measure_best_time, measure_peak_memory
from numerics.error_rates.exact import build_grid_model, exact_error
from tests.oracles import compute_dense_error
from theory.model.definition import Model
from theory.model.file.loading import load_model

H, H1 = 0.05, 0.08


def _run_uncached(model: Model):
    build_grid_model.cache_clear()
    return exact_error(model, H, H1)


def generate_rows() -> Iterator[Row]:
    model = load_model("wrong_regime").resized(points=800)
    gap = max(
        abs(ours.value - dense)
        for ours, dense in zip(_run_uncached(model), compute_dense_error(model, H, H1), strict=True)
    )
    if gap > 1e-7:
        raise AssertionError(f"the exact error differs from the dense one by {gap:.1e}")
    yield Row(
        "Exact error, m = 800, to 1e-7",
        "dense eigendecomposition and Imhof's integral",
        measure_best_time(lambda: compute_dense_error(model, H, H1), 1, warm_up=False),
        measure_best_time(lambda: _run_uncached(model), 10),
        100,
        f"within {gap:.0e}",
        measure_peak_memory(lambda: _run_uncached(model)),
    )
    large = model.resized(points=20_000)
    seconds, memory = (
        measure_best_time(lambda: _run_uncached(large), 2),
        measure_peak_memory(lambda: _run_uncached(large)),
    )
    yield Row("Exact error, m = 20,000", "none: the matrix would take 29 GB", None, seconds, None, "–", memory)
