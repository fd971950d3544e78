// Pure functions on a Filter.
import { createPredicate, hasTag, normalizeLabel, parseTerms } from "./search.js";
import { isFlaky } from "./suite.js";

/** @type {Filter} */
export const NO_FILTER = { search: "", status: "all", tags: [], flaky: false };

/** @param {Filter} filter */
export const isActive = ({ search, status, tags, flaky }) =>
  parseTerms(search).length > 0 || status !== "all" || tags.length > 0 || flaky;

/**
 * @param {Row[]} rows
 * @param {Filter} filter
 * @param {Set<unknown>} flakyIds The scenarios that the history shows to be flaky.
 */
export function filterRows(rows, { search, status, tags, flaky }, flakyIds) {
  const normalizedTags = tags.map(normalizeLabel);
  const matchesSearch = createPredicate(search);
  return rows.filter(
    (row) =>
      (status === "all" || row.scenario.status === status) &&
      hasTag(row, normalizedTags) &&
      (!flaky || isFlaky(row.scenario) || flakyIds.has(row.scenario.id)) &&
      matchesSearch(row),
  );
}

/**
 * Return `search` with the term `field=value`, which matches exactly, added or removed.
 * @param {string} search
 * @param {string} field
 * @param {string} value
 */
export function toggleTerm(search, field, value) {
  const term = `${field}=${/\s/.test(value) ? `"${value}"` : value}`;
  const padded = ` ${search} `;
  return (padded.includes(` ${term} `) ? padded.replace(` ${term} `, " ") : padded + term).trim();
}

/**
 * @param {string[]} tags
 * @param {string} name
 */
export function toggleTag(tags, name) {
  const otherTags = tags.filter((tag) => normalizeLabel(tag) !== normalizeLabel(name));
  return otherTags.length < tags.length ? otherTags : [...tags, name];
}
