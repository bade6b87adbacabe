// What a reader must know before an apply: the user's own changes, and what the review leaves out.
import type { ComponentChildren as Children } from "preact";
import { counted, number } from "../format.ts";
import { Code } from "../parts/text.tsx";
import { type Entry, isFile } from "./entries.ts";
import type { Mark } from "./marks.tsx";

const NAMED_PATHS = 5;

const MEANINGS: Record<Mark, string> = {
  conflict:
    "You have changed these since the plan did, so an apply would be refused. Merge your changes into the plan, apply only other files, or apply to a branch:",
  unresolved:
    "A merge has left conflict markers in these. An apply of them is refused until the agent has taken the markers out:",
  changed_by_user: "You have changed these, and the agent has not read your changes. An apply may drop them:",
};

const withMark = (entries: Entry[], mark: Mark): Entry[] =>
  entries.filter((entry) => (isFile(entry) ? entry[mark] : mark === "conflict" && entry.fold.conflicts));

export const hasConflicts = (entries: Entry[]): boolean => withMark(entries, "conflict").length > 0;

interface NamingProps {
  entries: Entry[];
  /** With it, each name is a button that leads to its entry. */
  choose?: ((path: string) => void) | undefined;
}

/** A warning that names the first few of these entries. Without any, it is not shown. */
export function Naming({ entries, choose, children }: NamingProps & { children: Children }) {
  if (entries.length === 0) return null;
  return (
    <div class="banner warn naming">
      <p>{children}</p>
      {entries.slice(0, NAMED_PATHS).map(({ path }) =>
        choose ? (
          <button key={path} type="button" onClick={() => choose(path)}>
            <Code text={path} />
          </button>
        ) : (
          <Code key={path} text={path} />
        ),
      )}
      {entries.length > NAMED_PATHS && <span>and {number(entries.length - NAMED_PATHS)} more</span>}
    </div>
  );
}

export const MarkNotices = ({ entries, choose }: NamingProps) => (
  <>
    {Object.entries(MEANINGS).map(([mark, meaning]) => (
      <Naming key={mark} entries={withMark(entries, mark as Mark)} choose={choose}>
        {meaning}
      </Naming>
    ))}
  </>
);

export function UpdatedNotice({ entries, updated, choose }: NamingProps & { updated: Set<string> }) {
  if (updated.size === 0)
    return (
      <p class="banner warn">
        No line that is shown has changed. The change is in commits, in binary, folded or unloaded files, or
        in a file that the plan no longer changes.
      </p>
    );
  return (
    <Naming entries={entries.filter(({ path }) => updated.has(path))} choose={choose}>
      These were not shown before, or read differently now, and have lost any tick:
    </Naming>
  );
}

export const UnlistedNotice = ({ count }: { count: number }) =>
  count > 0 ? (
    <p class="banner warn">
      This is not all of it: the list leaves out {counted(count, "more changed path")}, which an apply takes
      too.
    </p>
  ) : null;
