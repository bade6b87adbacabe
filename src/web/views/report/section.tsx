// Lays out a section of the report. Its words all come from src/text/report.
import type { Detail, Entry, Foreign, Phrase, Section } from "../../../text/report/outline.ts";
import { clock } from "../../format.ts";
import { Badge, Bar, Card } from "../../parts/basics.tsx";
import { WhyLink } from "../../parts/refusals.tsx";
import { Code, Line } from "../../parts/text.tsx";

function ForeignText({ kind, text }: Foreign) {
  if (kind === "code") return <Code text={text} />;
  return kind === "name" ? (
    <b>
      <Line text={text} />
    </b>
  ) : (
    <Line text={text} />
  );
}

const Words = ({ of }: { of: Phrase }) => (
  <>{of.map((part, index) => (typeof part === "string" ? part : <ForeignText key={index} {...part} />))}</>
);

function Details({ details }: { details: Detail[] }) {
  return (
    <ul class="details">
      {details.map(({ mark, text }, index) => (
        <li key={index}>
          {mark && <Badge of={mark} />}
          <span>
            <Words of={text} />
          </span>
        </li>
      ))}
    </ul>
  );
}

function EntryRow({ mark, text, note, figure, share, at, details = [], link, refusal }: Entry) {
  return (
    <li class="entry">
      {mark && <Badge of={mark} />}
      <div class="entry-body">
        <p>
          <Words of={text} /> {at && <small>{clock(at)}</small>}
        </p>
        {note && (
          <p class="note">
            <Words of={note} />
          </p>
        )}
        {details.length > 0 && <Details details={details} />}
        {share !== undefined && share > 0 && <Bar share={share} />}
      </div>
      <div class="entry-end">
        {figure && <b>{figure}</b>}
        {refusal && <WhyLink event={refusal} />}
        {link && <a href={`#/${link.path}`}>{link.label}</a>}
      </div>
    </li>
  );
}

const Entries = ({ entries }: { entries: Entry[] }) => (
  <ul>
    {entries.map((entry, index) => (
      <EntryRow key={index} {...entry} />
    ))}
  </ul>
);

export function ReportSection({ title, summary, groups, unlisted }: Section) {
  return (
    <div class="report-section" data-section={title}>
      <Card title={title} aside={<p>{summary}</p>}>
        <div class="groups">
          {groups.map((group, index) => (
            <div key={index}>
              {group.title && (
                <h3>
                  <Words of={group.title} />
                </h3>
              )}
              <Entries entries={group.entries} />
            </div>
          ))}
        </div>
        {unlisted.length > 0 && <Entries entries={unlisted} />}
      </Card>
    </div>
  );
}
