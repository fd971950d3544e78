"""Combines a sprint's records with the current test results."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NotRequired, TypedDict

from sitegen.model.run import Counts, Json, Run, Scenario, Status, Summary
from sitegen.model.sprint import PHASES, Artifact, Finding, Integrity, Sprint, get_severity_rank
from sitegen.queries.changed_code import is_test_path
from sitegen.queries.path_links import PathLinker
from sitegen.queries.selection import ScenarioLookup
from sitegen.queries.sprint_outcomes import PhaseOutcome, UnfinishedWork, collect_unfinished_work, get_phase_outcome
from sitegen.readers.project.repository_paths import RepositoryPaths
from sitegen.support.text import format_count, humanize_name

MAX_SCENARIO_COUNT = 50
_VERIFICATION_PHASES = ("review", "security", "qa")
_LINE_SUFFIX = re.compile(r"(?::|#L| lines? )\d[\d:,L-]{0,40}$")
_FIX_STATE_LABELS = {True: "fixed", False: "not fixed", None: "not known to be fixed"}


class CoveringScenario(TypedDict):
    id: str
    title: str
    status: Status


class ScenarioCoverage(TypedDict):
    counts: Counts
    scenarios: list[CoveringScenario]


class FindingView(ScenarioCoverage):
    severity: str
    fixed: bool | None
    withheld: bool
    id: NotRequired[str]
    description: NotRequired[str]
    file: NotRequired[str]
    line: NotRequired[str]
    details: NotRequired[Json]
    state: NotRequired[str]


class ArtifactView(TypedDict):
    phase: str
    file: str
    savedAtMs: float
    integrity: Integrity
    latest: bool
    outcome: PhaseOutcome
    headline: str
    withheld: bool
    severities: dict[str, int]
    findings: list[FindingView]
    fields: Json


class Phase(PhaseOutcome):
    phase: str
    title: str
    anchor: str


class FileView(ScenarioCoverage):
    path: str
    outcome: str


class SprintSummary(UnfinishedWork):
    id: str
    title: str
    branch: NotRequired[str]
    startedAtMs: float
    finishedAtMs: float
    integrity: dict[str, Integrity]
    tampered: list[str]
    broken: list[str]
    timeline: list[Phase]
    claimsGreen: bool
    contradiction: NotRequired[str]
    coveringScenarios: NotRequired[Counts]
    uncoveredFiles: NotRequired[list[str]]
    features: list[str]
    session: NotRequired[Json]


class SprintView(SprintSummary):
    """All published data of a sprint. Pages embed it unchanged, for the in-page tools."""

    files: list[FileView]
    artifacts: list[ArtifactView]


def _summarize_coverage(scenarios: list[Scenario]) -> ScenarioCoverage:
    listed_scenarios = sorted(scenarios, key=lambda scenario: scenario.status != "failed")[:MAX_SCENARIO_COUNT]
    return ScenarioCoverage(
        counts=Summary.from_scenarios(scenarios).get_counts(),
        scenarios=[
            CoveringScenario(id=scenario.id, title=scenario.full_title, status=scenario.status)
            for scenario in listed_scenarios
        ],
    )


def _link_paths(sprints: Sequence[Sprint], run: Run, repository: RepositoryPaths) -> dict[str, list[Scenario]]:
    """Return the scenarios of each path in `sprints`: as `review` links them or, for a test file, its own."""
    names = {finding.file for sprint in sprints for artifact in sprint.artifacts for finding in artifact.findings}
    names.update(path for sprint in sprints for path in _get_file_outcomes(sprint))
    paths = {
        name: repository.to_repository_path(_LINE_SUFFIX.sub("", name).removeprefix("./")) for name in names if name
    }
    linker, lookup = PathLinker(run, repository), ScenarioLookup(run.scenarios)
    links = linker.find_scenarios(set(paths.values())) if run.scenarios else {}
    return {"": []} | {
        name: links.get(path)
        or linker.scenarios_by_test_file.get(path)
        or lookup.find_by_file(_LINE_SUFFIX.sub("", name))
        for name, path in paths.items()
    }


def _create_finding_view(finding: Finding, links: dict[str, list[Scenario]]) -> FindingView:
    coverage = _summarize_coverage(links[finding.file])
    view: FindingView = {
        "severity": finding.severity,
        "fixed": finding.fixed,
        "withheld": finding.withheld,
        "counts": coverage["counts"],
        "scenarios": coverage["scenarios"],
    }
    for key in ("id", "description", "file", "line", "details"):
        if value := getattr(finding, key):
            view[key] = value
    if finding.severity != "positive":
        view["state"] = _FIX_STATE_LABELS[finding.fixed]
    return view


def _create_artifact_view(artifact: Artifact, links: dict[str, list[Scenario]], *, latest: bool) -> ArtifactView:
    sorted_findings = sorted(artifact.findings, key=lambda finding: get_severity_rank(finding.severity))
    fields = dict(artifact.fields)
    if not latest:  # The latest artifact's file lists are in `SprintView.files`.
        for key in ("planned_files", "actual_files", "unplanned_files", "missing_files"):
            if paths := getattr(artifact, key):
                fields[key] = paths
    return ArtifactView(
        phase=artifact.phase,
        file=artifact.name,
        savedAtMs=artifact.saved_at_ms,
        integrity=artifact.integrity,
        latest=latest,
        outcome=get_phase_outcome(artifact),
        headline=artifact.headline,
        withheld=artifact.withheld,
        severities=dict(Counter(finding.severity for finding in sorted_findings)),
        findings=[_create_finding_view(finding, links) for finding in sorted_findings],
        fields=fields,
    )


def _create_timeline(sprint: Sprint) -> list[Phase]:
    """Return the phases of `sprint`. A skipped verification phase is included, since its file may have been deleted."""

    def format_title(phase: str) -> str:
        return "QA" if phase == "qa" else humanize_name(phase) or "(no name)"

    latest_artifacts = sprint.latest_artifacts
    timeline: list[Phase] = []
    unrecorded_phases = (
        [phase for phase in _VERIFICATION_PHASES if phase not in latest_artifacts]
        if not latest_artifacts.keys().isdisjoint(_VERIFICATION_PHASES)
        else []
    )
    for phase_number, (phase, artifact) in enumerate(latest_artifacts.items(), 1):
        while unrecorded_phases and phase in PHASES and PHASES.index(unrecorded_phases[0]) < PHASES.index(phase):
            missing_phase = unrecorded_phases.pop(0)
            timeline.append(
                Phase(
                    phase=missing_phase,
                    title=format_title(missing_phase),
                    anchor="",
                    status="doubtful",
                    facts=["no record"],
                )
            )
        timeline.append(
            Phase(
                phase=phase,
                title=format_title(phase),
                anchor=f"es-sprint-{sprint.id}-{phase_number}",
                **get_phase_outcome(artifact),
            )
        )
    return timeline


def _get_file_outcomes(sprint: Sprint) -> dict[str, str]:
    """Map each planned or changed path to its outcome, such as "changed as planned"."""
    latest_artifacts = sprint.latest_artifacts.values()
    planned_paths = [path for artifact in latest_artifacts for path in artifact.planned_files]
    review = sprint.latest_artifacts.get("review")
    if not review or not (review.actual_files is not None or review.fields.keys() & {"drift", "scope_drift"}):
        return dict.fromkeys(planned_paths, "planned")
    changed_paths = review.actual_files
    unchanged_paths = set(review.missing_files) | (
        set(planned_paths) - set(changed_paths) if changed_paths is not None else set()
    )
    unplanned_outcomes = dict.fromkeys([*(changed_paths or ()), *review.unplanned_files], "changed, not planned")
    planned_outcomes = {
        path: "planned, not changed" if path in unchanged_paths else "changed as planned"
        for path in planned_paths + review.missing_files
    }
    return planned_outcomes | {
        path: change for path, change in unplanned_outcomes.items() if path not in planned_outcomes
    }


def create_sprint_views(sprints: Sequence[Sprint], run: Run, repository: RepositoryPaths) -> list[SprintView]:
    links = _link_paths(sprints, run, repository)
    return [_create_sprint_view(sprint, run, links) for sprint in sprints]


def _create_sprint_view(sprint: Sprint, run: Run, links: dict[str, list[Scenario]]) -> SprintView:
    latest_artifacts, file_outcomes = sprint.latest_artifacts, _get_file_outcomes(sprint)
    scenarios_by_path = {path: links[path] for path in file_outcomes}
    covering_scenarios = {scenario.id: scenario for scenarios in scenarios_by_path.values() for scenario in scenarios}
    summary, sources = (
        Summary.from_scenarios(covering_scenarios.values()),
        {scenario.source_file for scenario in covering_scenarios.values()},
    )
    earlier_artifacts = [
        artifact for artifact in reversed(sprint.artifacts) if latest_artifacts[artifact.phase] is not artifact
    ]
    unfinished_work = collect_unfinished_work(list(latest_artifacts.values()))
    view: SprintView = {
        "id": sprint.id,
        "title": sprint.title,
        "startedAtMs": sprint.artifacts[0].saved_at_ms,
        "finishedAtMs": max(artifact.saved_at_ms for artifact in sprint.artifacts),
        "integrity": {phase: artifact.integrity for phase, artifact in latest_artifacts.items()},
        "tampered": sprint.get_files_by_integrity("tampered"),
        "broken": sprint.get_files_by_integrity("broken"),
        "timeline": _create_timeline(sprint),
        "openFindings": unfinished_work["openFindings"],
        "worstFindings": unfinished_work["worstFindings"],
        "deferred": unfinished_work["deferred"],
        "questions": unfinished_work["questions"],
        "claimsGreen": any(artifact.reports_success for artifact in latest_artifacts.values()),
        "features": [feature.id for feature in run.features if feature.source_file in sources],
        "files": [
            FileView(path=path, outcome=change, **_summarize_coverage(scenarios_by_path[path]))
            for path, change in file_outcomes.items()
        ],
        "artifacts": [_create_artifact_view(artifact, links, latest=True) for artifact in latest_artifacts.values()],
    }
    view["artifacts"] += [_create_artifact_view(artifact, links, latest=False) for artifact in earlier_artifacts]
    if branch := next((artifact.branch for artifact in sprint.artifacts if artifact.branch), ""):
        view["branch"] = branch
    if sprint.session:
        view["session"] = sprint.session.fields
    if view["claimsGreen"] and summary.failed:
        failure_text = (
            f"{format_count(summary.failed, 'scenario')} covering its files "
            f"{'fails' if summary.failed == 1 else 'fail'}"
        )
        view["contradiction"] = f"This sprint claims green, but {failure_text} now."
    if run.scenarios:
        view["coveringScenarios"] = summary.get_counts()
        planned_paths = (path for path, change in file_outcomes.items() if change != "changed, not planned")
        view["uncoveredFiles"] = [
            path for path in planned_paths if not scenarios_by_path[path] and not is_test_path(path)
        ]
    return view
