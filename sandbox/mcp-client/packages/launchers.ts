import { basename } from "node:path";
import type { InstalledPackage, PackageRequest } from "./install.ts";
import { installForNpx } from "./npx.ts";
import { installForPipx, installForUvx } from "./python.ts";

/** A command that downloads a package and runs it. */
export interface PackageLauncher {
  /** The program that does its installs. */
  installer: "npm" | "uv" | "pip";
  /** What follows its name and subcommand. */
  args: string[];
  install(request: PackageRequest): Promise<InstalledPackage>;
}

const SPELLINGS = {
  npm: ["npx", "npm exec", "npm x", "pnpx", "pnpm dlx", "yarn dlx", "bunx", "bun x"],
  uv: ["uvx", "uv tool run"],
  pip: ["pipx run"],
};
const INSTALLS = { npm: installForNpx, uv: installForUvx, pip: installForPipx };

export function packageLauncherOf(command: string, args: string[]): PackageLauncher | undefined {
  const words = [basename(command), ...args];
  for (const installer of ["npm", "uv", "pip"] as const) {
    const spelling = SPELLINGS[installer]
      .map((it) => it.split(" "))
      .find((it) => it.every((word, index) => words[index] === word));
    if (!spelling) continue;
    const rest = words.slice(spelling.length);
    // `npm exec PACKAGE -- ARGS` drops the dashes, where `npx` passes them on.
    const dashes = spelling[0] === "npm" ? rest.indexOf("--") : -1;
    return { installer, args: rest.filter((_, index) => index !== dashes), install: INSTALLS[installer] };
  }
  return undefined;
}
