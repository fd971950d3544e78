// The tabs, folds, filter and search text that a reader has changed, which are kept across a reload.
import { getById, queryAll } from "../dom.js";
import { isRevisit } from "../scroll-position.js";

const KEY = `sitegen:controls:${location.pathname}`;

/** Return each control with a key that survives edits elsewhere on the page. */
function listControls() {
  /** @type {Map<string, number>} */
  const counts = new Map();
  return queryAll("main :is(details, input[type=radio]), #es-nav details").map((element) => {
    const isFold = element.localName === "details";
    const label = (isFold ? element.firstElementChild : element.parentElement)?.textContent?.slice(0, 80);
    const name = (isFold && element.id) || `${element.localName} ${label}`;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    const property = isFold ? "open" : "checked";
    return { element: /** @type {Json} */ (element), property, key: `${name} ${counts.get(name)}` };
  });
}

export function keepPageState() {
  const search = /** @type {HTMLInputElement | null} */ (getById("es-site-search"));
  const controls = listControls().map((control) => ({ ...control, initialValue: control.element[control.property] }));
  try {
    const { values, query } = JSON.parse((isRevisit() && sessionStorage.getItem(KEY)) || "{}");
    for (const { element, property, key } of controls) if (key in values) element[property] = values[key];
    if (search && query) {
      search.value = query;
      search.focus();
      search.dispatchEvent(new Event("input"));
    }
  } catch {} // Nothing is stored, or storage is blocked.
  addEventListener("pagehide", () => {
    const changed = controls.filter(({ element, property, initialValue }) => element[property] !== initialValue);
    const values = Object.fromEntries(changed.map(({ element, property, key }) => [key, element[property]]));
    try {
      sessionStorage.setItem(
        KEY,
        JSON.stringify({ values, query: getById("es-results")?.hidden ? "" : search?.value }),
      );
    } catch {}
  });
}
