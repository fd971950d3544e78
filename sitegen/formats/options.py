"""The options of an output format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from sitegen.model.diagnosis import Suspect
from sitegen.model.failure import Frame
from sitegen.model.known_issue import KnownIssue
from sitegen.model.run import RUN_ERROR_SOURCE_FILE, Run, Scenario
from sitegen.queries.verdict import STALE_AFTER_DAYS, VerdictEvaluator
from sitegen.readers.project.repository_paths import RepositoryPaths, guess_frame_path
from sitegen.support.text import get_current_time_ms

if TYPE_CHECKING:
    from sitegen.queries.sprints import SprintView
    from sitegen.queries.trends import Trends


@dataclass(frozen=True)
class Look:
    theme: str = "default"
    templates: Path | None = None
    """A directory of files that override those of the theme."""
    accent: str = ""
    logo: Path | None = None
    css: tuple[Path, ...] = ()
    logo_dark: Path | None = None
    language: str = "en"


@dataclass(frozen=True)
class Options:
    title: str = "Test Results"
    now_ms: float = field(default_factory=get_current_time_ms)
    stale_after_days: float = STALE_AFTER_DAYS
    ticket_url: str = ""
    """A URL template that contains `{ticket}`."""
    source_url: str = ""
    """A URL template that contains `{path}`, and optionally `{line}` and `{commit}`."""
    report_url: str = ""
    look: Look = field(default_factory=Look)
    island: bool = True
    mermaid: bool = True
    highlight: bool = True
    origin_trial_token: str = ""
    media_budget_mb: float = 20
    max_tokens: int | None = None
    minify: bool = False
    history: Trends | None = None
    sprints: Sequence[SprintView] = ()
    baseline: Run | None = None
    known_issues: Sequence[KnownIssue] = ()
    get_owners: Callable[[Scenario], list[str]] | None = None
    trace_url: str = ""
    """A URL template that contains `{traceId}`."""
    repository: RepositoryPaths = field(default_factory=lambda: RepositoryPaths(Path()), compare=False)

    def create_evaluator(self, run: Run) -> VerdictEvaluator:
        return VerdictEvaluator(run, self.now_ms, self.stale_after_days)

    def get_source_url(self, run: Run, scenario: Scenario, frame: Frame | None = None) -> str:
        """Return the URL of the scenario's source line, or of `frame`, at the commit that the scenario ran on."""
        if not self.source_url or scenario.source_file in (RUN_ERROR_SOURCE_FILE, "unknown"):
            return ""
        # The results may be those of another repository, so a path that is not found here is used as it is.
        if frame:
            path = self.repository.locate_file(frame.file, scenario, frame.function)
            path, line = path or guess_frame_path(frame, scenario), frame.line
        else:
            path, test_line = self.repository.locate_test(scenario) or (scenario.source_file, scenario.source_line)
            line = test_line or 1
        if not path:
            return ""
        path = quote(path.replace("\\", "/"))
        # A template may already name the project's directory within the repository, before `{path}`.
        prefix = self.source_url.partition("{path}")[0]
        slash_offsets = (offset + 1 for offset, character in enumerate(path) if character == "/")
        path = path[max((end for end in slash_offsets if prefix.endswith(f"/{path[:end]}")), default=0) :]
        url = self.source_url.replace("{commit}", quote(scenario.last_run_git_sha or run.commit or "HEAD", safe=""))
        return url.replace("{line}", str(line)).replace("{path}", path)

    def get_suspect_url(self, suspect: Suspect) -> str:
        """Return the URL of the suspect's commit on GitHub or GitLab, or else of its file at that commit."""
        if not (suspect.commit and suspect.file):
            return ""
        if repository_url := re.match(r"(.+?)/blob/", self.source_url):
            return f"{repository_url[1]}/commit/{suspect.commit}"
        url = self.source_url.replace("{commit}", suspect.commit).replace("{line}", str(suspect.line))
        return url.replace("{path}", quote(suspect.file))


def is_web_url(url: str) -> bool:
    """Return True if `url` may be rendered as a link. Other schemes, such as `javascript:`, are rendered as text."""
    return url[:8].lower().startswith(("https://", "http://", "mailto:"))
