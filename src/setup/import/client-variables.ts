// From each client's way to write a variable to Toolward's.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of the files, not of this code
import { basename } from "node:path";
import { isObject } from "../../../runtime/base/json.ts";
import { valueAt } from "../files/splice.ts";
import { literal } from "../shell-variables.ts";
import type { ClientServer } from "./client-servers.ts";
import { Unfit } from "./unfit.ts";

/** `PWD` is among them because the daemon's own is some other folder. */
const PROJECT_NAMES = ["workspaceFolder", "workspaceRoot", "cwd", "PWD", "CLAUDE_PROJECT_DIR"];
const PLACEHOLDER = /\$\{((?:[^{}]|\{[^{}]*\})*)\}/g;

/** VS Code asks for an input. Here a variable holds the answer, under a name that no other program uses. */
function inputVariable({ settings, path }: ClientServer, id: string): string {
  const inputs = [valueAt(settings, [...path.slice(0, -2), "inputs"])].flat().filter(isObject);
  const fallback = inputs.find((input) => input.id === id)?.default;
  const name = `INPUT_${id.replace(/\W/g, "_").toUpperCase()}`;
  return typeof fallback === "string" ? `\${${name}:-${fallback}}` : `\${${name}}`;
}

function placeholder(server: ClientServer, inside: string, isAll: boolean): string {
  const { project } = server;
  const [, name = "", fallback] = /^(?:env:(?!-))?(\w+)(?::-(.*))?$/s.exec(inside) ?? [];
  // The folder alone says where to work. A path in it is a file of the project, such as the server's code.
  if (PROJECT_NAMES.includes(name)) return project && !isAll ? literal(project) : "${workspace}";
  if (name === "CLAUDE_PLUGIN_ROOT" && project) return literal(project);
  if (name === "workspaceFolderBasename" && project) return literal(basename(project));
  if (name === "userHome") return "${HOME}";
  if (name === "pathSeparator" || inside === "/") return "/";
  if (inside.startsWith("input:")) return inputVariable(server, inside.slice("input:".length));
  if (!name || name === "workspaceFolderBasename")
    throw new Unfit(`only its client can fill in \${${inside}}; write the value, or \${NAME} for a variable`);
  return fallback === undefined ? `\${${name}}` : `\${${name}:-${translate(server, fallback)}}`;
}

/** Gemini CLI leaves `$word` as it is unless the variable is set, so a `$` in a password stays. */
const withBraces = (text: string): string =>
  text.replace(/\$([A-Za-z_]\w*)/g, (written, name: string) =>
    name === name.toUpperCase() || Object.hasOwn(process.env, name) ? `\${${name}}` : written,
  );

export function translate(server: ClientServer, text: string): string {
  if (server.dialect === "codex") return literal(text);
  const braced = server.dialect === "gemini" ? withBraces(text) : text;
  return braced.replace(PLACEHOLDER, (written, inside: string) =>
    placeholder(server, inside, written === braced),
  );
}
