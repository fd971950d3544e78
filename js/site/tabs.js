// Tabs with the same label switch together, on this page and on the next.
import { queryAll } from "../dom.js";
import { loadSetting, saveSetting } from "../storage.js";

const MAX_STORED_LABEL_COUNT = 20;
const getLabel = (/** @type {Element} */ button) => button.parentElement?.textContent?.trim() ?? "";

export function linkTabs() {
  const buttons = /** @type {HTMLInputElement[]} */ (queryAll('.authored input[id^="__tabbed_"]'));
  const selectLabel = (/** @type {string} */ label) => {
    for (const button of buttons) if (getLabel(button) === label) button.checked = true;
  };
  const loadLabels = () => /** @type {string[]} */ ([loadSetting("tabs") ?? []].flat());
  loadLabels().forEach(selectLabel);
  for (const button of buttons)
    button.addEventListener("change", () => {
      const [label, previousTop] = [getLabel(button), button.getBoundingClientRect().top];
      selectLabel(label);
      button.checked = true; // Its group may repeat the label.
      scrollBy(0, button.getBoundingClientRect().top - previousTop); // A tab above may have another height.
      saveSetting("tabs", [...loadLabels().filter((item) => item !== label), label].slice(-MAX_STORED_LABEL_COUNT));
    });
}
