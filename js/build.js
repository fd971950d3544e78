// Bundles the two entry points into the default theme. With --check, fails if the committed bundles are out of date.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

for (const [entry, name] of [
  ["report.js", "island.js"],
  ["site.js", "site.js"],
]) {
  const entryPoints = [fileURLToPath(new URL(entry, import.meta.url))];
  const { text } = buildSync({ entryPoints, bundle: true, minify: true, target: "es2022", write: false })
    .outputFiles[0];
  const bundle = new URL(`../themes/default/${name}`, import.meta.url);
  if (!process.argv.includes("--check")) writeFileSync(bundle, text);
  else if (readFileSync(bundle, "utf8") !== text) {
    console.error(`themes/default/${name} is out of date. Run: npm run build`);
    process.exitCode = 1;
  }
}
