// The Jest reporter of `sitegen run`. It writes the format of `jest --json`, without the deselected tests.
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { isAbsolute, relative } from "node:path";
import { AllureResults } from "./jest-allure.mjs";
import {
  addShard,
  compareSelection,
  createExecution,
  createRunnerRequire,
  removeOptions,
  request,
  runCli,
  writeResults,
} from "./recording.cjs";

/** @typedef {import("@jest/reporters").Config.GlobalConfig} GlobalConfig */
/** @typedef {import("@jest/reporters").Test} Test */
/** @typedef {import("@jest/reporters").TestResult} TestResult */
/** @typedef {import("@jest/reporters").AggregatedResult} AggregatedResult */

// Jest chooses its `agent` reporter by these variables, and does not export that test.
const AGENT_VARIABLES = [
  ...["AI_AGENT", "AUGMENT_AGENT", "CLAUDE_CODE", "CLAUDECODE", "CODEX_SANDBOX", "CODEX_THREAD_ID"],
  ...["CURSOR_AGENT", "GEMINI_CLI", "GOOSE_PROVIDER", "OPENCODE", "REPL_ID"],
];

const requireFromCli = createRequire(createRunnerRequire().resolve("jest-cli"));
const requireFromCore = createRequire(requireFromCli.resolve("@jest/core"));
/** @type {typeof import("@jest/reporters")} */
const builtInReporters = requireFromCore("@jest/reporters");
/** @type {typeof import("jest-config")} */
const { readConfigs, readInitialOptions } = requireFromCore("jest-config");
/** @type {typeof import("jest-cli").buildArgv} Jest 29 exports it only from run.js. */
const buildArgv = requireFromCli("./index.js").buildArgv ?? requireFromCli("./run.js").buildArgv;

const cliOptions = await buildArgv(process.argv.slice(2));
const suiteArguments = [...(request?.suiteArguments ?? [])];
const suiteOptions = await buildArgv(suiteArguments);
for (const name of ["config", "rootDir"]) {
  if (cliOptions[name] && !suiteOptions[name]) suiteArguments.push(`--${name}=${cliOptions[name]}`);
}
const suiteConfig = await readConfigs(await buildArgv(suiteArguments), suiteOptions.projects ?? [process.cwd()]);

const hasUserRequestedLocations =
  suiteConfig.configs.some((config) => config.testLocationInResults) ||
  process.argv.filter((argument) => argument === "--testLocationInResults").length > 1;

function getConfiguredReporters() {
  const isAgent = "AgentReporter" in builtInReporters && AGENT_VARIABLES.some((name) => process.env[name]);
  return suiteConfig.globalConfig.reporters ?? [[isAgent ? "agent" : "default", {}]];
}

/** Return the test files that Jest selects for `cliArguments`, before sharding. Null if it fails. */
async function listFiles(/** @type {string[]} */ cliArguments) {
  const options = removeOptions(cliArguments, ["--outputFile", "--output-file", "--shard"]);
  const stdout = await runCli(["--listTests", ...options.filter((option) => !option.startsWith("--json"))]);
  return stdout?.split(/\r?\n/).filter(isAbsolute) ?? null;
}

const isIncremental = (/** @type {GlobalConfig} */ config) => config.onlyChanged || config.onlyFailures;

export default class SitegenReporter {
  #config;
  #execution = createExecution();
  #allureResults = new AllureResults();
  #suiteFiles = request?.hasOtherArguments ? listFiles(suiteArguments) : undefined;
  /** @type {Set<string>} */
  #filesWithOnly = new Set();
  /** @type {Array<Record<string, unknown> & {name: string}>} */
  #files = [];
  /** Merges the coverage and evaluates `coverageThreshold`, which Jest does only after this reporter has finished. */
  #coverageReporter;

  /** @param {GlobalConfig} config @param {unknown} _ @param {import("@jest/reporters").ReporterContext} context */
  constructor(config, _, context) {
    this.#config = config;
    // `--reporters` replaces the config's reporters, and cannot carry their options. Jest loads those appended here.
    if (config.reporters?.length === 1) config.reporters.push(...getConfiguredReporters());
    if (request?.coverageFile && !request.hasCoverageOption && !suiteConfig.globalConfig.collectCoverage) {
      // Only sitegen asked for coverage, so the user's reports and thresholds do not apply.
      config.coverageReporters.splice(0, Infinity, "none");
      for (const key in config.coverageThreshold) delete config.coverageThreshold[key];
    }
    if (config.collectCoverage && (config.coverageThreshold || request?.coverageFile)) {
      const SilentCoverageReporter = class extends builtInReporters.CoverageReporter {
        log() {}
      };
      this.#coverageReporter = new SilentCoverageReporter({ ...config, coverageReporters: ["none"] }, context);
    }
  }

  /** @param {Test} test @param {{mode: unknown}} testCase */
  onTestCaseStart(test, { mode }) {
    if (mode === "only") this.#filesWithOnly.add(test.path);
  }

  /** @param {Test} test @param {TestResult} result */
  onTestResult(test, result) {
    const { coverage, v8Coverage, testExecError, numFailingTests } = result;
    this.#coverageReporter?.onTestResult(test, { ...result, ...structuredClone({ coverage, v8Coverage }) });
    const pattern = new RegExp(this.#config.testNamePattern ?? "", "i");
    const hasOnly = this.#filesWithOnly.has(test.path);
    const selected = result.testResults.filter(
      ({ status, fullName }) => !["pending", "todo"].includes(status) || (!hasOnly && pattern.test(fullName)),
    );
    if (selected.length < result.testResults.length) {
      if (hasOnly) this.#execution.filters.push(`.only in ${relative(process.cwd(), test.path)}`);
      else if (this.#config.testNamePattern !== suiteConfig.globalConfig.testNamePattern) {
        this.#execution.filters.push("a test name pattern");
      }
    }
    const assertionResults = selected.map(({ failureDetails, ...testCase }) => testCase);
    this.#allureResults.addFile(test.context.config, test.path, assertionResults);
    this.#files.push({
      name: test.path,
      projectName: suiteConfig.configs.length > 1 ? result.displayName?.name : undefined,
      status: testExecError || numFailingTests ? "failed" : "passed",
      message: result.failureMessage ?? testExecError?.message,
      endTime: result.perfStats.end || undefined,
      assertionResults,
    });
    if (!hasUserRequestedLocations) for (const testCase of result.testResults) testCase.location = null;
  }

  /** @param {Set<import("@jest/reporters").TestContext>} contexts @param {AggregatedResult} results */
  async onRunComplete(contexts, results) {
    const execution = this.#execution;
    const reportedFiles = new Set(this.#files.map((file) => file.name));
    const stoppedEarly = this.#files.length < results.numTotalTestSuites;
    const { shard } = this.#config;
    const selectedFiles = shard || stoppedEarly ? await listFiles(process.argv.slice(2)) : [...reportedFiles];
    if (stoppedEarly) execution.incompleteFiles = selectedFiles?.filter((file) => !reportedFiles.has(file)) ?? [];
    if (stoppedEarly && !execution.incompleteFiles.length) {
      execution.errors.push({ title: "The run stopped early", message: "Jest did not run all selected test files." });
    }
    if (this.#suiteFiles) compareSelection(execution, "test files", await this.#suiteFiles, selectedFiles ?? []);
    if (isIncremental(suiteConfig.globalConfig)) execution.filters.push("only changed or failed files");
    // A listing has each file once, however many projects run it.
    if (["selectProjects", "ignoreProjects"].some((name) => String(cliOptions[name]) !== String(suiteOptions[name]))) {
      execution.filters.push("a project filter");
    }
    if (shard) addShard(execution, shard.shardIndex, shard.shardCount);

    // With no failed test, the exit code alone shows an unmet threshold.
    const checksThreshold = results.numFailedTests && !stoppedEarly;
    if (this.#coverageReporter && (checksThreshold || request?.coverageFile)) {
      const coveredResults = { ...results };
      await this.#coverageReporter.onRunComplete(contexts, coveredResults);
      if (request?.coverageFile) writeFileSync(request.coverageFile, JSON.stringify(coveredResults.coverageMap ?? {}));
      if (checksThreshold && this.#coverageReporter.getLastError()) {
        const message = "Jest's coverageThreshold is not met. Its output names the files and the percentages.";
        execution.errors.push({ title: "Coverage is below its threshold", message });
      }
    }
    if (results.runExecError)
      execution.errors.push({ title: "Jest itself failed", message: results.runExecError.message });
    const { configPath } = await readInitialOptions(cliOptions.config, { skipMultipleConfigError: true });
    const setupFiles = suiteConfig.configs.flatMap((config) => [...config.setupFiles, ...config.setupFilesAfterEnv]);
    execution.configFiles = [...(configPath ? [configPath] : []), ...setupFiles];
    const { startTime, wasInterrupted } = results;
    this.#allureResults.attachToTests(startTime);
    writeResults({ testResults: this.#files, startTime, wasInterrupted }, execution);
  }
}
