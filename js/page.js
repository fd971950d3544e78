// Behaviour common to all pages: theme, shortcuts, dialogs, copying and printing.

import { addStalenessWarnings, updateVerdictAges } from "./aging.js";
import { getById, queryAll } from "./dom.js";
import { enhanceMarkup } from "./enhance.js";
import { getLanguage, translate } from "./messages.js";
import { formatMarkdown, formatPrompt } from "./prompts.js";
import { loadSetting, saveSetting } from "./storage.js";
import { getExtensions } from "./suite.js";

/** @type {Record<string, string>} */
const SHORTCUTS = {
  "/": "search",
  "?": "help",
  f: "next-failure",
  F: "previous-failure",
  e: "expand",
  c: "collapse",
  d: "docs",
  t: "theme",
  Escape: "escape",
};

/** Runs before the first paint. */
export function applyTheme() {
  document.documentElement.classList.add("js");
  const theme = loadSetting("theme");
  if (theme) document.documentElement.dataset.theme = theme;
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  saveSetting("theme", dataset.theme);
}

let toastTimer = 0;

/**
 * @param {string} text
 * @param {string} description
 */
export async function copyText(text, description) {
  const toast = /** @type {HTMLElement} */ (getById("es-toast"));
  try {
    await navigator.clipboard.writeText(text);
    toast.textContent = getLanguage() === "en" ? `Copied ${description}` : translate("Copied");
  } catch {
    toast.textContent = "The browser does not let this page copy";
  }
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), 2500);
}

/** @param {HTMLElement | null} element */
export function revealElement(element) {
  if (!element) return;
  for (let details = element.closest("details"); details; details = details.parentElement?.closest("details") ?? null)
    details.open = true;
  if (element.matches(".tabs > label > input")) element.click();
  for (let tab = element.closest(".tabs > div"); tab; tab = tab.parentElement?.closest(".tabs > div") ?? null)
    tab.previousElementSibling?.querySelector("input")?.click();
  document.querySelector("main .current")?.classList.remove("current");
  element.classList.add("current");
  element.scrollIntoView();
  // Scroll again after estimated heights have been replaced by real ones.
  requestAnimationFrame(() => requestAnimationFrame(() => element.scrollIntoView()));
  if (element.localName === "details")
    element.querySelector("summary")?.focus({ preventScroll: true, focusVisible: false });
}

/** @param {string} id */
const getDialog = (id) => /** @type {HTMLDialogElement} */ (getById(id));

/** @param {HTMLElement} trigger */
function zoomImage(trigger) {
  const image = /** @type {HTMLImageElement} */ (queryAll("img", trigger)[0].cloneNode());
  getDialog("es-zoom").querySelector("img")?.remove();
  getDialog("es-zoom").append(image);
  getDialog("es-zoom").showModal();
}

/**
 * @param {() => Promise<Suite>} loadSuite
 * @returns {Actions}
 */
function createCopyActions(loadSuite) {
  const getScenarioId = (/** @type {HTMLElement} */ trigger) => trigger.closest("details[id]")?.id ?? "";
  /** @type {(keep: (scenario: Scenario) => boolean, asText: (rows: Row[], report: Json) => string, what: string) => Promise<void>} */
  const copyRows = async (predicate, formatRows, description) => {
    const { rows, report } = await loadSuite();
    await copyText(
      formatRows(
        rows.filter((row) => predicate(row.scenario)),
        report,
      ),
      description,
    );
  };
  return {
    "copy-link": (trigger) =>
      copyText(`${location.href.split("#")[0]}#${encodeURIComponent(getScenarioId(trigger))}`, "the link"),
    "copy-markdown": (trigger) =>
      copyRows(
        ({ id }) => id === getScenarioId(trigger),
        ([row]) => formatMarkdown(row),
        "the scenario",
      ),
    "copy-prompt": (trigger) => copyRows(({ id }) => id === getScenarioId(trigger), formatPrompt, "the prompt"),
    "copy-failures": () =>
      copyRows(
        (scenario) => scenario.status === "failed" && !getExtensions(scenario).knownIssue,
        formatPrompt,
        "the prompt",
      ),
    "copy-chat": () => {
      const { content } = /** @type {HTMLTemplateElement} */ (getById("es-agent-text"));
      const text = addStalenessWarnings(content.textContent?.trimStart() ?? "");
      return copyText(text, `${text.length.toLocaleString("en")} characters`);
    },
  };
}

/** @param {Actions} actions */
function expandForPrinting(actions) {
  /** @type {HTMLElement[]} */
  let opened = [];
  addEventListener("beforeprint", () => {
    actions.print?.(document.body);
    opened = queryAll("main details:not([open])");
    for (const details of opened) details.setAttribute("open", "");
    for (const lazyElement of queryAll("[loading=lazy]")) lazyElement.removeAttribute("loading");
  });
  addEventListener("afterprint", () => {
    for (const details of opened) details.removeAttribute("open");
  });
  matchMedia("print").addEventListener("change", ({ matches }) => matches && actions.print?.(document.body));
}

/**
 * @param {() => Promise<Suite>} loadSuite
 * @param {() => Actions} initialize Initializes the page's components, and returns their actions.
 */
export function startPage(loadSuite, initialize) {
  enhanceMarkup(document);
  updateVerdictAges();
  // A tab can stay open for days.
  document.addEventListener("visibilitychange", updateVerdictAges);
  /** @type {Actions} */
  const actions = {
    theme: switchTheme,
    help: () => getDialog("es-help").showModal(),
    search: () => (getById("es-search") ?? getById("es-site-search"))?.focus(),
    close: (trigger) => trigger.closest("dialog")?.close(),
    zoom: zoomImage,
    ...createCopyActions(loadSuite),
    ...initialize(),
  };
  document.addEventListener("click", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    const trigger = /** @type {HTMLElement | null} */ (target.closest("[data-do]"));
    const action = actions[trigger?.dataset.do ?? ""];
    if (trigger && action) {
      event.preventDefault();
      action(trigger);
    } else if (target instanceof HTMLDialogElement || target.closest("#es-zoom")) target.closest("dialog")?.close();
  });
  document.addEventListener("input", (event) => {
    const range = /** @type {HTMLInputElement} */ (event.target);
    if (range.matches(".slider input")) range.parentElement?.style.setProperty("--split", `${range.value}%`);
  });
  document.addEventListener("keydown", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    const isTyping = target.matches("input[type=search], textarea, select") && event.key !== "Escape";
    const action = actions[SHORTCUTS[event.key]];
    if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
      return;
    event.preventDefault();
    action(target);
    if (event.key === "Escape" && target.localName === "input") target.blur();
  });
  expandForPrinting(actions);
}
