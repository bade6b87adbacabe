// The official conformance suite of MCP.
import { execFile } from "node:child_process";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ROOT } from "./system.ts";

const SUITE = join(ROOT, "node_modules/@modelcontextprotocol/conformance/dist/index.js");

/** Runs the suite and resolves with its output. Its exit code is ignored, since scenarios that are not offered fail too. */
export const conformance = (...args) =>
  new Promise((resolve) => {
    const child = execFile(process.execPath, [SUITE, ...args], { maxBuffer: 2 ** 26 }, (_, stdout) =>
      resolve(stdout),
    );
    onTestFinished(() => void child.kill());
  });

/** What the suite has written to `folder` of one scenario. */
export const checksOf = (folder, scenario) =>
  globSync(join(folder, `${scenario}-20[0-9][0-9]-[0-9][0-9]-[0-9][0-9]T*/checks.json`))
    .flatMap((file) => JSON.parse(readFileSync(file, "utf8")))
    .filter(({ status }) => status !== "INFO");
