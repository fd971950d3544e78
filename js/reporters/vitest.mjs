// The Vitest reporter of `sitegen run`. It writes the format of `jest --json`, without the deselected tests.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { relative } from "node:path";
import { pathToFileURL } from "node:url";
import {
  addShard,
  compareSelection,
  createExecution,
  createRunnerRequire,
  mayUseOnly,
  request,
  runCli,
  writeResults,
} from "./recording.cjs";

/** @typedef {import("vitest/node").Vitest} Vitest */
/** @typedef {import("vitest/node").TestCase} TestCase */
/** @typedef {import("vitest/node").TestModule} TestModule */
/** @typedef {import("vitest/node").TestSpecification} TestSpecification */
/** @typedef {import("vitest/node").ResolvedConfig} ResolvedConfig */
/** @typedef {import("vitest/node").SerializedError} SerializedError */

/** @type {typeof import("vitest/node")} */
const vitestApi = await import(pathToFileURL(createRunnerRequire().resolve("vitest/node")).href);

const suiteArguments = (request?.suiteArguments ?? []).filter((argument) => !/^(run|watch|dev)$/.test(argument));
const commandLine = vitestApi.parseCLI(["vitest", ...process.argv.slice(2)]);
const suiteCommandLine = vitestApi.parseCLI(["vitest", ...suiteArguments]);
/** This command's options that say which config to load, and how. */
const configOptions = Object.entries(commandLine.options).filter(
  ([name]) => ["config", "root", "mode", "configLoader"].includes(name) && !(name in suiteCommandLine.options),
);

/** Resolve the config as the suite's own command would, with none of this command's other arguments. */
async function resolveSuiteConfig() {
  const options = { ...suiteCommandLine.options, ...Object.fromEntries(configOptions), watch: false };
  /** @type {any} */
  const resolved = await vitestApi.resolveConfig(options, { logLevel: "silent" });
  // Before version 5, Vitest returns `{vitestConfig}`.
  return /** @type {ResolvedConfig} */ (resolved.test ?? resolved.vitestConfig);
}

/** Return the keys of the test files that the suite's own command selects, or null if they cannot be listed. */
async function listSuiteFiles() {
  const outputFile = `${request?.outputFile}.suite`;
  const options = [
    ...configOptions.map(([name, value]) => `--${name}=${value}`),
    "--filesOnly",
    `--json=${outputFile}`,
  ];
  if ((await runCli(["list", ...suiteArguments, ...options])) === null) return null;
  /** @type {{projectName?: string, file: string}[]} */
  const files = JSON.parse(readFileSync(outputFile, "utf8"));
  return files.map(({ projectName = "", file }) => `${projectName}\0${file}`);
}

/** Instantiate the reporters of `config`, which the `--reporter` option for this one has replaced. */
async function createReporters(/** @type {Vitest} */ vitest, /** @type {ResolvedConfig} */ config) {
  /** @type {Record<string, any>} */
  const builtIn = vitestApi.ReportersMap ?? createRunnerRequire()("vitest/reporters").ReportersMap;
  return Promise.all(
    config.reporters.map(async (reporter) => {
      if (!Array.isArray(reporter)) return reporter;
      const [name, options] = reporter;
      const path = name === "html" ? "@vitest/ui/reporter" : name;
      return new (builtIn[name] ?? /** @type {any} */ (await vitest.import(path)).default)(options);
    }),
  );
}

/** Make `target` forward each `on…` event to `reporters`, before it handles the event itself. */
function forwardEvents(/** @type {any} */ target, /** @type {any[]} */ reporters) {
  const names = new Set();
  for (const reporter of reporters) {
    for (let object = reporter; object; object = Object.getPrototypeOf(object)) {
      for (const name of Object.getOwnPropertyNames(object)) if (/^on[A-Z]/.test(name)) names.add(name);
    }
  }
  names.delete("onInit");
  for (const name of names) {
    const handler = target[name]?.bind(target);
    target[name] = (/** @type {unknown[]} */ ...values) =>
      Promise.all([...reporters.map((reporter) => reporter[name]?.(...values)), handler?.(...values)]);
  }
}

/** @param {SerializedError} error @returns {string} */
function formatError(error) {
  const frames = (error.stacks ?? []).map(
    ({ method, file, line, column }) => `    at ${method || "<anonymous>"} (${file}:${line}:${column})`,
  );
  const heading = `${error.name ?? "Error"}: ${error.message}${error.diff ? `\n\n${error.diff}\n` : ""}`;
  const cause = error.cause?.message ? [`Caused by: ${formatError(error.cause)}`] : [];
  return [heading, ...(frames.length ? frames : (error.stack?.match(/^ +at .*/gm) ?? [])), ...cause].join("\n");
}

/** Turn coverage on if its provider is installed. The user's reports and thresholds apply only if they asked for it. */
async function enableCoverage(/** @type {Vitest} */ vitest, /** @type {string} */ coverageFile) {
  const { coverage, root } = vitest.config;
  if (coverage.enabled || !vitest.createCoverageProvider) return; // Vitest 3 lacks the method.
  try {
    createRequire(`${root}/`).resolve(`@vitest/coverage-${coverage.provider}`);
  } catch {
    return;
  }
  const options = { enabled: true, reporter: [], thresholds: undefined, reportsDirectory: `${coverageFile}.reports` };
  for (const { config } of [vitest, ...vitest.projects]) Object.assign(config.coverage, options);
  await vitest.createCoverageProvider();
}

const getKey = (/** @type {TestSpecification} */ { project, moduleId }) => `${project.name}\0${moduleId}`;

export default class SitegenReporter {
  /** @type {Vitest} */
  #vitest = /** @type {any} */ (undefined);
  /** @type {ResolvedConfig} */
  #suiteConfig = /** @type {any} */ (undefined);
  #suiteFiles = request?.hasOtherArguments ? listSuiteFiles() : undefined;
  /** @type {readonly TestSpecification[]} */
  #specifications = [];
  /** @type {Map<string, {stdout: string, stderr: string}>} */
  #output = new Map();
  #projectsWithoutLocations = new Set();
  #locations = new Map();
  #startTime = Date.now();
  #execution = createExecution();

  /** @param {Vitest} vitest */
  async onInit(vitest) {
    this.#vitest = vitest;
    for (const project of vitest.projects) {
      if (!project.config.includeTaskLocation) this.#projectsWithoutLocations.add(project);
      project.config.includeTaskLocation = true;
    }
    if (request?.coverageFile) await enableCoverage(vitest, request.coverageFile);
    this.#suiteConfig = await resolveSuiteConfig();
    if (!process.argv.some((argument) => /^--reporters?(=|$)/.test(argument) && !argument.endsWith("vitest.mjs"))) {
      const reporters = await createReporters(vitest, this.#suiteConfig);
      forwardEvents(this, reporters);
      await Promise.all(reporters.map((reporter) => reporter.onInit?.(vitest)));
    }
  }

  /** @param {unknown} coverageMap */
  onCoverage(coverageMap) {
    if (request?.coverageFile) writeFileSync(request.coverageFile, JSON.stringify(coverageMap));
  }

  /** @param {readonly TestSpecification[]} specifications */
  onTestRunStart(specifications) {
    this.#specifications = specifications;
  }

  /** Hide the locations that only this reporter asked for, since the built-in reporters would print them. */
  onTestModuleCollected(/** @type {TestModule} */ module) {
    if (!this.#projectsWithoutLocations.has(module.project)) return;
    for (const entity of [...module.children.allSuites(), ...module.children.allTests()]) {
      this.#locations.set(entity.id, entity.location);
      Object.assign(entity, { location: undefined });
      delete vitestApi.experimental_getRunnerTask?.(entity).location;
    }
  }

  /** @param {import("vitest").UserConsoleLog} log */
  onUserConsoleLog({ taskId = "", type, content }) {
    const output = this.#output.get(taskId) ?? { stdout: "", stderr: "" };
    output[type] += content;
    this.#output.set(taskId, output);
  }

  /** @param {readonly TestModule[]} modules @param {readonly SerializedError[]} errors @param {string} reason */
  async onTestRunEnd(modules, errors, reason) {
    const [vitest, execution] = [this.#vitest, this.#execution];
    const testResults = modules.map((module) => this.#describeModule(module, reason === "interrupted"));
    await this.#compareWithSuite();
    const reportedFiles = new Set(modules.map(({ project, moduleId }) => `${project.name}\0${moduleId}`));
    if (!vitest.config.shard || reason === "interrupted") {
      const unreported = this.#specifications.filter((specification) => !reportedFiles.has(getKey(specification)));
      execution.incompleteFiles.push(...unreported.map((specification) => specification.moduleId));
    }
    if (!vitest.config.dangerouslyIgnoreUnhandledErrors) {
      execution.errors.push(...errors.map((error) => ({ title: "An unhandled error", message: formatError(error) })));
    }
    execution.configFiles = [vitest, ...vitest.projects]
      .flatMap(({ vite, config }) => [vite.config.configFile, ...config.setupFiles])
      .filter((file) => file !== undefined);
    writeResults({ testResults, startTime: this.#startTime }, execution);
  }

  async #compareWithSuite() {
    const [vitest, execution] = [this.#vitest, this.#execution];
    const { config } = vitest;
    const suiteFiles = await (this.#suiteFiles ??
      (await vitest.globTestSpecifications(suiteCommandLine.filter)).map(getKey));
    const selected = config.shard
      ? await vitest.getRelevantTestSpecifications(commandLine.filter)
      : this.#specifications;
    compareSelection(execution, "test files", suiteFiles, selected.map(getKey));
    if (config.shard) addShard(execution, config.shard.index, config.shard.count);
  }

  /** Return why Vitest may have deselected `test`, which it reports as skipped. Empty if the test was selected. */
  #findFilter(/** @type {TestCase} */ test) {
    const [{ config }, suiteConfig, { module }] = [this.#vitest, this.#suiteConfig, test];
    /** @type {any} */
    const task = vitestApi.experimental_getRunnerTask?.(module) ?? {};
    if (task.containsOnly ?? mayUseOnly(module.moduleId)) return `.only in ${relative(process.cwd(), module.moduleId)}`;
    const pattern = config.testNamePattern;
    const isMatch = [test.fullName, test.fullName.replaceAll(" > ", " ")].some((name) => name.match(pattern ?? ""));
    if (!isMatch && String(pattern) !== String(suiteConfig.testNamePattern)) return "a test name pattern";
    if (String(config.tagsFilter ?? "") !== String(suiteConfig.tagsFilter ?? "")) return "a tag filter";
    const own = this.#specifications.find(
      ({ project, moduleId }) => project === test.project && moduleId === module.moduleId,
    );
    const selections = Object.entries(own ?? {}).filter(([key, value]) => /^test[A-Z]/.test(key) && value);
    return selections.length ? "a selection of tests" : "";
  }

  /** @param {TestModule} module @param {boolean} isInterrupted */
  #describeModule(module, isInterrupted) {
    const assertionResults = [];
    for (const test of module.children.allTests()) {
      const { state } = test.result();
      const isSkippedStatically = ["skip", "todo"].includes(test.options.mode) && !test.diagnostic();
      const filter = isSkippedStatically ? this.#findFilter(test) : "";
      const wasCancelled = state === "skipped" && !isSkippedStatically && isInterrupted;
      if (filter) this.#execution.filters.push(filter);
      else if (state === "pending" || wasCancelled) this.#execution.incompleteFiles.push(module.moduleId);
      else assertionResults.push(this.#describeTest(test));
    }
    if (["pending", "queued"].includes(module.state())) this.#execution.incompleteFiles.push(module.moduleId);
    const errors = [module, ...module.children.allSuites()].flatMap((suite) => suite.errors());
    return {
      name: module.moduleId,
      projectName: module.project.name || undefined,
      status: errors.length ? "failed" : "passed",
      fileError: errors.map(formatError).join("\n\n") || undefined,
      assertionResults,
    };
  }

  /** @param {TestCase} test */
  #describeTest(test) {
    const result = test.result();
    const ancestorTitles = [];
    for (let suite = test.parent; suite.type === "suite"; suite = suite.parent) ancestorTitles.unshift(suite.name);
    const { duration, startTime, retryCount = 0 } = test.diagnostic() ?? {};
    const expectedFailure = result.state === "passed" && Boolean(test.options.fails);
    return {
      ...{
        title: test.name,
        ancestorTitles,
        location: test.location ?? this.#locations.get(test.id),
        duration,
        startAt: startTime,
        invocations: retryCount + 1,
      },
      status: test.options.mode === "todo" ? "todo" : result.state,
      failureMessages: expectedFailure ? [] : result.errors?.map(formatError),
      ...{ tags: test.tags, meta: test.meta(), annotations: test.annotations?.().map(describeAnnotation) },
      ...{ expectedFailure, skipReason: result.state === "skipped" ? result.note : undefined },
      ...this.#output.get(test.id),
    };
  }
}

/** @param {import("vitest").TestAnnotation} annotation */
function describeAnnotation({ type, message, attachment }) {
  const { body, bodyEncoding, contentType, path } = attachment ?? {};
  const isBase64 = typeof body === "string" && bodyEncoding !== "utf-8";
  return { type, message, contentType, path, body: body && (isBase64 ? body : Buffer.from(body).toString("base64")) };
}
