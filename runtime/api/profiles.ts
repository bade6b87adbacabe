import { type Fault, RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { didYouMean } from "../base/suggest.ts";
import type { Config } from "../config/config.ts";
import { profilesNamedIn } from "../config/tiers.ts";
import { BUILT_IN_PROFILES, DEFAULT_PROFILE } from "../policy/built-in-profiles.ts";
import {
  type ProfileDefinitions,
  resolveProfile,
  resolveSafety,
  unknownProfile,
} from "../policy/inheritance.ts";
import type { AutomationProfileView, SafetyProfileView } from "../protocol/shapes.ts";
import type { Transaction } from "../store/store.ts";
import type { ProfileKind } from "../store/tables/documents.ts";
import type { Handlers } from "./caller.ts";

function automationView(name: string, definitions: ProfileDefinitions): AutomationProfileView {
  const own = definitions.automation.get(name);
  if (!own && !BUILT_IN_PROFILES.has(name))
    throw new RequestError("not_found", unknownProfile(name, definitions));
  return {
    ...resolveProfile(name, definitions),
    built_in: !own,
    extends: own ? (own.extends ?? DEFAULT_PROFILE) : null,
    safety_profile: typeof own?.safety === "string" ? own.safety : null,
  };
}

function safetyView(name: string, { safety }: ProfileDefinitions): SafetyProfileView {
  const own = safety.get(name);
  if (!own)
    throw new RequestError(
      "not_found",
      `there is no safety profile "${name}".${didYouMean(name, [...safety.keys()])}`,
    );
  return { name, description: own.description, ...resolveSafety(own) };
}

const VIEWS = { automation: automationView, safety: safetyView };

function assertNotBuiltIn(kind: ProfileKind, name: string): void {
  if (kind === "safety" || !BUILT_IN_PROFILES.has(name)) return;
  const message = `"${name}" is built in, and cannot be changed or removed. Make another with "extends: ${name}".`;
  throw new RequestError("conflict", message, [{ path: ["profile", "name"], message }]);
}

/** Runs a check, and says where in the request its faults lie. */
function faultsAt(place: (fault: Fault) => Fault, check: () => unknown): void {
  try {
    check();
  } catch (error) {
    throw error instanceof RequestError && error.faults
      ? RequestError.invalid(error.faults.map(place))
      : error;
  }
}

/** A replaced profile must leave all that inherit from it valid. */
function add(tx: Transaction, kind: ProfileKind, definition: { name: string }): ProfileDefinitions {
  const { name } = definition;
  assertNotBuiltIn(kind, name);
  const after = tx.profiles.preview(kind, name, definition);
  if (after[kind].size > LIMITS.profiles)
    throw new RequestError("limit_exceeded", `There may be ${LIMITS.profiles} ${kind} profiles.`);
  faultsAt(
    ({ path, message }) => ({ path: ["profile", ...path], message }),
    () => VIEWS[kind](name, after),
  );
  for (const heir of after.automation.keys()) {
    const blame = ({ path, message }: Fault): Fault => ({
      path: ["profile"],
      message: `would break "${heir}": ${path.join(".")} ${message}`,
    });
    faultsAt(blame, () => resolveProfile(heir, after));
  }
  tx.profiles.set(kind, name, definition);
  tx.audit.append("profile.added", {}, { context: { kind, name, definition } });
  return after;
}

function usersOf(
  { automation }: ProfileDefinitions,
  config: Config,
  kind: ProfileKind,
  name: string,
): string[] {
  const key = kind === "safety" ? "safety" : "extends";
  const heirs = [...automation.values()].filter((profile) => profile[key] === name);
  const inConfig = profilesNamedIn(config).filter(({ profile }) => kind === "automation" && profile === name);
  return [
    ...heirs.map((heir) => `the profile "${heir.name}"`),
    ...inConfig.map(({ place }) => `the config's ${place}`),
  ];
}

/** Returns the definitions as they were. */
function remove(tx: Transaction, config: Config, kind: ProfileKind, name: string): ProfileDefinitions {
  const { profiles, audit } = tx;
  const before = profiles.definitions;
  assertNotBuiltIn(kind, name);
  VIEWS[kind](name, before);
  const users = usersOf(before, config, kind, name);
  if (users.length > 0)
    throw new RequestError("conflict", `"${name}" is named by ${users.join(" and ")}. Change that first.`);
  profiles.set(kind, name);
  audit.append("profile.removed", {}, { context: { kind, name } });
  return before;
}

export const profileHandlers = {
  "automation_profile.add": ({ store }, _, { profile }) =>
    store.commit((tx) => automationView(profile.name, add(tx, "automation", profile))),
  "automation_profile.remove": ({ config, store }, _, { name }) =>
    store.commit((tx) => automationView(name, remove(tx, config, "automation", name))),
  "automation_profile.show": ({ store }, _, { name }) => automationView(name, store.profiles.definitions),
  "automation_profile.list": ({ store }) => {
    const { definitions } = store.profiles;
    const names = [...BUILT_IN_PROFILES.keys(), ...[...definitions.automation.keys()].sort()];
    return { profiles: names.map((name) => automationView(name, definitions)) };
  },

  "safety_profile.add": ({ store }, _, { profile }) =>
    store.commit((tx) => safetyView(profile.name, add(tx, "safety", profile))),
  "safety_profile.remove": ({ config, store }, _, { name }) =>
    store.commit((tx) => safetyView(name, remove(tx, config, "safety", name))),
  "safety_profile.show": ({ store }, _, { name }) => safetyView(name, store.profiles.definitions),
  "safety_profile.list": ({ store }) => {
    const { definitions } = store.profiles;
    return { profiles: [...definitions.safety.keys()].sort().map((name) => safetyView(name, definitions)) };
  },
} satisfies Partial<Handlers>;
