// The StoryReport, as rows.
import { getById } from "./dom.js";

/** @param {Json} doc */
const isExtensionDoc = (doc) => doc.kind === "custom" && doc.type === "sitegen";

/**
 * Return the fields that StoryReport v1 lacks, which are stored in the last doc entry.
 * @param {Scenario} scenario
 * @returns {Json}
 */
export function getExtensions(scenario) {
  const last = scenario.docEntries.at(-1);
  return last && isExtensionDoc(last) ? last.data : {};
}

/** @param {Scenario} scenario */
export const getDocs = (scenario) => scenario.docEntries.filter((doc) => !isExtensionDoc(doc));

/**
 * Include the ticket of a known issue.
 * @param {Scenario} scenario
 * @returns {string[]}
 */
export const getTicketIds = (scenario) =>
  [...(scenario.tickets ?? []).map((ticket) => ticket.id), getExtensions(scenario).knownIssue].filter(Boolean);

/** @param {Scenario} scenario */
export const isFlaky = (scenario) =>
  scenario.status === "passed" && (scenario.retry > 0 || "attempts" in getExtensions(scenario));

/**
 * Return the title with its suite path and project, as Scenario.full_title does in Python.
 * @param {Row} row
 */
export function getFullTitle({ scenario }) {
  const { suitePath = [], projectName, displayTitle } = getExtensions(scenario);
  const [first, ...rest] = scenario.steps;
  const isStory = first && (rest.length > 0 || first.text.trim() !== scenario.title);
  const name = [...(isStory ? [] : suitePath), scenario.title].join(" › ");
  const title = displayTitle ? `${displayTitle} (${name})` : name;
  return projectName ? `${title} [${projectName}]` : title;
}

/** @param {string} text */
export const isEmbedded = (text) => text.startsWith("data:") || text.startsWith("#es-media-");

/**
 * @param {Json} report
 * @param {Json | null} history
 * @param {Json[] | null} sprints
 * @returns {Suite}
 */
export function createSuite(report, history, sprints) {
  /** @type {Feature[]} */
  const features = report.features;
  const rows = features.flatMap((feature) => feature.scenarios.map((scenario) => ({ scenario, feature })));
  return { report, rows, history, sprints: sprints ?? [] };
}

/** @param {string} name */
export const readEmbeddedJson = (name) => JSON.parse(getById(`es-report-${name}`)?.textContent ?? "null");

export function readEmbeddedSuite() {
  const [report, history, sprints] = ["data", "history", "sprints"].map(readEmbeddedJson);
  return report && createSuite(report, history, sprints);
}
