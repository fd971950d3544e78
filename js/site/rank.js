// Ranks pages and scenarios by their relevance to a query.
import { normalizeText, parseTerms } from "../search.js";

const STOP_WORDS = new Set(
  "a an and are as at be by can do does for from have how i if in is it me my of on or that the to we what when where which who why will with you".split(
    " ",
  ),
);
const WEIGHTS = { title: 8, fileName: 5, context: 3, text: 1 };
const MAX_PARTIAL_MATCH_COUNT = 20;

/**
 * Remove an English suffix, so that "refunds" and "refunded" both find "refund".
 * @param {string} word
 */
function stemWord(word) {
  const unpunctuated = word.replace(/^[(']+|(?:'s)?[?!.,;:)']*$/g, "") || word;
  const stem = /^[a-z]+$/.test(unpunctuated)
    ? unpunctuated.replace(/(?:ies|ied|ing|ed|es|(?<![su])s|e|y)$/, "")
    : unpunctuated;
  return stem.length >= 4 ? stem.replace(/([^lsz])\1$/, "$1") : unpunctuated.replace(/(?<=[a-z]{2}[^su])s$/, "");
}

/**
 * Return the stems of the required words of `query`. A quoted phrase is not stemmed.
 * @param {string} query
 */
export function getStems(query) {
  const required = parseTerms(query).filter((term) => !term.isNegated && term.field !== "status");
  const significant = required.filter((term) => !STOP_WORDS.has(term.value));
  const isExact = (/** @type {Term} */ term) => term.field || normalizeText(query).includes(`"${term.value}`);
  return [
    ...new Set(
      (significant.length ? significant : required).map((term) => (isExact(term) ? term.value : stemWord(term.value))),
    ),
  ];
}

/** @type {WeakMap<string[], string[]>} */
const normalizedFields = new WeakMap();

/** @param {string[]} entry */
function getFields(entry) {
  const fields =
    normalizedFields.get(entry) ??
    [entry[0], entry[3], entry[4], entry[5] ?? ""].map((text) => normalizeText(text).replace(/\s+/g, " "));
  normalizedFields.set(entry, fields);
  return fields;
}

/**
 * @param {string[]} fields
 * @param {string} word
 */
function getWeight([title, context, text, fileName], word) {
  const scoreField = (/** @type {string} */ field) => {
    const index = field.indexOf(word);
    // The start of a word counts for more than its middle.
    return index < 0 ? 0 : index && /\w/.test(field[index - 1]) && !field.includes(` ${word}`) ? 0.25 : 1;
  };
  // Of two titles that contain `word`, the shorter scores higher.
  const inTitle = scoreField(title) * WEIGHTS.title * (1 + word.length / Math.max(title.length, 1));
  const inNames = scoreField(fileName) * WEIGHTS.fileName + scoreField(context) * WEIGHTS.context;
  return inTitle + inNames + scoreField(text) * WEIGHTS.text;
}

/**
 * @param {string[][]} entries
 * @param {string} query
 * @param {string} status If not empty, only scenarios with this status match.
 */
export function rankEntries(entries, query, status) {
  const [words, terms] = [getStems(query), parseTerms(query)];
  const excludedWords = terms.filter((term) => term.isNegated && !term.field).map((term) => term.value);
  const statuses = [
    status,
    ...terms.map((term) => (term.field === "status" && !term.isNegated ? term.value : "")),
  ].filter(Boolean);
  if (!words.length && !statuses.length) return { entries: [], isPartial: false };
  const candidates = entries
    .filter((entry) => !statuses.length || statuses.some((required) => entry[2].startsWith(required)))
    .filter((entry) => !excludedWords.some((word) => getFields(entry).some((field) => field.includes(word))))
    .map((entry) => ({ entry, weights: words.map((word) => getWeight(getFields(entry), word)) }));
  // Weight each word by its inverse document frequency.
  const rarity = words.map((_, index) =>
    Math.log(2 + entries.length / (1 + candidates.filter((candidate) => candidate.weights[index]).length)),
  );
  const fullMatches = candidates.filter(({ weights }) => weights.every(Boolean));
  const [isPartial, normalizedQuery] = [!fullMatches.length, normalizeText(query).trim()];
  const scored = (isPartial ? candidates.filter(({ weights }) => weights.some(Boolean)) : fullMatches).map(
    ({ entry, weights }) => {
      const score = weights.reduce(
        (sum, weight, index) => sum + (weight ? rarity[index] * (weight + (isPartial ? 10 : 0)) : 0),
        0,
      );
      // A whole page, which has a file name, comes before a section or a scenario with an equal title.
      const isExactTitle = getFields(entry)[0] === normalizedQuery;
      return { entry, score: score * (entry[2] === "page" ? 1.5 : 1) * (isExactTitle ? (entry[5] ? 4 : 2) : 1) };
    },
  );
  const ranked = scored.sort((left, right) => right.score - left.score).map(({ entry }) => entry);
  return { entries: isPartial ? ranked.slice(0, MAX_PARTIAL_MATCH_COUNT) : ranked, isPartial };
}
