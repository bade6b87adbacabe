import type { ImageContent } from "@modelcontextprotocol/server";
import type { NextCall } from "../pages.ts";

/** A built-in tool's output in the form that a model knows from a terminal. Toolward's own remarks are in brackets. */
export interface Shaped {
  text: string;
  /** The call that goes on where the tool stopped at its own limit. */
  continuation?: NextCall | undefined;
  image?: ImageContent;
}

export type Input = Record<string, unknown>;

/** Joins the parts that there are, each from the start of a line. */
export function joined(...parts: (string | false | undefined)[]): string {
  return parts.reduce<string>((text, part) => {
    if (!part) return text;
    return text === "" || text.endsWith("\n") ? text + part : `${text}\n${part}`;
  }, "");
}

export function continuationOf(tool: string, input: Input, offset: number | undefined): NextCall | undefined {
  return offset === undefined ? undefined : { tool, input: { ...input, offset } };
}

/** A name that could pass for several lines, or for a remark, is quoted. */
export const pathText = (path: string): string =>
  /^"|^\[.*\]$|\p{Cc}/u.test(path) ? JSON.stringify(path) : path;

export const LOSSY = "[\ufffd stands for bytes that are not UTF-8.]";
