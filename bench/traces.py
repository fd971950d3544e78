"""Benchmarks a real Playwright suite whose tests fail with traces, and the masking of one large trace."""

import json
import shutil
import subprocess
from pathlib import Path

from measure import ALLURE, SITEGEN, WORK_DIRECTORY, Command, format_quantity, measure_median_durations, print_row

NODE_MODULES = Path(__file__).parents[1].resolve() / "node_modules"
_SPEC = """const { test, expect } = require("@playwright/test");
const items = (seed) => Array.from({ length: 60 }, (_, index) => ({ id: seed * 60 + index, name: `Tea ${index}` }));
const html = `<label>Password <input type=password></label><button>Load</button><ul></ul><script>
  let page = 0;
  document.querySelector("button").onclick = async () => {
    const response = await fetch("/api?page=" + ++page, { headers: { authorization: "Bearer q8Zr2mKx7Lp0vTn4" } });
    const rows = (await response.json()).map((item) => "<li><a href=/tea/" + item.id + ">" + item.name + "</a>");
    document.querySelector("ul").innerHTML = rows.join("");
  };</script>`;
for (let index = 0; index < TEST_COUNT; index++)
  test(`order ${index}`, async ({ page }) => {
    let requestCount = 0;
    await page.route("**/", (route) => route.fulfill({ contentType: "text/html", body: html }));
    await page.route("**/api*", (route) => route.fulfill({ json: items(requestCount++) }));
    await page.goto("https://shop.test/");
    await page.getByLabel("Password").fill("Zebra-4711");
    for (let click = 0; click < CLICK_COUNT; click++) await page.getByRole("button").click();
    expect(await page.locator("li").count()).toBe(-index - 1);
  });
"""


def _run_suite(test_count: int, click_count: int) -> Path:
    directory = WORK_DIRECTORY / f"traces-{test_count}-{click_count}"
    if not (directory / "results.json").exists():
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        (directory / "node_modules").symlink_to(NODE_MODULES)
        (directory / "package.json").write_text("{}")
        config = {
            "reporter": [["json", {"outputFile": "results.json"}], ["allure-playwright"]],
            "timeout": 0,
            # A failure restarts the browser, so most of the time is spent waiting.
            "workers": 3,
            "fullyParallel": True,
            "use": {"trace": "retain-on-failure", "launchOptions": {"executablePath": shutil.which("chromium")}},
        }
        (directory / "playwright.config.js").write_text(f"module.exports = {json.dumps(config)};")
        spec = _SPEC.replace("TEST_COUNT", str(test_count)).replace("CLICK_COUNT", str(click_count))
        (directory / "shop.spec.js").write_text(spec)
        subprocess.run([NODE_MODULES / ".bin/playwright", "test"], cwd=directory, stdout=subprocess.DEVNULL)
    return directory


def measure_traces(notes: list[str]) -> None:
    directory = _run_suite(200, 3)
    commands = (
        Command([SITEGEN, "report", "results.json"], cwd=directory),
        Command(
            [ALLURE, "awesome", "--single-file", "allure-results", "-o", "allure"], directory / "allure", directory
        ),
    )
    durations = measure_median_durations(*commands, round_count=3)
    print_row("`report`, 200 failing Playwright tests with traces", *durations, "s", "Allure", 3)
    directory = _run_suite(1, 400)
    (seconds,) = measure_median_durations(Command([SITEGEN, "report", "results.json"], cwd=directory), round_count=3)
    size = next(directory.glob("test-results/*/trace.zip")).stat().st_size / 1e6
    notes.append(f"`report` with one trace of {format_quantity(size, 'MB')} takes {format_quantity(seconds, 's')}.")
