"""Groups a scenario's attachments by attempt and step, and the images of each visual comparison by name."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from sitegen.model.run import ATTEMPT_SUFFIX, Attachment, Scenario

_STEP_SUFFIX = re.compile(r" \(step (\d{1,6})\)$")
_COMPARISON_NAME = re.compile(r"(?is)(?:(.*)[-_. ])?(expected|actual|diff)(?:\.\w{3,4})?")


class AttachedFile(NamedTuple):
    attachment_index: int
    name: str
    attachment: Attachment


@dataclass
class Evidence:
    """The attachments of one attempt, identified by their index in the scenario."""

    files: list[AttachedFile] = field(default_factory=list)
    comparisons: dict[str, dict[str, int]] = field(default_factory=dict)
    by_step: dict[int, Evidence] = field(default_factory=dict)
    """The attachments that belong to a step of the final attempt, by the step's index. `files` omits them."""


def group_attachments_by_attempt(scenario: Scenario) -> list[Evidence]:
    """Return one `Evidence` for each attempt of `scenario`. The last one belongs to the final attempt."""
    attempts = [Evidence() for _ in range(len(scenario.attempts or ()) + 1)]
    for index, attachment in enumerate(scenario.attachments):
        name, evidence = attachment.name, attempts[-1]
        if (match := ATTEMPT_SUFFIX.search(name)) and 0 < int(match[1]) < len(attempts):
            name, evidence = _STEP_SUFFIX.sub("", name[: match.start()]), attempts[int(match[1]) - 1]
        elif (match := _STEP_SUFFIX.search(name)) and 0 < int(match[1]) <= len(scenario.authored_steps):
            name, evidence = name[: match.start()], evidence.by_step.setdefault(int(match[1]) - 1, Evidence())
        evidence.files.append(AttachedFile(index, name, attachment))
    for evidence in (*attempts, *attempts[-1].by_step.values()):
        indexes_by_name: dict[str, dict[str, int]] = {}
        for index, name, attachment in evidence.files:
            if attachment.media_type.startswith("image/") and (
                comparison_match := _COMPARISON_NAME.fullmatch(name[:300])
            ):
                indexes_by_name.setdefault(comparison_match[1] or "", {}).setdefault(comparison_match[2].lower(), index)
        evidence.comparisons = {
            name: side_indexes
            for name, side_indexes in indexes_by_name.items()
            if {"expected", "actual"} <= side_indexes.keys()
        }
        comparison_indexes = {
            index for side_indexes in evidence.comparisons.values() for index in side_indexes.values()
        }
        evidence.files = [file for file in evidence.files if file.attachment_index not in comparison_indexes]
    return attempts
