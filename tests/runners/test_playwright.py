"""One real browser suite, read from `sitegen run`, Playwright's JSON, Allure's results and pytest-playwright."""

import json
import os
import shutil

import pytest

from helpers.mcp_client import run_mcp_session
from helpers.runners import OPTIONAL_PLUGINS, PYTEST
from helpers.workspace import NODE_BIN_DIRECTORY, PROJECT_DIRECTORY, RAW_RUN, Workspace

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
PASSWORD, PAGE_ERROR = "Zebra-4711", "TypeError: Cannot read properties of undefined (reading 'price') at app.js:2"
HTML = '<label>PIN <input type="password"></label><button>Pay now</button><p>0</p><script src="/app.js"></script>'
SCRIPT = 'document.querySelector("button").onclick = () => {\n  window.item.price;\n};'
SPEC = f"""const {{ test, expect }} = require("@playwright/test");
const allure = require("allure-js-commons");
test.beforeEach("open the shop", async ({{ page }}) => {{
  await page.route("**/", (route) => route.fulfill({{ contentType: "text/html", body: {json.dumps(HTML)} }}));
  await page.route("**/app.js", (route) => route.fulfill({{ body: {json.dumps(SCRIPT)} }}));
  await page.goto("https://shop.test/");
}});
const annotation = [{{ type: "issue", description: "https://example.org/SHOP-1" }},
  {{ type: "risk", description: "Money" }}];
test("pays", {{ tag: "@SHOP-1", annotation }}, async ({{ page }}) => {{
  await allure.displayName("A shopper pays");
  await allure.severity("blocker");
  await test.step("When they pay", async (step) => {{
    await page.getByLabel("PIN").fill(process.env.TYPED);
    await page.getByRole("button").click();
    await step.attach("order", {{ body: "1 tea" }});
  }});
  await test.step.skip("And they tip", async () => {{}});
  await test.step("Then it costs 3", () => expect(page.locator("p")).toHaveText("3"));
}});
test("shows a receipt", async ({{ page }}) => {{
  await page.getByRole("button").click();
  await expect(page.getByText("Receipt")).toBeVisible();
}});
test("checks out", ({{ page }}) => page.getByRole("button", {{ name: "Checkout" }}).click({{ timeout: 500 }}));
"""
PYTHON_TEST = f"""import pytest
from playwright.sync_api import expect

@pytest.fixture(scope="session")
def browser_type_launch_args():
    return {{"executable_path": {CHROMIUM!r}}}

def test_pays(page):
    page.route("**/", lambda route: route.fulfill(content_type="text/html", body={HTML!r}))
    page.route("**/app.js", lambda route: route.fulfill(body={SCRIPT!r}))
    page.goto("https://shop.test/")
    page.get_by_role("button").click()
    expect(page.locator("p")).to_have_text("3", timeout=500)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("playwright"))
    (workspace / "node_modules").symlink_to(PROJECT_DIRECTORY / "node_modules")
    workspace.write("package.json", {"private": True})
    config = {
        "reporter": [["json", {"outputFile": "plain.json"}], ["allure-playwright"]],
        "expect": {"timeout": 500},
        "workers": 2,
        "fullyParallel": True,
        "use": {"trace": "retain-on-failure", "launchOptions": {"executablePath": CHROMIUM}},
    }
    workspace.write("playwright.config.js", f"module.exports = {json.dumps(config)};")
    workspace.write("shop.spec.js", SPEC)
    workspace.run("run", "--", NODE_BIN_DIRECTORY / "playwright", "test", code=1, env={"TYPED": PASSWORD})
    return workspace


@pytest.mark.parametrize("results", [RAW_RUN, "plain.json", "allure-results"])
def test_the_page_error_is_one_cause_in_every_output(project, results):
    output_directory = f"out-{len(results)}"
    first, second = project.run_json("triage", results, "--triage-format", "json")["causes"]
    assert (first["reason"], first["count"], first["severity"]) == (PAGE_ERROR, 2, "blocker")
    assert second["browser"] == ['the page has: button "Pay now"']
    project.run("format", results, "--format", "html,agent-text,story-report-json", "--output-dir", output_directory)
    outputs = {name: content.decode() for name, content in project.read_files(output_directory).items()}
    outputs["check"] = project.run("check", results, code=5).stdout
    assert f"page error: {PAGE_ERROR}" in outputs["check"] and f"page error: {PAGE_ERROR}" in outputs["index.agent.txt"]
    assert outputs["index.html"].count("class=filmstrip") == 3 and "es-timeline" in outputs["index.html"]
    assert [name for name, text in outputs.items() if PASSWORD in text] == []


def test_steps_actions_and_annotations_are_kept(project):
    cases = {case["story"]["scenario"]: case for case in project.read_json(RAW_RUN)["testCases"]}
    story, extensions = cases["pays"]["story"], cases["pays"]["meta"]["sitegen"]
    assert [event["status"] for event in cases["pays"]["stepEvents"]] == ["pass", "skip", "fail"]
    assert story["tickets"] == [{"id": "SHOP-1", "url": "https://example.org/SHOP-1"}]
    assert [(doc["label"], doc["value"]) for doc in story["docs"]] == [("risk", "Money")]
    assert (extensions["displayTitle"], cases["pays"]["attachments"][0]["name"]) == ("A shopper pays", "order (step 1)")
    assert [(action["title"], action["location"]) for action in extensions["actions"] if action.get("step") == 0] == [
        ("Fill getByLabel('PIN')", "shop.spec.js:14"),
        ("Click getByRole('button')", "shop.spec.js:15"),
    ]
    hooks, click, *_ = cases["checks out"]["meta"]["sitegen"]["actions"]
    assert (hooks["children"][0]["title"], click["failed"], click["durationMs"] >= 500) == ("open the shop", True, True)


def test_get_scenario_has_the_page_error(project):
    async def run_client_session(call, _):
        scenario = (await call("get_scenario", idOrTitle="A shopper pays"))["scenario"]
        assert PAGE_ERROR in scenario["failure"]["message"] and scenario["title"] == "pays"

    run_mcp_session(project, run_client_session)


def test_pytest_playwright_traces_are_read(workspace):
    workspace.write("test_shop.py", PYTHON_TEST)
    command = [*PYTEST, "-p", "no:executable_stories", "--tracing=retain-on-failure", "--junitxml=junit.xml"]
    workspace.run("run", "--", *command, code=1, env=OPTIONAL_PLUGINS)
    for results in (RAW_RUN, "junit.xml"):
        output = workspace.run("check", results, code=5).stdout
        assert f"page error: {PAGE_ERROR}" in output and 'Click get_by_role("button")' in output
        assert 'on locator("p")' in output and "Call log" not in output and "Aria snapshot" not in output


def test_every_soft_assertion_of_a_test_is_shown(workspace):
    (workspace / "node_modules").symlink_to(PROJECT_DIRECTORY / "node_modules")
    workspace.write("package.json", {"private": True})
    body = 'expect.soft("tea").toBe("first"); expect.soft("tea").toBe("second");'
    workspace.write(
        "a.spec.js", f'const {{ test, expect }} = require("@playwright/test"); test("a", () => {{ {body} }});'
    )
    workspace.run("run", "--", NODE_BIN_DIRECTORY / "playwright", "test", code=1)
    output = workspace.run("check", code=5).stdout
    assert '"first"' in output and '"second"' in output


def test_a_page_that_is_read_back_keeps_its_filmstrips(project):
    project.run("report", "-o", "first.html")
    project.run("report", "first.html", "-o", "second.html")
    assert project.read_text("second.html").count("class=filmstrip") == 3
