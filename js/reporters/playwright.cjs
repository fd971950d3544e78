// The Playwright reporter of `sitegen run`. It writes the format of Playwright's JSON reporter.
// It is CommonJS because older versions of Playwright hang on current Node when they import an ES module.
const { readFileSync } = require("node:fs");
const { basename, relative } = require("node:path");
const {
  addShard,
  compareSelection,
  createExecution,
  REQUEST_VARIABLE,
  removeOptions,
  request,
  runCli,
  writeResults,
} = require("./recording.cjs");

/** @typedef {import("@playwright/test/reporter").FullConfig} FullConfig */
/** @typedef {import("@playwright/test/reporter").Suite} Suite */
/** @typedef {import("@playwright/test/reporter").TestCase} TestCase */
/** @typedef {import("@playwright/test/reporter").TestStep} TestStep */
/** @typedef {import("@playwright/test/reporter").TestError} TestError */

const REPORTER_FILE = __filename;
if (process.env.PW_TEST_REPORTER === REPORTER_FILE) delete process.env.PW_TEST_REPORTER;

const getKey = (/** @type {TestCase} */ test) => test.titlePath().join("\0");

/**
 * Return the keys of the tests that `playwright test --list` selects. A listing ignores `.only`.
 * @param {string[]} cliArguments @param {string} suffix @returns {Promise<string[] | null>}
 */
async function listTests(cliArguments, suffix) {
  const outputFile = `${request?.outputFile}.${suffix}`;
  const environment = { [REQUEST_VARIABLE]: JSON.stringify({ outputFile, listOnly: true }) };
  const options = removeOptions(cliArguments, ["--add-reporter", "--reporter", "--shard"]);
  return (await runCli(["test", "--list", `--reporter=${REPORTER_FILE}`, ...options], environment)) === null
    ? null
    : JSON.parse(readFileSync(outputFile, "utf8")).keys;
}

/** The second is set by allure-playwright. @param {{type: string, description?: string}} annotation */
const isSkipAnnotation = ({ type, description }) =>
  type === "skip" || (type === "allure-js-commons:status" && description === "skipped");

/** @param {TestStep[]} steps @param {object[]} attachments Those of the result. @returns {object[]} */
const describeSteps = (steps, attachments) =>
  steps.map((step) => ({
    ...{ title: step.title, subtitle: step.subtitle, category: step.category, duration: step.duration },
    ...{ error: step.error, skipped: step.annotations?.some(isSkipAnnotation) },
    callSite: step.location && `${basename(step.location.file)}:${step.location.line}`,
    attachments: step.attachments?.map((attachment) => attachments.indexOf(attachment)),
    steps: describeSteps(step.steps, attachments),
  }));

/** @param {string | Buffer} chunk */
const describeOutput = (chunk) => (typeof chunk === "string" ? { text: chunk } : { buffer: chunk.toString("base64") });

/** @param {TestCase} test */
function describeTest(test) {
  const results = test.results.map(
    ({ status, startTime, duration, parallelIndex, errors, steps, stdout, stderr, attachments }) => ({
      ...{ status, startTime, duration, parallelIndex, error: errors[0], steps: describeSteps(steps, attachments) },
      errors: errors.map((error) => ({
        message: [error.stack ?? error.message ?? error.value, error.snippet].join("\n"),
      })),
      ...{ stdout: stdout.map(describeOutput), stderr: stderr.map(describeOutput) },
      attachments: attachments.map((attachment) => ({ ...attachment, body: attachment.body?.toString("base64") })),
    }),
  );
  const tests = [
    { status: test.outcome(), projectName: test.parent.project()?.name, annotations: test.annotations, results },
  ];
  return { title: test.title, line: test.location.line, tags: test.tags, tests };
}

/** Return false for a test that was never reached: after `--max-failures`, or a failed dependency or serial test. */
const hasResult = (/** @type {TestCase} */ test) =>
  test.results.some((result) => result.status !== "skipped") ||
  (test.expectedStatus === "skipped" && test.results.length > 0);

/** @param {Suite} suite @returns {object} */
const describeSuite = (suite) => ({
  title: suite.title,
  specs: suite.tests.filter(hasResult).map(describeTest),
  suites: suite.suites.map(describeSuite),
});

module.exports = class SitegenReporter {
  /** @type {{config: FullConfig, suite: Suite, listings: Promise<string[] | null>[]} | undefined} */
  #run;
  /** @type {TestError[]} */
  #errors = [];

  printsToStdio() {
    return false;
  }

  /** @param {FullConfig} config @param {Suite} suite */
  onBegin(config, suite) {
    if (!request) return;
    const listings = [];
    if (request.listOnly) writeResults({ keys: suite.allTests().map(getKey) }, createExecution());
    else if (suite.allTests().length || config.shard) {
      const configOption = config.configFile ? [`--config=${config.configFile}`] : [];
      listings.push(
        listTests([...configOption, ...removeOptions(request.suiteArguments, ["-c", "--config"])], "suite"),
      );
      if (config.shard) listings.push(listTests(process.argv.slice(3), "unsharded"));
    }
    this.#run = { config, suite, listings };
  }

  /** @param {TestError} error */
  onError(error) {
    this.#errors.push(error);
  }

  /** @param {import("@playwright/test/reporter").FullResult} result */
  async onEnd({ startTime, duration }) {
    if (!this.#run || request?.listOnly) return;
    const { config, suite, listings } = this.#run;
    const { rootDir, configFile, shard, failOnFlakyTests } = config;
    const [execution, tests] = [createExecution(), suite.allTests()];
    const [suiteKeys = [], unshardedKeys] = await Promise.all(listings);
    compareSelection(execution, "tests", suiteKeys, shard ? (unshardedKeys ?? []) : tests.map(getKey));
    if (shard) addShard(execution, shard.current, shard.total);
    const files = suite.suites.flatMap((project) => project.suites);
    const getPath = (/** @type {Suite} */ file) => file.location?.file ?? file.title;
    execution.incompleteFiles = files.filter((file) => !file.allTests().every(hasResult)).map(getPath);
    execution.configFiles = configFile ? [configFile] : [];
    const suites = files.map((file) => ({ ...describeSuite(file), file: relative(rootDir, getPath(file)) }));
    writeResults(
      {
        config: { rootDir, configFile, failOnFlakyTests },
        suites,
        errors: this.#errors,
        stats: { startTime, duration },
      },
      execution,
    );
  }
};
