// The limits on the files that a user writes, and on the daemon's own log.
import { statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon } from "../../support/daemon.ts";
import { runCli, scratch } from "../../support/system.ts";
import { list, outcomeOf, text } from "./bound.ts";

/** Each row is a limit's name, the tool of that size, and why one past the limit is broken. */
async function expectToolBounds(rows) {
  const tools = {};
  for (const [limit, toolOfSize] of rows) {
    for (const [name, size] of [
      [`at_${limit}`, LIMITS[limit]],
      [`past_${limit}`, LIMITS[limit] + 1],
    ])
      tools[name] = { code: "export function execute() {}", ...toolOfSize(size, name) };
  }
  const daemon = await startDaemon({ tools });
  const { broken } = await daemon.call("tool.list");
  const problemOf = (name) => broken.find(({ folder }) => folder.endsWith(name))?.message ?? "it loads";
  for (const [limit, , problem] of rows) {
    expect(problemOf(`at_${limit}`), `at ${limit}`).toBe("it loads");
    expect(problemOf(`past_${limit}`), `past ${limit}`).toContain(problem.replace("#", LIMITS[limit]));
  }
}

const manifest = (name, rest) => `name: ${name}\neffect: read\n${rest}`;

test("a manifest loads at each of its limits, and is reported as broken past it", async () => {
  const aliases = (n) =>
    `input: {type: object, examples: [${list(n, (at) => `&a${at} 1, *a${at}`).join(", ")}]}`;
  await expectToolBounds([
    ["tool_name_chars", (n) => ({ name: text(n) }), "<=# characters"],
    ["tool_description_chars", (n) => ({ description: text(n) }), "<=# characters"],
    ["tool_memory_mb", (memory_mb) => ({ limits: { memory_mb } }), "to be <=#"],
    ["grants", (n) => ({ grants: { network: list(n, (at) => `h${at}.example.com`) } }), "<=# items"],
    [
      "document_aliases",
      (n, name) => ({ files: { "tool.yaml": manifest(name, aliases(n)) } }),
      "more than # aliases",
    ],
  ]);
});

test("a manifest and a bundle are bounded in bytes", async () => {
  // The bundler adds some lines of its own, so the bundle that must load leaves room for them.
  const bundle = (n) => text(n > LIMITS.bundle_bytes ? n : n - 1000);
  await expectToolBounds([
    [
      "document_bytes",
      (n, name) => ({ files: { "tool.yaml": manifest(name, "#").padEnd(n, "x") } }),
      "larger than # bytes",
    ],
    ["bundle_bytes", (n) => ({ code: `export const execute = () => "${bundle(n)}";` }), "more than # bytes"],
  ]);
});

test("a daemon starts with its config at each limit, and past them says why it does not", async () => {
  const { hosts, running_jobs, mcp_server_name_chars } = LIMITS;
  const startPast = (excess) => {
    const config = {
      max_hosts: hosts + excess,
      max_running_jobs: running_jobs + excess,
      mcp_servers: { [text(mcp_server_name_chars + excess)]: { command: "true" } },
    };
    return outcomeOf(() => startDaemon({ config }));
  };
  expect(await startPast(0)).toBe("accepted");
  const refusal = await startPast(1);
  expect(refusal).toContain(`max_hosts: expected number to be <=${hosts}`);
  expect(refusal).toContain(`max_running_jobs: expected number to be <=${running_jobs}`);
  expect(refusal).toContain(`expected up to ${mcp_server_name_chars} letters`);
});

test("`toolward start` keeps a log at the limit, and sets a larger one aside", async () => {
  const home = scratch({ "config.yaml": "port: 0", "daemon.log": "" });
  const cli = (command) => runCli([command], { env: { ...process.env, TOOLWARD_HOME: home } });
  onTestFinished(() => cli("stop"));
  const log = join(home, "daemon.log");
  const setAsideAt = async (bytes) => {
    truncateSync(log, bytes);
    expect((await cli("start")).code).toBe(0);
    await cli("stop");
    return statSync(`${log}.old`, { throwIfNoEntry: false })?.size;
  };
  expect(await setAsideAt(LIMITS.daemon_log_bytes)).toBeUndefined();
  expect(await setAsideAt(LIMITS.daemon_log_bytes + 1)).toBe(LIMITS.daemon_log_bytes + 1);
});
