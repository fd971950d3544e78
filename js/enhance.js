// Completes rendered markup: resolves embedded media, formats ages and adds each scenario's buttons.

import { cloneTemplate, getById, queryAll } from "./dom.js";
import { getLanguage, translate } from "./messages.js";

/** @param {string | undefined} key */
function getMediaUri(key) {
  const element = getById(`es-media-${key}`);
  return element?.getAttribute("href") ?? element?.textContent?.split('"')[1] ?? "";
}

// Each row has the minutes in a unit, its name, and optionally the minimum age in minutes at which it is used.
const AGE_UNITS = [
  [525960, "year", 1051920],
  [1440, "day"],
  [60, "hour"],
  [1, "minute"],
];

/** @param {number} elapsedMs */
function formatAge(elapsedMs) {
  const minutes = Math.floor(elapsedMs / 60000);
  if (minutes < 1) return translate("just now");
  const [unitMinutes, unit] = /** @type {[number, "day"]} */ (
    AGE_UNITS.find((row) => minutes >= Number(row[2] ?? row[0]))
  );
  return new Intl.RelativeTimeFormat(getLanguage()).format(-Math.floor(minutes / unitMinutes), unit);
}

/** @param {ParentNode} container */
export function enhanceMarkup(container) {
  for (const element of queryAll("[data-src], [data-href], [data-age]", container)) {
    const { src, poster, href, name = "", age } = element.dataset;
    if (src) element.setAttribute("src", getMediaUri(src));
    if (poster) element.setAttribute("poster", getMediaUri(poster));
    if (href) Object.assign(element, { href: getMediaUri(href), download: name });
    if (age !== undefined) {
      const elapsedMs = Date.now() - Date.parse(element.getAttribute("datetime") ?? "");
      element.title ||= element.textContent ?? "";
      // A timestamp over 5 minutes in the future indicates clock skew, which "just now" would hide.
      if (elapsedMs > -300000) element.textContent = formatAge(elapsedMs);
    }
  }
  for (const metadata of queryAll(".rows details[id] > p:last-child", container))
    metadata.append(cloneTemplate("es-actions"));
}
