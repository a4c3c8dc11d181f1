import pickle
from dataclasses import dataclass
from functools import cached_property

from numerics.execution.pickling import pickle_value


@dataclass(frozen=True)
class Job:
    parts: list
    scale: int = 3

    @cached_property
    def table(self):
        return [self.scale]


def test_a_cache_may_be_filled_while_its_owner_is_pickled():
    class OtherThread:
        def __reduce__(self):
            return int, (job.table[0],)

    job = Job([OtherThread()])
    copy = pickle.loads(pickle_value(job))
    assert (copy.parts, copy.scale, copy.table) == ([3], 3, [3])


def test_shared_and_circular_references_are_preserved():
    job = Job([])
    job.parts.append(job)
    first, second = pickle.loads(pickle_value([job, job]))
    assert first is second is first.parts[0]
