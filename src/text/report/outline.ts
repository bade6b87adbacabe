// The report in words, before it has a form. The page and the Markdown both only lay this out, so they cannot disagree.
import type { Owner } from "../../../runtime/protocol/report.ts";
import { counted } from "../counted.ts";

/** Text that an agent, a tool or the user chose. It is never shown as markup. */
export interface Foreign {
  kind: "name" | "code" | "prose";
  text: string;
}

/** Its plain strings are our own words. */
export type Phrase = (string | Foreign)[];

export interface Detail {
  /** A state, such as `added`, which the page shows as a badge. */
  mark?: string;
  text: Phrase;
}

export interface Entry extends Detail {
  note?: Phrase | undefined;
  /** An amount or a count, and its part of the section's total, from 0 to 1. */
  figure?: string;
  share?: number;
  at?: string | undefined;
  details?: Detail[];
  /** Where to go on: `path` on the page, or `commands` in a terminal. */
  link?: { label: string; path: string } | undefined;
  commands?: string[] | undefined;
  /** The event of a refusal, whose rule the page can explain. */
  refusal?: number | undefined;
}

export interface Group {
  title?: Phrase;
  entries: Entry[];
}

export interface Section {
  title: string;
  /** What it all comes to, also with what is not listed. */
  summary: string;
  groups: Group[];
  /** What a limit has kept out of the groups. */
  unlisted: Entry[];
}

export const name = (text: string): Foreign => ({ kind: "name", text });
export const code = (text: string): Foreign => ({ kind: "code", text });
export const prose = (text: string): Foreign => ({ kind: "prose", text });

/** A tag for templates, whose values may be foreign text or other phrases. */
export const phrase = (words: TemplateStringsArray, ...values: (string | Foreign | Phrase)[]): Phrase =>
  words.flatMap((word, index) => [word, values[index] ?? []].flat());

export const joined = (phrases: Phrase[], separator: string): Phrase =>
  phrases.flatMap((it, index) => (index > 0 ? [separator, ...it] : it));

/** Such as "2 approvals, 1 login and 3 plans". What is false is left out. */
export const inWords = (parts: (string | false | 0 | undefined)[]): string =>
  new Intl.ListFormat("en-GB").format(parts.flatMap((part) => part || []));

export const who = ({ session_name }: Pick<Owner, "session_name">): Foreign =>
  name(session_name ?? "An unnamed session");

const NO_PROJECT = "Without a project";

export function projectName(folder: string): Phrase {
  return folder === "" ? [NO_PROJECT] : [name(folder.split("/").at(-1) || folder), " ", code(folder)];
}

/** The projects come in the order of their first entries, and what has none comes last. */
export function byProject(entries: [Pick<Owner, "project">, Entry][]): Group[] {
  const groups = [...Map.groupBy(entries, ([{ project }]) => project)];
  return groups
    .sort(([a], [b]) => Number(a === "") - Number(b === ""))
    .map(([project, own]) => ({
      title: projectName(project),
      entries: own.map(([, entry]) => entry),
    }));
}

/** Says how many of `all` are not listed, if any. */
export function unlisted(listed: unknown[], all: number, noun: string, more: Partial<Entry> = {}): Entry[] {
  return all > listed.length
    ? [{ text: [`Not listed: ${counted(all - listed.length, `more ${noun}`)}`], ...more }]
    : [];
}
