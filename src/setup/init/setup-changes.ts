// The changes that set a client up.
import { resolve } from "node:path";
import { isObject } from "../../../runtime/base/json.ts";
import { parseSettings, type Settings, withSetting } from "../files/settings.ts";
import { type KeyPath, valueAt } from "../files/splice.ts";
import { editableText } from "../files/user-file.ts";
import { isToolward } from "../import/convert.ts";
import type { FileChange } from "../preview.ts";
import type { ClientSetup } from "./clients.ts";
import { type GateCommand, newGateCommand, type SessionTerms, withTerms } from "./gate-command.ts";

export const GATE_NAME = "toolward";

/** Sets each single value, so that the keys beside it stay. A list keeps the items that it has. */
export function merged(file: string, text: string, path: KeyPath, value: unknown): string {
  const old = valueAt(parseSettings(file, text), path);
  if (isObject(value) && old !== undefined)
    return Object.entries(value).reduce(
      (all, [key, inner]) => merged(file, all, [...path, key], inner),
      text,
    );
  const isList = Array.isArray(value) && Array.isArray(old);
  return withSetting(file, text, path, isList ? [...old, ...value.filter((it) => !old.includes(it))] : value);
}

function withGate(client: ClientSetup, file: string, text: string, terms: SessionTerms): string {
  const path = [client.section, GATE_NAME];
  const old = valueAt(parseSettings(file, text), path) as GateCommand | undefined;
  if (old === undefined)
    return withSetting(file, text, path, {
      ...withTerms(newGateCommand(client.workspace), terms),
      ...client.entry,
    });
  if (!(isToolward(Object(old)) && Array.isArray(old.args)))
    throw new Error(
      `${file} has a server named ${GATE_NAME} that does not run "toolward mcp". Rename or remove it.`,
    );
  const { args } = withTerms({ ...old, args: old.args.map(String) }, terms);
  return merged(file, withSetting(file, text, [...path, "args"], args), path, client.entry ?? {});
}

export function setupChanges(client: ClientSetup, project: string, terms: SessionTerms): FileChange[] {
  const settings: Record<string, Settings> = { [client.file()]: {}, ...client.settings?.() };
  const edited = Object.entries(settings).map(([name, values]): FileChange => {
    const file = resolve(project, name);
    const withValues = (text: string): string => merged(file, text, [], values);
    return {
      file,
      edit: name === client.file() ? (text) => withGate(client, file, withValues(text), terms) : withValues,
    };
  });
  const own = Object.entries(client.ownFiles ?? {}).map(
    ([name, content]): FileChange => ({
      file: resolve(project, name),
      edit: (text) => (text.trim() ? text : content),
    }),
  );
  return [...edited, ...own];
}

/** Those of Toolward's own files that the user has changed. They are left as they are. */
export const changedOwnFiles = ({ ownFiles = {} }: ClientSetup): string[] =>
  Object.keys(ownFiles).filter((name) => editableText(name).replaceAll("\r", "") !== ownFiles[name]);
