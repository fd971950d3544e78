// The list of features. Scenarios are text in <noscript>, and are rendered to DOM one chunk at a time.
import { getById, queryAll, runInBackground, setVisible } from "./dom.js";
import { enhanceMarkup } from "./enhance.js";
import { createHighlightPattern, highlightMatches } from "./highlight.js";
import { updateOutline } from "./outline.js";
import { Ranking } from "./ranking.js";
import { loadSetting, saveSetting } from "./storage.js";

const MAX_EAGER_MATCH_COUNT = 100;
const MAX_SMALL_SUITE_SIZE = 300;
const MAX_EXPANDED_SUITE_SIZE = 30;
const FIRST_SCREEN_ROW_COUNT = 10;

/** @typedef {{element: HTMLElement, rows: Row[], visibleCount: number, isRendered: boolean, version: number, html?: string, loading?: Promise<void>}} Chunk */

/** @typedef {(chunkId: string) => Promise<string>} LoadChunk */

/** @typedef {{all: boolean | null, each: Record<string, boolean>}} OpenStates */

/** @param {string} ranges Such as "0-47,52". */
const parseRanges = (ranges) =>
  ranges.split(",").flatMap((range) => {
    const [first, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });

export class ScenarioList {
  /** @type {Map<Element, Chunk>} */
  #chunks = new Map();
  /** @type {Set<Row> | null} */
  #matches = null;
  /** @type {RegExp | null} */
  #pattern = null;
  /** @type {Set<Chunk>} */
  #nearViewport = new Set();
  #version = 1;
  #cancelHighlighting = () => {};
  #storageKey = `open:${location.pathname}`;
  /** @type {OpenStates} */
  #openStates = { all: null, each: {} };
  /**
   * The rows that the reader has opened and closed under the current filter.
   * @type {OpenStates}
   */
  filteredOpenStates = { all: null, each: {} };
  #byTime = false;
  ranking = new Ranking(({ scenario: { id } }, callback) =>
    this.runWhenLoaded(id, () => callback(this.getElement(id))),
  );
  /** @type {Map<string, Chunk> | undefined} By the id of a scenario or a feature. */
  #chunksById;

  /**
   * @param {HTMLElement} root
   * @param {Suite} suite
   * @param {LoadChunk} [loadChunk] For a page that has only links in place of its rows.
   */
  constructor(root, suite, loadChunk) {
    this.loadChunk = loadChunk;
    this.runId = suite.report.runId;
    const saved = loadSetting(this.#storageKey);
    if (saved?.each) this.#openStates = { all: saved.all, each: saved.each };
    // A row that was closed in an earlier run must not hide this run's failures.
    for (const { scenario } of saved?.each && saved.runId !== this.runId ? suite.rows : [])
      if (scenario.status === "failed") this.#openStates.each[scenario.id] = true;
    this.isSmall = suite.rows.length <= MAX_SMALL_SUITE_SIZE;
    this.startsOpen = suite.rows.length <= MAX_EXPANDED_SUITE_SIZE && !suite.report.summary.failed;
    document.documentElement.classList.toggle("small", this.isSmall);
    /** @type {Map<string, Row[]>} */
    const rowsByFeature = new Map(suite.report.features.map((/** @type {Feature} */ feature) => [feature.id, []]));
    for (const row of suite.rows) rowsByFeature.get(row.feature.id)?.push(row);
    const links = new Map(
      queryAll(".by-name a").map((link) => [decodeURIComponent(link.getAttribute("href") ?? ""), link]),
    );
    this.sections = queryAll(".feature", root).map((element) => {
      const rows = rowsByFeature.get(element.id) ?? [];
      const chunks = queryAll(".rows", element).map((container) =>
        this.#addChunk(
          container,
          parseRanges(container.dataset.rows ?? "").map((index) => rows[index]),
        ),
      );
      const failures = rows.filter((row) => row.scenario.status === "failed");
      return { element, link: links.get(`#${element.id}`), chunks, failures };
    });
    /** In the order of the page. */
    this.rows = [...this.#chunks.values()].flatMap((chunk) => chunk.rows);
    this.#observeScrolling();
    root.addEventListener("click", (event) => this.#recordToggle(/** @type {Element} */ (event.target)));
  }

  /**
   * @param {HTMLElement} element
   * @param {Row[]} rows
   */
  #addChunk(element, rows) {
    const chunk = { element, rows, visibleCount: -1, isRendered: false, version: 0 };
    element.classList.add("waiting");
    this.#chunks.set(element, chunk);
    return chunk;
  }

  #observeScrolling() {
    const proximityObserver = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) {
          const chunk = /** @type {Chunk} */ (this.#chunks.get(target));
          if (!isIntersecting) this.#nearViewport.delete(chunk);
          else if (this.#nearViewport.add(chunk) && this.#renderChunk(chunk)) this.#highlightChunk(chunk);
        }
      },
      { rootMargin: "600px 0px" },
    );
    if (!this.isSmall) for (const element of this.#chunks.keys()) proximityObserver.observe(element);
    const linkBySection = new Map(this.sections.map(({ element, link }) => [/** @type {Element} */ (element), link]));
    /** @type {HTMLElement | undefined} */
    let current;
    const sectionObserver = new IntersectionObserver(
      (entries) => {
        const entered = entries.findLast((entry) => entry.isIntersecting);
        if (!entered) return;
        current?.removeAttribute("aria-current");
        current = linkBySection.get(entered.target);
        // If the link is in a closed directory, mark that directory instead.
        for (
          let directory = current?.closest("details");
          directory;
          directory = directory.parentElement?.closest("details")
        )
          if (!directory.open) current = queryAll("summary", directory)[0];
        current?.setAttribute("aria-current", "true");
        const outline = current?.closest("nav");
        const offset =
          current && outline ? current.getBoundingClientRect().top - outline.getBoundingClientRect().top : 0;
        if (outline && (offset < 0 || offset > outline.clientHeight - 40))
          outline.scrollTop += offset - outline.clientHeight / 2;
      },
      { rootMargin: "-15% 0px -84% 0px" },
    );
    for (const element of linkBySection.keys()) sectionObserver.observe(element);
  }

  /** @param {Element} target */
  #recordToggle(target) {
    const details = /** @type {HTMLDetailsElement | undefined} */ (
      target.closest("details[id] > summary")?.parentElement
    );
    if (!details) return;
    this.#currentOpenStates.each[details.id] = !details.open;
    this.#saveOpenStates();
  }

  get #currentOpenStates() {
    return this.#matches ? this.filteredOpenStates : this.#openStates;
  }

  #saveOpenStates() {
    saveSetting(this.#storageKey, { ...this.#openStates, runId: this.runId });
  }

  /** @param {Row} row */
  #isOpen({ scenario }) {
    const isOpen = this.#currentOpenStates.each[scenario.id] ?? this.#currentOpenStates.all;
    return isOpen ?? (this.#matches !== null || this.startsOpen || scenario.status === "failed");
  }

  /** @param {Row} row */
  isShown(row) {
    return this.#matches?.has(row) ?? true;
  }

  /**
   * Fetch and render the rows of `chunk`. Return undefined if the page already has them.
   * @param {Chunk} chunk
   */
  #fetchChunk(chunk) {
    if (!this.loadChunk || chunk.html !== undefined) return undefined;
    const link = chunk.element.textContent ?? "";
    chunk.element.setAttribute("aria-busy", "true");
    chunk.loading ??= this.loadChunk(/data-chunk=([\d-]+)/.exec(link)?.[1] ?? "")
      .catch(() => `<p class=absent>These could not be loaded. Reload the page. ${link.replace(" hidden", "")}</p>`)
      .then((html) => {
        chunk.element.removeAttribute("aria-busy");
        chunk.html = html;
        // Keep a link's target in position when rows are inserted above it.
        const current = document.querySelector("main .current");
        const top = current?.getBoundingClientRect().top ?? -1;
        if (this.#renderChunk(chunk)) this.#highlightChunk(chunk);
        if (current && top >= 0 && top < innerHeight) scrollBy(0, current.getBoundingClientRect().top - top);
      });
    return chunk.loading;
  }

  /**
   * Render `chunk` and apply the current filter. Return false if it is up to date or still loading.
   * @param {Chunk} chunk
   */
  #renderChunk(chunk) {
    if (chunk.version === this.#version) return false;
    if (this.#fetchChunk(chunk)) return false;
    chunk.version = this.#version;
    if (!chunk.isRendered) {
      chunk.isRendered = true;
      // This is our own markup, escaped when the page was built.
      chunk.element.innerHTML = chunk.html ?? chunk.element.textContent ?? "";
      chunk.element.classList.remove("waiting");
      enhanceMarkup(chunk.element);
    }
    for (const row of chunk.rows) {
      const details = getById(row.scenario.id);
      setVisible(details, this.isShown(row));
      if (this.isShown(row)) details?.toggleAttribute("open", this.#isOpen(row));
    }
    for (const cases of queryAll(".cases", chunk.element)) {
      setVisible(cases, Boolean(cases.querySelector("details[id]:not([hidden])")));
      cases.children[0].toggleAttribute("open", this.#currentOpenStates.all ?? this.#matches !== null);
    }
    return true;
  }

  /** @param {boolean} byTime */
  sort(byTime) {
    if (byTime === this.#byTime) return;
    this.#byTime = byTime;
    document.documentElement.classList.toggle("by-time", byTime);
    this.#renderVisibleChunks();
  }

  /** @param {Chunk} chunk */
  #getVisibleElements(chunk) {
    return queryAll("details[id]:not([hidden])", chunk.element);
  }

  /** @param {Chunk} chunk */
  #highlightChunk(chunk) {
    for (const element of this.#getVisibleElements(chunk)) highlightMatches(element, this.#pattern);
  }

  /** In a large suite, the other chunks are rendered when they approach the viewport. */
  #renderVisibleChunks() {
    this.#version++;
    this.#cancelHighlighting();
    this.ranking.clear();
    if (this.#byTime) return this.ranking.showRows(this.rows.filter((row) => this.isShown(row)));
    const chunks = [...this.#chunks.values()];
    const visible = chunks.filter((chunk) => chunk.visibleCount);
    let count = 0;
    const first = visible.filter((chunk) => {
      count += chunk.visibleCount;
      return this.isSmall || this.#nearViewport.has(chunk) || count - chunk.visibleCount < FIRST_SCREEN_ROW_COUNT;
    });
    for (const chunk of first) this.#renderChunk(chunk);
    const elements = first.flatMap((chunk) => this.#getVisibleElements(chunk));
    for (const element of elements.splice(0, FIRST_SCREEN_ROW_COUNT)) highlightMatches(element, this.#pattern);
    // Few matches are all rendered, so that the browser's find and select-all work on them.
    const deferredChunks = (this.#matches?.size ?? Infinity) <= MAX_EAGER_MATCH_COUNT && !this.loadChunk ? visible : [];
    this.#cancelHighlighting = runInBackground([...elements, ...deferredChunks], (item) =>
      item instanceof HTMLElement
        ? highlightMatches(item, this.#pattern)
        : this.#renderChunk(item) && this.#highlightChunk(item),
    );
  }

  /**
   * @param {Row[] | null} matches Null shows all.
   * @param {string[]} words
   * @param {OpenStates} openStates
   */
  showMatches(matches, words, openStates = { all: null, each: {} }) {
    this.#matches = matches && new Set(matches);
    this.#pattern = createHighlightPattern(words);
    this.filteredOpenStates = openStates;
    const countsByLink = new Map();
    for (const { element, link, chunks, failures } of this.sections) {
      for (const chunk of chunks) {
        const visibleCount = matches
          ? chunk.rows.reduce((sum, row) => sum + Number(this.isShown(row)), 0)
          : chunk.rows.length;
        if (visibleCount !== chunk.visibleCount && visibleCount && !chunk.isRendered)
          chunk.element.style.setProperty("--rows", String(visibleCount));
        chunk.visibleCount = visibleCount;
        if (chunks.length > 1) setVisible(chunk.element, visibleCount > 0);
      }
      const total = chunks.reduce((sum, chunk) => sum + chunk.visibleCount, 0);
      setVisible(element, total > 0);
      if (link) countsByLink.set(link, { total, failed: failures.filter((row) => this.isShown(row)).length });
    }
    updateOutline(countsByLink, Boolean(matches));
    this.#renderVisibleChunks();
  }

  /** @param {boolean} open */
  setAllOpen(open) {
    Object.assign(this.#currentOpenStates, { all: open, each: {} });
    this.#saveOpenStates();
    this.#renderVisibleChunks();
  }

  /** For printing. */
  renderAll() {
    if (this.#byTime) return this.ranking.showMore(this.rows.length);
    for (const chunk of this.#chunks.values()) if (chunk.visibleCount) this.#renderChunk(chunk);
  }

  /** @param {string} id */
  #findChunk(id) {
    if (!id) return undefined;
    if (!this.#chunksById) {
      this.#chunksById = new Map(this.sections.map(({ element, chunks }) => [element.id, chunks[0]]));
      for (const chunk of this.#chunks.values())
        for (const row of chunk.rows) this.#chunksById.set(row.scenario.id, chunk);
    }
    return this.#chunksById.get(id);
  }

  /**
   * Call `callback` when the chunk that contains `id` has loaded, or synchronously if no fetch is needed.
   * @param {string} id
   * @param {() => void} callback
   */
  runWhenLoaded(id, callback) {
    const chunk = this.loadChunk && this.#findChunk(id);
    const loading = chunk && this.#fetchChunk(chunk);
    if (loading) loading.then(callback);
    else callback();
  }

  /**
   * Return the element with `id`, rendering its chunk if necessary.
   * @param {string} id
   */
  getElement(id) {
    const chunk = this.#findChunk(id);
    if (chunk && this.#renderChunk(chunk)) this.#highlightChunk(chunk);
    return getById(id);
  }
}
