"""The text output of `check`, `triage` and `goal`. A truncated list ends with the number of omitted items."""

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from sitegen.model.run import Scenario
from sitegen.queries.cause_summaries import describe_difference, describe_onset, format_suspect_lines
from sitegen.queries.causes import Cause
from sitegen.queries.check import CheckResult, FailedScenario, TriageResult, WorkItem
from sitegen.queries.failures import get_failure
from sitegen.queries.failures.brief import format_failure_lines
from sitegen.queries.verdict import Verdict, VerdictWarning
from sitegen.support.lists import exclude_by_identity, group_by
from sitegen.support.text import collapse_whitespace, format_count, format_duration, join_nonempty, truncate_text

if TYPE_CHECKING:
    from sitegen.queries.goal import GoalOutcome

MAX_FAILURE_COUNT, MAX_WORK_ITEM_COUNT, MAX_NAME_COUNT = 25, 50, 25
MAX_DISABLED_COUNT, MAX_STEP_COUNT = 500, 30
MAX_SAME_CAUSE_COUNT = 10


def _truncate_line(text: str) -> str:
    return truncate_text(collapse_whitespace(text[:2000]), 240)


def _format_items[T](
    items: Sequence[T], format_item: Callable[[T], str], max_count: int = MAX_NAME_COUNT, indent: str = "  "
) -> Iterator[str]:
    yield from (indent + format_item(item) for item in items[:max_count])
    if len(items) > max_count:
        yield f"{indent}… and {len(items) - max_count:,} more"


def format_section[T](
    heading: str, items: Sequence[T], format_item: Callable[[T], str], max_count: int = MAX_NAME_COUNT
) -> list[str]:
    return ["\n".join([f"{heading} ({len(items):,}):", *_format_items(items, format_item, max_count)])] if items else []


def _format_title_and_location(scenario: Scenario) -> str:
    return f"{_truncate_line(scenario.full_title)}  {_truncate_line(scenario.location)}"


def _format_known_issue(scenario: Scenario) -> str:
    ticket_id = scenario.known_issue.id if scenario.known_issue else ""
    return f"! {_format_title_and_location(scenario)}  {_truncate_line(ticket_id)}"


def _format_disabled_scenario(scenario: Scenario) -> str:
    return f"⊘ {_format_title_and_location(scenario)}" + (
        f"  ({_truncate_line(scenario.why_skipped)})" if scenario.why_skipped else ""
    )


def _format_warnings(verdict: Verdict, blocking_warnings: Sequence[VerdictWarning] = ()) -> list[str]:
    """Return the warnings and notes of `verdict` as one block, starting with `blocking_warnings`."""
    lines = [
        f"✗ {truncate_text(collapse_whitespace(warning.message_with_waiver), 2000)}" for warning in blocking_warnings
    ]
    blocking_kinds = {warning.kind for warning in blocking_warnings}
    lines += [
        f"! {truncate_text(collapse_whitespace(warning.message), 2000)}"
        for warning in verdict.warnings
        if warning.kind not in blocking_kinds
    ]
    lines += map(collapse_whitespace, verdict.notes)
    return ["\n".join(lines)] if lines else []


def _format_steps(scenario: Scenario) -> Iterator[str]:
    steps, failed_step = scenario.authored_steps, scenario.failed_step
    start_index = max(
        0, next((index for index, step in enumerate(steps) if step is failed_step), 0) - MAX_STEP_COUNT + 3
    )
    if start_index:
        yield f"    … {format_count(start_index, 'earlier step')}"
    earlier_steps = takewhile(lambda step: step is not failed_step, steps)
    skipped_ids = {id(step) for step in earlier_steps if step.status == "skipped"}
    guess_note = "  (inferred: the results do not identify the step)" if scenario.failing_step_guessed else ""
    yield from _format_items(
        steps[start_index:],
        lambda step: (
            f"✗ {_truncate_line(step.sentence)}{guess_note}"
            if step is failed_step
            else f"  {_truncate_line(step.sentence)}{'  (skipped)' if id(step) in skipped_ids else ''}"
        ),
        MAX_STEP_COUNT,
    )


def _format_failure_reason(scenario: Scenario) -> list[str]:
    headline, *detail_lines = format_failure_lines(get_failure(scenario))
    return [f"→ {headline}", *detail_lines]


def _list_relevant_covers(scenario: Scenario) -> list[str]:
    """A suspect makes the list of executed files redundant."""
    return scenario.declared_covers if scenario.diagnosis and scenario.diagnosis.suspects else scenario.covers


def _get_onset_note(scenario: Scenario) -> str:
    return describe_onset(scenario.diagnosis.onset) if scenario.diagnosis and scenario.onset_kind != "new" else ""


def _format_cause_details(cause: Cause) -> list[str]:
    difference, count = cause.shared_trigger or describe_difference(cause), len(cause.scenarios)
    return [
        *([f"in {f'all {count:,}' if count > 2 else 'both'}: {difference}"] if difference else []),
        *format_suspect_lines(cause.diagnosis),
    ]


def _format_failure(failure: FailedScenario) -> str:
    scenario = failure.scenario
    title = _truncate_line(scenario.full_title)
    notes = join_nonempty(
        ", ", "regressed" if failure.regressed else _get_onset_note(scenario), _truncate_line(failure.environment_note)
    )
    lines = [f"✗ {title}  ({notes})" if notes else f"✗ {title}", f"  {_truncate_line(scenario.location)}"]
    lines += _format_steps(scenario)
    lines += (f"  {line}" for line in (*_format_failure_reason(scenario), *_format_cause_details(failure.cause)))
    metadata = {"covers": _list_relevant_covers(scenario), "ticket": [ticket.id for ticket in scenario.tickets]}
    metadata["severity"] = [failure.cause.severity] if failure.cause.severity else []
    metadata["owners"] = (scenario.diagnosis and scenario.diagnosis.owners) or scenario.owners or []
    return "\n".join(
        lines + [f"  {name}: {_truncate_line(', '.join(values))}" for name, values in metadata.items() if values]
    )


def _format_failures(failures: list[FailedScenario]) -> Iterator[str]:
    """Yield one block per cause: its first failure in detail, then the names of its other failures."""
    groups = list(group_by(failures, lambda failure: (id(failure.cause), failure.regressed)).values())
    for first_failure, *other_failures in groups[:MAX_FAILURE_COUNT]:
        first_reason = None if describe_difference(first_failure.cause) else get_failure(first_failure.scenario).reason

        def format_other_failure(failure: FailedScenario, first_reason: str | None = first_reason) -> str:
            reason = get_failure(failure.scenario).reason
            return f"✗ {_format_title_and_location(failure.scenario)}" + (
                "" if first_reason in (None, reason) else f"  → {_truncate_line(reason)}"
            )

        heading = [f"  the same cause broke {len(other_failures):,} more:"] if other_failures else []
        yield "\n".join(
            [
                _format_failure(first_failure),
                *heading,
                *_format_items(other_failures, format_other_failure, MAX_SAME_CAUSE_COUNT, "    "),
            ]
        )
    if omitted_count := sum(map(len, groups[MAX_FAILURE_COUNT:])):
        yield f"… and {omitted_count} more failures left out. --check-format json has them all."


def _describe_check_failure(check: CheckResult) -> Iterator[str]:
    summary, budgets = check.verdict.summary, check.budgets
    if not summary.total:
        yield "No scenarios ran, so nothing is verified."
    if check.failures:
        yield f"{format_count(len(check.failures), 'scenario')} failed."
    elif check.blocking_warnings:
        yield f"No scenario failed, but {' and '.join(warning.short_message for warning in check.blocking_warnings)}."
    if check.is_over_max_skipped:
        yield f"{len(check.disabled):,} turned off, over --max-skipped {budgets.max_skipped}."
    if check.over_budget:
        yield f"{len(check.over_budget):,} over --max-duration {budgets.max_duration_ms} ms."
    if check.baseline_changes and check.baseline_changes.missing_from_incomplete_files:
        count_text = format_count(len(check.baseline_changes.missing_from_incomplete_files), "scenario")
        yield f"An incomplete file lacks {count_text} of the baseline."


def _format_conclusion(check: CheckResult) -> str:
    verdict = check.verdict
    if not check.is_successful:
        return " ".join(_describe_check_failure(check))
    if verdict.accepted_failure_count:
        return f"No new failure, but {' and '.join(warning.short_message for warning in verdict.warnings)}."
    if not verdict.summary.passed:
        return "No scenario failed, but none passed either."
    warning_messages = [warning.short_message for warning in verdict.warnings]
    if check.baseline_changes and check.baseline_changes.removed:
        warning_messages.append("some scenarios vanished")
    if warning_messages:
        return f"No scenario failed, but {' and '.join(warning_messages)}."
    if verdict.is_selection:
        return "All selected scenarios green."
    return "All running scenarios green." if check.disabled or check.planned else "All scenarios green."


def format_check_text(check: CheckResult) -> str:
    verdict, failures, baseline_changes = check.verdict, check.failures, check.baseline_changes
    summary = verdict.summary
    counts_by_template = {
        "✗ {} failed": summary.failed,
        "⊘ {} skipped": summary.skipped,
        "⏳ {} pending": summary.pending,
    }
    headline = [
        f"✓ {summary.passed} passed",
        *(template.format(scenario_count) for template, scenario_count in counts_by_template.items() if scenario_count),
    ]
    blocks = ["   ".join([*headline, f"({summary.total} scenario{'' if summary.total == 1 else 's'})"])]
    blocks[0] += f"\n{collapse_whitespace(verdict.provenance)}"
    blocks += _format_failures(failures)
    blocks += format_section("Known issues", verdict.get_warning_scenarios("excused"), _format_known_issue)
    blocks += format_section("Turned off", check.disabled, _format_disabled_scenario, MAX_DISABLED_COUNT)
    blocks += format_section(
        "Planned", check.planned, lambda scenario: f"⏳ {_format_title_and_location(scenario)}", MAX_DISABLED_COUNT
    )
    blocks += format_section(
        "Over the time budget",
        check.over_budget,
        lambda scenario: f"{_format_title_and_location(scenario)}  {format_duration(scenario.duration_ms)}",
    )
    blocks += format_section(
        "Stale passes",
        check.stale,
        lambda stale_pass: f"{_format_title_and_location(stale_pass[0])}  ({stale_pass[1]})",
    )
    blocks += format_section(
        "Passes that asserted nothing", verdict.get_warning_scenarios("unasserted"), _format_title_and_location
    )
    blocks += format_section(
        "Passes that needed a retry", verdict.get_warning_scenarios("retried"), _format_title_and_location
    )
    if baseline_changes:
        blocks += format_section("Vanished since the baseline", baseline_changes.removed, _format_title_and_location)
        blocks += format_section(
            "In the baseline, and not run now", baseline_changes.not_run, _format_title_and_location
        )
        blocks.append(
            f"Since the baseline: {baseline_changes.regressed_count} regressed, {baseline_changes.fixed_count} fixed."
        )
    return "\n\n".join([*blocks, *_format_warnings(verdict, check.blocking_warnings), _format_conclusion(check)])


def _format_work_item(item: WorkItem) -> str:
    scenario = item.scenario
    label = "regression" if item.regressed else _get_onset_note(scenario)
    lines = [
        f"{item.rank}. {label and f'[{label}] '}{_truncate_line(scenario.full_title)}",
        _truncate_line(scenario.location),
    ]
    is_first = item.first_rank_with_cause == item.rank
    lines += _format_failure_reason(scenario) if is_first else [f"→ {get_failure(scenario).reason}"]
    if not is_first:
        lines.append(f"same cause as #{item.first_rank_with_cause}")
    else:
        if other_count := len(item.cause.scenarios) - 1:
            lines.append(f"same cause as {format_count(other_count, 'other failure')}")
        lines += _format_cause_details(item.cause)
    if not scenario.covers and not get_failure(scenario).project_frame:
        lines.append("no covers declared: find the code from the test file")
    metadata = {
        "covers": _list_relevant_covers(scenario),
        "ticket": [ticket.id for ticket in scenario.tickets],
        "owners": item.owners,
    }
    lines += [f"{name}: {_truncate_line(', '.join(values))}" for name, values in metadata.items() if values]
    return "\n   ".join(lines)


def format_triage_text(triage: TriageResult, *, by_owner: bool, max_count: int) -> str:
    items, summary = triage.items[:max_count], triage.verdict.summary
    if summary.failed:
        count_text = f"{triage.regression_count} regressed, {triage.missing_covers_count} without covers"
        blocks = [f"{summary.failed} failing of {summary.total} scenarios: {count_text}."]
    else:
        blocks = [
            "Nothing to triage: no scenario failed." if summary.total else "Nothing to triage, but no scenarios ran."
        ]
    if by_owner:
        for owner, owner_items in group_by(items, lambda item: " ".join(item.owners) or "Unowned").items():
            blocks += [f"{_truncate_line(owner)} ({len(owner_items)})", *map(_format_work_item, owner_items)]
    else:
        blocks += map(_format_work_item, items)
    if omitted_count := summary.failed - triage.verdict.accepted_failure_count - len(items):
        blocks.append(f"… and {omitted_count} more left out. Raise --limit, or use --triage-format json.")
    return "\n\n".join(blocks + _format_warnings(triage.verdict))


def format_goal_text(outcome: GoalOutcome) -> str:
    lines = [f"GOAL: {'met' if outcome.is_met else 'not met'}"]
    for requirement in outcome.requirements:
        progress_text = (
            f"{requirement.passed_count}/{requirement.matched_count} passed"
            if requirement.matched_count
            else "no scenario matches"
        )
        if requirement.accepted_skip_count:
            progress_text += f", {requirement.accepted_skip_count} skipped as in the baseline"
        symbol = "✓" if requirement.verdict.level == "green" else "!"
        lines.append(f"  {symbol if requirement.is_met else '✗'} {_truncate_line(requirement.label)}: {progress_text}")
        lines += _format_items(
            requirement.unmet_scenarios,
            lambda unmet_scenario: f"{_truncate_line(unmet_scenario[0].full_title)}  ({unmet_scenario[1]})",
            indent="      ",
        )
    blocks = ["\n".join(lines), *format_section("Regressions", outcome.regressions or (), _format_title_and_location)]
    ratchet, passed_check_lines = outcome.ratchet, []
    if outcome.regressions == []:
        passed_check_lines.append("regressions: 0")
    if ratchet:
        blocks += format_section(
            "Ratchet",
            ratchet.violations,
            lambda violation: (
                f"{violation.kind}: {_truncate_line(violation.scenario.full_title)}"
                f"  ({_truncate_line(violation.detail)})"
            ),
        )
        blocks += format_section(
            "Unchecked, since this run leaves them out", ratchet.unchecked, _format_title_and_location
        )
        if not ratchet.violations and not ratchet.unchecked:
            passed_check_lines.append("ratchet: clean")
    blocks += format_section("Errors outside the tests", outcome.run_errors, _format_title_and_location)
    listed_scenarios = (scenario for requirement in outcome.requirements for scenario, _ in requirement.unmet_scenarios)
    unreliable_passes = exclude_by_identity(
        (scenario for warning in outcome.blocking_warnings for scenario in warning.scenarios), listed_scenarios
    )
    blocks += format_section("Other passes in doubt", unreliable_passes, _format_title_and_location)
    blocks.append("\n".join([*passed_check_lines, collapse_whitespace(outcome.verdict.provenance)]))
    blocks += _format_warnings(outcome.verdict, outcome.blocking_warnings)
    if not outcome.has_baseline:
        blocks.append(
            "No --baseline was given, so the tests were not compared with one. "
            "Deleted or weakened scenarios are not detected."
        )
    elif not ratchet:
        blocks.append("--no-ratchet was given, so deleted or weakened scenarios are not detected.")
    elif not ratchet.detects_edits:
        blocks.append("Edits to a test's code go unseen: the baseline has no tests that `sitegen run` recorded.")
    elif any(violation.kind == "edited" for violation in ratchet.violations):
        blocks.append("Undo each edit. If one is intended, pass the scenario, file or helper to --allow-changed.")
    return "\n\n".join(blocks)
