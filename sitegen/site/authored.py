"""Resolves the placeholders of authored pages: links, images, diagrams and live embeds."""

import posixpath
import re
from collections.abc import Callable
from functools import partial
from html import escape
from urllib.parse import quote, unquote

from markupsafe import Markup

from sitegen.formats import markdown, markdown_syntax
from sitegen.model.run import Scenario
from sitegen.queries.journeys import list_chapter_numbers
from sitegen.queries.references import VerificationResult
from sitegen.queries.verdict import ScenarioSubset
from sitegen.render.theme import translate_template_errors
from sitegen.site.documents import Document
from sitegen.site.inventory import Inventory
from sitegen.site.links import LinkResolver
from sitegen.site.markdown_links import rewrite_links
from sitegen.site.page import Page
from sitegen.site.pages.context import PageBuildContext
from sitegen.site.pages.journeys import render_chapters_markdown
from sitegen.site.parsed import Placeholder
from sitegen.site.paths import REPORT, ROOT, get_markdown_path, is_remote_url
from sitegen.site.syntax.references import NAME_PATTERN, OPTIONAL_PREFIX
from sitegen.support.placeholders import substitute_placeholders
from sitegen.support.text import format_count, format_date_time, format_suggestion, format_truncated_list

LazyText = Callable[[], str]
_CODE_OR_API_MARKUP = re.compile(
    rf"\[((?:`[^`\n]*`|[^\[\]`\n])+)\]\[({NAME_PATTERN})?\]|(`+)[^`][\s\S]*?\3| \{{#\S+ \.api\}}$", re.MULTILINE
)


class AuthoredPage:
    def __init__(
        self, document: Document, context: PageBuildContext, links: LinkResolver, inventory: Inventory
    ) -> None:
        self._document, self._context, self._links = document, context, links
        self._inventory = inventory
        self._embed_markdown: dict[str, LazyText] = {}
        self._resolved_urls: dict[str, str] = {}
        """The site URL for each link target as authored."""
        links.warnings += (f"{document.file}:{line}: {message}" for line, message in document.parsed.warnings)
        self._placeholder_values = list(map(self._resolve_placeholder, document.parsed.placeholders))
        meta = document.meta
        self._verification = (
            self._resolve_verified_by(meta["verifiedBy"], self._get_key_line("verifiedBy"))
            if "verifiedBy" in meta
            else None
        )
        self._audit = context.reference_resolver.audit_explainer(meta["explainer"]) if "explainer" in meta else None
        audit_errors = self._audit.get("errors", ()) if self._audit else ()
        links.warnings += (f"{document.file}:{self._get_key_line('explainer')}: {error}." for error in audit_errors)

    def create_page(self, path: str) -> Page:
        document = self._document
        contents = [heading for heading in document.parsed.headings if heading.level <= 3]
        return Page(
            path,
            document.title,
            self._render_body,
            partial(self._render_markdown, path),
            contents if len(contents) > 1 else (),
            document.get_meta_string("description"),
            edit_url=self._context.config.edit_url.replace("{path}", quote(document.source))
            if document.file.is_file()
            else "",
        )

    def _get_key_line(self, key: str) -> int:
        return self._document.key_lines.get(key, 1)

    def _render_body(self) -> str:
        document = self._document
        values = {
            str(index): value if isinstance(value, str) else value()
            for index, value in enumerate(self._placeholder_values)
        }
        values["Copy"] = escape(self._context.theme.translator.translate_text("Copy"))
        html = substitute_placeholders(document.parsed.html, values)
        title, body_html = html.split("</h1>", 1) if html.startswith("<h1") and "</h1>" in html else ("", html)
        heading = Markup(f"{title}</h1>" if title else "")
        if not title and not document.parsed.title:
            heading = Markup("<h1>{}</h1>").format(document.title)
        return self._context.render_template(
            "authored", heading=heading, html=Markup(body_html), verification=self._verification, audit=self._audit
        )

    def _to_markdown_url(self, path: str, url: str) -> str:
        resolved_url = self._resolved_urls.get(unquote(url), url)
        if url.startswith("#") or not resolved_url.startswith(ROOT):
            return url if url.startswith("#") else resolved_url
        target, *anchor = resolved_url.removeprefix(ROOT).partition("#")
        is_page = target.endswith(".html") and unquote(target) not in (REPORT, *self._links.files)
        return posixpath.relpath(
            get_markdown_path(target) if is_page else target, posixpath.dirname(quote(path)) or "."
        ) + "".join(anchor)

    def _render_markdown(self, path: str) -> str:
        def convert_api_markup(match: re.Match[str]) -> str:
            name = match[1] and (match[2] or match[1].strip("`*"))
            if name not in self._resolved_urls:
                return match[0] if match[1] or match[3] else ""
            return f"[{match[1]}]({self._to_markdown_url(path, name)})" if self._resolved_urls[name] else match[1]

        text = rewrite_links(self._document.parsed.markdown.strip("\n"), partial(self._to_markdown_url, path))
        text = _CODE_OR_API_MARKUP.sub(convert_api_markup, text) if "][" in text or ".api}" in text else text
        if self._embed_markdown:
            # Within a code block or span, an embed is only an example.
            embed_pattern = "|".join(map(re.escape, self._embed_markdown))
            text = re.sub(
                rf"(`+)[^`][\s\S]*?\1|{embed_pattern}",
                lambda match: match[0] if match[1] else self._embed_markdown[match[0]](),
                text,
            )
        notes = [f"> Tests: {self._format_badge_text(self._verification)}."] if self._verification else []
        notes += [f"> This explainer is {self._audit['status']}."] if self._audit else []
        title = [] if self._document.parsed.title else [f"# {markdown_syntax.escape_text(self._document.title)}"]
        return "\n\n".join([*title, *notes, text])

    def _format_badge_text(self, verification: VerificationResult) -> str:
        """Format `verification` as text. Static text cannot become Stale, so Verified includes the run date."""
        verdict = verification.verdict
        if verdict.verification_status == "Verified":
            return f"Verified, run {format_date_time(self._context.run.finished_at_ms)}"
        return f"{verdict.verification_status}, since {markdown_syntax.escape_text(verdict.reason)}"

    def _resolve_placeholder(self, placeholder: Placeholder) -> str | LazyText:
        if placeholder.kind == "embed":
            html, self._embed_markdown[placeholder.details[""]] = self._resolve_embed(placeholder)
            return html
        if placeholder.kind == "reference":
            return self._resolve_reference(placeholder)
        if placeholder.kind == "diagram":
            diagram = self._context.renderer.media.get_diagram(placeholder.value)
            self._links.warnings += (
                [f"{self._document.file}:{placeholder.line}: the diagram cannot be drawn: {diagram.error}"]
                if diagram and diagram.error
                else []
            )
            return partial(self._render_macro, "diagram", placeholder.value)
        resolved_url = self._links.resolve_link(
            self._document, placeholder.value, placeholder.line, is_image=placeholder.kind != "link"
        )
        self._resolved_urls[unquote(placeholder.value)], url = resolved_url, escape(resolved_url)
        if placeholder.kind != "image":
            return url
        alt, attributes = escape(placeholder.details["alt"]), placeholder.details["attributes"]
        if is_remote_url(url) and not self._context.config.remote_images:  # Avoid requests to other sites.
            if url.endswith(("#only-dark", "#gh-dark-mode-only")):
                return ""
            return alt or "image" if placeholder.details["in_link"] else f'<a href="{url}">{alt or url}</a>'
        if re.search(r"(?i)\.(?:mp4|webm|mov|m4v|ogv)(?:[?#]|$)", url):
            return f'<video controls preload=metadata src="{url}" aria-label="{alt or "Video"}"{attributes}></video>'
        return f'<img src="{url}" alt="{alt}"{attributes} loading=lazy>'

    def _resolve_reference(self, placeholder: Placeholder) -> str:
        """Return the link's href attribute, or "" if it has no target."""
        name = placeholder.value
        url = self._resolved_urls[name] = (
            self._inventory.find_url(name.removeprefix(OPTIONAL_PREFIX), self._document) or ""
        )
        if not (url or name.startswith(OPTIONAL_PREFIX)):
            self._links.warnings.append(
                f'{self._document.file}:{placeholder.line}: the reference "{name}" is undefined, so it is shown as '
                f"text. "
                "Make it a link, or add its site to `api.inventories` in the config."
            )
        return url and f' href="{escape(url)}"'

    def _resolve_executed_by(self, placeholder: Placeholder) -> tuple[LazyText, LazyText]:
        lines = re.fullmatch(r"(\d{1,6})-(\d{1,6})", placeholder.details.get("lines", ""))
        if not (lines and self._context.run.coverage_digest):
            return str, str
        path, line_range = placeholder.details.get("file", ""), range(int(lines[1]), int(lines[2]) + 1)
        if not (scenarios := self._context.executed_code.find_scenarios(path, line_range)):
            return str, str
        verdict = self._context.evaluator.evaluate_subset(ScenarioSubset(scenarios))
        scenarios = sorted(scenarios, key=lambda scenario: scenario.status != "failed")
        titles = [markdown_syntax.escape_text(f"{item.full_title} ({item.status})") for item in scenarios]
        text = f"Executed by {format_count(len(scenarios), 'scenario')}: {format_truncated_list(titles)}."
        return partial(self._render_macro, "executed_by", scenarios, verdict), lambda: text

    def _render_macro(self, name: str, *arguments: object) -> str:
        renderer = self._context.renderer
        with translate_template_errors():
            return str(renderer.theme.get_macro("site/embeds.html", name)(*arguments, renderer))

    def _report_missing_target(
        self, line: int, target_kind: str, name: str, candidates: list[str]
    ) -> tuple[LazyText, LazyText]:
        if self._context.run.scenarios or target_kind == "embed":
            self._links.warnings.append(
                f"{self._document.file}:{line}: no {target_kind} "
                f'"{name}"{format_suggestion(name, candidates[:2000]) or "."}'
            )
        message = f'No {target_kind} matches "{name}".'
        return partial(self._render_macro, "missing", message), partial(markdown_syntax.escape_text, message)

    def _resolve_verified_by(self, raw_value: object, line: int) -> VerificationResult:
        if isinstance(raw_value, str) and not self._context.reference_resolver.find_by_name(
            raw_value
        ):  # A title can contain a comma.
            raw_value = [name.strip() for name in raw_value.split(",") if name.strip()]
        references = list(map(str, raw_value if isinstance(raw_value, list) else [raw_value]))
        verification = self._context.reference_resolver.verify_references(references)
        for name in verification.unresolved_references:
            self._report_missing_target(line, "scenario, tag or ticket", name, self._get_scenario_titles())
        return verification

    def _get_scenario_titles(self) -> list[str]:
        return [scenario.title for scenario in self._context.run.scenarios]

    def _resolve_embed(self, placeholder: Placeholder) -> tuple[LazyText, LazyText]:
        """Return two functions that render `placeholder`: one as HTML and one as Markdown."""
        context, name = self._context, placeholder.details.get("id") or placeholder.details.get("title", "")
        options = context.renderer.options

        def render_markdown(scenarios: list[Scenario]) -> str:
            return "\n\n".join(
                markdown.format_scenario_markdown(context.evaluator, scenario, options, "####")
                for scenario in scenarios
            )

        match placeholder.value:
            case "StoryScenario" | "StoryStatus":
                if not (matches := context.reference_resolver.find_by_name(name)):
                    return self._report_missing_target(placeholder.line, "scenario", name, self._get_scenario_titles())
                if placeholder.value == "StoryScenario":
                    return partial(self._render_macro, "scenarios", matches), partial(render_markdown, matches)
                verification = context.reference_resolver.verify_references([name])
                return partial(
                    self._render_macro, "status", verification, placeholder.details.get("title") or matches[0].title
                ), lambda: f"{markdown_syntax.escape_text(matches[0].title)} ({self._format_badge_text(verification)})"
            case "StoryJourney":
                if not (journey := context.journeys.get(name)):
                    return self._report_missing_target(placeholder.line, "journey", name, list(context.journeys))
                numbers, verdict = (
                    list_chapter_numbers(name, journey.scenarios),
                    context.evaluator.evaluate_subset(journey),
                )
                render_html = partial(self._render_macro, "journey", journey.scenarios, numbers, verdict)
                return render_html, partial(render_chapters_markdown, context, journey, "####")
            case "HealthDashboard":
                return lambda: self._render_macro("health", context.overview), context.render_overview_markdown
            case "VerifiedBy":
                raw_references = placeholder.details.get("refs", "")
                verification = self._resolve_verified_by(
                    re.findall(r"""["']([^"']+)["']""", raw_references)
                    if raw_references.startswith("{")
                    else raw_references,
                    placeholder.line,
                )
                return partial(
                    self._render_macro, "verified_by", verification
                ), lambda: f"Tests: {self._format_badge_text(verification)}."
            case "ExecutedBy":
                return self._resolve_executed_by(placeholder)
            case "Trajectory":  # `serve` already adds the trajectory to every page.
                return str, str
        from sitegen.site.raw_html import EMBEDS

        return self._report_missing_target(placeholder.line, "embed", placeholder.value, list(EMBEDS))
