// Search across the site's prose and scenarios.

import { cloneTemplate, getById, queryAll, setVisible } from "../dom.js";
import { createHighlightPattern, highlightMatches } from "../highlight.js";
import { translate } from "../messages.js";
import { getRootPath, loadEntries } from "./data.js";
import { getStems, rankEntries } from "./rank.js";

const MAX_RESULT_COUNT = 30;

/**
 * An entry is [title, path, kind, context, text], where kind is "page" or a scenario's status.
 * @param {string} query
 */
export const searchSite = async (query, status = "") => rankEntries(await loadEntries(), query, status);

/**
 * @param {string[]} entry
 * @param {string} query
 */
export function createResult([title, path, kind, context, text], query) {
  const offset = Math.max(0, text.search(createHighlightPattern(getStems(query)) ?? /^/) - 40);
  const excerpt = `${offset ? "…" : ""}${text.slice(offset, offset + 160).replace(/\s+/g, " ")}`;
  return {
    title,
    path,
    kind: kind === "page" ? "page" : "scenario",
    status: kind === "page" ? undefined : kind,
    context,
    excerpt,
  };
}

/**
 * @param {HTMLElement} list
 * @param {string} query
 * @param {{entries: string[][], isPartial: boolean}} results
 * @param {number} limit
 */
export function showResults(list, query, { entries, isPartial }, limit = MAX_RESULT_COUNT) {
  const rows = entries.slice(0, limit).map((entry) => {
    const { title, path, status, context, excerpt } = createResult(entry, query);
    const row = cloneTemplate("es-result");
    const [icon, link, name, detail] = queryAll("i, a, b, small", row);
    link.setAttribute("href", getRootPath() + path);
    icon.classList.add(status ?? "page");
    icon.textContent = status ?? "";
    name.textContent = title;
    detail.textContent = [context, status ? "" : excerpt].filter(Boolean).join(" · ");
    highlightMatches(/** @type {HTMLElement} */ (name.parentElement), createHighlightPattern(getStems(query)));
    return row;
  });
  queryAll("ul", list)[0].replaceChildren(...rows);
  const summary = entries.length > limit ? "{count} found, of which these are the first {limit}" : "{count} found";
  const message = isPartial
    ? translate("Nothing has all of these words. The nearest:")
    : translate(summary, { count: entries.length, limit });
  queryAll("p", list)[0].textContent = entries.length ? message : translate("Nothing matches.");
}

export function startSiteSearch() {
  const input = /** @type {HTMLInputElement} */ (getById("es-site-search"));
  const panel = /** @type {HTMLElement} */ (getById("es-results"));
  let isLoaded = false;
  const updateResults = async () => {
    const query = input.value;
    const showMessage = (/** @type {string} */ text) => queryAll("p", panel)[0].replaceChildren(text);
    if (!isLoaded) showMessage(translate("Loading the index…"));
    setVisible(panel, query.trim() !== "");
    try {
      const results = await searchSite(query);
      isLoaded = true;
      if (query === input.value) showResults(panel, query, results);
    } catch (error) {
      showMessage(String(error));
    }
  };
  input.addEventListener("focus", updateResults);
  input.addEventListener("input", updateResults);
  document.addEventListener("click", (event) => event.target !== input && setVisible(panel, false));
  input.closest("header")?.addEventListener("keydown", (event) => {
    const focusTargets = [input, ...queryAll("a", panel)];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") {
      input.value = "";
      setVisible(panel, false);
      /** @type {HTMLElement} */ (event.target).blur();
    } else if (event.key === "Enter" && event.target === input) {
      // The index may still be loading.
      const query = input.value;
      updateResults().then(() => query === input.value && queryAll("a", panel)[0]?.click());
    } else if (step && !panel.hidden) {
      event.preventDefault();
      focusTargets[focusTargets.indexOf(/** @type {HTMLElement} */ (event.target)) + step]?.focus();
    }
  });
}
