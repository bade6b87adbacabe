// What an installed package must do, in order. Each throws, or returns a figure for the table.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { transform } from "esbuild";
import { ROOT, run } from "./install.ts";

const SHIPPED = [
  "CHANGELOG.md",
  "LICENSE",
  "README.md",
  "dist",
  "docs",
  "package.json",
  "runtime",
  "sandbox",
  "src",
  "tools",
];

async function outputOf({ toolward }, tool, input) {
  const job = JSON.parse(
    await toolward("run", tool, "--profile", "full-auto", "--json", "--input", JSON.stringify(input)),
  );
  assert.equal(job.state, "succeeded");
  return job.output;
}

function originOf({ options }) {
  const { url } = JSON.parse(readFileSync(join(options.env.TOOLWARD_HOME, "daemon.json"), "utf8"));
  return `http://${new URL(url).host}`;
}

async function callOverMcp(transport) {
  const client = new Client({ name: "check", version: "1" });
  try {
    await client.connect(transport);
    const { content } = await client.callTool({ name: "words", arguments: { text: "a b c d" } });
    assert.deepEqual(content, [{ type: "text", text: "4" }]);
  } finally {
    await client.close();
  }
}

export const USES = {
  files({ packages }) {
    const folder = join(packages, "toolward");
    assert.deepEqual(
      readdirSync(folder)
        .filter((name) => name !== "node_modules")
        .sort(),
      SHIPPED,
    );
    assert.ok(!existsSync(join(folder, "src/cli")), "it would pass for a checkout");
    assert.match(readFileSync(join(folder, "dist/LICENSES.txt"), "utf8"), /^ws \d.*\(MIT\)\n\nCopyright/m);
  },

  async "built-in"(site) {
    await site.toolward("start", "--port", "0", "--tools", "tools");
    assert.match(JSON.stringify(await outputOf(site, "fs.read", { path: "agent.ts" })), /toolward\/client/);
    assert.equal((await outputOf(site, "shell.exec", { command: "mkdir made && echo ran" })).stdout, "ran\n");
  },

  /** A detached program has a terminal, which takes the relay and its native library. */
  async wrap({ toolward }) {
    const plan = await toolward("wrap", "--detach", "--", "sh", "-c", "tty > terminal.txt");
    await toolward("attach", plan);
    assert.match(await toolward("plan", "diff", plan), /\+\/dev\/pts\//);
  },

  async isolate(site) {
    assert.equal(await outputOf(site, "words", { text: "one two three" }), 3);
  },

  /** Returns the version of the Node that really ran the tool. */
  async worker(site) {
    const version = await outputOf(site, "host", {});
    if (site.node.isOlder) assert.ok(Number.parseInt(version.slice(1), 10) >= 24);
    else assert.equal(version, `v${site.node.version}`);
    return version;
  },

  async page(site) {
    const html = await (await fetch(originOf(site))).text();
    const assets = [...html.matchAll(/(?:href|src)="(.*?)"/g)].map(([, path]) => path);
    assert.ok(assets.includes("/page.js"));
    for (const path of assets) {
      const response = await fetch(originOf(site) + path);
      assert.ok(response.ok && (await response.text()).length > 0, path);
    }
  },

  async mcp(site) {
    await callOverMcp(new StdioClientTransport({ command: site.command, args: ["mcp"], ...site.options }));
    const { token } = JSON.parse(await site.toolward("session", "create", "--json"));
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    await callOverMcp(new StreamableHTTPClientTransport(new URL("/mcp", originOf(site)), { requestInit }));
  },

  async imports({ project, options }) {
    const { code } = await transform(readFileSync(join(project, "agent.ts")), { loader: "ts" });
    writeFileSync(join(project, "agent.js"), `import "toolward/tool";\n${code}`);
    assert.equal(await run("node", ["agent.js"], options), "2 invalid_params");
  },

  /** Type-checks a consumer twice: with Node's types and no DOM, and the other way round. */
  async types({ project, options }) {
    const strict = {
      strict: true,
      exactOptionalPropertyTypes: true,
      skipLibCheck: false,
      noEmit: true,
      target: "es2022",
    };
    const typeRoots = [join(ROOT, "node_modules/@types")];
    for (const [more, include] of [
      [{ module: "nodenext", lib: ["es2022"], types: ["node"], typeRoots }, ["agent.ts", "tools"]],
      [{ module: "preserve", types: [] }, ["agent.ts", "tools/words"]],
    ]) {
      writeFileSync(
        join(project, "tsconfig.json"),
        JSON.stringify({ compilerOptions: { ...strict, ...more }, include }),
      );
      await run(join(ROOT, "node_modules/.bin/tsc"), [], options);
    }
  },

  /** Root may write to a read-only folder, so this looks for changes. */
  async "read-only"({ toolward, packages, stamp }) {
    assert.equal(await toolward("stop"), "Stopped.");
    assert.equal(await run("find", [packages, "-newer", stamp]), "");
  },
};
