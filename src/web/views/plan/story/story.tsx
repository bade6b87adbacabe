import type { Result } from "../../../../../runtime/protocol/methods.ts";
import type { PlanView } from "../../../../../runtime/protocol/shapes.ts";
import type { StoryFilter, StoryRow } from "../../../../../runtime/protocol/story.ts";
import { byCaller } from "../../../../text/story.ts";
import { address, hrefOf, numberParam, param, setParams } from "../../../address.ts";
import { counted, number } from "../../../format.ts";
import { client } from "../../../live.ts";
import { Card, Empty, Loaded } from "../../../parts/basics.tsx";
import { ofType, useQuery } from "../../../query.ts";
import { JobDetail } from "./job-detail.tsx";
import { Row } from "./row.tsx";

type Page = Result<"plan.story">;

const FILTERS: Record<StoryFilter, string> = {
  steps: "Steps",
  changes: "File changes",
  problems: "Problems",
  all: "With model requests",
};
const NONE: Record<StoryFilter, string> = {
  steps: "The agent has made no call yet.",
  changes: "No step has changed a file.",
  problems: "Nothing failed, and nothing was refused.",
  all: "The agent has made no call yet.",
};
const FROM_THE_END = { after: undefined, before: undefined };

const isNoise = ofType("job.log", "job.progress", "tool");

export function Story({ plan, usualFilter }: { plan: PlanView; usualFilter: StoryFilter }) {
  const { id } = plan;
  const asked = param("show") ?? "";
  const show = Object.hasOwn(FILTERS, asked) ? (asked as StoryFilter) : usualFilter;
  const [text, after, before] = [param("text"), numberParam("after"), numberParam("before")];
  // The filters come with the answer, so that the last page is never described by the next one's.
  const load = async () => ({
    ...(await client.call("plan.story", { id, show, text, after, before })),
    show,
    text,
  });
  const query = useQuery(load, [show, text, after, before], {
    on: (event) => event.plan === id && !isNoise(event),
    gap_ms: 300,
  });
  return (
    <>
      <h2 class="for-readers">Story</h2>
      <search class="row story-filters">
        <fieldset class="segments" aria-label="Rows to show">
          {Object.entries(FILTERS).map(([filter, label]) => (
            <button
              key={filter}
              type="button"
              aria-pressed={filter === show}
              onClick={() =>
                setParams({ show: filter === usualFilter ? undefined : filter, ...FROM_THE_END }, "push")
              }
            >
              {label}
            </button>
          ))}
        </fieldset>
        <input
          type="search"
          aria-label="Find a command, path or tool"
          placeholder="Find a command, path or tool"
          value={text ?? ""}
          onInput={({ currentTarget }) => setParams({ text: currentTarget.value, ...FROM_THE_END })}
        />
      </search>
      <Loaded query={query}>
        {(page) => (
          <StoryPage plan={plan} page={page} none={page.text ? "No row matches." : NONE[page.show]} />
        )}
      </Loaded>
    </>
  );
}

function StoryPage({ plan, page, none }: { plan: PlanView; page: Page; none: string }) {
  const { earlier, later, open_jobs, is_pruned } = page;
  const rows = [...page.rows, ...open_jobs.listed];
  const isWhole = earlier === undefined && later === undefined && !is_pruned;
  const open = param("open");
  const unlisted = open_jobs.count - open_jobs.listed.length;
  return (
    <>
      {open?.startsWith("job_") && !rows.some(({ id }) => id === open) && (
        <Card
          title="The job that you opened is not among these rows"
          aside={<PageLink to={{ open: undefined }}>Close</PageLink>}
        >
          <div class="padded">
            <JobDetail key={open} id={open} />
          </div>
        </Card>
      )}
      <div class="card story">
        {earlier !== undefined && (
          <nav class="story-cut" aria-label="Earlier rows">
            <span>The story begins before this page.</span>
            <PageLink to={{ before: `${earlier}`, after: undefined, open: undefined }}>Earlier</PageLink>
            <PageLink to={{ after: "0", before: undefined, open: undefined }}>Start</PageLink>
          </nav>
        )}
        {earlier === undefined && is_pruned && <p class="story-cut">A prune has removed what came before.</p>}
        <Rows plan={plan} rows={rows} />
        {isWhole && rows.every(({ type }) => type === "plan.created") && <Empty>{none}</Empty>}
        {!isWhole && rows.length === 0 && <Empty>This part of the story has no such row.</Empty>}
        {unlisted > 0 && (
          <p class="story-cut">
            Only {number(open_jobs.listed.length)} of the {counted(open_jobs.count, "job")} that have not
            ended are listed.
          </p>
        )}
        {later !== undefined && (
          <nav class="story-cut" aria-label="Later rows">
            <span>The story goes on after this page.</span>
            <PageLink to={{ after: `${later}`, before: undefined, open: undefined }}>Later</PageLink>
            <PageLink to={{ ...FROM_THE_END, open: undefined }}>End</PageLink>
          </nav>
        )}
      </div>
    </>
  );
}

function PageLink({ to, children }: { to: Record<string, string | undefined>; children: string }) {
  const { path, params } = address.value;
  // A later page is read from its top.
  const toTop = (): void => void (to.after && document.querySelector(".story-filters")?.scrollIntoView());
  return (
    <a href={hrefOf(path.join("/"), to, params)} onClick={toTop}>
      {children}
    </a>
  );
}

/** In order, with each nested call under the job that made it. */
function Rows({ plan, rows }: { plan: PlanView; rows: StoryRow[] }) {
  const byParent = byCaller(rows);
  const under = (parent: string) =>
    byParent.has(parent) && (
      <ol class="steps">
        {byParent.get(parent)?.map((row) => (
          <li key={row.id}>
            <Row plan={plan} row={row} isCallerListed={parent !== ""} />
            {under(row.id)}
          </li>
        ))}
      </ol>
    );
  return <>{under("")}</>;
}
