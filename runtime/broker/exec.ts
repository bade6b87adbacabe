import { existsSync } from "node:fs";
import { z } from "zod";
import type { Mount } from "../../sandbox/contract/mount.ts";
import { FileError, shown } from "../../sandbox/files/tree/paths.ts";
import { resolveExisting } from "../../sandbox/files/tree/resolve.ts";
import { LimitError, runCommand } from "../../sandbox/process/command.ts";
import { LIMITS } from "../base/limits.ts";
import type { Machine } from "../config/machine.ts";
import { type AttemptScope, type CtxMethod, ctxMethod } from "./ctx-method.ts";
import { GrantError } from "./grant-error.ts";

/** Agents write for bash. */
const SHELL = existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh";

const argument = z
  .string()
  .refine(
    (text) => Buffer.byteLength(text) <= LIMITS.command_bytes,
    `is longer than ${LIMITS.command_bytes} bytes; put it in a file`,
  )
  .refine((text) => !text.includes("\0"), "contains a NUL character");

const request = z.strictObject({
  command: z.union([argument, z.array(argument).min(1).max(LIMITS.list_entries)]),
  cwd: z.string().max(LIMITS.path_bytes).default("."),
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), argument).default({}),
  stdin: z.string().default(""),
  timeout_ms: z.number().positive().optional(),
});

/** Passes output on as progress: the latest of it, a few times a second, so that no command floods the log. */
function streamer(scope: AttemptScope): { add(text: string): void; flush(): void } {
  let pending = "";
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
      timer ??= setTimeout(flush, LIMITS.command_progress_ms);
    },
  };
}

export const execMethods = (machine: Machine, memory_mb: number): Record<string, CtxMethod> => ({
  exec: ctxMethod(request, async (scope, { command, cwd: givenCwd, ...options }) => {
    const { job, tool, permit, signal } = scope;
    const { grants } = tool.manifest;
    if (!grants.exec)
      throw new GrantError("grants.exec", `${job.tool} is not granted programs (grants.exec)`);
    const files = grants.workspace === "none" ? undefined : scope.files;
    const folder = files && resolveExisting(files.tree, givenCwd);
    if (folder && folder.node.type !== "directory")
      throw new FileError("ENOTDIR", `${JSON.stringify(givenCwd)} is not a folder`);

    const stream = streamer(scope);
    const run = (mount?: Mount) =>
      runCommand(machine.launcher, {
        ...options,
        argv: typeof command === "string" ? [SHELL, "-c", command] : command,
        confinement: { mount },
        cwd: shown(folder?.path ?? ""),
        memory_mb,
        session: job.session,
        signal,
        onOutput: stream.add,
      });
    try {
      return await (files ? files.mountToRun(run) : run());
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
