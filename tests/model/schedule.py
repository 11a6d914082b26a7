"""Which rows each step of an epoch holds."""

import math


class Schedule:
    def __init__(self, first_size, phases, epoch):
        # The size from each step on.
        self._sizes = {0: first_size}
        for phase in phases:
            if phase.get("epoch", 0) <= epoch:
                here = phase.get("epoch", 0) == epoch
                self._sizes[phase.get("start_step", 0) if here else 0] = phase.get(
                    "size"
                )

    def stretches(self, steps):
        """(size, first step, end) of each run of equal sizes before that step."""
        ends = [*list(self._sizes)[1:], math.inf]
        for (first, size), end in zip(self._sizes.items(), ends, strict=True):
            if first < steps:
                yield size, first, min(end, steps)

    def size(self, step):
        return list(self.stretches(step + 1))[-1][0]

    def first_row(self, step):
        return sum(size * (end - first) for size, first, end in self.stretches(step))

    def step_of(self, row):
        for size, first, end in self.stretches(math.inf):
            if row < size * (end - first):
                return first + row // size
            row -= size * (end - first)
