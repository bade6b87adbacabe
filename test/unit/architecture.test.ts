// The shape of the code: which folder may import which, and what the promises rest on.
import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Permit } from "../../sandbox/contract/permit.ts";
import { Sandbox } from "../../sandbox/hosts/sandbox.ts";
import { ROOT } from "../support/system.ts";

/** For each folder, its parts from the lowest layer up. A part imports only from layers below its own. */
// biome-ignore format: one folder to a line
const LAYERS = {
  runtime: "base < policy < protocol < config < store tools screens < gate < jobs sessions < plans < jails < broker commits mcp-logins < mcp-servers models reports < agents < wraps < upkeep < tool-runtime.ts < api < open.ts",
  "runtime/store": "engine < audit < tables < store.ts",
  sandbox: "base < contract net < files guest hosts < host-process process < mcp-client",
  "sandbox/files": "tree < disk < changes < apply merge projection < stage.ts",
  src: "version.ts home.ts tool.ts text launcher < client mcp notify traces < server setup web < daemon < cli",
};

/** Type imports count, and so do dynamic ones. */
const SOURCES = globSync("{src,runtime,sandbox,tools}/**/*.{ts,tsx,js}", { cwd: ROOT }).map((path) => {
  const text = readFileSync(join(ROOT, path), "utf8");
  const specifiers = [...text.matchAll(/(?:\bfrom |^import |\b(?:import|require)\()"([^"]+)"/gm)];
  const imports = specifiers.map(([, name]) => (name.startsWith(".") ? join(dirname(path), name) : name));
  return { path, text, imports };
});
const IMPORTS = SOURCES.flatMap(({ path, imports }) => imports.map((imported) => [path, imported]));

const pathsWhere = (holds) =>
  SOURCES.filter(holds)
    .map(({ path }) => path)
    .sort();
const importsOf = (folder) => IMPORTS.filter(([path]) => path.startsWith(folder)).map(([, name]) => name);
const topFolder = (path) => /^(src|runtime|sandbox|tools|test|bench|docs)\//.exec(path)?.[1];

/** All that the starting points lead to, along edges of the form `[from, to]`. */
function reachedFrom(starts, edges) {
  const next = Map.groupBy(edges, ([from]) => from);
  const reached = new Set(starts.flatMap((start) => next.get(start) ?? []).map(([, to]) => to));
  for (const node of reached) for (const [, to] of next.get(node) ?? []) reached.add(to);
  return reached;
}

test("imports run one way: src, runtime, sandbox", () => {
  const reachOf = (folder) => [...new Set(importsOf(folder).map(topFolder).filter(Boolean))].sort();
  expect(reachOf("src/")).toEqual(["runtime", "sandbox", "src"]);
  expect(reachOf("runtime/")).toEqual(["runtime", "sandbox"]);
  expect(reachOf("sandbox/")).toEqual(["sandbox"]);
});

test.each(Object.entries(LAYERS))(
  "inside %s, imports run from higher layers to lower ones",
  (folder, order) => {
    const layers = order.split(" < ").map((layer) => layer.split(" "));
    const partOf = (path) => path.startsWith(`${folder}/`) && path.slice(folder.length + 1).split("/")[0];
    const layerOf = (path) => layers.findIndex((layer) => layer.includes(partOf(path)));
    expect(new Set(SOURCES.map(({ path }) => partOf(path)).filter(Boolean))).toEqual(new Set(layers.flat()));
    const between = IMPORTS.filter(([from, to]) => partOf(from) && partOf(to) && partOf(from) !== partOf(to));
    expect(between.filter(([from, to]) => layerOf(from) <= layerOf(to))).toEqual([]);
  },
);

test("no file or folder lies on a circle of imports", () => {
  // An import is an edge between the two files or folders at which its ends' paths part.
  const edges = IMPORTS.filter(([, to]) => topFolder(to)).map((ends) => {
    const [from, to] = ends.map((path) => path.split("/"));
    const depth = from.findIndex((name, index) => name !== to[index]) + 1;
    return [from, to].map((names) => names.slice(0, depth).join("/"));
  });
  const nodes = [...new Set(edges.flat())];
  expect(nodes.length).toBeGreaterThan(300);
  expect(nodes.filter((node) => reachedFrom([node], edges).has(node))).toEqual([]);
});

test("at most eight source files lie loose in the three top folders", () => {
  expect(pathsWhere(({ path }) => /^(src|runtime|sandbox)\/[^/]+$/.test(path)).length).toBeLessThanOrEqual(8);
});

test("only the handlers of methods, and the wiring, know all the services", () => {
  const knowers = pathsWhere(({ imports }) => imports.includes("runtime/api/services.ts"));
  expect(knowers.filter((path) => !path.startsWith("runtime/api/"))).toEqual(["runtime/open.ts"]);
  expect(pathsWhere(({ imports }) => imports.includes("runtime/open.ts"))).toEqual(["src/daemon/daemon.ts"]);
});

test("tools import nothing of the product but its public tool types", () => {
  const ofProduct = importsOf("tools/").filter((name) => name.startsWith("toolward") || topFolder(name));
  expect(new Set(ofProduct.filter((name) => topFolder(name) !== "tools"))).toEqual(
    new Set(["toolward/tool"]),
  );
});

test("SQL is only in the store", () => {
  const sql = /better-sqlite3|\.(prepare[<(][`"[<u]|pragma\()|\b(SELECT .* FROM|INSERT INTO|DELETE FROM)\b/;
  const folders = pathsWhere(({ text }) => sql.test(text)).map((path) => path.split("/", 2).join("/"));
  expect(new Set(folders)).toEqual(new Set(["runtime/store"]));
});

test("the policy is pure, with all that it imports: no store, system, clock, thread or chance", () => {
  const own = pathsWhere(({ path }) => path.startsWith("runtime/policy/"));
  const reached = reachedFrom(own, IMPORTS).union(new Set(own));
  const packages = [...reached].filter((name) => !topFolder(name));
  expect(packages.sort()).toEqual([
    "@marcbachmann/cel-js",
    "fastest-levenshtein",
    "ipaddr.js",
    "picomatch",
    "zod",
  ]);
  expect([...reached].filter((name) => /^runtime\/(?!policy|base)/.test(name))).toEqual([]);
  const impure =
    /\b(Date|performance|process|globalThis)\.\w|new Date\b|\bset(Timeout|Interval|Immediate)\(|Math\.random/;
  expect(pathsWhere(({ path, text }) => reached.has(path) && impure.test(text))).toEqual([]);
});

test("only ToolRuntime sends a job to the gate, issues a permit, and hands one to an executor", () => {
  const gate = ["runtime/tool-runtime.ts"];
  expect(pathsWhere(({ text }) => text.includes("_enforceCapabilities("))).toEqual(gate);
  expect(pathsWhere(({ text }) => /import \{[^}]*(?<!type )\bPermit\b/.test(text))).toEqual(gate);
  expect(pathsWhere(({ text }) => text.includes("Permit.issue"))).toEqual(gate);
  expect(pathsWhere(({ text }) => /\bexecutors[[.]/.test(text.replace(/\/[/*].*/g, "")))).toEqual(gate);
  expect(pathsWhere(({ imports }) => imports.includes("sandbox/hosts/sandbox.ts"))).toEqual([
    "runtime/open.ts",
  ]);
  const engines = pathsWhere(({ imports }) => imports.includes("isolated-vm") || imports.includes("piscina"));
  // The threads that copy and merge files run no tool's code.
  const outside = engines.filter((path) => dirname(path) !== "sandbox/host-process");
  expect(outside).toEqual(["sandbox/files/disk/task-runner.ts", "sandbox/files/merge/lines-thread.ts"]);
});

test("bubblewrap is known only to its own folder, and to what finds and opens it", () => {
  const importers = IMPORTS.filter(([, to]) => to.startsWith("sandbox/process/bubblewrap/")).map(
    ([from]) => from,
  );
  expect(importers.filter((path) => !path.startsWith("sandbox/process/bubblewrap/"))).toEqual([
    "runtime/config/machine.ts",
  ]);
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
