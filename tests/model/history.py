"""What a pipeline's history makes of its sources and of its pack."""

import lanes


class History:
    def __init__(self, message, lane_count, schedule_of):
        self._growth = message.all("growth")
        self._pack_lengths = message.all("pack_lengths")
        self._lanes, self._schedule_of = lane_count, schedule_of

    def has_growth(self):
        return bool(self._growth)

    def records(self, source, use, size, visit):
        for entry in self._growth:
            until = entry.get("until_epoch", 0), entry.get("until_pass", 0)
            is_own = (entry.get("source"), entry.get("use", 0)) == (source, use)
            if is_own and (visit.epoch, visit.round_ or 0) < until:
                size = min(size, entry.get("records", 0))
        return size

    def pack_length(self, length, visit, row):
        """That of a row of the visit's lane."""
        schedule = self._schedule_of(visit.epoch)
        for entry in self._pack_lengths:
            steps = entry.get("until_step", 0)
            end_row = lanes.given(self._lanes, visit.lane, schedule, steps)
            if (visit.epoch, row) < (entry.get("until_epoch", 0), end_row):
                return entry.get("length")
        return length
