import os
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from numerics.classifiers.centroid import CENTROID
from numerics.error_rates.samplers.literal import LiteralSampler
from numerics.execution.fingerprints import compute_fingerprint
from numerics.execution.pickling import pickle_value
from numerics.execution.runner import Runner
from theory.model.file.loading import load_model


def scaled_by(factor):
    return lambda x: factor * x


def test_values_that_differ_in_any_way_have_different_fingerprints():
    model = load_model("regime_i")
    noisier = replace(model.populations[0], noise_sd=sp.Rational(123, 100))
    long = np.zeros(5000)
    values = [
        *(None, 0, 0.0, -0.0, False, "0", b"0", 0.1, np.nextafter(0.1, 1).item(), np.float32(0.1)),
        *([], (), {}, set(), [[1], 2], [1, [2]], [[1, 2]], ["ab", "c"], ["a", "bc"], {1: 2}, {2: 1}, range(3)),
        *(long, long.reshape(50, 100), long.astype(int), np.where(np.arange(5000) == 2500, 1e-300, 0)),
        *(np.sin, np.cos, scaled_by, scaled_by(2), scaled_by(3), partial(max, 1), partial(min, 1), partial(max, 2)),
        *(partial(round, ndigits=1), partial(round, ndigits=2), model.nu, model.resized(points=7).nu, model.bind),
        *(model, model.resized(points=7), replace(model, populations=(noisier, model.populations[1]))),
    ]
    assert len({compute_fingerprint(value) for value in values}) == len(values)


def test_caches_shared_parts_and_the_number_of_workers_do_not_count():
    sampler = LiteralSampler(load_model("regime_i"), [(0.1, 0.1)], CENTROID)
    before = compute_fingerprint(sampler)
    assert sampler.batch >= 1
    assert compute_fingerprint(sampler) == before
    row = [1.5]
    assert compute_fingerprint([row, row]) == compute_fingerprint([[1.5], [1.5]])
    assert compute_fingerprint(Runner(jobs=2, progress=print)) == compute_fingerprint(Runner())


def test_another_process_finds_the_same_fingerprint():
    code = (
        "from numerics.execution.fingerprints import compute_fingerprint; from theory.model.file.loading import "
        "load_model;"
        "print(compute_fingerprint([load_model('two_parameters'), set('abcdefgh')]).hex())"
    )
    environment = os.environ | {"PYTHONHASHSEED": "123"}
    there = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, env=environment)
    assert there.stdout.strip() == compute_fingerprint([load_model("two_parameters"), set("abcdefgh")]).hex()


SCRIPT = """
import abc, dataclasses, enum, functools, typing
import numba
import numpy as np

OFFSET = 1
unused = {unused}

class Kind(enum.Enum):
    SMALL = 2

class Base(abc.ABC):
    @abc.abstractmethod
    def __call__(self, x): ...

    @staticmethod
    def get_constant():
        return 3

class Job(Base):
    def __init__(self):
        self.tags = {{"a", "b", "c", "d"}}
        self.owner = self

    @property
    def scale(self):
        return Kind.SMALL.value

    def __call__(self, x):
        return Result(compute(x, Settings()) * self.scale + super().get_constant(), Pair(1, 2))

@dataclasses.dataclass(frozen=True)
class Settings:
    power: int = 4

class Pair(typing.NamedTuple):
    first: int
    second: int

@dataclasses.dataclass(slots=True)
class Result[T]:
    value: T
    pair: Pair

@numba.njit
def compiled(x):
    return x + 5

@functools.cache
def cached(x):
    return x + 6

def compute(x, settings, *, shift=7):
    if x in {{"p", "q", "r"}}:
        return compiled(x)
    return compute(-x, settings) if x < 0 else int(np.sum([cached(x) ** settings.power + OFFSET + shift]))
"""


def define_job(source, file_name):
    namespace = {"__name__": "__main__"}
    exec(compile(source, file_name, "exec"), namespace)
    return namespace["Job"]()


def test_location_and_use_of_a_notebook_definition_do_not_count():
    expected = compute_fingerprint(define_job(SCRIPT.format(unused=0), "/tmp/ipykernel_1/1.py"))
    job = define_job("\n# A comment\n" + SCRIPT.format(unused=1), "/tmp/ipykernel_2/2.py")
    assert compute_fingerprint(job) == expected
    pickle_value(job(1))
    assert compute_fingerprint(job) == expected


def test_every_edit_of_a_notebook_definition_counts():
    source = SCRIPT.format(unused=0)
    edits = ["OFFSET = 1", "SMALL = 2", "return 3", "int = 4", "x + 5", "x + 6", "shift=7", "Pair(1", "x < 0", '"d']
    sources = [source, *(source.replace(text, f"{text[:-1]}9") for text in edits)]
    assert len({compute_fingerprint(define_job(text, "cell.py")) for text in sources}) == len(sources)


def test_script_resumes_and_gets_instances_of_its_own_classes(tmp_path):
    study = f"""
from numerics.execution.runner import open_runner
with open_runner(jobs=1, checkpoint={str(tmp_path)!r}) as runner:
    results = runner.map(Job(), range(3), label="Study")
print(runner.checkpoint.resumed_count, results == [Job()(x) for x in range(3)])
"""
    command = [sys.executable, "-c", SCRIPT.format(unused=0) + study]
    outputs = [subprocess.check_output(command, text=True, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"]
    assert outputs == ["0 True\n", "3 True\n"]
