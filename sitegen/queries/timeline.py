"""When each test ran on each worker."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sitegen.model.run import ENVIRONMENT_SEPARATOR, Run, Scenario, Status
from sitegen.support.lists import group_by

MIN_DURATION_MS, MIN_IDLE_RATIO, CLOCK_TOLERANCE_MS, OVERLAP_TOLERANCE_MS = 1000, 0.25, 2000, 5


class Interval(NamedTuple):
    start_ms: float
    duration_ms: float
    status: Status
    worker: str
    scenario: Scenario
    is_earlier_attempt: bool = False

    @property
    def end_ms(self) -> float:
        return self.start_ms + self.duration_ms


@dataclass
class Lane:
    """Intervals that do not overlap, in order."""

    worker: str
    intervals: list[Interval] = field(default_factory=list)

    @property
    def busy_ms(self) -> float:
        return sum(interval.duration_ms for interval in self.intervals)


@dataclass
class Timeline:
    start_ms: float
    duration_ms: float
    lanes: list[Lane]

    @property
    def idle_ratio(self) -> float:
        return max(0, 1 - sum(lane.busy_ms for lane in self.lanes) / (self.duration_ms * len(self.lanes)))

    @property
    def has_earlier_attempts(self) -> bool:
        return any(interval.is_earlier_attempt for lane in self.lanes for interval in lane.intervals)

    @property
    def longest_chain(self) -> Lane:
        """The tests that ran one after another until the end. The run is shorter only if these take less time."""
        return max(self.lanes, key=lambda lane: lane.intervals[-1].end_ms)


def _iter_intervals(run: Run) -> Iterator[Interval]:
    for scenario in run.scenarios:
        if (start_ms := scenario.as_read.get("startedAtMs")) is None:
            continue
        environment = scenario.project.rpartition(ENVIRONMENT_SEPARATOR)[0]
        prefix = f"{environment}{ENVIRONMENT_SEPARATOR}" if environment and scenario.worker else ""
        for attempt in scenario.attempts or ():
            if "startedAtMs" in attempt:
                worker, duration_ms = prefix + attempt.get("worker", ""), attempt.get("durationMs", 0)
                yield Interval(attempt["startedAtMs"], duration_ms, attempt["status"], worker, scenario, True)
        yield Interval(start_ms, scenario.duration_ms, scenario.status, prefix + scenario.worker, scenario)


def _assign_lanes(worker: str, intervals: list[Interval]) -> list[Lane]:
    """A worker needs several lanes if it runs tests concurrently, or if the results do not name workers."""
    lanes: list[Lane] = []
    busy_lanes: list[tuple[float, int]] = []
    free_indexes: list[int] = []
    for interval in sorted(intervals, key=lambda interval: interval.start_ms):
        while busy_lanes and busy_lanes[0][0] <= interval.start_ms + OVERLAP_TOLERANCE_MS:
            heapq.heappush(free_indexes, heapq.heappop(busy_lanes)[1])
        if not free_indexes:
            free_indexes.append(len(lanes))
            lanes.append(Lane(worker))
        lanes[index := heapq.heappop(free_indexes)].intervals.append(interval)
        heapq.heappush(busy_lanes, (interval.end_ms, index))
    return lanes


def create_timeline(run: Run) -> Timeline | None:
    """Return None for a run that is brief, has no start times, or ran one test after another with little idle time."""
    # Stored state also has results from earlier runs.
    intervals = [
        interval
        for interval in _iter_intervals(run)
        if interval.duration_ms
        and run.started_at_ms - CLOCK_TOLERANCE_MS <= interval.start_ms <= run.finished_at_ms + CLOCK_TOLERANCE_MS
    ]
    if len(intervals) < 2:
        return None
    start_ms = min(interval.start_ms for interval in intervals)
    by_worker = group_by(intervals, lambda interval: interval.worker)
    workers = sorted(by_worker, key=lambda worker: (len(worker), worker))  # "gw2" comes before "gw10".
    lanes = [lane for worker in workers for lane in _assign_lanes(worker, by_worker[worker])]
    timeline = Timeline(start_ms, max(interval.end_ms for interval in intervals) - start_ms, lanes)
    is_informative = timeline.duration_ms >= MIN_DURATION_MS and (lanes[1:] or timeline.idle_ratio >= MIN_IDLE_RATIO)
    return timeline if is_informative else None
