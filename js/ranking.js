// The list under "Sort by time": the slowest scenarios of all files. Rows are moved, so the tab order follows.
import { cloneTemplate, getById, queryAll, setVisible } from "./dom.js";

const PAGE_SIZE = 50;
const MAX_FILE_COUNT = 40;

/** As sitegen/support/text.py formats a duration. @param {number} durationMs */
function formatDuration(durationMs) {
  const seconds = Math.round(durationMs / 1000);
  if (durationMs < 999.5) return `${Math.round(durationMs)} ms`;
  if (durationMs < 59950) return `${(durationMs / 1000).toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** List the files in which `rows` spend the most time. @param {Row[]} rows */
function showTimeByFile(rows) {
  const files = [...Map.groupBy(rows, (row) => row.feature.sourceFile)]
    .map(([path, fileRows]) => ({ path, timeMs: fileRows.reduce((sum, row) => sum + row.scenario.durationMs, 0) }))
    .filter((file) => file.timeMs)
    .sort((left, right) => right.timeMs - left.timeMs);
  const buttons = files.slice(0, MAX_FILE_COUNT).map(({ path, timeMs }) => {
    const [button] = queryAll("button", cloneTemplate("es-timed-file"));
    const [name, time, chart] = button.children;
    button.dataset.file = name.textContent = path;
    time.textContent = formatDuration(timeMs);
    chart.firstElementChild?.setAttribute("width", `${Math.max(1, (100 * timeMs) / files[0].timeMs)}%`);
    return button;
  });
  document.querySelector("nav.by-time")?.replaceChildren(...buttons);
}

export class Ranking {
  /** @type {Row[]} */
  rows = [];
  /** @type {Map<HTMLElement, Comment>} The marker at each moved row's original position. */
  #markers = new Map();
  #requestedCount = 0;
  #loadRow;

  /** @param {(row: Row, callback: (element: HTMLElement | null) => void) => void} loadRow */
  constructor(loadRow) {
    this.#loadRow = loadRow;
  }

  clear() {
    for (const [element, marker] of this.#markers) marker.replaceWith(element);
    this.#markers.clear();
    this.rows = [];
    this.#requestedCount = 0;
    getById("es-ranked")?.replaceChildren();
  }

  /** @param {Row[]} rows */
  showRows(rows) {
    this.rows = rows.toSorted((left, right) => right.scenario.durationMs - left.scenario.durationMs);
    showTimeByFile(rows);
    this.showMore();
  }

  showMore(count = this.#requestedCount + PAGE_SIZE) {
    const rows = this.rows;
    for (const row of rows.slice(this.#requestedCount, count)) {
      // Rows may load in any order, so each has a reserved position.
      const position = document.createComment("");
      getById("es-ranked")?.append(position);
      this.#loadRow(row, (element) => {
        if (!element || this.rows !== rows) return;
        const marker = document.createComment("");
        this.#markers.set(element, marker);
        element.replaceWith(marker);
        position.replaceWith(element);
        queryAll("summary > time", element)[0]?.setAttribute("data-file", row.feature.sourceFile);
      });
    }
    this.#requestedCount = Math.max(count, this.#requestedCount);
    setVisible(queryAll("[data-do=rank-more]")[0], this.#requestedCount < rows.length);
  }

  /** Return false if the scenario `id` is too far down to be shown. @param {string} id */
  includeRow(id) {
    const index = this.rows.findIndex((row) => row.scenario.id === id);
    if (index < 0 || index > this.#requestedCount + 10 * PAGE_SIZE) return false;
    this.showMore(index + 1);
    return true;
  }
}
