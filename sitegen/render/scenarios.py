"""Renders scenarios for both the report and the site. Templates receive the renderer as `page`."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from markupsafe import Markup

from sitegen.formats.artifacts import serialize_json
from sitegen.formats.markdown import format_media_path, format_value
from sitegen.formats.options import Options, is_web_url
from sitegen.model.browser import Action, FilmstripFrame, list_evidence_lines
from sitegen.model.failure import Failure, Frame
from sitegen.model.ids import compute_digest
from sitegen.model.run import STATUSES, Doc, Feature, Run, Scenario
from sitegen.queries import failures
from sitegen.queries.cause_summaries import describe_range
from sitegen.queries.environments import describe_failing_environments
from sitegen.render import css, details, media
from sitegen.render.context import Badge, MetadataItem, ScenarioRow, StepRow
from sitegen.render.doc_texts import MAX_TEXT_LENGTH, DocTextRenderer
from sitegen.render.evidence import group_attachments_by_attempt
from sitegen.render.layout import Chunk, RowGroup
from sitegen.render.media import MediaLibrary, StoredMedia
from sitegen.render.theme import Theme, to_url_fragment, translate_template_errors
from sitegen.support.text import (
    collapse_whitespace,
    format_date_time,
    format_duration,
    format_truncated_list,
    get_common_prefix_length,
    join_nonempty,
    truncate_middle,
    truncate_text,
)

if TYPE_CHECKING:
    from sitegen.queries.sprints import SprintView
    from sitegen.render.statecharts import StatechartView

MAX_TABLE_ROWS, MAX_BADGE_LENGTH = 1_000, 48
_FRAME_TAGS = {"style", "section", "main", "button", "label", "input", "tfoot", "progress", "meter"}
_SVG_TAGS = {"svg", "g", "path", "rect", "circle", "ellipse", "line", "polyline", "polygon", "text", "tspan"}
_FRAME_ATTRIBUTES = {
    "class",
    "id",
    "style",
    "title",
    "lang",
    "dir",
    "role",
    "type",
    "value",
    "max",
    "checked",
    "disabled",
}
_SVG_ATTRIBUTES = (
    "viewBox width height d x y x1 y1 x2 y2 cx cy r rx ry points fill stroke "
    "stroke-width transform font-size text-anchor"
)


_STATUS_MARKUP = {status: Markup(status) for status in STATUSES}


class ScenarioRenderer:
    get_failure = staticmethod(failures.get_failure)
    get_attempt_failure = staticmethod(failures.get_attempt_failure)
    parse_failure = staticmethod(failures.parse_failure)
    group_attachments_by_attempt = staticmethod(group_attachments_by_attempt)
    list_evidence_lines = staticmethod(list_evidence_lines)
    build_storyboard = staticmethod(details.build_storyboard)
    get_state_changes = staticmethod(details.get_state_changes)
    summarize_state = staticmethod(details.summarize_state)
    build_waterfall = staticmethod(details.build_waterfall)
    get_doc_html = staticmethod(media.get_doc_html)
    get_attachment_text = staticmethod(media.get_attachment_text)

    format_value = staticmethod(format_value)
    format_path = staticmethod(format_media_path)
    max_table_rows, max_state_changes = MAX_TABLE_ROWS, details.MAX_STATE_CHANGES

    def __init__(
        self, run: Run, options: Options, theme: Theme, library: MediaLibrary, media_url_prefix: str | None = None
    ) -> None:
        """If `media_url_prefix` is None, media is embedded in the page."""
        self.run, self.options, self.theme, self.media, self.media_url_prefix = (
            run,
            options,
            theme,
            library,
            media_url_prefix,
        )
        self._translate_text = theme.translator.translate_text
        self.evaluator = options.create_evaluator(run)
        self._text_renderer = DocTextRenderer(highlight=options.highlight)
        self.render_markdown, self.render_code = self._text_renderer.render_markdown, self._text_renderer.render_code
        self.get_url: Callable[[str], str] = to_url_fragment
        """Maps the id of a scenario or feature to its URL."""
        self.get_sprint_url: Callable[[str], str] = lambda name: to_url_fragment(f"es-sprint-{name}")
        history = options.history
        self._scenario_history = history["scenarios"] if history and len(history["runs"]) > 1 else {}
        self.flaky_ids = {flaky["id"] for flaky in history["flaky"]} if history else set()

    @cached_property
    def future_warnings(self) -> list[tuple[int, str]]:
        """The (timestamp in ms, message) of each warning that will apply as the results age."""
        reported_kinds, warnings = {warning.kind for warning in self.evaluator.verdict.warnings}, []
        for future_evaluator in self.evaluator.create_future_evaluators():
            warnings += [
                (int(future_evaluator.now_ms), warning.message)
                for warning in future_evaluator.verdict.warnings
                if warning.kind not in reported_kinds
            ]
            reported_kinds |= {warning.kind for warning in future_evaluator.verdict.warnings}
        return warnings

    @cached_property
    def environment_notes(self) -> dict[str, str]:
        return describe_failing_environments(self.run.scenarios)

    @cached_property
    def failing_ids(self) -> set[str]:
        return {scenario.id for scenario in self.run.scenarios if scenario.status == "failed"}

    @cached_property
    def has_environments(self) -> bool:
        return len({scenario.project for scenario in self.run.scenarios} - {""}) > 1

    @cached_property
    def rows_macro(self) -> Any:
        return self.theme.get_macro("scenario.html", "rows")

    def preload_resources(self) -> None:
        """Compile the row macro and pre-render docs before forking, so that workers inherit the results."""
        self.theme.get_macro("scenario.html", "rows")
        self._text_renderer.prerender_docs(self.run.scenarios)

    def render_chunks(self, feature: Feature, chunks: list[Chunk]) -> list[bytes]:
        suite_paths = [scenario.suite_path for scenario in feature.scenarios]
        prefix_length = get_common_prefix_length(min(suite_paths), max(suite_paths))
        suite_labels = {path: _format_suite_label(path, feature, prefix_length) for path in set(suite_paths)}

        def render_row_group(row_group: RowGroup) -> str:
            if not row_group.case_group:
                rows = [
                    self._create_row(scenario, scenario.id, suite_labels[scenario.suite_path])
                    for scenario in row_group.visible
                ]
                return str(self.rows_macro(rows, self))
            collapsed_rows, visible_rows = (
                [self._create_row(scenario, scenario.id) for scenario in scenarios] for scenarios in row_group[1:]
            )
            note = (
                self.environment_notes.get(row_group.visible[0].id, "")
                if row_group.visible and not row_group.case_group.count_text
                else ""
            )
            return str(
                self.theme.get_macro("scenario.html", "fold")(
                    row_group.case_group,
                    suite_labels[row_group.case_group.members[0].suite_path],
                    note,
                    collapsed_rows,
                    visible_rows,
                    self,
                )
            )

        with translate_template_errors():
            return ["".join(map(render_row_group, chunk.row_groups)).encode() for chunk in chunks]

    def render_embedded_scenario(self, scenario: Scenario) -> Markup:
        """Render `scenario` without an element id, since a page can embed it more than once."""
        with translate_template_errors():
            return Markup(self.rows_macro([self._create_row(scenario, "")], self))

    def _create_row(self, scenario: Scenario, anchor: str, suite_label: str = "") -> ScenarioRow:
        steps = [
            StepRow(
                step,
                step.text,
                step.keyword if step.label is None else step.label or "·",
                step.status,
                format_duration(step.duration_ms) if step.duration_ms >= 1 else "",
            )
            for step in scenario.authored_steps
        ]
        has_error = scenario.status == "failed" or scenario.error_message or scenario.attempts
        has_telemetry = "otelSpans" in scenario.as_read or "otelLogs" in scenario.as_read
        return ScenarioRow(
            scenario,
            anchor,
            _STATUS_MARKUP[scenario.status],
            scenario.display_title or scenario.title,
            suite_label,
            scenario.project if self.has_environments else "",
            self.get_badges(scenario),
            self.get_past_results(scenario) if self._scenario_history else "",
            format_duration(scenario.duration_ms) if scenario.duration_ms else "",
            steps,
            bool(steps or has_error or scenario.docs or scenario.attachments or scenario.actions or has_telemetry),
            self._get_row_metadata(scenario),
            _list_row_tags(scenario) if scenario.tickets else scenario.tags,
        )

    def _get_row_metadata(self, scenario: Scenario) -> list[MetadataItem]:
        metadata = [MetadataItem(scenario.title)] if scenario.display_title else []
        if self.options.source_url and is_web_url(url := self.options.get_source_url(self.run, scenario)):
            metadata.append(MetadataItem(scenario.location, url))
        elif scenario.source_line:
            metadata.append(MetadataItem(f"{self._translate_text('line')} {scenario.source_line}", ""))
        if scenario.tickets or scenario.known_issue:
            tickets = dict.fromkeys(filter(None, (*scenario.tickets, scenario.known_issue)))
            metadata += (MetadataItem(name, url if url and is_web_url(url) else "") for name, url in tickets)
        if scenario.as_read and (trace_id := scenario.trace_id):
            url = self.options.trace_url.replace("{traceId}", quote(trace_id, safe=""))
            metadata.append(MetadataItem(f"trace {truncate_text(trace_id, 40)}", url if is_web_url(url) else ""))
        if scenario.covers:
            metadata.append(
                MetadataItem(f"{self._translate_text('covers')} {format_truncated_list(scenario.covers, 8)}", "")
            )
        if scenario.status != "passed":
            if len(scenario.skip_reason) > MAX_BADGE_LENGTH:
                metadata.append(MetadataItem(truncate_text(scenario.skip_reason, 2000), ""))
            if scenario.status == "failed" and scenario.owners:
                metadata.append(MetadataItem(f"owned by {', '.join(scenario.owners)}", ""))
            if range_text := self.describe_onset_range(scenario):
                metadata.append(MetadataItem(range_text, ""))
        if scenario.last_run_at_ms and scenario.last_run_at_ms < self.run.finished_at_ms - 3_600_000:
            metadata.append(MetadataItem(f"last ran {format_date_time(scenario.last_run_at_ms)}", ""))
        return metadata

    def get_badges(self, scenario: Scenario) -> list[Badge]:
        badges = []
        if scenario.known_issue:
            badges.append(
                Badge(
                    f"{self._translate_text('Known')}: {scenario.known_issue.id}",
                    "It fails as a listed known issue does.",
                )
            )
        elif scenario.status != "passed":
            status_label = "Expected failure" if scenario.expected_failure else scenario.status.capitalize()
            reason = truncate_text(collapse_whitespace(scenario.skip_reason), MAX_BADGE_LENGTH)
            badges.append(
                Badge(
                    join_nonempty(": ", self._translate_text("Planned" if scenario.planned else status_label), reason),
                    "",
                )
            )
        elif scenario.asserted_nothing:
            badges.append(Badge(self._translate_text("No assertion"), "It passed, but its Then steps checked nothing."))
        if scenario.status == "failed" and (severity := scenario.severity) not in ("", "normal"):
            badges.append(Badge(truncate_text(severity.capitalize(), MAX_BADGE_LENGTH), ""))
        if scenario.flaky:
            badges.append(
                Badge(
                    self._translate_text("Flaky"),
                    f"It passed on attempt {max(scenario.retry, len(scenario.attempts or ())) + 1}.",
                )
            )
        elif scenario.id in self.flaky_ids:
            badges.append(Badge(self._translate_text("Flaky"), "Its result keeps changing."))
        if (scenario.last_run_at_ms is not None or scenario.last_run_git_sha) and (
            stale_reason := self.evaluator.get_stale_reason(scenario)
        ):
            badges.append(Badge(self._translate_text("Stale"), f"It {stale_reason}."))
        return badges

    def get_past_results(self, scenario: Scenario) -> str:
        return self._scenario_history[scenario.id]["results"] if scenario.id in self._scenario_history else ""

    def describe_onset_range(self, scenario: Scenario) -> str:
        onset = scenario.diagnosis.onset if scenario.diagnosis else None
        return describe_range(onset) if onset else ""

    def get_feature_sprints(self, feature: Feature) -> list[SprintView]:
        return [sprint for sprint in self.options.sprints if feature.id in sprint["features"]]

    def diff_failure_values(self, failure: Failure) -> list[details.DiffLine]:
        return details.diff_values(*failure.values) if failure.values else []

    def find_first_image(self, scenario: Scenario) -> StoredMedia | None:
        """Return the first image attached to the final attempt of `scenario`, or None."""
        evidence = group_attachments_by_attempt(scenario)[-1]
        indexes = [sides["actual"] for sides in evidence.comparisons.values()] + [file[0] for file in evidence.files]
        candidates = (self.media.get_media(scenario, index) for index in indexes)
        return next(
            (
                stored_media
                for stored_media in candidates
                if isinstance(stored_media, StoredMedia) and stored_media.kind == "image"
            ),
            None,
        )

    def list_filmstrip_frames(self, scenario: Scenario) -> list[tuple[FilmstripFrame, StoredMedia]]:
        """Return the frames whose images the page has."""
        frames = (scenario.browser or {}).get("frames", ())
        return [
            (frame, image)
            for frame in frames
            if (image := self.media.get_media(scenario, media.get_frame_key(frame))).key
        ]

    def get_control_name(self, scenario: Scenario) -> str:
        """Return a name for a group of radio buttons. Unlike `case_id`, it differs between environments."""
        return f"f{compute_digest(scenario.id)}"

    def list_step_actions(self, scenario: Scenario, step_index: int | None) -> list[Action]:
        return [action for action in scenario.actions or () if action.get("step") == step_index]

    def build_statechart(self, scenario: Scenario, doc: Doc) -> tuple[StatechartView, str]:
        """Return the view of `doc`, and a name for its radio buttons that is unique on the page."""
        from sitegen.render.statecharts import create_statechart_view

        doc_index = next(index for index, candidate in enumerate(scenario.collect_docs()) if candidate is doc)
        return create_statechart_view(doc), f"w{compute_digest(scenario.id)}-{doc_index}"

    def get_frame_url(self, scenario: Scenario, frame: Frame) -> str:
        url = self.options.get_source_url(self.run, scenario, frame)
        return url if is_web_url(url) else ""

    def format_full_error(self, *error_texts: str | None) -> str:
        """Join `error_texts` without duplicates. Return "" for one short line, which the parsed failure shows."""
        texts = [text for text in dict.fromkeys(error_texts) if text]
        full_text = "\n".join(text for text in texts if not any(text is not other and text in other for other in texts))
        return "" if len(full_text) < 200 and "\n" not in full_text else truncate_middle(full_text, MAX_TEXT_LENGTH)

    def render_json(self, value: object) -> Markup:
        return self.render_code(serialize_json(value).decode(), "json")

    def render_source_attribute(self, stored_media: StoredMedia, attribute: str = "src") -> Markup:
        if self.media_url_prefix is None:
            return Markup(f"data-{attribute}={stored_media.key}")
        return Markup('{}="{}{}"').format(attribute, self.media_url_prefix, stored_media.file_name)

    def sanitize_frame_html(self, html: str) -> str | None:
        """Return `html` without scripts or network requests, for a sandboxed iframe. Return None if it is too long."""
        import nh3

        def filter_attribute(tag: str, attribute: str, value: str) -> str | None:
            if attribute in ("style", "fill", "stroke"):
                return css.remove_requests(value)
            return None if attribute == "src" and not value.startswith("data:image/") else value

        if len(html) > media.MAX_HTML_LENGTH:
            return None
        attributes = {tag: set(names) for tag, names in nh3.ALLOWED_ATTRIBUTES.items()} | {
            "*": _FRAME_ATTRIBUTES | set(_SVG_ATTRIBUTES.split())
        }
        tags = (nh3.ALLOWED_TAGS | _FRAME_TAGS | _SVG_TAGS) - {"a", "area"}
        sanitized_html = nh3.clean(html, tags, {"script", "title"}, attributes, filter_attribute, url_schemes={"data"})
        # nh3 has normalised the markup, so this pattern matches every style element.
        return re.sub(
            r'(?s)(<style(?: [\w-]+="[^"]*")*>)(.*?)(?=</style>)',
            lambda match: match[1] + css.remove_requests(match[2]),
            sanitized_html,
        )

    def get_frame_height(self, doc: Doc) -> int:
        match = re.fullmatch(r"(\d{1,4})(?:\.\d+)?(px|r?em|vh)?", str(doc.get("height", "")).strip())
        return int(match[1]) * {"em": 16, "rem": 16, "vh": 8}.get(match[2], 1) if match else 400


def _list_row_tags(scenario: Scenario) -> list[str]:
    """Omit a tag that is also a ticket, which the row shows as such."""
    ticket_ids = {ticket.id for ticket in scenario.tickets}
    return [tag for tag in scenario.tags if tag not in ticket_ids]


def _format_suite_label(suite_path: tuple[str, ...], feature: Feature, prefix_length: int) -> str:
    """Join the suite names in `suite_path` after the first `prefix_length`, which the whole feature shares."""
    path = suite_path[prefix_length:]
    return " › ".join(path[1:] if path and path[0] == feature.title else path)
