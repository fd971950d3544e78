// Renders the state of the list into its controls and notices.

import { getById, queryAll, setVisible } from "./dom.js";
import { isActive } from "./filtering.js";
import { translate } from "./messages.js";
import { findNearMatches, getRequiredWords, normalizeLabel, normalizeText, parseTerms } from "./search.js";
import { getExtensions } from "./suite.js";

const getControl = (/** @type {string} */ id) => /** @type {HTMLElement} */ (getById(id));

/** @param {Filter} filter */
const describeFilter = ({ search, status, tags, flaky }) =>
  [search.trim() && `matching “${search.trim()}”`, status !== "all" && status, tags.join(", "), flaky && "flaky"]
    .filter(Boolean)
    .join(" · ");

/**
 * @param {Filter} filter
 * @param {number} matchCount
 * @param {number} rowCount
 */
export function showFilter(filter, matchCount, rowCount) {
  const searchInput = /** @type {HTMLInputElement} */ (getById("es-search"));
  if (searchInput.value !== filter.search) searchInput.value = filter.search;
  updateButtons(filter);
  const active = isActive(filter);
  const total = translate(rowCount === 1 ? "{count} scenario" : "{count} scenarios", { count: rowCount });
  const tagText = filter.tags.length ? `, tagged ${filter.tags.join(" or ")}` : "";
  const counter = getControl("es-count");
  counter.textContent = active ? translate("{count} of {total}", { count: matchCount, total }) + tagText : total;
  setVisible(/** @type {HTMLElement} */ (counter.nextElementSibling), active);
  getControl("es-print-filter").textContent = `This lists only ${matchCount} of ${total}: ${describeFilter(filter)}.`;
  setVisible(getById("es-print-filter"), active);
  setVisible(getById("es-no-match"), !matchCount);
  setVisible(getById("es-agent-strip"), false);
  setVisible(getById("es-gone"), false);
  updateOverview(active, getRequiredWords(filter.search));
}

/**
 * Show only the causes that have a failure in `matches`, or all if `matches` is null.
 * @param {Row[]} rows
 * @param {Row[] | null} matches
 */
export function showMatchingCauses(rows, matches) {
  const matchingFailures = new Set(matches?.filter((row) => row.scenario.status === "failed"));
  for (const section of queryAll(".causes")) {
    const causes = queryAll(".cause", section);
    const isKnown = section.getAttribute("aria-labelledby") === "es-known";
    let otherCount = [...matchingFailures].filter(
      (row) => Boolean(getExtensions(row.scenario).knownIssue) === isKnown,
    ).length;
    for (const cause of causes) {
      const indexes = (cause.dataset.rows ?? "").split(" ");
      const matchCount = indexes.filter((index) => matchingFailures.has(rows[Number(index)])).length;
      otherCount -= matchCount;
      const [counter] = queryAll(".matching", cause);
      counter.textContent = translate("{count} of {total} shown", { count: matchCount, total: indexes.length });
      setVisible(counter, Boolean(matches));
      setVisible(cause, !matches || matchCount > 0);
    }
    section.classList.toggle("filtered", Boolean(matches));
    // The page has only the largest causes.
    for (const notice of queryAll(".other-matches", section)) {
      notice.textContent = `Matching failures with smaller causes, in the list below: ${otherCount.toLocaleString("en")}.`;
      setVisible(notice, otherCount > 0);
    }
    setVisible(section, otherCount > 0 || causes.some((cause) => !cause.hidden));
  }
}

/** @param {Filter} filter */
function updateButtons({ search, status, tags, flaky }) {
  const terms = parseTerms(search).filter((term) => !term.isNegated);
  /** @type {(field: string, value: string) => boolean} */
  const hasTerm = (field, value) => terms.some((term) => term.field === field && term.value === normalizeText(value));
  /** @param {DOMStringMap} data */
  const isPressed = (data) => {
    if (data.status) return data.status === status && !(flaky && status === "all");
    if (data.env || data.owner) return hasTerm(data.env ? "env=" : "owner=", data.env ?? data.owner ?? "");
    return data.tag === undefined ? flaky : tags.map(normalizeLabel).includes(normalizeLabel(data.tag));
  };
  for (const button of queryAll(".chips button")) {
    const pressed = String(isPressed(button.dataset));
    if (button.getAttribute("aria-pressed") !== pressed) button.setAttribute("aria-pressed", pressed);
  }
  for (const menu of queryAll(".tag-menu"))
    menu.classList.toggle("active", Boolean(menu.querySelector("[aria-pressed=true]")));
}

/**
 * While a filter is active, hide the overview, except for sprints that contain all `words`.
 * @param {boolean} active
 * @param {string[]} words
 */
function updateOverview(active, words) {
  const hasAllWords = (/** @type {HTMLElement} */ element) =>
    words.length > 0 && words.every((word) => normalizeText(element.textContent ?? "").includes(word));
  for (const section of queryAll(".unfiltered")) {
    const sprints = queryAll(".sprint", section);
    for (const sprint of sprints) setVisible(sprint, !active || hasAllWords(sprint));
    setVisible(section, !active || sprints.some((sprint) => !sprint.hidden));
  }
}

/** @param {Display} display */
export function showDisplay({ docs, byTime }) {
  document.documentElement.classList.toggle("no-docs", !docs);
  for (const button of queryAll("[data-do=docs]")) button.textContent = translate(docs ? "Hide docs" : "Show docs");
  for (const button of queryAll("[data-do=sort]"))
    button.textContent = translate(byTime ? "Sort by name" : "Sort by time");
}

/**
 * @param {Filter} filter
 * @param {number} matchCount
 * @param {number} rowCount
 * @param {boolean} hasUserFilter Whether the reader had a filter or a scroll position that can be restored.
 */
export function showAgentNotice(filter, matchCount, rowCount, hasUserFilter) {
  const notice = getControl("es-agent-strip");
  const description = describeFilter(filter);
  setVisible(queryAll("[data-do=my-view]", notice)[0], hasUserFilter);
  setVisible(notice, true);
  queryAll("span", notice)[0].textContent =
    `An agent filtered this report${description && " to "}${description} — ${matchCount} of ${rowCount} scenarios.`;
}

/**
 * @param {string} id
 * @param {Row[]} rows
 */
export function showMissingTarget(id, rows) {
  const notice = getControl("es-gone");
  notice.textContent = `This link is to “${id}”, which these results do not have. It may have been renamed or removed.`;
  const [nearest] = findNearMatches(id, rows);
  if (nearest) {
    const properties = { href: `#${encodeURIComponent(nearest.id)}`, textContent: nearest.title };
    notice.append(" The nearest is ", Object.assign(document.createElement("a"), properties), ".");
  }
  scrollTo(0, 0);
}
