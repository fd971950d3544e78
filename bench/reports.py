"""Benchmarks the report and the commands against Allure and junit2html."""

import asyncio
import json
import statistics
import time
from pathlib import Path

from mcp import Client, StdioServerParameters
from measure import (
    ALLURE,
    PYTHON_PEERS,
    SITEGEN,
    WORK_DIRECTORY,
    Command,
    format_quantity,
    generate_suite,
    measure_median_durations,
    print_row,
)
from pages import QUERIES, launch_chromium, measure_page

FORMAT_LIST = "story-report-json,scenario-index-json,behavior-manifest-json,agent-text,"
FORMAT_LIST += "release-manifest,traceability-matrix,html,markdown"


def measure_warm_mcp_read(run_file: Path) -> float:
    async def measure_calls() -> float:
        async with Client(
            StdioServerParameters(command=str(SITEGEN), args=["mcp", str(run_file)], cwd=str(WORK_DIRECTORY))
        ) as client:
            durations = []
            for query in ["first", *QUERIES]:
                start_time = time.perf_counter()
                response = await client.call_tool("list_scenarios", {"search": query})
                durations.append(time.perf_counter() - start_time)
                assert "total" in json.loads(response.content[0].text)
            return statistics.median(durations[1:]) * 1000

    return asyncio.run(measure_calls())


def compare_with_allure(scenario_count: int, seed: int, round_count: int, notes: list[str]) -> None:
    directory, label = generate_suite(scenario_count, seed), f"{scenario_count:,}"
    run_file, sitegen_report, allure_report = (
        directory / "raw-run.json",
        WORK_DIRECTORY / "report.html",
        WORK_DIRECTORY / "allure/index.html",
    )
    report_command = Command([SITEGEN, "report", run_file, "-o", sitegen_report])
    allure_command = Command(
        [ALLURE, "awesome", "--single-file", directory / "allure-results", "-o", allure_report.parent],
        allure_report.parent,
    )
    format_command = Command(
        [SITEGEN, "format", run_file, "--format", FORMAT_LIST, "--output-dir", WORK_DIRECTORY / "formats"],
        WORK_DIRECTORY / "formats",
    )
    gate_commands = {
        name: Command([SITEGEN, name, run_file], exit_codes=(0, 5))
        for name in ("check", "triage", "goal")
        if scenario_count == 2000
    }
    report_command.measure_seconds()  # Warms the template cache.
    report_seconds, allure_seconds, format_seconds, *gate_seconds = measure_median_durations(
        report_command, allure_command, format_command, *gate_commands.values(), round_count=round_count
    )
    print_row(
        f"`report`, {label}", report_seconds, allure_seconds, "s", "Allure", {100: 3, 2000: 6}.get(scenario_count, 8)
    )
    print_row(f"`format`, eight formats and state, {label}", format_seconds, allure_seconds, "s", "Allure", 2)
    for name, seconds in zip(gate_commands, gate_seconds, strict=True):
        print_row(f"`{name}`, {label}", seconds, allure_seconds, "s", "Allure's build", 13)
    print_row(
        f"Size of the page, {label}",
        sitegen_report.stat().st_size / 1e6,
        allure_report.stat().st_size / 1e6,
        "MB",
        "Allure",
        3,
    )
    with launch_chromium() as browser:
        sitegen_timings, allure_timings = (
            measure_page(browser, file, tool, min(round_count, 5))
            for file, tool in ((sitegen_report, "sitegen"), (allure_report, "allure"))
        )
    print_row(
        f"Opening until a search is answered, {label}",
        sitegen_timings["open"],
        allure_timings["open"],
        "ms",
        "Allure",
        4,
    )
    print_row(
        f"Keystroke to updated list, {label}", sitegen_timings["search"], allure_timings["search"], "ms", "Allure", 10
    )
    if scenario_count == 20_000:
        print_row(
            f"WebMCP read, {label}", sitegen_timings["tool"], allure_timings["search"], "ms", "Allure's search", 20
        )
        print_row(
            f"Warm MCP read, {label}",
            measure_warm_mcp_read(run_file),
            allure_timings["search"],
            "ms",
            "Allure's search",
            20,
        )
        print_row(
            f"Peak memory of `report`, {label}",
            report_command.measure_peak_megabytes(),
            allure_command.measure_peak_megabytes(),
            "MB",
            "Allure",
            3,
        )
        junit = directory / "junit.xml"
        commands = (
            Command([SITEGEN, "report", junit, "-o", sitegen_report]),
            Command([PYTHON_PEERS / "junit2html", junit, WORK_DIRECTORY / "junit.html"]),
        )
        print_row(
            f"`report` from JUnit, {label}",
            *measure_median_durations(*commands, round_count=round_count),
            "s",
            "junit2html",
            1,
        )
        notes.append(
            f"The longest frame at {label} is {format_quantity(sitegen_timings['expand'], 'ms')} on “Expand all” "
            f"and {format_quantity(sitegen_timings['scroll'], 'ms')} while scrolling."
        )
