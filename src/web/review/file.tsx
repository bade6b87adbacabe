import { UnfoldVertical } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { Badge, ErrorBanner } from "../parts/basics.tsx";
import { Code } from "../parts/text.tsx";
import { type FileEntry, isFolder, lacksLines, type Source } from "./entries.ts";
import { useOnDemand } from "./gradual.ts";
import { Lines } from "./lines.tsx";
import { type LoadedFile, loadFile } from "./load-file.ts";
import { changeOf, LineCounts, MARKS, marksOf } from "./marks.tsx";
import { Section, type SectionProps } from "./section.tsx";

/** Each press shows this many times as many unchanged lines around a change. */
const CONTEXT_FACTOR = 8;
const FIRST_CONTEXT = 3;

interface FileProps extends SectionProps {
  file: FileEntry;
  source: Source;
  isEager: boolean;
  /** The rest of the patch is on its way. */
  isPending: boolean;
}

export const NewerNotice = () => (
  <p class="banner warn">The plan has changed since this review was made. This is how it is now.</p>
);

/** Why a file has no lines to show. */
function reasonOf(file: FileEntry, loaded: LoadedFile | undefined): string {
  const patch = loaded ? loaded.patch : file.patch;
  if (isFolder(file)) return file.change === "modified" ? "A folder whose mode changes." : "An empty folder.";
  if (loaded?.isTooLarge)
    return `A file of more than ${LIMITS.patch_file_bytes / 2 ** 20} MiB is too large to compare.`;
  if (!patch) return "The plan has no change under this name now, or the name is not UTF-8.";
  if (patch.isBinary && file.conflict && file.change === "deleted") return "Its lines cannot be shown.";
  if (patch.isBinary) return "A binary file, or one that is not UTF-8. Its contents are not shown.";
  return file.renamed_from ? "Its contents are the same." : "An empty file.";
}

export function File({ file, source, isEager, isPending, ...section }: FileProps) {
  const { path, renamed_from } = file;
  const { value: loaded, error, isLoading, load } = useOnDemand<LoadedFile & { context: number }>();
  const context = loaded?.context ?? FIRST_CONTEXT;
  const loadWith = (context: number): void =>
    load(async () => ({ ...(await loadFile(source, file, context)), context }));
  const isLacking = lacksLines(file) && !loaded;
  const isAwaited = isPending && !file.too_large;
  useEffect(() => {
    if (section.isOpen && isLacking && !isAwaited && !isLoading) loadWith(context);
  }, [section.isOpen, isAwaited]);

  const patch = loaded ? loaded.patch : file.patch;
  const unchanged = patch?.lines.some(({ kind }) => kind === "same");
  const wider = Math.min(context * CONTEXT_FACTOR, LIMITS.page_rows);
  const summary = (
    <>
      <Code text={renamed_from ? `${renamed_from} → ${path}` : path} /> <LineCounts of={patch} />
      {isLacking && !isAwaited && <small>Press to load</small>}
      {patch?.isBinary && <small>binary</small>}
      {patch?.isCrlf && <small title="These lines end in CRLF">CRLF</small>} <Badge of={changeOf(file)} />
      {marksOf(file).map((mark) => (
        <span key={mark} class="badge bad">
          {MARKS[mark]}
        </span>
      ))}
    </>
  );
  const aside = unchanged && wider > context && (
    <button
      type="button"
      class="icon"
      title="Show more unchanged lines"
      onClick={() => isLoading || loadWith(wider)}
    >
      <UnfoldVertical size={15} />
    </button>
  );
  return (
    <Section {...section} summary={summary} aside={aside}>
      {error && <ErrorBanner error={error} retry={() => loadWith(context)} />}
      {loaded?.isNewer && <NewerNotice />}
      {isLacking && !error && <p class="no-lines loading">Loading…</p>}
      {patch && <Lines path={path} lines={patch.lines} hasMarkers={!!file.unresolved} isEager={isEager} />}
      {!isLacking && (!patch?.lines.length || patch.isBinary) && (
        <p class="no-lines">{reasonOf(file, loaded)}</p>
      )}
    </Section>
  );
}
