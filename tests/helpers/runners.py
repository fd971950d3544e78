"""Small projects for real test runners, with titles that a name filter must escape."""

import json
import os
import subprocess
import sys

from helpers.workspace import NODE_BIN_DIRECTORY, PROJECT_DIRECTORY

TITLES = ["two words", 'it\'s "quoted"', "a [bracket] (or two) $5.*", "-leading dash", "two words and more"]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
OPTIONAL_PLUGINS = {"PYTHONPATH": os.path.join(sys.prefix, "optional-plugins")}
"""The environment in which pytest loads the plugins of requirements-plugins.txt."""


def run_command(workspace, *command, **env):
    return subprocess.run(
        list(map(str, command)),
        cwd=workspace.directory,
        env=os.environ | env,
        capture_output=True,
        text=True,
        timeout=240,
    )


def write_javascript_project(workspace, framework, extra=""):
    """Each test fails while there is a file called `broken`."""
    (workspace / "node_modules").symlink_to(PROJECT_DIRECTORY / "node_modules")
    workspace.write("package.json", {"private": True})
    imports = {
        "vitest": 'import { test, expect, describe } from "vitest"; import fs from "node:fs";',
        "jest": 'const fs = require("fs");',
        "playwright": (
            'const { test, expect } = require("@playwright/test"); const fs = '
            'require("fs"); const describe = test.describe;'
        ),
    }[framework]
    tests = "\n".join(
        f'test({json.dumps(title)}, () => {{ expect(fs.existsSync("broken")).toBe(false); }});' for title in TITLES
    )
    workspace.write(
        "tests/shop.spec.js" if framework == "playwright" else "tests/shop.test.js",
        f'{imports}\ndescribe("the shop", () => {{\n{tests}\n}});\n{extra}',
    )
    workspace.write(
        f"{framework}.config.{'mjs' if framework == 'vitest' else 'js'}",
        "export default {};" if framework == "vitest" else "module.exports = {};",
    )


def run_javascript(workspace, framework, *extra_arguments):
    arguments = {
        "vitest": ["run", "--reporter=json", "--outputFile=results.json"],
        "jest": ["--json", "--outputFile=results.json"],
        "playwright": ["test", "--reporter=json"],
    }
    run_command(
        workspace,
        NODE_BIN_DIRECTORY / framework,
        *arguments[framework],
        *extra_arguments,
        PLAYWRIGHT_JSON_OUTPUT_FILE="results.json",
    )
    return "results.json"


def write_pytest_project(workspace):
    stories = (
        f"def test_{index}():\n    story.init({title!r}, covers=['src/{index}.py'])\n    story.then('it "
        "works')\n    assert not os.path.exists('broken')\n"
        for index, title in enumerate(TITLES)
    )
    workspace.write("pytest.ini", "[pytest]")
    workspace.write("tests/test_shop.py", "import os\nfrom executable_stories import story\n" + "\n".join(stories))
