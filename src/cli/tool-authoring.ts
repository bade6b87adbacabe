// `tool new` and `tool check`, which need no daemon.
import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { z } from "zod";
import { RequestError } from "../../runtime/base/errors.ts";
import { parseOrThrow } from "../../runtime/base/validation.ts";
import { type Manifest, toolName } from "../../runtime/tools/manifest.ts";
import { type BrokenTool, ToolRegistry, toolFoldersIn } from "../../runtime/tools/registry.ts";
import { packagePath } from "../../sandbox/base/package-path.ts";
import { Home } from "../home.ts";

const manifestFor = (
  name: string,
): string => `# yaml-language-server: $schema=${packagePath("docs/schemas/tool.json")}
name: "${name}"
description: Counts the words of a text.
category: text
effect: read # read: changes nothing; write: the workspace; external: the world
idempotent: true # only idempotent tools are run again without being asked
cost: 0 # US dollars: the most that one attempt should cost
input:
  type: object
  additionalProperties: false
  properties:
    text: { type: string }
`;

const CODE = `import type { Context } from "toolward/tool";

export function execute({ text = "" }: { text?: string }, ctx: Context): { words: number } {
  ctx.log(\`counting \${text.length} characters\`);
  return { words: text.split(/\\s+/).filter(Boolean).length };
}
`;

/** Writes a sample tool, and returns the message for the user. */
export function createTool(name: string, toolsFolder: string): string {
  parseOrThrow(z.object({ name: toolName }), { name });
  const folder = resolve(toolsFolder, name);
  if (existsSync(folder)) throw new Error(`${folder} already exists.`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "tool.yaml"), manifestFor(name));
  writeFileSync(join(folder, "index.ts"), CODE);
  return `Wrote ${folder}. To try it, start the daemon with --tools ${dirname(folder)}, then:
  toolward run ${name} --input '{"text": "hello there"}'`;
}

/** Loads tools without running them. A path is a folder of tools, one tool's folder, or a file in that. */
export async function checkTools(paths: string[]): Promise<{ tools: Manifest[]; broken: BrokenTool[] }> {
  const roots = paths.map((path) => {
    const root = existsSync(path) && realpathSync(statSync(path).isDirectory() ? path : dirname(path));
    if (root && toolFoldersIn(root).length > 0) return root;
    throw new RequestError(
      "invalid_params",
      `${resolve(path)} holds no tool: a tool is a folder with a tool.yaml.`,
    );
  });
  const registry = new ToolRegistry(roots, new Home().path);
  await registry.load();
  return { tools: registry.tools.map(({ manifest }) => manifest), broken: registry.broken };
}
