import { createRequire } from "node:module";
import { dirname } from "node:path";
import { packagePath } from "../base/package-path.ts";
import type { TerminalTerms } from "../contract/terminal.ts";
import type { LaunchSpec } from "./launcher.ts";

const LIBRARY = "@lydell/node-pty";

/**
 * Gives a program a terminal. A relay beside it, in the jail, makes the terminal and copies between that and
 * ordinary pipes. So the daemon loads no native code for it, and holds no terminal that a program could misuse.
 */
export const inTerminal = (spec: LaunchSpec): LaunchSpec => relayed(spec, "terminal-relay", []);

/** Like `inTerminal`, for a person's terminal, which is reached through the handle's `channel`. */
export const inOperatorTerminal = (spec: LaunchSpec, terms: TerminalTerms): LaunchSpec => ({
  ...relayed(spec, "wrap-relay", [JSON.stringify(terms)]),
  has_channel: true,
});

function relayed(spec: LaunchSpec, name: string, options: string[]): LaunchSpec {
  const relay = packagePath(`dist/${name}.mjs`);
  const library = createRequire(relay).resolve(LIBRARY);
  const binary = createRequire(library).resolve(
    `${LIBRARY}-${process.platform}-${process.arch}/package.json`,
  );
  const read_paths = [...(spec.confinement.read_paths ?? []), relay, dirname(library), dirname(binary)];
  return {
    ...spec,
    argv: [process.execPath, relay, library, ...options, ...spec.argv],
    env: { TERM: "xterm", ...spec.env },
    confinement: { ...spec.confinement, read_paths },
  };
}
