// Shared by the reporters: the request from `sitegen run`, and the result file that answers it.
// sitegen/runners/reporters.py writes the request, and sitegen/readers/importers/execution.py reads the answer.
const { execFile } = require("node:child_process");
const { readFileSync, realpathSync, writeFileSync } = require("node:fs");
const { createRequire } = require("node:module");

/**
 * @typedef {object} Request
 * @property {string} outputFile
 * @property {string[]} suiteArguments Runner arguments that define the suite: those of the `test` script.
 * @property {boolean} hasOtherArguments Whether the command has arguments beyond `suiteArguments`.
 * @property {string | null} [coverageFile] Where to write line coverage, as Istanbul's JSON.
 * @property {boolean} [hasCoverageOption] Whether the user's own command turns coverage on.
 * @property {boolean} [listOnly] Set for the process in which the Playwright reporter lists the suite.
 */

/**
 * @typedef {object} Execution
 * @property {string[]} filters Why the run covers only part of the suite. Empty for a full run.
 * @property {number[]} [shard] Index and total, if sharding is the only filter.
 * @property {string[]} incompleteFiles Files with selected tests that have no result.
 * @property {{title: string, message: string}[]} errors Failures of the run that belong to no test.
 * @property {string[]} configFiles
 */

const REQUEST_VARIABLE = "SITEGEN_REPORTER";

/** @type {Request | null} Null in a runner that a test has started. */
const request = JSON.parse(process.env[REQUEST_VARIABLE] ?? "null");
delete process.env[REQUEST_VARIABLE];

/** Return a `require` that resolves packages as the running CLI does. */
const createRunnerRequire = () => createRequire(realpathSync(process.argv[1]));

/** @returns {Execution} */
const createExecution = () => ({ filters: [], incompleteFiles: [], errors: [], configFiles: [] });

/** @param {object} results @param {Execution} execution */
function writeResults(results, execution) {
  const replacer = (/** @type {string} */ _, /** @type {unknown} */ value) =>
    typeof value === "bigint" ? String(value) : value;
  const sitegen = { ...execution, nodeVersion: process.versions.node };
  if (request) writeFileSync(request.outputFile, JSON.stringify({ ...results, sitegen }, replacer));
}

/**
 * Start the running CLI again with `cliArguments`. Resolve to null if it fails.
 * @param {string[]} cliArguments @param {NodeJS.ProcessEnv} [environment] @returns {Promise<string | null>}
 */
function runCli(cliArguments, environment = {}) {
  const options = { env: { ...process.env, ...environment }, maxBuffer: 2 ** 28 };
  const nodeArguments = process.execArgv.filter((argument) => !argument.startsWith("--inspect"));
  return new Promise((resolve) =>
    execFile(process.execPath, [...nodeArguments, process.argv[1], ...cliArguments], options, (error, stdout) =>
      resolve(error ? null : stdout),
    ),
  );
}

/**
 * Add a filter to `execution` unless `selected` has every item of `suite`. A null `suite` is unknown, and adds one too.
 * @param {Execution} execution @param {string} noun @param {string[] | null} suite @param {Iterable<string>} selected
 */
function compareSelection(execution, noun, suite, selected) {
  const selectedItems = new Set(selected);
  const selectedCount = suite?.filter((item) => selectedItems.has(item)).length;
  if (!suite) execution.filters.push(`the ${noun} of the whole suite could not be listed`);
  else if (selectedCount !== suite.length)
    execution.filters.push(`${selectedCount} of ${suite.length} ${noun} selected`);
}

/** Call this after all other filters are added: shards merge into a full run only if nothing else narrows them. */
function addShard(/** @type {Execution} */ execution, /** @type {number} */ index, /** @type {number} */ total) {
  if (!execution.filters.length) execution.shard = [index, total];
  execution.filters.push(`shard ${index} of ${total}`);
}

/** @param {string[]} cliArguments @param {string[]} names Options that take one value. */
const removeOptions = (cliArguments, names) =>
  cliArguments.filter(
    (option, index) => !names.includes(option.split("=")[0]) && !names.includes(cliArguments[index - 1]),
  );

/** For a runner that does not report `.only`. A false match marks the run as filtered, which is safe. */
const mayUseOnly = (/** @type {string} */ file) => /\.only\b|\bonly["']?\s*:/.test(readFileSync(file, "utf8"));

module.exports = {
  REQUEST_VARIABLE,
  request,
  createRunnerRequire,
  createExecution,
  writeResults,
  runCli,
  compareSelection,
  addShard,
  removeOptions,
  mayUseOnly,
};
