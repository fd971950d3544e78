"""The bars of the timeline. Positions and widths are percentages."""

from dataclasses import dataclass
from typing import NamedTuple

from sitegen.queries.timeline import Interval, Lane, Timeline
from sitegen.support.text import format_count, format_duration, truncate_text

MAX_LANE_COUNT, MIN_BAR_WIDTH, MAX_BAR_COUNT = 32, 0.5, 1200


@dataclass
class TimelineBar:
    left: float
    width: float
    interval: Interval
    """The first failure, or else the longest interval."""
    count: int = 1

    @property
    def label(self) -> str:
        interval, title = self.interval, truncate_text(self.interval.scenario.full_title, 100)
        status = f"an earlier attempt {interval.status}" if interval.is_earlier_attempt else interval.status
        others = f", and {format_count(self.count - 1, 'other test')}" if self.count > 1 else ""
        return f"{title} ({status}, {format_duration(interval.duration_ms)}){others}"


class TimelineRow(NamedTuple):
    name: str
    bars: list[TimelineBar]
    idle_percent: int
    is_longest_chain: bool


def _create_bars(timeline: Timeline, lane: Lane, min_width: float) -> list[TimelineBar]:
    """Adjacent intervals that are too narrow to see share a bar, which bounds the size of the page."""
    bars: list[TimelineBar] = []
    for interval in lane.intervals:
        left = 100 * (interval.start_ms - timeline.start_ms) / timeline.duration_ms
        width = 100 * interval.duration_ms / timeline.duration_ms
        if bars and width < min_width and left - bars[-1].left < min_width:
            bar = bars[-1]
            bar.width, bar.count = left + width - bar.left, bar.count + 1
            bar.interval = max(bar.interval, interval, key=lambda item: (item.status == "failed", item.duration_ms))
        else:
            bars.append(TimelineBar(left, width, interval))
    return bars


def create_timeline_rows(timeline: Timeline) -> list[TimelineRow]:
    longest_chain = timeline.longest_chain
    numbered_lanes = [
        (number, lane)
        for number, lane in enumerate(timeline.lanes, 1)
        if number <= MAX_LANE_COUNT or lane is longest_chain
    ]
    min_width = max(MIN_BAR_WIDTH, 100 * len(numbered_lanes) / MAX_BAR_COUNT)
    return [
        TimelineRow(
            truncate_text(lane.worker, 40) or f"lane {number}",
            _create_bars(timeline, lane, min_width),
            max(0, round(100 - 100 * lane.busy_ms / timeline.duration_ms)),
            lane is longest_chain,
        )
        for number, lane in numbered_lanes
    ]
