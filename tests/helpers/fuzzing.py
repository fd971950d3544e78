"""Invariants for any input. test_fuzz.py checks them briefly; run this module to check them under atheris."""

import copy
import difflib
import json
import random
import re
import sys
from html.parser import HTMLParser

import sitegen
from helpers.builders import encode_base64, make_case, make_doc, make_png, make_raw_run, make_step
from helpers.coverage_inputs import NEW_SOURCE, OLD_SOURCE, create_coverage_files
from helpers.traces import make_events, make_page_error, make_request, make_trace, make_traced_case
from helpers.workspace import PROJECT_DIRECTORY
from sitegen.model.run import Run
from sitegen.queries.review.lines import LineJudge, review_lines
from sitegen.readers import ReadOptions, Source, load_run
from sitegen.readers.coverage import list_measured_files
from sitegen.readers.project.source_code import parse_source
from sitegen.readers.project.unified_diff import parse_unified_diff
from sitegen.render.outputs import OUTPUTS

MARKUP = (
    '</script></noscript></template></style><!--<evil onload=1 " onload="1" \' '
    "onload='1>[x](javascript:1)\ud800\x00\x01\x1b[31m"
)
REPLACEMENT_VALUES = [
    None,
    True,
    -1,
    0,
    1.5,
    1e300,
    10**30,
    "",
    " ",
    MARKUP,
    "javascript:1",
    "data:,",
    "../..",
    "\0",
    [],
    [[]],
    [None],
    [MARKUP],
    {},
    {MARKUP: MARKUP},
    "fail",
    "failed",
]
SEED_DOCS = [
    make_doc("note", text="t", children=[make_doc("kv", label="l", value={"a": [1]})]),
    make_doc("tag", names=["n"]),
    make_doc("code", label="l", content="x = 1", lang="json"),
    make_doc("table", label="l", columns=["c"], rows=[["r"]]),
    make_doc("link", label="l", url="https://x.test"),
    make_doc("section", title="t", markdown="*m*"),
    make_doc("screenshot", path=f"data:image/png;base64,{encode_base64(make_png())}", alt="a", aria="a"),
    make_doc("video", path="v.webm", caption="c", poster="p.png"),
    make_doc("html", content="<p>h", title="t", height="3em"),
    make_doc("state", label="l", value={"a": 1}),
    make_doc("custom", type="t", data=1),
]
SEED_SPAN = {
    "spanId": "1",
    "parentSpanId": "1",
    "name": "n",
    "status": "ok",
    "startTimeMs": 1,
    "durationMs": 2,
    "attributes": {"a": 1},
    "events": [{"name": "e"}],
}
SEED_RUN = make_raw_run(
    make_case(
        "t",
        "fail",
        steps=[
            make_step("Given g", docs=SEED_DOCS[-2:], id="s"),
            make_step("Then t", docs=SEED_DOCS[-2:], assertions=1),
        ],
        docs=SEED_DOCS,
        tags=["t"],
        covers=["c"],
        suitePath=["s", "u"],
        otelSpans=[SEED_SPAN],
        tickets=[{"id": "T", "url": "https://x.test"}],
        error={"message": "m", "stack": "s", "expected": "e", "actual": "a"},
        projectName="p",
        retry=1,
        durationMs=1,
        stepEvents=[{"index": 1, "status": "fail", "errorMessage": "e"}],
        attachments=[{"name": "n", "mediaType": "text/plain", "body": "b", "encoding": "IDENTITY"}],
    ),
    features=[
        {
            "sourceFile": "tests/a.test.ts",
            "title": "f",
            "narrative": "n",
            "glossary": [{"term": "t", "definition": "d"}],
        }
    ],
    ci={"name": "n", "url": "https://x.test", "branch": "b", "prNumber": "1"},
    gitSha="g",
    packageVersion="v",
    incompleteSourceFiles=["i"],
)
SEED_DIFF = "diff --git a/a.py b/a.py\n" + "".join(
    difflib.unified_diff(OLD_SOURCE.splitlines(True), NEW_SOURCE.splitlines(True), "a/a.py", "b/a.py")
)
OPTIONS = sitegen.Options(mermaid=False, ticket_url="https://x.test/{ticket}", source_url="https://x.test/{path}")


def load_bytes(content):
    return load_run([Source("input", content, ReadOptions())], ReadOptions())


def create_seed_documents():
    from sitegen.model.canonical import serialize_canonical_run

    run = load_bytes(json.dumps(SEED_RUN).encode())
    error = {"message": "m", "stack": "m\n  at x"}
    playwright_result = {
        "status": "failed",
        "startTime": "2020-01-01",
        "duration": 1,
        "error": error,
        "steps": [{"title": "s", "error": error}],
        "stdout": [{"text": "o"}],
        "attachments": [{"name": "n", "body": "YQ=="}],
    }
    playwright_spec = {
        "title": "t",
        "file": "f",
        "line": 1,
        "tags": ["t"],
        "tests": [
            {
                "status": "unexpected",
                "results": [playwright_result, playwright_result],
                "annotations": [{"type": "issue", "description": "d"}],
            }
        ],
    }
    ctrf_test = {
        "name": "n",
        "status": "failed",
        "suite": ["s"],
        "labels": {"tag": "t"},
        "retries": 1,
        "retryAttempts": [{"status": "failed"}],
        "steps": [{"name": "s"}],
        "screenshot": "YQ==",
        "parameters": {"a": 1},
    }
    jest_test = {
        "title": "t",
        "status": "failed",
        "failureMessages": ["m"],
        "location": {"line": 1},
        "meta": {"tags": ["t"]},
        "invocations": 2,
        "duration": 1,
    }
    documents = [
        SEED_RUN,
        serialize_canonical_run(run, run.scenarios),
        *(json.loads(sitegen.render_run(run, name)) for name in ("story-report-json", "cucumber-json")),
        {
            "config": {"rootDir": "/a/b", "shard": {"current": 1, "total": 2}},
            "suites": [{"file": "f", "specs": [playwright_spec]}],
            "errors": [error],
        },
        {
            "results": {
                "tests": [ctrf_test],
                "summary": {"start": 1, "stop": 2},
                "environment": {"commit": "c", "buildNumber": 1},
            }
        },
        {
            "testResults": [{"name": "/a/b.js", "status": "failed", "message": "m", "assertionResults": [jest_test]}],
            "startTime": 1,
        },
        {"lines": list(map(json.loads, sitegen.render_run(run, "cucumber-messages").splitlines()))},
    ]
    return json.loads(json.dumps(documents)), sitegen.render_run(run, "junit").encode()


def read_runner_files():
    """Return a result file with a failure for each format."""
    names = ("go.jsonl", "mocha.json", "node.tap", "perl.tap", "tape.tap", "nunit2.xml", "robot.xml", "rspec.json")
    return {name: (PROJECT_DIRECTORY / "tests/fixtures/failures" / name).read_bytes() for name in names} | {
        "trx": b'<TestRun><Times start="2020-01-01T00:00:00Z"/><Results><UnitTestResult testId="1" testName="A.b(1)" '
        b'duration="00:00:01" outcome="Failed"><Output><ErrorInfo><Message>No</Message><StackTrace> at A.b() in '
        b"a.cs:line 1</StackTrace></ErrorInfo></Output></UnitTestResult></Results><TestDefinitions>"
        b'<UnitTest id="1"><TestMethod className="A"/></UnitTest></TestDefinitions></TestRun>',
        "xunit": b'<assemblies><assembly run-date="2020-01-01" run-time="10:00:00"><collection><test name="A.b" '
        b'type="A" time="1" result="Fail"><traits><trait name="a" value="b"/></traits><failure><message>No</message>'
        b"</failure></test></collection></assembly></assemblies>",
    }


def mutate_words(content, generator):
    """Replace a few words and keep the syntax, so that the mutation reaches the importer."""
    words = re.split(rb"([\w.:-]+)", content)
    replacements = [
        b"",
        b"-1",
        b"9" * 30,
        b"1e999",
        b"nan",
        b"null",
        "²".encode(),
        *generator.choices(words[1::2], k=8),
    ]
    for index in generator.choices(range(1, len(words), 2), k=generator.randint(1, 6)):
        words[index] = generator.choice(replacements)
    return b"".join(words)


def iter_entries(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from iter_entries(value[key])


def encode_document(document):
    is_stream = isinstance(document, dict) and isinstance(document.get("lines"), list)
    return "\n".join(map(json.dumps, document["lines"] if is_stream else [document])).encode()


def mutate_document(document, generator):
    document = copy.deepcopy(document)
    for container, key in generator.choices(list(iter_entries(document)), k=generator.randint(1, 4)):
        container[key] = copy.deepcopy(generator.choice(REPLACEMENT_VALUES))
    return encode_document(document)


def mutate_trace(generator):
    """Return a raw run whose failure has a trace with mutated events or bytes."""
    console_error = {"type": "console", "messageType": "error", "text": "No", "location": {"url": "u", "lineNumber": 1}}
    events = make_events(make_page_error(120), make_request("/api", 500, 130), console_error)
    trace = make_trace(json.loads(mutate_document(events, generator)))
    if generator.random() < 0.3:
        index = generator.randrange(len(trace))
        trace = trace[:index] + generator.randbytes(4) + trace[index + generator.randrange(40) :]
    return json.dumps(make_raw_run(make_traced_case("Pays", trace))).encode()


class InjectionDetector(HTMLParser):
    script_count = 0

    def handle_starttag(self, tag, attributes):
        self.script_count += tag == "script" and not attributes
        assert tag != "evil"
        assert not [
            name
            for name, value in attributes
            if name == "onload" or (name in ("href", "src") and value.startswith("javascript"))
        ]


def check_invariants(content):
    """Check that `content` renders in every format. Return its run, or None if loading raises `SitegenError`."""
    try:
        run = load_bytes(content)
    except sitegen.SitegenError as error:
        assert str(error).startswith("input")
        return None
    outputs = {name: sitegen.render_run(run, name, OPTIONS) for name in OUTPUTS}
    detector = InjectionDetector()
    detector.feed(outputs["html"].replace("noscript>", "div>"))
    assert detector.script_count == 1
    assert load_bytes(outputs["html"].encode()).summary.get_counts() == run.summary.get_counts()
    return run


def check_coverage_invariants(content):
    """Check that `content` is reviewed or refused with its name. Return the lines that it says were executed."""
    try:
        files = [file.read_coverage() for file in list_measured_files(Source("input", content, ReadOptions()))]
    except sitegen.SitegenError as error:
        assert str(error).startswith("input")
        return set()
    diff, judge = parse_unified_diff(SEED_DIFF, "input")[0], LineJudge(Run.create_empty())
    for coverage in files:
        for path in ("a.py", "a.js"):
            lines = review_lines(diff, parse_source(path, NEW_SOURCE.splitlines()), coverage, judge)
            assert set(lines.list_lines("verified")) <= coverage.executed_lines
    return {line for coverage in files for line in coverage.executed_lines}


def check_diff_invariants(generator):
    text = mutate_words(SEED_DIFF.encode(), generator).decode()
    try:
        diffs = parse_unified_diff(text[: generator.randrange(2 * len(text))], "input")
    except sitegen.SitegenError as error:
        assert str(error).startswith("input:")
    else:
        assert all(f"+{line.text}" in text for diff in diffs for line in diff.iter_lines("+"))


if __name__ == "__main__":
    import atheris

    from sitegen.queries.failures import parse_failure

    (DOCUMENTS, XML), RUNNER_FILES = create_seed_documents(), list(read_runner_files().values())
    ERROR_TEXTS = [
        f"{scenario.error_message}\n{scenario.error_stack}"
        for path in (PROJECT_DIRECTORY / "tests/fixtures/failures").glob("*.[xj]*")
        for scenario in sitegen.load(path).scenarios
        if scenario.error
    ]
    COVERAGE_FILES = list(create_coverage_files().values())
    atheris.instrument_all()

    def check_input(data):
        generator, selector_byte = random.Random(data), data[:1]
        if selector_byte >= b"\xc0":  # Repeated text triggers catastrophic backtracking in regular expressions.
            text = generator.choice(ERROR_TEXTS)
            index = generator.randrange(len(text))
            repeated_text = data[2:].decode(errors="replace") or text[index : index + generator.randint(1, 12)]
            assert parse_failure(
                "", text[:index] + repeated_text * (20_000 // len(repeated_text)) + text[index:]
            ).reason
            return
        if selector_byte >= b"\xb0":
            check_coverage_invariants(mutate_words(generator.choice(COVERAGE_FILES).encode(), generator))
            check_diff_invariants(generator)
            return
        if selector_byte >= b"\xa0":
            check_invariants(mutate_trace(generator))
            return
        if selector_byte >= b"\x60":
            seed = mutate_words(generator.choice(RUNNER_FILES), generator)
        else:
            seed = XML if selector_byte < b"\x10" else mutate_document(DOCUMENTS[data[0] % len(DOCUMENTS)], generator)
        index = generator.randrange(len(seed) + 1)
        check_invariants(
            seed[:index] + data[2:] + seed[index + len(data) // 2 :] if data[1:2] < b"\x60" or seed is XML else seed
        )

    atheris.Setup(sys.argv, check_input)
    atheris.Fuzz()
