// P5: what a tool finds inside an isolate, and what it does not.

import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { ROOT, scratch } from "../../support/system.ts";
import { BUILT_IN_TOOLS } from "../../support/tools.ts";
import { CRYPTO_PROBES, HELPERS, HTTP_PROBES } from "./web-probes.ts";

const LIBRARY_TOOLS = {
  zod: `import { z } from "zod";
    const shape = z.object({ site: z.url(), n: z.coerce.number() });
    export const execute = (): unknown => [shape.parse({ site: "https://example.com", n: "3" }), shape.safeParse({ site: "no", n: 1 }).success];`,
  yaml: `import { parse, stringify } from "yaml";
    export const execute = (): unknown => [parse("a: [1, é]"), stringify({ b: true }), [...parse("!!binary aGk=")]];`,
  marked: `import { marked } from "marked";
    export const execute = async (): Promise<string> => marked.parse("# Hi *there*");`,
  papaparse: `import Papa from "papaparse";
    export const execute = (): unknown => Papa.parse('a;b\\n1;"x;y"', { header: true, dynamicTyping: true }).data;`,
};

test("TypeScript tools that import npm libraries run", async () => {
  const daemon = await startDaemon();
  symlinkSync(join(ROOT, "node_modules"), join(daemon.toolsDir, "node_modules"));
  for (const [name, code] of Object.entries(LIBRARY_TOOLS)) daemon.writeTool(name, { code });
  await expect
    .poll(async () => (await daemon.call("status")).tools)
    .toEqual({ loaded: BUILT_IN_TOOLS + 4, broken: 0 });
  const agent = await daemon.agent();
  const jobs = await Promise.all(Object.keys(LIBRARY_TOOLS).map((name) => agent.submit(name)));
  expect(jobs.map(({ output, error }) => output ?? error)).toEqual([
    [{ site: "https://example.com", n: 3 }, false],
    [{ a: [1, "é"] }, "b: true\n", [104, 105]],
    "<h1>Hi <em>there</em></h1>\n",
    [{ a: 1, b: "x;y" }],
  ]);
});

/** Bodies of async functions. Each runs in an isolate and in Node, and must give the same. */
const PROBES = [
  `return [...new TextEncoder().encode("aé€😀\\ud800")]`,
  `const into = new Uint8Array(4); return [new TextEncoder().encodeInto("é€", into), [...into]]`,
  `return new TextDecoder().decode(new Uint8Array([0xef, 0xbb, 0xbf, 97, 0xff, 0xc3, 0xa9]).buffer)`,
  `return new TextDecoder("utf-8", { fatal: true }).decode(new Uint8Array([0xff]))`,
  `const d = new TextDecoder(); return [d.decode(new Uint8Array([0xe2, 0x82]), { stream: true }), d.decode(new Uint8Array([0xac]))]`,
  `return ["utf-16le", "latin1"].map((label) => new TextDecoder(label).decode(new Uint8Array([0xe9, 0])))`,
  `return new TextDecoder("nonsense")`,
  `const u = new URL("../a b?q=é#x", "https://me:pw@Bücher.example:443/x/y/"); return [u.href, u.origin, u.pathname, u.searchParams.get("q"), u]`,
  `const u = new URL("http://[::1]:80/"); u.searchParams.append("a", "1 +"); u.pathname = "é"; return [u.href, u.searchParams instanceof URLSearchParams]`,
  `return [URL.canParse("no"), URL.parse("no"), URL.parse("a:b").protocol]`,
  `return new URL("no")`,
  `const p = new URLSearchParams({ b: "2", a: "&" }); p.sort(); return [String(p), [...p], p.size]`,
  `const a = { m: new Map([[1, new Set([2])]]), d: new Date(5), r: /x/gi, t: new Uint8Array([1]), e: new RangeError("r"), n: 1n }; a.a = a;
   const b = structuredClone(a);
   return [b !== a, b.a === b, [...b.m.get(1)], +b.d, String(b.r), [...b.t], b.t.buffer !== a.t.buffer, b.e instanceof RangeError, b.e.message, String(b.n)]`,
  `return structuredClone(() => {})`,
  `const a = new ArrayBuffer(8); return [structuredClone(a, { transfer: [a] }).byteLength, a.byteLength]`,
  `return [btoa("aÿ\\0"), atob(" Yf8A\\n"), atob("YQ"), btoa(12)]`,
  `return btoa("€")`,
  `return atob("a")`,
  `const seen = []; setTimeout(() => seen.push("first")); setTimeout((x) => seen.push(x), 0, "second");
   clearTimeout(setTimeout(() => seen.push("cleared"))); queueMicrotask(() => seen.push("micro")); seen.push("now");
   await new Promise((resolve) => setTimeout(resolve, 5)); return seen`,
  `let n = 0; await new Promise((resolve) => { const id = setInterval(() => ++n === 3 && resolve(clearInterval(id)), 1); });
   await new Promise((resolve) => setTimeout(resolve, 10)); return n`,
  `setTimeout("code")`,
  `const c = new AbortController(); const seen = []; const removed = () => seen.push("removed");
   c.signal.addEventListener("abort", (e) => { seen.push(e.type, e.target === c.signal); c.signal.removeEventListener("abort", removed); });
   c.signal.addEventListener("abort", removed); c.abort(); c.abort("again");
   return [seen, c.signal.aborted, c.signal.reason.name, c.signal.reason.code, c.signal.reason instanceof Error]`,
  `const s = AbortSignal.any([AbortSignal.timeout(1)]); await new Promise((resolve) => { s.onabort = resolve; }); return [s.reason.name, s.reason.message]`,
  `AbortSignal.abort(new RangeError()).throwIfAborted()`,
  `return [AbortController.name, AbortSignal.abort().constructor.name]`,
  `return [/^[\\da-f]{8}-[\\da-f]{4}-4/.test(crypto.randomUUID()), crypto.randomUUID() === crypto.randomUUID()]`,
  `const all = new Uint32Array(66); const part = all.subarray(1, 65); return [crypto.getRandomValues(part) === part, all[0], all[65], new Set(part).size > 60]`,
  `crypto.getRandomValues(new Float64Array(1))`,
  `crypto.getRandomValues(new Uint8Array(65537))`,
  ...HTTP_PROBES,
  ...CRYPTO_PROBES,
];

test("each web basic gives what Node gives", async () => {
  const code = `${HELPERS} const probes = [${PROBES.map((body) => `async () => { ${body} }`)}];
    export const execute = ({ index }) => probes[index]().catch((error) => ({ threw: error.name }));`;
  const daemon = await startDaemon({ tools: { isolate: { code }, node: { code, runtime: "worker" } } });
  const agent = await daemon.agent({ profile: "full-auto" });
  for (const [index, body] of PROBES.entries()) {
    const [mine, nodes] = await Promise.all(["isolate", "node"].map((name) => agent.submit(name, { index })));
    expect.soft([mine.state, mine.output], body).toEqual(["succeeded", nodes.output]);
    // The longer probes catch the errors that they mean to show.
    if ([...HTTP_PROBES, ...CRYPTO_PROBES].includes(body))
      expect.soft(nodes.output, body).toBeInstanceOf(Array);
  }
});

test("an isolate has nothing of Node's, and ctx.fs without a grant is refused and recorded", async () => {
  const names = ["process", "require", "fetch", "Buffer", "WebSocket", "XMLHttpRequest", "module", "post"];
  const look = `export const execute = ({ names }, ctx) => names.filter((name) =>
    [Function, ctx.log.constructor, setTimeout.constructor].some((make) => make("return typeof " + name)() !== "undefined"));`;
  const read = `export const execute = (_, { fs }) => Promise.all(
    [fs.readText("a"), fs.readBytes("a").then((it) => it.length), fs.stat("a"), fs.list(), fs.search("secret")]
      .map((call) => call.catch((error) => error.code)));`;
  const daemon = await startDaemon({
    tools: {
      look: { code: look },
      bare: { code: read },
      granted: { code: read, grants: { workspace: "read" } },
    },
  });
  const agent = await daemon.agent({ workspace: scratch({ a: "secret" }) });
  expect((await agent.submit("look", { names: [...names, "URL"] })).output).toEqual(["URL"]);
  expect((await agent.submit("granted")).output.slice(0, 2)).toEqual(["secret", 6]);

  const job = await agent.submit("bare");
  expect(job.output).toEqual(Array(5).fill("not_granted"));
  await until(async () => (await daemon.events({ type: "ctx.denied" })).length === 5);
  for (const event of await daemon.events({ type: "ctx.denied" }))
    expect(event).toMatchObject({ job: job.id, guard_name: "grants.workspace", result: "denied" });
});
