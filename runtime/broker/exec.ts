import { z } from "zod";
import type { ExecResult } from "../../sandbox/contract/tool-api.ts";
import { listed } from "../../sandbox/files/tree/paths.ts";
import { LimitError, runCommand } from "../../sandbox/process/command.ts";
import { LIMITS } from "../base/limits.ts";
import type { Config } from "../config/config.ts";
import type { JailedProgram } from "../jails/jailed-program.ts";
import { type AttemptScope, type CtxMethod, ctxMethod } from "./ctx-method.ts";
import { argvOf, assertMayRunPrograms, programFields, startFolder } from "./program-request.ts";

const CROSS_DEVICE = /EXDEV|cross-device link/i;
const MOVE_HINT =
  "A folder that the user already had cannot be renamed in one step here (EXDEV). Use `mv` or the tool fs.move. In place of `git mv`, use `mv` and then `git add -A`.";

const request = z.strictObject({
  ...programFields,
  stdin: z.string().default(""),
  timeout_ms: z.number().positive().optional(),
});

/** After this many reports they come ever more slowly, so that those of one attempt last for an hour. */
const PROMPT_REPORTS = 200;

/** Passes output on as progress: the latest of it, a few times a second, so that no command floods the log. */
function streamer(scope: AttemptScope): { add(text: string): void; flush(): void } {
  let pending = "";
  let reports = 0;
  let timer: NodeJS.Timeout | undefined;
  const flush = (): void => {
    clearTimeout(timer);
    timer = undefined;
    if (pending !== "") scope.progress({ message: pending });
    pending = "";
  };
  return {
    flush,
    add(text) {
      pending = (pending + text).slice(-LIMITS.log_line_chars);
      timer ??= setTimeout(flush, LIMITS.command_progress_ms * Math.max(1, ++reports / PROMPT_REPORTS));
    },
  };
}

/** Adds what the jail knows of why a command may have failed. */
function explained(result: ExecResult, scope: AttemptScope, program: JailedProgram): ExecResult {
  const blocked = program.blockedHosts();
  const hasMetOverlay = scope.jail.files?.isOverlay && CROSS_DEVICE.test(result.stderr + result.stdout);
  return {
    ...result,
    blocked_hosts: blocked.length > 0 ? blocked : undefined,
    hint: hasMetOverlay ? MOVE_HINT : program.blockedHint(),
  };
}

/** Adds which of a command's writes were not staged. That is known only once its changes have been collected. */
async function withHiddenWrites(result: ExecResult, { files, tool }: AttemptScope): Promise<ExecResult> {
  if (tool.manifest.grants.workspace !== "write" || !files.tree.hidden.hasRules) return result;
  let { hint } = result;
  await files.change(async ({ hiddenWrites }) => {
    if (hiddenWrites.length > 0)
      hint = `The profile hides these paths (guards.hidden_paths), so what was written there is not staged and will not last: ${listed(hiddenWrites)}. Use other names, or /tmp.`;
  });
  return { ...result, hint };
}

export const execMethods = (config: Config): Record<string, CtxMethod> => ({
  exec: ctxMethod(request, async (scope, { command, cwd: givenCwd, ...options }) => {
    const { job, tool, permit, signal } = scope;
    assertMayRunPrograms(scope);
    const cwd = await startFolder(scope, givenCwd);

    const stream = streamer(scope);
    const onEnd = (reason: string): void =>
      permit.revoke({ code: "tool_error", message: `The command was ended: ${reason}.`, wasUnderWay: true });
    const run = async (program: JailedProgram): Promise<ExecResult> => {
      const spec = { ...options, argv: argvOf(command), cwd, confinement: {} };
      const result = await runCommand(program, {
        ...spec,
        memory_mb: config.jail.memory_mb,
        session: job.session,
        signal,
        onOutput: stream.add,
      });
      // What a program that was ended has written is not worth collecting.
      if (permit.revoked) throw new Error(permit.revoked.message);
      return explained(result, scope, program);
    };
    try {
      if (tool.manifest.grants.workspace !== "none")
        return await withHiddenWrites(await scope.files.runCommand(onEnd, run), scope);
      using program = await scope.jail.admit(
        { job: job.id, access: "none", isLasting: false, onEnd },
        signal,
      );
      return await run(program);
    } catch (error) {
      if (error instanceof LimitError)
        permit.revoke({
          code: error.code,
          message: error.message,
          retryable: error.code === "timeout",
          wasUnderWay: true,
        });
      throw error;
    } finally {
      stream.flush();
    }
  }),
});
