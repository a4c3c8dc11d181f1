from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import sklearn.cluster  # noqa: F401  loads OpenMP, whose limit is per thread
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits

from numerics.execution import threads
from numerics.execution.runner import Runner


@pytest.fixture(autouse=True)
def _two_native_threads():
    threads._find_thread_pools.cache_clear()
    threads._find_thread_pools()
    with threadpool_limits(2):
        yield


def get_thread_counts(user_api="blas"):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == user_api}


def test_limit_applies_while_another_thread_controls_openblas():
    with ThreadPoolExecutor(1) as pool:
        counts = pool.submit(Runner(jobs=1).map, get_thread_counts, ["blas"], label="Counting").result()
    assert counts == [{1}]
    assert get_thread_counts() == {2}


def test_overlapping_jobs_restore_the_limits_when_the_first_ends_first():
    OpenBLASController.clear_controlling_thread()
    second_started = Event()
    first_ended = Event()

    def run_second_task(_):
        second_started.set()
        assert first_ended.wait(60)
        return get_thread_counts()

    def run_first_task(_):
        second = pool.submit(Runner(jobs=1).map, run_second_task, [0], label="Second")
        assert second_started.wait(60)
        return second

    with ThreadPoolExecutor(1) as pool:
        [second] = Runner(jobs=1).map(run_first_task, [0], label="First")
        first_ended.set()
        assert second.result() == [{1}]
        assert get_thread_counts() == get_thread_counts("openmp") == {2}


def test_per_thread_limit_applies_in_each_thread():
    def count_in_new_thread():
        with threadpool_limits(2, "openmp"):
            return Runner(jobs=1).map(get_thread_counts, ["openmp"], label="Inner"), get_thread_counts("openmp")

    with threads.limit_blas_threads(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(count_in_new_thread).result() == ([{1}], {2})
