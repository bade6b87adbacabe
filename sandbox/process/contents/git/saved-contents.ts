// Keeps what a plan's jail was given of git, so that its later starts run no git and lose no commit.
import { execFile } from "node:child_process";
import { existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { systemPath } from "../../../base/system-path.ts";
import type { JailContents } from "../contents.ts";
import { privateGitFolder } from "./outside-repository.ts";

/** By path, when each of the real repository's changing files last changed. */
export type Stamps = Record<string, number>;

interface Saved {
  contents: Partial<JailContents>;
  stamps: Stamps;
}

/** It is written once the private git folder is complete, so what is newer there is a program's work. */
export const savedFileIn = (folder: string): string => join(folder, "contents.json");

const stampOf = (path: string): number => (existsSync(path) ? statSync(path).ctimeMs : 0);

export const stampsOf = (paths: string[]): Stamps => Object.fromEntries(paths.map((it) => [it, stampOf(it)]));

export function saveContents(folder: string, saved: Saved): void {
  const unfinished = `${savedFileIn(folder)}.new`;
  writeFileSync(unfinished, JSON.stringify(saved), { flush: true });
  renameSync(unfinished, savedFileIn(folder));
}

/** Undefined if there are none, or if the real repository has moved on and the plan has no work in its own. */
export async function savedContents(folder: string): Promise<Partial<JailContents> | undefined> {
  if (!existsSync(savedFileIn(folder))) return undefined;
  const { contents, stamps }: Saved = JSON.parse(readFileSync(savedFileIn(folder), "utf8"));
  const isCurrent = Object.entries(stamps).every(([path, stamp]) => stampOf(path) === stamp);
  if (isCurrent || (await hasWorkIn(folder)))
    return { ...contents, paths: contents.paths?.filter(({ source }) => source && existsSync(source)) };
  rmSync(savedFileIn(folder));
  return undefined;
}

/** Whether a program has written in the private git folder. The index does not count: `git status` rewrites it. */
async function hasWorkIn(folder: string): Promise<boolean> {
  const test = ["-type", "f", "!", "-name", "index", "-cnewer", savedFileIn(folder), "-print", "-quit"];
  return promisify(execFile)("find", [privateGitFolder(folder), ...test], {
    env: { PATH: systemPath() },
  }).then(
    ({ stdout }) => stdout !== "",
    () => true,
  );
}
