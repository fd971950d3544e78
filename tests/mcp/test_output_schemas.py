"""Every tool's real answers fit its `outputSchema`, errors included."""

import json
import shlex
import sys

import jsonschema
import pytest

from helpers.mcp_client import run_mcp_session
from helpers.traced_run import TIMING_CALLS, TRACED_RUN
from helpers.workspace import PROJECT_DIRECTORY
from sitegen.mcp.output_schemas import create_page_schemas


def test_page_schemas_are_up_to_date():
    """To update them: python -m sitegen.mcp.output_schemas > js/tools/output-schemas.json, then npm run build."""
    assert json.loads((PROJECT_DIRECTORY / "js/tools/output-schemas.json").read_text()) == create_page_schemas()


def test_structured_content_of_every_tool_fits_its_schema(sample_project):
    results_path = "results/raw-run.json"
    sample_project.write("traced.json", TRACED_RUN)
    sample_project.commit()
    for environment in ("staging", "live"):
        sample_project.run("deploy", "record", results_path, "--env", environment)
    sample_project.run("report", results_path, "--history-file", "history.json")

    async def run_client_session(call, tools):
        schemas, succeeded = {tool.name: tool.output_schema for tool in tools}, set()

        async def validate_call(name, /, **arguments):
            result = await call.client.call_tool(name, arguments)
            assert result.structured_content == json.loads(result.content[0].text)
            jsonschema.validate(result.structured_content, schemas[name])
            succeeded.update(() if "error" in result.structured_content else [name])
            return result.structured_content

        for name, schema in schemas.items():
            assert "no argument stray" in (await validate_call(name, stray=1))["error"]
            with pytest.raises(jsonschema.ValidationError):
                jsonschema.validate({"run": 1}, schema)
        for name, arguments in TIMING_CALLS:
            await validate_call(name, reportPath="traced.json", **arguments)
        failure_id = (await validate_call("get_failing_scenarios"))["scenarios"][0]["id"]
        for name in ("get_scenario", "get_history", "run_scenario"):
            assert "error" in await validate_call(name, idOrTitle="No such test")
            await validate_call(name, idOrTitle=failure_id)
        await validate_call("get_sprint", id=(await validate_call("list_sprints"))["sprints"][0]["id"])
        await validate_call("get_behavior_diff", baselineReportPath=results_path)
        await validate_call("get_environment_drift", envA="staging", envB="live")
        for name in ("get_scenarios_for_paths", "run_changed"):
            await validate_call(name, paths=["shop/none.py"])
        await validate_call("run_scenarios", idsOrTitles=["No such test"], files=["tests/test_delivery.py"], repeat=2)
        run_id = (await validate_call("run_scenarios", titles=["No such test"], background=True))["runId"]
        for name in ("get_run", "cancel_run"):
            await validate_call(name, runId=run_id)
        for name in ["get_history", *(schemas.keys() - succeeded)]:
            await validate_call(name)
        assert succeeded == schemas.keys()

    test_command = f"{shlex.quote(sys.executable)} -m pytest tests/test_delivery.py"
    run_mcp_session(
        sample_project,
        run_client_session,
        results_path,
        "--history-file",
        "history.json",
        "--test-command",
        test_command,
    )
