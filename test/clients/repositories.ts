import { cpSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../support/system.ts";
import { GIT, sh } from "../support/workspace.ts";
import { PROJECT_PACKAGES } from "./install.ts";

export function repository(files = {}) {
  const folder = scratch(files);
  sh(folder, `${GIT} init -q`);
  return folder;
}

/** A workspace with the published `qs` package, and the packages that its tests need. */
export function realProject() {
  const folder = repository({ ".gitignore": "node_modules\n" });
  cpSync(join(PROJECT_PACKAGES, "qs"), folder, { recursive: true });
  sh(folder, `cp -R '${PROJECT_PACKAGES}' . && git add . && ${GIT} commit -qm qs`);
  return folder;
}
