// Restores the scroll position after a reload. It is relative to an element, because heights and content change.
import { queryAll } from "./dom.js";

const KEY = `sitegen:place:${location.pathname}`;
const ANCHOR_SELECTOR = "main :is(.feature, details[id], h2[id], h3[id], h4[id])";

/** @typedef {{id: string, top: number, extra?: import("./list.js").OpenStates}} ScrollPosition */

/** @param {ScrollPosition["extra"]} extra @returns {ScrollPosition} */
export function getScrollPosition(extra) {
  const anchors = queryAll(ANCHOR_SELECTOR)
    .filter((element) => element.checkVisibility() && !element.closest(".fold:not([open])"))
    .map((element) => ({ id: element.id, top: element.getBoundingClientRect().top }));
  const [nearest] = anchors.sort((left, right) => Math.abs(left.top - 100) - Math.abs(right.top - 100));
  return scrollY > 0 && nearest ? { ...nearest, extra } : { id: "", top: 0, extra };
}

/** @param {() => ScrollPosition["extra"]} extra Returns further state to store. */
export function saveScrollPositionOnExit(extra = () => undefined) {
  addEventListener("pagehide", () => {
    const position = getScrollPosition(extra());
    try {
      sessionStorage.setItem(KEY, JSON.stringify(position));
    } catch {}
  });
}

/** Return true after a reload, or a move through the history. */
export function isRevisit() {
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  return navigation?.type !== "navigate";
}

/** @returns {ScrollPosition | null} */
export function loadScrollPosition() {
  try {
    return isRevisit() ? JSON.parse(sessionStorage.getItem(KEY) ?? "null") : null;
  } catch {
    return null;
  }
}

/**
 * Return false if the anchor element is missing or hidden.
 * @param {ScrollPosition} position
 * @param {(id: string) => HTMLElement | null} findElement
 */
export function restoreScrollPosition({ id, top }, findElement) {
  const element = id ? findElement(id) : null;
  if (!element || element.closest("[hidden]")) return false;
  history.scrollRestoration = "manual";
  element.closest(".fold")?.setAttribute("open", "");
  // The content above takes a few frames to reach its final height.
  let remainingFrames = 12;
  const alignElement = () => {
    scrollBy(0, element.getBoundingClientRect().top - top);
    if (remainingFrames--) requestAnimationFrame(alignElement);
  };
  alignElement();
  return true;
}
