"""Benchmarks `review` beside diff-cover, on a generated project with a change to 2% of its lines."""

import random
import shutil
import subprocess
from pathlib import Path

from measure import PYTHON_PEERS, SITEGEN, WORK_DIRECTORY, Command, measure_median_durations, print_row

FUNCTIONS_PER_FILE, LINES_PER_FUNCTION = 40, 5
_FUNCTION = "def price_{0}(amount):\n    if amount > {1}:\n        return amount - {1}\n    return amount * {1}\n\n"


def _generate_project(line_count: int, seed: int) -> Path:
    directory, generator = WORK_DIRECTORY / f"review-{line_count}", random.Random(seed)
    shutil.rmtree(directory, ignore_errors=True)
    paths = [f"shop/area_{index // 25}/module_{index}.py" for index in range(line_count // 200)]

    def write_module(path: str, changed_share: float) -> None:
        values = (1 + (generator.random() < changed_share) for _ in range(FUNCTIONS_PER_FILE))
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_text("".join(_FUNCTION.format(*item) for item in enumerate(values)))

    for path in paths:
        write_module(path, 0)
    git = ["git", "-C", str(directory), "-c", "user.name=bench", "-c", "user.email=bench@example.org"]
    subprocess.run([*git, "init", "-q", "-b", "main"], check=True)
    for branch in ("main", "change"):
        for arguments in (["checkout", "-qB", branch], ["add", "."], ["commit", "-qm", branch]):
            subprocess.run([*git, *arguments], check=True)
        for path in generator.sample(paths, len(paths) // 10) if branch == "main" else ():
            write_module(path, 1 / 3)
    lines = [line for line in range(1, FUNCTIONS_PER_FILE * LINES_PER_FUNCTION) if line % LINES_PER_FUNCTION]
    classes = "".join(
        f'<class filename="{path}"><lines>'
        + "".join(f'<line number="{line}" hits="{int(generator.random() < 0.9)}"/>' for line in lines)
        + "</lines></class>"
        for path in paths
    )
    (directory / "coverage.xml").write_text(
        f"<coverage><packages><package><classes>{classes}</classes></package></packages></coverage>"
    )
    cases = (f'<testcase classname="tests.test_module_{i // 4}" name="test_{i}"/>' for i in range(4 * len(paths)))
    (directory / "junit.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
    return directory


def compare_with_diff_cover(seed: int) -> None:
    for line_count, round_count in ((100_000, 5), (1_000_000, 1)):
        directory = _generate_project(line_count, seed)
        peer_outputs = "html:diff.html,markdown:diff.md,json:diff.json"
        commands = (
            Command([SITEGEN, "review", "junit.xml", "--base-ref=main", "--coverage=coverage.xml"], cwd=directory),
            Command(
                [PYTHON_PEERS / "diff-cover", "coverage.xml", "--compare-branch=main", f"--format={peer_outputs}"],
                cwd=directory,
            ),
        )
        durations = measure_median_durations(*commands, round_count=round_count)
        print_row(f"`review`, a project of {line_count:,} lines", *durations, "s", "diff-cover", 2)
