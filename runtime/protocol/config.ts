import { z } from "zod";
import { operator } from "./method.ts";

const needs_restart = z.array(z.string()).describe("Settings of the file that hold only after a restart.");

export const configView = z.object({
  problem: z
    .string()
    .optional()
    .describe("Why the file was refused, with its line. The running settings stay."),
  needs_restart,
});

export type ConfigView = z.output<typeof configView>;

export const CONFIG_METHODS = {
  "config.reload": operator(
    "Reads `config.yaml` now, as the daemon does whenever it is saved. A bad file is refused, and changes nothing.",
    {},
    z.object({ changed: z.array(z.string()), needs_restart }),
  ),
};
