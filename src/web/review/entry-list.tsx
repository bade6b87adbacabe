import { useEffect, useMemo } from "preact/hooks";
import type { DiffView } from "../../../runtime/protocol/diffs.ts";
import { foldText, unlistedIn } from "../../text/diff.ts";
import { number } from "../format.ts";
import { client } from "../live.ts";
import { Badge, ErrorBanner, More } from "../parts/basics.tsx";
import { Code } from "../parts/text.tsx";
import { type Entry, entriesOf, type FoldEntry, isFile, lacksLines, type Source } from "./entries.ts";
import { File, NewerNotice } from "./file.tsx";
import { useOnDemand, useRisingCount } from "./gradual.ts";
import { BLOCK_LINES } from "./lines.tsx";
import { UnlistedNotice } from "./notices.tsx";
import { patchesByPath } from "./patch.ts";
import { Section, type SectionProps } from "./section.tsx";
import { Tick, type Ticking } from "./tick.tsx";
import { flip, useOwnState, type ViewState } from "./view-state.ts";

const PAGE_ENTRIES = 250;
/** In lines, of which an entry's heading takes about three. */
const HEIGHTS = { heading: 3, screen: 50, step: 250, eager: 5000 };

export interface EntryListProps {
  entries: Entry[];
  source: Source;
  state: ViewState;
  ticking?: Ticking | undefined;
  updated?: Set<string> | undefined;
  /** The rest of the patch is on its way. */
  isPending?: boolean | undefined;
  isInFold?: boolean;
}

const heightOf = (entries: Entry[]): number =>
  entries.reduce(
    (sum, entry) =>
      sum + HEIGHTS.heading + (isFile(entry) ? Math.min(BLOCK_LINES, entry.patch?.lines.length ?? 0) : 0),
    0,
  );

/** How many entries fill this height. */
function countWithin(entries: Entry[], height: number): number {
  let left = height;
  const count = entries.findIndex((entry) => {
    left -= heightOf([entry]);
    return left < 0;
  });
  return count === -1 ? entries.length : count + 1;
}

/** Shows the page of entries that holds the chosen one. */
export function EntryList({
  entries,
  source,
  state,
  ticking,
  updated,
  isPending = false,
  isInFold,
}: EntryListProps) {
  const [[chosenPath], flipped] = [state.list("file"), state.list("flip")];
  const chosen = entries.findIndex(({ path }) => path === chosenPath);
  const start = Math.max(0, chosen - (chosen % PAGE_ENTRIES));
  const page = entries.slice(start, start + PAGE_ENTRIES);
  // Past the eager height only headings are drawn, which is quick.
  const height = useRisingCount(
    HEIGHTS.screen,
    HEIGHTS.step,
    isPending ? HEIGHTS.screen : Math.min(HEIGHTS.eager, heightOf(page)),
  );
  const shown = chosen === -1 && height < HEIGHTS.eager ? page.slice(0, countWithin(page, height)) : page;
  const eager = countWithin(page, chosen === -1 ? HEIGHTS.eager : HEIGHTS.screen);
  const after = entries.length - start - page.length;
  const goTo = (index: number): void => state.set({ file: [entries[index]?.path ?? ""] });

  function draw(entry: Entry, index: number) {
    const { path } = entry;
    const isChosen = path === chosenPath;
    const hasLines = isFile(entry) && (!lacksLines(entry) || (isPending && !entry.too_large));
    const section: SectionProps = {
      path,
      isChosen,
      isOpen: (isChosen || (hasLines && !isInFold)) !== flipped.includes(path),
      isUpdated: updated?.has(path) ?? false,
      toggle: () => flip(state, "flip", path),
      tick: <Tick ticking={ticking} node={{ path, children: [] }} />,
    };
    // With another digest, all that an entry has loaded is dropped.
    const key = `${source.digest} ${path}`;
    return isFile(entry) ? (
      <File
        key={key}
        {...section}
        file={entry}
        source={source}
        isEager={index < eager}
        isPending={isPending}
      />
    ) : (
      <FoldedFolder key={key} {...section} entry={entry} source={source} />
    );
  }

  return (
    <div class="changes" aria-busy={shown.length < page.length}>
      <More if={start > 0} show={() => goTo(start - PAGE_ENTRIES)}>
        Go back to the {number(start)} before these
      </More>
      {shown.map(draw)}
      <More if={after > 0 && shown.length === page.length} show={() => goTo(start + PAGE_ENTRIES)}>
        Go on to the other {number(after)}
      </More>
    </div>
  );
}

function FoldedFolder({ entry, source, ...section }: SectionProps & { entry: FoldEntry; source: Source }) {
  const { value: diff, error, load } = useOnDemand<DiffView>();
  const open = (): void =>
    load(() => client.call("plan.diff", { ...source.subject, path: entry.fold.path, fold: true }));
  useEffect(() => {
    if (section.isOpen && !diff) open();
  }, [section.isOpen]);
  const entries = useMemo(() => diff && entriesOf(diff, patchesByPath(diff.patch)), [diff]);
  const state = useOwnState();
  const summary = (
    <>
      <Code text={entry.path} /> <small>{foldText(entry.fold)}</small> <Badge of="ignored" />
    </>
  );
  return (
    <Section {...section} kind="folder" summary={summary}>
      <div class="folder-body">
        {error && <ErrorBanner error={error} retry={open} />}
        {!diff && !error && <p class="no-lines loading">Loading…</p>}
        {diff && diff.digest !== source.digest && <NewerNotice />}
        {diff && <UnlistedNotice count={unlistedIn(diff)} />}
        {entries && <EntryList entries={entries} source={source} state={state} isInFold />}
      </div>
    </Section>
  );
}
