import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { isWithin } from "../../files/tree/paths.ts";
import type { ContentsSource } from "./contents.ts";
import { SYSTEM } from "./system.ts";

/** A program's folder, with the libraries beside it. */
function foldersOf(program: string): string[] {
  const bin = dirname(realpathSync(program));
  return [bin, join(bin, "../lib"), join(bin, "../include")].filter((folder) => !isWithin(folder, homedir()));
}

export const toolchainContents: ContentsSource = async ({ settings }) => {
  const folders = [...settings.own_programs.flatMap(foldersOf), ...settings.read_paths].filter(existsSync);
  const path = [
    dirname(process.execPath),
    ...(process.env.PATH ?? "").split(delimiter),
    "/usr/local/bin",
    "/usr/bin",
    "/bin",
  ];
  const isShown = (folder: string): boolean => [...SYSTEM, ...folders].some((it) => isWithin(it, folder));
  return {
    paths: folders.filter((folder) => !isWithin(settings.home, realpathSync(folder))).map((at) => ({ at })),
    env: { PATH: [...new Set(path)].filter(isShown).join(delimiter) },
  };
};
