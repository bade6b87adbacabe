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

/** Each profile that the config names, with the path of its key, and that place in words. */
export function profilesNamedIn(config: Config): { path: string[]; place: string; profile: string }[] {
  const inTier = (tier: "project" | "action") =>
    Object.entries(config[`${tier}s`]).map(([key, { profile }]) => ({
      path: [`${tier}s`, key, "profile"],
      place: `${tier} ${key}`,
      profile,
    }));
  return [
    { path: ["default_profile"], place: "default_profile", profile: config.default_profile },
    ...inTier("project"),
    ...inTier("action"),
  ].flatMap(({ profile, ...where }) => (profile ? { ...where, profile } : []));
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
