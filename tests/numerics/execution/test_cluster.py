"""Against real Dask clusters, which these tests start on loopback."""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from numerics.error_rates.engine_selection import actual_errors
from numerics.execution import cluster as cluster_module
from numerics.execution.runner import Runner, open_runner
from theory.core.errors import InputError
from theory.model.file.loading import load_model

distributed = pytest.importorskip("distributed")


@contextmanager
def local_cluster(workers, **options):
    # Without a dashboard Dask still serves a status page, by default on every interface.
    with distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
        **options,
    ) as started:
        yield started


@pytest.fixture(scope="module")
def address():
    with local_cluster(2) as started:
        yield started.scheduler_address


def test_a_simulation_gives_the_same_numbers_on_a_cluster(address):
    def simulate(runner):
        model = load_model("random_design").resized(points=30, curves=5)
        return actual_errors(model, [(0.2, 0.2)], se=0.01, seed=3, runner=runner)

    with open_runner(scheduler=address) as runner:
        assert os.getpid() not in runner.map(lambda _: os.getpid(), range(4), label="Asking")
        assert simulate(runner) == simulate(Runner(jobs=1))


def test_short_tasks_are_chunked_and_may_capture_the_runner(address, monkeypatch):
    monkeypatch.setattr(cluster_module, "MAX_CHUNKS", 7)
    with open_runner(scheduler=address) as runner:
        actual = runner.map(lambda task: sum(runner.map(abs, [task, -task], label="In")), range(100), label="Out")
    assert actual == list(range(0, 200, 2))


def test_cluster_checkpoint_resumes_locally(address, tmp_path):
    with open_runner(scheduler=address, checkpoint=tmp_path) as runner:
        runner.map(np.sqrt, range(5), label="Roots")
    with open_runner(checkpoint=tmp_path) as runner:
        assert runner.map(np.sqrt, range(8), label="Roots") == list(np.sqrt(range(8)))
        assert runner.checkpoint.resumed_count == 5


def test_bad_input_in_a_task_keeps_its_message(address):
    with open_runner(scheduler=address) as runner, pytest.raises(InputError, match="no_such_model"):
        runner.map(load_model, ["no_such_model"], label="Loading")


def test_worker_with_other_code_is_rejected(address, monkeypatch):
    monkeypatch.setattr(cluster_module, "compute_code_fingerprint", lambda: b"another version")
    with open_runner(scheduler=address) as runner, pytest.raises(InputError, match="another version of smoothcheck"):
        runner.map(abs, [1], label="Trying")


def test_losing_a_worker_loses_no_result(address, tmp_path):
    died = tmp_path / "died"

    def draw(task):
        if task == 5 and not died.exists():
            died.touch()
            os._exit(1)
        return np.random.default_rng(task).random()

    with open_runner(scheduler=address) as runner:
        actual = runner.map(draw, range(20), label="Drawing")
    assert died.exists()
    assert actual == [np.random.default_rng(task).random() for task in range(20)]


def test_run_waits_for_workers_and_resumes_after_scheduler_loss(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_TIMEOUT", 3)
    tasks = [0.05 + task / 1000 for task in range(30)]
    with local_cluster(0, processes=False) as started:

        def meddle(label, done, total):
            if label.startswith("Waiting for a worker"):
                started.scale(1)
            elif done == 3:
                started.close()

        with (
            pytest.raises(InputError, match="lost the connection"),
            open_runner(scheduler=started.scheduler_address, checkpoint=tmp_path, progress=meddle) as runner,
        ):
            runner.map(time.sleep, tasks, label="Sleeping")
    with open_runner(checkpoint=tmp_path) as runner:
        runner.map(time.sleep, tasks, label="Sleeping")
        assert 3 <= runner.checkpoint.resumed_count < len(tasks)


def test_a_killed_scheduler_gives_a_message_and_no_traceback(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [caplog.handler])
    loopback = ["--host", "127.0.0.1", "--port", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", *loopback]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as scheduler:
        try:
            address = next(line.split()[-1] for line in scheduler.stderr if "Scheduler at:" in line)

            def kill(label, done, total):
                if label.startswith("Waiting for a worker"):
                    threading.Timer(1, scheduler.kill).start()  # once the task is waiting there

            with (
                pytest.raises(InputError, match="lost the connection"),
                open_runner(scheduler=address, progress=kill) as runner,
            ):
                runner.map(abs, [1], label="Trying")
        finally:
            scheduler.kill()
    assert "Traceback" not in caplog.text


def test_an_address_where_nothing_listens_is_bad_input(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_TIMEOUT", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        for text in (f"tcp://127.0.0.1:{port}", f"nonsense://127.0.0.1:{port}", ""):
            with pytest.raises(InputError, match="scheduler: "), open_runner(scheduler=text):
                pass


def report_python_3_14(monkeypatch, role):
    get_versions = distributed.Client.get_versions

    def get_other_versions(client):
        versions = get_versions(client)
        report = versions["scheduler"] if role == "scheduler" else next(iter(versions["workers"].values()))
        report["host"]["python"] = "3.14.2.final.0"
        return versions

    monkeypatch.setattr(distributed.Client, "get_versions", get_other_versions)


@pytest.mark.parametrize("role", ["scheduler", "worker"])
def test_another_python_version_is_rejected_on_connection(address, monkeypatch, role):
    report_python_3_14(monkeypatch, role)
    with pytest.raises(InputError, match=f"the {role} .*runs Python 3.14, but"), open_runner(scheduler=address):
        pass


@pytest.mark.parametrize("failure", ["import_a_module_with_newer(syntax", "__import__('not_installed')"])
def test_worker_that_joins_later_with_another_python_version_is_named(address, monkeypatch, failure):
    with open_runner(scheduler=address) as runner:
        report_python_3_14(monkeypatch, "worker")
        monkeypatch.setattr(cluster_module, "_RUN_CHUNK", failure)
        with pytest.raises(InputError, match=r"the worker tcp://127\.0\.0\.1:\d+ runs Python 3\.14"):
            runner.map(abs, [1], label="Trying")
