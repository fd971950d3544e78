"""Distinguishes product code from other files, and finds the test files that are named after a source file."""

import re
from collections.abc import Collection, Iterable
from functools import partial
from pathlib import PurePosixPath

from sitegen.support.lists import group_by, index_by

_NON_CODE_PATH = re.compile(
    r"(?i)\.(md|mdx|rst|txt|json|ya?ml|toml|ini|cfg|lock|csv|png|jpe?g|gif|svg|ico|webp|pdf|snap|d\.ts)$"
    r"|(^|/)(\.[^/]*|LICEN[CS]E|CODEOWNERS|NOTICE)$"
)
# Matches only names that no product file has. Ambiguous names, such as ab_test.py and openapi_spec.py, are reviewed as
# product code.
_TEST_PATH = re.compile(
    r"\.(test|spec|cy)\.[cm]?[jt]sx?$|_test\.go$|(^|/)conftest\.py$|(^|/)(tests?|__tests__)/|^(spec|e2e|cypress)/"
)
_TEST_AFFIX = re.compile(
    r"^test_|([._]story)?([._](int|e2e|unit))?[._](test|spec|cy)$|[._]story$|(?<=[a-z0-9])(Tests?|Spec|IT)$"
)
_TEST_DIRECTORIES = frozenset(("test", "tests", "__tests__", "spec", "e2e"))
_LAYOUT_DIRECTORIES = _TEST_DIRECTORIES | {"unit", "integration", "src", "main", "lib"}
_LANGUAGES = {
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"), "javascript"),
    **dict.fromkeys((".java", ".kt", ".scala", ".groovy"), "jvm"),
}


def get_language(path: str) -> str:
    suffix = PurePosixPath(path).suffix
    return _LANGUAGES.get(suffix, suffix)


def is_test_path(path: str) -> bool:
    return bool(_TEST_PATH.search(path))


def get_non_code_reason(path: str, test_files: Collection[str]) -> str:
    """Return why `path` is not product code, or "" if it is."""
    if path in test_files or is_test_path(path):
        return "a test"
    return "not code" if _NON_CODE_PATH.search(path) else ""


def _get_tested_name(test_file: str) -> str:
    """Return `test_file` without test affixes: cart for cart.test.ts, test_cart.py, cart_test.go and shop/CartTest."""
    return _TEST_AFFIX.sub("", PurePosixPath(test_file).stem.partition("$")[0]).lower()


def _score_path_match(test_file: str, path: str) -> int:
    """Return a score that is higher the more likely `test_file` tests `path`, and 0 if it cannot."""
    test_path, code_path = PurePosixPath(test_file), PurePosixPath(path)
    is_class_name = not test_path.suffix  # JUnit XML from the JVM and .NET has a class name instead of a file.
    if not is_class_name and get_language(test_file) != get_language(path):
        return 0
    if test_path.parent == code_path.parent:
        return 1000
    test_directories, code_directories = (
        set(file.parent.parts) - _LAYOUT_DIRECTORIES for file in (test_path, code_path)
    )
    is_mirrored = is_class_name or not _TEST_DIRECTORIES.isdisjoint(test_path.parts)
    if not is_mirrored or not test_directories <= code_directories:
        return 0
    return 2 if test_directories == code_directories else 1


def find_test_files_by_name(
    paths: Collection[str], test_files: Collection[str], project_files: Iterable[str]
) -> dict[str, list[str]]:
    """Return the test files of each path. A test file that matches several source files equally well is ignored."""
    code_paths = {path for path in (*paths, *project_files) if not get_non_code_reason(path, test_files)}
    paths_by_name = group_by(code_paths, lambda path: PurePosixPath(path).stem.lower())
    requested_names = {PurePosixPath(path).stem.lower() for path in paths}
    directory_indexes = {name: _index_by_directory(paths_by_name.get(name, [])) for name in requested_names}
    test_files_by_path: dict[str, list[str]] = {}
    for test_file in test_files:
        if (name := _get_tested_name(test_file)) not in requested_names:
            continue
        # The source path must contain every directory of the test path, so search by the least frequent one.
        directories = set(PurePosixPath(test_file).parent.parts) - _LAYOUT_DIRECTORIES
        candidates = min(
            (directory_indexes[name].get(directory, []) for directory in directories),
            key=len,
            default=paths_by_name.get(name, []),
        )
        candidates_by_score = group_by(candidates, partial(_score_path_match, test_file))
        best_score = max(candidates_by_score, default=0)
        if best_score and len(candidates_by_score[best_score]) == 1:
            test_files_by_path.setdefault(candidates_by_score[best_score][0], []).append(test_file)
    return test_files_by_path


def _index_by_directory(paths: list[str]) -> dict[str, list[str]]:
    return index_by(paths, lambda path: PurePosixPath(path).parent.parts)
