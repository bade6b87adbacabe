// The methods behind `toolward wrap` and `toolward attach`.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";
import { name, usd } from "../base/validation.ts";
import { allowedHosts } from "../policy/allowed-hosts.ts";
import { profileName } from "../policy/profile.ts";
import { terminalSize } from "./attach.ts";
import { limit, operator } from "./method.ts";

/** The variables that describe the operator's terminal and language. No other reaches a wrapped program. */
export const TERMINAL_VARIABLES =
  /^(TERM|COLORTERM|COLORFGBG|TERM_PROGRAM(_VERSION)?|NO_COLOR|FORCE_COLOR|CLICOLOR(_FORCE)?|LANG|LANGUAGE|LC_[A-Z]+|TZ)$/;

export const CAP_SPENT = "its cap was spent";

// A custom check, because any other check's error would quote a key.
const text = z.custom<string>(
  (it) => typeof it === "string" && Buffer.byteLength(it) <= LIMITS.command_bytes && !it.includes("\0"),
  `expected text of up to ${LIMITS.command_bytes} bytes, with no NUL character`,
);

export const run = z.object({
  process: z.string(),
  plan: z.string(),
  command: z.string(),
  client: z.string().optional().describe("The known client that it is, if it is one."),
  checkpoints: z.enum(["hooks", "timed"]),
  started_at: z.string(),
  running: z.boolean(),
  exit_code: z.number().optional(),
  ended_because: z.string().optional().describe("Why Toolward ended it, if it did."),
  blocked_hosts: z.array(z.string()).describe("Filled in at its end."),
});

export type WrapView = z.infer<typeof run>;

export const WRAP_METHODS = {
  "wrap.start": operator(
    "Runs a program in the jail of a new plan, or of the open plan `resume`. Unless it is `detached`, its streams wait for the caller at `/attach`, and it is stopped when that connection ends.",
    {
      command: z.array(text).min(1).max(LIMITS.list_entries),
      program: text.describe("The absolute path of the command's first word."),
      cwd: text,
      env: z
        .record(name, text)
        .default({})
        .describe(
          "The caller's PATH, its terminal's variables, and its keys, which stay in the daemon's memory.",
        ),
      terminal: z
        .strictObject({ ...terminalSize, streams: z.array(z.enum(["stdin", "stdout", "stderr"])).max(3) })
        .optional(),
      joins_output: z.boolean().default(false).describe("Its errors go with its output, in their order."),
      detached: z.boolean().default(false),
      workspace: z.string().max(LIMITS.given_path_chars).optional(),
      resume: name.optional(),
      profile: profileName.optional(),
      max_cost: usd.optional(),
      allowed_hosts: allowedHosts.optional(),
    },
    run.extend({
      notices: z.array(z.string()),
      seq: z.number().describe("The last event before the start."),
    }),
  ),
  "wrap.list": operator(
    "Wrapped programs: those that are running, and then the others, newest first.",
    { plan: name.optional(), limit: limit(100) },
    z.object({ runs: z.array(run) }),
  ),
};
