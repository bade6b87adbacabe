import { readFileSync } from "node:fs";
import { packagePath } from "../sandbox/base/package-path.ts";

export const { version } = JSON.parse(readFileSync(packagePath("package.json"), "utf8")) as {
  version: string;
};
