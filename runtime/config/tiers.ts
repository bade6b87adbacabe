import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { type Fault, messageOf } from "../base/errors.ts";
import { DEFAULT_PROFILE } from "../policy/built-in-profiles.ts";
import { type ProfileDefinitions, resolveProfile } from "../policy/inheritance.ts";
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

/** Each profile that the config names, with the path of its key. */
function profilesNamedIn(config: Config): { path: string[]; profile: string }[] {
  const inSection = (section: "projects" | "actions") =>
    Object.entries(config[section]).map(([key, { profile }]) => ({
      path: [section, key, "profile"],
      profile,
    }));
  return [
    { path: ["default_profile"], profile: config.default_profile },
    ...inSection("projects"),
    ...inSection("actions"),
  ].flatMap(({ path, profile }) => (profile ? { path, profile } : []));
}

/** A fault for each of those that does not exist. */
export function missingProfilesOf(config: Config, definitions: ProfileDefinitions): Fault[] {
  return profilesNamedIn(config).flatMap(({ path, profile }) => {
    try {
      resolveProfile(profile, definitions);
      return [];
    } catch (error) {
      return { path, message: messageOf(error) };
    }
  });
}
