// Counts the tokens of what a model is shown over MCP, against the raw text and grep's output, on real projects.
import { execFileSync } from "node:child_process";
import { globSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { countTokens } from "gpt-tokenizer";
import { type Daemon, startDaemon } from "./daemon.ts";
import { counted, ratio, setUp } from "./measure.ts";

const ROOT = join(import.meta.dirname, "..");
/** Toolward's own source, and two published packages. `BENCH_PROJECTS` names other folders, as PATH does. */
const PROJECTS = process.env.BENCH_PROJECTS?.split(":") ?? [
  "runtime",
  "node_modules/undici",
  "node_modules/express",
];
const FILES_PER_PROJECT = 60;
const PATTERNS = ["import|require", "Error", "return [a-z]+\\(", "default"];
const NEXT_CALL = /\n\[This is [^\n]* For more, call (\w+) with (\{[^\n]*\})\.]$/;

const tokensOf = (text: string): number => countTokens(text, { disallowedSpecial: new Set() });
const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

async function connectModel(daemon: Daemon, workspace: string) {
  const { token } = await daemon.operator.call("session.create", { profile: "full-auto", workspace });
  const client = new Client({ name: "claude-code", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  const url = new URL("/mcp", daemon.url.replace(/^ws/, "http"));
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit }));
  /** Every page, with the line that names the next. */
  async function pages(name: string, input: Record<string, unknown>): Promise<string[]> {
    const { content, isError } = await client.callTool({ name, arguments: input });
    const text = content.map((block) => (block.type === "text" ? block.text : "")).join("");
    if (isError) throw new Error(text);
    const [, tool, next = ""] = NEXT_CALL.exec(text) ?? [];
    return [text, ...(tool ? await pages(tool, JSON.parse(next)) : [])];
  }
  return { pages, [Symbol.asyncDispose]: () => client.close() };
}

export async function tokensSuite(): Promise<void> {
  await using daemon = await startDaemon();
  const total = { raw: 0, numbered: 0, unnumbered: 0, grep: 0, search: 0 };
  let files = 0;
  for (const cwd of PROJECTS.map((project) => resolve(ROOT, project))) {
    await using model = await connectModel(daemon, cwd);
    const all = globSync("**/*.{ts,js,py,md}", { cwd, exclude: ["**/node_modules"] }).sort();
    for (const path of all.filter((_, index) => index % Math.ceil(all.length / FILES_PER_PROJECT) === 0)) {
      const pages = await model.pages("fs_read", { path });
      files++;
      total.raw += tokensOf(readFileSync(join(cwd, path), "utf8"));
      total.numbered += sum(pages.map(tokensOf));
      total.unnumbered += sum(pages.map((page) => tokensOf(page.replace(/^\d+\t/gm, ""))));
    }
    for (const pattern of PATTERNS) {
      const args = ["-rnIE", "--exclude-dir=.git", "--", pattern];
      total.grep += tokensOf(execFileSync("grep", args, { cwd, encoding: "utf8", maxBuffer: 2 ** 28 }));
      total.search += sum((await model.pages("fs_search", { pattern })).map(tokensOf));
    }
  }
  setUp(
    `${files} files of ${counted(total.raw)} tokens, and searches of ${counted(total.grep)}, in o200k_base.`,
  );
  ratio("tokens of a file, without its line numbers: MCP / raw", total.unnumbered / total.raw, "≤", 1.05);
  ratio("tokens of a file, with them: MCP / raw", total.numbered / total.raw);
  ratio("tokens of a search: MCP / grep -rn", total.search / total.grep, "≤", 1.05);
}
