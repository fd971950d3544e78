"""The verdict, its warnings, and their messages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from sitegen.model.run import Scenario, Summary
from sitegen.support.messages import create_message, join_with_and
from sitegen.support.text import format_count, format_truncated_list

VerdictLevel = Literal["red", "amber", "green"]
VerificationStatus = Literal["Verified", "Failing", "Not run", "Unverified", "Stale"]
Gate = Literal["check", "goal", "gate-release"]
Waiver = Literal["--allow-incomplete", "--allow-stale"]
WarningKind = Literal[
    "incomplete",
    "age",
    "code-changed",
    "stale-passes",
    "filtered",
    "left-out",
    "unasserted",
    "retried",
    "excused",
    "unresolved",
]


class WarningRule(NamedTuple):
    blocked_gates: tuple[Gate, ...]
    waiver: Waiver | None = None


WARNING_RULES: dict[WarningKind, WarningRule] = {
    "incomplete": WarningRule(("check", "goal", "gate-release"), "--allow-incomplete"),
    "age": WarningRule(("check", "goal", "gate-release"), "--allow-stale"),
    "code-changed": WarningRule(("check", "goal"), "--allow-stale"),
    "stale-passes": WarningRule(("goal", "gate-release"), "--allow-stale"),
    "filtered": WarningRule(("goal", "gate-release")),
    "left-out": WarningRule(()),
    "unasserted": WarningRule(("goal", "gate-release")),
    "retried": WarningRule(("goal",)),  # Only for a test that failed in the baseline: see `find_blocking_warnings`.
    "excused": WarningRule(()),
    "unresolved": WarningRule(()),
}


@dataclass(frozen=True)
class VerdictWarning:
    kind: WarningKind
    short_message: str
    """A clause that can follow "but" or "since"."""
    message: str
    scenarios: Sequence[Scenario] = ()
    files: Sequence[str] = ()
    cause: str = ""
    """Replaces `short_message` after the word Stale, which that would only repeat."""

    @property
    def waiver(self) -> Waiver | None:
        return WARNING_RULES[self.kind].waiver

    @property
    def message_with_waiver(self) -> str:
        """The message, followed by the flag that waives the warning, if there is one."""
        return f"{self.message} To accept that, pass {self.waiver}." if self.waiver else self.message


@dataclass(frozen=True)
class Verdict:
    summary: Summary
    warnings: Sequence[VerdictWarning] = ()
    notes: Sequence[str] = ()
    """Informational messages that do not affect the level."""
    provenance: str = ""
    """Set only for the verdict of a whole run."""
    planned_count: int = 0
    accepted_failure_count: int = 0
    run_error_count: int = 0
    is_selection: bool = False
    fresh_until_ms: float | None = None
    """The time at which the oldest result becomes stale."""
    age_limit_days: float = 0

    @property
    def level(self) -> VerdictLevel:
        if self.summary.failed > self.accepted_failure_count:
            return "red"
        return "green" if self.summary.passed and not self.warnings else "amber"

    @property
    def run_css_class(self) -> str:
        """The theme's CSS class for the level."""
        return LEVEL_CSS_CLASSES[self.level]

    @property
    def group_css_class(self) -> str:
        """The CSS class for a group of scenarios. It is "passed" only if every scenario passed."""
        summary = self.summary
        if self.level == "red" or summary.failed:
            return self.run_css_class
        if not summary.passed:
            return "pending" if summary.pending else "skipped"
        return "partly" if self.level == "green" and summary.passed < summary.total else self.run_css_class

    @property
    def badge_css_class(self) -> str:
        """The CSS class for a verification badge. It is "passed" only if the status is Verified."""
        return LEVEL_CSS_CLASSES["amber"] if self.verification_status == "Not run" else self.run_css_class

    @property
    def verification_status(self) -> VerificationStatus:
        if self.summary.failed:
            return "Failing"
        if not self.summary.total or any(warning.waiver != "--allow-stale" for warning in self.warnings):
            return "Unverified"
        if self.summary.passed < self.summary.total:
            return "Not run"
        return "Stale" if self.warnings else "Verified"

    @property
    def reason(self) -> str:
        """The reason for `verification_status`."""
        if self.summary.failed:
            return create_message("a scenario failed")
        if self.verification_status == "Verified":
            return create_message("all scenarios passed")
        if self.verification_status != "Not run" and self.warnings:
            return self.warning_clause
        return create_message("some scenarios have not run" if self.summary.passed else "no scenario passed yet")

    @property
    def warning_clause(self) -> str:
        return join_with_and([warning.short_message for warning in self.warnings])

    @property
    def badge_text(self) -> str:
        """`verification_status`, with its reason if that is Stale."""
        if self.verification_status != "Stale":
            return create_message(self.verification_status)
        return create_message(
            "Stale: {reason}", reason=join_with_and([item.cause or item.short_message for item in self.warnings])
        )

    def _add_first_warning(self, text: str) -> str:
        if not (self.warnings and self.summary.passed):
            return text
        return create_message("{text}, but {warning}", text=text, warning=self.warnings[0].short_message)

    @property
    def count_text(self) -> str:
        """A short summary, such as "3 of 4 passed"."""
        summary = self.summary
        if not summary.failed:
            text = create_message("{passed} of {total} passed", passed=summary.passed, total=summary.total)
            return self._add_first_warning(text)
        text = create_message("{failed} of {total} failed", failed=summary.failed, total=summary.total)
        known_count = self.accepted_failure_count
        return create_message("{text}, {known} known", text=text, known=known_count) if known_count else text

    @property
    def message(self) -> str:
        summary, total_text = self.summary, format_count(self.summary.total, "scenario")
        if not summary.total:
            return create_message("No scenarios ran.")
        if summary.total == self.run_error_count:
            return create_message("The run failed, and no test ran.")
        if summary.failed:
            return end_sentence(create_message("{failed} of {total} failed", failed=summary.failed, total=total_text))
        not_run_counts = {
            "{count} skipped": summary.skipped,
            "{count} planned": self.planned_count,
            "{count} pending": summary.pending - self.planned_count,
        }
        not_run_text = join_with_and(
            [create_message(text, count=count) for text, count in not_run_counts.items() if count]
        )
        if not summary.passed:
            return create_message("No scenario passed: {others}.", others=not_run_text)
        if not_run_text:
            passed_text = create_message("{passed} of {total} passed", passed=summary.passed, total=total_text)
            text = create_message("{text}, with {others}", text=passed_text, others=not_run_text)
        elif self.warnings or self.is_selection or summary.total == 1:
            text = create_message("{count} scenario passed", "{count} scenarios passed", count=summary.total)
        else:
            text = create_message("All {count} scenarios passed", count=summary.total)
        return end_sentence(self._add_first_warning(text))

    @property
    def warning_messages(self) -> list[str]:
        """The warnings and notes that every output must show with `message`."""
        return [*(warning.message for warning in self.warnings), *self.notes]

    def find_warning(self, kind: WarningKind) -> VerdictWarning | None:
        return next((warning for warning in self.warnings if warning.kind == kind), None)

    def get_warning_scenarios(self, kind: WarningKind) -> Sequence[Scenario]:
        warning = self.find_warning(kind)
        return warning.scenarios if warning else ()

    @property
    def green_until_ms(self) -> int | None:
        """The time at which a green verdict becomes stale, which a page compares with the browser's clock."""
        return int(self.fresh_until_ms) if self.fresh_until_ms and self.level == "green" else None

    @property
    def stale_verdict(self) -> Verdict:
        """This verdict as it is after `green_until_ms`."""
        return replace(self, warnings=[*self.warnings, create_age_warning(self.age_limit_days)])

    def accept_failures(self, failures: Sequence[Scenario], reason: str) -> Verdict:
        """Return a verdict in which `failures` are accepted for `reason`. Its level is at best amber."""
        if not failures:
            return self
        short_message = format_count(len(failures), f"failure is {reason}", f"failures are {reason}")
        warning = VerdictWarning(
            "excused",
            short_message,
            create_message(
                "{text}: {names}.",
                text=short_message,
                names=format_truncated_list([item.full_title for item in failures]),
            ),
            failures,
        )
        return replace(
            self, warnings=[*self.warnings, warning], accepted_failure_count=self.accepted_failure_count + len(failures)
        )


LEVEL_CSS_CLASSES: dict[VerdictLevel, str] = {"red": "failed", "amber": "doubtful", "green": "passed"}


def end_sentence(text: str) -> str:
    return create_message("{text}.", text=text)


def create_age_warning(limit_days: float) -> VerdictWarning:
    days = int(limit_days) if limit_days == int(limit_days) else f"{limit_days:g}"
    cause = create_message("more than {count} day old", "more than {count} days old", count=days)
    message = create_message("These results are stale: {age}.", age=cause)
    return VerdictWarning("age", create_message("the results are stale"), message, cause=cause)
