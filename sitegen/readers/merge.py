"""Merges shards into one run. The result does not depend on their order."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from sitegen.model import ids
from sitegen.model.assemble import assemble_run, create_run_error
from sitegen.model.run import Origin, Run, Scenario, Scope
from sitegen.support.lists import exclude_by_identity, merge_dicts
from sitegen.support.text import DAY_MS, format_count, format_truncated_list


def merge_shards(shards: dict[str, Run], expected_count: int | None) -> Run:
    """Merge `shards`, which is keyed by content digest. Add a run error if any shard is missing."""
    all_runs = [shards[digest] for digest in sorted(shards)]
    # An unreadable input contributes only its run error. It has no timestamp, commit or scope.
    runs = [run for run in all_runs if run.origin != "none"] or all_runs[:1]
    errors = [scenario for run in exclude_by_identity(all_runs, runs) for scenario in run.scenarios]
    errors += [create_missing_shard_error(message) for message in _describe_missing_shards(runs, expected_count)]
    if len(runs) == 1:
        return assemble_run(runs[0], runs[0].scenarios + errors) if errors else runs[0]
    newest_run = max(runs, key=lambda run: run.finished_at_ms)
    commits = sorted({run.commit for run in runs if run.commit})
    for run in runs:
        # The merged run gets the timestamp and commit of `newest_run`, so keep those of older inputs on their
        # scenarios.
        is_stale = newest_run.finished_at_ms - run.finished_at_ms > DAY_MS
        for scenario in run.scenarios if is_stale or len(commits) > 1 else ():
            scenario.last_run_git_sha = scenario.last_run_git_sha or run.commit
            if is_stale and scenario.last_run_at_ms is None:
                scenario.last_run_at_ms = run.finished_at_ms
    scopes, origins = {run.scope for run in runs}, {run.origin for run in runs}
    scope: Scope | None = "full" if scopes == {"full"} else None
    shard_specs = {tuple(run.part or ()) for run in runs}
    if shard_specs == {(number, len(shard_specs)) for number in range(1, len(shard_specs) + 1)}:
        scopes = set()  # All shards are present, so the run is not filtered.
    origin: Origin = "run" if origins == {"run"} else "report"
    newest_first = sorted(runs, key=lambda run: -run.finished_at_ms)
    merged_run = replace(
        newest_run,
        run_id=ids.create_run_id(0, "".join(sorted(shards))),
        started_at_ms=min(run.started_at_ms for run in runs),
        git_sha=next((run.git_sha for run in newest_first if run.git_sha), None),
        ci=next((run.ci for run in newest_first if run.ci), None),
        scope="filtered" if "filtered" in scopes else scope,
        origin="import" if "import" in origins else origin,
        covered_files=sorted({path for run in runs for path in run.covered_files}),
        incomplete_files=sorted({path for run in runs for path in run.incomplete_files}),
        declarations={
            source_file: declaration for run in runs for source_file, declaration in run.declarations.items()
        },
        commits=commits if len(commits) > 1 else newest_run.commits,
        missing_sources=[name for run in runs for name in run.missing_sources or ()] or None,
        left_out_count=sum(run.left_out_count for run in runs),
        left_out_not_passed=sum(run.left_out_not_passed for run in runs),
        zone_unknown=any(run.zone_unknown for run in runs),
        exit_code=max(run.exit_code for run in runs),
        part=None,
        filters=sorted({reason for run in runs for reason in run.filters or ()}) or None
        if "filtered" in scopes
        else None,
        omits_deselected=all(run.omits_deselected for run in runs),
        is_scope_declared=all(run.is_scope_declared for run in runs),
        source_digests=merge_dicts(run.source_digests for run in runs),
        support_fingerprints=merge_dicts(run.support_fingerprints for run in runs),
        packages=merge_dicts(run.packages for run in runs),
        passing_callers=_sum_passing_callers(runs),
        coverage_digest="",  # The file has the coverage of only one of the runs.
        leg="",
        ran_on=merge_dicts(run.ran_on for run in runs),
        file_fingerprints=merge_dicts(run.file_fingerprints for run in runs),
        masked=sum(run.masked for run in runs),
        dropped=sum(run.dropped for run in runs),
        warnings=[warning for run in runs for warning in run.warnings],
    )
    if len(commits) > 1:
        merged_run.warnings.append(
            f"The inputs ran on different commits: {format_truncated_list([sha[:12] for sha in commits])}."
        )
    scenarios = [scenario for run in runs for scenario in sorted(run.scenarios, key=lambda scenario: scenario.order)]
    return assemble_run(merged_run, scenarios + errors)


def _sum_passing_callers(runs: list[Run]) -> dict[str, dict[str, int]] | None:
    totals: dict[str, Counter[str]] = {}
    for run in runs:
        for path, counts in (run.passing_callers or {}).items():
            totals.setdefault(path, Counter()).update(counts)
    return {path: dict(counts) for path, counts in totals.items()} or None


def _describe_missing_shards(runs: list[Run], expected_count: int | None) -> list[str]:
    shard_specs = {(run.leg, *run.shard) for run in runs if run.shard}
    messages = []
    for environment, total in sorted({(environment, total) for environment, _, total in shard_specs}):
        missing_numbers = [
            str(number)
            for number in range(1, min(total, 10_000) + 1)
            if (environment, number, total) not in shard_specs
        ]
        if missing_numbers:
            messages.append(
                f"No results for shard {format_truncated_list(missing_numbers)} of {total}{environment and ' on '}"
                f"{environment}."
            )
    if expected_count and not messages:
        nonempty_runs = [run for run in runs if run.scenarios]
        distinct_runs, file_count = _deduplicate_shards(nonempty_runs), len(nonempty_runs)
        shard_count = min(_count_shards(nonempty_runs, expected_count), _count_shards(distinct_runs, expected_count))
        if shard_count < expected_count:
            explanation = (
                ""
                if shard_count == file_count
                else f", since the {file_count} files count as one shard for each directory"
            )
            if len(distinct_runs) < file_count:
                explanation = ", since shards that hold the same tests count once"
            messages.append(
                f"Expected {format_count(expected_count, 'shard')} with tests and found {shard_count}{explanation}."
            )
    return messages


def _deduplicate_shards(runs: list[Run]) -> list[Run]:
    """Return `runs`, keeping one of each group of numbered shards that contain the same tests."""
    unnumbered_runs, numbered_runs = [], {}
    for run in runs:
        # Matrix environments also contain the same tests, but differ in the rest of the path.
        base_path, match_count = re.subn(r"(?i)shards?[-_ /\\]?\d+", "", str(run.read_from))
        if match_count:
            identities = (
                (*scenario.identity[:3], scenario.project.removeprefix(run.leg)) for scenario in run.scenarios
            )
            numbered_runs[base_path, frozenset(identities)] = run
        else:
            unnumbered_runs.append(run)
    return [*unnumbered_runs, *numbered_runs.values()]


def _count_shards(runs: list[Run], expected_count: int) -> int:
    paths = [run.read_from or Path(str(index), "-") for index, run in enumerate(runs)]
    directories = {path.parent for path in paths}
    if len(directories) > 1 and len({normalize_digits(directory) for directory in directories}) == 1:
        return len(directories)  # shard-1, shard-2 and so on: one shard for each directory.
    # Surefire and Gradle write a file for each class. Assume that others do too if there are more files than shards.
    file_count = len({path.parent if path.match("TEST-*.xml") else path for path in paths})
    return len(directories) if file_count > expected_count else file_count


def normalize_digits(path: Path) -> str:
    return re.sub(r"\d+", "0", str(path))


def create_missing_shard_error(message: str) -> Scenario:
    return create_run_error("A shard is missing", f"{message} Its tests are not in this report.")
