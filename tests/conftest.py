import os
import time

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run one to a core, and spare BLAS threads would only spin

settings.register_profile(
    "quick", derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=500)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="session", autouse=True)
def _isolate_cache_directory(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pooled_runner():
    """A runner whose worker process has started, and so runs the task of any single-task job."""
    from numerics.execution.runner import Runner  # after OMP_NUM_THREADS is set

    if Runner().cores < 2:
        pytest.skip("one core has no workers")
    with Runner(jobs=2).with_processes() as runner:
        while set(runner.map(lambda _: time.sleep(0.05) or os.getpid(), [0, 1], label="Waiting")) == {os.getpid()}:
            pass
        yield runner
