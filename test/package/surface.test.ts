// The package's public exports and its dependencies. A name listed here must be kept for good.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/system.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const manifest = JSON.parse(read("package.json"));

function exportsOf(path) {
  const source = read(path);
  expect(source).not.toMatch(/^export (type )?\*|^export default/m);
  return [...source.matchAll(/^export (?:(?:type )?\{([^}]*)\}|(?:async )?\w+ (\w+))/gm)]
    .flatMap(([, list, name]) => name ?? list.match(/\w+(?=\s*(,|$))/g))
    .sort()
    .join(" ");
}

test("the package has two modules, which export these names", async () => {
  expect(Object.keys(manifest.exports)).toEqual(["./client", "./tool", "./package.json"]);
  expect(exportsOf("src/client/index.ts")).toBe(
    "Approval AuditEvent Client ConnectOptions Job MethodName Params Plan Result Session ToolwardError connect",
  );
  expect(exportsOf("src/tool.ts")).toBe(
    "Context DeactivateContext ExecOptions ExecResult FetchInit FetchResponse FileEntry ListOptions Listing ProcessEnd ProcessInfo ProcessOutput Processes ReadOutputOptions SearchOptions SearchResult StartOptions Tool ToolDescription Tools",
  );
  expect(Object.keys(await import("toolward/client")).sort()).toEqual(["ToolwardError", "connect"]);
  expect(Object.keys(await import("toolward/tool"))).toEqual([]);
});

test("the product imports each of its dependencies", () => {
  const source = globSync("{src,runtime,sandbox}/**/*.ts", { cwd: ROOT }).map(read).join("\n");
  const isImported = (name) => source.includes(`from "${name}"`) || source.includes(`import("${name}")`);
  expect(Object.keys(manifest.dependencies).filter((name) => !isImported(name))).toEqual([]);
});
