"""Reads the StoryReport from a JSON file or from a sitegen HTML page."""

import re
from collections.abc import Sequence

from sitegen.model import ids
from sitegen.model.assemble import replace_features
from sitegen.model.run import Feature, Json, Run, Scenario, Summary
from sitegen.model.serialization import RUN_EXTENSION_KEYS, RUN_EXTENSIONS
from sitegen.model.story_report import is_extensions_doc
from sitegen.readers.assets import decode_data_uri
from sitegen.readers.native.document_reader import DocumentReader, apply_result, create_scenario, read_steps
from sitegen.readers.native.report_schema import Extensions, StoryReport
from sitegen.readers.source import Source
from sitegen.support.errors import SitegenError
from sitegen.support.files import parse_json
from sitegen.support.validation import SchemaValidator

_VALIDATOR = SchemaValidator(StoryReport)
_EXTENSIONS_VALIDATOR: SchemaValidator[Json] = SchemaValidator(Extensions)
_MEDIA_ELEMENT = re.compile(r'<\w+ id="es-media-(\w+)"[^"]{0,100}"(data:[^"]*)"')


def read_page(source: Source) -> Run:
    html = source.decode_text()
    report = _parse_embedded_json(html, "es-report-data", source.name)
    if not isinstance(report, dict):
        raise SitegenError(
            f"{source.name}: an HTML page with no complete #es-report-data. "
            "It is truncated, or is not a sitegen report. Pass the test results instead."
        )
    data_uris = dict(_MEDIA_ELEMENT.findall(html)) if source.options.media else {}
    key_by_path = _parse_embedded_json(html, "es-report-media", source.name)
    media_entries = key_by_path.items() if isinstance(key_by_path, dict) else ()
    contents = {key: decode_data_uri(data_uri) or b"" for key, data_uri in data_uris.items()}
    embedded = {f"#es-media-{key}": content for key, content in contents.items()}
    embedded |= {path: contents[str(key)] for path, key in media_entries if str(key) in contents}
    return read_story_report(source, report, embedded)


def _parse_embedded_json(html: str, element_id: str, file_name: str) -> object:
    start_tag = re.search(rf'<script [^<>]{{0,80}}id="?{element_id}\b[^<>]{{0,80}}>', html)
    end = html.find("</script>", start_tag.end()) if start_tag else -1
    return parse_json(html[start_tag.end() : end], f"{file_name} (#{element_id})") if start_tag and end > 0 else None


def read_story_report(source: Source, data: Json, embedded: dict[str, bytes] | None = None) -> Run:
    reader = DocumentReader(source, _VALIDATOR, data, embedded=embedded)
    features = [
        _read_feature(reader, raw_feature) for raw_feature in reader.report_features if raw_feature["scenarios"]
    ]
    run = reader.create_run(
        origin="report", declarations={feature.source_file: feature.declared for feature in features}
    )
    # The run's extension fields are on its first scenario, but another program may have reordered the scenarios.
    for feature in features:
        for scenario in feature.scenarios:
            if not RUN_EXTENSION_KEYS.isdisjoint(scenario.as_read):
                _apply_run_extensions(run, scenario.as_read)
    run = replace_features(run, features)
    for order, scenario in enumerate(run.scenarios):
        scenario.order = order
    return run


def _apply_run_extensions(run: Run, extensions: Json) -> None:
    RUN_EXTENSIONS.deserialize_into(run, extensions)
    run.scope = extensions.get("runScope") or run.scope
    run.incomplete_files = extensions.get("incompleteSourceFiles") or run.incomplete_files


def _choose_id(raw_fields: Json, generated_id: str) -> str:
    """Keep the input's id, which links may use, unless it contains a secret or could collide with an element id."""
    input_id = raw_fields.get("id") or "es-"
    return generated_id if input_id.startswith("es-") or raw_fields.get("nameDigest") else input_id


def _get_case_name(raw_scenario: Json) -> tuple[str, Sequence[str], str]:
    return raw_scenario.get("title") or "", raw_scenario.get("suitePath") or (), raw_scenario.get("externalId") or ""


def _hoist_extensions(raw_scenario: Json, file_name: str) -> Json:
    """Move the extension fields from their doc entry into `raw_scenario`, where a canonical run has them."""
    for doc in list(filter(is_extensions_doc, raw_scenario.get("docEntries") or ())):
        raw_scenario["docEntries"].remove(doc)
        raw_scenario |= _EXTENSIONS_VALIDATOR.parse_file_data(doc["data"], file_name, "the StoryReport")
    return raw_scenario


def _read_feature(reader: DocumentReader, raw_feature: Json) -> Feature:
    raw_scenarios = reader.sanitize_cases(
        [_hoist_extensions(scenario, reader.source.name) for scenario in raw_feature.pop("scenarios")], _get_case_name
    )
    reader.sanitizer.sanitize_document(raw_feature)
    source_file = reader.get_relative_path(raw_feature.get("sourceFile") or "unknown")
    title, feature_id = (
        raw_feature.get("title") or ids.get_title_from_path(source_file),
        _choose_id(raw_feature, ids.create_feature_id(source_file)),
    )
    scenarios = [_read_scenario(reader, scenario, source_file, feature_id) for scenario in raw_scenarios]
    declared_fields = {key: raw_feature[key] for key in ("kind", "narrative", "glossary") if raw_feature.get(key)}
    return Feature(
        feature_id,
        title,
        source_file,
        scenarios,
        Summary.from_scenarios(scenarios),
        {"sourceFile": source_file, "title": title, **declared_fields},
    )


def _read_scenario(reader: DocumentReader, raw_scenario: Json, source_file: str, feature_id: str) -> Scenario:
    title, suite_path, _ = _get_case_name(raw_scenario)
    scenario = create_scenario(
        title, raw_scenario["status"], source_file, ids.create_case_id(source_file, title), raw_scenario, raw_scenario
    )
    scenario.id = _choose_id(raw_scenario, ids.create_scenario_id(feature_id, scenario))
    scenario.docs, scenario.tags = raw_scenario.get("docEntries") or [], raw_scenario.get("tags") or []
    scenario.raw_status = "todo" if raw_scenario.get("planned") and scenario.status == "pending" else ""
    scenario.suite_path = tuple(suite_path)
    scenario.steps = read_steps(raw_scenario.get("steps") or [], scenario.status, "docEntries")
    for step in scenario.steps:
        apply_result(step, step.as_read)
    for step, label in zip(scenario.steps, raw_scenario.get("stepLabels", ()), strict=False):
        step.label = label
    reader.resolve_assets(scenario, raw_scenario)
    return scenario
