import { z } from "zod";
import { WITH_ONE_STREAM } from "../../sandbox/process/spawn.ts";
import { inTerminal } from "../../sandbox/process/terminal.ts";
import { LIMITS } from "../base/limits.ts";
import { count, name } from "../base/validation.ts";
import type { Processes } from "../jails/processes.ts";
import { type AttemptScope, type CtxMethod, ctxMethod } from "./ctx-method.ts";
import { ManifestGrantError } from "./manifest-grant-error.ts";
import { argvOf, assertMayRunPrograms, programFields, startFolder } from "./program-request.ts";

/** On a pipe, Python would keep its output until it ends. */
const UNBUFFERED = { PYTHONUNBUFFERED: "1" };

/** A process can write in the workspace and print its files, so using one takes those same rights. */
function planOf(scope: AttemptScope, needed: "read" | "write"): string {
  const { job, tool } = scope;
  assertMayRunPrograms(scope);
  if (!["write", needed].includes(tool.manifest.grants.workspace))
    throw new ManifestGrantError(
      "grants.workspace",
      `${job.tool} needs grants.workspace: ${needed} for this use of a process`,
    );
  return job.plan;
}

export const processMethods = (processes: Processes): Record<string, CtxMethod> => ({
  "processes.start": ctxMethod(
    z.strictObject({ ...programFields, tty: z.boolean().default(false) }),
    async (scope, { command, env, tty, ...given }) => {
      planOf(scope, "write");
      const cwd = await startFolder(scope, given.cwd);
      const plain = { argv: argvOf(command), cwd, env: { ...UNBUFFERED, ...env }, confinement: {} };
      const spec = tty ? inTerminal(plain) : { ...plain, argv: [...WITH_ONE_STREAM, ...plain.argv] };
      scope.onFailure(() => processes.stopStartedBy(scope.job.id));
      const request = { command: [command].flat().join(" "), cwd, tty, spec };
      return processes.start(scope.job, { ...request, admit: (terms) => scope.files.admit(terms) });
    },
  ),
  "processes.read": ctxMethod(
    z.strictObject({
      process: name,
      offset: count.optional(),
      wait_ms: count.max(LIMITS.wait_ms).default(0),
    }),
    async (scope, { process, offset, wait_ms }) => {
      const plan = planOf(scope, "read");
      const waiting = new AbortController();
      const timer = setTimeout(() => waiting.abort(), wait_ms);
      try {
        const wait = wait_ms > 0 ? AbortSignal.any([scope.signal, waiting.signal]) : undefined;
        return await processes.read(plan, process, offset, wait);
      } finally {
        clearTimeout(timer);
        waiting.abort();
      }
    },
  ),
  "processes.write": ctxMethod(
    z.strictObject({ process: name, text: z.string(), end_input: z.boolean().default(false) }),
    (scope, { process, text, end_input }) =>
      processes.write(planOf(scope, "write"), process, text, end_input),
  ),
  "processes.stop": ctxMethod(z.strictObject({ process: name }), (scope, { process }) =>
    processes.stop(planOf(scope, "read"), process),
  ),
  "processes.list": ctxMethod(z.strictObject({}), (scope) => processes.list(planOf(scope, "read"))),
});
