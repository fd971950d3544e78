// The state of the scenario list. It connects the filter, the controls and the URL.
import { showAgentNotice, showDisplay, showFilter, showMatchingCauses, showMissingTarget } from "./controls.js";
import { getById, queryAll, runInBackground, setVisible } from "./dom.js";
import { filterRows, isActive, NO_FILTER, toggleTag, toggleTerm } from "./filtering.js";
import { ScenarioList } from "./list.js";
import { copyText, revealElement } from "./page.js";
import {
  getScrollPosition,
  loadScrollPosition,
  restoreScrollPosition,
  saveScrollPositionOnExit,
} from "./scroll-position.js";
import { getRequiredWords, getSearchText, needsText } from "./search.js";
import { FragmentWriter, formatFragment, parseFragment } from "./url-state.js";

/**
 * For a page that fetches its rows and their text.
 * @typedef {{loadChunk: import("./list.js").LoadChunk, loadTexts: () => Promise<void>, hasTexts: boolean}} Remote
 */

export class View {
  filter = NO_FILTER;
  matched = 0;
  /** @type {Display} */
  #display = { docs: true, byTime: false };
  /**
   * The reader's filter, while an agent's filter replaces it.
   * @type {Filter | null}
   */
  #userFilter = null;
  /** @type {Remote | undefined} */
  #remote;
  #isTyping = false;
  #target = "";
  /** The fragment of the link that was just clicked. Any other change of the URL is history navigation. */
  #followedFragment = "";
  /** @type {import("./scroll-position.js").ScrollPosition | null} */
  #userPosition = null;
  #fragment = new FragmentWriter(() => formatFragment(this.#target, this.filter, this.#display));
  #searchInput = /** @type {HTMLInputElement} */ (getById("es-search"));
  #agentNotice = /** @type {HTMLElement} */ (getById("es-agent-strip"));

  /**
   * @param {HTMLElement} root
   * @param {Suite} suite
   * @param {Remote} [remote]
   */
  constructor(root, suite, remote) {
    const textTypedWhileLoading = remote && this.#searchInput.value;
    this.suite = suite;
    this.#remote = remote;
    this.list = new ScenarioList(root, suite, remote?.loadChunk);
    this.flakyIds = new Set(suite.history?.flaky.map((/** @type {Json} */ entry) => entry.id));
    this.#searchInput.addEventListener("input", () => {
      // Consecutive keystrokes share one history entry.
      this.changeFilter({ search: this.#searchInput.value }, this.#isTyping);
      this.#isTyping = true;
    });
    document.addEventListener("click", (event) => this.#handleClick(/** @type {HTMLElement} */ (event.target)));
    document.addEventListener("click", (event) => this.#handleDirectoryClick(event));
    addEventListener("hashchange", () => this.#applyFragment());
    this.#applyFragment(true);
    if (textTypedWhileLoading) this.changeFilter({ search: textTypedWhileLoading });
    saveScrollPositionOnExit(() => {
      this.#fragment.flush();
      return this.list.filteredOpenStates;
    });
    if (!remote) runInBackground(suite.rows, getSearchText);
  }

  /**
   * Load the scenario texts if `query` needs them.
   * @param {string} query
   */
  async loadTextsFor(query) {
    if (!this.#remote || this.#remote.hasTexts || !needsText(query)) return;
    await this.#remote.loadTexts();
    this.#remote.hasTexts = true;
  }

  /** The list is unchanged until all texts have loaded, since a partial search would miss matches. */
  async #applyWhenReady() {
    const [filter, notice] = [this.filter, /** @type {HTMLElement} */ (getById("es-loading"))];
    notice.textContent = "Loading the text to search…";
    setVisible(notice, true);
    try {
      await this.loadTextsFor(filter.search);
      if (filter === this.filter) this.#applyFilter(filter);
    } catch (error) {
      notice.textContent = `${error} The list is not filtered. Search again, or reload the page.`;
    }
  }

  /** @returns {Actions} */
  get actions() {
    return {
      "show-all": () => {
        this.changeFilter(NO_FILTER);
        this.#focusList();
      },
      escape: () => {
        const menu = document.querySelector(".tag-menu[open]");
        menu?.removeAttribute("open");
        if (menu) queryAll("summary", menu)[0].focus();
        else this.changeFilter(NO_FILTER);
      },
      "my-view": () => {
        const position = this.#userPosition;
        this.changeFilter(this.#userFilter ?? NO_FILTER, false, position?.extra);
        if (position)
          this.list.runWhenLoaded(position.id, () => restoreScrollPosition(position, (id) => this.list.getElement(id)));
        this.#focusList();
      },
      dismiss: () => {
        setVisible(this.#agentNotice, false);
        this.#focusList();
      },
      failures: () => this.changeFilter({ ...NO_FILTER, status: "failed" }),
      expand: () => this.list.setAllOpen(true),
      collapse: () => this.list.setAllOpen(false),
      docs: () => this.#changeDisplay({ docs: !this.#display.docs }),
      sort: () => this.#changeDisplay({ byTime: !this.#display.byTime }),
      "copy-link": (source) => {
        const fragment = formatFragment(source.closest("details[id]")?.id ?? "", this.filter, this.#display);
        return copyText(location.href.split("#")[0] + fragment, "the link");
      },
      "next-failure": () => this.#stepThroughFailures(1),
      "previous-failure": () => this.#stepThroughFailures(-1),
      "rank-more": () => this.list.ranking.showMore(),
      print: () => this.list.renderAll(),
    };
  }

  /** Called when the focused button has been hidden. */
  #focusList() {
    getById("es-features")?.focus({ preventScroll: true });
  }

  /** Narrow the list to a file or a directory, or undo that. @param {string} path */
  #selectPath(path) {
    const { search } = this.filter;
    const withoutPaths = search.replace(/(^|\s)file=("[^"]*"|\S+)/g, "").trim();
    const isSelected = toggleTerm(search, "file", path).length < search.trim().length;
    this.changeFilter({ search: isSelected ? withoutPaths : toggleTerm(withoutPaths, "file", path) });
    this.#focusList();
    getById("es-features")?.scrollIntoView({ block: "nearest" });
  }

  /** A click on a directory's name selects it. The rest of its line only folds it. @param {MouseEvent} event */
  #handleDirectoryClick(event) {
    const summary = /** @type {HTMLElement} */ (event.target).closest("summary[data-directory] > span")?.parentElement;
    if (!summary?.dataset.directory) return;
    event.preventDefault();
    summary.parentElement?.setAttribute("open", "");
    this.#selectPath(`${summary.dataset.directory}/`);
  }

  /** @param {HTMLElement} target */
  #handleClick(target) {
    const { status, flaky, tag, env, owner, file } = target.closest("button")?.dataset ?? {};
    const name = tag ?? target.closest("#es-list p > u")?.textContent;
    const { search, tags } = this.filter;
    if (status === "all") this.changeFilter({ status, flaky: false });
    else if (status) this.changeFilter({ status: status === this.filter.status ? "all" : status });
    else if (flaky !== undefined) this.changeFilter({ flaky: !this.filter.flaky });
    else if (env || owner) this.changeFilter({ search: toggleTerm(search, env ? "env" : "owner", env ?? owner ?? "") });
    else if (file) this.#selectPath(file);
    else if (name) this.changeFilter({ tags: toggleTag(tags, name) });
    for (const menu of queryAll(".tag-menu[open]")) if (!menu.contains(target)) menu.removeAttribute("open");
    const row = /** @type {HTMLDetailsElement | null | undefined} */ (
      target.closest("#es-list details[id] > summary")?.parentElement
    );
    if (row && (!row.open || row.id === this.#target)) {
      this.#target = row.open ? "" : row.id;
      document.querySelector("main .current")?.classList.remove("current");
      this.#fragment.scheduleReplace();
    }
    const href = target.closest("a")?.getAttribute("href");
    this.#followedFragment = href?.startsWith("#") ? href : "";
    if (this.#followedFragment) this.#fragment.flush();
    // A link to the current fragment fires no hashchange.
    if (href === location.hash) this.#applyFragment();
  }

  /**
   * @param {Partial<Filter>} change
   * @param {boolean} replacesHistoryEntry
   * @param {import("./list.js").OpenStates} [openStates]
   */
  changeFilter(change, replacesHistoryEntry = false, openStates = undefined) {
    const filter = { ...this.filter, ...change };
    const isNew = formatFragment("", filter) !== formatFragment("", this.filter);
    if (isNew && !replacesHistoryEntry) this.#fragment.flush();
    this.#target = "";
    this.#isTyping = false;
    this.#userFilter = null;
    this.#applyFilter(filter, openStates);
    if (scrollY > 200) scrollTo(0, 0);
    if (isNew && !replacesHistoryEntry) this.#fragment.write("pushState");
    else this.#fragment.scheduleReplace();
  }

  /** @param {Partial<Filter>} change */
  applyAgentFilter(change) {
    const userFilter = this.#userFilter ?? this.filter;
    if (!this.#userFilter) this.#userPosition = getScrollPosition(this.list.filteredOpenStates);
    this.changeFilter({ ...change, flaky: false });
    this.#userFilter = userFilter;
    const { search, status, tags } = this.filter;
    const total = this.suite.rows.length;
    showAgentNotice(
      this.filter,
      this.matched,
      total,
      formatFragment("", userFilter) !== "" || Boolean(this.#userPosition?.id),
    );
    return { search, status, tags, matched: this.matched, total };
  }

  /**
   * @param {Filter} filter
   * @param {import("./list.js").OpenStates} [openStates]
   */
  #applyFilter(filter, openStates) {
    this.filter = filter;
    if (this.#remote && !this.#remote.hasTexts && needsText(filter.search)) {
      if (this.#searchInput.value !== filter.search) this.#searchInput.value = filter.search;
      this.#applyWhenReady();
      return;
    }
    setVisible(getById("es-loading"), false);
    const matches = filterRows(this.suite.rows, filter, this.flakyIds);
    this.matched = matches.length;
    this.list.showMatches(isActive(filter) ? matches : null, getRequiredWords(filter.search), openStates);
    showMatchingCauses(this.suite.rows, isActive(filter) ? matches : null);
    showFilter(filter, matches.length, this.suite.rows.length);
  }

  /** @param {Display} display */
  #applyDisplay(display) {
    this.#display = display;
    showDisplay(display);
    this.list.sort(display.byTime);
  }

  /** @param {Partial<Display>} change */
  #changeDisplay(change) {
    this.#applyDisplay({ ...this.#display, ...change });
    this.#fragment.scheduleReplace();
  }

  #applyFragment(isInitial = false) {
    this.#fragment.cancel();
    this.#isTyping = false;
    const { target, filter, display, hasView } = parseFragment(location.hash);
    const position = isInitial ? loadScrollPosition() : null;
    this.#target = target;
    // A plain link within the page keeps the reader's filters, unless they hide its target.
    const isLink = parseFragment(this.#followedFragment).target === target;
    this.#followedFragment = "";
    if (isInitial || hasView || !target || !isLink) {
      if (isInitial || formatFragment("", filter) !== formatFragment("", this.filter))
        this.#applyFilter(filter, position?.extra);
      this.#applyDisplay(display);
    }
    this.list.runWhenLoaded(position?.id ?? "", () => {
      if (position && restoreScrollPosition(position, (id) => this.list.getElement(id))) return;
      if (target) this.#navigateTo(target);
      else if (hasView && !isInitial) scrollTo(0, 0);
    });
  }

  /** @param {string} id */
  #navigateTo(id) {
    this.#target = id;
    this.list.runWhenLoaded(id, () => this.#target === id && this.#revealTarget(id));
  }

  /** @param {string} id */
  #revealTarget(id) {
    if (this.list.getElement(id)?.closest("[hidden]")) this.#applyFilter(NO_FILTER);
    if (this.#display.byTime && this.list.getElement(id)?.closest("#es-list") && !this.list.ranking.includeRow(id))
      this.#applyDisplay({ ...this.#display, byTime: false });
    const element = this.list.getElement(id);
    if (element) revealElement(element);
    else showMissingTarget(id, this.suite.rows);
    setVisible(getById("es-gone"), !element);
    this.#fragment.scheduleReplace();
  }

  /** @param {number} step */
  #stepThroughFailures(step) {
    const rows = this.#display.byTime ? this.list.ranking.rows : this.list.rows;
    const failed = rows.filter((row) => row.scenario.status === "failed" && this.list.isShown(row));
    const ids = failed.map((row) => row.scenario.id);
    const index = ids.indexOf(this.#target);
    if (ids.length) this.#navigateTo(ids.at(index < 0 ? Math.min(step, 0) : (index + step) % ids.length) ?? "");
  }
}
