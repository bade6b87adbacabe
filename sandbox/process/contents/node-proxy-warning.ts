import { packagePath } from "../../base/package-path.ts";
import { type ContentsSource, OWN_FOLDER } from "./contents.ts";

const PRELOAD = `${OWN_FOLDER}/hide-proxy-warning.cjs`;

/**
 * Told to use the proxy, Node 22 prints a warning at every start. `--disable-warning` would hide that too, but
 * Node 18 refuses to start with it.
 */
export const nodeProxyWarning: ContentsSource = async () => ({
  paths: [{ at: PRELOAD, source: packagePath("dist/hide-proxy-warning.cjs") }],
  env: { NODE_OPTIONS: `--require ${PRELOAD}` },
});
