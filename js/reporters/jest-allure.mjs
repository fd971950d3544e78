// Adds to each Jest test the result that allure-jest wrote for it. Its environment tells reporters nothing.
import { globSync, readFileSync, statSync } from "node:fs";
import { relative, resolve, sep } from "node:path";

/** @typedef {{title: string, ancestorTitles: string[], allureResult?: object}} TestCase */

const TITLE_METADATA = /(?:^|\s)@?allure\.\S+/g;

/** @param {string[]} names */
const normalizeName = (names) => names.join(" ").replace(TITLE_METADATA, "").replace(/\s+/g, " ").trim();

/** Replace each attachment's `source` with its content, since the user may clear the directory. */
function embedAttachments(/** @type {any} */ step, /** @type {string} */ directory) {
  for (const attachment of step.attachments ?? []) {
    const file = resolve(directory, attachment.source);
    if (statSync(file, { throwIfNoEntry: false })) attachment.body = readFileSync(file, "base64");
  }
  for (const child of step.steps ?? []) embedAttachments(child, directory);
}

/** Return the files of a kind in `directory` that were written after `startTime`, oldest first. */
function readFiles(/** @type {string} */ kind, /** @type {string} */ directory, /** @type {number} */ startTime) {
  return globSync(`*-${kind}.json`, { cwd: directory })
    .map((name) => resolve(directory, name))
    .filter((file) => statSync(file).mtimeMs >= startTime)
    .flatMap((file) => {
      try {
        return [JSON.parse(readFileSync(file, "utf8"))];
      } catch {
        return []; // Another run is still writing it.
      }
    })
    .sort((left, right) => left.start - right.start);
}

/** Add the steps and attachments of the hooks in `containers` to `result`. */
function addHooks(/** @type {any} */ result, /** @type {any[]} */ containers) {
  const [befores, afters] = ["befores", "afters"].map((key) => containers.flatMap((container) => container[key] ?? []));
  const parts = [...befores.sort((left, right) => left.start - right.start), result, ...afters];
  for (const key of ["steps", "attachments"]) result[key] = parts.flatMap((part) => part[key] ?? []);
}

export class AllureResults {
  /** @type {Map<string, Map<string, (TestCase & {invocations?: number})[]>>} By results directory, then by name. */
  #tests = new Map();

  /** @param {import("@jest/reporters").Config.ProjectConfig} config @param {string} path @param {TestCase[]} tests */
  addFile(config, path, tests) {
    const directory = resolve(String(config.testEnvironmentOptions.resultsDir ?? "allure-results"));
    const file = relative(config.rootDir, path).replaceAll(sep, "/");
    const testsByName = this.#tests.get(directory) ?? new Map();
    this.#tests.set(directory, testsByName);
    for (const test of tests) {
      const name = `${file}#${normalizeName([...test.ancestorTitles, test.title])}`;
      const namesakes = testsByName.get(name) ?? [];
      namesakes.push(test);
      testsByName.set(name, namesakes);
    }
  }

  /** @param {number} startTime */
  attachToTests(startTime) {
    for (const [directory, testsByName] of this.#tests) {
      /** @type {Map<object, object[]>} */
      const attempts = new Map();
      const memberships = readFiles("container", directory, startTime).flatMap((container) =>
        (container.children ?? []).map((/** @type {string} */ uuid) => ({ uuid, container })),
      );
      const membershipsByTest = Map.groupBy(memberships, ({ uuid }) => uuid);
      for (const result of readFiles("result", directory, startTime)) {
        // The full name starts with the package's name, if it has one.
        const name = normalizeName([result.fullName ?? ""]).replace(/^[^:#]*:/, "");
        const test = testsByName.get(name)?.find((item) => (attempts.get(item)?.length ?? 0) < (item.invocations || 1));
        if (!test) continue;
        const earlierAttempts = attempts.get(test) ?? [];
        attempts.set(test, [...earlierAttempts, result]);
        addHooks(result, membershipsByTest.get(result.uuid)?.map(({ container }) => container) ?? []);
        embedAttachments(result, directory);
        test.allureResult = {
          ...result,
          earlierAttempts,
          name: result.name === normalizeName([test.title]) ? undefined : result.name,
        };
      }
    }
  }
}
