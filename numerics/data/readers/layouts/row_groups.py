"""The rows of a table grouped by curve, and how a column behaves within the groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from numerics.data.readers.header import is_strictly_monotonic
from numerics.data.readers.table import Indices
from theory.core.arrays import Array


@dataclass(frozen=True, eq=False)
class RowGroups:
    """`codes` gives each row's group. Groups are numbered from 0 in order of appearance."""

    codes: Indices

    @classmethod
    def create_single(cls, row_count: int) -> Self:
        """Return one group that holds every row."""
        return cls(np.zeros(row_count, dtype=np.intp))

    def __len__(self) -> int:
        return len(self.first_rows)

    @cached_property
    def first_rows(self) -> Indices:
        """The index of each group's first row."""
        return np.flatnonzero(np.diff(np.maximum.accumulate(self.codes), prepend=-1))

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(self.codes, kind="stable")

    def compute_steps(self, values: Array) -> tuple[Array, Indices]:
        """Return the differences between a group's successive rows, and the later row of each pair."""
        is_within_group = np.diff(self.codes[self._order]) == 0
        with np.errstate(invalid="ignore"):
            return np.diff(values[self._order])[is_within_group], self._order[1:][is_within_group]

    def sort_rows(self, points: Array) -> Indices:
        """Return the row indices by group, and by point within a group."""
        return np.argsort(self.codes + 1j * points, kind="stable")  # unlike lexsort, fast on sorted rows

    def count_ties(self, points: Array, order: Indices | None = None) -> Indices:
        """Return each group's number of rows that repeat a point. `order` is the result of `sort_rows`."""
        order = self.sort_rows(points) if order is None else order
        codes = self.codes[order]
        is_tie = (np.diff(points[order]) == 0) & (np.diff(codes) == 0)
        return np.bincount(codes[1:][is_tie], minlength=len(self))

    def is_sorted(self, values: Array) -> bool:
        """Return whether the values strictly increase in every group, or strictly decrease in every group."""
        return is_strictly_monotonic(self.compute_steps(values)[0])

    def collect_codes(self, value_codes: Indices) -> Indices:
        """Return each group's first code that is not missing (-1), or -1 if there is none."""
        group_codes = value_codes[self.first_rows]
        if (group_codes < 0).any():
            rows = np.flatnonzero(value_codes >= 0)
            groups, first = np.unique(self.codes[rows], return_index=True)
            group_codes[groups] = value_codes[rows[first]]
        return group_codes

    def find_variation(self, value_codes: Indices) -> int | None:
        """Return the first row whose code differs from an earlier one in its group. Missing codes are ignored."""
        differs = (value_codes >= 0) & (value_codes != self.collect_codes(value_codes)[self.codes])
        return int(differs.argmax()) if differs.any() else None

    def split_by(self, value_codes: Indices) -> Self:
        """Return the groups of rows that share both a group and a code."""
        return type(self)(pd.factorize(self.codes * (value_codes.max() + 2) + value_codes + 1)[0])
