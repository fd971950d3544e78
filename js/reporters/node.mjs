// The `node --test` reporter of `sitegen run`. It writes the format of `jest --json`, and prints nothing.
import { existsSync, globSync, readFileSync, realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import { inspect } from "node:util";
import { addShard, compareSelection, createExecution, mayUseOnly, request, writeResults } from "./recording.cjs";

// Node does not expose its resolved options. A test option that is not known to leave the selection alone is a filter.
const TEST_OPTION = /^--(?:experimental-)?test-([\w-]+)/;
const NOT_A_FILTER =
  /^(reporter|coverage|timeout|concurrency|isolation|force-exit|forbid-only|global-setup|random|update-snapshots|module-mocks)/;

// The files that `node --test` runs with no arguments, as its manual gives them.
const DEFAULT_PATTERN = "**/{test,test/**/*,test-*,*[._-]test}.{js,mjs,cjs,ts,mts,cts}";
const TEST_DECLARATION = /node:test|\b(test|it|describe|suite)(\.\w+)?\(\s*["'`]/;

const TEST_CALL = /(^|;) ?(await )?(test|it|describe|suite)(\.\w+)?\(/m;

const getRealPath = (/** @type {string} */ path) => (existsSync(path) ? realpathSync(path) : resolve(path));

/** Return the default test files, without the helpers and fixtures among them. */
const listDefaultFiles = () =>
  globSync(DEFAULT_PATTERN, { exclude: (path) => path.endsWith("node_modules") })
    .map(getRealPath)
    .filter((file) => TEST_DECLARATION.test(readFileSync(file, "utf8")));

const callsTest = (/** @type {string} */ file) => existsSync(file) && TEST_CALL.test(readFileSync(file, "utf8"));

const getNodeOptions = () =>
  [...(process.env.NODE_OPTIONS ?? "").split(/\s+/), ...process.execArgv].join(" ").replaceAll("_", "-");
const hasProcessPerFile = () => !/test-isolation[= ]none/.test(getNodeOptions());

/** @param {any} error @returns {string} */
function formatError(error) {
  const thrown = error.code === "ERR_TEST_FAILURE" ? (error.cause ?? error.message) : error;
  return typeof thrown === "string" ? thrown : inspect(thrown);
}

/** @param {import("./recording.cjs").Execution} execution @param {string[]} files */
function findFilters(execution, files) {
  const options = getNodeOptions();
  const names = options.split(" ").flatMap((option) => TEST_OPTION.exec(option)?.slice(0, 2).join(" ") ?? []);
  const suiteOptions = request?.suiteArguments.map((option) => option.split("=")[0]) ?? [];
  const countIn = (/** @type {string[]} */ list, /** @type {string} */ item) => list.filter((x) => x === item).length;
  for (const entry of names) {
    const [option, name] = entry.split(" ");
    const isInSuite = countIn(names, entry) <= countIn(suiteOptions, option);
    if (!NOT_A_FILTER.test(name) && name !== "shard" && !isInSuite) execution.filters.push(option);
  }
  // Tests that share the runner's process honour `.only` with no option.
  if (!hasProcessPerFile() || options.includes("test-only")) {
    execution.filters.push(...files.filter(mayUseOnly).map((file) => `.only in ${relative(process.cwd(), file)}`));
  }
  const shard = /--test-shard[= ](\d+)\/(\d+)/.exec(options);
  if (shard) addShard(execution, Number(shard[1]), Number(shard[2]));
}

const getTestKey = (/** @type {any} */ { file, nesting, name }) => JSON.stringify([file, nesting, name]);

/** Add the calls that node-observer.mjs recorded. @param {Map<string, any[]>} resultsByKey In order of execution. */
function addCalledFunctions(resultsByKey) {
  const directory = process.env.SITEGEN_CALLS_DIRECTORY;
  for (const name of directory ? globSync("calls-*.ndjson", { cwd: directory }) : []) {
    // The last item is empty, or a record that a crash cut short.
    for (const line of readFileSync(resolve(directory ?? "", name), "utf8")
      .split("\n")
      .slice(0, -1)) {
      const record = JSON.parse(line);
      const result = resultsByKey.get(getTestKey(record))?.shift();
      if (!result) continue;
      result.calledFunctions = {};
      for (const [path, lineRange] of record.functions.map((/** @type {string} */ key) => key.split("\0"))) {
        result.calledFunctions[path] = [...(result.calledFunctions[path] ?? []), lineRange];
      }
    }
  }
}

/** @param {AsyncIterable<{type: string, data: any}>} events */
export default async function* recordEvents(events) {
  const [execution, startTime] = [createExecution(), Date.now()];
  /** @type {Map<string, {name: string, assertionResults: object[], stderr: string, fileError?: string}>} */
  const files = new Map();
  /** @type {{name: string, hasChildren: boolean, file: string}[]} The started test at each nesting level. */
  const stack = [];
  /** @type {Set<string>} The files whose process reported to its end. */
  const finishedFiles = new Set();
  /** @type {Map<string, string>} */
  const realPaths = new Map();
  /** @type {Map<string, object[]>} */
  const resultsByKey = new Map();
  const getFile = (/** @type {string} */ path) => {
    const name = realPaths.get(path) ?? getRealPath(path);
    realPaths.set(path, name);
    const file = files.get(name) ?? { name, assertionResults: [], stderr: "" };
    files.set(name, file);
    return file;
  };

  for await (const { type, data } of events) {
    if (type === "test:stderr" && data.file) getFile(data.file).stderr += data.message;
    else if (type === "test:summary" && data.file) finishedFiles.add(getRealPath(data.file));
    else if (type === "test:interrupted") execution.errors.push({ title: "The run was interrupted", message: "" });
    else if (type === "test:diagnostic" && data.level === "error") {
      execution.errors.push({ title: "The run failed outside its tests", message: data.message });
    } else if (type === "test:start") {
      stack.length = Math.min(stack.length, data.nesting);
      for (const parent of stack) parent.hasChildren = true;
      stack.push({ name: data.name, hasChildren: false, file: data.entryFile ?? stack[0]?.file ?? data.file });
    } else if (type === "test:pass" || type === "test:fail") {
      const { name, nesting, details, line } = data;
      const { error } = details;
      const file = getFile(stack[nesting]?.file ?? data.file ?? name);
      const isFile = nesting === 0 && line === 1 && getRealPath(name) === file.name;
      const hasOwnError = error && error.failureType !== "subtestsFailed";
      if (isFile || details.type === "suite") {
        if (hasOwnError) file.fileError = (isFile && file.stderr.trim()) || formatError(error);
        if (!data.skip && !data.todo) continue;
      }
      if (stack[nesting]?.hasChildren && !hasOwnError) continue;
      const result = {
        ...{ title: name, ancestorTitles: stack.slice(0, nesting).map((parent) => parent.name), tags: data.tags },
        ...{ duration: details.duration_ms, location: data.file === file.name ? { line } : undefined },
        status: data.todo ? "todo" : data.skip ? "skipped" : error ? "failed" : "passed",
        failureMessages: error && !data.todo ? [formatError(error)] : [],
        ...{ expectedFailure: Boolean(data.expectFailure) && !error, invocations: (details.attempt ?? 0) + 1 },
        skipReason: typeof data.skip === "string" ? data.skip : undefined,
      };
      file.assertionResults.push(result);
      if (!data.skip) resultsByKey.getOrInsert(getTestKey(data), []).push(result);
    }
  }
  addCalledFunctions(resultsByKey);
  for (const file of hasProcessPerFile() ? files.values() : []) {
    if (!finishedFiles.has(file.name) && (file.assertionResults.length || callsTest(file.name))) {
      file.fileError ??= "The process exited before its tests had finished. Look for a call of process.exit().";
    }
  }
  const testResults = [...files.values()].map(({ stderr, ...file }) => ({
    ...file,
    status: file.fileError ? "failed" : "passed",
  }));
  const fileArguments = process.argv.slice(1);
  if (fileArguments.length && !request?.suiteArguments.includes(fileArguments[0])) {
    const selectedFiles = [...files.keys(), ...globSync(fileArguments).map(getRealPath)];
    compareSelection(execution, "test files", listDefaultFiles(), selectedFiles);
  }
  findFilters(execution, [...files.keys()]);
  writeResults({ testResults, startTime }, execution);
}
