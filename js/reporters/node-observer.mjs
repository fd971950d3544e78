// Preloaded by `sitegen run --covers` into each process of `node --test`. Records the functions that each test calls.
import { subscribe } from "node:diagnostics_channel";
import { appendFileSync, readFileSync } from "node:fs";
import { Session } from "node:inspector";
import { isAbsolute, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";

/**
 * @typedef {object} TestCalls
 * @property {string} file
 * @property {number} nesting
 * @property {string} name
 * @property {Set<string>} functions Each is "path\0first-last".
 */

const NON_PRODUCTION_PATH = /^\.\.\/|(^|\/)(node_modules|tests?|__tests__)\/|[._-](test|spec)\.\w+$/;

const outputDirectory = process.env.SITEGEN_CALLS_DIRECTORY;
const projectDirectory = process.cwd();
const session = new Session();
/** @type {TestCalls[]} A call counts for each of these, since concurrent tests cannot be told apart. */
let runningTests = [];
/** @type {Map<string, {path: string, lineOffsets: number[]} | null>} By URL. Null if it is not production code. */
const scripts = new Map();

/** @param {string} url */
function readScript(url) {
  const file = url.startsWith("file:") ? fileURLToPath(url) : url;
  const path = relative(projectDirectory, file).replaceAll(sep, "/");
  if (!isAbsolute(file) || NON_PRODUCTION_PATH.test(path)) return null;
  try {
    return { path, lineOffsets: [...readFileSync(file, "utf8").matchAll(/^/gm)].map((match) => match.index) };
  } catch {
    return null; // A script that `vm` compiled may name a file that does not exist.
  }
}

/** Add the calls since the last snapshot to the running tests. A session on this thread answers synchronously. */
function takeSnapshot() {
  session.post("Profiler.takePreciseCoverage", (_, coverage) => {
    for (const { url, functions } of coverage?.result ?? []) {
      if (!scripts.has(url)) scripts.set(url, readScript(url));
      const script = scripts.get(url);
      if (!script) continue;
      const getLine = (/** @type {number} */ offset) =>
        script.lineOffsets.findLastIndex((start) => start <= offset) + 1;
      for (const { functionName, ranges } of functions) {
        const [{ count, startOffset, endOffset }] = ranges;
        if (!count || !(functionName || startOffset)) continue; // A module's body has no name, and starts at 0.
        const key = `${script.path}\0${getLine(startOffset)}-${getLine(endOffset - 1)}`;
        for (const test of runningTests) test.functions.add(key);
      }
    }
  });
}

/** @param {any} event */
function startTest({ type, file, nesting, name }) {
  // A subtest depends on what its parent has set up.
  const parent = runningTests.findLast((test) => test.nesting < nesting);
  if (type === "test") runningTests.push({ file, nesting, name, functions: new Set(parent?.functions) });
  takeSnapshot(); // The `beforeEach` hooks run before this event.
}

/** @param {any} event */
function endTest({ type, nesting, name }) {
  if (type !== "test") return;
  takeSnapshot();
  const endedTest = runningTests.find((test) => test.name === name && test.nesting === nesting);
  if (!endedTest) return;
  runningTests = runningTests.filter((test) => test !== endedTest);
  // The reporter may share this process, so the record cannot wait for the exit.
  const record = JSON.stringify({ ...endedTest, functions: [...endedTest.functions] });
  appendFileSync(join(outputDirectory ?? "", `calls-${process.pid}.ndjson`), `${record}\n`);
}

// A snapshot resets V8's counters, which would falsify the user's own coverage.
if (outputDirectory && !process.env.NODE_V8_COVERAGE) {
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: false });
  subscribe("tracing:node.test:start", startTest);
  subscribe("tracing:node.test:end", endTest);
}
