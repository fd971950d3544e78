"""What "What broke" shows of a cause. A fact that all its tests share is stated once."""

from typing import NamedTuple

from sitegen.formats.options import Options, is_web_url
from sitegen.model.browser import list_evidence_lines
from sitegen.model.diagnosis import Diagnosis, Suspect
from sitegen.model.run import Run
from sitegen.queries.cause_summaries import describe_range, get_suspect_label
from sitegen.queries.causes import Cause
from sitegen.support.messages import create_message
from sitegen.support.text import DAY_MS, format_count


class SuspectRow(NamedTuple):
    label: str
    suspect: Suspect
    url: str


def format_age(age_ms: float) -> str:
    units = (("day", DAY_MS), ("hour", 3_600_000), ("minute", 60_000))
    return next((format_count(int(age_ms // size), unit) for unit, size in units if age_ms >= size), "under a minute")


class CauseView:
    def __init__(self, cause: Cause, run: Run, options: Options, row_indexes: dict[int, int]) -> None:
        """`row_indexes` has the position in `run` of each failure, by `id`."""
        self.diagnosis = diagnosis = cause.diagnosis or Diagnosis(0, None)
        self.difference, self.owners = cause.shared_difference, cause.owners
        self.trigger, self.severity = cause.shared_trigger, cause.severity
        evidence_lines = list_evidence_lines(cause.failure.browser or {}, 1)
        self.browser_lines = [(label, text) for label, text in evidence_lines if text != self.trigger]
        self.row_indexes = " ".join(str(row_indexes[id(scenario)]) for scenario in cause.scenarios)
        files = {scenario.source_file for scenario in cause.scenarios}
        self.shared_file = files.pop() if len(files) == 1 and len(cause.tests) > 1 else ""
        self.has_shared_owners = (
            bool(diagnosis.owners) or len({tuple(scenario.owners or ()) for scenario in cause.scenarios}) == 1
        )
        self.suspects = [
            SuspectRow(
                get_suspect_label(diagnosis, index),
                suspect,
                url if is_web_url(url := options.get_suspect_url(suspect)) else "",
            )
            for index, suspect in enumerate(diagnosis.suspects)
        ]
        self.label = self.range_text = ""
        if onset := diagnosis.onset:
            self.label = create_message({"new": "New", "flaky": "Flaky", "old": "Already failing"}[onset.kind])
            if onset.kind == "old" and onset.first_failure:
                self.label = create_message(
                    "Failing for {age}", age=format_age(run.finished_at_ms - onset.first_failure.finished_at_ms)
                )
            if not diagnosis.is_confident and (onset.last_pass or onset.kind == "old"):
                self.range_text = describe_range(onset)
