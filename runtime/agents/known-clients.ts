import { basename } from "node:path";
import { CLAUDE_CODE } from "./claude-code.ts";
import type { Client } from "./client.ts";
import { CODEX } from "./codex.ts";
import { GEMINI_CLI } from "./gemini-cli.ts";

export const CLIENTS = [CLAUDE_CODE, CODEX, GEMINI_CLI];

/** Commands whose next word, but for flags, is the program that they run. */
const RUNNERS = new Set(["npx", "pnpx", "bunx", "node", "bun", "pnpm dlx", "yarn dlx", "bun x"]);

function isNamedBy({ name, npm_package }: Client, word: string): boolean {
  const isPackage = word === npm_package || word.startsWith(`${npm_package}@`);
  return isPackage || basename(word) === name || word.includes(`node_modules/${npm_package}/`);
}

/** The client that a command starts, and where the client's own arguments begin. */
export function clientIn(command: string[]): { client: Client; args_at: number } | undefined {
  const [program = "", second] = command;
  const first = basename(program);
  const runnerWords = RUNNERS.has(`${first} ${second}`) ? 2 : RUNNERS.has(first) ? 1 : 0;
  const at = command.findIndex((word, index) => index >= runnerWords && !word.startsWith("-"));
  // After `npx --package` comes a package to install, which need not be what is run.
  if (["-p", "--package"].includes(command[at - 1] ?? "")) return undefined;
  const client = CLIENTS.find((it) => isNamedBy(it, command[at] ?? ""));
  return client && { client, args_at: at + 1 };
}
