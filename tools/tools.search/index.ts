import MiniSearch from "minisearch";
import type { Context, ToolDescription } from "toolward/tool";
import { signatureOf } from "./signature.ts";

interface Input {
  query?: string;
  offset?: number;
  limit?: number;
}

interface Output {
  tools: (Pick<ToolDescription, "name" | "description" | "effect" | "cost"> & { signature: string })[];
  total: number;
  next_offset?: number;
}

/** Splits text into words, and also splits names such as `fs.read`, `read_file` and `readFile`. */
const tokenize = (text: string): string[] => text.split(/[^\p{L}\p{N}]+|(?<=\p{Ll})(?=\p{Lu})/u);

function rank(tools: ToolDescription[], query: string): ToolDescription[] {
  const index = new MiniSearch<ToolDescription>({
    idField: "name",
    fields: ["name", "description", "category"],
    tokenize,
  });
  index.addAll(tools);
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const found = index
    .search(query, { boost: { name: 3 }, prefix: true, fuzzy: 0.2 })
    .map(({ id }) => id as string);
  return [...new Set([query.trim(), ...found])].flatMap((name) => byName.get(name) ?? []);
}

export async function execute({ query = "", offset = 0, limit = 8 }: Input, ctx: Context): Promise<Output> {
  const all = await ctx.tools.list();
  const found = query.trim() === "" ? all : rank(all, query);
  const tools = found.slice(offset, offset + limit).map((tool) => {
    const { name, description, effect, cost } = tool;
    return { name, description, effect, cost, signature: signatureOf(tool) };
  });
  return {
    tools,
    total: found.length,
    next_offset: offset + limit < found.length ? offset + limit : undefined,
  };
}
