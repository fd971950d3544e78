"""Gives each failure of a run its diagnosis: its cause, when that began, and what probably broke it."""

from typing import TYPE_CHECKING

from sitegen.model.diagnosis import Diagnosis, Revision
from sitegen.model.run import Run
from sitegen.queries.cause_keys import mark_old_triggers
from sitegen.queries.causes import Group, group_by_strong_evidence, merge_by_weak_evidence
from sitegen.queries.matching import compute_changes
from sitegen.queries.onsets import find_onsets, get_revision
from sitegen.readers import ReadOptions
from sitegen.readers.project.project_metadata import load_owner_lookup
from sitegen.readers.project.repository_paths import RepositoryPaths
from sitegen.support.lists import group_by

if TYPE_CHECKING:
    from sitegen.store.history import HistoryView

MAX_RANGE_COUNT = 5
"""The number of commit ranges that are read from git, newest first."""


def diagnose_run(
    run: Run, baseline: Run | None, history: HistoryView | None, repository: RepositoryPaths, read_options: ReadOptions
) -> None:
    """Set `diagnosis` on the failures of `run`. Without a baseline or an earlier run, there is none."""
    failures = [scenario for scenario in run.scenarios if scenario.status == "failed"]
    trends = history.trends["scenarios"] if history and len(history.trends["runs"]) > 1 else {}
    for scenario in failures:
        scenario.diagnosis = None
    if not failures or not (baseline or trends):
        return
    from sitegen.api.suspects import SuspectFinder, SuspectSources

    packages: dict[Revision, dict[str, str] | None] = dict(history.packages_by_revision) if history else {}
    packages |= {get_revision(known_run): known_run.packages for known_run in (baseline, run) if known_run}
    sources = SuspectSources(run, baseline, packages, repository, read_options.create_sanitizer().sanitize_output)
    onsets = find_onsets(run, failures, baseline, compute_changes(baseline, run) if baseline else None, trends)
    if baseline:
        mark_old_triggers(
            [scenario for onset, scenario in zip(onsets, failures, strict=True) if onset and onset.kind == "new"],
            baseline,
        )
    pairs_by_onset = group_by(zip(onsets, failures, strict=True), lambda pair: pair[0])
    newest_first = sorted(
        pairs_by_onset, key=lambda onset: -onset.first_failure.finished_at_ms if onset and onset.first_failure else 0
    )
    diagnosed_groups: list[tuple[Group, Diagnosis]] = []
    for onset_index, onset in enumerate(newest_first):
        scenarios = [scenario for _, scenario in pairs_by_onset[onset]]
        if onset and onset.last_pass and onset.first_failure and onset_index < MAX_RANGE_COUNT:
            finder = SuspectFinder(sources, onset, onset.last_pass, onset.first_failure)
            diagnosed_groups += finder.diagnose_failures(scenarios)
        else:
            groups = merge_by_weak_evidence(group_by_strong_evidence(scenarios))
            diagnosed_groups += ((group, Diagnosis(0, onset)) for group in groups)
    owner_lookup = load_owner_lookup(repository.directory) if run.passing_callers else None
    for index, (group, diagnosis) in enumerate(diagnosed_groups):
        diagnosis.index = index
        if owner_lookup and diagnosis.is_confident and (file := diagnosis.suspects[0].file):
            diagnosis.owners = owner_lookup.get_file_owners(file)
        for scenario in group:
            scenario.diagnosis = diagnosis
