// Reads and changes the values in a file of settings, whatever its format.
import { isDeepStrictEqual } from "node:util";
import { RequestError } from "../../../runtime/base/errors.ts";
import { isObject } from "../../../runtime/base/json.ts";
import { readText } from "../../../runtime/config/document.ts";
import { JSON_FORMAT } from "./json.ts";
import { type Format, type KeyPath, SyntaxFault, valueAt, withValue } from "./splice.ts";
import { TOML_FORMAT } from "./toml.ts";
import { YAML_FORMAT } from "./yaml.ts";

export type Settings = Record<string, unknown>;

export const isToml = (file: string): boolean => /\.toml(\.|$)/i.test(file);

const formatOf = (file: string): Format =>
  isToml(file) ? TOML_FORMAT : file.endsWith(".yaml") ? YAML_FORMAT : JSON_FORMAT;

export function parseSettings(file: string, text: string): Settings {
  try {
    const value = formatOf(file).parse(text);
    if (isObject(value)) return value;
    throw new SyntaxFault(1, "expected an object of settings");
  } catch (error) {
    if (!(error instanceof SyntaxFault)) throw error;
    throw new RequestError("invalid_params", `${file}:${error.line}: ${error.message}`);
  }
}

export const readSettings = (file: string): Settings => parseSettings(file, readText(file));

/** Without prototypes and empty sections, in which parsers and formats differ. */
function essence(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(essence);
  if (!isObject(value) || value instanceof Date) return value ?? undefined;
  const entries = Object.entries(value).map(([key, inner]) => [key, essence(inner)]);
  const kept = entries.filter(([, inner]) => inner !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

export const meanTheSame = (a: unknown, b: unknown): boolean => isDeepStrictEqual(essence(a), essence(b));

/**
 * The text with `value` at the path, or with nothing there if it is undefined. The result is parsed again,
 * so that a layout which the editors mistake ends in a refusal, and never in a damaged file.
 */
export function withSetting(file: string, text: string, path: KeyPath, value: unknown): string {
  const before = parseSettings(file, text);
  const old = valueAt(before, path);
  if (value === undefined ? old === undefined : meanTheSame(old, value)) return text;
  const format = formatOf(file);
  const refusal = (cause?: unknown): Error =>
    new Error(`${file}: ${path.join(".")} cannot be changed without touching the rest. Edit it yourself.`, {
      cause,
    });
  try {
    const edited = value === undefined ? format.remove(text, path) : format.set(text, path, value);
    if (meanTheSame(format.parse(edited), withValue(before, path, value))) return edited;
  } catch (error) {
    throw refusal(error);
  }
  throw refusal();
}
