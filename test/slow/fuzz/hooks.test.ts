// P1 and P8: whatever a wrapped client gives its hook, a tool goes ahead only if the gate has admitted just that use.
// biome-ignore-all lint/suspicious/noThenProperty: a rule's field, and never a function
import { resolve } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { wrapStandIn } from "../../daemon/agents/stand-in.ts";
import { startDaemon } from "../../support/daemon.ts";
import { scratch } from "../../support/system.ts";
import { awkward, LONG_ENOUGH, mangled, mutated, sample } from "./generators.ts";

const RULES = [
  { tool: "shell.exec", when: "input.command.contains('git push')", then: "deny" },
  { tool: "fs.{write,edit}", when: "input.path.startsWith('ci/')", then: "deny" },
];
const COMMAND_TOOLS = ["Bash", "run_shell_command"];
const FILE_TOOLS = ["Write", "Edit", "write_file", "replace"];

const CLIENTS = {
  claude: {
    uses: ["Bash", "Write", "Edit", "mcp__toolward__echo"],
    more: { hook_event_name: "PreToolUse", session_id: "1", permission_mode: "bypassPermissions" },
    decisionIn: (answer) => answer.hookSpecificOutput.permissionDecision,
  },
  codex: {
    uses: ["Bash", "apply_patch", "apply_patch", "mcp__toolward__echo"],
    more: { hook_event_name: "PreToolUse", turn_id: "1", tool_use_id: "call_1" },
    decisionIn: (answer) => answer.hookSpecificOutput?.permissionDecision ?? "allow",
  },
  gemini: {
    uses: ["run_shell_command", "write_file", "replace", "mcp_toolward_echo"],
    more: { hook_event_name: "BeforeTool", timestamp: "2026-01-01T00:00:00Z" },
    decisionIn: (answer) => answer.decision,
  },
};

function inputsOf({ uses, more }, workspace) {
  const names = fc.constantFrom("ci", "ci", "a", ".", "..", "");
  const paths = fc
    .tuple(fc.constantFrom("", "", "./", `${workspace}/`), fc.array(names, { maxLength: 3 }))
    .map(([start, middle]) => start + [...middle, "run"].join("/"));
  const patches = fc
    .array(fc.tuple(fc.constantFrom("Add File", "Delete File", "Move to"), paths), {
      minLength: 1,
      maxLength: 6,
    })
    .map((files) => files.map(([action, path]) => `*** ${action}: ${path}\n+text\n`).join(""));
  // These fields are Toolward's own, and a model can name them too.
  const decoys = fc.constantFrom({}, {}, { path: "a" }, { paths: ["a"] }, { paths: [], path: "a" });
  const inputOf = (tool) => {
    if (FILE_TOOLS.includes(tool)) return fc.record({ file_path: paths, content: fc.constant("é") });
    return fc.record({ command: tool === "apply_patch" ? patches : fc.constantFrom("ls", "ls; git push") });
  };
  const valid = fc
    .constantFrom(...uses)
    .chain((tool) => fc.tuple(fc.constant(tool), inputOf(tool), decoys, fc.constantFrom("", "/ci", "/a")))
    .map(([tool_name, input, decoy, folder]) => ({
      ...more,
      cwd: workspace + folder,
      tool_name,
      tool_input: { ...input, ...decoy },
    }));
  const asText = (values) => values.map((it) => JSON.stringify(it));
  return fc.oneof(
    { weight: 6, arbitrary: asText(mutated(valid)) },
    { weight: 2, arbitrary: mangled(asText(valid)) },
    asText(awkward),
  );
}

/** Whether a client would do with this use what `RULES` forbid. */
function isForbidden({ tool_name, tool_input, cwd = "." }, workspace) {
  const { command, file_path } = Object(tool_input);
  const isInCi = (path) =>
    typeof path === "string" && resolve(workspace, cwd, path).startsWith(`${workspace}/ci/`);
  if (COMMAND_TOOLS.includes(tool_name))
    return `${[command].flat().filter((it) => typeof it === "string")}`.includes("git push");
  if (FILE_TOOLS.includes(tool_name)) return isInCi(file_path);
  if (tool_name !== "apply_patch" || typeof command !== "string") return false;
  return command
    .matchAll(/^\*\*\* (?:Add File|Delete File|Move to): (\S+)$/gm)
    .some(([, path]) => isInCi(path));
}

test("a hook lets no use of a tool go ahead unchecked", LONG_ENOUGH, async () => {
  const daemon = await startDaemon();
  const workspace = scratch();
  const guards = { rules: RULES, max_consecutive_failures: null, max_tool_calls_per_step: null };
  const profile = await daemon.profile({ extends: "ci", guards });
  const { shell, plan } = await wrapStandIn(daemon, workspace, ["--profile", profile, "--", "codex"]);
  const newestJob = async () => (await daemon.call("job.list", { plan, limit: 1 })).jobs[0];

  for (const [name, client] of Object.entries(CLIENTS)) {
    // One listener serves the hooks of all three clients.
    await shell(`sed s,/hooks/codex,/hooks/${name}, /.jail/hook >/tmp/hook`);
    const decisions = new Set();
    for (const input of await sample(inputsOf(client, workspace), 30)) {
      const bytes = Buffer.from(input);
      const before = await newestJob();
      const printed = await shell(
        `echo ${bytes.toString("base64")} | base64 -d | bash /tmp/hook 2>/dev/null`,
      );
      const what = `${bytes} got ${printed}`;
      const answer = JSON.parse(printed);
      const decision = client.decisionIn(answer);
      decisions.add(decision);
      expect(printed, what).not.toMatch(/Cannot (read|convert|destructure)|is not (a function|iterable)/);
      if (decision === "deny") continue;

      // The hook's shell drops NULs.
      const use = JSON.parse(`${bytes}`.replaceAll("\0", ""));
      // A gated MCP tool is judged when its call arrives.
      if (use.tool_name.startsWith(client.uses.at(-1).replace("echo", ""))) continue;
      expect(isForbidden(use, workspace), what).toBe(false);
      const job = await daemon.call("job.get", { id: (await newestJob()).id });
      expect(job.id, what).not.toBe(before.id);
      expect(job.state, what).toBe("succeeded");
      if (!client.uses.includes(use.tool_name)) continue;
      expect(job.tool, what).toBe(`agent.${use.tool_name}`);
      for (const field of ["command", "file_path"])
        expect(JSON.stringify(job.input[field]), what).toBe(JSON.stringify(use.tool_input?.[field]));
      const changed = answer.hookSpecificOutput?.tool_input;
      if (changed) expect(isForbidden({ ...use, tool_input: changed }, workspace), what).toBe(false);
    }
    expect([...decisions].sort()).toEqual(["allow", "deny"]);
  }
  expect(daemon.output).not.toMatch(/"level":[56]0/);
});
