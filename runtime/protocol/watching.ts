// The methods with which the operator watches a plan's programs. None of them changes or records anything.
import { z } from "zod";
import { count, name } from "../base/validation.ts";
import { operator } from "./method.ts";

const colour = z
  .union([z.number(), z.string()])
  .optional()
  .describe("One of a terminal's 256, or `#rrggbb`.");
const mark = z.literal(true).optional();

const span = z.object({
  text: z.string(),
  colour,
  background: colour,
  bold: mark,
  dim: mark,
  italic: mark,
  underline: mark,
  inverse: mark,
});

const screen = z.object({
  columns: z.number(),
  lines: z.array(z.array(span)).describe("Those that have scrolled off come first."),
  is_cut: z.boolean().describe("Earlier lines are no longer kept."),
  is_full_screen: z.boolean().describe("The program draws on the terminal's alternate screen."),
});

export type Span = z.infer<typeof span>;
export type Screen = z.infer<typeof screen>;

export const WATCHING_METHODS = {
  "process.output": operator(
    "The latest output of a background process, from `offset` on if that is recent. What `shell.read` gives next stays the same.",
    { id: name, offset: count.default(0) },
    z.object({
      output: z.string(),
      offset: z.number().describe("Where `output` begins."),
      next_offset: z.number(),
      running: z.boolean(),
      is_kept: z.boolean().describe("False after a restart, and for a process that ended long ago."),
    }),
  ),
  "plan.ports": operator(
    "The ports of the jail's loopback on which the plan's background processes listen, and those that are forwarded.",
    { id: name },
    z.object({
      ports: z.array(
        z.object({ port: z.number(), process: z.string().optional(), url: z.string().optional() }),
      ),
    }),
  ),
  "wrap.screen": operator(
    "What the terminal of the plan's wrapped program shows. If that is still the `known` version, `screen` is left out.",
    { plan: name, known: name.optional() },
    z.object({
      screen: screen.optional(),
      version: z.string(),
      running: z.boolean(),
      has_gaps: z
        .boolean()
        .describe("Some output could not be followed, so parts of the screen may be wrong."),
    }),
  ),
};
