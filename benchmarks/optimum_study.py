"""The predicted optimum and the recommendation, against dense searches on random models.

Run `python -m benchmarks.optimum_study limit` or `python -m benchmarks.optimum_study size`.
"""

import sys

import numpy as np

from tests.oracles import DenseLimit
from theory import random_model
from verify import predict_optimum
from verify.refinement import compute_excess_error

_SEED = 2013


def compare_limit(index: int) -> tuple[float, float, bool]:
    """The excess of the predicted optimum over a dense search, the gap in its error, and whether it is the origin."""
    model = random_model(np.random.default_rng([_SEED, index]))
    optimum = predict_optimum(model)
    oracle = DenseLimit(model)
    error = oracle.compute_errors([optimum.h], [optimum.h1]).item()
    return error - oracle.search_densely(), abs(error - optimum.error.value), optimum.h == optimum.h1 == 0


def main(study: str) -> None:
    if study == "limit":
        excess, gaps, at_origin = np.transpose([compare_limit(index) for index in range(300)])
        print(f"300 models: worst excess {excess.max():.1e}, worst gap {gaps.max():.1e}, {at_origin.sum():.0f} at 0")
    else:
        excess = [
            compute_excess_error(random_model(np.random.default_rng([_SEED + 2, index])))[0] for index in range(100)
        ]
        print(f"100 models: median excess {np.median(excess):.1e}, worst {max(excess):.1e} ({np.argmax(excess)})")


if __name__ == "__main__":
    main(sys.argv[1])
