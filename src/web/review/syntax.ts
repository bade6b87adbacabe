// Finds the syntax and the changed words of a patch's lines. It is a bundle of its own, which the page loads only when
// it first shows a line. The page's policy allows no worker, so each step is bounded, and the page runs between steps.
import { diffWordsWithSpace } from "diff";
import { common, createLowlight } from "lowlight";
import type { PatchLine } from "./patch.ts";

/** A piece of a line. The pieces of a line, joined, are exactly its text. */
export interface Token {
  text: string;
  /** As highlight.js names it, such as `hljs-keyword`. */
  scope?: string | undefined;
  isChanged?: boolean;
}

type Range = [start: number, end: number];
type SyntaxNode = ReturnType<typeof lowlight.highlight>["children"][number];

/** A grammar's patterns can take more than linear time, so they see only short lines, and few at once. */
const COLOURED_LINE_CHARS = 400;
const COLOURED_PASSAGE_CHARS = 4000;
/** After a passage that took longer than this, the rest of its lines stay plain. */
const SLOW_PASSAGE_MS = 300;
const COMPARED_LINE_CHARS = 2000;
const MOST_WORD_EDITS = 40;
/** Lines that share less than this are different lines, and not one that was edited. */
const LEAST_SHARED = 0.4;
const SLICE_MS = 8;

const lowlight = createLowlight(common);
lowlight.registerAlias({
  xml: ["vue", "svelte", "htm"],
  json: ["json5", "webmanifest"],
  ini: ["cfg", "conf"],
});

let sliceEnd_ms = 0;
let nextSlice: Promise<void> | undefined;

/** All files share one slice of time. */
async function pace(): Promise<void> {
  while (performance.now() > sliceEnd_ms) {
    nextSlice ??= new Promise((resolve) => setTimeout(resolve)).then(() => {
      [nextSlice, sliceEnd_ms] = [undefined, performance.now() + SLICE_MS];
    });
    await nextSlice;
  }
}

function languageOf(path: string): string | undefined {
  const name = /[^./]*$/.exec(path.slice(-20))?.[0].toLowerCase() ?? "";
  return /^[a-z\d+]+$/.test(name) && lowlight.registered(name) ? name : undefined;
}

/** A passage can begin inside a comment. This gives the line that would have opened it. */
function openerOf(texts: string[], language: string): string {
  if (language !== "md" && /^\s+\*(\s|\/|$)/.test(texts[0] ?? "")) return "/*";
  const quotes = language === "py" ? texts.findIndex((text) => text.includes('"""')) : -1;
  return quotes > 0 && texts[quotes]?.trim() === '"""' && !texts[quotes - 1]?.endsWith(":") ? '"""' : "";
}

function coloured(texts: string[], language: string): Token[][] {
  const lines: Token[][] = [[]];
  function visit(node: SyntaxNode, scope?: string): void {
    if (node.type === "element")
      for (const child of node.children) visit(child, (node.properties.className as string[])[0]);
    if (node.type !== "text") return;
    for (const [index, text] of node.value.split("\n").entries()) {
      if (index > 0) lines.push([]);
      if (text) lines.at(-1)?.push({ text, scope });
    }
  }
  const source = [openerOf(texts, language), ...texts].join("\n");
  for (const node of lowlight.highlight(language, source).children) visit(node);
  return lines.slice(1);
}

/** Runs of lines that follow each other in one version of the file. A long run is cut, if possible before a definition. */
function* passagesOf(lines: PatchLine[], other: PatchLine["kind"]): Generator<PatchLine[]> {
  let [passage, chars]: [PatchLine[], number] = [[], 0];
  for (const line of lines) {
    if (line.kind === other || line.text.length > COLOURED_LINE_CHARS) continue;
    const isGoodCut =
      chars > COLOURED_PASSAGE_CHARS / 2 && passage.at(-1)?.text === "" && /^\S/.test(line.text);
    if (line.kind === "note" || isGoodCut || chars + line.text.length > COLOURED_PASSAGE_CHARS) {
      yield passage;
      [passage, chars] = [[], 0];
    }
    if (line.kind === "note") continue;
    passage.push(line);
    chars += line.text.length + 1;
  }
  yield passage;
}

/** Each removed line with the added one that has taken its place. */
function* pairsOf(lines: PatchLine[]): Generator<[PatchLine, PatchLine]> {
  let removed: PatchLine[] = [];
  for (const line of lines) {
    const partner = line.kind === "added" ? removed.shift() : undefined;
    if (partner) yield [partner, line];
    if (line.kind === "removed") removed.push(line);
    if (line.kind === "same") removed = [];
  }
}

function changedWords(before: string, after: string): [Range[], Range[]] | undefined {
  const longer = Math.max(before.length, after.length);
  if (longer > COMPARED_LINE_CHARS) return undefined;
  const ranges: [Range[], Range[]] = [[], []];
  let [old, fresh, shared] = [0, 0, 0];
  const parts = diffWordsWithSpace(before, after, { maxEditLength: MOST_WORD_EDITS });
  for (const { value, added, removed } of parts ?? []) {
    if (removed) ranges[0].push([old, old + value.length]);
    else if (added) ranges[1].push([fresh, fresh + value.length]);
    else shared += value.trim().length;
    if (!added) old += value.length;
    if (!removed) fresh += value.length;
  }
  const shorter = Math.min(before.trim().length, after.trim().length);
  return parts && shared >= shorter * LEAST_SHARED ? ranges : undefined;
}

function withChanged(tokens: Token[], ranges: Range[]): Token[] {
  let next = 0;
  return tokens.flatMap(({ text, scope }) => {
    const start = next;
    next += text.length;
    const cuts = [...new Set([start, ...ranges.flat().filter((at) => at > start && at < next), next])];
    return cuts.slice(0, -1).map((from, index) => ({
      text: text.slice(from - start, (cuts[index + 1] ?? next) - start),
      scope,
      isChanged: ranges.some((range) => range[0] <= from && from < range[1]),
    }));
  });
}

/** A line that is not in the result is shown plain. */
export async function tokensOf(
  lines: PatchLine[],
  path: string,
  signal?: AbortSignal,
): Promise<Map<PatchLine, Token[]>> {
  const tokens = new Map<PatchLine, Token[]>();
  const language = languageOf(path);
  for (const passage of [...passagesOf(lines, "added"), ...passagesOf(lines, "removed")]) {
    await pace();
    if (!language || signal?.aborted) break;
    const start_ms = performance.now();
    const texts = passage.map(({ text }) => text);
    const found = coloured(texts, language);
    // Colours must never change what a line says.
    for (const [index, line] of passage.entries())
      if (found[index]?.map(({ text }) => text).join("") === line.text) tokens.set(line, found[index]);
    if (performance.now() - start_ms > SLOW_PASSAGE_MS) break;
  }
  for (const pair of pairsOf(lines)) {
    await pace();
    if (signal?.aborted) break;
    const ranges = changedWords(pair[0].text, pair[1].text);
    for (const [side, line] of pair.entries())
      if (ranges)
        tokens.set(line, withChanged(tokens.get(line) ?? [{ text: line.text }], ranges[side] ?? []));
  }
  return tokens;
}
