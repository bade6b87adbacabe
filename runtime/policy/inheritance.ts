import { type Fault, RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { didYouMean } from "../base/suggest.ts";
import { BUILT_IN_PROFILES, DEFAULT_PROFILE, DEFAULT_SAFETY } from "./built-in-profiles.ts";
import type { AutomationDefinition, Profile, Safety, SafetyDefinition } from "./profile.ts";

/** The profiles that users have added, by name. */
export interface ProfileDefinitions {
  automation: ReadonlyMap<string, AutomationDefinition>;
  safety: ReadonlyMap<string, SafetyDefinition>;
}

const invalid = (path: Fault["path"], message: string): RequestError =>
  RequestError.invalid([{ path, message }]);

export function unknownProfile(name: string, { automation }: ProfileDefinitions): string {
  const hint = didYouMean(name, [...BUILT_IN_PROFILES.keys(), ...automation.keys()]);
  return `there is no automation profile "${name}".${hint}`;
}

export function resolveSafety({
  $schema: _,
  name: __,
  description: ___,
  ...fields
}: SafetyDefinition): Safety {
  return checked({ ...DEFAULT_SAFETY, ...fields }, []);
}

/** Fills a profile in from those it extends. Faults have paths into the named profile's definition. */
export function resolveProfile(name: string, definitions: ProfileDefinitions, heirs: string[] = []): Profile {
  const builtIn = BUILT_IN_PROFILES.get(name);
  if (builtIn) return builtIn;
  const own = definitions.automation.get(name);
  const chain = [...heirs, name];
  if (!own) throw invalid(heirs.length > 0 ? ["extends"] : [], unknownProfile(name, definitions));
  if (heirs.includes(name)) throw invalid(["extends"], `makes a cycle: ${chain.join(" → ")}`);
  if (chain.length > LIMITS.extends_depth)
    throw invalid(["extends"], `goes more than ${LIMITS.extends_depth} deep`);

  const parent = resolveProfile(own.extends ?? DEFAULT_PROFILE, definitions, chain);
  return {
    name,
    description: own.description,
    unattended: own.unattended ?? parent.unattended,
    thresholds: { ...parent.thresholds, ...own.thresholds },
    safety:
      typeof own.safety === "string"
        ? namedSafety(own.safety, definitions)
        : checked({ ...parent.safety, ...own.safety }, ["safety"]),
    guards: { ...parent.guards, ...own.guards },
  };
}

function namedSafety(name: string, { safety }: ProfileDefinitions): Safety {
  const definition = safety.get(name);
  if (definition) return resolveSafety(definition);
  throw invalid(["safety"], `there is no safety profile "${name}".${didYouMean(name, [...safety.keys()])}`);
}

function checked(safety: Safety, path: Fault["path"]): Safety {
  const { max_cost_per_plan: perPlan, max_total_cost: total } = safety;
  if (perPlan === null || total === null || perPlan <= total) return safety;
  throw invalid([...path, "max_cost_per_plan"], `${perPlan} is above max_total_cost, ${total}`);
}
