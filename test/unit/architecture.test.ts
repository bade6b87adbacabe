// The shape of the code, where a promise rests on it.
import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Permit } from "../../sandbox/contract/permit.ts";
import { Sandbox } from "../../sandbox/hosts/sandbox.ts";
import { ROOT } from "../support/system.ts";

const SOURCES = globSync("{src,runtime,sandbox,tools}/**/*.{ts,js}", { cwd: ROOT }).map((path) => {
  const text = readFileSync(join(ROOT, path), "utf8");
  const specifiers = [...text.matchAll(/(?:\bfrom |^import |\b(?:import|require)\()"([^"]+)"/gm)];
  const imports = specifiers.map(([, name]) => (name.startsWith(".") ? join(dirname(path), name) : name));
  return { path, text, imports };
});

const pathsWhere = (holds) =>
  SOURCES.filter(holds)
    .map(({ path }) => path)
    .sort();
const importsOf = (folder) =>
  SOURCES.filter(({ path }) => path.startsWith(folder)).flatMap(({ imports }) => imports);
const topFolder = (path) => /^(src|runtime|sandbox|tools|test|bench|docs)\//.exec(path)?.[1];

test("imports run one way: src, runtime, sandbox", () => {
  const reachOf = (folder) => [...new Set(importsOf(folder).map(topFolder).filter(Boolean))].sort();
  expect(reachOf("src/")).toEqual(["runtime", "sandbox", "src"]);
  expect(reachOf("runtime/")).toEqual(["runtime", "sandbox"]);
  expect(reachOf("sandbox/")).toEqual(["sandbox"]);
});

test("tools import nothing of the product but its public tool types", () => {
  const ofProduct = importsOf("tools/").filter((name) => name.startsWith("toolward") || topFolder(name));
  expect(new Set(ofProduct.filter((name) => topFolder(name) !== "tools"))).toEqual(
    new Set(["toolward/tool"]),
  );
});

test("SQL is only in the store, and the policy reaches neither the store nor the system", () => {
  const sql = /better-sqlite3|\.(prepare|pragma)[<(]|\b(SELECT .* FROM|INSERT INTO|DELETE FROM)\b/;
  const folders = pathsWhere(({ text }) => sql.test(text)).map((path) => dirname(path));
  expect(new Set(folders.map((folder) => folder.split("/", 2).join("/")))).toEqual(
    new Set(["runtime/store"]),
  );
  const impure = /^(runtime\/(store\/|open)|node:(fs|net|http|child_process))/;
  expect(importsOf("runtime/policy/").filter((name) => impure.test(name))).toEqual([]);
});

test("only the gate issues a permit, and only it holds the door to the executors", () => {
  const gate = ["runtime/tool-runtime.ts"];
  expect(pathsWhere(({ text }) => /import \{[^}]*(?<!type )\bPermit\b/.test(text))).toEqual(gate);
  expect(pathsWhere(({ text }) => text.includes("Permit.issue"))).toEqual(gate);
  expect(pathsWhere(({ imports }) => imports.includes("sandbox/hosts/sandbox.ts"))).toEqual(gate);
  const engines = pathsWhere(({ imports }) => imports.includes("isolated-vm") || imports.includes("piscina"));
  expect(new Set(engines.map((path) => dirname(path)))).toEqual(new Set(["sandbox/host-process"]));
});

test("a permit works once", () => {
  const sandbox = new Sandbox({ max_hosts: 1, idle_activation_ms: 1000, observe: () => ({}) });
  onTestFinished(() => sandbox.close());
  const terms = { session: "ses", plan: "pln", job: "job", attempt: 1, tool: { name: "echo" } };
  const permit = Permit.issue(terms);
  expect(permit.redeem()).toEqual(terms);
  expect(() => permit.redeem()).toThrow("has been used");
  expect(() => sandbox.activate(permit)).toThrow("has been used");
});
