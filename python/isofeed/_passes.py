"""One long run of a dataset, cut into the passes that a framework calls epochs."""

import collections
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from . import _iterator
from ._batch import Batch
from ._checkpoint import checkpoint_of
from ._errors import FailedPreconditionError, InvalidArgumentError
from ._options import Options

# Starts an iterator, with these options added to the user's.
Start = Callable[[Options], _iterator.Iterator]


@dataclass(frozen=True)
class _Mark:
    """A batch that was handed out, and the pass and the count of steps after it."""

    batch: Batch
    epoch: int
    step: int


class Passes:
    """The run goes on across passes, so the next one's batches load ahead too.

    A pass is one epoch of the dataset. With `steps_per_pass`, pass n is instead the
    n-th stretch of so many steps. An endless dataset without that has one pass, which
    each loop goes on with.
    """

    def __init__(self, start: Start, steps_per_pass: int | None) -> None:
        self._start = start
        self.steps_per_pass = steps_per_pass
        # How many batches may be out before the oldest counts as trained on. None
        # leaves that to mark_trained.
        self.lead: int | None = 0
        self.wanted_epoch: int | None = None

        # Where the next batch to hand out stands.
        self.epoch = self.step = 0
        self._origin = Options()
        self._restored: dict[str, Any] | None = None
        self._just_restored = False
        self.iterator: _iterator.Iterator | None = None
        self._upcoming: collections.deque[Batch] = collections.deque()
        self._untrained: collections.deque[_Mark] = collections.deque()
        self._trained: _Mark | None = None
        self._current_pass = object()

    def next_pass(self, endless: bool) -> Iterator[Batch]:
        own = self._current_pass = object()
        self._go_to_next_pass(endless and self.steps_per_pass is None)
        while self._pass_has_more():
            self.step += 1
            mark = _Mark(self._upcoming.popleft(), self.epoch, self.step)
            self._untrained.append(mark)
            while self.lead is not None and len(self._untrained) > self.lead:
                self.mark_trained()
            yield mark.batch
            if self._current_pass is not own:
                raise FailedPreconditionError(
                    "the loader has been restored, or has begun another loop, in the "
                    "midst of this one; give each loop a loader of its own"
                )
        self.epoch, self.step = self.epoch + 1, 0

    def next_epoch(self) -> int:
        """The number of the pass that the next loop gets."""
        if self.wanted_epoch is not None:
            return self.wanted_epoch
        goes_on = self.step == 0 or (self._just_restored and self._pass_has_more())
        return self.epoch if goes_on else self.epoch + 1

    def is_at_end_of_pass(self) -> bool:
        return not self._pass_has_more()

    def mark_trained(self) -> None:
        if not self._untrained:
            raise FailedPreconditionError(
                "every batch that was given out counts as trained on; make the loader "
                "with reads_ahead=True, and mark each batch once"
            )
        self._trained = self._untrained.popleft()

    def state_dict(self, records: bool) -> dict[str, Any]:
        if self._trained is None and self._restored is not None:
            return dict(self._restored)
        if self._trained is None:
            # An iterator that delivers nothing gives the checkpoint of the start.
            options = Options(**self._origin, record_to=None, prefetch=0, device="cpu")
            with self._start(options) as start:
                return {**start.state_dict(), "epoch": self.epoch, "step": 0}
        if records and self.iterator is not None:
            self.iterator.state_dict()  # This writes the recording to the disk.
        mark = self._trained
        return {**mark.batch.state_dict(), "epoch": mark.epoch, "step": mark.step}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        _, epoch, step, steps, *_ = checkpoint_of(state).fields()
        if self.steps_per_pass is not None:
            epoch, step = divmod(steps, self.steps_per_pass)
        # The state of a plain iterator has only the checkpoint.
        epoch, step = state.get("epoch", epoch), state.get("step", step)
        if step > (self.steps_per_pass or step):
            raise InvalidArgumentError(
                f"the state is at step {step} of an epoch that now has only "
                f"{self.steps_per_pass}; give the same steps_per_epoch again"
            )
        self._restart(Options(resume=dict(state)), epoch, step)
        self._restored = {**state, "epoch": epoch, "step": step}
        self._just_restored = True
        self._current_pass = object()

    def stop(self) -> None:
        """Ends the run. A later loop goes on after the last batch trained on."""
        if self._trained is not None:
            goes_on = self.step > 0
            self.load_state_dict(self.state_dict(records=False))
            self._just_restored = goes_on
        else:
            self._restart(self._origin, self.epoch, self.step - len(self._untrained))

    def _restart(self, origin: Options, epoch: int, step: int) -> None:
        if self.iterator is not None:
            self.iterator.close()
        self.iterator = self._trained = None
        self._origin, self.epoch, self.step = origin, epoch, step
        self._upcoming.clear()
        self._untrained.clear()

    def _go_to_next_pass(self, only_one: bool) -> None:
        target = self.next_epoch()
        goes_on = self._just_restored or self.step == 0
        self.wanted_epoch, self._just_restored = None, False
        if only_one:
            # The last loop's reader took these, but stopped before training on them.
            self._upcoming.extendleft(m.batch for m in reversed(self._untrained))
            self.step -= len(self._untrained)
            self._untrained.clear()
        elif target == self.epoch + 1 and not self._pass_has_more():
            self.epoch, self.step = target, 0
        elif not (target == self.epoch and goes_on):
            origin = Options(first_epoch=target)
            if self.steps_per_pass is not None:
                origin = Options(start_step=target * self.steps_per_pass)
            self._restart(origin, target, 0)
            self._restored = None

    def _pass_has_more(self) -> bool:
        if self.steps_per_pass is not None and self.step >= self.steps_per_pass:
            return False
        if self.iterator is None:
            self.iterator = self._start(self._origin)
        if not self._upcoming:
            # No Python code runs inside this, so no interrupt can lose the batch.
            self._upcoming.extend(
                itertools.islice(iter(self.iterator.__next__, None), 1)
            )
        if not self._upcoming:
            return False
        return self.steps_per_pass is not None or self._upcoming[0].epoch == self.epoch
