import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { configText, settingsOf } from "../../sandbox/process/contents/git/config.ts";

/** The objects on which a plan's commits build. */
export interface History {
  /** The hash, as `git init --object-format` names it. */
  format: string;
  object_folders: string[];
  /** The file that a shallow clone has. */
  shallow_file?: string;
}

/** Makes a git folder that borrows the objects of `history`, and whose config names no program. It has no HEAD yet. */
export async function makeGitFolder(folder: string, history: History, hasReftable = false): Promise<void> {
  const { format, object_folders, shallow_file } = history;
  const settings = settingsOf({
    "core.repositoryformatversion": "1",
    ...(format === "sha1" ? {} : { "extensions.objectformat": format }),
    ...(hasReftable ? { "extensions.refstorage": "reftable" } : {}),
    "core.commitgraph": "false",
  });
  for (const name of ["objects/info", "objects/pack", "refs"])
    await mkdir(join(folder, name), { recursive: true });
  await writeFile(join(folder, "config"), configText(settings));
  await writeFile(join(folder, "objects/info/alternates"), object_folders.map((it) => `${it}\n`).join(""));
  if (shallow_file && existsSync(shallow_file))
    await writeFile(join(folder, "shallow"), await readFile(shallow_file));
  else await rm(join(folder, "shallow"), { force: true });
}
