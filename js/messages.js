// The translations of the script's own text, which the theme embeds in a page that is not in English.
import { getById } from "./dom.js";

/** @type {Record<string, string> | undefined} */
let messages;

/** Return the language of the page's frame. */
export const getLanguage = () => (getById("es-messages") ? document.documentElement.lang.replace("_", "-") : "en");

/**
 * @param {string} text A string literal, so that the theme finds it in the bundle.
 * @param {Record<string, string | number>} values
 */
export function translate(text, values = {}) {
  messages ??= JSON.parse(getById("es-messages")?.textContent ?? "{}");
  return (messages?.[text] ?? text).replace(/\{(\w+)\}/g, (field, name) =>
    typeof values[name] === "number" ? values[name].toLocaleString(getLanguage()) : String(values[name] ?? field),
  );
}
