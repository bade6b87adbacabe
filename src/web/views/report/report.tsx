import { Download } from "lucide-preact";
import { messageOf } from "../../../../runtime/base/errors.ts";
import type { ReportView } from "../../../../runtime/protocol/report.ts";
import { parsePastTime } from "../../../text/past-time.ts";
import { reportMarkdown } from "../../../text/report/markdown.ts";
import { reportSections, reportSummary } from "../../../text/report/sections.ts";
import { download } from "../../actions.ts";
import { param, setParams } from "../../address.ts";
import { clock } from "../../format.ts";
import { client } from "../../live.ts";
import { Heading, Loaded } from "../../parts/basics.tsx";
import { SPANS, SpanChoice } from "../../parts/span-choice.tsx";
import { Line } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";
import { ReportSection } from "./section.tsx";

const DEFAULT_SPAN = "12h";

function faultOf(since: string): string | undefined {
  try {
    parsePastTime(since);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export function ReportScreen() {
  const since = param("since") ?? DEFAULT_SPAN;
  const fault = faultOf(since);
  return (
    <>
      <Heading title="Report" note="What waits for you, and what happened while you were away.">
        <Period since={since} isFaulty={fault !== undefined} />
      </Heading>
      {fault ? (
        <p class="banner bad" role="alert" id="since-fault">
          <span>
            “<Line text={since} />” is no period. {fault}
          </span>
        </p>
      ) : (
        // The key keeps the report of one period from being shown under the name of another.
        <Report key={since} since={since} />
      )}
    </>
  );
}

function Period({ since, isFaulty }: { since: string; isFaulty: boolean }) {
  const choose = (text: string): void => setParams({ since: text }, "push");
  return (
    <form
      class="row period"
      onSubmit={(event) => {
        event.preventDefault();
        choose(String(new FormData(event.currentTarget).get("since")));
      }}
    >
      <SpanChoice current={since} choose={choose} />
      <input
        key={since}
        name="since"
        aria-label="Since"
        aria-invalid={isFaulty}
        aria-describedby={isFaulty ? "since-fault" : undefined}
        placeholder="36h, or a date"
        defaultValue={SPANS.has(since) ? "" : since}
        enterKeyHint="go"
        required
      />
    </form>
  );
}

function Report({ since }: { since: string }) {
  const query = useQuery(() => client.call("activity.report", { since: parsePastTime(since) }), [], {
    on: () => true,
    every_ms: 60_000,
    gap_ms: 3000,
  });
  return <Loaded query={query}>{(report) => <Contents report={report} />}</Loaded>;
}

function Contents({ report }: { report: ReportView }) {
  const saver = (label: string, file: string, render: () => string) => (
    <button type="button" onClick={() => download(file, [`${render()}\n`])}>
      <Download size={14} />
      {label}
    </button>
  );
  return (
    <>
      <div class="report-head row">
        <p>
          {reportSummary(report)}{" "}
          <small>
            From {clock(report.since)} to {clock(report.until)}
          </small>
        </p>
        {saver("Markdown", "toolward-report.md", () => reportMarkdown(report))}
        {saver("JSON", "toolward-report.json", () => JSON.stringify(report, null, 2))}
      </div>
      {reportSections(report).map((section) => (
        <ReportSection key={section.title} {...section} />
      ))}
    </>
  );
}
