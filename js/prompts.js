// A scenario as text for the clipboard.
import { getExtensions, getFullTitle, getTicketIds } from "./suite.js";

const MAX_FAILURE_COUNT = 30;

/** @param {string} text */
function formatCodeBlock(text) {
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}\n${text}\n${fence}`;
}

/** @param {Row} row */
export function formatMarkdown(row) {
  const { scenario, feature } = row;
  const failedStep = scenario.steps.find((step) => step.status === "failed");
  const marker = getExtensions(scenario).failingStepGuessed ? " ← probably failed here" : " ← failed here";
  const metadata = {
    Status: scenario.status,
    Test: feature.sourceFile + (scenario.sourceLine ? `:${scenario.sourceLine}` : ""),
    Covers: scenario.covers?.join(", "),
    Tickets: getTicketIds(scenario).join(", "),
  };
  const error = getExtensions(scenario).failure?.message;
  return [
    `### ${getFullTitle(row)}`,
    Object.entries(metadata)
      .flatMap(([name, value]) => (value ? [`- ${name}: ${value}`] : []))
      .join("\n"),
    scenario.steps.map((step) => `1. **${step.keyword}** ${step.text}${step === failedStep ? marker : ""}`).join("\n"),
    error && formatCodeBlock(error),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/**
 * @param {Row[]} rows
 * @param {Json} report
 */
export function formatPrompt(rows, report) {
  const commit = report.ci?.commitSha ?? report.gitSha;
  const subject = rows.length === 1 ? "This scenario fails" : `These ${rows.length} scenarios fail`;
  const omissionNotice =
    rows.length > MAX_FAILURE_COUNT ? [`${rows.length - MAX_FAILURE_COUNT} more failures are left out.`] : [];
  const task = "Find the cause and fix the code. Do not weaken, skip or delete a test to make it pass.";
  return [
    `${subject}${commit ? ` at commit ${commit}` : ""}. ${task}`,
    ...rows.slice(0, MAX_FAILURE_COUNT).map(formatMarkdown),
    ...omissionNotice,
  ].join("\n\n");
}
