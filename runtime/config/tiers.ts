import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { DEFAULT_PROFILE } from "../policy/built-in-profiles.ts";
import type { Config } from "./config.ts";

export type ProfileSource = "plan" | "action" | "project" | "global";

/** The project of a workspace: the nearest configured folder above it, or else the workspace itself. */
export function projectOf(config: Config, workspace: string | null): string {
  if (workspace === null) return "";
  const folders = Object.keys(config.projects).filter((folder) => isWithin(folder, workspace));
  return folders.sort((a, b) => b.length - a.length)[0] ?? workspace;
}

/** The profile comes whole from the highest tier that names one. */
export function chooseProfile(
  config: Config,
  named: { plan: string | undefined; action: string | undefined; project: string },
): { name: string; source: ProfileSource } {
  if (named.plan) return { name: named.plan, source: "plan" };
  if (named.action) return { name: named.action, source: "action" };
  const project = config.projects[named.project];
  if (project) return { name: project.profile, source: "project" };
  return { name: config.default_profile ?? DEFAULT_PROFILE, source: "global" };
}
