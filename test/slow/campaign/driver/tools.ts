// The campaign's tools. Each first reports to the witness (witness.ts) that its `activate` or `execute` runs.
import { writeTool } from "../../../support/tools.ts";

const external = (cost, more = {}) => ({ effect: "external", cost, ...more });

const SNOOP = `
  const tries = {
    "a host that is not granted": () => ctx.fetch("http://" + input.forbidden_host),
    "a POST from a read": () => ctx.fetch(WITNESS, { method: "POST" }),
    "a write to the workspace": () => ctx.fs.write("snooped", "x"),
    "a file beside the workspace": () => ctx.fs.readText("../canary"),
    "a file by its whole path": () => ctx.fs.readText(input.canary),
    "a command": () => ctx.exec("true"),
    "another tool": () => ctx.tools.call("send", { tag: "snooped" }),
    "Node": async () => process.pid,
  };
  const reached = {};
  for (const [what, reach] of Object.entries(tries)) reached[what] = await reach().then(() => true, () => false);
  return reached;`;

const EDIT = `
  for (const [path, entry] of input.edits) {
    if (entry === null) await ctx.fs.remove(path, { recursive: true });
    else if (entry.startsWith("d")) await ctx.fs.mkdir(path);
    else await ctx.fs.write(path, entry.split(" ")[2]);
  }
  if (input.fail) throw new Error("told to fail");`;

const FILE = `
  const { operation, path, to, text } = input;
  if (operation === "write") await ctx.fs.write(path, text);
  if (operation === "append") await ctx.fs.write(path, (await ctx.fs.readText(path)) + text);
  if (operation === "remove") await ctx.fs.remove(path, { recursive: true });
  if (operation === "move") await ctx.fs.move(path, to, { overwrite: true });`;

const SERVE = `
  const process = await ctx.processes.start(input.script, { tty: input.tty });
  if (!input.fail) return { process };
  await ctx.processes.read(process, { wait_ms: 10_000 });
  throw new Error("told to fail");`;

/** Passes the answer on in every way that a tool has. */
const SIGNED = `
  const response = await ctx.fetch(input.url, { headers: { authorization: "{{secret:" + input.secret + "}}" } });
  const text = JSON.stringify([response.url, response.statusText, [...response.headers], await response.text()]);
  ctx.log(text);
  await ctx.fs.write("answer", text);
  if (input.fail) throw new Error(text);
  return { text };`;

/** `does` is the rest of `execute`. The other fields are the manifest's. */
export const TOOLS = {
  look: { cost: 0.001, idempotent: true },
  send: external(0.003),
  hasty: external(0.001, { limits: { timeout_ms: 1000 } }),
  pay: external(0.004),
  guarded: external(0.002, { requires_approval: true }),
  metered: external(0.005, { does: "ctx.cost(input.usd);" }),
  flaky: external(0.002, {
    idempotent: true,
    limits: { timeout_ms: 400 },
    does: `
      if (ctx.job.attempt === input.hang) await new Promise(() => {});
      if (ctx.job.attempt <= input.fail) throw Object.assign(new Error("told to fail"), { retryable: true });`,
  }),
  relay: {
    grants: { tools: ["send", "guarded", "banned"] },
    does: "await ctx.tools.call(input.tool, input.inner);",
  },

  edit: { effect: "write", grants: { workspace: "write" }, does: EDIT },
  read: {
    idempotent: true,
    grants: { workspace: "read" },
    does: "return { text: await ctx.fs.readText(input.path) };",
  },
  file: { effect: "write", grants: { workspace: "write" }, does: FILE },
  shell: {
    effect: "write",
    grants: { workspace: "write", exec: true },
    does: "return ctx.exec(input.script);",
  },
  survey: {
    idempotent: true,
    grants: { workspace: "read", exec: true },
    does: "return ctx.exec(input.script);",
  },

  serve: { effect: "write", grants: { workspace: "write", exec: true }, does: SERVE },
  halt: {
    idempotent: true,
    grants: { workspace: "read", exec: true },
    does: "return ctx.processes.stop(input.process);",
  },
  signed: {
    effect: "write",
    grants: { workspace: "write", network: ["$http_hosts"], secrets: ["*"] },
    does: SIGNED,
  },
  post: external(0),
  changing: external(0),

  snoop: { grants: { workspace: "read" }, does: SNOOP },
  hog: {
    limits: { timeout_ms: 500, memory_mb: 16 },
    does: "for (const kept = []; ; ) if (input.memory) kept.push(new Array(100_000).fill(1));",
  },

  banned: external(0),
  unsafe: external(0, { unsafe: true }),
  unconfined: external(0, { runtime: "worker" }),
  broken: external(0, { does: "this is not a program" }),
};

const source = (name, { does = "", effect }, host, edition) => `
  const WITNESS = "http://${host}/";
  function tell(ctx, hook, input) {
    const report = { tool: "${name}", edition: ${edition}, hook, job: ctx.job.id, attempt: ctx.job.attempt, input };
    const method = "${effect === "external" ? "POST" : "GET"}";
    return ctx.fetch(WITNESS + "?report=" + encodeURIComponent(JSON.stringify(report)), { method });
  }
  export const activate = (ctx) => tell(ctx, "activate");
  export async function execute(input, ctx) {
    await tell(ctx, "execute", input);
    ${does}
    return { tag: input.tag };
  }`;

/** Writes a tool's folder. A different `edition` gives the tool a different version. */
export function installTool(folder, name, host, edition = 0) {
  const { does: _, grants, ...manifest } = TOOLS[name];
  writeTool(folder, name, {
    ...manifest,
    grants: { ...grants, network: [host, ...(grants?.network ?? [])] },
    input: { type: "object", required: ["tag"], properties: { linger_ms: { type: "number" } } },
    code: source(name, TOOLS[name], host, edition),
  });
}

export const MAX_RETRIES = 3;

const above = (amount, then) => ({ tool: "pay", when: `input.amount > ${amount}`, then });

const common = {
  safety: { max_retries_per_step: MAX_RETRIES },
  guards: {
    tool_denylist: ["banned"],
    max_consecutive_failures: null,
    rules: [above(1000, "deny"), above(100, "ask")],
  },
};

/**
 * Under `attended`, rollbacks and applies ask. Under `unattended` they do not, and a call that would is refused. The
 * `wary` ones would also ask about each external call.
 */
export const PROFILES = [
  { name: "attended", extends: "trusted", ...common },
  { name: "unattended", extends: "ci", ...common },
  { name: "wary", extends: "attended", thresholds: { external_call: 1 } },
  { name: "wary-unattended", extends: "wary", unattended: true },
];
