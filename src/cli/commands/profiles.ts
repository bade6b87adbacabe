import { isDeepStrictEqual } from "node:util";
import type { Command } from "commander";
import { type Result, ToolwardError } from "../../client/index.ts";
import { withDocument } from "../from-file.ts";
import { type Cells, details, money, table } from "../output.ts";
import { ask, asOperator, type JsonFlag, query } from "../query.ts";

const AUTOMATION_COLUMNS: Cells<Result<"automation_profile.show">> = {
  name: (it) => it.name,
  extends: (it) => it.extends ?? "(built in)",
  description: (it) => it.description,
};

const SAFETY_COLUMNS: Cells<Result<"safety_profile.show">> = {
  name: (it) => it.name,
  sandbox: (it) => it.require_sandbox,
  "unsafe tools": (it) => it.allow_unsafe_tools,
  "per plan": (it) => money(it.max_cost_per_plan),
  total: (it) => money(it.max_total_cost),
  description: (it) => it.description,
};

/** Flattens a profile into its settings, each under the dotted name by which a decision cites it. */
function settings(value: unknown, path = ""): [string, string][] {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    return [[path, typeof value === "string" ? value : JSON.stringify(value)]];
  }
  return Object.entries(value).flatMap(([key, inner]) => settings(inner, path ? `${path}.${key}` : key));
}

/**
 * Converts the output of `automation-profile show --json` back into a definition. Anything else is unchanged.
 */
async function definitionOf(document: unknown): Promise<unknown> {
  const { built_in, safety_profile: named, ...shown } = Object(document);
  if (built_in === undefined) return document;
  const definition = { ...shown, extends: shown.extends ?? undefined };
  if (named === null || named === undefined) return definition;
  const {
    name,
    description: _,
    ...safety
  } = await asOperator((client) => client.call("safety_profile.show", { name: named }));
  if (isDeepStrictEqual(shown.safety, safety)) return { ...definition, safety: name };
  // The inline limits differ from the named safety profile's. Picking either would silently drop a limit.
  const message = `is not that of the safety profile "${name}". Change that one, or set safety_profile to null.`;
  throw new ToolwardError("invalid_params", message, [{ path: ["profile", "safety"], message }]);
}

function addProfileGroup(program: Command, kind: "automation" | "safety", description: string): Command {
  const group = program.command(`${kind}-profile`).description(description);
  query(group, "add <file>", "add or replace one, from YAML or JSON").action(
    (file: string, flags: JsonFlag) =>
      withDocument(file, "profile", async (document) => {
        const profile = kind === "automation" ? ((await definitionOf(document)) as never) : document;
        await ask(`${kind}_profile.add`, { profile }, flags, ({ name }) => `Added ${name}.`);
      }),
  );
  query(group, "show <name>", "show one, with all that it inherits").action((name: string, flags: JsonFlag) =>
    ask(`${kind}_profile.show`, { name }, flags, (profile) => details(Object.fromEntries(settings(profile)))),
  );
  query(group, "remove <name>", "remove one that nothing names").action((name: string, flags: JsonFlag) =>
    ask(`${kind}_profile.remove`, { name }, flags, () => `Removed ${name}.`),
  );
  return query(group, "list", "list them");
}

export function addProfileCommands(program: Command): void {
  addProfileGroup(program, "automation", "when an agent must ask, and what it may do").action(
    (flags: JsonFlag) =>
      ask("automation_profile.list", {}, flags, ({ profiles }) => table(profiles, AUTOMATION_COLUMNS, "")),
  );
  addProfileGroup(program, "safety", "hard limits that automation profiles share").action((flags: JsonFlag) =>
    ask("safety_profile.list", {}, flags, ({ profiles }) =>
      table(profiles, SAFETY_COLUMNS, "No safety profiles."),
    ),
  );
}
