// Loads the site's data on first use. Script elements work from file://, where fetch does not.
import { getRawText, getSearchText } from "../search.js";
import { createSuite, getFullTitle } from "../suite.js";

// A browser opens six connections to a host, and the rows in view need one.
const MAX_CONCURRENT_REQUESTS = 5;

/** Return the relative path from this page to the root of the site. */
export const getRootPath = () => document.documentElement.dataset.root ?? "";

/**
 * @template T
 * @param {() => Promise<T>} load
 */
function memoizeLoader(load) {
  /** @type {Promise<T> | undefined} */
  let loading;
  return () =>
    (loading ??= load().catch((error) => {
      loading = undefined;
      throw error;
    }));
}

/**
 * @param {string} name
 * @returns {Promise<Json>}
 */
export function loadPart(name) {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = `${getRootPath()}data/${name}.js`;
    script.addEventListener("data", (event) => resolve(JSON.parse(/** @type {CustomEvent} */ (event).detail)));
    script.addEventListener("error", () => reject(new Error(`data/${name}.js could not be loaded.`)));
    script.addEventListener("load", () => script.remove());
    document.head.append(script);
  });
}

export const loadIndex = memoizeLoader(() => loadPart("index"));

/** @param {string} kind */
async function loadAll(kind) {
  const { starts } = await loadIndex();
  return (await Promise.all(Array.from(starts.keys(), (index) => loadPart(`${kind}-${index}`)))).flat();
}

/**
 * Must agree with the slugs of sitegen/model/ids.py.
 * @param {string} title
 */
const slugify = (title) =>
  title
    .toLowerCase()
    .replace(/[^\w\s/\\.-]+/g, "")
    .match(/[a-z0-9]+/g)
    ?.join("-") ?? "";

/**
 * Create `feature.scenarios` from the columns that sitegen/site/search_data.py writes.
 * @param {Json} feature
 */
function expandColumns(feature) {
  feature.summary = { durationMs: 0 };
  feature.scenarios = [];
  for (const index of feature.columns[0].keys()) {
    const row = feature.columns.map((/** @type {Json[]} */ column) => column[index]);
    const [title, status, durationMs, sourceLine, tags, tickets, sparseFields] = row;
    feature.summary.durationMs += durationMs;
    feature.scenarios.push({
      ...{ title, status, durationMs, sourceLine, tags },
      id: sparseFields.id ?? `${feature.id}--${slugify(title)}`,
      page: sparseFields.page ?? feature.page,
      retry: sparseFields.retry,
      tickets: tickets.map((/** @type {string} */ id) => ({ id })),
      steps: [],
      docEntries: [{ kind: "custom", type: "sitegen", data: sparseFields }],
    });
  }
}

export const loadCauseData = memoizeLoader(() => loadPart("causes"));

/** A suite with only what the Explorer lists. */
export const loadOutline = memoizeLoader(async () => {
  const hasHistory = "history" in document.documentElement.dataset;
  const [{ report }, features, extras] = await Promise.all([
    loadIndex(),
    loadAll("outline"),
    hasHistory ? loadPart("extras") : { history: null },
  ]);
  features.forEach(expandColumns);
  return createSuite({ ...report, features }, extras.history, null);
});

/** Add their text to the outline's scenarios. That is most of the data, so each file is indexed as it arrives. */
export const loadTexts = memoizeLoader(async () => {
  const { starts } = await loadIndex();
  /** @type {Promise<Json>[]} */
  const parts = [];
  for (const index of starts.keys())
    parts.push(Promise.resolve(parts[index - MAX_CONCURRENT_REQUESTS]).then(() => loadPart(`texts-${index}`)));
  const applyTexts = async (/** @type {Promise<Json>} */ part, /** @type {number} */ index) => {
    const [texts, { rows }] = await Promise.all([part, loadOutline()]);
    for (const [offset, details] of texts.flat().entries()) {
      rows[starts[index] + offset].scenario.details = details;
      getSearchText(rows[starts[index] + offset]);
    }
  };
  await Promise.all(parts.map(applyTexts));
});

/** Each is [title, path, kind, context, text], and for a page also its file name. */
export const loadEntries = memoizeLoader(async () => {
  const [prose, { rows }] = await Promise.all([loadPart("prose"), loadOutline(), loadTexts()]);
  const scenarios = rows.map((row) => {
    const { page, id, status } = row.scenario;
    return [getFullTitle(row), `${page}#${encodeURIComponent(id)}`, status, row.feature.title, getRawText(row)];
  });
  return /** @type {string[][]} */ (prose.concat(scenarios));
});

/** @type {Record<string, () => Promise<Json>>} */
const rowParts = {};

/**
 * Return the HTML of one chunk of rows.
 * @param {string} chunkId The index of the data file and of the chunk within it, such as "2-5".
 * @returns {Promise<string>}
 */
export async function loadChunk(chunkId) {
  const [part, index] = chunkId.split("-");
  rowParts[part] ??= memoizeLoader(() => loadPart(`rows-${part}`));
  return (await rowParts[part]())[index];
}

export const loadPages = memoizeLoader(() => loadPart("pages"));

/** @type {() => Promise<Suite>} */
export const loadSuite = memoizeLoader(async () => {
  const [{ report }, { history, sprints }, features] = await Promise.all([
    loadIndex(),
    loadPart("extras"),
    loadAll("features"),
  ]);
  return createSuite({ ...report, features }, history, sprints);
});
