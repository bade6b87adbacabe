// The pieces of a story's row that its dialog and the list of plans show too.
import type { ChangedFiles, StoryRow } from "../../../../../runtime/protocol/story.ts";
import { CHANGE_SIGNS, headlineOf, otherFilesText, outcomeOf } from "../../../../text/story.ts";
import { counted } from "../../../format.ts";
import { Code, Line } from "../../../parts/text.tsx";

export function RowTitle({ row }: { row: StoryRow }) {
  const { type, tool = "", subject } = row;
  return (
    <span class="step-title">
      <span class={type === "job" ? "step-tool" : "step-headline"}>
        <Line text={type === "job" ? tool : headlineOf(row)} />
      </span>{" "}
      {subject && <Code text={subject} />}
    </span>
  );
}

export function RowOutcome({ row }: { row: StoryRow }) {
  const outcome = outcomeOf(row);
  return outcome ? <span class={`badge ${outcome.tone}`}>{outcome.text}</span> : null;
}

export function FileNames({ files, most = Infinity }: { files: ChangedFiles; most?: number }) {
  const named = files.listed.slice(0, most);
  const others = otherFilesText(files, named.length);
  return (
    <span class="file-names">
      {named.map(({ path, change, files }) => (
        <span key={path} class={`is-${change}`}>
          <b role="img" aria-label={change} title={change}>
            {CHANGE_SIGNS[change]}
          </b>
          <Code text={path} /> {files && <small>{counted(files, "file")}</small>}
        </span>
      ))}
      {others && <small>{others}</small>}
    </span>
  );
}
