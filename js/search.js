// The query language. sitegen/queries/search.py has the same rules.
import { getDocs, getExtensions, getTicketIds, isEmbedded, isFlaky } from "./suite.js";

const TERM =
  /(-(?=[^\d\s-]))?(?:((?:status|tag|ticket|file|env|owner|severity):|(?:file|env|owner)=)(?=\S))?(?:"([^"]*)(?:"|$)|(\S+))/g;
const LOCATION = /^(?:.*[/\\(])?([^/\\:(]+\.\w+:\d+)(?::\d+)?[:)]?$/;

/**
 * Return `text` in lower case, without accents or curly quotes.
 * @param {string} text
 */
export function normalizeText(text) {
  if (!/[^\s -~]/.test(text)) return text.toLowerCase();
  const unaccented = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return unaccented
    .replace(/[‘’‚‛]/g, "'")
    .replace(/[“”„‟]/g, '"')
    .toLowerCase();
}

/**
 * @param {string} query
 * @returns {Term[]}
 */
export function parseTerms(query) {
  const splitQuery = query.replace(/\.py::\S*/g, (nodeId) => nodeId.replaceAll("::", " ")); // Split a pytest node id.
  const terms = [...normalizeText(splitQuery).matchAll(TERM)].map(([, minus, field = "", phrase, word = ""]) => {
    // A pasted location may have a longer path than the results do, and a column.
    const pastedLocation = !field && word.length < 500 && LOCATION.exec(word);
    return {
      field: field.replace(":", ""),
      value: pastedLocation ? pastedLocation[1] : phrase || word,
      isNegated: Boolean(minus),
    };
  });
  return terms.filter((term) => term.value.trim());
}

/**
 * Return the words and phrases that a match must contain.
 * @param {string} query
 */
export const getRequiredWords = (query) =>
  parseTerms(query).flatMap((term) => (term.field || term.isNegated ? [] : term.value));

/** @type {(value: string, labels: string[]) => boolean} */
const hasLabel = (value, labels) =>
  labels.some((label) => normalizeText(normalizeLabel(label)) === normalizeLabel(value));

/** @type {Record<string, (row: Row, value: string) => boolean>} */
const FIELDS = {
  "": (row, value) => getSearchText(row).includes(value),
  status({ scenario }, value) {
    const { knownIssue, expectedFailure, isNew } = getExtensions(scenario);
    const states = [
      scenario.status,
      isFlaky(scenario) && "flaky",
      knownIssue && "known",
      expectedFailure && "expected",
      isNew && "new",
    ];
    return states.some((state) => state && String(state).startsWith(value));
  },
  tag: ({ scenario }, value) => hasLabel(value, scenario.tags),
  ticket: ({ scenario }, value) => hasLabel(value, getTicketIds(scenario)),
  file: ({ feature }, value) => normalizeText(feature.sourceFile).includes(value),
  env({ scenario }, value) {
    const { projectName = "" } = getExtensions(scenario);
    return hasLabel(value, [projectName, ...projectName.split(" / ")]);
  },
  owner: ({ scenario }, value) =>
    (getExtensions(scenario).owners ?? []).some((/** @type {string} */ owner) =>
      normalizeText(owner).includes(normalizeLabel(value)),
    ),
  severity: ({ scenario }, value) => {
    const tag = scenario.tags.map(normalizeLabel).find((name) => /^severity[:=]/.test(name));
    return normalizeText(tag?.slice("severity:".length) ?? "") === value;
  },
  "file=": ({ feature }, value) => `${normalizeText(feature.sourceFile)}/`.startsWith(value.replace(/\/?$/, "/")),
  "env=": ({ scenario }, value) => normalizeText(getExtensions(scenario).projectName ?? "") === value,
  "owner=": ({ scenario }, value) => (getExtensions(scenario).owners ?? []).map(normalizeText).includes(value),
};

/**
 * A row matches if it has every word, any one value of each field, and no negated term.
 * @param {string} query
 * @returns {(row: Row) => boolean}
 */
export function createPredicate(query) {
  /** @type {Map<unknown, Term[]>} */
  const byClause = new Map();
  for (const term of parseTerms(query)) {
    const key = term.field && !term.isNegated ? term.field : term;
    byClause.set(key, [...(byClause.get(key) ?? []), term]);
  }
  const clauses = [...byClause.values()];
  return (row) =>
    clauses.every((terms) => terms.some((term) => FIELDS[term.field](row, term.value) !== term.isNegated));
}

/**
 * Return up to five scenarios that share the most word prefixes with `name`, and at least half of them.
 * @param {string} name
 * @param {Row[]} rows
 */
export function findNearMatches(name, rows) {
  const getWordPrefixes = (/** @type {string} */ text) =>
    new Set(
      normalizeText(text)
        .match(/[a-z0-9]+|\P{ASCII}/gu)
        ?.map((word) => word.slice(0, 4)),
    );
  const namePrefixes = [...getWordPrefixes(name)];
  const scored = rows.map(({ scenario }) => {
    const scenarioPrefixes = getWordPrefixes(`${scenario.id} ${scenario.title}`);
    return { scenario, sharedCount: namePrefixes.filter((word) => scenarioPrefixes.has(word)).length };
  });
  const candidates = scored.filter(({ sharedCount }) => sharedCount && sharedCount * 2 >= namePrefixes.length);
  return candidates
    .sort((left, right) => right.sharedCount - left.sharedCount)
    .slice(0, 5)
    .map(({ scenario }) => scenario);
}

/**
 * @param {unknown} value
 * @param {unknown[]} output
 */
function addLeaves(value, output) {
  if (Array.isArray(value)) for (const item of value) addLeaves(item, output);
  else if (typeof value === "number" || (typeof value === "string" && !isEmbedded(value))) output.push(value);
  else if (value && typeof value === "object") addLeaves(Object.entries(value), output);
}

/**
 * @param {Json[]} docs
 * @param {unknown[]} output
 */
function addDocs(docs, output) {
  for (const doc of docs) {
    for (const key in doc) {
      if (key === "children") addDocs(doc.children, output);
      else if (key !== "kind" && key !== "phase") addLeaves(doc[key], output);
    }
  }
}

/**
 * Return the searchable text of a row, before normalization.
 * @param {Row} row
 */
export function getRawText({ scenario, feature }) {
  const {
    projectName,
    suitePath = [],
    skipReason,
    runnerOutput,
    failure,
    displayTitle,
    browser,
  } = getExtensions(scenario);
  const location = feature.sourceFile + (scenario.sourceLine ? `:${scenario.sourceLine}` : "");
  /** @type {unknown[]} */
  const parts = [scenario.title, feature.title, location, projectName, skipReason, feature.narrative];
  parts.push(scenario.errorMessage, scenario.errorStack, runnerOutput, failure?.stack, displayTitle, browser?.trigger);
  addLeaves([suitePath, scenario.tags, getTicketIds(scenario), scenario.covers], parts);
  for (const step of scenario.steps) {
    parts.push(step.text, step.errorMessage, step.expected, step.actual);
    addDocs(step.docEntries, parts);
  }
  addDocs(getDocs(scenario), parts);
  parts.push(scenario.details);
  return parts.filter((part) => part !== undefined).join("\n");
}

/** @param {Row} row */
export const getSearchText = (row) => (row.text ??= normalizeText(getRawText(row)));

/**
 * Return true if `query` has a free-text term.
 * @param {string} query
 */
export const needsText = (query) => parseTerms(query).some((term) => !term.field);

/**
 * Tags are the same in any letter case, with or without an @, as in sitegen/queries/selection.py.
 * @param {string} label
 */
export const normalizeLabel = (label) => label.normalize("NFC").trim().replace(/^@/, "").toLowerCase();

/**
 * @param {Row} row
 * @param {string[]} normalizedTags
 */
export function hasTag(row, normalizedTags) {
  if (!normalizedTags.length) return true;
  row.tags ??= row.scenario.tags.map(normalizeLabel);
  return row.tags.some((tag) => normalizedTags.includes(tag));
}
