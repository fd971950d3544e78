// Shows the new failures and fixes since the reader last opened the page.

import { getById, setVisible } from "./dom.js";
import { translate } from "./messages.js";
import { loadSetting, saveSetting } from "./storage.js";
import { getFullTitle } from "./suite.js";

const MAX_STORED_FAILURE_COUNT = 2000;

/** @param {Suite} suite */
export function showChangesSinceLastVisit({ report, rows }) {
  const key = `last-visit:${location.pathname}`;
  const lastVisit = loadSetting(key);
  // The ids of scenarios with the same title depend on their order, so the full title is part of the key.
  const getNames = (/** @type {string} */ status) =>
    rows.filter((row) => row.scenario.status === status).map((row) => `${row.scenario.id} ${getFullTitle(row)}`);
  const failing = getNames("failed");
  saveSetting(key, failing.length > MAX_STORED_FAILURE_COUNT ? null : { runId: report.runId, failing });
  const notice = getById("es-since-visit");
  if (!notice || !Array.isArray(lastVisit?.failing) || lastVisit.runId === report.runId) return;
  const previousFailures = new Set(lastVisit.failing);
  const newFailureCount = failing.filter((name) => !previousFailures.has(name)).length;
  const fixedCount = getNames("passed").filter((name) => previousFailures.has(name)).length;
  notice.textContent = translate("Since your last visit: {failing} newly failing, {fixed} fixed.", {
    failing: newFailureCount,
    fixed: fixedCount,
  });
  setVisible(notice, newFailureCount + fixedCount > 0);
}
