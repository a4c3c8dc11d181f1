import multiprocessing
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import weakref
from contextlib import closing
from dataclasses import replace
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
from joblib import cpu_count
from threadpoolctl import threadpool_info, threadpool_limits

from numerics.execution import checkpoints
from numerics.execution.checkpoints import Checkpoint
from numerics.execution.runner import Runner, open_runner
from theory.core.errors import InputError

CALLS = []


def draw(seed, task):
    CALLS.append(task)
    return np.random.default_rng([seed, task]).random()


def run(checkpoint, seed=0, count=10, **options):
    """The results, and the tasks that had to be computed."""
    CALLS.clear()
    with open_runner(checkpoint=checkpoint, **options) as runner:
        return runner.map(partial(draw, seed), range(count), label="Drawing"), sorted(CALLS)


@pytest.mark.parametrize("jobs", [1, 2, None])
def test_results_come_in_order_and_progress_counts_them(jobs):
    def slow_first(task):
        time.sleep(0.05 * (task == 0))
        return task**2

    seen = []
    assert Runner(jobs, lambda *call: seen.append(call)).map(slow_first, range(5), label="L") == [0, 1, 4, 9, 16]
    assert seen == [("L", done, 5) for done in range(6)]
    assert Runner(jobs).map(slow_first, [], label="L") == []


def test_blas_has_one_thread_in_tasks_even_after_a_nested_job_ends():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def task(_):
        Runner().map(abs, [1, 2], label="inner")
        return threads()

    task(0)
    with threadpool_limits(2):
        assert Runner().map(task, range(4), label="outer") == [{1}] * 4
        assert threads() == {2}


def test_an_interrupted_run_computes_only_what_is_missing(tmp_path):
    def interrupt(label, done, total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, jobs=1, progress=interrupt)
    assert run(tmp_path, jobs=2) == (run(None)[0], [4, 5, 6, 7, 8, 9])
    assert run(tmp_path, count=12) == (run(None, count=12)[0], [10, 11])


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_run_resumes_with_the_same_numbers(tmp_path):
    (tmp_path / "study.py").write_text(
        """
import os, signal, sys
import numpy as np
from numerics.execution import checkpoints
from numerics.execution.runner import open_runner

def draw(task):
    if task == 6 and os.environ.get("DIE"):
        os.kill(os.getpid(), signal.SIGKILL)
    return np.random.default_rng(task).random()

checkpoints.SAVE_INTERVAL = 0
os.environ["DIE"] = sys.argv[1]
with open_runner(jobs=1, checkpoint="saved") as runner:
    print(runner.map(draw, range(10), label="Drawing"), runner.checkpoint.resumed_count)
"""
    )
    first, second = (
        subprocess.run([sys.executable, "study.py", die], cwd=tmp_path, capture_output=True, text=True)
        for die in ("yes", "")
    )
    assert first.returncode == -signal.SIGKILL
    assert second.stdout == f"{[np.random.default_rng(task).random() for task in range(10)]} 6\n"


def test_results_of_other_settings_or_other_code_are_never_used(tmp_path, monkeypatch):
    run(tmp_path, seed=0)
    assert run(tmp_path, seed=1) == run(None, seed=1)
    assert run(tmp_path, seed=0)[1] == []
    monkeypatch.setattr(checkpoints, "compute_code_fingerprint", lambda: b"another version")
    assert run(tmp_path, seed=0)[1] == list(range(10))


def test_corrupt_result_is_recomputed(tmp_path):
    expected, _ = run(tmp_path)
    with closing(sqlite3.connect(Checkpoint(tmp_path).path)) as database, database:
        key, value = database.execute("SELECT key, value FROM results").fetchone()
        flipped = value[:-8] + bytes([value[-8] ^ 1]) + value[-7:]
        database.execute("UPDATE results SET value = ? WHERE key = ?", (flipped, key))
    results, computed = run(tmp_path)
    assert (results, len(computed)) == (expected, 1)


def test_corrupt_checkpoint_is_reported_and_unmodified(tmp_path):
    (path := Checkpoint(tmp_path).path).write_text("not a database, but long enough to be taken for one")
    with pytest.raises(InputError, match=r"checkpoint-1\.sqlite: cannot use"):
        run(tmp_path)
    errors = []
    assert run(Checkpoint(tmp_path, on_error=errors.append)) == run(None)
    assert len(errors) == 1
    assert path.read_text().startswith("not a database")


def test_discard_keeps_other_runs_until_the_retention_period_ends(tmp_path, monkeypatch):
    run(tmp_path, seed=0)
    run(mine := Checkpoint(tmp_path), seed=1)
    mine.discard()
    assert (len(run(tmp_path, seed=0)[1]), len(run(tmp_path, seed=1)[1])) == (0, 10)
    monkeypatch.setattr(checkpoints, "RETENTION_PERIOD", -1)
    mine.discard()
    assert len(run(tmp_path, seed=0)[1]) == 10


@pytest.mark.parametrize("options", [{"jobs": 0}, {"jobs": 2, "scheduler": "tcp://127.0.0.1:8786"}])
def test_invalid_options_are_rejected_before_startup(options):
    with pytest.raises(InputError, match="jobs: "):
        run(None, **options)


two_cores = pytest.mark.skipif(cpu_count() < 2, reason="one core has no workers")


def test_pool_distributes_tasks_preserves_order_and_propagates_errors(pooled_runner):
    actual = pooled_runner.map(lambda x: time.sleep(0.02) or (x * x, os.getpid()), range(20), label="Apart")
    assert [square for square, _ in actual] == [x * x for x in range(20)]
    assert len({process for _, process in actual}) == 2
    with pytest.raises(InputError, match="jobs: must be at least 1"):
        pooled_runner.map(Runner, [0], label="Bad input")
    with pytest.raises(ZeroDivisionError, match="division by zero") as raised:
        pooled_runner.map(lambda x: 1 / x, [0], label="Failing")
    assert "in run_task" in str(raised.value.__cause__)
    tester = os.getpid()
    with pytest.raises(InputError, match="run again to resume"):
        pooled_runner.map(lambda _: os.getpid() == tester or os._exit(1), [0], label="Dying")


def test_a_local_task_may_name_a_lazy_import(pooled_runner, tmp_path):
    names = {}
    exec("lazy from math import sqrt\ntask = lambda x: sqrt(x)", names)
    runner = replace(pooled_runner, checkpoint=Checkpoint(tmp_path))
    assert runner.map(names["task"], [4, 9], label="Lazy") == [2, 3]


def test_a_task_may_print_or_exit_in_any_process(pooled_runner):
    assert pooled_runner.map(lambda x: print("x" * 99, flush=True) or x, range(6), label="Printing") == [*range(6)]
    with pytest.raises(SystemExit):
        Runner().map(sys.exit, [1, 2], label="Exiting", apart=True)


def test_worker_caches_a_job_only_while_it_is_active(pooled_runner):
    def count_calls(calls, _):
        calls.add_note("called")
        sys.last_calls = weakref.ref(calls)
        return len(calls.__notes__)

    with pooled_runner.pool.distribute_tasks(partial(count_calls, InputError())) as run:
        assert [run(0), run(0), *pooled_runner.map(abs, [-7], label="Between"), run(0)] == [1, 2, 7, 3]
    assert pooled_runner.map(lambda _: sys.last_calls() is None, [0], label="Later") == [True]


SCRIPT_WITHOUT_MAIN_GUARD = """
import os, sys, time
from numerics.execution.runner import Runner

try:
    with Runner(jobs=2).with_processes() as runner:
        while len(set(runner.map(lambda _: time.sleep(0.05) or os.getpid(), [0, 1], label="Waiting"))) < 2:
            pass
        runner.map(lambda _: print("worker output", flush=True), [0], label="Printing")
        print("ready", flush=True)
        runner.map(time.sleep, [600, 600], label="Sleeping")
except KeyboardInterrupt:
    sys.exit(130)
"""


@two_cores
@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize("interrupt", [True, False], ids=["ctrl-c", "kill"])
def test_subprocesses_ignore_the_working_directory_and_exit_with_the_script(tmp_path, interrupt):
    script = tmp_path / "scripts" / "study.py"
    script.parent.mkdir()
    script.write_text(SCRIPT_WITHOUT_MAIN_GUARD)
    for name in ("signal", "numpy", "joblib"):
        (tmp_path / f"{name}.py").write_text("open('imported', 'w')")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, script], cwd=tmp_path, text=True, process_group=0, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        if interrupt:
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        _, errors = process.communicate(timeout=60)  # returns once every subprocess has closed the pipes
    assert not (tmp_path / "imported").exists()
    if interrupt:
        assert (process.returncode, errors) == (130, "worker output\n")


def build_barrier_task(directory):
    """Return a task that waits until two processes run it, and returns its process id."""

    def wait_for_peer(_):
        (directory / f"{os.getpid()}.pid").touch()
        deadline = time.monotonic() + 120
        while len(list(directory.glob("*.pid"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return os.getpid()

    return wait_for_peer


@two_cores
@pytest.mark.skipif(os.name != "posix", reason="needs signal 0")
def test_worker_exits_when_its_job_finishes(tmp_path):
    [other] = set(Runner().map(build_barrier_task(tmp_path), range(2), label="Meeting", apart=True)) - {os.getpid()}
    with pytest.raises(ProcessLookupError):
        os.kill(other, 0)


@pytest.mark.parametrize("is_daemon", [False, True])
def test_apart_tasks_run_sequentially_if_no_worker_can_start(monkeypatch, is_daemon):
    alone = threading.Lock()

    def task(_):
        if free := alone.acquire(blocking=False):
            time.sleep(0.01)
            alone.release()
        return free

    monkeypatch.setattr(multiprocessing.current_process(), "daemon", is_daemon)
    monkeypatch.setattr("numerics.execution.processes.ProcessPoolExecutor", Mock(side_effect=OSError))
    assert Runner().map(task, range(8), label="Apart", apart=True) == [True] * 8


def test_sequential_tasks_start_no_worker(monkeypatch):
    executor_class = Mock()
    monkeypatch.setattr("numerics.execution.processes.ProcessPoolExecutor", executor_class)
    with Runner().with_processes() as runner:
        assert [runner.map(abs, [-task], label="Single") for task in range(3)] == [[0], [1], [2]]
    executor_class.assert_not_called()


def test_daemon_process_starts_no_pool(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    with Runner().with_processes() as runner:
        assert runner.pool is None


@pytest.mark.parametrize("jobs", [1, 2])
def test_concurrent_stages_use_at_most_jobs_workers(jobs):
    def task(name):
        start = time.monotonic()
        time.sleep(0.01)
        return name, start, time.monotonic()

    stages = [lambda runner, i=i: runner.map(task, range(i, i + 5), label="Stage") for i in (0, 5, 10)]
    names, starts, ends = np.concatenate(Runner(jobs).run_concurrently(stages)).T
    assert names.tolist() == list(range(15))
    assert max(((starts <= moment) & (moment < ends)).sum() for moment in starts) <= jobs


def test_stage_with_many_tasks_does_not_starve_another(pooled_runner, tmp_path):
    begun, ended = tmp_path / "begun", tmp_path / "ended"

    def wait(_):
        begun.touch()
        return ended.exists() or time.sleep(0.01)

    def one(runner):
        while not begun.exists():
            time.sleep(0.01)
        runner.map(lambda _: ended.touch(), [0], label="One")

    many, _ = pooled_runner.run_concurrently([lambda runner: runner.map(wait, range(2000), label="Many"), one])
    assert many.count(None) < 1000


@pytest.mark.parametrize("jobs", [1, 2])
def test_exception_of_the_earliest_stage_is_raised(jobs):
    with pytest.raises(InputError, match="not -1"):
        Runner(jobs).run_concurrently([lambda _: time.sleep(0.2) or Runner(-1), lambda _: Runner(-2)])


@pytest.mark.parametrize("nested", [False, True])
def test_exception_in_one_stage_cancels_the_later_stages(pooled_runner, nested):
    ended = threading.Event()

    def endless(runner):
        try:
            while True:
                runner.map(time.sleep, [0.01], label="Endless")
        finally:
            ended.set()

    later = (lambda runner: runner.run_concurrently([endless, lambda _: None])) if nested else endless
    with pytest.raises(InputError, match="jobs: "):
        pooled_runner.run_concurrently([lambda runner: time.sleep(0.1) or Runner(0), later])
    assert ended.wait(60)
