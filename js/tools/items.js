// Tool results, as in sitegen/queries/tools.py. JSON drops the keys that are undefined.
import { getDocs, getExtensions, isEmbedded, isFlaky } from "../suite.js";

const PAGE_SIZE = 50;
export const MAX_PAGE_SIZE = 500;
const MAX_TEXT_LENGTH = 4000;
const MAX_STEP_ERROR_LENGTH = 120;
const MAX_LIST_LENGTH = 50;
const DETAIL_BUDGET = 20000;
const ELLIPSIS = "…";

/**
 * Counts code points, as Python does.
 * @param {string | undefined} text
 */
export function truncateText(text, limit = MAX_TEXT_LENGTH) {
  if (text === undefined || text.length <= limit) return text;
  const codePoints = [...text.slice(0, 2 * limit + 2)];
  return codePoints.length <= limit ? text : codePoints.slice(0, limit - 1).join("") + ELLIPSIS;
}

/** @param {Json} input */
export const getPageSize = (input) => Math.min(input.limit ?? PAGE_SIZE, MAX_PAGE_SIZE);

/**
 * @template T
 * @param {string} name
 * @param {T[]} items
 * @param {Json} input
 * @param {(item: T) => unknown} serializeItem
 */
export function paginate(name, items, input, serializeItem = (item) => item) {
  const start = input.offset ?? 0;
  const end = start + getPageSize(input);
  return {
    total: items.length,
    [name]: items.slice(start, end).map(serializeItem),
    nextOffset: end < items.length ? end : null,
  };
}

/** @param {Json} report */
const getCommit = (report) => report.ci?.commitSha || report.gitSha;

/**
 * `runData` has each verdict that the run will have as it ages. The reader's clock selects one.
 * @param {Json} runData
 */
export function getProvenance({ run, oldestMs, later }) {
  const getAgeDays = (/** @type {number} */ timestampMs) =>
    Math.max(0, Math.floor((Date.now() - timestampMs) / 86400000));
  const { verdict } = later.findLast((/** @type {Json} */ stage) => stage.fromMs <= Date.now()) ?? run;
  return { ...run, ageDays: getAgeDays(run.finishedAtMs), oldestAgeDays: getAgeDays(oldestMs), verdict };
}

/** @param {Step[]} steps */
function getAssertionState(steps) {
  let isThenStep = false;
  const counts = [];
  for (const { keyword, assertions } of steps) {
    if (keyword !== "And" && keyword !== "But") isThenStep = keyword === "Then";
    if (isThenStep && assertions !== undefined) counts.push(assertions);
  }
  return !counts.length ? "unobserved" : counts.some(Boolean) ? "asserted" : "unasserted";
}

/** @param {Json[]} docs */
const getKinds = (docs) => docs.map((doc) => doc.kind);

/**
 * A list item has the parsed failure. Only get_scenario has the runner's complete error text.
 * @param {Row} row
 * @param {Json} report
 */
export function createItem({ scenario, feature }, report, isDetailed = false) {
  const { failure, knownIssue, projectName, owners, skipReason, expectedFailure, failingStepGuessed, displayTitle } =
    getExtensions(scenario);
  const {
    id,
    title,
    status,
    sourceLine,
    tags,
    tickets = [],
    covers = [],
    durationMs,
    errorMessage,
    lastRunAtMs,
  } = scenario;
  return {
    ...{
      id,
      title,
      status,
      feature: feature.title,
      sourceFile: feature.sourceFile,
      sourceLine,
      tags,
      tickets,
      covers,
      durationMs,
    },
    steps: scenario.steps.map(
      ({ id, index, keyword, text, status, durationMs, errorMessage, docEntries, assertions }) => ({
        ...{ id, index, keyword, text, status, durationMs },
        errorMessage: truncateText(errorMessage || undefined, isDetailed ? MAX_TEXT_LENGTH : MAX_STEP_ERROR_LENGTH),
        docKinds: getKinds(docEntries),
        assertions,
      }),
    ),
    docKinds: getKinds(getDocs(scenario)),
    assertionState: getAssertionState(scenario.steps),
    error:
      (!isDetailed && failure) ||
      (errorMessage ? { message: truncateText(errorMessage), stack: truncateText(scenario.errorStack) } : undefined),
    failure: isDetailed ? failure : undefined,
    lastRunAtMs: lastRunAtMs ?? report.finishedAtMs,
    lastRunGitSha: scenario.lastRunGitSha ?? (lastRunAtMs === undefined ? getCommit(report) : undefined),
    planned: scenario.planned,
    flaky: isFlaky(scenario) || undefined,
    ...{ knownIssue, environment: projectName, owners, skipReason, expectedFailure, failingStepGuessed, displayTitle },
  };
}

/** Return a function that truncates JSON values to a shared size budget, marking each omission. */
export function createLimiter() {
  let remainingLength = DETAIL_BUDGET;
  /** @type {(value: unknown) => unknown} */
  const limitSize = (value) => {
    if (remainingLength <= 0) return ELLIPSIS;
    remainingLength -= 8;
    if (typeof value === "string") {
      const text = isEmbedded(value) ? "(embedded)" : (truncateText(value) ?? "");
      remainingLength -= [...text].length;
      return text;
    }
    if (!value || typeof value !== "object") return value;
    const entries = Object.entries(value);
    const kept = entries.slice(0, MAX_LIST_LENGTH).map(([key, item]) => [truncateText(key, 200), limitSize(item)]);
    if (entries.length > MAX_LIST_LENGTH) kept.push([ELLIPSIS, ELLIPSIS]);
    return Array.isArray(value) ? kept.map(([, element]) => element) : Object.fromEntries(kept);
  };
  return (/** @type {unknown} */ value) => (Array.isArray(value) && !value.length ? value : limitSize(value));
}

/**
 * @param {Row} row
 * @param {Json} report
 */
export function createDetailedItem(row, report) {
  const { scenario } = row;
  const { attempts } = getExtensions(scenario);
  const baseItem = createItem(row, report, true);
  const limitSize = createLimiter();
  const steps = scenario.steps.map(({ expected, actual, docEntries }, index) => ({
    ...baseItem.steps[index],
    ...{ expected: truncateText(expected), actual: truncateText(actual), docEntries: limitSize(docEntries) },
  }));
  const attachments = scenario.attachments
    .slice(0, MAX_LIST_LENGTH)
    .map(({ name, mediaType }) => ({ name, mediaType }));
  return {
    ...baseItem,
    steps,
    docEntries: limitSize(getDocs(scenario)),
    attachments,
    attempts: attempts && createLimiter()(attempts),
  };
}
