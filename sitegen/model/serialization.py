"""The JSON keys of the model's extension fields, which the contract's schemas lack.

Users have these keys in state, recorded runs and pages, so a key must never change. tests/stored/ has a sample of each.
"""

from dataclasses import fields
from typing import Any

from sitegen.model.run import Json, Run, Scenario
from sitegen.support.validation import OmitOnError


class ExtensionFields:
    """A field is written if it differs from its default. When read, it is validated against its own annotation."""

    def __init__(self, model: type[Scenario] | type[Run], attribute_by_key: dict[str, str]) -> None:
        fields_by_name = {field.name: field for field in fields(model)}
        self.attribute_by_key = attribute_by_key
        self._fields = [(key, name, fields_by_name[name].default) for key, name in attribute_by_key.items()]
        self._keys = frozenset(attribute_by_key)
        omit_on_error: Any = OmitOnError
        self.types: dict[str, Any] = {
            key: omit_on_error[fields_by_name[name].type] for key, name in attribute_by_key.items()
        }

    def serialize_fields(self, model: Scenario | Run) -> Json:
        return {key: value for key, name, default in self._fields if (value := getattr(model, name)) != default}

    def deserialize_into(self, model: Scenario | Run, validated: Json) -> None:
        for key in self._keys.intersection(validated):
            if validated[key]:
                setattr(model, self.attribute_by_key[key], validated[key])


SCENARIO_EXTENSIONS = ExtensionFields(
    Scenario,
    {
        "externalId": "external_id",
        "failingStepGuessed": "failing_step_guessed",
        "attempts": "attempts",
        "nameDigest": "name_digest",
        "reported": "reported",
        "failedWithin": "failed_within",
        "runnerOutput": "runner_output",
        "skipReason": "skip_reason",
        "expectedFailure": "expected_failure",
        "wholeFile": "whole_file",
        "owners": "owners",
        "fingerprint": "fingerprint",
        "observedCoverCount": "observed_cover_count",
        "lastRunCode": "last_run_code",
        "calledFunctions": "called_functions",
        "displayTitle": "display_title",
        "actions": "actions",
        "browser": "browser",
        "worker": "worker",
    },
)
RUN_EXTENSIONS = ExtensionFields(
    Run,
    {
        "commits": "commits",
        "missingSources": "missing_sources",
        "leftOutCount": "left_out_count",
        "leftOutNotPassed": "left_out_not_passed",
        "exitCode": "exit_code",
        "checkout": "checkout",
        "ranOn": "ran_on",
        "fileFingerprints": "file_fingerprints",
        "part": "part",
        "filters": "filters",
        "omitsDeselected": "omits_deselected",
        "isScopeDeclared": "is_scope_declared",
        "sourceDigests": "source_digests",
        "supportFingerprints": "support_fingerprints",
        "packages": "packages",
        "passingCallers": "passing_callers",
        "coverageDigest": "coverage_digest",
    },
)
RUN_EXTENSION_KEYS = frozenset(("runScope", "incompleteSourceFiles", *RUN_EXTENSIONS.attribute_by_key))


def omit_unpublished_fields(extensions: Json) -> Json:
    """Remove the fields that only a recorded run holds. They are large, and a package list may be confidential."""
    for key in ("calledFunctions", "packages", "passingCallers", "coverageDigest"):
        extensions.pop(key, None)
    return extensions


def serialize_run_extensions(run: Run) -> Json:
    """Return the extension fields with the scope and the incomplete files, for a format that lacks those too."""
    extensions = omit_unpublished_fields(RUN_EXTENSIONS.serialize_fields(run))
    if run.scope == "filtered":
        extensions["runScope"] = run.scope
    if run.incomplete_files:
        extensions["incompleteSourceFiles"] = run.incomplete_files
    return extensions
