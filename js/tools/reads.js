// The read tools, as in sitegen/queries/tools.py. They ignore what the reader has filtered.
import { createPredicate, findNearMatches, hasTag, normalizeLabel } from "../search.js";
import { getExtensions, getFullTitle, getTicketIds } from "../suite.js";
import { matchesGlob } from "./globs.js";
import { createDetailedItem, createItem, getPageSize, MAX_PAGE_SIZE, paginate } from "./items.js";

/**
 * @param {Suite} suite
 * @param {Row[]} rows
 * @param {Json} input
 */
const listRows = (suite, rows, input) => paginate("scenarios", rows, input, (row) => createItem(row, suite.report));

/**
 * @param {Suite} suite
 * @param {string} name
 * @param {(row: Row) => Json} createResult
 */
export function withScenario({ rows }, name, createResult) {
  /** @type {((row: Row) => boolean)[]} */
  const predicates = [
    (row) => row.scenario.id === name,
    (row) => row.scenario.title === name,
    (row) => {
      const { displayTitle, suitePath = [] } = getExtensions(row.scenario);
      const qualifiedName = [...suitePath, row.scenario.title].join(" › ");
      const hasOtherFullTitle = displayTitle || row.scenario.steps.length;
      const names = [getFullTitle(row), row.scenario.id.split("--")[1], displayTitle];
      return [...names, hasOtherFullTitle && qualifiedName].includes(name);
    },
  ];
  const matchingRows = predicates.map((predicate) => rows.filter(predicate)).find((hits) => hits.length) ?? [];
  if (matchingRows.length === 1) return createResult(matchingRows[0]);
  if (!matchingRows.length) {
    const suggestions = findNearMatches(name, rows).map(({ id, title }) => ({ id, title }));
    const error = `No scenario has the id or title "${name}". Call list_scenarios to see them.`;
    return suggestions.length ? { error, nearMatches: suggestions } : { error };
  }
  const candidates = matchingRows.slice(0, MAX_PAGE_SIZE).map(({ scenario, feature: { sourceFile } }) => ({
    ...{ id: scenario.id, status: scenario.status, sourceFile, sourceLine: scenario.sourceLine },
    environment: getExtensions(scenario).projectName,
  }));
  return { error: `${matchingRows.length} scenarios have the title "${name}". Call again with one id.`, candidates };
}

/**
 * @param {Json} object
 * @param {(items: unknown[]) => unknown} transform
 */
const mapLists = (object, transform) =>
  Object.fromEntries(Object.entries(object).map(([name, items]) => [name, transform(items)]));

/** @type {Record<string, (suite: Suite, input: Json) => Json>} */
export const READ_TOOLS = {
  list_scenarios(suite, input) {
    const {
      statuses = [],
      tags = [],
      tickets = [],
      sourceFiles = [],
      search = "",
    } = /** @type {Record<string, string[]> & {search?: string}} */ (input);
    const matchesSearch = createPredicate(search);
    const requestedTickets = tickets.map(normalizeLabel);
    const normalizedTags = tags.map(normalizeLabel);
    const rows = suite.rows.filter(
      (row) =>
        (!statuses.length || statuses.includes(row.scenario.status)) &&
        hasTag(row, normalizedTags) &&
        (!sourceFiles.length || sourceFiles.some((part) => row.feature.sourceFile.includes(part))) &&
        (!tickets.length || getTicketIds(row.scenario).some((id) => requestedTickets.includes(normalizeLabel(id)))) &&
        matchesSearch(row),
    );
    return listRows(suite, rows, input);
  },

  get_scenario: (suite, { idOrTitle }) =>
    withScenario(suite, idOrTitle, (row) => {
      const { id, title, sourceFile } = row.feature;
      return { feature: { id, title, sourceFile }, scenario: createDetailedItem(row, suite.report) };
    }),

  get_failing_scenarios: (suite, input) => READ_TOOLS.list_scenarios(suite, { ...input, statuses: ["failed"] }),

  get_feature_summary: ({ report }, input) => ({
    summary: report.summary,
    ...paginate("features", report.features, input, (/** @type {Feature} */ { id, title, sourceFile, summary }) => ({
      id,
      title,
      sourceFile,
      ...summary,
    })),
  }),

  get_scenarios_for_paths(suite, input) {
    const patterns = new Set(suite.rows.flatMap((row) => row.scenario.covers ?? []));
    const matchingPatterns = new Set(
      [...patterns].filter((pattern) => input.paths.some((/** @type {string} */ path) => matchesGlob(pattern, path))),
    );
    return listRows(
      suite,
      suite.rows.filter((row) => row.scenario.covers?.some((pattern) => matchingPatterns.has(pattern))),
      input,
    );
  },

  get_history(suite, input) {
    const { runs, sinceLastRun, flaky, slowdowns, legend, scenarios } = /** @type {Json} */ (suite.history);
    if ("idOrTitle" in input) {
      return withScenario(suite, input.idOrTitle, ({ scenario: { id, title } }) => {
        const scenarioHistory = Object.hasOwn(scenarios, id) ? scenarios[id] : { results: "" };
        return {
          runs,
          scenario: {
            id,
            title,
            ...scenarioHistory,
            results: [...scenarioHistory.results].map((statusCode) => legend[statusCode]),
          },
        };
      });
    }
    const takeFirstPage = (/** @type {unknown[]} */ items) => items.slice(0, getPageSize(input));
    const totals = mapLists({ ...sinceLastRun, flaky, slowdowns }, (items) => items.length);
    return {
      runs,
      sinceLastRun: mapLists(sinceLastRun, takeFirstPage),
      flaky: takeFirstPage(flaky),
      slowdowns: takeFirstPage(slowdowns),
      totals,
    };
  },

  list_sprints: ({ sprints }, input) =>
    paginate("sprints", sprints, input, (sprint) => ({ ...sprint, artifacts: undefined, files: undefined })),

  get_sprint({ sprints }, { id }) {
    const sprint = sprints.find((candidate) => candidate.id === id);
    return sprint ? { sprint } : { error: `No sprint has the id "${id}". Call list_sprints to see them.` };
  },
};
