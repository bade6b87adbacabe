import type { Guards, Profile, Safety } from "./profile.ts";

export const DEFAULT_PROFILE = "supervised";

export const DEFAULT_SAFETY: Safety = {
  require_sandbox: true,
  require_checkpoints: true,
  allow_unsafe_tools: false,
  require_human_approval: false,
  allowed_skill_categories: [],
  max_cost_per_plan: null,
  max_total_cost: null,
  max_retries_per_step: 3,
};

const DEFAULT_GUARDS: Guards = {
  allowed_hosts: [],
  tool_denylist: [],
  tool_allowlist: null,
  max_tool_calls_per_step: null,
  max_total_cost: null,
  require_approval_for_writes: false,
  require_approval_for_apply: false,
  max_consecutive_failures: 30,
  hidden_paths: [],
  rules: [],
};

/** Gives a profile that an older version has stored the defaults of the settings that were added since. */
export const withDefaults = (stored: Profile): Profile => ({
  ...stored,
  safety: { ...DEFAULT_SAFETY, ...stored.safety },
  guards: { ...DEFAULT_GUARDS, ...stored.guards },
});

type Row = [
  start_execute: number,
  read: number,
  write: number,
  external: number,
  rollback: number,
  apply: number,
];

function builtIn(name: string, row: Row, description: string, also?: Partial<Profile>): [string, Profile] {
  const [start_execute, read_call, write_call, external_call, rollback, apply] = row;
  const thresholds = { start_execute, read_call, write_call, external_call, rollback, apply };
  const defaults = { unattended: false, thresholds, safety: DEFAULT_SAFETY, guards: DEFAULT_GUARDS };
  return [name, { name, description, ...defaults, ...also }];
}

export const BUILT_IN_PROFILES: ReadonlyMap<string, Profile> = new Map([
  builtIn("manual", [1, 1, 1, 1, 1, 1], "Asks before everything."),
  builtIn("review", [0, 0, 1, 1, 1, 1], "Reads freely; asks before every change."),
  builtIn("supervised", [1, 0, 0, 1, 1, 1], "Asks before the first change, and before anything external."),
  builtIn("cautious", [0, 0, 0.6, 0.7, 0.6, 1], "Asks until a tool has earned confidence in the project."),
  builtIn("trusted", [0, 0, 0, 0, 1, 1], "Asks before a rollback or an apply."),
  builtIn("auto", [0, 0, 0, 0, 0, 1], "Asks before an apply."),
  builtIn("ci", [0, 0, 0, 0, 0, 0], "Never waits for a person: what would ask is refused.", {
    unattended: true,
  }),
  builtIn("full-auto", [0, 0, 0, 0, 0, 0], "Admits unsafe and unsandboxed tools, and applies unasked.", {
    safety: {
      ...DEFAULT_SAFETY,
      require_sandbox: false,
      require_checkpoints: false,
      allow_unsafe_tools: true,
    },
  }),
]);
