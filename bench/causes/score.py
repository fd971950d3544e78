"""The score stage: groups the failures of each recorded case in each mode, and prints the table."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from allure import group_with_allure, install_allure
from cases import Case
from groups import Group
from metrics import CaseScore, score_case
from table import format_header, format_row
from triage import group_junit, group_recording, group_recording_without_coverage
from workspace import Workspace

MODES = ("covers", "no covers", "plain JUnit", "Allure")
_MODES_WITH_BASELINE = ("covers", "no covers")


def _group_failures(workspace: Workspace, case_directory: Path, mode: str) -> list[Group]:
    baseline = workspace.base_directory / "run.json"
    match mode:
        case "covers":
            return group_recording(case_directory, baseline)
        case "no covers":
            return group_recording_without_coverage(case_directory, baseline)
        case "plain JUnit":
            return group_junit(case_directory)
        case _:
            return group_with_allure(install_allure(workspace.work_directory), case_directory)


def _print_case(title: str, case: Case, groups: Sequence[Group], score: CaseScore) -> None:
    failure_count = sum(len(group.test_ids) for group in groups)
    print(f"{title}: {failure_count} failed, {len(groups)} causes{', merged' if score.is_merged else ''}")
    for bug, bug_score in zip(case.bugs, score.bugs, strict=True):
        edit = bug.mutation
        rank = "first" if bug_score.is_file_first else "in top 3" if bug_score.is_file_in_top_three else "not named"
        print(f"  bug: {edit.file}:{edit.line_number} {(bug.commit or '')[:7] or bug.package} ({edit.kind}): {rank}")
        print(f"    - {edit.original.strip()}\n    + {edit.replacement.strip()}")
    for group in groups:
        print(f"  cause of {len(group.test_ids)}: {' '.join(group.reason.split())[:160]}")
        for suspect in group.suspects:
            print(f"    suspect: {suspect.file or suspect.package} {(suspect.commit or '')[:7]} ({suspect.reason})")
    print()


def _score_project(workspace: Workspace, mode: str, verbose: bool) -> list[CaseScore]:
    directory = workspace.directory / "cases"
    cases = [Case.load(path.parent) for path in sorted(directory.glob("*/case.json"))]
    cases = [case for case in cases if not case.discard_reason]
    if not cases:
        raise RuntimeError(f"{directory} has no recorded cases. Run the record stage first.")
    groups_by_case = {case.name: _group_failures(workspace, directory / case.name, mode) for case in cases}
    scores = [score_case(case, groups_by_case) for case in cases]
    if verbose:
        for case, score in zip(cases, scores, strict=True):
            _print_case(f"{workspace.project.name} {case.name} [{mode}]", case, groups_by_case[case.name], score)
    return scores


def print_scores(workspaces: Sequence[Workspace], modes: Sequence[str], verbose: bool) -> None:
    rows = [format_header()]
    untuned_scores: dict[str, list[CaseScore]] = defaultdict(list)
    for workspace in workspaces:
        project = workspace.project
        for mode in modes:
            scores = _score_project(workspace, mode, verbose)
            label = f"{project.name} (tuning)" if project.is_tuning else project.name
            rows.append(format_row(label, mode, scores, has_suspects=mode in _MODES_WITH_BASELINE))
            if not project.is_tuning:
                untuned_scores[mode] += scores
    if sum(not workspace.project.is_tuning for workspace in workspaces) > 1:
        for mode, scores in untuned_scores.items():
            rows.append(format_row("untuned projects", mode, scores, has_suspects=mode in _MODES_WITH_BASELINE))
    print("\n".join(rows))
