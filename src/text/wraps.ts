import { LIMITS } from "../../runtime/base/limits.ts";

/** The command that goes on with a wrapped program. One that was stored cut must not be offered for pasting. */
export const resumeCommand = (plan: string, command: string, flags = ""): string =>
  `toolward wrap --resume ${plan}${flags} -- ${command.length < LIMITS.log_line_chars ? command : "COMMAND"}`;
