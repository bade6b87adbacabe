// What examples.test.ts must be told about the pages. A page that is not named here runs as it stands.
import { startServer } from "../../support/http.ts";
import { ROOT } from "../../support/system.ts";

/** Lines of shell blocks that no test can run, and why. The rest of their blocks still runs. */
export const EXCUSED = [
  [
    /^(\w+=\w+ |\.ci\/as-user )*npm (test|start|run)\b/,
    "is this suite, is long, or runs until it is stopped; the script must exist",
  ],
  [/^npm install\b/, "needs a registry, or builds the checkout under the other tests"],
  [/^(\w+=\w+ )*(claude|codex|gemini) /, "is run by `npm run test:clients`"],
  [/^toolward wrap .*-- (claude|codex|gemini)\b/, "`npm run test:clients` wraps these"],
  [
    /^toolward mcp (add (files|db|tracker) |remove tracker)/,
    "needs that server; test/daemon/setup adds others",
  ],
  [/^(systemctl|loginctl) /, "needs systemd"],
];

/** Blocks, by the file that they name, that are another program's. */
export const FOREIGN_FILES = ["prometheus.yml"];

const IN_A_PLAN = `import { connect } from "toolward/client";
  using client = await connect({ token: process.env.TOOLWARD_TOKEN });
  const plan = await client.call("plan.create");`;

/**
 * By page, what its reader is taken to have:
 * - `before`: shell lines that come first;
 * - `stdin`: what is typed at a prompt;
 * - `program(snippet)`: the whole program around a snippet that is only a part of one;
 * - `rewriter()`: gives a function that turns each block's text into what is run.
 */
export const SETUPS = {
  "README.md": { before: `cp '${ROOT}/README.md' . && ln -s '${ROOT}/src' .` },
  "docs/reference/audit.md": {
    program: (snippet) => `import assert from "node:assert";
      import { execSync } from "node:child_process";
      import crypto from "node:crypto";
      const lines = execSync("toolward audit export", { encoding: "utf8" }).trimEnd().split("\\n");
      ${snippet}`,
  },
  "docs/guide/code-mode.md": {
    before: "echo TODO > notes.txt",
    program: (code) => `${IN_A_PLAN}
      await client.run({ plan: plan.id, tool: "code.run", input: ${JSON.stringify({ code })} });`,
  },
  "docs/reference/money.md": {
    before: "toolward start && toolward session create\ntoolward plan create --session SESSION",
    program: (snippet) => `${IN_A_PLAN}\n${snippet}`,
  },
  "docs/reference/isolate-apis.md": {
    before: `mkdir -p node_modules && ln -s '${ROOT}/node_modules/ky' node_modules`,
  },
  "docs/guide/models.md": { stdin: "the-key-itself\n" },
  "docs/guide/network.md": {
    stdin: "the-key-itself\n",
    async rewriter() {
      const { url, host } = await startServer();
      return (text) => text.replaceAll("https://api.example.com", url).replaceAll("api.example.com", host);
    },
  },
  "docs/reference/profiles.md": {
    before: "toolward start && toolward session create\ntoolward plan create --session SESSION",
  },
  "docs/guide/operations.md": { before: `ln -s '${ROOT}/docs' .` },
};
