import { createRequire } from "node:module";
import { dirname } from "node:path";
import { packagePath } from "../base/package-path.ts";
import type { LaunchSpec } from "./launcher.ts";

const LIBRARY = "@lydell/node-pty";

/**
 * Gives a program a terminal. A relay beside it, in the jail, makes the terminal and copies between that and
 * ordinary pipes. So the daemon loads no native code for it, and holds no terminal that a program could misuse.
 */
export function inTerminal(spec: LaunchSpec): LaunchSpec {
  const relay = packagePath("dist/terminal-relay.mjs");
  const library = createRequire(relay).resolve(LIBRARY);
  const binary = createRequire(library).resolve(
    `${LIBRARY}-${process.platform}-${process.arch}/package.json`,
  );
  const read_paths = [...(spec.confinement.read_paths ?? []), relay, dirname(library), dirname(binary)];
  return {
    ...spec,
    argv: [process.execPath, relay, library, ...spec.argv],
    env: { TERM: "xterm", ...spec.env },
    confinement: { ...spec.confinement, read_paths },
  };
}
