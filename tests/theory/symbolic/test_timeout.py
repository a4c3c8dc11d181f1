import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from theory.symbolic.timeout import run_with_timeout


def consume_cpu(seconds):
    deadline = time.thread_time() + seconds
    while time.thread_time() < deadline:
        pass
    return "done"


def test_cpu_time_of_other_threads_does_not_count():
    with ThreadPoolExecutor(1) as pool:
        assert run_with_timeout(0.1, lambda: pool.submit(consume_cpu, 0.3).result()) == "done"


def test_each_thread_is_interrupted_at_its_own_limit():
    def run_until_interrupted(seconds):
        start = time.thread_time()
        assert run_with_timeout(seconds, lambda: consume_cpu(30)) is None
        return time.thread_time() - start >= seconds

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(run_until_interrupted, [0.02, 0.05, 0.1]))


def test_swallowed_interruption_is_repeated():
    def swallow_once():
        with suppress(BaseException):
            consume_cpu(30)
        return consume_cpu(30)

    assert run_with_timeout(0.01, swallow_once) is None


def test_nothing_is_interrupted_after_the_job_and_the_watchers_end():
    threads_before = set(threading.enumerate())
    for index in range(20):
        run_with_timeout(0.005, lambda index=index: run_with_timeout(0.005, lambda: consume_cpu(index / 1000)))
    assert consume_cpu(0.03) == "done"
    for watcher in set(threading.enumerate()) - threads_before:
        watcher.join(30)
        assert not watcher.is_alive()
