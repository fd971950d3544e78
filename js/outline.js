// The tree of files beside the list. Its counts follow the filter.

import { queryAll, setVisible } from "./dom.js";
import { getLanguage, translate } from "./messages.js";

/** @typedef {{total: number, failed: number}} Counts */

/** @type {WeakMap<HTMLElement, string>} */
const unfilteredTexts = new WeakMap();

/** @param {HTMLElement} entry A file's link, or a directory's summary. @param {Counts | null} counts */
function showCounts(entry, counts) {
  const counter = /** @type {HTMLElement} */ (entry.lastElementChild);
  const unfilteredText = unfilteredTexts.get(entry) ?? counter.textContent;
  unfilteredTexts.set(entry, unfilteredText);
  const countText =
    counts &&
    (counts.failed
      ? translate("{count} failed", { count: counts.failed })
      : counts.total.toLocaleString(getLanguage()));
  if (counter.textContent !== (countText ?? unfilteredText)) counter.textContent = countText ?? unfilteredText;
  entry.classList.toggle("no-failure-shown", counts?.failed === 0);
}

/** @param {Map<HTMLElement, Counts>} countsByLink @param {boolean} isFiltered */
export function updateOutline(countsByLink, isFiltered) {
  /** @type {Map<HTMLElement, Counts>} */
  const countsByDirectory = new Map(queryAll(".by-name details").map((item) => [item, { total: 0, failed: 0 }]));
  for (const [link, counts] of countsByLink) {
    setVisible(link, counts.total > 0);
    if (!counts.total) continue;
    showCounts(link, isFiltered ? counts : null);
    for (let parent = link.closest("details"); parent; parent = parent.parentElement?.closest("details") ?? null) {
      const sum = countsByDirectory.get(parent);
      if (sum) Object.assign(sum, { total: sum.total + counts.total, failed: sum.failed + counts.failed });
    }
  }
  for (const [directory, counts] of countsByDirectory) {
    setVisible(directory, counts.total > 0);
    if (counts.total) showCounts(/** @type {HTMLElement} */ (directory.firstElementChild), isFiltered ? counts : null);
  }
}
