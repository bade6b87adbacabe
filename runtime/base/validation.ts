import { z } from "zod";
import { type Fault, quote, RequestError } from "./errors.ts";
import { LIMITS } from "./limits.ts";
import { nearest } from "./suggest.ts";

export const name = z.string().min(1).max(LIMITS.name_chars);
export const note = z.string().max(LIMITS.note_chars);
export const usd = z.number().min(0).max(LIMITS.usd);
export const count = z.int().min(0);

/** In YAML a key with nothing under it reads as null, and means the same as an empty section. */
export function section<Schema extends z.ZodType>(schema: Schema) {
  return schema.nullish().transform((value) => (value ?? schema.parse({})) as z.output<Schema>);
}

export function parseOrThrow<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw RequestError.invalid(faultsOf(schema, value));
}

/** Parses a second time, the slow way, to say what is wrong in a user's terms. */
export function faultsOf(schema: z.ZodType, value: unknown): Fault[] {
  const issues = schema.safeParse(value, { reportInput: true }).error?.issues ?? [];
  const faults = issues.slice(0, LIMITS.faults).flatMap((issue) => explain(schema, issue, []));
  return faults.slice(0, LIMITS.faults);
}

function explain(root: z.ZodType, issue: z.core.$ZodIssue, above: Fault["path"]): Fault[] {
  const path = [...above, ...(issue.path as Fault["path"])];
  if (issue.code === "unrecognized_keys") {
    return issue.keys
      .slice(0, LIMITS.faults)
      .map((key) => ({ path: [...path, key], message: unknownKey(root, path, key) }));
  }
  if (issue.code === "invalid_union") {
    // The branch that the user meant is the one whose type fits.
    const meant = issue.errors.find(
      (branch) => !branch.some((it) => it.code === "invalid_type" && !it.path.length),
    );
    if (meant) return meant.slice(0, LIMITS.faults).flatMap((inner) => explain(root, inner, path));
  }
  if (issue.code === "invalid_key") return issue.issues.map(({ message }) => ({ path, message }));
  if (issue.code === "custom") return [{ path, message: issue.message }];
  const rule = issue.message.replace(/^(Invalid \w+|Too \w+): /, "").replace(/, received .*/, "");
  return [
    {
      path,
      message: issue.input === undefined ? `is required (${rule})` : `${rule}, got ${quote(issue.input)}`,
    },
  ];
}

function unknownKey(root: z.ZodType, path: Fault["path"], key: string): string {
  const keys = keyPaths(z.toJSONSchema(root, { io: "input", unrepresentable: "any" }), []);
  const isHere = (found: string[]): boolean =>
    found.length === path.length + 1 && path.every((step, index) => ["*", step].includes(found[index] ?? ""));
  const siblings = keys.filter(isHere).map((found) => found.at(-1) ?? "");
  const homes = keys.filter((found) => found.at(-1) === key).map((found) => found.join("."));
  if (homes.length > 0) return `unknown key here; it belongs at ${[...new Set(homes)].join(" or ")}`;
  const meant = nearest(key, siblings);
  return meant
    ? `unknown key; did you mean "${meant}"?`
    : `unknown key; the keys are ${siblings.join(", ") || "none"}`;
}

/** Every key that a schema knows, as a path; `*` stands for any index or name. */
function keyPaths(schema: z.core.JSONSchema._JSONSchema | undefined, path: string[]): string[][] {
  if (typeof schema !== "object") return [];
  return [
    ...Object.entries(schema.properties ?? {}).flatMap(([key, inner]) => [
      [...path, key],
      ...keyPaths(inner, [...path, key]),
    ]),
    ...(schema.anyOf ?? schema.oneOf ?? []).flatMap((branch) => keyPaths(branch, path)),
    ...[schema.items ?? [], schema.additionalProperties]
      .flat()
      .flatMap((inner) => keyPaths(inner, [...path, "*"])),
  ];
}

/** Whether JSON nests deeper than the limit. Serialisers and validators recurse, so this comes first. */
export function isTooDeep(value: unknown, levelsLeft: number = LIMITS.json_depth): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (levelsLeft === 0) return true;
  for (const inner of Array.isArray(value) ? value : Object.values(value)) {
    if (isTooDeep(inner, levelsLeft - 1)) return true;
  }
  return false;
}

export const isHttpUrl = (url: string): boolean => /^https?:$/.test(URL.parse(url)?.protocol ?? "");
