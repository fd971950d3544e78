"""The line coverage that `sitegen run --covers` stores beside the recorded run."""

import hashlib
from pathlib import Path

from pydantic_core import from_json, to_json

from sitegen.model.run import Run
from sitegen.support.files import read_bytes
from sitegen.support.lists import group_by
from sitegen.support.text import MASK, matches_masked_text

COVERAGE_FILE = Path(".executable-stories/line-coverage")


def compute_coverage_digest(content: bytes) -> str:
    return hashlib.sha1(content, usedforsecurity=False).hexdigest()[:16]


def mask_test_ids(content: bytes, run: Run) -> bytes:
    """Replace each test id in the pytest plugin's coverage with that in `run`, in which secrets are masked."""
    report, known_ids = from_json(content), {"", *(scenario.external_id or "" for scenario in run.scenarios)}
    masked_ids = group_by(sorted(item for item in known_ids if MASK in item), lambda item: item.partition("::")[0])

    def find_masked_id(test_id: str) -> str:
        for masked_id in masked_ids.get(test_id.partition("::")[0], ()):
            if matches_masked_text(masked_id, test_id):
                return masked_id
        return MASK

    report["sitegenTests"] = [item if item in known_ids else find_masked_id(item) for item in report["sitegenTests"]]
    return to_json(report)


def find_recorded_coverage(run: Run, directory: Path) -> Path | None:
    """Return the file beside `run` or in the project at `directory`, if it is the one that `run` recorded."""
    candidates = [*([run.read_from.with_name(COVERAGE_FILE.name)] if run.read_from else []), directory / COVERAGE_FILE]
    for file in candidates if run.coverage_digest else ():
        if file.is_file() and compute_coverage_digest(read_bytes(file)) == run.coverage_digest:
            return file
    return None
