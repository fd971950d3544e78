"""Suites that use Allure's API, under `sitegen run`."""

import pytest

import sitegen
from helpers.runners import OPTIONAL_PLUGINS, PYTEST
from helpers.workspace import NODE_BIN_DIRECTORY, PROJECT_DIRECTORY, RAW_RUN

PYTHON_TESTS = """import allure, os, pytest

@allure.step("Log in as {name} with {password}")
def log_in(name, password):
    pass

@allure.epic("Shop")
@allure.severity(allure.severity_level.MINOR)
class TestBasket:
    @allure.title("A shopper buys {count} teas")
    @allure.description("Tea is **good**.")
    @allure.feature("Basket")
    @allure.issue("SHOP-1")
    @allure.label("owner", "web")
    @pytest.mark.parametrize("count", [2])
    def test_buy(self, count):
        allure.dynamic.severity("blocker")
        allure.dynamic.story("Buying")
        allure.dynamic.link("https://example.org/spec", name="Spec")
        log_in("guest", os.environ["TYPED"])
        with pytest.raises(KeyError), allure.step("Try a coupon"):
            raise KeyError("coupon")
        with allure.step("Pay"):
            allure.attach("1 tea", name="order")
            with allure.step("Check the total"):
                assert count == 3

def test_dynamic():
    allure.dynamic.title(f"Order {os.getpid()}")
    assert os.path.exists("fixed")
"""
JAVASCRIPT_TESTS = """describe("basket", () => {
  test("buys", async () => {
    await allure.displayName("A shopper buys 2 teas");
    await allure.description("Tea is **good**.");
    await Promise.all([allure.epic("Shop"), allure.feature("Basket"), allure.story("Buying")]);
    await Promise.all([allure.severity("blocker"), allure.owner("web")]);
    await allure.issue("https://example.org/SHOP-1", "SHOP-1");
    await allure.link("https://example.org/spec", "Spec");
    await allure.step("Log in", (step) => step.parameter("pin", process.env.TYPED, "masked"));
    await allure.logStep("Try a coupon");
    await allure.step("Pay", async () => {
      await allure.attachment("order", "1 tea", "text/plain");
      await allure.step("Check the total", () => expect(2).toBe(3));
    });
  });
  test("is plain @allure.label.severity:minor", () => expect(1).toBe(1));
});
"""
JAVASCRIPT_FILES = {
    "vitest": {
        "vitest.config.mjs": 'export default { test: { globals: true, reporters: ["allure-vitest/reporter"] } };',
        "shop.test.mjs": f'import * as allure from "allure-js-commons";\n{JAVASCRIPT_TESTS}',
    },
    "jest": {
        "jest.config.js": 'module.exports = { testEnvironment: "allure-jest/node", '
        'testEnvironmentOptions: { resultsDir: "out/allure" } };',
        "shop.test.js": f'const allure = require("allure-js-commons");\n{JAVASCRIPT_TESTS}',
    },
}
ENVIRONMENT = OPTIONAL_PLUGINS | {"TYPED": "Zebra-4711"}
PYTEST_COMMAND = [*PYTEST, "-p", "no:executable_stories", "-p", "no:playwright", "--tb=line"]


def check_annotated_scenario(workspace):
    assert "Zebra-4711" not in workspace.read_text(RAW_RUN)
    scenario = next(item for item in sitegen.load(workspace / RAW_RUN).scenarios if item.severity == "blocker")
    assert (scenario.display_title, scenario.owners) == ("A shopper buys 2 teas", ["web"])
    assert scenario.tags == ["epic:Shop", "feature:Basket", "severity:blocker", "story:Buying"]
    assert scenario.tickets == [("SHOP-1", "https://example.org/SHOP-1")]
    assert {doc.get("markdown") or doc.get("url") for doc in scenario.docs} >= {
        "Tea is **good**.",
        "https://example.org/spec",
    }
    assert [step.status for step in scenario.steps] == ["passed", "passed", "failed"]
    assert (scenario.steps[2].docs[0]["text"], scenario.failed_within) == (
        "Check the total (failed)",
        "Pay › Check the total",
    )
    assert [attachment.name for attachment in scenario.attachments] == ["order (step 3)"]
    return scenario


@pytest.mark.parametrize("options", [[], ["-n", "2"], ["--alluredir=out"]])
def test_allure_pytest_annotations_are_kept(workspace, options):
    link_pattern = "--allure-link-pattern=issue:https://example.org/{}"
    workspace.write("test_shop.py", PYTHON_TESTS)
    workspace.run("run", "--", *PYTEST_COMMAND, link_pattern, *options, code=1, env=ENVIRONMENT)
    scenario = check_annotated_scenario(workspace)
    assert (scenario.title, scenario.steps[0].text) == ("test_buy[2]", "Log in as 'guest' with '[masked]'")
    assert bool(scenario.worker) == ("-n" in options)
    assert "assert 2 == 3" in workspace.run("check", code=5).stdout


def test_a_changing_title_keeps_the_identity_of_its_test(workspace):
    workspace.write("test_shop.py", PYTHON_TESTS)
    workspace.run("run", "--", *PYTEST_COMMAND, code=1, env=ENVIRONMENT)
    workspace.write("baseline.json", workspace.read_text(RAW_RUN))
    workspace.write("fixed", "")
    workspace.run("run", "--", *PYTEST_COMMAND, code=1, env=ENVIRONMENT)
    summary = workspace.run_json("compare", "baseline.json", RAW_RUN, "--json-summary")["diff"]
    assert (summary["fixed"], summary["added"], summary["removed"]) == (1, 0, 0)


@pytest.mark.parametrize("runner", JAVASCRIPT_FILES)
def test_allure_js_annotations_are_kept(workspace, runner):
    (workspace / "node_modules").symlink_to(PROJECT_DIRECTORY / "node_modules")
    for name, content in (JAVASCRIPT_FILES[runner] | {"package.json": {"name": "shop"}}).items():
        workspace.write(name, content)
    workspace.run("run", "--", NODE_BIN_DIRECTORY / runner, code=1, env=ENVIRONMENT)
    assert check_annotated_scenario(workspace).title == "buys"
    (plain_scenario,) = (item for item in sitegen.load(workspace / RAW_RUN).scenarios if item.status == "passed")
    assert (plain_scenario.severity, plain_scenario.steps, plain_scenario.display_title) == ("minor", [], "")
