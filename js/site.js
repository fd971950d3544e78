// The script of every page of a site.

import { updateVerdictAges } from "./aging.js";
import { getById, onDomReady, queryAll } from "./dom.js";
import { applyTheme, copyText, revealElement, startPage } from "./page.js";
import { loadScrollPosition, restoreScrollPosition, saveScrollPositionOnExit } from "./scroll-position.js";
import { needsText } from "./search.js";
import { loadCauseData, loadChunk, loadIndex, loadOutline, loadSuite, loadTexts } from "./site/data.js";
import { reloadOnChange } from "./site/live.js";
import { keepPageState } from "./site/page-state.js";
import { startSiteSearch } from "./site/search-box.js";
import { linkTabs } from "./site/tabs.js";
import { SITE_TOOLS } from "./site/tools.js";
import { readEmbeddedSuite } from "./suite.js";
import { createCauseTools } from "./tools/causes.js";
import { getProvenance } from "./tools/items.js";
import { createFilterTool, createReadTools, registerTools } from "./tools/register.js";
import { parseFragment } from "./url-state.js";
import { View } from "./view.js";

/** @returns {Actions} */
function createStaticActions() {
  const revealTarget = () => revealElement(getById(parseFragment(location.hash).target));
  addEventListener("hashchange", revealTarget);
  linkTabs();
  keepPageState();
  const position = loadScrollPosition();
  if (!position || (position.id && !restoreScrollPosition(position, getById))) revealTarget();
  saveScrollPositionOnExit();
  /** @param {boolean} open */
  const createToggleAction = (open) => () =>
    queryAll(".rows details:is([id], .fold)").map((details) => details.toggleAttribute("open", open));
  /** @param {number} step */
  const createFailureNavigation = (step) => () => {
    const failed = queryAll(".rows details.failed[id]");
    const index = failed.findIndex((details) => details.classList.contains("current"));
    revealElement(failed.at(index < 0 ? Math.min(step, 0) : (index + step) % failed.length) ?? null);
  };
  return {
    expand: createToggleAction(true),
    collapse: createToggleAction(false),
    "next-failure": createFailureNavigation(1),
    "previous-failure": createFailureNavigation(-1),
  };
}

function showCurrentPage() {
  const [sidebar, current] = [getById("es-nav"), document.querySelector("#es-nav [aria-current]")];
  if (!sidebar || !current) return;
  const offset = current.getBoundingClientRect().top - sidebar.getBoundingClientRect().top;
  if (offset > sidebar.clientHeight * 0.8) sidebar.scrollTop += offset - sidebar.clientHeight / 2;
}

/**
 * Load the outline of an Explorer whose data is in separate files.
 * @param {HTMLElement} notice
 */
async function startLoading(notice) {
  updateVerdictAges(); // A stale verdict must not stay green while the rows load.
  const remote = { loadChunk, loadTexts, hasTexts: false };
  const startsWithSearch = needsText(parseFragment(location.hash).filter.search);
  const [listedSuite, texts] = [loadOutline(), loadTexts()];
  texts.then(
    () => (remote.hasTexts = true),
    () => {}, // A search retries, and reports the error.
  );
  try {
    const [outline] = await Promise.all([listedSuite, startsWithSearch && texts]);
    return { outline, remote };
  } catch (error) {
    notice.textContent = `${error} Reload the page, or use the Features pages.`;
    return null;
  }
}

applyTheme();
// Links name index.html, so that they work from disk too. Over HTTP, show the directory's URL.
if ("folders" in document.documentElement.dataset && location.protocol !== "file:")
  history.replaceState(null, "", location.href.replace(/\/index\.html(?=$|[?#])/, "/"));
onDomReady(async () => {
  showCurrentPage();
  getById("es-nav")?.addEventListener("toggle", showCurrentPage);
  const [list, loading, live] = ["es-list", "es-loading", "es-live"].map(getById);
  /** @type {Suite | null} */
  const embedded = readEmbeddedSuite();
  const suite = async () => embedded ?? loadSuite();
  const loaded = loading && (await startLoading(loading));
  const listedSuite = loaded?.outline ?? embedded;
  startPage(suite, () => {
    const view = list && listedSuite && new View(list, listedSuite, loaded?.remote);
    if (getById("es-site-search")) startSiteSearch();
    const dataNames = ["history", "sprints", "traces", "starts"];
    const availableData = Object.fromEntries(dataNames.map((name) => [name, name in document.documentElement.dataset]));
    const tools = {
      ...createCauseTools(loadCauseData),
      ...createReadTools(suite, availableData),
      ...SITE_TOOLS,
    };
    registerTools({ ...tools, ...createFilterTool(view) }, async () => getProvenance(await loadIndex()));
    return {
      ...(view?.actions ?? createStaticActions()),
      "copy-code": (source) => copyText(source.parentElement?.querySelector("pre")?.textContent ?? "", "the code"),
    };
  });
  if (live) reloadOnChange(live.dataset.version ?? "");
});
